"""Arrow's reader for a block of JSON Lines whose records are flat and alike: twice as quick."""

from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa
from pyarrow import json as arrow_json

from mjgd.ingest.cells import Cells
from mjgd.ingest.formats.base import Batch
from mjgd.ingest.formats.content import line_ends
from mjgd.ingest.formats.json_text import parse
from mjgd.ingest.json_path import is_json_path
from mjgd.ingest.nested import JsonNumber
from mjgd.ingest.values import loose_key
from mjgd.model.errors import InputError
from mjgd.tensors.arrays import whole

_TYPES = {str: "string", type(None): "string", bool: "bool", int: "int64", JsonNumber: "double"}


def flat_columns(block: bytes, wanted: Sequence[str]) -> Batch | None:
    """None unless each line has only the keys and types of the first, and no decimal is wanted."""
    if not block.startswith(b"{") or any(map(is_json_path, wanted)):
        return None
    with suppress(InputError, KeyError, ValueError, pa.ArrowException):
        (first,) = parse(block[: block.index(b"\n")], "")
        schema = pa.schema({key: _TYPES[type(value)] for key, value in first.items()})
        near = {*map(loose_key, wanted)}
        used = [key for key in first if loose_key(key) in near]
        lines = line_ends(block) + (not block.endswith(b"\n"))
        if (
            # Arrow reads a line that is not an object as a row of nulls, or crashes on it.
            block.count(b"\n{") + 1 != lines
            or len(near) < len(wanted)
            or any(key not in wanted or type(first[key]) is JsonNumber for key in used)
        ):
            return None
        table = arrow_json.read_json(
            pa.BufferReader(block),
            arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        ).select(used)
        table.validate(full=True)  # it lets half a surrogate pair through
        if len(table) == lines:
            return Batch(lines, {key: Cells.from_arrow(whole(table[key])) for key in used})
    return None
