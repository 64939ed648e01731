"""Rows as netstrings, `LENGTH:VALUE,` for each value, which is what an item digest hashes.

All that stands between one id and the next is one of a few texts. So the bytes are a single `take`
of ids and such texts in turn, which is quicker than joining the columns.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mjgd.tensors.arrays import TEXT, numbers, text_array, text_offsets, to_arrow

_NOTHING, _COLON, _COMMA = text_array(["", ":", ","])


class _Coded(NamedTuple):
    """Row `i` holds `texts[codes[i]]`."""

    texts: pa.Array
    codes: NDArray[Any]


def netstrings(batch: pa.RecordBatch, widths: Sequence[int]) -> list[memoryview]:
    """For each width, that many values of each row. The first is the id, and a null is empty."""
    ids, rest = _plain(batch.column(0)), [*map(_after_comma, batch.columns[1:])]
    heads, codes = _heads(ids)
    first = text_array([heads[codes[0]].as_py().removeprefix(",")])
    following = _Coded(
        pa.concat_arrays([heads, text_array([","])]), np.append(codes[1:], np.int64(len(heads)))
    )
    found = []
    for width in widths:
        between = reduce(_joined, [*rest[: width - 1], following])
        order = np.zeros(1 + 2 * len(ids), np.int32)
        order[1::2], order[2::2] = np.arange(1, len(ids) + 1), between.codes + (len(ids) + 1)
        pieces = pa.concat_arrays([first, ids, between.texts])
        text = pc.take(pieces, to_arrow(order), boundscheck=False)
        found.append(memoryview(text.buffers()[2])[: text_offsets(text)[-1]])
    return found


def _plain(column: pa.Array) -> pa.Array:
    texts = column.cast(TEXT)
    return texts.fill_null(_NOTHING) if texts.null_count else texts


def _heads(texts: pa.Array) -> _Coded:
    """`,LENGTH:` for each text. The comma ends the netstring before it."""
    lengths = to_arrow(np.diff(text_offsets(texts))).dictionary_encode()
    heads = pc.binary_join_element_wise(_COMMA, _COLON, lengths.dictionary.cast(TEXT))
    return _Coded(heads, numbers(lengths.indices))


def _after_comma(column: pa.Array) -> _Coded:
    """`,LENGTH:VALUE` for each value."""
    if pa.types.is_dictionary(column.type) and len(column.dictionary) < len(column):
        texts = pa.concat_arrays([_plain(column.dictionary), text_array([""])])
        codes = numbers(column.indices.cast(pa.int32()), null=len(texts) - 1)
    else:
        texts, codes = _plain(column), np.arange(len(column))
    heads, own = _heads(texts)
    return _Coded(pc.binary_join_element_wise(heads.take(to_arrow(own)), texts, _NOTHING), codes)


def _joined(one: _Coded, other: _Coded) -> _Coded:
    """Each row's two texts as one. Where they have few pairs, each pair is joined only once."""
    rows, pairs = len(one.codes), len(one.texts) * len(other.texts)
    if pairs < rows:
        left, right = np.divmod(np.arange(pairs), len(other.texts))
        codes = one.codes * len(other.texts) + other.codes
    else:
        left, right, codes = one.codes, other.codes, np.arange(rows)
    parts = one.texts.take(to_arrow(left)), other.texts.take(to_arrow(right))
    return _Coded(pc.binary_join_element_wise(*parts, _NOTHING), codes)
