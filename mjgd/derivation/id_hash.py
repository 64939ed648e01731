"""A quick 64-bit hash of each string in a column. It only nominates candidates for a repeat."""

import secrets

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mjgd.derivation.arrays import text_offsets

Hashes = NDArray[np.uint64]

# Drawn anew in each process, so that no packet can be made to collide.
_SEED = np.uint64(secrets.randbits(64))
_MULTIPLIER = np.uint64(secrets.randbits(64) | 1)
_FIRST_BYTES = np.array([256**count - 1 for count in range(9)], np.uint64)


def hash_text(array: pa.StringArray) -> Hashes:
    offsets = text_offsets(array)
    starts, lengths = offsets[:-1].astype(np.intp), np.diff(offsets)
    data = np.zeros(int(offsets[-1]) + 8, np.uint8)
    data[:-8] = np.frombuffer(array.buffers()[2] or b"", np.uint8, int(offsets[-1]))
    # The eight bytes that start at every offset, as one number each.
    eights: Hashes = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    hashes = (lengths.astype(np.uint64) + _SEED) * _MULTIPLIER
    shortest = int(lengths.min())
    rows: NDArray[np.intp] | slice = slice(None)
    for done in range(0, int(lengths.max()), 8):
        if done >= shortest:
            rows = (
                np.flatnonzero(lengths > done)
                if isinstance(rows, slice)
                else rows[lengths[rows] > done]
            )
        word = eights[starts[rows] + done]
        if done + 8 > shortest:
            word &= _FIRST_BYTES.take(np.minimum(lengths[rows] - done, 8))
        word ^= hashes[rows]
        word ^= word >> np.uint64(32)
        word *= _MULTIPLIER
        word ^= word >> np.uint64(29)
        hashes[rows] = word
    return hashes
