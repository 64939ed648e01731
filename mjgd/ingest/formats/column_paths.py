"""JSONPaths in records that Arrow has parsed, each step on a whole column.

Arrow holds an absent member as a null. Where the two would give different texts, and for slices,
functions and the rarer comparisons, LookupError leaves the block to `json_nodes`.
"""

import operator
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jsonpath_rfc9535 import filter_expressions as tests
from jsonpath_rfc9535 import selectors

from mjgd.ingest.cells import Array
from mjgd.ingest.formats.column_fields import EXACT_IN_A_DOUBLE, at_index, at_key, keys_of
from mjgd.ingest.json_path import moves_of
from mjgd.tensors.arrays import nulls, numbers, text_array, to_arrow

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MOST_BRANCHES = 256
_ESCAPED_LETTER = re.compile(rb"\\u00(3\d|[4-7])")


class Branch(NamedTuple):
    """The nodes that a path has reached at one place in the records."""

    values: pa.Array
    rows: Array  # the record of each
    key: str | None = None  # of the member that they are; None for elements of lists

    def member(self, key: str) -> "Branch":
        return Branch(at_key(self.values, key), self.rows, key)

    def elements(self) -> "Branch":
        """The elements of lists. Other values stay as they are."""
        if not pa.types.is_list(self.values.type):
            return self
        sizes = numbers(pc.list_value_length(self.values))
        return Branch(self.values.flatten(), np.repeat(self.rows, sizes))

    def children(self) -> list["Branch"]:
        if pa.types.is_list(self.values.type):
            return [self.elements()]
        return list(map(self.member, keys_of(self.values)))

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
        if {"$", path}.intersection(keys_of(self._records.values)):
            raise LookupError(path)
        branches = [self._records]
        for start, move in moves_of(path):
            if start not in self._reached:
                self._reached[start] = self._moved(branches, move)
            branches = self._reached[start]
        values = [one.elements() for one in branches]
        filled = [one.where(~nulls(one.values)) for one in values]
        lists = (one for one in branches if pa.types.is_list(one.values.type))
        # Among several values, a null is one, and an absent member is not.
        for one in filter(self._may_hold_null, (*values, *lists)):
            if any(np.isin(one.rows[nulls(one.values)], own.rows).any() for own in filled):
                raise LookupError(path)
        return [one for one in filled if len(one.rows)]

    def _may_hold_null(self, branch: Branch) -> bool:
        """Whether any of Arrow's nulls may be one of JSON's."""
        return bool(branch.values.null_count) and self._writes_null(branch.key)

    def _moved(self, branches: Iterable[Branch], move: Any) -> list[Branch]:
        found = (
            new
            for one in branches
            for selector in move or [None]
            for new in self._selected(one, selector)
        )
        if len(moved := list(islice(found, _MOST_BRANCHES + 1))) > _MOST_BRANCHES:
            raise LookupError(move)
        return moved

    def _selected(self, branch: Branch, selector: Any) -> Iterator[Branch]:
        match selector:
            case None:
                yield from branch.descendants()
            case selectors.NameSelector(name=name):
                if name in keys_of(branch.values):
                    yield branch.member(name)
            case selectors.IndexSelector(index=index):
                if pa.types.is_list(branch.values.type):
                    yield Branch(at_index(branch.values, index), branch.rows)
            case selectors.WildcardSelector():
                yield from branch.children()
            case selectors.FilterSelector():
                for child in (child for child in branch.children() if len(child.rows)):
                    if (passing := self._test(selector.expression, child)).any():
                        yield child.where(passing)
            case _:
                raise LookupError(selector)

    def _test(self, test: Any, branch: Branch) -> Array:
        """Mask of the nodes that pass a filter."""
        match test:
            case tests.FilterExpression():
                return self._test(test.expression, branch)
            case tests.PrefixExpression():
                return ~self._test(test.right, branch)
            case tests.LogicalExpression():
                left, right = (self._test(side, branch) for side in (test.left, test.right))
                return left & right if test.operator == "&&" else left | right
            case tests.ComparisonExpression(right=tests.FilterExpressionLiteral(value=literal)):
                query = test.left
            case _:
                query = test
        if not (isinstance(query, tests.FilterQuery) and query.query.singular_query()):
            raise LookupError(test)
        start = self._records if isinstance(query, tests.RootFilterQuery) else branch
        found = [start]
        for segment in query.query.segments:
            found = self._moved(found, segment.selectors)
        values = found[0].values if found else pa.nulls(len(start.rows))
        if query is not test:
            passing = _compared(values, test.operator, literal)
        elif any(map(self._may_hold_null, found)):
            raise LookupError(test)
        else:
            passing = ~nulls(values)
        return passing if start is branch else passing[branch.rows]


def _compared(values: pa.Array, sign: str, literal: Any) -> Array:
    """Values of another type than the literal are unequal to it, and neither less nor more."""
    is_number = type(literal) in (int, float) and abs(literal) < EXACT_IN_A_DOUBLE
    if not (is_number or (isinstance(literal, str | bool) and sign not in _ORDERS)):
        raise LookupError(literal)
    if sign == "!=":
        return ~_compared(values, "==", literal)
    kind = values.type
    if isinstance(literal, str) and pa.types.is_string(kind):
        return numbers(pc.equal(values, text_array([literal])[0])).astype(bool)
    is_numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind)
    if is_numeric if is_number else isinstance(literal, bool) and pa.types.is_boolean(kind):
        return np.asarray(_ORDERS.get(sign, operator.eq)(numbers(values), literal) & ~nulls(values))
    return np.zeros(len(values), bool)


def _writes_null(text: bytes, key: str | None) -> bool:
    """Whether some JSON may have a null under this key, or in a list."""
    if b"null" not in text:
        return False
    if key is None or not re.fullmatch(r"\w+", key, re.ASCII) or _ESCAPED_LETTER.search(text):
        return True
    return bool(re.search(rb'%b"\s*:\s*null' % key.encode(), text))
