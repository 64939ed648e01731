"""A fast 64-bit hash of each string in a column, to find candidates for repeated ids."""

import secrets
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mjgd.tensors.arrays import text_offsets

Hashes = NDArray[np.uint64]

# Drawn anew in each process, so that no packet can be made to collide.
_KEYS: Hashes = np.frombuffer(secrets.token_bytes(16), np.uint64)
_MANY = 2**20
_FIRST_BYTES = np.array([256**count - 1 for count in range(9)], np.uint64)


def hash_text(array: pa.Array, keys: Hashes = _KEYS) -> Hashes:
    """Two `keys` of your own give the same hashes in every process."""
    seed, multiplier = keys[0], keys[1] | np.uint64(1)
    offsets = text_offsets(array)
    lengths, (start, end) = np.diff(offsets), offsets[[0, -1]].tolist()
    shortest, longest = int(lengths.min()), int(lengths.max())
    data = np.empty(end - start + 8, np.uint8)
    data[:-8] = np.frombuffer(array.buffers()[2] or b"", np.uint8)[start:end]
    # The eight bytes that start at every offset, as one number each.
    words_at: Hashes = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    hashes: Hashes = (lengths.astype(np.uint64) + seed) * multiplier
    if shortest == longest:
        for done in range(0, longest, 8):
            word = words_at[done::longest][: len(array)]
            _mix(hashes, word & _FIRST_BYTES[min(longest - done, 8)], multiplier)
        return hashes
    starts, rows = offsets[:-1].astype(np.intp) - start, np.arange(len(array))
    mixed = hashes.copy()
    for done in range(0, longest, 8):
        if done >= shortest:
            hashes[rows] = mixed
            longer = np.flatnonzero(lengths > done)
            rows, starts, lengths = (each.take(longer) for each in (rows, starts, lengths))
            mixed = mixed.take(longer)
        word = words_at[done:][starts]
        if done + 8 > shortest:
            word &= _FIRST_BYTES.take(np.minimum(lengths - done, 8))
        _mix(mixed, word, multiplier)
    hashes[rows] = mixed
    return hashes


def repeated(hashes: Hashes) -> Hashes:
    """The hashes that occur again. Sorts them in place, on two cores if there are many."""
    if len(hashes) < _MANY:
        hashes.sort()
    else:
        hashes.partition(len(hashes) // 2)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(np.ndarray.sort, np.split(hashes, [len(hashes) // 2])))
    again: Hashes = hashes[1:][hashes[1:] == hashes[:-1]]
    return again


def _mix(hashes: Hashes, word: Hashes, multiplier: np.uint64) -> None:
    """Fold a word into each hash, in place. The words are used as scratch space."""
    hashes ^= word
    hashes ^= np.right_shift(hashes, np.uint64(32), out=word)
    hashes *= multiplier
