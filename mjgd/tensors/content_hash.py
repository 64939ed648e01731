"""Hashes of what rows, items and clusters hold, which depend on no id, name or order."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa

from mjgd.tensors.arrays import TEXT, look_up, nulls, numbers, words
from mjgd.tensors.id_hash import Hashes
from mjgd.tensors.order import Positions, ranks
from mjgd.tensors.threads import in_slices

# The columns whose values only tell things apart.
NAMING_COLUMNS = ("item_id", "cluster")


def row_hashes(kind: str, parts: Iterable[pa.Table], seed: bytes = b"") -> Hashes:
    """A hash of each row's cells. Each of the `parts` has some of the columns, of all the rows.

    A null counts as a column that is absent, and a number is hashed as a double.
    """
    tables = iter(parts)
    first = next(tables)
    hashes = np.full(len(first), _word(seed, kind))
    for table in chain([first], tables):
        in_slices(partial(_add_rows, seed, table, hashes), len(hashes))
    in_slices(lambda rows: _mixed(hashes[rows]), len(hashes))
    return hashes


def _add_rows(seed: bytes, table: pa.Table, hashes: Hashes, rows: slice) -> None:
    start = rows.start
    for batch in table[rows].to_batches():
        _add_cells(seed, batch, hashes[start : (start := start + len(batch))])


def _add_cells(seed: bytes, batch: pa.RecordBatch, sums: Hashes) -> None:
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if name in NAMING_COLUMNS:
            continue
        if pa.types.is_timestamp(column.type):
            column = column.view(pa.int64())
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            bits = numbers(column).astype(np.float64).view(np.uint64)
            sums += np.where(nulls(column), 0, _mixed(bits ^ _word(seed, name)))
        else:
            values, positions = words(column)
            table = [0 if value is None else _word(seed, name, value) for value in values]
            sums += look_up(np.array(table, np.uint64), positions)


def _word(seed: bytes, *texts: str) -> Hashes:
    digest = hashlib.blake2b(repr(texts).encode(), digest_size=8, key=seed).digest()
    return np.frombuffer(digest, "<u8")[0]  # type: ignore[no-any-return]


def _mixed(hashes: Hashes) -> Hashes:
    """SplitMix64's finaliser, in place, so that a sum of hashes can be added to others."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        hashes ^= hashes >> np.uint64(shift)
        hashes *= np.uint64(factor)
    hashes ^= hashes >> np.uint64(31)
    return hashes


def shared_codes(columns: Sequence[pa.ChunkedArray]) -> tuple[list[Positions], int]:
    """For each row of several text columns, the rank of its value among them all; and how many."""
    if len(columns) == 1:  # which may be dictionary-encoded
        every = ranks(columns[0])
    else:
        every = ranks(pa.chunked_array([c for one in columns for c in one.cast(TEXT).chunks], TEXT))
    ends = np.cumsum([len(column) for column in columns], dtype=int)
    return np.split(every, ends)[:-1], int(every.max(initial=-1)) + 1


def group_hashes(codes: Iterable[Positions], hashes: Iterable[Hashes], count: int) -> Hashes:
    """For each of `count` groups, a hash of its rows' hashes in any order. 0 if it has no row."""
    sums = np.zeros(count, np.uint64)
    for own, values in zip(codes, hashes, strict=True):
        np.add.at(sums, own, values)
    return _mixed(sums)
