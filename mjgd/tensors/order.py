"""Text in the order of its UTF-8 bytes, which is the order of ids in digests and in packets.

Everything here takes one pass over text that is in order already, so a table is sorted only once.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mjgd.tensors.arrays import (
    TEXT,
    Integers,
    Mask,
    nulls,
    numbers,
    text_offsets,
    to_arrow,
    whole,
)
from mjgd.tensors.rows import LARGE_BATCH_ROWS
from mjgd.tensors.threads import in_parallel, in_slices

Positions = NDArray[np.signedinteger[Any]]

_PROBE = 64
_FEW_ROWS = 2**10  # as quickly sorted by comparing their text
_MOST_ROUNDS = 12  # on longer text, comparing is quicker than a round for every few bytes
_LENGTH_BITS = 4
_BUCKETS, _SAMPLED_KEYS = 16, 2**12


class Sorted(NamedTuple):
    rows: Positions | None  # the row at each place, equal texts in their own order; None if as is
    fresh: Mask  # whether the text at each place differs from the one before


def ascends(texts: pa.Array | pa.ChunkedArray, *, strictly: bool) -> bool:
    """Whether each text is above the one before, or at least not below it. A null is not."""
    compare = pc.less if strictly else pc.less_equal

    def holds(part: pa.Array | pa.ChunkedArray) -> bool:
        return len(part) < 2 or bool(pc.all(compare(part[:-1], part[1:])).as_py())

    parts = (texts[at : at + LARGE_BATCH_ROWS + 1] for at in range(0, len(texts), LARGE_BATCH_ROWS))
    return not texts.null_count and holds(texts[:_PROBE]) and all(in_parallel(holds, parts))


def sort_texts(texts: pa.Array | pa.ChunkedArray) -> Sorted:
    """Sort a column of plain text that has no null."""
    if ascends(texts, strictly=True):
        return Sorted(None, np.ones(len(texts), bool))
    if ascends(texts, strictly=False):
        return Sorted(None, _changes(texts))
    texts = whole(texts if len(getattr(texts, "chunks", ())) < 2 else texts.cast(TEXT))
    rows = np.arange(len(texts), dtype=_position_type(len(texts)))
    fresh = rows == 0
    if len(tied := _sort_by_leading_bytes(texts, rows, fresh)):
        # Runs of ties are in order among themselves, so one sort of them all leaves each in place.
        rest = texts.take(to_arrow(rows[tied]))
        order = pc.sort_indices(rest)
        rows[tied], fresh[tied] = rows[tied][numbers(order)], _changes(rest.take(order))
    return Sorted(rows, fresh)


def _position_type(count: int) -> type[np.signedinteger[Any]]:
    return np.int32 if count < 2**31 else np.int64


def _changes(texts: pa.Array | pa.ChunkedArray) -> Mask:
    return np.append(True, numbers(pc.not_equal(texts[:-1], texts[1:])))


def _sort_by_leading_bytes(texts: pa.Array, rows: Positions, fresh: Mask) -> Positions:
    """A radix sort of `rows`, in place. Returns the places that it leaves tied.

    Each round sorts one integer for each row that is still tied: the number of its run of ties,
    its next few bytes, and how many it has left. That is several times quicker than comparing text.
    """
    tied = rows.copy()
    if len(tied) <= _FEW_ROWS:
        return tied
    done = _shared_bytes(texts)
    for _ in range(_MOST_ROUNDS):
        places = tied if len(tied) < len(rows) else slice(None)
        keys, own = fresh[places].astype(np.uint64), rows[places].copy()
        width = (64 - _LENGTH_BITS - int(keys.cumsum(out=keys)[-1]).bit_length()) // 8
        _append_bytes(keys, texts, own, done, width)
        tied, done = _sort_round(keys, width, tied, own, rows, fresh), done + width
        if len(tied) <= _FEW_ROWS:
            break
    _restore_order_of_ties(rows, fresh)
    return tied


def _sort_round(
    keys: NDArray[np.uint64],
    width: int,
    tied: Positions,
    own: Positions,
    rows: Positions,
    fresh: Mask,
) -> Positions:
    """Sort the `own` rows of the `tied` places by their keys. Returns the places still tied.

    The keys are split into buckets, which fit in the cache and are sorted on several threads.
    """
    sample = np.sort(keys[:: max(len(keys) // _SAMPLED_KEYS, 1)])
    edges = np.unique(sample[:: -(-len(sample) // _BUCKETS)])[1:]
    bucket = np.empty(len(keys), np.uint8)

    def split(batch: slice) -> list[int]:
        above = keys[batch] >= edges[:, None]
        above.sum(0, np.uint8, out=bucket[batch])
        return [above.shape[1] - int(np.count_nonzero(one)) for one in above]

    bounds = [0, *map(sum, zip(*in_slices(split, len(keys)), strict=True))]

    def sort(number: int) -> Positions:
        chosen = np.flatnonzero(bucket == number)
        part, places = keys.take(chosen), tied[bounds[number] :][: len(chosen)]
        order = np.argsort(part)
        part, rows[places] = part.take(order), own.take(chosen).take(order)
        starts = fresh[places] = np.append(True, part[1:] != part[:-1])
        alone = starts & np.append(starts[1:], True)
        ended = part.astype(np.uint8) % 2**_LENGTH_BITS <= width
        still: Positions = places[~(alone | ended)]
        return still

    return np.concatenate(list(in_parallel(sort, range(len(bounds)))))


def _shared_bytes(texts: pa.Array) -> int:
    """The length of the prefix that all texts have, which is that of the least and the greatest."""
    parts = (texts[at : at + LARGE_BATCH_ROWS] for at in range(0, len(texts), LARGE_BATCH_ROWS))
    found = in_parallel(pc.min_max, parts)
    ends = [end.as_buffer().to_pybytes() for both in found for end in both.values()]
    least, greatest = min(ends), max(ends)
    pairs = enumerate(zip(least, greatest, strict=False))
    return next((at for at, (one, other) in pairs if one != other), len(least))


def _append_bytes(
    keys: NDArray[np.uint64], texts: pa.Array, rows: Positions, done: int, width: int
) -> None:
    """Shift into each key `width` bytes of its row's text, then the bytes left, up to one more."""
    offsets, data = text_offsets(texts), np.frombuffer(texts.buffers()[2], np.uint8)
    data = data if len(data) >= 8 else np.pad(data, (0, 8))
    words_at: NDArray[np.uint64] = np.ndarray(len(data) - 7, ">u8", data, strides=(1,))
    kept = np.array([256**width - 256 ** max(width - n, 0) for n in range(width + 2)], np.uint64)

    def append(batch: slice) -> None:
        own, key = rows[batch], keys[batch]
        starts = offsets[:-1].take(own) + done
        left = np.minimum(offsets[1:].take(own) - starts, width + 1)
        # The last few bytes start no whole word, so they are shifted out of the last one.
        inside = np.minimum(starts, len(words_at) - 1)
        word = words_at[inside] << (8 * (starts - inside)).astype(np.uint64)
        key <<= 8 * width
        key |= (word >> (64 - 8 * width)) & kept.take(left)
        key <<= _LENGTH_BITS
        key |= left.astype(np.uint64)

    in_slices(append, len(rows))


def _restore_order_of_ties(rows: Positions, fresh: Mask) -> None:
    """NumPy's quick sort is not stable, and its stable one is several times slower."""
    if len(tied := np.flatnonzero(~(fresh & np.append(fresh[1:], True)))):
        keys = np.cumsum(fresh[tied]) * len(rows) + rows[tied]
        keys.sort()
        rows[tied] = keys % len(rows)


def ranks(column: pa.Array | pa.ChunkedArray) -> Positions:
    """For each row, how many distinct texts are below its own. A null is above them all."""
    if pa.types.is_dictionary(column.type):
        array = whole(column)
        entries = pa.concat_arrays([array.dictionary, pa.nulls(1, array.dictionary.type)])
        positions = numbers(array.indices.cast(pa.int32()), null=len(entries) - 1)
        places, used = ranks(entries), np.zeros(len(entries), bool)
        used[places[np.bincount(positions, minlength=len(entries)) > 0]] = True
        return (np.cumsum(used, dtype=places.dtype) - 1).take(places).take(positions)
    if column.null_count:
        known = ranks(column.drop_null())
        places = np.full(len(column), known.max(initial=-1) + 1)
        places[~nulls(column)] = known
        return places
    rows, fresh = sort_texts(column)
    found = np.cumsum(fresh, dtype=_position_type(len(fresh)))
    found -= 1
    if rows is not None:
        found[rows] = found.copy()
    return found


def row_keys(columns: Sequence[pa.ChunkedArray]) -> Integers:
    """For each row, a number that orders it by each text column in turn. Equal rows share one."""
    keys = np.zeros(len(columns[0]), np.int64)
    for own in in_parallel(ranks, columns):
        count = int(own.max(initial=0)) + 1
        if (int(keys.max(initial=0)) + 1) * count >= 2**63:
            keys = np.unique(keys, return_inverse=True)[1]
        keys *= count
        keys += own
    return keys
