"""Reading and writing one tensor's Parquet bytes."""

import io
import secrets
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mjgd.model.findings import Malformed, finding
from mjgd.model.format.layouts import Column, ColumnType
from mjgd.model.limits import Limits
from mjgd.model.vocabulary import DECISIONS
from mjgd.packet.parquet.expansion import Expansion, longest_text
from mjgd.packet.parquet.footer import read_footer
from mjgd.tensors.arrays import (
    equal_parts,
    look_up,
    nulls,
    numbers,
    require_codes_in_range,
    to_arrow,
    used_codes,
    whole,
)
from mjgd.tensors.rows import BATCH_ROWS

SALT_KEY = "mjgd.salt"
_SALT_BYTES = 32
_LAST_ASCII = 127
_SMALL_DICTIONARY = 1024
_ROW_GROUP_ROWS = 2**18
_MOSTLY_DISTINCT = ("item_id", "cluster")


@dataclass(frozen=True)
class StoredColumn:
    name: str
    type: str  # a ColumnType, NULL for a column with no values, or what the file says


class TensorFile:
    """A Parquet file in memory. Anything that cannot be decoded raises Malformed."""

    def __init__(self, data: bytes, name: str, limits: Limits) -> None:
        self.name, self._limits = name, limits
        self._expansion: Expansion | None = None
        self._buffer = pa.py_buffer(data)
        with self._decoding():
            self._checked_footer = read_footer(self._buffer, limits, name)
            self._footer = self._checked_footer.metadata
            self.columns = [_stored_column(column) for column in self._footer.schema]
            groups = map(self._footer.row_group, range(self._footer.num_row_groups))
            self.group_rows = [group.num_rows for group in groups]
            self.metadata = self._footer.metadata or {}
            self.rows: int = self._footer.num_rows

    def expansion(self, used: Counter[str] | None = None) -> Expansion:
        """The memory that reading takes. The first call adds it to `used` and checks limits."""
        if self._expansion is None:
            with self._decoding():
                self._expansion = Expansion(
                    self._buffer,
                    self._checked_footer,
                    range(len(self.columns)),
                    plain=("item_id",),
                    limits=self._limits,
                    used=Counter() if used is None else used,
                    name=self.name,
                )
        return self._expansion

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, ValueError) as error:
            why = f"it cannot be read as Parquet: {str(error).strip()[:200]}"
            raise Malformed(finding("tensor-unreadable", why, file=self.name)) from None

    def parts(self) -> Iterator[tuple[int, list[int]]]:
        """Runs of row groups that fill a batch at least, each with its first row."""
        start, size, groups = 0, 0, []
        for group, rows in enumerate(self.group_rows):
            groups.append(group)
            size += rows
            if size >= BATCH_ROWS or group == len(self.group_rows) - 1:
                yield start, groups
                start, size, groups = start + size, 0, []

    def batches(
        self,
        groups: Sequence[int] | None = None,
        columns: Collection[str] | None = None,
        *,
        most_rows: int = BATCH_ROWS,
    ) -> Iterator[pa.RecordBatch]:
        """The rows of some row groups. Text other than ids comes dictionary-encoded."""
        groups = range(len(self.group_rows)) if groups is None else groups
        groups = [group for group in groups if self.group_rows[group]]
        wanted = [column for column in self.columns if columns is None or column.name in columns]
        encoded, rows = (
            self.expansion().dictionaries,
            self.expansion().batch_rows(groups, most_rows),
        )
        left = sum(self.group_rows[group] for group in groups)
        with self._decoding():
            source = pa.BufferReader(self._buffer)
            file = pq.ParquetFile(
                source, metadata=self._footer, read_dictionary=encoded, pre_buffer=False
            )
            names = [column.name for column in wanted]
            for batch in file.iter_batches(rows, groups, names, use_threads=False) if left else ():
                left -= batch.num_rows
                yield pa.record_batch(
                    [*map(self._bounded, map(_as_stored, batch.columns, wanted))],
                    names=batch.schema.names,
                )
                del batch
            if left:
                raise ValueError("it does not hold the rows that its footer lists")

    def _bounded(self, array: pa.Array) -> pa.Array:
        """Check a dictionary's indices and lengths, and drop unused entries from a large one."""
        if not pa.types.is_dictionary(array.type):
            return array
        require_codes_in_range(array)
        entries = array.dictionary
        if entries.get_total_buffer_size() > self._limits.string_bytes:
            self._limits.require("string_bytes", longest_text(entries), self.name)
        if len(entries) > max(_SMALL_DICTIONARY, len(array)):
            used = array.indices.dictionary_encode()
            return pa.DictionaryArray.from_arrays(used.indices, entries.take(used.dictionary))
        return array


def _stored_column(column: pq.ColumnSchema) -> StoredColumn:
    logical, physical = column.logical_type.type, column.physical_type
    kind: ColumnType | str
    if column.path != column.name or column.max_repetition_level:
        return StoredColumn(column.path.partition(".")[0], "a nested type")
    if logical == "NONE":
        plain = {"INT32": "INT", "INT64": "INT", "DOUBLE": "FLOAT", "INT96": "TIMESTAMP"}
        kind = plain.get(physical, physical)
    else:
        kind = "NULL" if logical == "UNKNOWN" else logical
    return StoredColumn(column.name, kind)


def _as_stored(array: pa.Array, column: StoredColumn) -> pa.Array:
    """The values as Parquet stores them, whatever Arrow type their writer asked readers to use."""
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if column.type == "STRING":
        if column.name == "item_id":
            array = array if array.type == pa.string() else array.cast(pa.string())
            if np.frombuffer(array.buffers()[2] or b"", np.uint8).max(initial=0) > _LAST_ASCII:
                array.validate(full=True)  # Parquet readers do not check UTF-8
            return array
        array = array if pa.types.is_dictionary(array.type) else array.dictionary_encode()
        array.dictionary.validate(full=True)
        return array
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    return array.view(pa.int64()) if pa.types.is_duration(array.type) else array


def tensor_bytes(table: pa.Table, layout: Mapping[str, Column], *, salted: bool = False) -> bytes:
    """A table as Parquet. Without salt, a small tensor can be recovered from its digest."""
    sink = io.BytesIO()  # unlike Arrow's own, it gives up its bytes without a copy
    # A column that cannot be null is written in little over half the time. The layout says which,
    # so that a packet's files have one schema. A null that it forbids is left for validation.
    schema = pa.schema(
        f.with_nullable(layout[f.name].nullable or table[f.name].null_count > 0)
        for f in table.schema
    )
    text = [f.name for f in schema if f.type == pa.string() or pa.types.is_dictionary(f.type)]
    encoded = [name for name in text if name not in _MOSTLY_DISTINCT]
    count = -(-len(table) // _ROW_GROUP_ROWS)
    groups = equal_parts(table, count + count % 2 if count > 1 else count)  # for two threads
    with pq.ParquetWriter(
        sink,
        schema,
        compression="snappy",
        use_dictionary=encoded,
        write_statistics=False,  # they take a sixth of the time, and a check reads every row
        max_rows_per_page=_ROW_GROUP_ROWS,  # a reader checks every page before it decodes any
        store_schema=False,
    ) as writer:
        for group in groups:
            columns = [*map(_with_own_dictionary, group.columns)]
            writer.write_table(pa.Table.from_arrays(columns, schema=schema))
        if salted:
            writer.add_key_value_metadata({SALT_KEY: secrets.token_hex(_SALT_BYTES)})
    return sink.getvalue()


def _with_own_dictionary(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Only the texts that these rows use, sorted, so as to show no other row and no other order.

    Each stands once: for a repeat, Arrow pads the dictionary page with whatever was in memory.
    """
    if not pa.types.is_dictionary(column.type):
        return column
    array = whole(column)
    if len(array.dictionary) == len(DECISIONS) and array.dictionary.to_pylist() == [*DECISIONS]:
        return array  # these words show nothing, and a reader need not look their codes up
    used = np.flatnonzero(used_codes(numbers(array.indices.drop_null()), len(array.dictionary)))
    entries = array.dictionary.take(to_arrow(used))
    texts = entries.unique().sort()
    codes = numbers(array.indices)
    recode = np.zeros(max(len(array.dictionary), 1), codes.dtype)
    recode[used] = numbers(pc.index_in(entries, texts))
    indices = to_arrow(look_up(recode, codes), ~nulls(array) if array.null_count else None)
    return pa.DictionaryArray.from_arrays(indices, texts, safe=False)
