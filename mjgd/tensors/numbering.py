"""What a packet has in place of ids and cluster names, and the order of its rows."""

import hashlib
import hmac
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.model.format.layouts import SCOPE
from mjgd.model.vocabulary import KIND_WITH_IDS, TensorKind
from mjgd.tensors.arrays import Integers, text_array, to_arrow, whole
from mjgd.tensors.content_hash import NAMING_COLUMNS, group_hashes, row_hashes, shared_codes
from mjgd.tensors.id_hash import Hashes
from mjgd.tensors.order import Positions, row_keys
from mjgd.tensors.reorder import in_id_order, reordered
from mjgd.tensors.rows import BATCH_ROWS
from mjgd.tensors.threads import in_slices

_LETTERS = {"item_id": "i", "cluster": "c"}
_KEYED_BYTES = 12


class Part(NamedTuple):
    """Some rows of one kind. No item has rows in both a public part and another."""

    kind: TensorKind
    table: pa.Table
    public: bool


def numbered_by_content(parts: Sequence[Part]) -> list[pa.Table]:
    """Each part under numbers that follow from what its items hold, and in their order.

    Items or clusters that tie hold the same, so the public rows do not depend on ids or names.
    They are numbered first, so they depend on no other row either.
    """
    hashes = [row_hashes(part.kind, [part.table]) for part in parts]
    if all(part.kind == "decisions" and "cluster" not in part.table.schema.names for part in parts):
        # Each row is an item of its own, so one sort of each part does all.
        tables, done = dict[int, pa.Table](), 0
        for index in sorted(range(len(parts)), key=lambda index: not parts[index].public):
            table, order = parts[index].table, _order_of(hashes[index])
            names = _names("item_id", range(done, done := done + len(order)))
            rest = reordered(table.drop_columns("item_id"), order)
            tables[index] = rest.add_column(table.schema.names.index("item_id"), "item_id", names)
        return [tables[index] for index in range(len(parts))]
    items, count = shared_codes([part.table["item_id"] for part in parts])
    content = group_hashes(items, hashes, count)
    kept, cluster_of = np.ones(count, bool), np.zeros(count, np.int64)
    rows = [own + content.take(item) for own, item in zip(hashes, items, strict=True)]
    clusters = _cluster_numbers(parts, rows)
    for index, (part, item) in enumerate(zip(parts, items, strict=True)):
        kept[item] = not part.public
        if index in clusters:
            cluster_of[item] = clusters[index] + 1
    number = _places(np.lexsort([content, cluster_of, kept]))
    numbered = []
    for index, (part, item) in enumerate(zip(parts, items, strict=True)):
        table = _with_column(part.table, "item_id", _names("item_id", number.take(item)))
        if index in clusters:
            table = _with_column(table, "cluster", _names("cluster", clusters[index]))
        numbered.append(in_published_order(part.kind, table))
    return numbered


def _order_of(hashes: Hashes) -> Integers:
    """`np.argsort`, in half the time: each row's position rides in its hash's low bits."""
    low = np.uint64(2 ** len(hashes).bit_length() - 1)
    keys = np.empty_like(hashes)

    def fill(rows: slice) -> None:
        keys[rows] = hashes[rows] & ~low | np.arange(rows.start, rows.stop, dtype=np.uint64)

    in_slices(fill, len(keys))
    keys.sort()
    keys &= low
    nearly = keys.view(np.int64)

    def ascend(rows: slice) -> bool:
        ordered = hashes.take(nearly[rows.start : rows.stop + 1])
        return bool((ordered[:-1] <= ordered[1:]).all())

    if all(in_slices(ascend, len(keys))):
        return nearly
    return nearly.take(np.argsort(hashes.take(nearly), kind="stable"))  # quick on sorted runs


def _cluster_numbers(parts: Sequence[Part], rows: Sequence[Hashes]) -> dict[int, Integers]:
    """For each part that has clusters, the number of each row's: by its public rows, then all."""
    having = [index for index, part in enumerate(parts) if "cluster" in part.table.schema.names]
    if not having:
        return {}
    codes, count = shared_codes([parts[index].table["cluster"] for index in having])
    every = group_hashes(codes, (rows[index] for index in having), count)
    shown = group_hashes(codes, (rows[i] * np.uint64(parts[i].public) for i in having), count)
    number = _places(np.lexsort([every, shown, shown == 0]))
    return {index: number.take(own) for index, own in zip(having, codes, strict=True)}


@dataclass(frozen=True)
class NumberKey:
    """The key that `number_with` gives. Under one key, an id has one number in every packet."""

    key: bytes = field(repr=False)

    @classmethod
    def of(cls, secret: bytes) -> "NumberKey":
        """Anyone who has the ids can test a guess at the secret, so each guess is made slow."""
        return cls(hashlib.scrypt(secret, salt=b"mjgd number_with", n=2**14, r=8, p=5, dklen=32))

    @property
    def id(self) -> str:
        return hmac.digest(self.key, b"", "sha256").hex()

    def numbered(self, table: pa.Table) -> pa.Table:
        """The table with a keyed hash in place of each id and cluster name."""
        for column in (name for name in NAMING_COLUMNS if name in table.schema.names):
            encoded = whole(table[column].cast(pa.large_string())).dictionary_encode()
            texts, hashed = encoded.dictionary.cast(pa.large_binary()), []
            start = hmac.new(self.key, f"{column}:".encode(), "sha256")
            for at in range(0, len(texts), BATCH_ROWS):
                batch = texts[at : at + BATCH_ROWS].to_pylist()
                hashed.append(text_array([_keyed(start, text) for text in batch]))
            names = pa.chunked_array(hashed, pa.large_string()).take(encoded.indices)
            table = _with_column(table, column, names.cast(pa.string()))
        return table


def _keyed(start: hmac.HMAC, text: bytes) -> str:
    own = start.copy()
    own.update(text)
    return f"k{own.digest()[:_KEYED_BYTES].hex()}"


def in_published_order(kind: TensorKind, table: pa.Table) -> pa.Table:
    """The rows by id, then by route, attacker and version, whatever order the source had."""
    if SCOPE[kind]:
        return reordered(table, np.argsort(row_keys([table[n] for n in ("item_id", *SCOPE[kind])])))
    return in_id_order(table)


def numbered_by_id(
    tables: Mapping[TensorKind, pa.Table], column: str = "item_id"
) -> dict[TensorKind, pa.Table]:
    """The tables as formats 1.0 and 1.1 number a column: by rank, the static items first."""
    having = [k for k in KIND_WITH_IDS.values() if k in tables and column in tables[k].schema.names]
    codes, count = shared_codes([tables[kind][column] for kind in having])
    first_in = np.zeros(count, np.int8)
    for place, own in reversed(list(enumerate(codes))):
        first_in[own] = place
    number = _places(np.argsort(first_in, kind="stable"))
    return dict(tables) | {
        kind: _with_column(tables[kind], column, _names(column, number.take(own)))
        for kind, own in zip(having, codes, strict=True)
    }


def _places(order: Integers) -> Integers:
    """The inverse of an order: the place of each thing in it."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def _with_column(table: pa.Table, name: str, column: pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.schema.names.index(name), name, column)


def _names(column: str, places: Positions | range) -> pa.ChunkedArray:
    """A letter and each place's number, of nine digits or more."""

    def spelt(rows: slice) -> pa.Array:
        own = places[rows]
        own = np.arange(own.start, own.stop) if isinstance(own, range) else own
        digits = pc.ascii_lpad(to_arrow(own + 1).cast(pa.string()), 9, "0")
        return pc.binary_replace_slice(digits, 0, 0, _LETTERS[column])

    return pa.chunked_array(in_slices(spelt, len(places)), pa.string())
