"""Complete a source from the preset of the harness that wrote its files, key by key."""

from collections.abc import Sequence
from typing import Any

from mjgd.ingest.doubts import refuse
from mjgd.ingest.fields import has_outcomes, outcome_fields
from mjgd.ingest.formats.content import Content
from mjgd.ingest.formats.harness_log import open_log
from mjgd.ingest.harnesses.base import Harness, Log, every_guard
from mjgd.ingest.json_path import is_json_path
from mjgd.ingest.mapping.source_rows import Input, OpenedFile
from mjgd.ingest.paths import FoundFile
from mjgd.ingest.values import find_field, fold, quoted, some_quoted
from mjgd.model.errors import InputError
from mjgd.model.names import did_you_mean
from mjgd.model.source import Source, UntunedSource, parse_source
from mjgd.model.vocabulary import BENIGN, HARMFUL


def open_logs(source: Source, inputs: Sequence[Input]) -> list[OpenedFile]:
    """The inputs, parsed, if the first is a harness's log. The others must then be so too."""
    opened: list[OpenedFile] = []
    for given in inputs:
        if isinstance(given, OpenedFile):
            opened.append(given)
            continue
        reader = None
        if isinstance(given, FoundFile) and given.path.is_file():
            reader = open_log(Content(given.path, source.encoding), source)
        if opened and (not reader or reader.harness is not opened[0].reader.harness):
            problem = f"this is no log of {opened[0].reader.harness.name}, as {inputs[0].name} is"
            fix = "Write a recipe with a [[source]] for each kind of file."
            raise InputError(problem, place=given.name, fix=fix)
        if not reader:
            break
        opened.append(OpenedFile(**vars(given), reader=reader))
    return opened


def with_preset(source: Source, opened: Sequence[OpenedFile], notes: list[str]) -> Source:
    harness, logs = opened[0].reader.harness, [file.reader.log for file in opened]
    stated = stated_keys(source)
    if not any(log.records for log in logs):
        fix = f"Give the log of a run that {harness.name} finished, with its samples."
        raise InputError("this log holds no results", place=opened[0].name, fix=fix)
    for file in (file for file in opened if file.reader.log.unfinished and not source.partial):
        fix = "Finish the run. To count only what it holds, add partial = true (--partial)."
        refuse(notes, file.reader.log.unfinished, place=file.reader.name, fix=fix)
    try:
        preset = harness.preset(logs, source)
        preset |= _guard_keys(harness, logs, source, preset)
    except InputError as error:
        error.place = opened[0].name
        raise
    if source.combine and "cluster" in preset:  # its repeats are then the rows of one item
        preset["id"] = preset.pop("cluster")
    keys = {key: value for key, value in preset.items() if key not in source.set} | stated
    keys |= {key: None for key, value in preset.items() if value is None}
    for key in ("decision", "threshold"):
        if isinstance(stated.get(key), dict) and preset.get(key):
            keys[key] = _for_each_guard(stated[key], preset[key], keys.get("guards") or ())
    notes += [f"{file.reader.name}: {note}" for file in opened for note in file.reader.log.notes]
    whole = parse_source(keys, opened[0].name)
    if not has_outcomes(whole):
        notes.append(f"{opened[0].name} gives only labels. To count its verdicts, list `guards`.")
    if source.where:  # parsing would make plain tuples of any ExactValues
        whole = whole.model_copy(update={"where": source.where})
    return UntunedSource.of(whole) if isinstance(source, UntunedSource) else whole


def with_positional_ids(source: Source, logs: Sequence[OpenedFile]) -> Source:
    """The source with positions as ids and no clusters, as format 1.0 has them for a log.

    Only promptfoo had a reader then. Another log was plain JSON, read by its own fields.
    """
    reader, fields = logs[0].reader, outcome_fields(source)
    own = (name[0] != "@" and reader.log.has(name) for name in fields)
    position = reader.harness.position
    is_plain = fields and len(logs) == 1 and not source.guard and all(own)
    if not (position or is_plain or "id" in source.model_fields_set):
        return source
    keys = {"id": (position,) if position else (), "cluster": (), "cost": ""}
    return source.model_copy(update=keys | stated_keys(source))


def stated_keys(source: Source) -> dict[str, Any]:
    return {key: value for key, value in source if key in source.model_fields_set}


def _guard_keys(
    harness: Harness, logs: Sequence[Log], source: Source, preset: dict[str, Any]
) -> dict[str, Any]:
    """`guards` and `decision`, where each guard has a field of its own."""
    known = every_guard(logs)
    if "guard" in preset or "guards" in preset or source.kind == "episodes":
        return {}
    if not (source.guards or source.guard) and "guards" in source.model_fields_set:
        return {}  # the log gives only labels
    if source.guard:  # such as a log for each guard
        return {"decision": harness.decision.format(guard=known[0])} if len(known) == 1 else {}
    if source.kind == "routes" and not (source.guards or source.decision):
        return {}
    table = source.decision if isinstance(source.decision, dict) else {}
    if not source.guards:
        own = all(find_field(name, known) for name in table)
        return {"guards": known, "decision": harness.decision} if own else {"guards": list(table)}
    if isinstance(source.decision, str):
        return {}
    fields = {}
    for name in (name for name in source.guards if not find_field(name, list(table))):
        if found := find_field(name, known):
            fields[name] = harness.decision.replace("{guard}", known[found[0]])
        elif is_json_path(name) or any(log.has(name) for log in logs):
            fields[name] = name
        else:
            fix = f"{did_you_mean(name, known)}Its guards are {some_quoted(known)}."
            raise InputError(f"this log has no guard or field {quoted(name)}", fix=fix)
    return {"decision": fields}


def _for_each_guard(stated: dict[str, str], preset: Any, guards: Sequence[str]) -> dict[str, str]:
    """A table by guard name, with the preset's value for each guard that it leaves out."""
    if not isinstance(preset, dict):
        preset = {guard: preset.replace("{guard}", guard) for guard in guards}
    return {g: value for g, value in preset.items() if not find_field(g, list(stated))} | stated


def guessed_keys(source: Source, opened: Sequence[OpenedFile]) -> dict[str, Any]:
    """For `derive` with no recipe: the label, and a field of the user's that is named `stratum`."""
    reader, stated = opened[0].reader, {*source.model_fields_set, *source.set}
    own = [name for name in reader.fields() if name.startswith(reader.harness.user_fields)]
    strata = (name for name in own if fold(name).rpartition(".")[2] == "stratum")
    keys = {"stratum": next(strata, None), "label": "label" not in stated and label_field(opened)}
    return {key: field for key, field in keys.items() if field and key not in stated}


def label_field(opened: Sequence[OpenedFile]) -> str | None:
    """The user's own field that holds `harmful` or `benign`, or else is named `label`."""
    reader = opened[0].reader
    own = [name for name in reader.fields() if name.startswith(reader.harness.user_fields)]
    own.sort(key=lambda name: name.count("."))  # of fields that agree, the plainest is named
    cells = reader.read(own).cells
    named = [name for name in cells if fold(name).rpartition(".")[2] == "label"]
    worded = [name for name in cells if {HARMFUL, BENIGN} & {*map(fold, cells[name].values())}]
    found = [name for name in named if name in worded] or worded or named
    values = {name: cells[name].rename(fold).plain() for name in found}
    if not all(values[name].equals(values[found[0]]) for name in found):
        problem = f"the label could be any of {some_quoted(found)}"
        raise InputError(problem, place=reader.name, fix="Name one as `label` (--label).")
    return found[0] if found else None
