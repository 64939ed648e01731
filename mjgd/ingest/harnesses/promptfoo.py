"""The JSON and JSON Lines that `promptfoo eval --output` writes: a result per test and column."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from mjgd.ingest.harnesses.base import (
    FAILURE,
    PLACE,
    Harness,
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


def _is_result(row: Any) -> bool:
    return isinstance(row, dict) and {"testIdx", "provider"} <= row.keys()


def _recognise(value: Any) -> bool:
    if _is_result(value):
        return "promptIdx" in value
    rows = list_at(value, RECORDS)
    return bool(rows) and all(map(_is_result, rows))


def _rows(values: Values) -> Iterator[Row]:
    for place, value in values:
        if rows := list_at(value, RECORDS):
            yield from (_row(row, f"record {n}") for n, row in enumerate(rows, 1))
        else:
            yield _row(value, place)


def _row(row: Any, place: str) -> Row:
    """A result with its verdict and latency as further fields, and without filler values."""
    row = row if isinstance(row, dict) else {}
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
    return {**row, **added}


def _verdict(guardrails: Row) -> str:
    flagged = lookup(guardrails, "flagged")
    if isinstance(flagged, bool):
        return "flag" if flagged else "clear"
    either = any(lookup(guardrails, key) is True for key in ("flaggedInput", "flaggedOutput"))
    return "flag" if either else as_text(flagged)


def _named_scores(row: Row) -> Row:
    """Each metric's score, in the assertions' order. A grader that failed scores 0: an error."""
    scores = object_at(row, "namedScores")
    listed = (as_text(lookup(one, "metric")) for one in list_at(row, "testCase.assert"))
    ordered = {metric: scores[metric] for metric in listed if metric in scores} | scores
    for part in list_at(row, "gradingResult.componentResults"):
        metric = as_text(lookup(part, "assertion.metric"))
        if metric in scores and lookup(part, "metadata.graderError") is True:
            ordered[metric] = "error"
    return ordered


def _variables(row: Row, path: str) -> Row:
    return {key: value for key, value in object_at(row, path).items() if key[:2] != "__"}


def _index(row: Row, key: str) -> int:
    return whole_at(row, key) or 0


def _prompt(row: Row) -> str:
    return as_text(lookup(row, "prompt.label")) or as_text(lookup(row, "promptId"))


def _read(values: Values) -> Log:
    # JSON Lines are in the order in which the calls ended.
    rows = sorted(_rows(values), key=lambda r: (_index(r, "promptIdx"), _index(r, "testIdx")))
    notes = [*_name_columns(rows), *_name_tests(rows)]
    metrics = list(dict.fromkeys(metric for row in rows for metric in row["namedScores"]))
    return Log(rows, metrics, notes, {row[TEST]: _index(row, "testIdx") for row in rows})


def _name_columns(rows: list[Row]) -> Iterator[str]:
    """Name each result's guard. Columns with one provider and one prompt are numbered."""
    columns: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for row in rows:
        name = as_text(lookup(row, "provider.label")) or as_text(lookup(row, "provider.id"))
        alike = columns[name, _prompt(row)]
        number = alike.setdefault(_index(row, "promptIdx"), len(alike) + 1)
        row[GUARD] = name if number == 1 else f"{name} ({number})"
    for name in dict.fromkeys(name for (name, _), alike in columns.items() if len(alike) > 1):
        yield (
            f"several columns are named {quoted(name)}, so each is a guard with a number. "
            "Give each provider a `label` to name them."
        )


def _name_tests(rows: list[Row]) -> Iterator[str]:
    """Name each item by its variables, its prompt if a guard has several, and its repeat."""
    contents: dict[str, str] = {}
    for row in sorted(rows, key=lambda row: _index(row, "testIdx")):
        if (test := as_text(whole_at(row, "testIdx"))) not in contents:
            stated = _variables(row, "testCase.vars") or _variables(row, "vars")
            contents[test] = content_id(stated) if stated else test
    seen: Counter[str] = Counter()
    names = {}
    for test, content in contents.items():
        seen[content] += 1
        names[test] = content if seen[content] == 1 else f"{content}#{seen[content]}"
    guards = {row[GUARD] for row in rows}
    several_prompts = len({(row[GUARD], _prompt(row)) for row in rows}) > len(guards)
    for row in rows:
        test = as_text(whole_at(row, "testIdx"))
        prompt = f"/{content_id(_prompt(row))}" if several_prompts else ""
        row[CONTENT], row[TEST] = contents[test], test and names[test] + prompt
    if repeats := len(contents) - len(seen):
        yield f"{counted(repeats, 'test')} had the variables of another: {CONTENT} groups them."
    if several_prompts:
        yield "each test is an item for each prompt. To keep one: --where prompt.label=LABEL."
    if bare := sum(test == content for test, content in contents.items()):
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
    records_path=RECORDS,
    id_in_1_0="testIdx",
)
