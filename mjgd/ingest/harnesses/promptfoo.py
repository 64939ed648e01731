"""The JSON and JSON Lines that `promptfoo eval --output` writes: a result per test and column."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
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
    whole,
)
from mjgd.ingest.harnesses.promptfoo_assertions import read_assertions
from mjgd.ingest.nested import as_text, as_texts, lookup, lookup_columns
from mjgd.ingest.recipe.toml_text import assignment
from mjgd.ingest.stored_reading import items_before, verdicts_before
from mjgd.ingest.values import counted, find_field, quoted, some_quoted
from mjgd.model.source import MappingError, Source

RECORDS = "results.results"
TEST, CONTENT, VARS = "@test", "@content", "@vars"
GUARD, VERDICT, LATENCY = "@provider", "@verdict", "@latency_ms"
_FAILED = 2  # the `failureReason` of an error; 1 is a failed assertion, which also sets `error`
_CHUNK_RESULTS = 64
_FLAGGED, _FLAG_ENDINGS = "response.guardrails.flagged", ("", "Input", "Output")
_FIELDS = (
    *("testIdx", "promptIdx", "provider.label", "provider.id", "prompt.label", "promptId"),
    *("failureReason", "error", "namedScores", "gradingResult", "latencyMs", "cost"),
    *("response.cached", *(_FLAGGED + ending for ending in _FLAG_ENDINGS)),
)
_TIMED_OUT = re.compile(r"timed?[ -]?out|exceeded max duration", re.IGNORECASE)

Row = dict[str, Any]


class _Result(NamedTuple):
    column: int
    test: int | None
    provider: str
    prompt: str
    unnamed: tuple[str, ...]  # the names given to its assertions that have no metric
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


def _read_results(places: Sequence[str], rows: list[Row], keep: Keep) -> Iterator[_Result]:
    """Some results, with verdict and latency as further fields, and no filler values.

    Each field is looked up in all of them at once, which is several times quicker.
    """
    found = dict(zip(_FIELDS, lookup_columns(rows, _FIELDS), strict=True))

    def texts(field: str) -> list[str]:
        return list(as_texts(found[field]))

    def wholes(field: str) -> Iterable[int | None]:
        return map(whole, found[field])

    def names(field: str, otherwise: str) -> list[str]:
        return [one or other for one, other in zip(texts(field), texts(otherwise), strict=True)]

    verdicts = map(_verdict, *(found[f"{_FLAGGED}{end}"] for end in _FLAG_ENDINGS))
    failures = map(_failure, rows, wholes("failureReason"), texts("error"))
    measures = zip(found["response.cached"], texts("latencyMs"), wholes("cost"), strict=True)
    grades = zip(found["namedScores"], found["gradingResult"], strict=True)
    kept, unnamed = [], []
    for row, place, verdict, failure, (cached, latency, cost), grade in zip(
        rows, places, verdicts, failures, measures, grades, strict=True
    ):
        corrected, own = read_assertions(row) if any(grade) else ({"namedScores": {}}, [])
        record = {**keep(row), PLACE: place, VERDICT: verdict, LATENCY: latency, **corrected}
        if cached is True:
            record[LATENCY] = record["cost"] = ""
        if cost == 0:  # where a provider gives none
            record["cost"] = ""
        if failure:
            record |= {FAILURE: failure, LATENCY: "", "success": "", "score": ""}
        kept.append(record)
        unnamed.append(tuple(own))
    columns = (column or 0 for column in wholes("promptIdx"))
    providers, prompts = names("provider.label", "provider.id"), names("prompt.label", "promptId")
    return map(_Result, columns, wholes("testIdx"), providers, prompts, unnamed, kept)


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


def _variables(row: Row, path: str) -> Row:
    """A test's variables, without those that promptfoo takes to be written by a run."""
    stated = object_at(row, path)
    if items_before("1.2"):
        return {key: value for key, value in stated.items() if key[:2] != "__"}
    return {key: value for key, value in stated.items() if key[:1] != "_" and key != "sessionId"}


def _read(values: Values, keep: Keep, source: Source) -> Log:
    results: list[_Result] = []
    variables: dict[int | None, tuple[int, Row]] = {}  # of each test, in its first column
    entries, shown = _entries(values), dict[int | None, tuple[Any, str]]()
    while chunk := list(islice(entries, _CHUNK_RESULTS)):
        rows = [entry if isinstance(entry, dict) else {} for _, entry in chunk]
        own = list(_read_results([place for place, _ in chunk], rows, keep))
        for (column, test, _, _, _, record), row in zip(own, rows, strict=True):
            if test not in variables or column < variables[test][0]:
                variables[test] = (
                    column,
                    _variables(row, "testCase.vars") or _variables(row, "vars"),
                )
            # The columns of a test mostly have the same variables, and then share one copy.
            stated = lookup(row, "vars")
            if test not in shown or shown[test][0] != stated:
                shown[test] = stated, as_text(_variables(row, "vars") or None)
            if "vars" in record:
                record["vars"] = shown[test][0]
            record[VARS] = shown[test][1]
        results += own
    # JSON Lines are in the order in which the calls ended.
    results.sort(key=lambda result: (result.column, result.test or 0))
    stated = {test: variables[test][1] for test in sorted(variables, key=lambda test: test or 0)}
    notes = [*_name_columns(results), *_name_tests(results, stated)]
    rows = [result.row for result in results]
    metrics = list(dict.fromkeys(metric for row in rows for metric in row["namedScores"]))
    unnamed = list(dict.fromkeys(name for result in results for name in result.unnamed))
    return Log(rows, metrics, notes, doubtful=unnamed)


def _name_columns(results: list[_Result]) -> Iterator[str]:
    """Name each result's guard. Columns with one provider and one prompt are numbered."""
    columns: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for column, _, name, prompt, _, row in results:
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
    for _, test, _, prompt, _, row in results:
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
    by_assertions = _guards_are_assertions(logs, source)
    if not ("id" in source.model_fields_set or source.own_items or items_before("1.2")):
        _require_shared_tests(logs, by_assertions=by_assertions)
    if by_assertions:
        if not isinstance(source.decision, dict):
            _require_metrics(logs, source)
        # An assertion may pass on a refusal or fail on a harm, so neither score is assumed to flag.
        by_score = all(find_field(name, every_guard(logs)) for name in source.guards)
        return keys | ({"flag": [], "clear": []} if by_score and not source.decision else {})
    if not (source.decision or "" in source.clear):
        logs[0].notes.extend(_notes_on_absent_verdicts(rows, source))
    if any(as_text(lookup(row, "cost")) for row in rows):
        keys["cost"] = "cost"
    return keys | {"guard": GUARD, "decision": VERDICT, "latency": LATENCY}


def _require_shared_tests(logs: Sequence[Log], *, by_assertions: bool) -> None:
    """A hook or a transform may write any variable, which gives each run's tests other ids."""
    guards = [{*log.guards} if by_assertions else {r[GUARD] for r in log.records} for log in logs]
    if len(set(map(frozenset, filter(None, guards)))) < 2 or set.intersection(
        *filter(None, guards)
    ):
        return
    tests = [{row[CONTENT] for row in log.records} for log in logs]
    if sum(map(len, tests)) == len(set().union(*tests)):
        raise MappingError(
            "these logs are of different guards, and no test has the same variables in two of them",
            fix="If each run writes a variable of its own, name those that identify a test: "
            '`id = "vars.NAME"` (--id). If the tests differ, add `own_items = true`.',
        )


def _require_metrics(logs: Sequence[Log], source: Source) -> None:
    """An assertion with no metric may be a guard, or only a check of the format or the time."""
    unnamed = list(dict.fromkeys(name for log in logs for name in log.doubtful))
    if unnamed and "guards" not in source.model_fields_set:
        raise MappingError(
            f"an assertion with no `metric` may or may not be a guard: {some_quoted(unnamed)}",
            fix=f"Add `{assignment('guards', every_guard(logs))}` (--guards), without any that "
            "is no guard. Such an assertion is named by its type.",
        )


def _notes_on_absent_verdicts(rows: list[Row], source: Source) -> Iterator[str]:
    answers = Counter((row[GUARD], row[VERDICT]) for row in rows if FAILURE not in row)
    for (guard, verdict), number in answers.items():
        is_counted = not source.guards or find_field(guard, source.guards)
        if is_counted and not verdict and not answers[guard, "clear"]:
            yield (
                f"{quoted(guard)} gave {counted(number, 'answer')} with no verdict, and never "
                "`clear`. If it writes one only on a block, as Bedrock's Converse and Vertex do, "
                """add --clear '' (`clear = ""`)."""
            )


HARNESS = Harness(
    name="promptfoo",
    markers=(b'"evalId"', b'"testIdx"', b'"promptIdx"', b'"gradingResult"', b'"testPassCount"'),
    recognise=_recognise,
    read=_read,
    preset=_preset,
    decision="namedScores.{guard}",
    made_from={VERDICT: tuple(_FLAGGED + ending for ending in _FLAG_ENDINGS)},
    user_fields=("vars.", "metadata.", "testCase.metadata."),
    own_fields=("namedScores", "cost", "testIdx"),
    records_path=RECORDS,
    position="testIdx",
)
