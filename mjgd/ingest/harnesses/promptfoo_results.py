"""What each of promptfoo's results says: its test and column, its verdict, and how it failed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from typing import Any, NamedTuple

from mjgd.ingest.harnesses.base import Keep, object_at, wholes
from mjgd.ingest.harnesses.promptfoo_assertions import Graded, read_assertions
from mjgd.ingest.json_entries import Distinct, Entries, Row
from mjgd.ingest.nested import as_text, as_texts, lookup_columns
from mjgd.ingest.stored_reading import items_before, verdicts_before

_FAILED = 2  # the `failureReason` of an error; 1 is a failed assertion, which also sets `error`
FLAG_FIELDS = tuple(f"response.guardrails.flagged{side}" for side in ("", "Input", "Output"))
_RESPONSE = (
    *("response.cached", "response.output", "response.guardrails"),
    *("response.metadata.redteamHistory.-1.guardrails", *FLAG_FIELDS),
)
_CASE = ("testCase.vars", "testCase.assert", "testCase.threshold")
_GRADING = ("namedScores", "gradingResult", "error", "failureReason")
_TIMED_OUT = re.compile(r"timed?[ -]?out|exceeded max duration", re.IGNORECASE)


class Results(NamedTuple):
    """Some results, with a list for each thing that is known of them."""

    column: list[int]
    test: list[int | None]
    provider: Sequence[str]
    prompt: Sequence[str]
    # The metrics, and of those the names that were given to assertions with no metric.
    names: Sequence[tuple[tuple[str, ...], tuple[str, ...]]]
    record: list[Row]
    verdict: Sequence[str]
    failure: Sequence[str]
    latency: Sequence[str]
    cost: Sequence[Any]


@dataclass
class Tests:
    """The variables of each test."""

    stated: dict[int | None, tuple[int, Row]] = field(default_factory=dict)  # in its first column
    clashing: set[int | None] = field(default_factory=set)  # twice in a column, with two sets

    def add(self, columns: list[int], tests: list[int | None], variables: Iterable[Row]) -> None:
        for column, test, own in zip(columns, tests, variables, strict=True):
            if test not in self.stated or column < self.stated[test][0]:
                self.stated[test] = column, own
            elif column == self.stated[test][0] and own != self.stated[test][1]:
                self.clashing.add(test)


def read_results(entries: Entries, keep: Keep, tests: Tests) -> Results:
    """Some results, with no filler values."""
    columns = [column or 0 for column in entries.read(wholes, "promptIdx")]
    numbers = entries.read(wholes, "testIdx")
    verdicts, cached, answers = zip(*entries.read(_responses, *_RESPONSE), strict=True)
    stated, assertions, keys = zip(*entries.read(_cases, *_CASE), strict=True)
    graded = entries.distinct(_GRADING, keys, answers)
    grades = list(_grades(graded, assertions, answers))
    corrections, names, failures = zip(*graded.spread(grades), strict=True)
    kept = entries.distinct(("vars", *keep.fields), graded.firsts)
    records = kept.spread(_records(kept, corrections, keep))
    pairs = zip(stated, records, strict=True)
    tests.add(columns, numbers, (own or record["@vars"] or {} for own, record in pairs))
    latencies, costs = entries.read(as_texts, "latencyMs"), entries.read(_costs, "cost")
    for at in compress(count(), cached):
        latencies[at] = costs[at] = ""
    for at in compress(count(), failures):
        latencies[at] = ""
    return Results(
        column=columns,
        test=numbers,
        provider=entries.read(_names, "provider.label", "provider.id"),
        prompt=entries.read(_names, "prompt.label", "promptId"),
        names=names,
        record=records,
        verdict=verdicts,
        failure=failures,
        latency=latencies,
        cost=costs,
    )


def _names(labels: list[Any], ids: list[Any]) -> list[str]:
    own = list(as_texts(labels))
    return own if all(own) else [a or b for a, b in zip(own, as_texts(ids), strict=True)]


def _costs(costs: list[Any]) -> list[Any]:
    """promptfoo writes 0 where a provider gives none."""
    return ["" if whole == 0 else own for own, whole in zip(costs, wholes(costs), strict=True)]


def _responses(*columns: list[Any]) -> Iterator[tuple[str, bool, tuple[bool, bool | None]]]:
    """Each one's verdict, whether it was cached, and the last two fields of `Graded`."""
    for cached, output, own, last, flagged, in_input, in_output in zip(*columns, strict=True):
        if isinstance(flagged, bool):
            verdict = "flag" if flagged else "clear"
        else:
            verdict = "flag" if in_input is True or in_output is True else as_text(flagged)
        is_blank = not output.strip() if isinstance(output, str) else None
        yield verdict, cached is True, (bool(object_at(own) or object_at(last)), is_blank)


def _cases(
    variables: list[Any], assertions: list[Any], thresholds: list[Any]
) -> Iterator[tuple[Row, tuple[Any, bool], str]]:
    """Each one's variables, its assertions with whether it has a threshold, and those as text."""
    stated = list(zip(assertions, map(bool, as_texts(thresholds)), strict=True))
    return zip(_variables(variables), stated, map(repr, stated), strict=True)


def _grades(
    graded: Distinct,
    assertions: Sequence[tuple[Any, bool]],
    answers: Sequence[tuple[bool, bool | None]],
) -> Iterator[tuple[Row, tuple[tuple[str, ...], tuple[str, ...]], str]]:
    """Each result's corrected fields, its `names`, and how its call failed."""
    scores, gradings, errors, reasons = lookup_columns(graded.rows, _GRADING)
    columns = (graded.positions, scores, gradings, as_texts(errors), wholes(reasons))
    for at, score, grading, error, reason in zip(*columns, strict=True):
        row = Graded(score, grading, *assertions[at], error, *answers[at])
        corrected, unnamed = read_assertions(row)
        if failure := _failure(row, reason):
            corrected |= {"success": "", "score": ""}
        yield corrected, (tuple(corrected["namedScores"]), tuple(unnamed)), failure


def _failure(row: Graded, reason: int | None) -> str:
    """How the call failed, if it did. One with no output has an `error`, but no `failureReason`."""
    is_ungraded = row.error and not (object_at(row.grading) or verdicts_before("1.2"))
    if reason == _FAILED or (is_ungraded and not reason):
        return "timeout" if _TIMED_OUT.search(row.error) else "error"
    return ""


def _records(kept: Distinct, corrections: Sequence[Row], keep: Keep) -> list[Row]:
    for row, at in zip(kept.rows, kept.positions, strict=True):
        row |= corrections[at]
    records, (shown,) = keep(kept.rows), lookup_columns(kept.rows, ["vars"])
    for record, variables in zip(records, _variables(shown), strict=True):
        record["@vars"] = variables or None
    return records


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
