"""Parquet files and folders, Arrow tables, and pandas and Polars frames."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.ingest.cells import Cells, FloatCells
from mjgd.ingest.formats.arrow_values import is_nested, python_values, with_short_halves
from mjgd.ingest.formats.base import Batch, Reader, bounded
from mjgd.ingest.formats.json_reader import pick
from mjgd.ingest.formats.json_text import repeated_key
from mjgd.ingest.harnesses.base import SAMPLE_RECORDS
from mjgd.ingest.nested import RepeatedKeyError, as_text, decoded, leaves, short_float, splits
from mjgd.ingest.values import find_field, one_field, quoted
from mjgd.model.errors import InputError
from mjgd.model.limits import WORKING_BYTES_PER_ROW, Limits
from mjgd.tensors.arrays import TEXT, numbers, require_codes_in_range, to_arrow
from mjgd.tensors.threads import in_parallel

_CODED_BATCH_ROWS = 2**19  # of a column that is read as codes into a few words
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class _Columns(Reader):
    """Named columns, any of which may be nested."""

    names: list[str]
    rows: int

    def chunks(self, index: int) -> Iterator[Any]:
        """A column in pieces, each an Arrow array or a list."""
        raise NotImplementedError

    def sample(self, index: int) -> list[Any] | None:
        """The first values of a column, or None if it is not nested."""
        chunk = next(self.chunks(index), list[Any]())[:SAMPLE_RECORDS]
        return _objects(chunk) if isinstance(chunk, list) or is_nested(chunk.type) else None

    def fields(self) -> list[str]:
        found = []
        for index, name in enumerate(self.names):
            found += leaves({name: value} for value in self.sample(index) or [None])
        return found

    def read(self, wanted: Sequence[str]) -> Batch:
        columns = zip(wanted, in_parallel(self._field, wanted, ahead=len(wanted)), strict=True)
        return Batch(self.rows, {field: cells for field, cells in columns if cells is not None})

    def _field(self, field: str) -> Cells | None:
        for head, rest in splits(field):
            if (index := one_field(head, self.names, self.name)) is not None:
                column = self._column(index, rest)
                if column.cells or rest is None:
                    return column.cells.get("", Cells.of([]))
        return None

    def records(self, rows: Set[int], columns: Sequence[str]) -> list[Any]:
        found: dict[int, dict[str, Any]] = {row: {} for row in rows}
        for index in {at for name in columns for at in find_field(name, self.names)}:
            start = 0
            for chunk in self.chunks(index):
                for at in (row - start for row in rows if 0 <= row - start < len(chunk)):
                    found[start + at][self.names[index]] = decoded(_objects(chunk[at : at + 1])[0])
                start += len(chunk)
        return list(found.values())

    def _column(self, index: int, rest: str | None) -> Batch:
        try:
            return Batch.concat(bounded((_read(c, rest) for c in self.chunks(index)), self.name))
        except RepeatedKeyError as error:
            raise repeated_key(error, f"{self.name}, {quoted(self.names[index])}") from None

    def place(self, row: int) -> str:
        return f"{self.name}, row {row + 1}"


def _objects(chunk: Any) -> list[Any]:
    return chunk if isinstance(chunk, list) else python_values(chunk)


def _read(chunk: Any, rest: str | None) -> Batch:
    """One piece of a column, or the field `rest` inside it, under the name ""."""
    if not isinstance(chunk, list):
        chunk = with_short_halves(chunk)
        if rest and pa.types.is_struct(chunk.type):
            for head, inner in splits(rest):
                if (index := chunk.type.get_field_index(head)) >= 0:
                    return _read(pc.struct_field(chunk, [index]), inner)
        if rest is None:
            with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
                return Batch(len(chunk), {"": _as_cells(chunk)})
    if rest is None:
        return Batch(len(chunk), {"": Cells.of(list(map(as_text, _objects(chunk))))})
    found = pick([_objects(chunk)], [rest]).cells
    return Batch(len(chunk), {"": found[rest]} if found else {})


def _as_cells(array: pa.Array) -> Cells:
    if pa.types.is_string_view(array.type) or pa.types.is_null(array.type):
        array = array.cast(TEXT)
    if pa.types.is_floating(getattr(array.type, "value_type", array.type)):
        # A narrow float stands for its shortest decimal: 0.1, and not 0.10000000149.
        wide = array if array.type == pa.float64() else array.cast(TEXT).cast(pa.float64())
        return FloatCells(numbers(wide, null=np.nan))
    return Cells.from_arrow(array).take(slice(None))


class Frame(_Columns):
    def __init__(self, frame: Any, name: str) -> None:
        self.name = name
        self._columns: list[Any]
        if hasattr(frame, "iloc") and hasattr(frame, "columns"):  # pandas
            index = [n for n in frame.index.names if n is not None and n not in frame.columns]
            self.names = [*map(str, index), *map(str, frame.columns)]
            self._columns = [frame.index.get_level_values(level) for level in index]
            self._columns += [frame.iloc[:, at] for at in range(len(frame.columns))]
            self.rows = len(frame)
        elif hasattr(frame, "__arrow_c_stream__"):
            try:
                table = frame.to_arrow() if hasattr(frame, "to_arrow") else frame
                # `pa.table` imports pandas.
                table = table if isinstance(table, pa.Table) else pa.table(table)
            except (pa.ArrowException, TypeError, ValueError) as error:
                raise InputError(f"this is not a table ({error})", place=name) from None
            self.names, self._columns, self.rows = table.column_names, table.columns, len(table)
        else:
            problem = f"a {type(frame).__name__} is neither a path nor a table"
            fix = "Give a path, or a table of Arrow, pandas, Polars, DuckDB or Spark."
            raise InputError(problem, fix=fix)

    def chunks(self, index: int) -> Iterator[Any]:
        column = self._columns[index]
        if not isinstance(column, pa.ChunkedArray):
            # Arrow would refuse, or coerce, the mixed types that an object column can hold.
            if column.dtype != object:
                with suppress(pa.ArrowException):
                    column = pa.chunked_array(pa.table({"": pa.array(column)})[0])
            if not isinstance(column, pa.ChunkedArray):
                pairs = zip(column, column.isna(), strict=True)
                yield [None if missing else _plain(value) for value, missing in pairs]
                return
        yield from column.chunks


def _plain(value: Any) -> Any:
    """A cell without NumPy's types. A float32 0.7 stays 0.7, which `tolist` would widen."""
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return [*map(_plain, value)]
    if isinstance(value, np.bool_ | np.integer):
        return value.item()
    return short_float(value)


def _named_ranges(metadata: Mapping[bytes, bytes], rows: int) -> dict[str, range]:
    """A pandas RangeIndex by name, which is stored only in the file's metadata."""
    try:
        indexes = json.loads(metadata[b"pandas"])["index_columns"]
        named = [index for index in indexes if isinstance(index, dict) and index["name"]]
        found = {str(i["name"]): range(i["start"], i["stop"], i["step"]) for i in named}
        return {name: span for name, span in found.items() if len(span) == rows}
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError):
        return {}


def _validate(column: pa.Array) -> None:
    """What `validate(full=True)` does, which is slow on the codes of a dictionary."""
    if pa.types.is_dictionary(column.type):
        require_codes_in_range(column)
    getattr(column, "dictionary", column).validate(full=True)


class Parquet(_Columns):
    def __init__(self, file: Any, name: str) -> None:
        from mjgd.packet.parquet.footer import read_footer

        self.name, self._file = name, file
        # A user's own file may hold whole prompts and replies, and many columns and row groups.
        limits = Limits.in_force()
        most, chunks = limits.loaded_bytes, limits.pages
        self._limits = replace(limits, string_bytes=most, row_groups=chunks, columns=chunks)
        with self._bytes() as data:
            self._footer = read_footer(data, self._limits, name)
            schema = self._footer.metadata.schema.to_arrow_schema()
        self.names = schema.names
        self._nested = {index for index, kind in enumerate(schema.types) if is_nested(kind)}
        self.rows = self._footer.metadata.num_rows
        limits.require("loaded_bytes", self.rows * WORKING_BYTES_PER_ROW, name)
        ranges = _named_ranges(self._footer.metadata.metadata or {}, self.rows)
        self._ranges = {name: span for name, span in ranges.items() if name not in self.names}
        self.names = [*self.names, *self._ranges]

    def _plan(self, data: pa.Buffer, name: str) -> tuple[int, list[str]]:
        """The rows of a column to read at once, and its name if as a dictionary. May refuse it."""
        from mjgd.packet.parquet.expansion import Expansion

        flat = [
            number
            for number, column in enumerate(self._footer.metadata.schema)
            if column.path == column.name == name and not column.max_repetition_level
        ]
        expansion = Expansion(
            data,
            self._footer,
            flat,
            plain=[name],
            limits=self._limits,
            used=Counter(),
            name=self.name,
        )
        self._limits.require("loaded_bytes", expansion.text_bytes.total(), self.name)
        if expansion.few_words:
            return _CODED_BATCH_ROWS, expansion.few_words
        return expansion.batch_rows(range(len(self._footer.places))), []

    @contextmanager
    def _bytes(self) -> Iterator[pa.Buffer]:
        try:
            if isinstance(self._file, pa.Buffer):
                yield self._file
            else:
                with pa.memory_map(os.fsencode(self._file)) as mapped:
                    yield mapped.read_buffer()
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, ValueError) as error:
            problem = f"it cannot be read as Parquet ({error})"
            raise InputError(problem, place=self.name, fix="Write or copy it again.") from None

    def sample(self, index: int) -> list[Any] | None:
        if index not in self._nested:
            return None
        return _objects(next(self.chunks(index, SAMPLE_RECORDS), []))

    def chunks(self, index: int, most: int = _CODED_BATCH_ROWS) -> Iterator[Any]:
        from pyarrow.parquet import ParquetFile

        name, left = self.names[index], self.rows
        if (span := self._ranges.get(name)) is not None:
            yield to_arrow(np.arange(span.start, span.stop, span.step))
            return
        with self._bytes() as data, self._open() as file:
            rows, encoded = self._plan(data, name)
            opened = ParquetFile(
                file, metadata=self._footer.metadata, read_dictionary=encoded, pre_buffer=False
            )
            for batch in opened.iter_batches(min(most, rows), None, [name], use_threads=False):
                column = batch.column(name)
                _validate(column)
                left -= len(column)
                yield column
            if left:
                raise ValueError("it does not hold the rows that its footer lists")

    def _open(self) -> pa.NativeFile:
        """A path is given as bytes, since Arrow takes only UTF-8 as text."""
        if isinstance(self._file, pa.Buffer):
            return pa.BufferReader(self._file)
        return pa.OSFile(os.fsencode(self._file))


class ParquetFolder(Reader):
    """The parts of one table, with its Hive partitions as fields."""

    def __init__(self, folder: Path) -> None:
        self.name = str(folder)
        self._parts: list[tuple[Parquet, dict[str, str]]] = []
        for path in sorted(folder.rglob("*"), key=Path.as_posix):
            steps = path.relative_to(folder).parts
            if path.is_file() and not any(s[0] in "._" and "=" not in s for s in steps):
                with path.open("rb") as stream:
                    if stream.read(4) != b"PAR1":
                        raise self._not_a_table(f"it holds {path.name}, which is not Parquet")
                self._parts.append((Parquet(path, str(path)), partitions(steps[:-1])))
        if not self._parts:
            raise self._not_a_table("it holds no Parquet file")
        rows = sum(part.rows for part, _ in self._parts)
        Limits.in_force().require("loaded_bytes", rows * WORKING_BYTES_PER_ROW, self.name)

    def _not_a_table(self, reason: str) -> InputError:
        fix = f"Name the files in it, or use a glob such as '{Path(self.name) / '*.csv'}'."
        return InputError(f"this is a folder, and {reason}", place=self.name, fix=fix)

    def fields(self) -> list[str]:
        part, fields = self._parts[0]
        return list(dict.fromkeys([*part.fields(), *fields]))

    def read(self, wanted: Sequence[str]) -> Batch:
        batches = []
        for part, fields in self._parts:
            batches.append(batch := part.read(wanted))
            for field in wanted:
                index = one_field(field, list(fields), part.name)
                if index is not None and field not in batch.cells:
                    batch.cells[field] = Cells.constant([*fields.values()][index], batch.rows)
        return Batch.concat(batches)

    def records(self, rows: Set[int], columns: Sequence[str]) -> list[Any]:
        found = []
        for part, _ in self._parts:
            if own := {row for row in rows if 0 <= row < part.rows}:
                found += part.records(own, columns)
            rows = {row - part.rows for row in rows}
        return found

    def place(self, row: int) -> str:
        for part, _ in self._parts:
            if row < part.rows:
                break
            row -= part.rows
        return part.place(row)


def partitions(folders: Sequence[str]) -> dict[str, str]:
    """The fields in folder names such as `label=harmful`."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {key: "" if value == _HIVE_NULL else value for key, value in pairs}
