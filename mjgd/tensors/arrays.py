"""Arrow columns as NumPy arrays, without the conversions that make pyarrow import pandas."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mjgd.model.format.layouts import guard_column
from mjgd.model.vocabulary import DECISIONS

Codes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Integers = NDArray[np.int64]
Key = tuple[Any, ...]

# The codes of a null, and of a word that is not in the vocabulary.
NULL, FOREIGN = 254, 255

TEXT = pa.large_string()

_FEW_KEYS, _DENSE_KEYS = 2**4, 2**16
_FEW_WORDS = 8
_FIRST_ROWS = 2**12
_MANY_CODES = 2**12
_KEPT_BYTES = 62 * 2**20  # just under the most that glibc allows


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def _bits(array: pa.Array, buffer: int) -> Mask:
    packed = np.frombuffer(array.buffers()[buffer] or b"", np.uint8)
    return np.unpackbits(packed, bitorder="little")[array.offset :][: len(array)].view(np.bool_)


def nulls(column: pa.Array | pa.ChunkedArray) -> Mask:
    array = whole(column)
    if array.null_count in (0, len(array)):
        return np.full(len(array), array.null_count > 0)
    return ~_bits(array, 0)


def numbers(column: pa.Array | pa.ChunkedArray, *, null: float = 0) -> NDArray[Any]:
    """A numeric or boolean column, with `null` in place of each null."""
    array = whole(column)
    kind = array.type
    if pa.types.is_null(kind):
        return np.full(len(array), null)
    values: NDArray[Any]
    if pa.types.is_boolean(kind):
        values = _bits(array, 1)
    else:
        integer = "u" if pa.types.is_unsigned_integer(kind) else "i"
        letter = "f" if pa.types.is_floating(kind) else integer
        size = kind.bit_width // 8
        data = array.buffers()[1] or b""
        values = np.frombuffer(data, f"{letter}{size}", len(array), array.offset * size)
    return np.where(nulls(array), null, values) if array.null_count else values


def text_offsets(array: pa.Array) -> NDArray[np.signedinteger[Any]]:
    size = 8 if array.type == TEXT else 4
    return np.frombuffer(array.buffers()[1], f"i{size}", len(array) + 1, size * array.offset)


def to_arrow(values: NDArray[Any], valid: Mask | None = None) -> pa.Array:
    """A numeric or boolean NumPy array as an Arrow array, null where `valid` is false."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    validity = None if valid is None else to_arrow(valid).buffers()[1]
    buffers = [validity, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def look_up(table: NDArray[Any], codes: NDArray[Any]) -> NDArray[Any]:
    """`table[codes]`, with no check of many codes: one out of range would read outside the table.

    NumPy would first widen them to 64 bits.
    """
    if table.dtype.kind not in "biuf" or len(codes) < _MANY_CODES:
        return table.take(codes)
    entries = np.ascontiguousarray(table).view(f"u{table.itemsize}")
    if len(entries) <= _FEW_WORDS and entries.tolist() == list(range(len(entries))):
        return codes.astype(entries.dtype).view(table.dtype)
    found = pc.take(to_arrow(entries), to_arrow(codes), boundscheck=False)
    return numbers(found).view(table.dtype)


def used_codes(codes: NDArray[Any], count: int) -> Mask:
    """Whether each of `count` codes occurs. Where there are few, the first rows mostly tell."""
    used = np.zeros(count, bool)
    if count > _FEW_WORDS:
        used[codes] = True
    else:
        for code in range(min(int(codes.max(initial=0)) + 1, count)):
            used[code] = code in codes[:_FIRST_ROWS] or code in codes
    return used


def require_codes_in_range(array: pa.DictionaryArray) -> None:
    """Arrow's Parquet reader does not check them. Unsigned, the negative ones are the largest."""
    codes = numbers(array.indices)
    highest = codes.view(f"u{codes.itemsize}").max(initial=0)
    if highest >= len(array.dictionary) and array.null_count < len(array):
        raise ValueError("a row points outside its column's dictionary")


def words(column: pa.Array | pa.ChunkedArray) -> tuple[list[Any], NDArray[Any]]:
    """A column's values, with None last, and each row's position among them."""
    array = whole(column)
    if pa.types.is_null(array.type):
        return [None], np.zeros(len(array), np.int32)
    if not pa.types.is_dictionary(array.type):
        array = array.dictionary_encode()
    values = array.dictionary.to_pylist()
    # Narrow indices may have no room for the position of None.
    as_is = pa.types.is_signed_integer(array.indices.type) and not array.null_count
    indices = array.indices if as_is else array.indices.cast(pa.int32())
    return [*values, None], numbers(indices, null=len(values))


def coded(column: pa.Array | pa.ChunkedArray, vocabulary: Sequence[str]) -> Codes:
    """Each row's position in `vocabulary`, or NULL or FOREIGN."""
    if isinstance(column, pa.ChunkedArray) and column.num_chunks > 1:
        return np.concatenate([coded(chunk, vocabulary) for chunk in column.chunks])
    values, positions = words(column)
    code_of = {None: NULL} | {word: code for code, word in enumerate(vocabulary)}
    table = np.array([code_of.get(value, FOREIGN) for value in values], np.uint8)
    return look_up(table if column.null_count else table[:-1], positions)


def decision_codes(table: pa.Table | pa.RecordBatch, guard_ids: Sequence[str]) -> Codes:
    """A matrix of guards by rows. A guard without a column is NULL throughout."""
    codes, present = np.empty((len(guard_ids), table.num_rows), np.uint8), {*table.schema.names}
    for guard, name in enumerate(map(guard_column, guard_ids)):
        codes[guard] = coded(table[name], DECISIONS) if name in present else NULL
    return codes


def decisions_column(codes: NDArray[Any]) -> pa.Array:
    """One guard's codes as a column of decisions, which is null where they are NULL."""
    codes = codes.astype(np.uint8, copy=False)
    known = None if codes.max(initial=0) < NULL else codes != NULL
    indices = to_arrow((codes if known is None else codes * known).view(np.int8), known)
    return pa.DictionaryArray.from_arrays(
        indices, text_array(DECISIONS).cast(pa.string()), safe=False
    )


def grouped(table: pa.Table | pa.RecordBatch, by: Sequence[str]) -> tuple[list[Key], Integers]:
    """The distinct combinations of some columns, and each row's position among them."""
    keys: list[Key] = [()] if table.num_rows else []
    group: Integers = np.zeros(table.num_rows, np.int64)
    for name in by:
        values, positions = words(table[name])
        pairs = group
        pairs *= len(values)
        pairs += positions
        if name != by[-1] and len(keys) * len(values) <= _FEW_KEYS:  # the unused ones can wait
            keys = [(*key, value) for key in keys for value in values]
            continue
        if len(keys) * len(values) <= _DENSE_KEYS:
            used = np.flatnonzero(np.bincount(pairs))
            slots, size = used, len(keys) * len(values)
        else:
            used, pairs = np.unique(pairs, return_inverse=True)
            slots, size = np.arange(len(used)), len(used)
        # A dictionary may hold one value twice, so equal keys are merged by value.
        distinct: dict[Key, int] = {}
        lookup = np.zeros(size, np.int64)
        lookup[slots] = [
            distinct.setdefault((*keys[key], values[value]), len(distinct))
            for key, value in (divmod(pair, len(values)) for pair in used.tolist())
        ]
        keys, group = list(distinct), lookup.take(pairs)
    return keys, group


def equal_parts(table: pa.Table, count: int) -> list[pa.Table]:
    """Parts of one size, so that the threads that work on them end together."""
    ends = [table.num_rows * number // max(count, 1) for number in range(count + 1)]
    return [table[start:stop] for start, stop in pairwise(ends)]


def release_memory() -> None:
    """Give back what was freed. Allocators keep small blocks, which no large array can use."""
    pa.default_memory_pool().release_unused()


def reuse_memory() -> None:
    """Have glibc keep a batch's memory for the next, which it would give back and fault in again.

    It keeps twice the largest block that it has seen freed (see M_MMAP_THRESHOLD in `man mallopt`).
    """
    np.empty(_KEPT_BYTES // 2, np.uint8)


def exact_sum(counts: NDArray[Any]) -> int:
    """The sum of fewer than 2^31 integers that are not negative, without overflow."""
    wide = counts.astype(np.uint64)
    return (int((wide >> np.uint64(32)).sum()) << 32) + int((wide & np.uint64(2**32 - 1)).sum())


def text_array(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(TEXT, len(encoded), buffers)


def split(group: Integers, groups: int) -> list[Integers]:
    """The positions of each group's rows, in rising order."""
    narrow = group.astype(np.uint16) if groups <= 2**16 else group  # sorts in linear time
    ends = np.cumsum(np.bincount(group, minlength=groups))
    return np.split(np.argsort(narrow, kind="stable"), ends[:-1]) if groups else []


def rows_by(table: pa.Table, by: Sequence[str]) -> dict[Key, Integers]:
    """The rows of each combination of some columns."""
    keys, group = grouped(table, by)
    return dict(zip(keys, split(group, len(keys)), strict=True))


def count_byte(data: bytes, byte: bytes) -> int:
    """`data.count(byte)`, several times as quickly."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))
