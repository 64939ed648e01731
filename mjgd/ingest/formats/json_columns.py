"""Arrow's reader for blocks of JSON Lines whose records are alike: about three times as quick.

It takes only the keys and types that it was shown, so no other spelling of a field can slip by.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

from mjgd.ingest.cells import Cells, FloatCells
from mjgd.ingest.encoding import STRAY
from mjgd.ingest.formats.base import Batch
from mjgd.ingest.formats.column_fields import EXACT_IN_A_DOUBLE, at_field
from mjgd.ingest.formats.content import line_ends
from mjgd.ingest.json_path import is_json_path, joined_by_row
from mjgd.ingest.nested import JsonNumber
from mjgd.tensors.arrays import count_byte, numbers, to_arrow, whole

if TYPE_CHECKING:
    from mjgd.ingest.formats.column_paths import Branch

_TYPES = {
    frozenset(kinds): name
    for kinds, name in [
        ((), "string"),
        ((str,), "string"),
        ((bool,), "bool"),
        ((int,), "int64"),
        ((JsonNumber,), "double"),
        ((int, JsonNumber), "double"),
    ]
}
_DOUBLE = pa.float64()
_MOST_COLUMNS = 1000
_CELLS_PER_BYTE = 16  # Arrow stores a null for every key that an object lacks
# Only a decimal like 0.50000000000000001 can share its float with a short threshold.
_SHORT_DIGITS = 6
_LONG_DECIMAL = re.compile(rb"(?<!\d)\d++\.(?=\d*?(?:0{8}|9{8})\d)\d+|(?<!\d)\d{16,}+[eE]-\d\d?\b")
# A float takes 1e-400 for 0. Each is searched for alone, which is many times quicker.
_TINY = [re.compile(mark + rb"-(?:[3-9]\d\d|\d{4,})\s*[,\]}]") for mark in (b"e", b"E")]


class _Shape:
    """The types of the values that were seen in one place, and of those inside them."""

    def __init__(self) -> None:
        self.kinds: set[type] = set()
        self.inner: dict[str | None, _Shape] = defaultdict(_Shape)  # None for a list's entries

    def add(self, values: list[Any]) -> int:
        """Returns the number of Arrow columns that the shape now takes."""
        self.kinds |= set(map(type, values)) - {type(None)}
        parts = defaultdict[str | None, list[Any]](list, {key: [] for key in self.inner})
        for value in values if self.kinds & {dict, list} else ():
            if isinstance(value, list):
                parts[None] += value
            for key, part in value.items() if isinstance(value, dict) else ():
                parts[key].append(part)
        return 1 + sum(self.inner[key].add(own) for key, own in parts.items())

    def arrow_type(self) -> pa.DataType:
        """KeyError if one place holds values of several types."""
        if self.kinds == {dict}:
            return pa.struct([(key, part.arrow_type()) for key, part in self.inner.items()])
        if self.kinds == {list}:
            return pa.list_(self.inner[None].arrow_type())
        return pa.type_for_alias(_TYPES[frozenset(self.kinds)])


class ArrowLines:
    """Reads some fields. Only `numeric` ones may hold decimals, since 1.50 comes back as 1.5."""

    def __init__(
        self, wanted: Sequence[str], numeric: Set[str], thresholds: Iterable[Decimal] = ()
    ) -> None:
        self._long = [float(t) for t in thresholds if len(t.as_tuple().digits) > _SHORT_DIGITS]
        self._wanted, self._numeric = wanted, numeric
        self._paths = list(filter(is_json_path, wanted))
        self._shape, self._present = _Shape(), set[str]()
        self._known: tuple[pa.Schema, int] | None = None  # with its number of columns

    def learn(self, records: list[Any], present: Set[str]) -> None:
        """Allow the keys and types of these records too. `present` are the fields they have."""
        self._known = None
        self._present |= present
        with suppress(KeyError, ValueError, RecursionError):
            if (columns := self._shape.add(records)) <= _MOST_COLUMNS:
                self._known = pa.schema(self._shape.arrow_type()), columns

    def read(self, block: bytes) -> Batch | None:
        """None unless each line has only known keys and types, and each field is plain."""
        if not (known := self._known):
            return None
        schema, columns = known
        lines = line_ends(block) + (not block.endswith(b"\n"))
        # Arrow reads a line that is not an object as a row of nulls, or crashes on it.
        are_objects = block.startswith(b"{") and block.count(b"\n{") + 1 == lines
        if not are_objects or columns * count_byte(block, b"{") > _CELLS_PER_BYTE * len(block):
            return None
        if self._paths and STRAY.encode() in block:  # which a name or a filter must notice
            return None
        with suppress(LookupError, pa.ArrowException):
            table = arrow_json.read_json(
                pa.BufferReader(block),
                arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1),
                arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
            )
            records = whole(table.to_struct_array())
            selected = self._selected(records, block) if self._paths else {}
            found = {f: at_field(records, f) for f in self._wanted if f not in selected}
            cells = {f: self._cells(f, column) for f, column in found.items() if column is not None}
            cells |= {path: self._joined(path, own, len(table)) for path, own in selected.items()}
            has_floats = _DOUBLE in [
                *(column.type for column in found.values() if column is not None),
                *(branch.values.type for own in selected.values() for branch in own),
            ]
            if len(table) == lines and not (has_floats and _floats_differ(block)):
                return Batch(lines, cells)
        return None

    def _selected(self, records: pa.Array, block: bytes) -> dict[str, list["Branch"]]:
        from mjgd.ingest.formats.column_paths import Paths

        paths = Paths(records, block)
        return {path: paths.select(path) for path in self._paths}

    def _joined(self, path: str, branches: list["Branch"], size: int) -> Cells:
        """One cell for all that a path selects in a record."""
        if not branches:
            return Cells.constant("", size)
        rows = np.concatenate([branch.rows for branch in branches])
        if not branches[1:] and np.diff(rows).all():
            places = np.full(size, -1)
            places[rows] = np.arange(len(rows))
            return self._cells(path, branches[0].values.take(to_arrow(places, places >= 0)))
        cells = Cells.concat([self._cells(path, branch.values) for branch in branches])
        texts = map(cells.values().__getitem__, cells.codes.tolist())
        return Cells.of(list(joined_by_row(texts, rows.tolist(), size)))

    def _cells(self, field: str, column: pa.Array) -> Cells:
        is_decimal = pa.types.is_floating(column.type)
        may_be_absent = column.null_count == len(column) and field not in self._present
        if (
            may_be_absent
            or pa.types.is_nested(column.type)
            or is_decimal > (field in self._numeric)
        ):
            raise LookupError(field)
        column.validate(full=True)  # Arrow's reader lets half a surrogate pair through
        if not is_decimal:
            return Cells.from_arrow(column)
        floats = numbers(column, null=np.nan)
        if (abs(floats) >= EXACT_IN_A_DOUBLE).any() or np.isin(floats, self._long).any():
            raise LookupError(field)
        return FloatCells(floats)


def _floats_differ(block: bytes) -> bool:
    """Whether a number might not mean, as a float, what it does as written."""
    if b"NaN" in block:  # which as a float is an empty cell
        return True
    if any(pattern.search(block) for pattern in _TINY):
        return True
    texts = _LONG_DECIMAL.findall(block) if b"0" * 8 in block or b"9" * 8 in block else []
    return any(Decimal(text.decode()) != Decimal(repr(float(text))) for text in texts)
