"""Sorting text, against Python's own sort of the bytes."""

from itertools import pairwise
from random import Random

import pyarrow as pa
import pytest

from mjgd.tensors import order, threads
from mjgd.tensors.order import ascends, ranks, sort_texts
from mjgd.tensors.reorder import in_id_order


def letters(random, alphabet, most):
    return "".join(random.choices(alphabet, k=random.randint(0, most)))


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(threads, "BATCH_ROWS", 700)
    monkeypatch.setattr(order, "LARGE_BATCH_ROWS", 100)


# Made-up ids, of each shape that takes the radix sort another way.
SHAPES = {
    "hex": lambda r: f"req-{r.getrandbits(64):016x}",
    "numbers": lambda r: str(r.randrange(4000)),
    "paths": lambda r: f"{r.choice(['set-a', 'set-b'])}/train/prompts/{r.randrange(10**4)}",
    "nul bytes": lambda r: letters(r, "\0a", 17),
    "not ascii": lambda r: letters(r, "a\x7f\xe9\uffff\U0001f600", 6),
    "long ties": lambda r: r.choice("ab") + "x" * 150 + letters(r, "xy", 8),
    "prefixes": lambda r: "p" * r.randint(3, 40),
    "nearly no bytes": lambda r: "a" if r.random() < 0.001 else "",
}
LAYOUTS = {
    "plain": pa.array,
    "large": lambda texts: pa.array(texts, pa.large_string()),
    "sliced": lambda texts: pa.array(["~before", *texts, "after"])[1:-1],
    "chunked": lambda texts: pa.chunked_array([texts[:7], [], texts[7:]], pa.string()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", SHAPES)
def test_texts_sort_as_their_bytes_and_ties_keep_their_order(shape, layout):
    random = Random(shape)
    for size in (1, 2, 50, 5000):
        made = [SHAPES[shape](random) for _ in range(size)]
        for texts in (made, sorted(made, key=str.encode), sorted(set(made), key=str.encode)):
            expected = sorted(range(len(texts)), key=lambda row: texts[row].encode())
            rows, fresh = sort_texts(LAYOUTS[layout](texts))
            assert list(range(len(texts)) if rows is None else rows) == expected
            ordered = [None, *(texts[row] for row in expected)]
            assert fresh.tolist() == [a != b for a, b in pairwise(ordered)]


def test_one_step_down_or_one_repeat_is_seen_wherever_it_is():
    texts = [f"{n:03}" for n in range(130)]
    assert ascends(pa.array(texts), strictly=True)
    for at in range(1, len(texts)):
        for text, in_order in ((texts[at - 1], True), ("", False), (None, False)):
            column = pa.chunked_array([texts[:at], [text, *texts[at + 1 :]]], pa.string())
            assert not ascends(column, strictly=True)
            assert ascends(column, strictly=False) == in_order


def test_ranks_go_by_the_values_of_a_dictionary_with_nulls_last():
    column = pa.DictionaryArray.from_arrays([0, 2, None, 3, 4], ["z", "unused", "a", "z", None])
    assert ranks(column).tolist() == ranks(column.dictionary_decode()).tolist() == [1, 0, 2, 1, 2]
    assert ranks(pa.nulls(2, pa.string())).tolist() == [0, 0]
    assert ranks(pa.nulls(2, pa.string()).dictionary_encode()).tolist() == [0, 0]


def test_tables_are_sorted_with_every_column():
    table = pa.table({"item_id": ["b", "a", "b", "a"], "cost": [1.0, None, 3.0, 4.0]})
    expected = {"item_id": ["a", "a", "b", "b"], "cost": [None, 4.0, 1.0, 3.0]}
    assert in_id_order(table).to_pydict() == expected


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", ["hex", "numbers", "nearly no bytes"])
def test_text_and_coded_columns_stay_with_their_ids(shape, layout):
    random = Random(shape)
    ids = [SHAPES[shape](random) for _ in range(300)]
    columns = {"item_id": LAYOUTS[layout](ids)}
    for at, count in enumerate([1, 2, 3, 4, 1, 5, 2, 127, 16, 17, 3, 3, 3, 3, 3, 2]):
        words = [*map(str, range(count)), *[None] * (at == 6)]
        coded = pa.array(random.choices(words, k=len(ids))).dictionary_encode()
        columns[f"g{at}"] = coded.cast(pa.dictionary(pa.int8(), pa.string()))
    table = pa.table(columns | {"cluster": LAYOUTS[layout](ids[::-1])})
    (found := in_id_order(table)).validate(full=True)
    assert found.to_pylist() == sorted(table.to_pylist(), key=lambda row: row["item_id"])
