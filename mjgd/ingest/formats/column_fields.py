"""Dotted fields in records that Arrow has parsed, each step on a whole column."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.ingest.nested import ABSENT, is_index, sole_steps
from mjgd.tensors.arrays import numbers, to_arrow

EXACT_IN_A_DOUBLE = 2**53  # every whole number below this is


def at_field(column: pa.Array, field: str | None) -> pa.Array | None:
    """What `lookup` finds in each value. LookupError if a field could start at several keys."""
    if field is None:
        return column
    if pa.types.is_struct(column.type):
        for key, rests in sole_steps((field,), frozenset(keys_of(column))).items():
            return None if key is ABSENT else at_field(at_key(column, key), rests[field])
        raise LookupError(field)
    head, _, rest = field.partition(".")
    if not (pa.types.is_list(column.type) and is_index(head)):
        return None
    return at_field(at_index(column, int(head)), rest or None)


def keys_of(column: pa.Array) -> list[str]:
    return list(column.type.names) if pa.types.is_struct(column.type) else []


def at_key(objects: pa.Array, key: str) -> pa.Array:
    return pc.struct_field(objects, [objects.type.get_field_index(key)])


def at_index(lists: pa.Array, index: int) -> pa.Array:
    ends = numbers(lists.offsets).astype(np.int64)
    has = np.diff(ends) >= max(index + 1, -index)
    places = np.where(has, (ends[1:] if index < 0 else ends[:-1]) + index, 0)
    return lists.values.take(to_arrow(places, has))
