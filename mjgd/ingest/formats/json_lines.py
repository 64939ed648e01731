"""JSON Lines. Arrow reads each block whose types are regular, and the json module the others."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from mjgd.ingest.cells import Cells
from mjgd.ingest.formats.base import BLOCK_BYTES, Batch, Reader, bounded
from mjgd.ingest.formats.content import Content
from mjgd.ingest.formats.json_document import SAMPLE_RECORDS, parse, pick, repeated_key
from mjgd.ingest.nested import JsonNumber, RepeatedKeyError, leaves
from mjgd.model.errors import InputError, LimitError
from mjgd.tensors.arrays import text_array
from mjgd.tensors.threads import in_parallel

# Below this the json module is quick enough.
SMALL_BYTES = 2**18
_SAMPLED, _LEAST_STEP = 64, 9  # lines of a block, at an odd step to meet every guard in turn
_MOSTLY = 0.8
_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), JsonNumber: pa.float64()}
# Only a decimal like 0.50000000000000001 can share its float with a short threshold.
_LONG_DECIMAL = re.compile(rb"\.\d*(?:0{8}|9{8})\d+")
_STRING = rb'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
# With its values taken out, a line is its shape.
_KEY_OR_VALUE = re.compile(rb"(%b *:)|%b|[-+.\w]+" % (_STRING, _STRING))


class JsonLines(Reader):
    is_nested = True

    def __init__(self, content: Content) -> None:
        self.name, self._content = content.name, content
        self._is_checked = False  # whether a whole read has shown that every line is JSON

    def fields(self) -> list[str]:
        return leaves(record for _, record in islice(self._numbered(), SAMPLE_RECORDS))

    def every_field(self) -> list[str]:
        names, seen = dict.fromkeys(self.fields()), set[bytes]()
        for block in self._blocks():
            without_values = _KEY_OR_VALUE.sub(rb"\1", block)
            shapes = dict(zip(without_values.split(b"\n"), block.split(b"\n"), strict=True))
            for shape in [shape for shape in shapes if shape not in seen]:
                seen.add(shape)
                with suppress(InputError):  # reading the file will name the line
                    names |= dict.fromkeys(leaves(parse(shapes[shape].decode(), self.name)))
        return list(names)

    def records(self, rows: Set[int], columns: Sequence[str]) -> list[Any]:
        with self._content.lines() as text:
            filled = islice(filter(str.strip, text), max(rows) + 1)
            return [self._record(line) for row, line in enumerate(filled) if row in rows]

    def place(self, row: int) -> str:
        with self._content.lines() as text:
            filled = (number for number, line in enumerate(text, 1) if line.strip())
            return f"{self.name}, line {next(islice(filled, row, None))}"

    def read(self, wanted: Sequence[str], numeric: Set[str] = frozenset()) -> Batch:
        is_large = len(self._content.head(SMALL_BYTES)) == SMALL_BYTES
        batches = in_parallel(partial(self._batch, wanted, numeric, is_large), self._blocks())
        try:
            batch = Batch.concat(bounded(batches, self.name))
        except LimitError:
            raise
        except (InputError, RepeatedKeyError):
            # A block does not know its line numbers, so find the fault again from the top.
            for number, record in self._numbered():
                try:
                    pick([record], wanted)
                except RepeatedKeyError as error:
                    raise repeated_key(error, f"{self.name}, line {number}") from None
            raise
        self._is_checked = True
        return batch

    def _numbered(self) -> Iterator[tuple[int, Any]]:
        with self._content.lines() as text:
            for number, line in enumerate(text, 1):
                if line.strip():
                    yield number, self._record(line, number)

    def _record(self, line: str, number: int = 1) -> Any:
        values = list(parse(line, self.name, number))
        if len(values) != 1 or not isinstance(values[0], dict):
            place, fix = f"{self.name}, line {number}", "Put one object on each line."
            raise InputError("this line is not one JSON object", place=place, fix=fix)
        return values[0]

    def _blocks(self) -> Iterator[bytes]:
        with self._content.open() as stream:
            while block := stream.read(BLOCK_BYTES) + stream.readline():
                yield block

    def _batch(
        self, wanted: Sequence[str], numeric: Set[str], is_large: bool, block: bytes
    ) -> Batch:
        if is_large and (batch := self._regular(block, wanted, numeric)):
            return batch
        lines = io.StringIO(block.decode(), newline="")
        return pick([self._record(line) for line in lines if line.strip()], wanted)

    def _regular(self, block: bytes, wanted: Sequence[str], numeric: Set[str]) -> Batch | None:
        """A block by the types in a sample of it, or None if they do not hold throughout."""
        breaks = np.flatnonzero(np.frombuffer(block, np.uint8)[:-1] == ord("\n"))
        starts = np.concatenate([[0], breaks + 1, [len(block)]])
        lines = len(starts) - 1
        # Arrow reads a line that is not an object as a row of nulls, or crashes on it.
        if (np.frombuffer(block, np.uint8)[starts[:-1]] != ord("{")).any():
            return None
        if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):
            return None

        def records(rows: Iterable[int]) -> list[Any]:
            return [self._record(block[starts[r] : starts[r + 1]].decode()) for r in rows]

        sample = records(range(0, lines, max(_LEAST_STEP, lines // _SAMPLED) | 1))
        filled = pick(sample, wanted).cells
        rare = [
            field
            for field in wanted
            if _last_word(field) and (field not in filled or filled[field].blank().mean() > _MOSTLY)
        ]
        cells: dict[str, Cells] = {}
        if (usual := [field for field in wanted if field not in rare]) or not self._is_checked:
            schema = _schema(sample, usual, numeric)
            if schema is None or not (batch := _with_arrow(block, lines, usual, schema)):
                return None
            cells = batch.cells
        for field in rare:
            rows = np.unique(np.searchsorted(starts, _mentions(block, field), "right") - 1)
            if own := pick(records(rows), wanted).cells.get(field):
                codes = np.zeros(lines, np.int32)
                codes[rows] = own.codes.astype(np.int32) + 1
                texts = pa.concat_arrays([text_array([""]), own.texts])
                cells[field] = Cells(texts, codes).distinct().take(slice(None))
        return Batch(lines, cells)


def _last_word(field: str) -> bytes | None:
    """A word that every line with the field must hold, however its key is spelt."""
    plain = re.fullmatch(r"(?:[\w -]+\.)*[\w -]*?([a-z][a-z0-9]*)", field.lower(), re.ASCII)
    return plain[1].encode() if plain else None


def _mentions(block: bytes, field: str) -> list[int]:
    """Where a field that is seldom filled, such as `error`, may have a value, or first stands."""
    word, lowered = _last_word(field) or b"", block.lower()
    found = [match.start() for match in re.finditer(word + rb'(?!": ?null)', lowered)]
    return [*found, max(lowered.find(word + b'"'), 0)]


def _schema(sample: Sequence[Any], wanted: Sequence[str], numeric: Set[str]) -> pa.Schema | None:
    """An Arrow schema from a sample, so that Arrow does not read an id as a date or a float."""
    tree: dict[str, Any] = {}
    for field in wanted:
        values = sample
        for key in (path := field.split(".")):
            values = [v[key] for v in values if isinstance(v, dict) and key in v]
        kinds = {type(value) for value in values} - {type(None)}
        if field in numeric and kinds == {int, JsonNumber}:
            kinds = {JsonNumber}
        if len(kinds) != 1 or (kind := kinds.pop()) not in _TYPES:
            return None
        if kind is JsonNumber and field not in numeric:
            return None
        branch = tree
        for key in path[:-1]:
            branch = branch.setdefault(key, {})
        branch[path[-1]] = _TYPES[kind]

    def struct(branch: dict[str, Any]) -> pa.DataType:
        return pa.struct({k: struct(v) if isinstance(v, dict) else v for k, v in branch.items()})

    return pa.schema(struct(tree))


def _with_arrow(block: bytes, lines: int, wanted: Sequence[str], schema: pa.Schema) -> Batch | None:
    """The block's fields, or None if the json module might read them otherwise."""
    try:
        table = arrow_json.read_json(
            pa.BufferReader(block),
            arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
    except pa.ArrowException:
        return None
    if len(table) != lines:
        return None
    cells = {}
    for field in wanted:
        top, *inner = field.split(".")
        column = table[top].combine_chunks()
        column = pc.struct_field(column, inner) if inner else column
        if inner and f'.{inner[-1]}"'.encode() in block:
            return None
        if column.null_count and _has_key_variant(block, field):
            return None
        if pa.types.is_floating(column.type) and _loses_digits(block):
            return None
        cells[field] = Cells.from_arrow(column)
    return Batch(lines, cells)


def _has_key_variant(block: bytes, field: str) -> bool:
    """Whether some record might hold the field under a key that only nearly matches."""
    for key in field.split("."):
        loose = r"[\s_-]+".join(map(re.escape, re.split(r"[\s_-]+", key)))
        found = re.findall(rf'"\s*{loose}\s*"'.encode(), block, re.IGNORECASE)
        if set(found) - {f'"{key}"'.encode()}:
            return True
    return False


def _loses_digits(block: bytes) -> bool:
    if b"0" * 8 not in block and b"9" * 8 not in block:
        return False
    for match in _LONG_DECIMAL.finditer(block):
        before = block[max(match.start() - 20, 0) : match.start()]
        text = (before[len(before.rstrip(b"0123456789")) :] + match[0]).decode()
        if Decimal(text) != Decimal(repr(float(text))):
            return True
    return False
