"""The quick paths over small codes, against plain indexing and sets."""

from random import Random

import numpy as np
import pyarrow as pa
import pytest

from mjgd.model.vocabulary import DECISIONS
from mjgd.tensors import arrays
from mjgd.tensors.arrays import FOREIGN, NULL, decision_codes, look_up, used_codes


@pytest.mark.parametrize("kind", [bool, np.int8, np.uint8, np.int32])
@pytest.mark.parametrize("entries", [1, 3, 8, 9, 100])
def test_a_look_up_is_indexing(entries, kind, monkeypatch):
    monkeypatch.setattr(arrays, "_MANY_CODES", 64)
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


@pytest.mark.parametrize("seed", range(30))
def test_decisions_get_their_codes_from_a_dictionary_in_any_order(seed):
    random, rows = Random(seed), 40 * (seed > 0)
    known = {word: code for code, word in enumerate(DECISIONS)} | {None: NULL}
    columns = {}
    for guard in "abcd":
        words = random.sample([*DECISIONS, None, "x", "y", "z"], random.randint(1, 11))
        columns[guard] = random.choices(words, k=rows)
    table = pa.table({f"{g}__decision": pa.array(c, pa.string()) for g, c in columns.items()})
    expected = [[known.get(word, FOREIGN) for word in column] for column in columns.values()]
    assert decision_codes(table, "abcde").tolist() == [*expected, [NULL] * rows]
