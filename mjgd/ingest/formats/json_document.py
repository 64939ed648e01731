"""JSON that is read whole: lists of records, parallel arrays, and maps from id to value."""

import json
import re
from collections.abc import Iterator, Sequence, Set
from typing import Any

from mjgd.ingest.fields import outcome_fields
from mjgd.ingest.formats import promptfoo
from mjgd.ingest.formats.base import Batch, Reader
from mjgd.ingest.formats.content import Content
from mjgd.ingest.formats.nested import (
    ABSENT,
    DECODER,
    RepeatedKeyError,
    entry,
    leaves,
    lookup,
    pick,
)
from mjgd.ingest.values import counted, quoted, some
from mjgd.model.errors import InputError
from mjgd.model.source import Source

KEY, VALUE = "@key", "@value"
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


class JsonDocument(Reader):
    def __init__(
        self, content: Content, source: Source, wanted: Sequence[str], notes: list[str]
    ) -> None:
        self.name, self._wanted, self._notes = content.name, wanted, notes
        self._source, path = source, source.records
        self._around: list[Any] = []  # several documents, each without its records
        documents = list(parse(content.head(-1).decode(), self.name))
        self._records: list[Any] = []
        self.is_promptfoo = len(documents) == 1 and promptfoo.recognise(documents[0])
        try:
            if self.is_promptfoo and path in (None, promptfoo.RECORDS):
                self._records = promptfoo.records(documents[0])
                repeats = promptfoo.repeated_tests(self._records)
                if repeats and promptfoo.VARS not in wanted:
                    notes.append(
                        f"{self.name}: {counted(repeats, 'test')} had the variables of another. "
                        f"If they are repeated runs, add --cluster {promptfoo.VARS}."
                    )
            elif path:
                self._records = self._at(documents, path)
            elif len(documents) > 1 and KEY not in wanted:
                self._records = documents
            else:
                self._records = [record for one in documents for record in self._shape(one)]
        except RepeatedKeyError as error:
            raise repeated_key(error, self.name) from None

    def fields(self) -> list[str]:
        return self._fields(SAMPLE_RECORDS)

    def every_field(self) -> list[str]:
        return self._fields(len(self._records))

    def _fields(self, records: int) -> list[str]:
        names = leaves(self._records[:records])
        inside = any(name.startswith(f"{VALUE}.") for name in names)
        own = [name for name in names if not (inside and name.startswith(f"{VALUE}."))]
        around = leaves(self._around[:records])
        outside = (name for name in around if not f"{name}.".startswith(f"{self._source.records}."))
        return list(dict.fromkeys([*own, *outside]))

    def read(self, wanted: Sequence[str], numeric: Set[str] = frozenset()) -> Batch:
        try:
            return pick(self._records, wanted)
        except RepeatedKeyError as error:
            raise repeated_key(error, self.place(error.row)) from None

    def place(self, row: int) -> str:
        key = lookup(self._records[row], KEY)
        return f"{self.name}, " + (f"record {row + 1}" if key is ABSENT else f"key {quoted(key)}")

    def _at(self, documents: Sequence[Any], path: str) -> list[Any]:
        """The records at `path`, which take a field that they all lack from around them."""
        groups = []
        for document in documents:
            found = lookup(document, path)
            if not isinstance(found, list | dict):
                fix = (
                    f"Give `records` the path to a list. The lists here: {some(_lists(document))}."
                )
                problem = f"there are no records at {quoted(path)}"
                raise InputError(problem, place=self.name, fix=fix)
            groups.append(self._shape(found))
        self._around = list(documents) if len(documents) > 1 else []
        every = [record for records in groups for record in records]
        lacked = [field for field in self._wanted if all(lookup(r, field) is ABSENT for r in every)]
        named = bool(self._source.id) and set(self._source.id) <= set(lacked)
        outcomes = outcome_fields(self._source)
        for index, document in enumerate(documents):
            # An item with no records is still an item.
            records = groups[index] or [{}] * named
            for field in lacked:
                around = lookup(document, field)
                # A lone value beside the records is their summary, and no verdict of any one.
                spread = [] if around is ABSENT or field in outcomes else [around] * len(records)
                if len(column := around if isinstance(around, list) else spread) == len(records):
                    records = [{**r, field: v} for r, v in zip(records, column, strict=True)]
            groups[index] = records
        return [record for records in groups for record in records]

    def _shape(self, node: Any) -> list[Any]:
        if isinstance(node, list):
            return [value if isinstance(value, dict) else _entry(value) for value in node]
        if not isinstance(node, dict):
            fix = "Give a list of records, arrays of equal length, or a map from id to value."
            raise InputError("the JSON holds no records", place=self.name, fix=fix)
        if any(field.startswith((KEY, VALUE)) for field in self._wanted):
            maps = [isinstance(node.get(field), dict) for field in outcome_fields(self._source)]
            return _transposed(node, keyed=True) if maps and all(maps) else _entries(node)
        if isinstance(node.get("columns"), list) and isinstance(node.get("data"), list):
            names = list(map(str, node["columns"]))  # pandas' `split` layout
            rows = node["data"]
            if all(
                isinstance(row, list) and len(row) == len(set(names)) == len(names) for row in rows
            ):
                return [dict(zip(names, row, strict=True)) for row in rows]
        found, lists = {field: lookup(node, field) for field in self._wanted}, _lists(node)
        if any(isinstance(value, list) for value in found.values()):
            # In a column of arrays, `probs.1` is a part of each row, and not the second row.
            for path, column in lists.items():
                found |= {field: column for field in found if field.startswith(f"{path}.")}
            return self._columns(node, found)
        tables = [path for path, rows in lists.items() if isinstance(rows[0], dict)]
        if not any(value is not ABSENT for value in found.values()) and _is_map(node):
            return _transposed(node) if not found and _is_frame(node) else _entries(node)
        if any(isinstance(value, dict) for value in found.values()) and _is_map(node):
            return _transposed(node)
        if found and ABSENT not in found.values():
            return [node]
        if any(field.startswith(f"{path}.") for field in found for path in lists):
            return self._columns(node, found)
        if len(tables) == 1:
            self._notes.append(f"{self.name}: the records are those at {quoted(tables[0])}.")
            self.found_at = tables[0]
            return self._at([node], tables[0])
        if tables:
            fix = f"Choose one with `records` (--records): {some(tables)}."
            raise InputError("several lists could hold the records", place=self.name, fix=fix)
        if lists:
            return self._columns(node, found)
        return [node] if any(value is not ABSENT for value in found.values()) else _entries(node)

    def _columns(self, node: dict[str, Any], found: dict[str, Any]) -> list[Any]:
        """Arrays of one length are columns, and all else is constant."""
        lists = _lists(node)
        used = {field: value for field, value in found.items() if isinstance(value, list)}
        used = used or {p: v for p, v in lists.items() if any(f.startswith(f"{p}.") for f in found)}
        if len({len(values) for values in used.values()}) > 1:
            sizes = ", ".join(f"{quoted(path)} has {len(v):,}" for path, v in used.items())
            fix = "Arrays that are columns need one entry for each item."
            raise InputError(f"the arrays differ in length: {sizes}", place=self.name, fix=fix)
        rows = max(map(len, (used or lists).values()))

        def spread(value: Any) -> list[Any]:
            if isinstance(value, dict) and value:
                parts = zip(*map(spread, value.values()), strict=True)
                return [dict(zip(value, part, strict=True)) for part in parts]
            return value if isinstance(value, list) and len(value) == rows else [value] * rows

        return spread(node)


def _lists(node: Any, prefix: str = "", depth: int = 3) -> dict[str, list[Any]]:
    """The lists that are not empty, by their path."""
    found = {}
    for key, value in node.items() if isinstance(node, dict) and depth else ():
        if isinstance(value, list) and value:
            found[prefix + key] = value
        found.update(_lists(value, f"{prefix}{key}.", depth - 1))
    return found


def _is_map(node: dict[str, Any]) -> bool:
    """Whether the values are objects of one kind."""
    values = [value for value in node.values() if value is not None]
    if len(values) < 2 or not all(isinstance(value, dict) for value in values):
        return False
    return bool(values[0].keys() & values[-1].keys())


def _is_frame(node: dict[str, Any]) -> bool:
    """Whether this is pandas' default layout, a map from row number to value for each field."""
    return all(key.isdecimal() for value in node.values() for key in value or ())


def _entry(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {**{str(index): part for index, part in enumerate(value)}, VALUE: value}
    return {**(value if isinstance(value, dict) else {}), VALUE: value}


def _entries(node: dict[str, Any]) -> list[Any]:
    return [{KEY: key, **_entry(entry(node, key))} for key in node]


def _transposed(node: dict[str, Any], *, keyed: bool = False) -> list[Any]:
    """Records from a map of id to value for each field. Anything else is constant."""
    rows: dict[str, dict[str, Any]] = {}
    maps = [field for field in node if isinstance(entry(node, field), dict)]
    constants = {field: value for field, value in node.items() if field not in maps}
    for field in maps:
        for key, value in node[field].items():
            rows.setdefault(key, constants | ({KEY: key} if keyed else {}))[field] = value
    return list(rows.values())
