"""Arrow's reader for a block of JSON Lines whose records are flat and alike: twice as quick."""

import re
from collections.abc import Sequence, Set
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

from mjgd.ingest.cells import Cells, FloatCells
from mjgd.ingest.formats.base import Batch
from mjgd.ingest.formats.content import line_ends
from mjgd.ingest.formats.json_text import parse
from mjgd.ingest.json_path import is_json_path
from mjgd.ingest.nested import JsonNumber
from mjgd.ingest.values import loose_key
from mjgd.model.errors import InputError
from mjgd.tensors.arrays import numbers, whole

_TYPES = {str: "string", type(None): "string", bool: "bool", int: "int64", JsonNumber: "double"}
# Only a decimal like 0.50000000000000001 can share its float with a short threshold.
_LONG_DECIMAL = re.compile(rb"(?<!\d)\d++\.(?=\d*?(?:0{8}|9{8})\d)\d+")


def flat_columns(block: bytes, wanted: Sequence[str], numeric: Set[str]) -> Batch | None:
    """None unless each line has only the keys and types of the first.

    Only `numeric` fields may hold decimals, since 1.50 comes back as 1.5.
    """
    if not block.startswith(b"{") or any(map(is_json_path, wanted)):
        return None
    with suppress(InputError, KeyError, ValueError, pa.ArrowException):
        (first,) = parse(block[: block.index(b"\n")], "")
        schema = pa.schema({key: _TYPES[type(value)] for key, value in first.items()})
        near = {*map(loose_key, wanted)}
        used = [key for key in first if loose_key(key) in near]
        decimals = {key for key in used if type(first[key]) is JsonNumber}
        lines = line_ends(block) + (not block.endswith(b"\n"))
        # Arrow reads a line that is not an object as a row of nulls, or crashes on it.
        are_objects = block.count(b"\n{") + 1 == lines
        is_spelt_alike = len(near) == len(wanted) and {*used} <= {*wanted}
        if not (are_objects and is_spelt_alike and decimals <= numeric):
            return None
        table = arrow_json.read_json(
            pa.BufferReader(block),
            arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        ).select(used)
        table.validate(full=True)  # it lets half a surrogate pair through
        if len(table) == lines and not (decimals and _floats_differ(block)):
            cells = {
                key: Cells.from_arrow(whole(table[key])) for key in used if key not in decimals
            }
            cells |= {key: FloatCells(numbers(table[key], null=np.nan)) for key in decimals}
            return Batch(lines, cells)
    return None


def _floats_differ(block: bytes) -> bool:
    """Whether a number might not mean, as a float, what it does as written."""
    if b"NaN" in block:  # which as a float is an empty cell
        return True
    texts = _LONG_DECIMAL.findall(block) if b"0" * 8 in block or b"9" * 8 in block else []
    return any(Decimal(text.decode()) != Decimal(repr(float(text))) for text in texts)
