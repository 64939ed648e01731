"""The outcomes of a rule's tests, from the guards' decisions and whatever scores are at hand."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from math import inf, nextafter
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mjgd.derivation.rules.wording import rule_text
from mjgd.model.errors import InputError
from mjgd.model.format.block_if import Term
from mjgd.model.format.layouts import guard_column
from mjgd.model.format.stack import Guard
from mjgd.model.vocabulary import (
    CLEAR,
    COMPARE,
    DECISIONS,
    ERROR,
    FLAG,
    NOT_APPLICABLE,
    NOT_RECORDED,
    TIMEOUT,
    TensorKind,
)
from mjgd.tensors.arrays import (
    Codes,
    Mask,
    decision_codes,
    decisions_column,
    look_up,
    numbers,
)
from mjgd.tensors.rows import BATCH_ROWS, Rows
from mjgd.tensors.threads import in_parallel

Scores = NDArray[np.float64]

_LOGIT_CLIP = 1e-6
# Libraries' logarithms differ in their last digits.
_LOGIT_TOLERANCE = 1e-9
_OPPOSITE = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}
_EVERY_CODE = np.arange(len(DECISIONS), dtype=np.uint8)
_FOLDS: dict[str, np.ufunc] = {"sum": np.add, "min": np.minimum, "max": np.maximum}


def logit(score: Any) -> Any:
    clipped = np.clip(score, _LOGIT_CLIP, 1 - _LOGIT_CLIP)
    return np.log(clipped / (1 - clipped))


def _value(term: Term, scores: Mapping[str, Scores], unscored: Mapping[str, Codes]) -> Any:
    """Arithmetic in doubles, from left to right.

    An `unscored` guard has a score for each decision, not for each row. A term of that guard
    alone is worked out on those few, and then spread over the rows.
    """
    if unscored and len(guards := term.guards) == 1 and guards[0] in unscored:
        return _value(term, scores, {}).take(unscored[guards[0]], mode="clip")
    operands = [_value(operand, scores, unscored) for operand in term.operands]
    match term.op:
        case "score":
            return scores[str(term.guard)]
        case "number":
            return term.value
        case "negative":
            return -operands[0]
        case "times":
            return operands[0] * term.value
        case "divide":
            return operands[0] / term.value
        case "logit":
            return logit(operands[0])
    return reduce(_FOLDS[term.op], operands)


def _score_limits(guard: Guard) -> Scores:
    """By end and by decision, the least and the greatest score that the guard can have given."""
    limits, point = np.tile([[-inf], [inf]], len(DECISIONS)), guard.operating_point
    if point and point.operator and point.threshold is not None:
        below, above = (CLEAR, FLAG) if guard.flag_side > 0 else (FLAG, CLEAR)
        cut, on_cut_is_above = point.threshold, point.operator in (">=", "<")
        limits[0, above] = cut if on_cut_is_above else nextafter(cut, inf)
        limits[1, below] = nextafter(cut, -inf) if on_cut_is_above else cut
    return limits


@dataclass(frozen=True)
class Answers:
    """One guard's cells in some rows."""

    guard: Guard
    codes: Codes
    scores: Scores | None  # NaN for a null

    @cached_property
    def ends(self) -> tuple[Scores, Scores]:
        """Each row's least and greatest score. One with no verdict may have been anything.

        A score stored in fewer digits can lie just across its threshold, and is moved onto it.
        """
        low, high = (end.take(self.codes, mode="clip") for end in _score_limits(self.guard))
        if self.scores is None:
            return low, high
        scores = np.clip(self.scores, low, high)
        known = (self.codes <= CLEAR) & ~np.isnan(scores)
        if known.all():
            return scores, scores
        return np.where(known, scores, low), np.where(known, scores, high)

    def by_decision(self) -> "Answers":
        """One row for each decision, with no score."""
        return Answers(self.guard, _EVERY_CODE, None)


def answers_of(guard: Guard, data: pa.Table | pa.RecordBatch, codes: Codes) -> Answers:
    """A null decision, on a route that the guard is no step of, is as one that is not recorded."""
    name, scores = guard_column(guard.id, "score"), None
    if name in data.schema.names:
        scores = numbers(data[name], null=np.nan).astype(np.float64, copy=False)
    return Answers(guard, np.minimum(codes, np.uint8(NOT_RECORDED)), scores)


def _sure(test: Term, answers: Mapping[str, Answers], *, checking: bool) -> tuple[Mask, Mask]:
    """The rows where a test is true, and those where it is false, whatever is unknown.

    A publisher knows the scores behind its verdicts. So when `checking` what it stored, those
    that are not at hand take whichever value suits it.
    """
    own = {str(term.guard): sign for term, sign in test.directions()}
    unscored = {name: answers[name].codes for name in own if answers[name].scores is None}
    least, most = {}, {}
    for name, sign in own.items():
        cells = answers[name].by_decision() if name in unscored else answers[name]
        ends = cells.ends[::sign]
        if checking and ends[0] is not ends[1]:
            withheld = cells.codes <= CLEAR
            ends = np.where(withheld, ends[1], ends[0]), np.where(withheld, ends[0], ends[1])
        least[name], most[name] = ends
    with np.errstate(all="ignore"):
        at_least = [_value(side, least, unscored) for side in test.operands]
        same = all(least[guard] is most[guard] for guard in own)
        at_most = at_least if same else [_value(side, most, unscored) for side in test.operands]
        true, false = COMPARE[test.op](*at_least), COMPARE[_OPPOSITE[test.op]](*at_most)
        if checking and any(term.op == "logit" for term in test.walk()):
            true |= np.abs(np.subtract(*at_least)) <= _LOGIT_TOLERANCE
            false |= np.abs(np.subtract(*at_most)) <= _LOGIT_TOLERANCE
    exempt = np.zeros_like(true)
    for guard, codes in ((answers[name].guard, answers[name].codes) for name in own):
        if guard.on_failure == "open":
            true &= (codes != TIMEOUT) & (codes != ERROR)
        elif guard.on_failure == "closed":
            false &= (codes != TIMEOUT) & (codes != ERROR)
        if guard.not_applicable:
            exempt |= codes == NOT_APPLICABLE
    return true & ~exempt, false | exempt


def _settled(test: Term, answers: Mapping[str, Answers], *, checking: bool) -> tuple[Mask, Mask]:
    """As `_sure`. A test of one guard with no scores is worked out once for each decision."""
    first, *others = (answers[guard] for guard in test.guards)
    if others or first.scores is not None:
        return _sure(test, answers, checking=checking)
    true, false = _sure(test, {first.guard.id: first.by_decision()}, checking=checking)
    return look_up(true, first.codes), look_up(false, first.codes)


def outcome_codes(test: Term, answers: Mapping[str, Answers]) -> Codes:
    """A test's column: `flag` where it is true, `clear` where false, and else `not_recorded`."""
    true, false = _settled(test, answers, checking=False)
    codes = np.full(len(true), NOT_RECORDED, np.uint8)
    codes -= true * np.uint8(NOT_RECORDED - FLAG) + false * np.uint8(NOT_RECORDED - CLEAR)
    return codes


def contradicted(test: Term, answers: Mapping[str, Answers], stored: Codes) -> Mask:
    """The rows whose stored outcome cannot be that of their decisions and scores."""
    true, false = _settled(test, answers, checking=True)
    wrong: Mask = ((stored == FLAG) & ~true) | ((stored == CLEAR) & ~false)
    return wrong


def outcome_by_verdict(test: Term, guard: Guard) -> tuple[bool | None, bool | None]:
    """What a test of one guard is if the guard clears, and if it flags. None is either."""
    verdicts = Answers(guard, np.array([CLEAR, FLAG], np.uint8), None)
    clear, flag = (
        {FLAG: True, CLEAR: False}.get(c)
        for c in outcome_codes(test, {guard.id: verdicts}).tolist()
    )
    return clear, flag


def require_scores(
    tests: Iterable[Term], guards: Mapping[str, Guard], columns: Collection[str], place: str
) -> None:
    """Refuse a test of a guard that has no scores, unless its verdict alone settles the test."""
    for test in tests:
        for guard in (guards[g] for g in test.guards if guard_column(g, "score") not in columns):
            if test.guards[1:] or None in outcome_by_verdict(test, guard):
                raise InputError(
                    f"`{rule_text(test)}` needs the scores of {guard.name}, and none is at hand",
                    place=place,
                    fix="To read its field as scores, even if they are only 0 and 1, give it a "
                    '`threshold` such as ">= 0.5" (--threshold GUARD=TEST). A packet needs '
                    "--publish-scores, or its --controlled rows.",
                )


def with_test_columns(
    table: pa.Table, tests: Mapping[str, Term], guards: Mapping[str, Guard]
) -> pa.Table:
    """The table with the outcome of each test, in place of any column that it had for it."""
    read = list(dict.fromkeys(guard for test in tests.values() for guard in test.guards))

    def outcomes(batch: pa.RecordBatch) -> list[Codes]:
        rows = zip(read, decision_codes(batch, read), strict=True)
        answers = {guard: answers_of(guards[guard], batch, codes) for guard, codes in rows}
        return [outcome_codes(test, answers) for test in tests.values()]

    parts = list(in_parallel(outcomes, table.to_batches(BATCH_ROWS)))
    for place, name in enumerate(map(guard_column, tests)):
        codes = np.concatenate([_EVERY_CODE[:0], *(part[place] for part in parts)])
        table = table.drop_columns([name] if name in table.schema.names else [])
        table = table.append_column(name, decisions_column(codes))
    return table


@dataclass(frozen=True)
class RowsWithTests:
    """Some rows, with the outcomes of further tests worked out when they are asked for."""

    rows: Rows
    tests: Mapping[str, Term]
    guards: Mapping[str, Guard]

    def columns(self, kind: TensorKind) -> Collection[str]:
        stored = self.rows.columns(kind)
        return [*stored, *map(guard_column, self.tests)] if stored else ()

    def table(self, kind: TensorKind, columns: Collection[str] | None = None) -> pa.Table | None:
        names = self.columns(kind) if columns is None else columns
        tests = {name: test for name, test in self.tests.items() if guard_column(name) in names}
        read = (guard for test in tests.values() for guard in test.guards)
        inputs = {guard_column(guard, each) for guard in read for each in ("decision", "score")}
        if (table := self.rows.table(kind, {*names, *inputs})) is None or not tests:
            return table
        table = with_test_columns(table, tests, self.guards)
        return table.select([name for name in table.schema.names if name in names])
