"""A strict reader of Thrift's compact protocol, the encoding of Parquet's metadata.

Arrow does not expose page headers, and pyarrow ends the process on some damaged column metadata.
"""

from collections.abc import Callable, Mapping
from typing import Any

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BYTES, LIST, STRUCT = *range(1, 10), 12
BOOLEAN = TRUE
DAMAGE = (IndexError, KeyError, TypeError, RecursionError)  # what damaged bytes raise

Fields = dict[tuple[int, int], Any]  # by number and type; of bytes, only the length
Path = tuple[int, ...]
Keep = Callable[[Any], Any]

_NUMBERS = (I16, I32, I64)
_FIXED_BYTES = {TRUE: 1, FALSE: 1, BYTE: 1, DOUBLE: 8}


class ThriftReader:
    """`lists` gives the type in each known list: Arrow assumes it, whatever the bytes say.

    `kept` gives what to keep of each entry in some lists. Other lists are passed over.
    """

    def __init__(
        self, data: memoryview, lists: Mapping[Path, int] = {}, kept: Mapping[Path, Keep] = {}
    ) -> None:
        self._data, self._lists, self._kept = data, lists, kept
        self._last: dict[Path, tuple[bytes, Fields]] = {}

    def struct(self, at: int, path: Path = ()) -> tuple[Fields, int]:
        """The fields of the struct at `at`, and its end. Field numbers must strictly rise."""
        fields: Fields = {}
        number = 0
        while tag := self._data[at]:
            step, kind, at = tag >> 4, tag & 15, at + 1
            if not step:
                stated, at = self._value(at, I16, path)
                step = stated - number
            number += step
            if step <= 0 or number >= 2**15:
                raise KeyError(number)
            if kind in (TRUE, FALSE):
                fields[number, BOOLEAN] = kind == TRUE
            else:
                fields[number, kind], at = self._value(at, kind, (*path, number))
        return fields, at + 1

    def _value(self, at: int, kind: int, path: Path) -> tuple[Any, int]:
        if kind in _NUMBERS:
            value, at = unsigned(self._data, at)
            if value >> (64 if kind == I64 else 32):
                raise IndexError(at)
            return (value >> 1) ^ -(value & 1), at
        if kind == BYTES:
            size, at = unsigned(self._data, at)
            return self._data[at : at + size], at + size
        if kind == STRUCT:
            return self._inner_struct(at, path)
        return self._list(at, path) if kind == LIST else (None, at + _FIXED_BYTES[kind])

    def _inner_struct(self, at: int, path: Path) -> tuple[Fields, int]:
        """Most pages have the very bytes of the last one for their details."""
        text, fields = self._last.get(path, (b"", {}))
        if not text or self._data[at : at + len(text)].tobytes() != text:
            fields, end = self.struct(at, path)
            self._last[path] = (text := self._data[at:end].tobytes()), fields
        return fields, at + len(text)

    def _list(self, at: int, path: Path) -> tuple[list[Any], int]:
        size, kind = divmod(self._data[at], 16)
        size, at = unsigned(self._data, at + 1) if size == 15 else (size, at + 1)
        known = self._lists.get(path, kind)
        alike = kind == known or (kind in _NUMBERS and known in _NUMBERS)
        if size > len(self._data) - at or (size and not alike):
            raise IndexError(at)
        keep, entries = self._kept.get(path), []
        for _ in range(size):
            entry, at = self._value(at, kind, path)
            if keep:
                entries.append(keep(entry))
        return entries, at


def unsigned(data: memoryview, at: int) -> tuple[int, int]:
    value = shift = 0
    while (byte := data[at]) > 127:
        value, shift, at = value | (byte & 127) << shift, shift + 7, at + 1
        if shift > 63:
            raise IndexError(at)
    return value | byte << shift, at + 1
