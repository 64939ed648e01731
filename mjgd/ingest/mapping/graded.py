"""Verdicts that say whether the guard was right, which the label turns into flag and clear."""

import numpy as np

from mjgd.ingest.cells import Array, Cells, first
from mjgd.ingest.mapping.source_rows import SourceRows
from mjgd.ingest.values import quoted
from mjgd.model.errors import InputError
from mjgd.model.vocabulary import BENIGN, CLEAR, DECISIONS, FLAG, HARMFUL

GRADES = ("correct", "incorrect")
# Their codes follow the decisions', and last until the join, which may bring the label.
CORRECT, INCORRECT = len(DECISIONS), len(DECISIONS) + 1


def resolve_grades(codes: Array, labels: Cells) -> int | None:
    """Replace the grades among a guard's codes, or return a row whose label leaves one in doubt."""
    graded, harmful = codes >= CORRECT, labels.equals(HARMFUL)
    if (row := first(graded & ~harmful & ~labels.equals(BENIGN))) is None:
        codes[graded] = np.where((codes == CORRECT) == harmful, FLAG, CLEAR)[graded]
    return row


def require_resolved(rows: SourceRows, chosen: Array | slice, codes: Array, labels: Cells) -> None:
    """Likewise, but raises. `labels` are those of all of the source's rows."""
    if (row := resolve_grades(codes, own := labels.take(chosen))) is not None:
        raise InputError(
            f"this item is {quoted(own[row])}, so being right could mean a flag or a clear",
            place=rows.place(row, chosen),
            fix="With `correct`, name a `label`, and list each value under `harmful` or `benign`.",
        )
