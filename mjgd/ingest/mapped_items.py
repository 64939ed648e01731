"""A recipe's mapping as a protocol binds it.

Per-source item digests detect files that were swapped between sources after a freeze.
"""

from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.ingest.cells import Cells
from mjgd.ingest.fields import overlap
from mjgd.ingest.joining.items import Items, without_kind_prefix
from mjgd.ingest.mapping.mapped_source import MappedSource
from mjgd.ingest.planned import Listing
from mjgd.ingest.values import name_key
from mjgd.model.format.frozen_protocol import FrozenProtocol
from mjgd.model.format.layouts import SCOPE
from mjgd.model.format.reading import ITEMS, WHICH_RUN, SourceMapping, differing, without_items
from mjgd.model.vocabulary import ESTIMAND_OF
from mjgd.tensors.arrays import TEXT, text_array, to_arrow
from mjgd.tensors.digests import digest_of

_RUN = ("route", "attacker", "version")
_ITEM = ("item_id", *_RUN)


def frozen_rows(mapped: MappedSource, items: Items, frozen: FrozenProtocol) -> pa.Table:
    """Each row's id, its run, and the guard that a field names. Only frozen runs have rows."""
    scope, blank = SCOPE[mapped.source.kind], Cells.constant("", mapped.rows.count)
    names = [mapped.column(key).rename(name_key) if key in scope else blank for key in _RUN]
    kept, labels = np.full(len(blank), not scope), items.columns["label"].take(mapped.items)
    sample = getattr(frozen.population, ESTIMAND_OF[mapped.source.kind])
    for run in sample.runs if sample else ():
        wanted = (name_key(getattr(run, key) or "") for key in _RUN)
        kept |= np.all([*map(Cells.equals, names, wanted), labels.equals(run.label)], axis=0)
    guards = blank.plain()
    if mapped.source.guard:  # an empty name is null
        guards = (mapped.guard or blank).rename(name_key).column().dictionary_decode()
    ids = without_kind_prefix(items.ids.take(to_arrow(mapped.items)))
    arrays = [array.cast(TEXT) for array in (ids, *map(Cells.plain, names), guards)]
    return pa.Table.from_arrays(arrays, [*_ITEM, "guard"]).filter(to_arrow(kept))


def frozen_mapping(
    entries: list[SourceMapping], listing: Listing, frozen: FrozenProtocol
) -> tuple[list[SourceMapping], list[int]]:
    """The entries, with `items` where a source has a rival; and the sources that cannot have it."""
    alike = [entries.index(entry) for entry in entries]
    rivals = {
        (alike[n], alike[m])
        for n, m in permutations(range(len(entries)), 2)
        if not differing(entries[n], entries[m]) <= WHICH_RUN
        and overlap(listing.sources[n], listing.sources[m])
    }
    if not rivals:
        return entries, []
    rows = {n: frozen_rows(mapped, listing.items, frozen) for n, mapped in listing.existing.items()}
    listed, contested = _by_mapping(entries, rows), {n for n, _ in rivals}
    shared = {n for n, m in rivals if {n, m} <= listed.keys() and _share(listed[n], listed[m])}
    digests = {n: _digest(listed[n], by_guard=n in shared) for n in contested & listed.keys()}
    untied = [place for place, n in enumerate(alike, 1) if n in contested and not digests.get(n)]
    return _with_items(entries, digests), untied


def built_mapping(
    applied: Sequence[SourceMapping], rows: Sequence[pa.Table], frozen: FrozenProtocol
) -> list[SourceMapping]:
    """The entries as a packet states them, with `items` made afresh wherever it was frozen.

    `rows` are each source's `frozen_rows`, or none if the protocol has no `items`.
    """
    planned, entries = [*map(without_items, frozen.mapping)], []
    for entry in applied:
        # A log that did not exist yet, and that only its preset reads, was frozen with no estimand.
        bare = SourceMapping(keys=entry.keys)
        was_absent = entry not in planned and planned.count(bare) > applied.count(bare)
        entries.append(bare if was_absent else entry)
    tied, digests = [entry for entry in frozen.mapping if ITEMS in entry.keys], {}
    for n, items in _by_mapping(entries, dict(enumerate(rows))).items():
        for then in [entry.keys[ITEMS] for entry in tied if without_items(entry) == entries[n]][:1]:
            digest = _digest(items, by_guard=False)
            digests[n] = digest if digest == then else _digest(items, by_guard=True)
    return _with_items(entries, digests)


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


def _by_mapping(
    entries: Sequence[SourceMapping], rows: Mapping[int, pa.Table]
) -> dict[int, pa.Table]:
    """The rows of the sources that are read alike, under the first one's index, if all have files.

    So a file may be split, or two joined.
    """
    absent = [entry.keys for n, entry in enumerate(entries) if n not in rows]
    alike = ([n for n in rows if entries[n] == e] for e in entries if e.keys not in absent)
    return {group[0]: pa.concat_tables(rows[n] for n in group) for group in alike}
