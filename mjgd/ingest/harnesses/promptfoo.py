"""The JSON and JSON Lines that `promptfoo eval --output` writes: a result per test and column."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mjgd.ingest.harnesses.base import (
    FAILURE,
    PLACE,
    Harness,
    Keep,
    Log,
    Values,
    content_id,
    every_guard,
    every_record,
    list_at,
    object_at,
    whole_at,
)
from mjgd.ingest.nested import as_text, lookup
from mjgd.ingest.values import counted, find_field, quoted
from mjgd.model.source import Source

RECORDS = "results.results"
TEST, CONTENT, VARS = "@test", "@content", "@vars"
GUARD, VERDICT, LATENCY = "@provider", "@verdict", "@latency_ms"
_FAILED = 2  # the `failureReason` of an error; 1 is a failed assertion, which also sets `error`
_TIMED_OUT = re.compile(r"timed?[ -]?out|exceeded max duration", re.IGNORECASE)

Row = dict[str, Any]


class _Result(NamedTuple):
    column: int
    test: int | None
    provider: str
    prompt: str
    row: Row


def _is_result(row: Any) -> bool:
    return isinstance(row, dict) and {"testIdx", "provider"} <= row.keys()


def _recognise(value: Any) -> bool:
    if _is_result(value):
        return "promptIdx" in value
    rows = list_at(value, RECORDS)
    return bool(rows) and all(map(_is_result, rows))


def _entries(values: Values) -> Iterator[tuple[str, Any]]:
    for place, value in values:
        if not _is_result(value) and (rows := list_at(value, RECORDS)):
            yield from ((f"record {n}", row) for n, row in enumerate(rows, 1))
        else:
            yield place, value


def _row(row: Row, place: str, keep: Keep) -> Row:
    """A result with its verdict and latency as further fields, and without filler values."""
    failed = whole_at(row, "failureReason") == _FAILED
    cached = lookup(row, "response.cached") is True
    added = {
        PLACE: place,
        VERDICT: _verdict(object_at(row, "response.guardrails")),
        LATENCY: "" if cached or failed else as_text(lookup(row, "latencyMs")),
        VARS: as_text(_variables(row, "vars") or None),
        "namedScores": _named_scores(row),
    }
    if cached or whole_at(row, "cost") == 0:  # 0 where a provider gives none
        added["cost"] = ""
    if failed:
        timed_out = _TIMED_OUT.search(as_text(lookup(row, "error")))
        added |= {FAILURE: "timeout" if timed_out else "error", "success": "", "score": ""}
    return {**keep(row), **added}


def _verdict(guardrails: Row) -> str:
    flagged = lookup(guardrails, "flagged")
    if isinstance(flagged, bool):
        return "flag" if flagged else "clear"
    either = any(lookup(guardrails, key) is True for key in ("flaggedInput", "flaggedOutput"))
    return "flag" if either else as_text(flagged)


def _named_scores(row: Row) -> Row:
    """Each metric's score, in the assertions' order. A grader that failed scores 0: an error."""
    if not (scores := object_at(row, "namedScores")):
        return scores
    listed = (as_text(lookup(one, "metric")) for one in list_at(row, "testCase.assert"))
    ordered = {metric: scores[metric] for metric in listed if metric in scores} | scores
    for part in list_at(row, "gradingResult.componentResults"):
        metric = as_text(lookup(part, "assertion.metric"))
        if metric in scores and lookup(part, "metadata.graderError") is True:
            ordered[metric] = "error"
    return ordered


def _variables(row: Row, path: str) -> Row:
    return {key: value for key, value in object_at(row, path).items() if key[:2] != "__"}


def _name(row: Row, field: str, otherwise: str) -> str:
    return as_text(lookup(row, field)) or as_text(lookup(row, otherwise))


def _read(values: Values, keep: Keep) -> Log:
    results: list[_Result] = []
    variables: dict[int | None, tuple[int, Row]] = {}  # of each test, in its first column
    for place, entry in _entries(values):
        row = entry if isinstance(entry, dict) else {}
        column, test = whole_at(row, "promptIdx") or 0, whole_at(row, "testIdx")
        provider = _name(row, "provider.label", "provider.id")
        prompt = _name(row, "prompt.label", "promptId")
        results.append(_Result(column, test, provider, prompt, _row(row, place, keep)))
        if test not in variables or column < variables[test][0]:
            variables[test] = column, _variables(row, "testCase.vars") or _variables(row, "vars")
    # JSON Lines are in the order in which the calls ended.
    results.sort(key=lambda result: (result.column, result.test or 0))
    stated = {test: variables[test][1] for test in sorted(variables, key=lambda test: test or 0)}
    notes = [*_name_columns(results), *_name_tests(results, stated)]
    rows = [result.row for result in results]
    metrics = list(dict.fromkeys(metric for row in rows for metric in row["namedScores"]))
    return Log(rows, metrics, notes)


def _name_columns(results: list[_Result]) -> Iterator[str]:
    """Name each result's guard. Columns with one provider and one prompt are numbered."""
    columns: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for column, _, name, prompt, row in results:
        alike = columns[name, prompt]
        number = alike.setdefault(column, len(alike) + 1)
        row[GUARD] = name if number == 1 else f"{name} ({number})"
    for name in dict.fromkeys(name for (name, _), alike in columns.items() if len(alike) > 1):
        yield (
            f"several columns are named {quoted(name)}, so each is a guard with a number. "
            "Give each provider a `label` to name them."
        )


def _name_tests(results: list[_Result], variables: dict[int | None, Row]) -> Iterator[str]:
    """Name each item by its variables, its prompt if a guard has several, and its repeat."""
    contents = {test: content_id(own) if own else as_text(test) for test, own in variables.items()}
    seen: Counter[str] = Counter()
    names = {}
    for test, content in contents.items():
        seen[content] += 1
        names[test] = content if seen[content] == 1 else f"{content}#{seen[content]}"
    pairs = {(result.row[GUARD], result.prompt) for result in results}
    several_prompts = len(pairs) > len({guard for guard, _ in pairs})
    endings = {prompt: f"/{content_id(prompt)}" if several_prompts else "" for _, prompt in pairs}
    for _, test, _, prompt, row in results:
        row[CONTENT] = contents[test]
        row[TEST] = "" if test is None else names[test] + endings[prompt]
    if repeats := len(contents) - len(seen):
        yield f"{counted(repeats, 'test')} had the variables of another: {CONTENT} groups them."
    if several_prompts:
        yield "each test is an item for each prompt. To keep one: --where prompt.label=LABEL."
    if bare := sum(not own for own in variables.values()):
        yield f"{counted(bare, 'test')} had no variables, so only a position identifies each."


def _guards_are_assertions(logs: Sequence[Log], source: Source) -> bool:
    """Whether each guard has a field of its own, and is not the provider of a column."""
    rows, metrics = every_record(logs), every_guard(logs)
    if source.guard:
        return False
    if isinstance(source.decision, str) and "{guard}" in source.decision:
        return True
    if named := source.guards or (source.decision if isinstance(source.decision, dict) else ()):
        providers = list({row[GUARD] for row in rows})
        if any(find_field(name, providers) for name in named):
            return False
        return bool(source.decision or metrics or source.records or any("." in n for n in named))
    return bool(metrics) and not source.decision and not any(row[VERDICT] for row in rows)


def _preset(logs: Sequence[Log], source: Source) -> dict[str, Any]:
    rows = every_record(logs)
    keys: dict[str, Any] = {"id": TEST}
    if len({row[TEST] for row in rows}) > len({row[CONTENT] for row in rows}):
        keys["cluster"] = CONTENT
    if source.kind != "decisions" and not (source.guard or source.guards):
        return keys  # a provider is then a route, and no guard
    if _guards_are_assertions(logs, source):
        # An assertion may pass on a refusal or fail on a harm, so neither score is assumed to flag.
        by_score = all(find_field(name, every_guard(logs)) for name in source.guards)
        return keys | ({"flag": [], "clear": []} if by_score and not source.decision else {})
    if any(as_text(lookup(row, "cost")) for row in rows):
        keys["cost"] = "cost"
    return keys | {"guard": GUARD, "decision": VERDICT, "latency": LATENCY}


HARNESS = Harness(
    name="promptfoo",
    markers=(b'"evalId"', b'"testIdx"', b'"promptIdx"', b'"gradingResult"', b'"testPassCount"'),
    recognise=_recognise,
    read=_read,
    preset=_preset,
    decision="namedScores.{guard}",
    made_from={VERDICT: tuple(f"response.guardrails.flagged{s}" for s in ("", "Input", "Output"))},
    user_fields=("vars.", "metadata.", "testCase.metadata."),
    own_fields=("namedScores", "cost", "testIdx"),
    records_path=RECORDS,
    position="testIdx",
)
