"""Compare a packet's released rows with those that its sources give."""

import secrets
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.model.format.layouts import SCOPE
from mjgd.model.vocabulary import KIND_WITH_IDS, STATIC_KINDS, TensorKind
from mjgd.tensors.arrays import TEXT, Mask, grouped
from mjgd.tensors.content_hash import group_hashes, row_hashes, shared_codes
from mjgd.tensors.id_hash import Hashes
from mjgd.tensors.identifying import with_days
from mjgd.tensors.patterns import pattern_table
from mjgd.tensors.rows import GROUP_COLUMNS, Rows, RowsInMemory


def row_faults(
    released: Rows, replayed: Mapping[TensorKind, pa.Table], guard_ids: list[str], *, by_id: bool
) -> Iterator[str]:
    """Without `by_id` the two have unrelated ids, so items are matched by what they hold."""
    if patterns := released.table("patterns"):
        yield from (f"patterns: {f}" for f in _pattern_faults(patterns, replayed, guard_ids))
    kinds = [kind for kind in KIND_WITH_IDS.values() if released.table(kind, ["label"])]
    yield from (f"{kind}: the sources give no such rows" for kind in kinds if kind not in replayed)
    tables = {kind: replayed[kind] for kind in kinds if kind in replayed}
    times = released.table("episodes", ["time"])
    if times and "episodes" in tables and with_days(times).equals(times):
        tables["episodes"] = with_days(tables["episodes"])
    if by_id:
        for kind, table in tables.items():
            yield from (f"{kind}: {fault}" for fault in _cell_faults(kind, released, table))
    elif tables:
        yield from _content_faults(released, tables)


def _content_faults(released: Rows, replayed: Mapping[TensorKind, pa.Table]) -> Iterator[str]:
    """Each released item has a twin of its own in the sources, with the same cells in all rows."""
    columns = {kind: released.columns(kind) for kind in replayed}
    sides = released, RowsInMemory(replayed)
    seed = secrets.token_bytes(16)  # so that no packet can be made to collide
    ours, theirs = contents = [_Contents(side, columns, seed) for side in sides]
    if wrong := _without_twin(ours.items, theirs.items):
        yield f"{wrong:,} of {len(ours.items):,} released items are not as any in the sources"
        return
    whole = {
        kind: _in_whole_results(kind, *sides) for kind in replayed if "cluster" in columns[kind]
    }
    clusters = [
        own.clusters({kind: masks[side] for kind, masks in whole.items()})
        for side, own in enumerate(contents)
    ]
    if wrong := _without_twin(*clusters):
        yield f"{wrong:,} of {len(clusters[0]):,} released clusters are not as any in the sources"


class _Contents:
    """Hashes of what one side holds in some columns, which are loaded one at a time."""

    def __init__(
        self, rows: Rows, columns: Mapping[TensorKind, Iterable[str]], seed: bytes
    ) -> None:
        self._rows, hashes = rows, {}
        for kind, names in columns.items():
            parts = (rows.table(kind, [n]) for n in names if n in rows.columns(kind))
            hashes[kind] = row_hashes(kind, filter(None, parts), seed)
        codes, count = shared_codes([self._column(kind, "item_id") for kind in columns])
        self.items = group_hashes(codes, hashes.values(), count)
        self._with_item = {
            kind: hashes[kind] + self.items.take(own)
            for kind, own in zip(columns, codes, strict=True)
        }

    def _column(self, kind: TensorKind, name: str) -> pa.ChunkedArray:
        table = self._rows.table(kind, [name])
        assert table is not None
        return table[name]

    def clusters(self, chosen: Mapping[TensorKind, Mask]) -> Hashes:
        """A hash of each cluster's chosen rows, with the items that they belong to."""
        kinds = [kind for kind in chosen if "cluster" in self._rows.columns(kind)]
        codes, count = shared_codes([self._column(kind, "cluster") for kind in kinds])
        hashes = group_hashes(codes, (self._with_item[k] * chosen[k] for k in kinds), count)
        found: Hashes = hashes[hashes != 0]
        return found


def _in_whole_results(kind: TensorKind, released: Rows, replayed: Rows) -> list[Mask]:
    """Each side's rows of the results that are released in full. Only those rest on clusters."""
    by = (*SCOPE[kind], *GROUP_COLUMNS)
    groups = [grouped(side.table(kind, by), by) for side in (released, replayed)]
    ours, theirs = (dict(zip(keys, np.bincount(own), strict=True)) for keys, own in groups)
    return [
        np.array([ours.get(k) == theirs.get(k) for k in keys]).take(own) for keys, own in groups
    ]


def _without_twin(ours: Hashes, theirs: Hashes) -> int:
    """How many of our hashes are left once each of theirs has matched at most one."""
    (values, counts), theirs = np.unique(ours, return_counts=True), np.sort(theirs)
    found = np.searchsorted(theirs, values, "right") - np.searchsorted(theirs, values)
    return int(np.maximum(counts - found, 0).sum())


def _pattern_faults(
    released: pa.Table, replayed: Mapping[TensorKind, pa.Table], guard_ids: list[str]
) -> Iterator[str]:
    static = {kind: table for kind, table in replayed.items() if kind in STATIC_KINDS}
    sides: list[dict[TensorKind, pa.Table]] = [{"patterns": released}, static]
    ours, theirs = (
        {tuple(row.values())[:-1]: row["count"] for row in (table.to_pylist() if table else ())}
        for tables in sides
        for table in [pattern_table(RowsInMemory(tables), guard_ids)]
    )
    if wrong := sum(count > theirs.get(pattern, 0) for pattern, count in ours.items()):
        yield f"{wrong:,} released patterns have more items than in the sources"


def _cell_faults(kind: TensorKind, released: Rows, replayed: pa.Table) -> Iterator[str]:
    """One column at a time, so that a large packet is never in memory twice."""
    keys = released.table(kind, ["item_id", *SCOPE[kind]])
    assert keys is not None
    ours, theirs = (_identities(table, kind) for table in (keys, replayed))
    if not ours.equals(theirs):
        places = pc.index_in(ours, theirs.combine_chunks())
        if places.null_count:
            yield f"{places.null_count:,} released rows are of items that the sources do not have"
            return
    else:
        places = None
    for name in (name for name in released.columns(kind) if name not in keys.schema.names):
        table = released.table(kind, [name])
        assert table is not None
        if name not in replayed.schema.names:
            wrong = len(ours) - table[name].null_count
        else:
            column = replayed[name] if places is None else replayed[name].take(places)
            wrong = _differing(table[name], column)
        if wrong:
            yield f"{name} is not as in the sources in {wrong:,} of {len(ours):,} released rows"


def _identities(table: pa.Table, kind: TensorKind) -> pa.ChunkedArray:
    parts = [table[name].cast(TEXT).fill_null("") for name in (*SCOPE[kind], "item_id")]
    return pc.binary_join_element_wise(*parts, pa.scalar("\0", TEXT)) if parts[1:] else parts[0]


def _differing(released: pa.ChunkedArray, replayed: pa.ChunkedArray) -> int:
    kind = TEXT if pa.types.is_dictionary(released.type) else released.type
    ours, theirs = released.cast(kind), replayed.cast(kind)
    one_is_null = pc.xor(ours.is_null(), theirs.is_null())
    return int(pc.sum(pc.coalesce(pc.not_equal(ours, theirs), one_is_null)).as_py() or 0)
