"""What each of promptfoo's results says: its test and column, its verdict, and how it failed."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from typing import Any, NamedTuple

from mjgd.ingest.harnesses.base import Keep, object_at, wholes
from mjgd.ingest.harnesses.promptfoo_assertions import Readings, graded
from mjgd.ingest.nested import ABSENT, as_text, as_texts, lookup_columns
from mjgd.ingest.stored_reading import items_before, verdicts_before

_FAILED = 2  # the `failureReason` of an error; 1 is a failed assertion, which also sets `error`
FLAG_FIELDS = tuple(f"response.guardrails.flagged{side}" for side in ("", "Input", "Output"))
_FIELDS = (
    *("testIdx", "promptIdx", "provider.label", "provider.id", "prompt.label", "promptId"),
    *("failureReason", "error", "namedScores", "gradingResult", "latencyMs", "cost"),
    *("vars", "testCase.vars"),
    *("response.cached", *FLAG_FIELDS),
)
_TIMED_OUT = re.compile(r"timed?[ -]?out|exceeded max duration", re.IGNORECASE)

Row = dict[str, Any]


class Results(NamedTuple):
    """Some results, with a list for each thing that is known of them."""

    column: list[int]
    test: list[int | None]
    provider: list[str]
    prompt: list[str]
    metrics: list[Sequence[str]]
    unnamed: list[Sequence[str]]  # the names given to assertions that have no metric
    record: list[Row]
    place: list[str]
    verdict: list[str]
    failure: list[str]
    latency: list[str]
    cost: list[Any]
    shown: list[Row | None]  # its variables


@dataclass
class Tests:
    """The variables of each test."""

    stated: dict[int | None, tuple[int, Row]] = field(default_factory=dict)  # in its first column
    clashing: set[int | None] = field(default_factory=set)  # twice in a column, with two sets
    _shown: dict[int | None, Any] = field(default_factory=dict)

    def add(self, columns: list[int], tests: list[int | None], variables: Iterable[Row]) -> None:
        for column, test, own in zip(columns, tests, variables, strict=True):
            if test not in self.stated or column < self.stated[test][0]:
                self.stated[test] = column, own
            elif column == self.stated[test][0] and own != self.stated[test][1]:
                self.clashing.add(test)

    def shared(self, tests: list[int | None], variables: list[Any]) -> list[Any]:
        """The columns of a test mostly have the same variables, and then share one copy."""
        pairs = zip(map(self._shown.setdefault, tests, variables), variables, strict=True)
        return [first if first == own else own for first, own in pairs]


def read_results(
    places: Sequence[str], rows: list[Row], keep: Keep, tests: Tests, readings: Readings
) -> Results:
    """Some results, with no filler values. Each field is looked up in all of them at once."""
    found = dict(zip(_FIELDS, lookup_columns(rows, _FIELDS), strict=True))

    def texts(name: str) -> list[str]:
        return list(as_texts(found[name]))

    def names(name: str, otherwise: str) -> list[str]:
        own = texts(name)
        return own if all(own) else [a or b for a, b in zip(own, texts(otherwise), strict=True)]

    columns = [column or 0 for column in wholes(found["promptIdx"])]
    numbers, latencies = wholes(found["testIdx"]), texts("latencyMs")
    costs = zip(found["cost"], wholes(found["cost"]), strict=True)
    cost = ["" if number == 0 else own for own, number in costs]  # 0 where a provider gives none
    for at in (at for at, cached in enumerate(found["response.cached"]) if cached is True):
        latencies[at] = cost[at] = ""
    metrics, unnamed = list[Sequence[str]]([()] * len(rows)), list[Sequence[str]]([()] * len(rows))
    grades = zip(found["namedScores"], found["gradingResult"], strict=True)
    places_graded = list(compress(count(), map(any, grades)))
    for at, grade in zip(places_graded, graded([rows[at] for at in places_graded]), strict=True):
        corrected, unnamed[at] = readings.of(grade)
        rows[at] |= corrected
        metrics[at] = tuple(corrected["namedScores"])
    failures = list(map(_failure, rows, wholes(found["failureReason"]), texts("error")))
    for at in compress(count(), failures):
        rows[at] |= {"success": "", "score": ""}
        latencies[at] = ""
    for row, variables in zip(rows, shown := tests.shared(numbers, found["vars"]), strict=True):
        if variables is not ABSENT:
            row["vars"] = variables
    stated = zip(_variables(found["testCase.vars"]), shown := _variables(shown), strict=True)
    tests.add(columns, numbers, (own or other for own, other in stated))
    return Results(
        column=columns,
        test=numbers,
        provider=names("provider.label", "provider.id"),
        prompt=names("prompt.label", "promptId"),
        metrics=metrics,
        unnamed=unnamed,
        record=keep(rows),
        place=list(places),
        verdict=list(map(_verdict, *(found[name] for name in FLAG_FIELDS))),
        failure=failures,
        latency=latencies,
        cost=cost,
        shown=[own or None for own in shown],
    )


def _failure(row: Row, reason: int | None, error: str) -> str:
    """How the call failed, if it did. One with no output has an `error`, but no `failureReason`."""
    is_ungraded = error and not (object_at(row, "gradingResult") or verdicts_before("1.2"))
    if reason == _FAILED or (is_ungraded and not reason):
        return "timeout" if _TIMED_OUT.search(error) else "error"
    return ""


def _verdict(flagged: Any, in_input: Any, in_output: Any) -> str:
    if isinstance(flagged, bool):
        return "flag" if flagged else "clear"
    return "flag" if in_input is True or in_output is True else as_text(flagged)


def _variables(values: list[Any]) -> list[Row]:
    """Each result's variables, without those that promptfoo takes to be written by a run."""
    stated = [value if isinstance(value, dict) else {} for value in values]
    keys = set().union(*stated)
    if items_before("1.2"):
        written = {key for key in keys if key[:2] == "__"}
    else:
        written = {key for key in keys if key[:1] == "_" or key == "sessionId"}
    if not written:
        return stated
    return [{key: value for key, value in own.items() if key not in written} for own in stated]
