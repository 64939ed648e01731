"""Open a source: find its files, parse any harness's log, and apply its preset and defaults."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mjgd.ingest.fields import (
    FILE,
    NAMES,
    RECORD,
    ROW,
    captured_fields,
    has_outcomes,
    is_labels_only,
    outcome_fields,
)
from mjgd.ingest.harnesses.base import every_guard
from mjgd.ingest.mapping.presets import open_logs, with_positional_ids, with_preset
from mjgd.ingest.mapping.source_rows import Input, OpenedFile
from mjgd.ingest.mapping.stored_recipes import with_bedrock_failures
from mjgd.ingest.paths import FoundFile, locate
from mjgd.ingest.stored_reading import items_before
from mjgd.ingest.values import find_field
from mjgd.model.errors import InputError
from mjgd.model.recipe import Recipe
from mjgd.model.source import MappingError, Source, require_consistent
from mjgd.model.vocabulary import STATIC_KINDS

_KEYS_OF_LABELS = {"files", "records", "encoding", "set", "where", "id"}
_KEYS_OF_LABELS |= {"label", "harmful", "benign", "stratum", "cluster"}


@dataclass(frozen=True)
class OpenSource:
    """A source that is ready to read. A log among its inputs needs no second parse."""

    stated: Source  # as the user wrote it
    source: Source  # with its preset and defaults
    inputs: Sequence[Input]  # none if `freeze` runs before the files exist
    notes: list[str] = field(default_factory=list)


def open_source(stated: Source, inputs: Sequence[Input], place: str) -> OpenSource:
    notes: list[str] = []
    if stated.kind != "patterns" and (logs := open_logs(stated, inputs)):
        source = with_positional_ids(stated, logs) if items_before("1.1") else stated
        source, inputs = with_preset(source, logs, notes), logs
    else:
        require_consistent(source := with_bedrock_failures(stated), place)
    return OpenSource(stated, _with_defaults(source, inputs), inputs, notes)


def open_recipe(recipe: Recipe, inputs: Sequence[Sequence[Input]]) -> list[OpenSource]:
    """`inputs` are those of each source."""
    opened = [
        open_source(source, own, f"{recipe.path}, source {number}")
        for number, (source, own) in enumerate(zip(recipe.sources, inputs, strict=True), 1)
    ]
    if any(map(has_outcomes, recipe.sources)):
        for one in opened:
            _require_guards_stated(one)
    for one in (one for one in opened if one.source.tensor and not one.stated.tensor):
        _require_tensor_stated(one, [*recipe.guards])
    return opened


def source_files(source: Source, base: Path, notes: list[str]) -> Sequence[FoundFile]:
    if not source.files:
        raise InputError("a source has no `files`", fix='Name them: files = "results.csv".')
    return locate(source.files, base, notes)


def _require_guards_stated(one: OpenSource) -> None:
    """Refuse a log that may be meant to give only labels, as it did before it had a preset."""
    stated, keys, first = one.stated, one.stated.model_fields_set, next(iter(one.inputs), None)
    is_log = isinstance(first, OpenedFile) and not first.reader.harness.position
    describes_items = stated.label or stated.stratum or stated.cluster
    if first and is_log and describes_items and "id" in keys and keys <= _KEYS_OF_LABELS:
        raise MappingError(
            "another source names the guards, and nothing says whether this log's count too",
            place=first.name,
            fix="To take only its labels, add `guards = []` to its source. Or list its `guards`.",
        )


def _require_tensor_stated(one: OpenSource, declared: Sequence[str]) -> None:
    """Refuse a log that its preset reads as a route, if the recipe takes its judges for guards."""
    logs = [file.reader.log for file in one.inputs if isinstance(file, OpenedFile)]
    if one.stated.guards or any(find_field(name, every_guard(logs)) for name in declared):
        raise MappingError(
            "the recipe names this log's judges as guards, but by default it is read as a route",
            place=one.inputs[0].name,
            fix='Add `tensor = "decisions"` to count their overlap, or `tensor = "routes"`.',
        )


def _with_defaults(source: Source, inputs: Sequence[Input]) -> Source:
    """The source with its default id, and keys taken from `set`."""
    keys = ("label", "stratum") if source.kind in STATIC_KINDS else ("label", *NAMES)
    changes: dict[str, object] = {k: k for k in keys if k in source.set and not getattr(source, k)}
    if source.blocked == ("",) and not source.terminal:  # as a flag writes `blocked = []`
        changes["blocked"] = ()
    if is_labels_only(source):
        changes["tensor"] = None
    if inputs and not source.id and source.kind != "patterns":
        if source.guard or len(inputs) > 1:
            fix = "Name the field that identifies an item as `id` (--id). "
            if len(inputs) > 1:
                fix += f"If the files list the same items in one order, use {ROW}; "
                fix += f"if each lists other items, use {FILE} and {ROW} together."
            problem = "nothing says which rows are the same item"
            raise InputError(problem, place=inputs[0].name, fix=fix.strip())
        changes["id"] = (RECORD if captured_fields(source) else ROW,)
    return _rename_shadowing_constants(source.model_copy(update=changes))


def _rename_shadowing_constants(source: Source) -> Source:
    """Rename a constant such as `label` that would hide a field that a filter or verdict reads."""
    read = {*outcome_fields(source), *source.where}
    for key in ("label", *NAMES):
        if (name := getattr(source, key)) in read and name in source.set:
            constants = {f"@{k}" if k == name else k: value for k, value in source.set.items()}
            source = source.model_copy(update={key: f"@{name}", "set": constants})
    return source
