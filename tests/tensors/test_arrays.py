"""The quick paths over small codes, against plain indexing and sets."""

import numpy as np
import pytest

from mjgd.tensors import arrays
from mjgd.tensors.arrays import look_up, used_codes


@pytest.mark.parametrize("kind", [bool, np.int8, np.uint8, np.int32])
@pytest.mark.parametrize("entries", [1, 3, 8, 9, 100])
def test_a_look_up_is_indexing(entries, kind, monkeypatch):
    monkeypatch.setattr(arrays, "_CACHED_BYTES", 64)
    random = np.random.default_rng(entries)
    table = random.integers(-2, 3, 2 * entries).astype(kind)[::2]
    for rows in (0, 1, 64, 1000):
        codes = random.integers(entries, size=2 * rows).astype(np.int8)[::2]
        found = look_up(table, codes)
        assert (found.dtype, found.tolist()) == (table.dtype, table[codes].tolist())


@pytest.mark.parametrize("count", [3, 8, 9])
def test_a_code_in_the_last_row_alone_is_used(count):
    codes = np.zeros(10_000, np.int8)
    codes[-1] = 2
    assert np.flatnonzero(used_codes(codes, count)).tolist() == [0, 2]
    assert not used_codes(codes[:0], count).any()
