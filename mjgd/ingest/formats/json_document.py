"""The reader of JSON documents, which are loaded whole."""

import json
import re
from collections.abc import Iterator, Sequence, Set
from typing import Any

from mjgd.ingest.cells import Cells
from mjgd.ingest.formats.base import Batch, Reader
from mjgd.ingest.formats.content import Content
from mjgd.ingest.formats.json_shapes import KEY, VALUE, Shapes
from mjgd.ingest.json_path import is_json_path, select
from mjgd.ingest.nested import ABSENT, DECODER, RepeatedKeyError, as_text, leaves, lookup
from mjgd.ingest.values import lookalikes, quoted
from mjgd.model.errors import InputError
from mjgd.model.source import Source

SAMPLE_RECORDS = 200
_SPACE = re.compile(r"\s*")


def parse(text: str, name: str, line: int = 1) -> Iterator[Any]:
    """Each JSON value in a text that starts on `line`."""
    end = 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        try:
            value, end = DECODER.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            at = line + text.count("\n", 0, min(error.pos, len(text.rstrip())))
            problem = f"this is not JSON ({error.msg.removesuffix(' at')}, column {error.colno})"
            fix = "Mend or remove it; the file may have been cut short."
            raise InputError(problem, place=f"{name}, line {at}", fix=fix) from None
        except (RecursionError, ValueError):
            problem = "the JSON nests too deeply, or holds a number that is too long"
            raise InputError(problem, place=f"{name}, line {line}") from None
        yield value


def repeated_key(error: RepeatedKeyError, place: str) -> InputError:
    problem = f"the key {quoted(str(error))} stands twice in one object"
    return InputError(problem, place=place, fix="Keep only one of them.")


def pick(records: Sequence[Any], wanted: Sequence[str]) -> Batch:
    """The wanted fields that at least one of the records has, and every JSONPath."""
    cells = {}
    for field in wanted:
        values: list[Any] = []
        find, others = (select, []) if is_json_path(field) else (lookup, lookalikes(field, wanted))
        try:
            for record in records:
                values.append(find(_without(record, others) if others else record, field))
        except RepeatedKeyError as error:
            error.row = len(values)
            raise
        if any(value is not ABSENT for value in values):
            cells[field] = Cells.of(list(map(as_text, values)))
    return Batch(len(records), cells)


def _without(value: Any, fields: Sequence[str]) -> Any:
    """A record without these fields, as they are spelt."""
    if not (isinstance(value, dict) and fields):
        return value
    return {
        key: _without(part, [f[len(key) + 1 :] for f in fields if f.startswith(f"{key}.")])
        for key, part in value.items()
        if key not in fields
    }


class JsonDocument(Reader):
    is_nested = True

    def __init__(
        self, content: Content, source: Source, wanted: Sequence[str], notes: list[str]
    ) -> None:
        self.name, self._path = content.name, (path := source.records)
        shapes = Shapes(self.name, source, wanted, notes)
        documents = list(parse(content.document(), self.name))
        self._records: list[Any] = []
        try:
            if path:
                self._records = shapes.at(documents, path)
            elif len(documents) > 1 and KEY not in wanted:
                self._records = documents
            else:
                self._records = [record for one in documents for record in shapes.records(one)]
        except RepeatedKeyError as error:
            raise repeated_key(error, self.name) from None
        self.found_at, self._enclosing = shapes.found_at, shapes.enclosing
        self.row_numbers = shapes.row_numbers

    def fields(self) -> list[str]:
        return self._fields(SAMPLE_RECORDS)

    def every_field(self) -> list[str]:
        return self._fields(len(self._records))

    def _fields(self, records: int) -> list[str]:
        names = leaves(self._records[:records])
        inside = any(name.startswith(f"{VALUE}.") for name in names)
        own = [name for name in names if not (inside and name.startswith(f"{VALUE}."))]
        enclosing = leaves(self._enclosing[:records])
        outside = (name for name in enclosing if not f"{name}.".startswith(f"{self._path}."))
        return list(dict.fromkeys([*own, *outside]))

    def read(self, wanted: Sequence[str], numeric: Set[str] = frozenset()) -> Batch:
        try:
            return pick(self._records, wanted)
        except RepeatedKeyError as error:
            raise repeated_key(error, self.place(error.row)) from None

    def records(self, rows: Set[int], columns: Sequence[str]) -> list[Any]:
        return [self._records[row] for row in rows]

    def place(self, row: int) -> str:
        key = lookup(self._records[row], KEY)
        return f"{self.name}, " + (f"record {row + 1}" if key is ABSENT else f"key {quoted(key)}")
