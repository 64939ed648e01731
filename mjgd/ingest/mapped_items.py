"""A recipe's mapping as a protocol binds it, with the items that each source reads.

Those keep two sources from trading files after a freeze.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import permutations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.ingest.cells import Cells
from mjgd.ingest.declaring.mapping import mapping_digests
from mjgd.ingest.fields import terminal_fields
from mjgd.ingest.joining.items import join_items
from mjgd.ingest.mapping.mapped_source import MappedSource, read_identity
from mjgd.ingest.mapping.presets import with_preset
from mjgd.ingest.mapping.source_rows import Input
from mjgd.ingest.paths import AbsentFileError
from mjgd.ingest.planned import named_guards, with_any_preset
from mjgd.ingest.sources import source_inputs
from mjgd.ingest.values import name_key
from mjgd.model.format.frozen_protocol import FrozenProtocol
from mjgd.model.format.layouts import SCOPE
from mjgd.model.format.reading import ITEMS, WHICH_RUN, SourceMapping, differing, without_items
from mjgd.model.source import Source
from mjgd.model.vocabulary import ESTIMAND_OF
from mjgd.tensors.arrays import TEXT, text_array, to_arrow
from mjgd.tensors.digests import digest_of

_RUN = ("route", "attacker", "version")
_ITEM = ("item_id", *_RUN)


def frozen_mapping(
    frozen: FrozenProtocol, sources: Sequence[Source], base: Path, salt: str
) -> tuple[list[SourceMapping], list[int]]:
    """The mapping, with `items` where a source has a rival; and the sources that cannot have it."""
    whole = [with_any_preset(source, base) for source in sources]
    entries = mapping_digests(sources, whole, salt)
    alike = [entries.index(entry) for entry in entries]
    rivals = {
        (alike[n], alike[m])
        for n, m in permutations(range(len(entries)), 2)
        if not differing(entries[n], entries[m]) <= WHICH_RUN and _compete(whole[n], whole[m])
    }
    if not rivals:
        return entries, []
    listed = _listed(entries, sources, lambda n: source_inputs(sources[n], base, []), frozen)
    contested = {n for n, _ in rivals}
    shared = {n for n, m in rivals if {n, m} <= listed.keys() and _share(listed[n], listed[m])}
    digests = {n: _digest(listed[n], by_guard=n in shared) for n in contested & listed.keys()}
    untied = [place for place, n in enumerate(alike, 1) if n in contested and not digests.get(n)]
    return _with_items(entries, digests), untied


def applied_mapping(
    sources: Sequence[Source], inputs: Sequence[Sequence[Input]], salt: str
) -> list[SourceMapping]:
    whole = [with_preset(source, own, [])[0] for source, own in zip(sources, inputs, strict=True)]
    return mapping_digests(sources, whole, salt)


def built_mapping(
    applied: Sequence[SourceMapping],
    sources: Sequence[Source],
    inputs: Sequence[Sequence[Input]],
    frozen: FrozenProtocol,
) -> list[SourceMapping]:
    """The entries as a packet states them, with `items` made afresh wherever it was frozen."""
    planned, entries = [*map(without_items, frozen.mapping)], []
    for entry in applied:
        # A log that did not exist yet, and that only its preset reads, was frozen with no estimand.
        bare = SourceMapping(keys=entry.keys)
        was_absent = entry not in planned and planned.count(bare) > applied.count(bare)
        entries.append(bare if was_absent else entry)
    tied = [entry for entry in frozen.mapping if ITEMS in entry.keys]
    listed = _listed(entries, sources, inputs.__getitem__, frozen) if tied else {}
    digests = {}
    for n, items in listed.items():
        for then in [entry.keys[ITEMS] for entry in tied if without_items(entry) == entries[n]][:1]:
            digest = _digest(items, by_guard=False)
            digests[n] = digest if digest == then else _digest(items, by_guard=True)
    return _with_items(entries, digests)


def _compete(one: Source, other: Source) -> bool:
    """Whether both could give the same guard's verdict on an item, or the same episode's end."""
    if one.kind != other.kind:
        return False
    if terminal_fields(one) and terminal_fields(other):
        return True
    first, second = ({*map(name_key, named_guards(source))} for source in (one, other))
    if first and second:
        return bool(first & second)
    return bool((first or one.guard) and (second or other.guard))


def _with_items(
    entries: Sequence[SourceMapping], digests: Mapping[int, str | None]
) -> list[SourceMapping]:
    found = ((entry, digests.get(entries.index(entry))) for entry in entries)
    return [e.model_copy(update={"keys": e.keys | {ITEMS: d}}) if d else e for e, d in found]


def _share(one: pa.Table, other: pa.Table) -> bool:
    between = text_array(["\0"])[0]
    ours, theirs = (pc.binary_join_element_wise(*t.select(_ITEM), between) for t in (one, other))
    return bool(pc.any(pc.is_in(ours, theirs.combine_chunks())).as_py())


def _digest(items: pa.Table, *, by_guard: bool) -> str | None:
    """Without guards where it can be, since a long file may gain their rows as they are run."""
    items = items.filter(items["guard"].is_valid()) if by_guard else items.select(_ITEM)
    return digest_of(items, items.column_names) if items.num_rows else None


def _listed(
    entries: Sequence[SourceMapping],
    sources: Sequence[Source],
    inputs: Callable[[int], Sequence[Input]],
    frozen: FrozenProtocol,
) -> dict[int, pa.Table]:
    """The items of the sources that are read alike, under the first one's index, if all have files.

    So a file may be split, or two joined.
    """
    read = {}
    for n, source in enumerate(sources):
        with suppress(AbsentFileError):
            read[n] = read_identity(source, inputs(n), [])
    ids = {n: mapped.column("item_id") for n, mapped in read.items()}  # the join uses them up
    labels = join_items([*read.values()], []).columns["label"]
    own = {n: _items(m, ids[n], labels.take(m.items), frozen) for n, m in read.items()}
    absent = [entry.keys for n, entry in enumerate(entries) if n not in own]
    alike = ([n for n in own if entries[n] == e] for e in entries if e.keys not in absent)
    return {group[0]: pa.concat_tables(own[n] for n in group) for group in alike}


def _items(mapped: MappedSource, ids: Cells, labels: Cells, frozen: FrozenProtocol) -> pa.Table:
    """Each row's id and run, and the guard that a field names, or null. No further run's rows."""
    source, rows, scope = mapped.source, mapped.rows, SCOPE[mapped.source.kind]
    blank = Cells.constant("", rows.count)
    names = {key: mapped.column(key).rename(name_key) if key in scope else blank for key in _RUN}
    kept = np.full(rows.count, not scope)
    sample = getattr(frozen.population, ESTIMAND_OF[source.kind])
    for run in sample.runs if sample else ():
        same = [names[key].equals(name_key(getattr(run, key) or "")) for key in scope]
        kept |= np.all(same, axis=0) & labels.equals(run.label)
    guards = rows.cells.get(source.guard or "", blank).rename(name_key)
    arrays = [cells.plain() for cells in (ids, *names.values())]
    arrays.append(guards.column().dictionary_decode() if source.guard else blank.plain())
    table = pa.Table.from_arrays([array.cast(TEXT) for array in arrays], [*_ITEM, "guard"])
    return table.filter(to_arrow(kept))
