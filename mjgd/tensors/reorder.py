"""Put the rows of a whole table in another order.

The time goes on waiting for reads from far away in memory, so each row takes as few as it can.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.tensors.arrays import numbers, text_offsets, to_arrow
from mjgd.tensors.order import Positions, sort_texts
from mjgd.tensors.threads import in_parallel

Column: TypeAlias = pa.Array | pa.ChunkedArray


def in_id_order(table: pa.Table) -> pa.Table:
    """The rows by `item_id`. Those of one item keep their order."""
    rows = sort_texts(table["item_id"]).rows
    return table if rows is None else reordered(table, rows)


def reordered(table: pa.Table, order: Positions) -> pa.Table:
    """`table.take(order)`, for an order of all the rows."""
    columns, rows = dict(zip(table.schema.names, table.columns, strict=True)), to_arrow(order)

    def replace(names: Sequence[str]) -> None:
        own = [columns[name] for name in names]
        taken = _take_codes(own, rows) if len(own) > 1 else [_take(own[0], rows)]
        columns.update(zip(names, taken, strict=True))

    bundles = list(_bundles(columns))
    list(in_parallel(replace, bundles, ahead=len(bundles)))
    return pa.Table.from_arrays(list(columns.values()), schema=table.schema)


def _bundles(columns: Mapping[str, Column]) -> Iterator[list[str]]:
    """Each column alone, but for those whose codes fit together in one byte."""
    bundle, room = list[str](), 8
    for name, column in columns.items():
        if (bits := _code_bits(column)) is None:
            yield [name]
        elif bits <= room:
            bundle, room = [*bundle, name], room - bits
        else:
            yield bundle
            bundle, room = [name], 8 - bits
    if bundle:
        yield bundle


def _code_bits(column: pa.ChunkedArray) -> int | None:
    """The bits that a code takes. None unless the column is one-byte codes, and has no null."""
    coded = pa.types.is_dictionary(column.type) and column.type.index_type == pa.int8()
    if not coded or column.num_chunks != 1 or column.null_count:
        return None
    return min(len(column.chunk(0).dictionary) - 1, 127).bit_length()


def _take_codes(columns: Sequence[pa.ChunkedArray], rows: pa.Array) -> Iterator[pa.Array]:
    sizes = [2 ** (_code_bits(column) or 0) for column in columns]
    packed = np.zeros(len(rows), np.uint8)
    for column, size in zip(columns[::-1], sizes[::-1], strict=True):
        packed *= size
        packed |= numbers(column.chunk(0).indices).view(np.uint8)
    packed = numbers(pc.take(to_arrow(packed), rows, boundscheck=False))
    for column, size in zip(columns, sizes, strict=True):
        codes, packed = to_arrow((packed & size - 1).view(np.int8)), packed // size
        yield pa.DictionaryArray.from_arrays(codes, column.chunk(0).dictionary, safe=False)


def _take(column: pa.ChunkedArray, rows: pa.Array) -> Column:
    if column.type == pa.string() and column.num_chunks == 1 and not column.null_count:
        # Ids are often of one length, and then their offsets need not be read.
        offsets, (_, ends, data) = text_offsets(column.chunk(0)), column.chunk(0).buffers()
        whole = not (column.chunk(0).offset or offsets[0])
        if whole and offsets[1] and (np.diff(offsets) == offsets[1]).all():
            fixed = pa.Array.from_buffers(pa.binary(offsets[1]), len(rows), [None, data])
            data = pc.take(fixed, rows, boundscheck=False).buffers()[1]
            return pa.Array.from_buffers(column.type, len(rows), [None, ends, data])
    return pc.take(column, rows, boundscheck=False)
