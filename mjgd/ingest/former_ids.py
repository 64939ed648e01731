"""How mjgd 1.0 read a harness's log, which its recipes, protocols and packets rely on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from mjgd.ingest.fields import has_outcomes, outcome_fields
from mjgd.ingest.mapping.mapped_source import read_identity
from mjgd.ingest.mapping.presets import existing_logs, open_logs, stated_keys
from mjgd.ingest.mapping.source_rows import Input, OpenedFile
from mjgd.ingest.nested import ABSENT, lookup
from mjgd.ingest.paths import locate
from mjgd.model.errors import InputError
from mjgd.model.format.population import Positions
from mjgd.model.limits import MAX_ROWS_DIGESTED
from mjgd.model.recipe import Recipe
from mjgd.model.source import Source
from mjgd.tensors.arrays import text_array
from mjgd.tensors.digests import digest_of

_KEYS_OF_LABELS = {"files", "records", "encoding", "set", "where", "id"}
_KEYS_OF_LABELS |= {"label", "harmful", "benign", "stratum", "cluster"}


def _former_id(
    source: Source, logs: Sequence[OpenedFile], labels: Sequence[str] = ()
) -> tuple[str, ...] | None:
    """The source's `id` in 1.0, which is empty for the default of any file, a row's position.

    None if 1.0 could not read these logs so. `labels` are the fields of a source with no verdicts.
    """
    if not logs:
        return None
    if "id" in source.model_fields_set:
        return source.id
    reader, fields = logs[0].reader, outcome_fields(source) or labels
    if reader.harness.id_in_1_0:
        return (reader.harness.id_in_1_0,)
    # Other logs were plain JSON, whose verdicts or labels a source named by their own fields.
    own = (
        name[0] != "@" and any(lookup(record, name) is not ABSENT for record in reader.log.records)
        for name in fields
    )
    return () if fields and len(logs) == 1 and not source.guard and all(own) else None


def _label_fields(source: Source) -> list[str]:
    """The fields of labels, strata and clusters, if the source says nothing of verdicts."""
    fields = [*filter(None, [source.label, source.stratum]), *source.cluster]
    return fields if source.model_fields_set <= _KEYS_OF_LABELS else []


def as_in_1_0(recipe: Recipe, inputs: Sequence[Sequence[Input]] | None = None) -> Recipe:
    """The recipe, with the keys stated that keep a preset from changing what 1.0 read."""
    sources = []
    for number, source in enumerate(recipe.sources):
        base = recipe.path.parent
        logs = open_logs(source, inputs[number], []) if inputs else existing_logs(source, base)
        if (former := _former_id(source, logs)) is not None:
            keys = {"id": former, "cluster": (), "cost": ""}
            source = source.model_copy(update=keys | stated_keys(source))
        sources.append(source)
    return replace(recipe, sources=tuple(sources))


def joined_as_in_1_0(sources: Sequence[Source], base: Path) -> tuple[Source, ...]:
    """The sources, with the keys stated that keep a preset from changing how 1.0 joined a log.

    Its items go by position if another source's do: under the preset's ids, those rows would join
    no item, or the wrong one. And a log that gave only labels gains no guards.
    """
    joined = list(sources)
    for number, source in enumerate(sources):
        others = [*sources[:number], *sources[number + 1 :]]
        with suppress(InputError):  # reading the sources will word any fault
            labels = _label_fields(source) if any(map(has_outcomes, others)) else []
            logs = existing_logs(source, base) if labels or not source.id else []
            if (former := _former_id(source, logs, labels)) is None:
                continue
            if source.id:
                is_joined = True
            elif former:
                places = {str(n) for file in logs for n in file.reader.log.former_ids.values()}
                is_joined = any(places & _ids(other, base) for other in others)
            else:  # the log has ids of its own, which may be numbers too
                is_joined = any(not (other.id or existing_logs(other, base)) for other in others)
            if is_joined:
                was_plain = not logs[0].reader.harness.id_in_1_0
                guards: dict[str, object] = {"guards": ()} if labels and was_plain else {}
                joined[number] = source.model_copy(update={"id": former, **guards})
    return tuple(joined)


def _ids(source: Source, base: Path) -> set[str]:
    """The ids in a source's files. There are none before the files exist."""
    with suppress(InputError):
        if source.files and source.kind != "patterns":
            items = read_identity(source, locate(source.files, base, []), []).columns["item_id"]
            return set(items.texts.to_pylist())
    return set()


def positions(
    stated: Sequence[Source], inputs: Sequence[Sequence[Input]], items: pa.Table | None
) -> Positions | None:
    """The static items under their former ids. None unless each has one of its own."""
    pairs: set[tuple[str, int]] = set()
    for source, files in zip(stated, inputs, strict=True):
        logs = [file for file in files if isinstance(file, OpenedFile)]
        if "id" not in source.model_fields_set and _former_id(source, logs) is not None:
            pairs.update(pair for file in logs for pair in file.reader.log.former_ids.items())
    former = dict(pairs)
    if not pairs or len(former) < len(pairs) or items is None or len(items) > MAX_ROWS_DIGESTED:
        return None
    ids = items["item_id"].to_pylist()
    if len({former[name] for name in ids if name in former}) < len(ids):
        return None
    renamed = items.select(["label"]).append_column(
        "item_id", text_array([str(former[name]) for name in ids])
    )
    digest = digest_of(renamed, ["item_id", "label"])
    return Positions(digest=digest, order=[former[name] for name in sorted(ids)])
