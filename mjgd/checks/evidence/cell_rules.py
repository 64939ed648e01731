"""Rules on a tensor's columns and cells: its layout, and the guards' declarations."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from mjgd.derivation.rules.score_tests import answers_of, contradicted
from mjgd.derivation.rules.wording import rule_text
from mjgd.model.findings import Finding, finding
from mjgd.model.format.block_if import Term
from mjgd.model.format.layouts import Column, guard_column
from mjgd.model.format.stack import Guard
from mjgd.model.limits import MAX_COUNT, MAX_NAME_LENGTH
from mjgd.model.names import did_you_mean
from mjgd.model.vocabulary import CLEAR, COMPARE, FLAG, NOT_APPLICABLE, NOT_EXPOSED
from mjgd.packet.parquet.tensor_file import TensorFile
from mjgd.tensors.arrays import (
    FOREIGN,
    NULL,
    Codes,
    Integers,
    Key,
    Mask,
    nulls,
    numbers,
    text_offsets,
    words,
)

_WHOLE_NUMBERS = "Write it as integers. In pandas, a column with nulls needs the type Int64."


@dataclass(frozen=True)
class BadRows:
    """The rows of a table that break one rule in one column."""

    code: str
    column: str
    problem: str
    rows: Mask


@dataclass(frozen=True)
class ScannedBatch:
    """Some rows of a tensor, decoded once for every rule."""

    data: pa.RecordBatch
    layout: Mapping[str, Column]
    guards: Sequence[Guard]
    codes: Codes  # guards by rows
    keys: list[Key]  # each ends with a label and a stratum
    group: Integers
    tests: Mapping[str, Term] = field(default_factory=dict)
    outcomes: Iterable[Codes] = ()  # of the tests


def layout_faults(file: TensorFile, layout: Mapping[str, Column]) -> Iterator[Finding]:
    def fault(name: str, message: str, fix: str | None = None) -> Finding:
        place = {"file": file.name, "tensor_column": name[:MAX_NAME_LENGTH]}
        return finding("tensor-layout-mismatch", message, fix=fix, **place)

    stored = Counter(column.name for column in file.columns)
    absent = layout.keys() - stored.keys()
    for number, column in enumerate(dict.fromkeys(file.columns)):
        wanted = layout.get(column.name)
        if wanted is None:
            near = did_you_mean(column.name, absent if number < len(layout) else ())
            yield fault(column.name, "the layout has no such column", near.strip() or None)
        elif stored[column.name] > 1:
            yield fault(column.name, "this column is in the file twice")
        elif column.type not in _stored_as(wanted):
            fix = _WHOLE_NUMBERS if (column.type, wanted.type) == ("FLOAT", "INT") else None
            yield fault(column.name, f"it is stored as {column.type}, not as {wanted.type}", fix)
    for name, wanted in layout.items():
        if wanted.required and name not in stored:
            yield fault(name, "this column is missing")


def _stored_as(column: Column) -> set[str]:
    whole_numbers = {"INT"} if column.type == "FLOAT" else set()
    return {column.type} | whole_numbers | ({"NULL"} if column.nullable else set())


def cell_values(batch: ScannedBatch) -> Iterator[BadRows]:
    decisions = {guard_column(g.id): row for g, row in zip(batch.guards, batch.codes, strict=True)}
    foreign = batch.codes.max(initial=0) == FOREIGN
    for name, array in zip(batch.data.schema.names, batch.data.columns, strict=True):
        column = batch.layout[name]
        if array.null_count and not column.nullable:
            yield BadRows("cell-invalid", name, "the cell is null", nulls(array))
        if name in decisions:
            if foreign:
                problem = f"the cell is not one of {', '.join(column.values or ())}"
                yield BadRows("cell-invalid", name, problem, decisions[name] == FOREIGN)
        elif name == "item_id":
            empty = np.diff(text_offsets(array)) == 0
            yield BadRows("cell-invalid", name, "the id is empty", empty & ~nulls(array))
        elif column.values or column.pattern:
            values, positions = words(array)
            allowed = column.pattern or "|".join(column.values or ())
            wrong = [value is not None and not re.fullmatch(allowed, value) for value in values]
            if any(wrong):
                problem = f"the cell does not match {allowed}"
                yield BadRows("cell-invalid", name, problem, np.array(wrong).take(positions))
        elif column.type in ("INT", "FLOAT"):
            number = numbers(array, null=column.minimum or 0)
            wrong_number = ~np.isfinite(number) if column.type == "FLOAT" else number > MAX_COUNT
            if column.minimum is not None:
                wrong_number |= number < column.minimum
            least = "" if column.minimum is None else f" of {column.minimum} or more"
            yield BadRows(
                "cell-invalid", name, f"the cell is no finite number{least}", wrong_number
            )


def _exempt(batch: ScannedBatch, guard: Guard) -> Mask:
    """The rows in a stratum that the guard does not apply to."""
    strata = set(guard.not_applicable)
    return np.array([key[-1] in strata for key in batch.keys], bool).take(batch.group)


def applicability(batch: ScannedBatch) -> Iterator[BadRows]:
    on_route = "route" in batch.layout
    if not (any(g.not_applicable for g in batch.guards) or (batch.codes == NOT_APPLICABLE).any()):
        return
    for guard, codes in zip(batch.guards, batch.codes, strict=True):
        wrong = codes == NOT_APPLICABLE
        if guard.not_applicable:
            wrong ^= _exempt(batch, guard)
            # On a route the item may never have reached the guard; the trace rules decide that.
            wrong &= (codes < NULL) & ((codes != NOT_EXPOSED) | (not on_route))
        problem = f"{guard.name} is not_applicable here, which it can be only in a whole stratum"
        if guard.not_applicable:
            problem = f"{guard.name} is declared not to apply to exactly {guard.not_applicable}"
        yield BadRows("applicability-mismatch", guard_column(guard.id), problem, wrong)


def thresholds(batch: ScannedBatch) -> Iterator[BadRows]:
    present = set(batch.data.schema.names)
    for guard, codes in zip(batch.guards, batch.codes, strict=True):
        name, point = guard_column(guard.id, "score"), guard.operating_point
        if name in present and point and point.operator and point.threshold is not None:
            # NumPy rounds the threshold to the precision in which the scores are stored.
            with np.errstate(over="ignore"):
                flags = COMPARE[point.operator](numbers(batch.data[name]), point.threshold)
            wrong = np.where(flags, codes == CLEAR, codes == FLAG) & ~nulls(batch.data[name])
            problem = f"the decision is not what `score {point.operator} {point.threshold}` gives"
            yield BadRows("score-contradicts-decision", name, problem, wrong)


def score_tests(batch: ScannedBatch) -> Iterator[BadRows]:
    read = {guard for test in batch.tests.values() for guard in test.guards}
    answers = {}
    for guard, codes in zip(batch.guards, batch.codes, strict=True):
        if guard.id in read and guard.not_applicable:  # the stratum decides, whatever the cell says
            codes = np.where(_exempt(batch, guard) & (codes != NOT_EXPOSED), NOT_APPLICABLE, codes)
        if guard.id in read:
            answers[guard.id] = answers_of(guard, batch.data, codes.astype(np.uint8, copy=False))
    for (name, test), outcomes in zip(batch.tests.items(), batch.outcomes, strict=True):
        if (wrong := contradicted(test, answers, outcomes)).any():
            problem = f"the row's scores and decisions cannot give this for `{rule_text(test)}`"
            yield BadRows("test-contradicts-scores", guard_column(name), problem, wrong)
