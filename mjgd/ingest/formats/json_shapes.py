"""Where a JSON document's records are: in a list, in parallel arrays, or in maps by id."""

from collections.abc import Collection, Sequence
from typing import Any

from mjgd.ingest.doubts import refuse
from mjgd.ingest.fields import (
    RECORD,
    ROW,
    captured_fields,
    guard_fields,
    outcome_fields,
    terminal_fields,
)
from mjgd.ingest.formats.json_records import Found, find_records
from mjgd.ingest.json_path import is_json_path
from mjgd.ingest.nested import ABSENT, entry, lookup
from mjgd.ingest.values import quoted, some_quoted
from mjgd.model.errors import InputError
from mjgd.model.source import Source

KEY, VALUE = "@key", "@value"


class Shapes:
    """Finds the records in which the wanted fields are."""

    def __init__(self, name: str, source: Source, wanted: Sequence[str], notes: list[str]) -> None:
        self.name, self._source, self._wanted, self._notes = name, source, wanted, notes
        self.found_at: str | None = None
        self.enclosing: Sequence[Any] = ()  # the documents with the records, if several
        self.row_numbers: list[int] = []  # within each list, if `records` has a `{name}`

    def at(self, documents: Sequence[Any], path: str) -> list[Any]:
        """The records at `path`. A field that they all lack comes from what encloses them."""
        found = [find_records(document, path) for document in documents]
        if len(documents) == 1 and isinstance(documents[0], list) and not found[0]:
            documents = documents[0] or documents  # a list of items, each with records of its own
            found = [find_records(document, path) for document in documents]
        if captured_fields(self._source):
            found = self._like_records(found)
        nodes = [one.node for own in found for one in own if one.node is not None]
        if not nodes or not all(isinstance(node, list | dict) for node in nodes):
            lists = some_quoted(_lists(documents[0]))
            fix = f"Give `records` the path to a list. The lists here: {lists}."
            raise InputError(f"there are no records at {quoted(path)}", place=self.name, fix=fix)
        pairs = zip(documents, found, strict=True)
        places = [one for document, own in pairs for one in own or [Found(None, [document], {})]]
        captured = captured_fields(self._source)
        self._wanted = [field for field in self._wanted if field not in captured]
        groups = [[] if one.node is None else self.records(one.node) for one in places]
        self.enclosing = documents if len(documents) > 1 else ()
        every = [record for records in groups for record in records]
        missing = [
            field
            for field in self._wanted
            if not is_json_path(field) and all(lookup(r, field) is ABSENT for r in every)
        ]
        groups = [self._inherit(*pair, missing) for pair in zip(places, groups, strict=True)]
        if captured:
            self.row_numbers = [row for records in groups for row in range(len(records))]
        return [record for records in groups for record in records]

    def _like_records(self, found: list[list[Found]]) -> list[list[Found]]:
        """Of all that a `{name}` matched, the lists of records, or else the lists or objects."""
        every = [one for own in found for one in own]
        kinds = (_has_objects, lambda n: isinstance(n, list), lambda n: isinstance(n, dict))
        fits = next((kind for kind in kinds if any(kind(one.node) for one in every)), _has_objects)
        others = {".".join(o.fields.values()): o.node for o in every if o.node and not fits(o.node)}
        chosen = {*captured_fields(self._source)} & {*self._source.where}
        for key, node in () if chosen else others.items():
            if any(lookup(node, field) is not ABSENT for field in outcome_fields(self._source)):
                problem = (
                    f"{quoted(key)} has an outcome, but is no list of records as the others are"
                )
                fix = "If it is an item, put it in a list. Or name the keys to read in `where`."
                refuse(self._notes, problem, place=self.name, fix=fix)
        if others:
            self._notes.append(f"{self.name}: {some_quoted(others, 5)} held no records.")
        return [[one for one in own if fits(one.node)] for own in found]

    def _inherit(self, place: Found, records: list[Any], missing: Sequence[str]) -> list[Any]:
        enclosing = {
            field: value
            for around in reversed(place.around)
            for field in missing
            if (value := lookup(around, field)) is not ABSENT
        }
        # An item with no records is still an item.
        if not records and self._is_one_item(enclosing):
            records = [{}]
        summaries = self._summaries(enclosing)
        for field, value in enclosing.items():
            if isinstance(value, list) and len(value) == len(records):
                records = [{**r, field: v} for r, v in zip(records, value, strict=True)]
            elif field not in summaries:
                records = [{**record, field: value} for record in records]
        return [record | place.fields for record in records] if place.fields else records

    def _is_one_item(self, shared: Collection[str]) -> bool:
        """Whether the fields that some records share hold the whole of their id."""
        source = self._source
        # An id that is not wanted is a constant.
        ids = [field for field in source.id if field in self._wanted or field in (ROW, RECORD)]
        return bool(source.id) and {*ids} <= {*shared}

    def _summaries(self, shared: Collection[str]) -> set[str]:
        """The fields in which a lone value beside the records is their total, and no one's own."""
        source = self._source
        if self._is_one_item(shared):
            return set(guard_fields(source))
        counts = filter(None, (source.count, source.attempts))
        return {*guard_fields(source), *terminal_fields(source), *counts}

    def _without_summaries(self, node: dict[str, Any], records: list[Any]) -> list[Any]:
        """Records that were made from columns, without the lone totals beside those columns."""
        values = {field: lookup(node, field) for field in self._wanted}
        lists = _lists(node)
        lone = [
            field
            for field, value in values.items()
            if not isinstance(value, list | dict) and value is not ABSENT
            if not any(field.startswith(f"{path}.") for path in lists)
        ]
        hidden = dict.fromkeys(self._summaries(lone).intersection(lone), ABSENT)
        return [record | hidden for record in records] if hidden and len(records) > 1 else records

    def records(self, node: Any) -> list[Any]:
        if isinstance(node, list):
            return list(map(as_record, node))
        if not isinstance(node, dict):
            fix = "Give a list of records, arrays of equal length, or a map from id to value."
            raise InputError("the JSON holds no records", place=self.name, fix=fix)
        if any(field.startswith((KEY, VALUE)) for field in self._wanted):
            # A map from id to value for each field, unless the fields are inside the values.
            maps = [field for field in self._wanted if isinstance(node.get(field), dict)]
            inside = any(isinstance(v, dict) and v.keys() & self._wanted for v in node.values())
            if maps and not inside:
                return self._without_summaries(node, _transposed(node, maps, keyed=True))
            return _entries(node)
        if isinstance(node.get("columns"), list) and isinstance(node.get("data"), list):
            names = list(map(str, node["columns"]))  # pandas' `split` layout
            rows = node["data"]
            if all(
                isinstance(row, list) and len(row) == len(set(names)) == len(names) for row in rows
            ):
                return [dict(zip(names, row, strict=True)) for row in rows]
        found, lists = {field: lookup(node, field) for field in self._wanted}, _lists(node)
        if any(isinstance(value, list) for value in found.values()):
            return self._columns(*_indexed(node, found))
        tables = [path for path, rows in lists.items() if isinstance(rows[0], dict)]
        if not any(value is not ABSENT for value in found.values()) and _is_map(node):
            is_frame = not found and _is_frame(node)
            return _transposed(node, list(node)) if is_frame else _entries(node)
        if any(isinstance(value, dict) for value in found.values()) and _is_map(node):
            return _transposed(node, list(node))
        if found and ABSENT not in found.values():
            return [node]
        if any(field.startswith(f"{path}.") for field in found for path in lists):
            return self._columns(node, found)
        if len(tables) == 1:
            self._notes.append(f"{self.name}: the records are those at {quoted(tables[0])}.")
            self.found_at = tables[0]
            return self.at([node], tables[0])
        if tables:
            fix = f"Choose one with `records` (--records): {some_quoted(tables)}."
            raise InputError("several lists could hold the records", place=self.name, fix=fix)
        if lists:
            return self._columns(node, found)
        return [node] if any(value is not ABSENT for value in found.values()) else _entries(node)

    def _columns(self, node: dict[str, Any], found: dict[str, Any]) -> list[Any]:
        """Records from parallel arrays of one length. Any other value is a constant."""
        lists = _lists(node)
        used = {field: value for field, value in found.items() if isinstance(value, list)}
        used = used or {p: v for p, v in lists.items() if any(f.startswith(f"{p}.") for f in found)}
        used = used or {p: v for p, v in lists.items() if p in outcome_fields(self._source)}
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

        return self._without_summaries(node, spread(node))


def _indexed(node: dict[str, Any], found: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Resolve a field such as `probs.1`: an element of each row, or one of a list of columns."""
    lists = _lists(node)
    outer = {
        field: column
        for field, value in found.items()
        for path, column in lists.items()
        if isinstance(value, list) and field.startswith(f"{path}.")
    }
    sizes = {len(v) for field, v in found.items() if isinstance(v, list) and field not in outer}
    inner = {
        field: found[field]
        for field, column in outer.items()
        if isinstance(column[0], dict) or (sizes == {len(found[field])} != {len(column)})
    }
    return node | inner, found | outer | inner


def _lists(node: Any, prefix: str = "", depth: int = 3) -> dict[str, list[Any]]:
    """The lists that are not empty, by their path."""
    if not (isinstance(node, dict) and depth):
        return {}
    found = {}
    for key, value in node.items():
        if isinstance(value, list) and value:
            found[prefix + key] = value
        found.update(_lists(value, f"{prefix}{key}.", depth - 1))
    return found


def _has_objects(node: Any) -> bool:
    return isinstance(node, list) and any(isinstance(value, dict) for value in node)


def _is_map(node: dict[str, Any]) -> bool:
    """Whether the values are objects of one kind."""
    values = [value for value in node.values() if value is not None]
    if len(values) < 2 or not all(isinstance(value, dict) for value in values):
        return False
    return bool(values[0].keys() & values[-1].keys())


def _is_frame(node: dict[str, Any]) -> bool:
    """Whether this is pandas' default layout, a map from row number to value for each field."""
    return all(key.isdecimal() for value in node.values() for key in value or ())


def as_record(value: Any) -> dict[str, Any]:
    """An entry of a list of records."""
    return value if isinstance(value, dict) else _entry(value)


def _entry(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {**{str(index): part for index, part in enumerate(value)}, VALUE: value}
    return {**(value if isinstance(value, dict) else {}), VALUE: value}


def _entries(node: dict[str, Any]) -> list[Any]:
    return [{KEY: key, **_entry(entry(node, key))} for key in node]


def _transposed(node: dict[str, Any], maps: Sequence[str], *, keyed: bool = False) -> list[Any]:
    """Records from a map of id to value for each of some fields. The others are constant."""
    rows: dict[str, dict[str, Any]] = {}
    constants = {field: value for field, value in node.items() if field not in maps}
    for field in maps:
        for key, value in (entry(node, field) or {}).items():
            rows.setdefault(key, constants | ({KEY: key} if keyed else {}))[field] = value
    return list(rows.values())
