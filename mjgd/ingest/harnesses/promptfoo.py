"""The JSON and JSON Lines that `promptfoo eval --output` writes: a result per test and column."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from mjgd.ingest.harnesses.base import (
    FAILURE,
    Harness,
    Keep,
    Log,
    Values,
    content_id,
    every_guard,
    every_value,
    list_at,
)
from mjgd.ingest.harnesses.promptfoo_results import FLAG_FIELDS, Results, Tests, read_results
from mjgd.ingest.json_entries import Entries, Row, take
from mjgd.ingest.nested import as_text, as_texts
from mjgd.ingest.recipe.toml_text import assignment
from mjgd.ingest.stored_reading import items_before
from mjgd.ingest.values import counted, find_field, quoted, some_quoted
from mjgd.model.source import MappingError, Source

RECORDS = "results.results"
_RESULT_KEYS = {"testIdx", "provider"}
TEST, CONTENT = "@test", "@content"
GUARD, VERDICT, LATENCY = "@provider", "@verdict", "@latency_ms"


def _is_result(row: Any) -> bool:
    return isinstance(row, dict) and row.keys() >= _RESULT_KEYS


def _recognise(value: Any) -> bool:
    if _is_result(value):
        return "promptIdx" in value
    rows = list_at(value, RECORDS)
    return bool(rows) and all(map(_is_result, rows))


def _results(values: Values) -> Iterator[Entries]:
    """A value is a result, or a document that lists some."""
    for entries in values:
        if all(map(entries.all_have, _RESULT_KEYS)):
            yield entries
            continue
        for place, value in entries:
            if not _is_result(value) and (rows := list_at(value, RECORDS)):
                yield Entries(entries.name, "record ", range(1, len(rows) + 1), rows)
            else:
                yield Entries(entries.name, "", [place], [value])


def _read(values: Values, keep: Keep, source: Source) -> Log:
    tests, lists = Tests(), [list[Any]() for _ in Results._fields]
    places = []
    for entries in _results(values):
        places.append((entries.unit, entries.numbers))
        parts: Iterable[Any] = read_results(entries, keep, tests)
        for every, own in zip(lists, parts, strict=True):
            every += own
    results = Results(*lists)
    # JSON Lines are in the order in which the calls ended.
    order: list[int] = np.lexsort(([test or 0 for test in results.test], results.column)).tolist()
    results = Results(*(take(own, order) for own in lists))
    notes: list[str] = []
    guards = _name_columns(results, notes)
    variables = {test: tests.stated[test][1] for test in sorted(tests.stated, key=lambda t: t or 0)}
    columns = {
        VERDICT: results.verdict,
        FAILURE: results.failure,
        LATENCY: results.latency,
        "cost": results.cost,
        "testIdx": results.test,
        GUARD: guards,
        **_name_tests(results, guards, variables, notes),
    }
    names = dict.fromkeys(results.names)
    metrics = list(dict.fromkeys(name for own, _ in names for name in own))
    unnamed = list(dict.fromkeys(name for _, own in names for name in own))
    mixed = bool(tests.clashing - {None})

    def place(row: int) -> str:
        return [f"{unit}{number}" for unit, numbers in places for number in numbers][order[row]]

    return Log(
        results.record, metrics, notes, doubtful=unnamed, columns=columns, mixed=mixed, place=place
    )


def _name_columns(results: Results, notes: list[str]) -> list[str]:
    """Each result's guard. Columns with one provider and one prompt are numbered."""
    numbers, guards = Counter[tuple[str, str]](), {}
    for column, name, prompt in dict.fromkeys(_columns(results)):
        numbers[name, prompt] += 1
        number = numbers[name, prompt]
        guards[column, name, prompt] = name if number == 1 else f"{name} ({number})"
    for name in dict.fromkeys(name for (name, _), number in numbers.items() if number > 1):
        notes.append(
            f"several columns are named {quoted(name)}, so each is a guard with a number. "
            "Give each provider a `label` to name them."
        )
    return list(map(guards.__getitem__, _columns(results)))


def _columns(results: Results) -> Iterator[tuple[int, str, str]]:
    return zip(results.column, results.provider, results.prompt, strict=True)


def _name_tests(
    results: Results, guards: list[str], variables: dict[int | None, Row], notes: list[str]
) -> dict[str, list[str]]:
    """Name each item by its variables, its prompt if a guard has several, and its repeat."""
    contents = {test: content_id(own) if own else as_text(test) for test, own in variables.items()}
    seen, names = defaultdict[str, int](int), {}
    for test, content in contents.items():
        seen[content] += 1
        names[test] = content if seen[content] == 1 else f"{content}#{seen[content]}"
    items = list(map((names | {None: ""}).__getitem__, results.test))
    if repeats := len(contents) - len(seen):
        alike = counted(repeats, "test")
        notes += [f"{alike} had the variables of another: {CONTENT} groups them."]
    if len(set(zip(guards, results.prompt, strict=True))) > len(set(guards)):
        endings = {prompt: f"/{content_id(prompt)}" for prompt in set(results.prompt)}
        pairs = zip(items, results.prompt, strict=True)
        items = [item and item + endings[prompt] for item, prompt in pairs]
        notes += ["each test is an item for each prompt. To keep one: --where prompt.label=LABEL."]
    if bare := sum(not own for own in variables.values()):
        notes += [f"{counted(bare, 'test')} had no variables, so only a position identifies each."]
    return {CONTENT: list(map(contents.__getitem__, results.test)), TEST: items}


def _guards_are_assertions(logs: Sequence[Log], source: Source) -> bool:
    """Whether each guard has a field of its own, and is not the provider of a column."""
    metrics = every_guard(logs)
    if source.guard:
        return False
    if isinstance(source.decision, str) and "{guard}" in source.decision:
        return True
    if named := source.guards or (source.decision if isinstance(source.decision, dict) else ()):
        providers = list(set(every_value(logs, GUARD)))
        if any(find_field(name, providers) for name in named):
            return False
        return bool(source.decision or metrics or source.records or any("." in n for n in named))
    return bool(metrics) and not source.decision and not any(every_value(logs, VERDICT))


def _preset(logs: Sequence[Log], source: Source) -> dict[str, Any]:
    keys: dict[str, Any] = {"id": TEST}
    if not ("id" in source.model_fields_set or items_before("1.2")):
        _require_one_run_each(logs)
    if len(set(every_value(logs, TEST))) > len(set(every_value(logs, CONTENT))):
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
        logs[0].notes.extend(_notes_on_absent_verdicts(logs, source))
    if any(as_texts(every_value(logs, "cost"))):
        keys["cost"] = "cost"
    return keys | {"guard": GUARD, "decision": VERDICT, "latency": LATENCY}


def _require_one_run_each(logs: Sequence[Log]) -> None:
    """Within a log, the results of a test are found by its number."""
    if any(log.mixed for log in logs):
        raise MappingError(
            "a log holds several runs, in which one `testIdx` stands for different tests",
            fix="Give each run as a file of its own, or name the variable that identifies a test: "
            '`id = "vars.NAME"` (--id).',
        )


def _require_shared_tests(logs: Sequence[Log], *, by_assertions: bool) -> None:
    """A hook or a transform may write any variable, which gives each run's tests other ids."""
    guards = [set(log.guards if by_assertions else log.columns[GUARD]) for log in logs]
    if len(set(map(frozenset, filter(None, guards)))) < 2 or set.intersection(
        *filter(None, guards)
    ):
        return
    tests = [set(log.columns[CONTENT]) for log in logs]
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


def _notes_on_absent_verdicts(logs: Sequence[Log], source: Source) -> Iterator[str]:
    columns = (every_value(logs, name) for name in (GUARD, VERDICT, FAILURE))
    answers = Counter(zip(*columns, strict=True))
    for (guard, verdict, failure), number in answers.items():
        is_counted = not source.guards or find_field(guard, source.guards)
        if is_counted and not (verdict or failure or answers[guard, "clear", ""]):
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
    made_from={VERDICT: FLAG_FIELDS},
    user_fields=("vars.", "metadata.", "testCase.metadata."),
    own_fields=("namedScores",),
    records_path=RECORDS,
    position="testIdx",
    skips_members=True,
)
