"""Verdicts with several values, as a JSONPath selects: any one flags, and all must clear."""

import numpy as np
import pyarrow.compute as pc

from mjgd.ingest.cells import Array, Cells, first
from mjgd.ingest.json_path import several_in_each
from mjgd.ingest.mapping.extracting import Decide
from mjgd.ingest.mapping.graded import CORRECT, INCORRECT
from mjgd.ingest.mapping.source_rows import SourceRows
from mjgd.model import vocabulary as codes
from mjgd.model.errors import InputError
from mjgd.tensors.arrays import numbers

# The first of these among a verdict's values is its decision. -1, which has no meaning, is refused.
_PRECEDENCE = (
    *(-1, CORRECT, INCORRECT, codes.FLAG),
    *(codes.ERROR, codes.TIMEOUT, codes.NOT_RECORDED, codes.NOT_EXPOSED),
    *(codes.NOT_APPLICABLE, codes.CLEAR),
)
_RANK = np.zeros(len(_PRECEDENCE), np.int8)
_RANK[list(_PRECEDENCE)] = range(len(_PRECEDENCE))


def decide_several(
    rows: SourceRows, cells: Cells, chosen: Array | slice, decide: Decide, *, lowest: bool
) -> tuple[Array, Array | None, list[str]]:
    """Each row's decision, the score that decides it, and the values that have no meaning.

    That score is the highest, or the `lowest` where low scores flag.
    """
    lists = several_in_each(cells.texts)
    own_sizes = numbers(pc.list_value_length(lists)).astype(np.int64)
    sizes = own_sizes[cells.codes]
    starts = np.cumsum(sizes) - sizes
    shifts = (np.cumsum(own_sizes) - own_sizes)[cells.codes] - starts
    places = np.arange(sizes.sum()) + np.repeat(shifts, sizes)
    values = Cells.from_arrow(lists.flatten()).take(places)
    on_row = np.repeat(np.arange(rows.count)[chosen], sizes)
    decisions, scores = decide(values, on_row)
    if (row := first((decisions >= CORRECT) & np.repeat(sizes > 1, sizes))) is not None:
        problem = "this verdict has several values, so it cannot be `correct` or `incorrect`"
        raise InputError(problem, place=rows.place(row, on_row), fix="Select only one of them.")
    combined = np.array(_PRECEDENCE, np.int8)[np.minimum.reduceat(_RANK[decisions], starts)]
    if scores is not None:
        scores = (np.minimum if lowest else np.maximum).reduceat(scores, starts)
    return combined, scores, values.take(decisions == -1).in_order()
