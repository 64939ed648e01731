"""Compare what a packet says with what its sources give: counts and digests, then rows."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mjgd.analysis.reproduce.result import Difference
from mjgd.model.findings import pointer_to
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.layouts import LAYOUTS, SCOPE
from mjgd.model.result_key import KEY_FIELDS
from mjgd.model.vocabulary import STATIC_KINDS, TensorKind
from mjgd.tensors.arrays import TEXT
from mjgd.tensors.patterns import pattern_table
from mjgd.tensors.rows import Rows, RowsInMemory

_COMPUTED = {"reported", "missingness", "population", "operations", "uncertainty"}
_NAMES = (*KEY_FIELDS, "estimand", "guard", "attempts")
# What the publisher states or chose how to show, and `positions`, which nothing reads.
_NOT_COUNTED = {"where", "item_ids", "strata", "exclusions", "positions"}
# A packet may list as few of these as it likes.
_OPTIONAL_ENTRIES = {"runs", "stacks", "intervals", "rates", "calls", "latency", "cost"}
_DIGESTS = {"digest", "full_digest"}
_TOLERANCE = 1e-6


class Comparison:
    """The differences between a packet and its replay, and how much was compared."""

    def __init__(self) -> None:
        self.differences: list[Difference] = []
        self.values = self.rows = 0
        self.ids_known = True  # false where stand-ins replace part of each id

    def counts(self, published: Disclosure, replayed: Disclosure) -> None:
        ours, theirs = (d.model_dump(mode="json", include=_COMPUTED) for d in (published, replayed))
        if published.mjgd == "1.0":  # which reckoned fewer fields as outcomes
            for entry in ours["population"]["filters"]:
                entry["by_outcome"] = None
        for key in sorted(_COMPUTED, key=lambda key: (key != "reported", key)):
            self._compare(f"/{key}", key, ours[key], theirs[key], "")
        for pointer in _left_out(published, replayed):
            self._differ(pointer, "a warning rests on this value", None, "one")

    def _differ(self, pointer: str, about: str, published: Any, replayed: Any) -> None:
        message = (
            f"{about}: the packet has {_shown(published)}; the sources give {_shown(replayed)}"
        )
        self.differences.append(Difference(pointer, message.lstrip(), published, replayed))

    def _compare(self, pointer: str, key: str, published: Any, replayed: Any, about: str) -> None:
        if published is None or (key in _DIGESTS and not self.ids_known):
            return  # null is not disclosed, so it claims nothing
        if key == "clustered" and isinstance(published, list) and isinstance(replayed, list):
            published, replayed = sorted(set(published)), sorted(set(replayed))
        if _are_entries(published) and _are_entries(replayed):
            self._entries(pointer, key, published, replayed, about)
        elif (
            isinstance(published, dict) and isinstance(replayed, dict) and not _is_range(published)
        ):
            is_free = pointer.startswith(("/reported", "/missingness"))  # keyed by guards' ids
            names = published if key in _OPTIONAL_ENTRIES else published | replayed
            for name in (name for name in names if is_free or name not in _NOT_COUNTED):
                absent = None if name in published else 0
                inner = published.get(name, absent), replayed.get(name)
                self._compare(pointer + pointer_to(name), name, *inner, f"{about} {name}")
        else:
            self.values += key in _DIGESTS or not isinstance(published, str)
            if not _same(published, replayed):
                self._differ(pointer, about or key, published, replayed)

    def _entries(
        self, pointer: str, key: str, published: list[Any], replayed: list[Any], about: str
    ) -> None:
        """Entries are matched by what they are about, and filters by their place."""

        def keyed(entries: list[Any]) -> dict[Any, tuple[int, Any]]:
            return {
                n if key == "filters" else tuple(map(entry.get, _NAMES)): (n, entry)
                for n, entry in enumerate(entries)
            }

        def named(entry: Mapping[str, Any]) -> str:
            names = " / ".join(str(entry[name]) for name in _NAMES if entry.get(name))
            return f"{about} ({names})"

        left = keyed(replayed)
        for identity, (index, entry) in keyed(published).items():
            if identity in left:
                self._compare(f"{pointer}/{index}", "", entry, left.pop(identity)[1], named(entry))
            else:
                self._differ(f"{pointer}/{index}", named(entry), "this entry", None)
        for _, entry in () if key in _OPTIONAL_ENTRIES else left.values():
            self._differ(pointer, named(entry), None, "this entry")

    def tensors(
        self, released: Rows, replayed: Mapping[TensorKind, pa.Table], guard_ids: list[str]
    ) -> None:
        """Each released row must be one of the sources'. The counts show if any is missing."""
        for kind in (kind for kind in LAYOUTS if released.columns(kind)):
            if kind == "patterns":
                table = released.table(kind)
                assert table is not None
                faults = _pattern_faults(table, replayed, guard_ids)
            elif kind in replayed:
                table = released.table(kind, ["item_id", *SCOPE[kind]])
                assert table is not None
                faults = _row_faults(kind, released, table, replayed[kind])
            else:
                table, faults = None, iter(["the sources give no such rows"])
            self.rows += table.num_rows if table else 0
            self.differences += (Difference("/tensors", f"{kind}: {fault}") for fault in faults)


def _left_out(published: Disclosure, replayed: Disclosure) -> Iterator[str]:
    """The nulls that do claim something: that the sources give no such value."""
    ours, theirs = published.population, replayed.population
    readable = {(entry.estimand, entry.label) for entry in theirs.dropped if entry.all_miss}
    for index, entry in enumerate(ours.dropped):
        if entry.all_miss is None and (entry.estimand, entry.label) in readable:
            yield f"/population/dropped/{index}/all_miss"
    dated = published.is_bound and theirs.adaptive and theirs.adaptive.first_on
    if dated and ours.adaptive and not ours.adaptive.first_on:
        yield "/population/adaptive/first_on"


def _are_entries(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(entry, dict) for entry in value)


def _is_range(value: Mapping[str, Any]) -> bool:
    return value.keys() == {"low", "high"}


def _same(published: Any, replayed: Any) -> bool:
    if isinstance(published, float) and isinstance(replayed, float):
        return math.isclose(published, replayed, rel_tol=1e-9, abs_tol=_TOLERANCE)
    return bool(published == replayed)


def _shown(value: Any) -> str:
    if isinstance(value, dict) and _is_range(value):
        return " to ".join(f"{end:,}" for end in sorted(set(value.values())))
    if isinstance(value, dict) or _are_entries(value):
        return "some" if value else "none"
    text = "nothing" if value is None else str(value)
    return text if len(text) <= 20 else f"{text[:16]}..."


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


def _row_faults(
    kind: TensorKind, released: Rows, keys: pa.Table, replayed: pa.Table
) -> Iterator[str]:
    """One column at a time, so that a large packet is never in memory twice."""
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
