"""Dotted fields and JSONPaths in records that Arrow has parsed, each step on a whole column.

Arrow holds an absent member as a null. Where the two would give different texts, and for the rarer
kinds of selector, LookupError leaves the block to the readers of Python's values.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.ingest.cells import Array, Cells, group_rows
from mjgd.ingest.json_path import filter_outcomes, moves_of
from mjgd.ingest.nested import ABSENT, is_index, sole_steps
from mjgd.tensors.arrays import nulls, numbers, to_arrow

if TYPE_CHECKING:
    from mjgd.ingest.json_operands import Operand

_MOST_BRANCHES = 256
_ESCAPED_LETTER = re.compile(rb"\\u00(3\d|[4-7])")


def at_field(column: pa.Array, field: str | None) -> pa.Array | None:
    """What `lookup` finds in each value. LookupError if a field could start at several keys."""
    if field is None:
        return column
    if pa.types.is_struct(column.type):
        for key, rests in sole_steps((field,), frozenset(_keys(column))).items():
            return None if key is ABSENT else at_field(_member(column, key), rests[field])
        raise LookupError(field)
    head, _, rest = field.partition(".")
    if not (pa.types.is_list(column.type) and is_index(head)):
        return None
    return at_field(_at_index(column, int(head)), rest or None)


class Branch(NamedTuple):
    """The nodes that a path has reached at one place in the records."""

    values: pa.Array
    rows: Array  # the record of each
    key: str | None = None  # of the member that they are; None for elements of lists

    def member(self, key: str) -> "Branch":
        return Branch(_member(self.values, key), self.rows, key)

    def elements(self) -> "Branch":
        """The elements of lists. Other values stay as they are."""
        if not pa.types.is_list(self.values.type):
            return self
        sizes = numbers(pc.list_value_length(self.values))
        return Branch(self.values.flatten(), np.repeat(self.rows, sizes))

    def children(self) -> list["Branch"]:
        if pa.types.is_list(self.values.type):
            return [self.elements()]
        return list(map(self.member, _keys(self.values)))

    def descendants(self) -> Iterator["Branch"]:
        """These nodes, and the objects and lists inside them."""
        if pa.types.is_nested(self.values.type):
            yield self
            for child in self.children():
                yield from child.descendants()

    def where(self, mask: Array) -> "Branch":
        if mask.all():
            return self
        return Branch(self.values.filter(to_arrow(mask)), self.rows[mask], self.key)


class Paths:
    """Applies JSONPaths to the records that were parsed from a text."""

    def __init__(self, records: pa.Array, text: bytes) -> None:
        self._records = Branch(records, np.arange(len(records)))
        self._reached: dict[str, list[Branch]] = {}  # by the start of a path
        self._writes_null = cache(lambda key: _writes_null(text, key))

    def select(self, path: str) -> list[Branch]:
        """The values that a path selects, with those of a list in its place, and no nulls."""
        if {"$", path}.intersection(_keys(self._records.values)):
            raise LookupError(path)
        branches = [self._records]
        for start, move in moves_of(path):
            if start not in self._reached:
                self._reached[start] = self._moved(branches, move, path)
            branches = self._reached[start]
        branches = [one.elements() for one in branches]
        filled = [one.where(~nulls(one.values)) for one in branches]
        # Among several values, a null is one, and an absent member is not.
        for one in filter(self._may_hold_null, branches):
            if any(np.isin(one.rows[nulls(one.values)], own.rows).any() for own in filled):
                raise LookupError(path)
        return [one for one in filled if len(one.rows)]

    def _may_hold_null(self, branch: Branch) -> bool:
        """Whether any of Arrow's nulls may be one of JSON's."""
        return bool(branch.values.null_count) and self._writes_null(branch.key)

    def _moved(self, branches: Iterable[Branch], move: Any, path: str) -> list[Branch]:
        found = (
            new
            for one in branches
            for selector in move or [None]
            for new in self._selected(one, selector, path)
        )
        if len(moved := list(islice(found, _MOST_BRANCHES + 1))) > _MOST_BRANCHES:
            raise LookupError(path)
        return moved

    def _selected(self, branch: Branch, selector: Any, path: str) -> Iterator[Branch]:
        from jsonpath_rfc9535 import selectors

        match selector:
            case None:
                yield from branch.descendants()
            case selectors.NameSelector(name=name):
                if name in _keys(branch.values):
                    yield branch.member(name)
            case selectors.IndexSelector(index=index):
                if pa.types.is_list(branch.values.type):
                    yield Branch(_at_index(branch.values, index), branch.rows)
            case selectors.WildcardSelector():
                yield from branch.children()
            case selectors.FilterSelector():
                for child in (child for child in branch.children() if len(child.rows)):
                    if (passing := self._passing(child, selector, path)).any():
                        yield child.where(passing)
            case _:
                raise LookupError(path)

    def _passing(self, branch: Branch, selector: Any, path: str) -> Array:
        """Mask of the nodes that pass a filter, which tests each set of operands once."""
        from mjgd.ingest.json_operands import operands_of

        columns = dict[str, pa.Array | None]()
        for operand in operands_of(selector.expression):
            columns[str(operand.query)] = self._operand(branch, operand, path)
        keys = [Cells.from_arrow(own).codes for own in columns.values() if own is not None]
        groups, size = group_rows(keys or [np.zeros(len(branch.rows), np.int8)])
        examples = np.empty(size, np.int64)
        examples[groups] = np.arange(len(groups))
        given = {text: _examples(own, examples) for text, own in columns.items()}
        return np.array(filter_outcomes(path, selector.expression, given, size), bool)[groups]

    def _operand(self, branch: Branch, operand: "Operand", path: str) -> pa.Array | None:
        """What a query in a filter gives at each node. None if it selects nothing in any."""
        found = [self._records if operand.is_from_root else branch]
        for segment in operand.query.query.segments:
            found = self._moved(found, segment.selectors, path)
        if not found:
            return None
        if operand.tells_null and self._may_hold_null(found[0]):
            raise LookupError(path)
        if pa.types.is_nested((values := found[0].values).type):
            if operand.looks_inside:
                raise LookupError(path)
            values = to_arrow(np.full(len(values), np.nan), ~nulls(values))  # equal to no literal
        return values.take(to_arrow(branch.rows)) if operand.is_from_root else values


def _writes_null(text: bytes, key: str | None) -> bool:
    """Whether some JSON may have a null under this key, or in a list."""
    if b"null" not in text:
        return False
    if key is None or not re.fullmatch(r"\w+", key, re.ASCII) or _ESCAPED_LETTER.search(text):
        return True
    return bool(re.search(rb'%b"\s*:\s*null' % key.encode(), text))


def _examples(column: pa.Array | None, positions: Array) -> list[Any]:
    if column is None:
        return [ABSENT] * len(positions)
    (chosen := column.take(to_arrow(positions))).validate(full=True)
    return [ABSENT if value is None else value for value in chosen.to_pylist()]


def _keys(column: pa.Array) -> list[str]:
    return list(column.type.names) if pa.types.is_struct(column.type) else []


def _member(objects: pa.Array, key: str) -> pa.Array:
    return pc.struct_field(objects, [objects.type.get_field_index(key)])


def _at_index(lists: pa.Array, index: int) -> pa.Array:
    ends = numbers(lists.offsets).astype(np.int64)
    has = np.diff(ends) >= max(index + 1, -index)
    places = np.where(has, (ends[1:] if index < 0 else ends[:-1]) + index, 0)
    return lists.values.take(to_arrow(places, has))
