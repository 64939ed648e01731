"""JSONPath (RFC 9535) evaluation, on many values at once. jsonpath-rfc9535 parses the path.

The library's own evaluation has no time limit, cannot compare a JsonNumber or notice repeated keys
and stray bytes, and takes many times as long as parsing the records.

A repeated key is noticed by `kinds_of`, in the step after the one that selects it or at the end.
"""

import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, compress, count, repeat
from typing import Any, NamedTuple

import pyarrow.compute as pc
from jsonpath_rfc9535 import filter_expressions as tests
from jsonpath_rfc9535 import selectors
from jsonpath_rfc9535.segments import JSONPathRecursiveDescentSegment

from mjgd.ingest.encoding import STRAY, require_decoded_keys, stray_bytes
from mjgd.ingest.nested import ABSENT, JsonNumber, Location, at_index, entry, kinds_of
from mjgd.model.limits import MatchTimer
from mjgd.tensors.arrays import text_array

_BYTES_PER_NODE = 512  # with its location, and the copies that a step makes
_TRUTHS = {True: object(), False: object()}  # in Python, True would equal 1
_NUMBERS, _CONTAINERS = {int, float}, {dict, list}


class Nodes(NamedTuple):
    """Selected values, in document order. ABSENT stands where a name or index found nothing."""

    values: list[Any]
    parents: Sequence[int]  # the index of each one's start value; a range if they are one to one
    locations: Iterable[Location]  # from that start value; lazy, since few callers need them


class Evaluation:
    """Applies one path to some records.

    `shared` keeps what each start of a path selected, for later paths that start alike.
    """

    def __init__(
        self, records: list[Any], timer: MatchTimer, shared: dict[str, Nodes] | None = None
    ) -> None:
        self._records, self._timer, self._shared = records, timer, {} if shared is None else shared

    def select(self, moves: Iterable[tuple[str, Any]]) -> Nodes:
        """What a query's `named_moves` select in the records, without locations."""
        nodes = _start(self._records)
        for start, move in moves:
            if start not in self._shared:
                self._shared[start] = self._moved(nodes, move, nodes.parents, located=False)
            nodes = self._shared[start]
        return nodes

    def follow(
        self, query: Any, values: list[Any], rows: Sequence[int], *, located: bool = False
    ) -> Nodes:
        """What a query selects from each value. `rows` gives the record in which each value is."""
        nodes = _start(values)
        for move in _moves(query):
            nodes = self._moved(nodes, move, _take(rows, nodes.parents), located=located)
        kinds_of(nodes.values)
        return nodes

    def _moved(self, nodes: Nodes, move: Any, rows: Sequence[int], *, located: bool) -> Nodes:
        if move is None:
            found = self._gathered(_descendants(v, located) for v in nodes.values)
        else:
            parts, total = [], 0
            for selector in _worth_trying(move, nodes.values) if move[1:] else move:
                parts.append(self._selected(selector, nodes.values, rows))
                self._require_room(total := total + len(parts[-1].values))
            found = _interleaved(parts, located) if parts[1:] else parts[0]
        above = _take(list(nodes.locations), found.parents) if located else ()
        locations = map(operator.add, above, found.locations)
        return Nodes(found.values, _take(nodes.parents, found.parents), locations)

    def _gathered(self, walks: Iterable[tuple[list[Any], list[Location]]]) -> Nodes:
        values, parents, locations = list[Any](), list[int](), list[Location]()
        for parent, (own, places) in enumerate(walks):
            values += own
            parents += repeat(parent, len(own))
            locations += places
            self._require_room(len(values))
        return Nodes(values, parents, locations)

    def _require_room(self, nodes: int) -> None:
        """Selectors such as `[*,*]` and `..` can multiply the nodes at every step."""
        self._timer.check()
        if nodes * _BYTES_PER_NODE > self._timer.limits.loaded_bytes:
            self._timer.refuse("loaded_bytes")

    def _selected(self, selector: Any, values: list[Any], rows: Sequence[int]) -> Nodes:
        match selector:
            case selectors.NameSelector():
                return _named(values, selector.name)
            case selectors.IndexSelector():
                return _indexed(values, selector.index)
            case selectors.SliceSelector():
                return _sliced(values, selector.slice)
            case selectors.FilterSelector():
                every = _children(values)
                kept = self._test(selector.expression, every.values, _take(rows, every.parents))
                values, parents = (list(compress(part, kept)) for part in every[:2])
                return Nodes(values, parents, compress(every.locations, kept))
        return _children(values)

    def _test(self, test: Any, values: list[Any], rows: Sequence[int]) -> list[bool]:
        """A filter's outcome for each value."""
        match test:
            case tests.FilterExpression():
                return self._test(test.expression, values, rows)
            case tests.PrefixExpression():
                return list(map(operator.not_, self._test(test.right, values, rows)))
            case tests.LogicalExpression():
                sides = (self._test(side, values, rows) for side in (test.left, test.right))
                return list(map(operator.and_ if test.operator == "&&" else operator.or_, *sides))
            case tests.ComparisonExpression():
                pair = (test.left, test.right)
                is_deep = not any(isinstance(one, tests.FilterExpressionLiteral) for one in pair)
                left, right = (self._operands(one, values, rows, is_deep) for one in pair)
                return list(map(_COMPARISONS[test.operator], left, right))
            case tests.FunctionExtension() if test.name in ("match", "search"):
                texts, patterns = (self._operands(one, values, rows, False) for one in test.args)
                return self._matches(texts, patterns, "^(?:{})$" if test.name == "match" else "{}")
            case tests.FilterQuery():
                return list(map(bool, self._lists(test, values, rows)))
        return [one is not ABSENT and bool(one) for one in self._values(test, values, rows)]

    def _operands(
        self, part: Any, values: list[Any], rows: Sequence[int], is_deep: bool
    ) -> list[Any]:
        """`_values`, in the form in which Python compares them as JSON does.

        Unless `is_deep`, nothing will be compared with what an object or a list holds.
        """
        if isinstance(part, tests.FilterExpressionLiteral):
            return [_comparable(part.value)] * len(values)
        if isinstance(part, tests.RootFilterQuery):
            whole = self._operands(
                _relative(part), self._records, range(len(self._records)), is_deep
            )
            return list(_take(whole, rows))
        found = self._values(part, values, rows)
        if set(map(type, found)) <= {str} and STRAY not in "".join(found):
            return found
        return [_comparable(v) if is_deep or type(v) not in _CONTAINERS else () for v in found]

    def _values(self, part: Any, values: list[Any], rows: Sequence[int]) -> list[Any]:
        """For each value: what a literal, a singular query or a function gives, or ABSENT."""
        match part:
            case tests.FilterExpressionLiteral():
                return [part.value] * len(values)
            case tests.RelativeFilterQuery() if part.query.singular_query():
                return self.follow(part.query, values, rows).values
            case tests.FilterQuery():
                lists = self._lists(part, values, rows)
                return [own[0] if len(own) == 1 else ABSENT for own in lists]
            case tests.FunctionExtension(name="count"):
                return list(map(len, self._lists(part.args[0], values, rows)))
            case tests.FunctionExtension(name="length"):
                return list(map(_length, self._values(part.args[0], values, rows)))
            case tests.FunctionExtension(name="value"):
                return self._values(part.args[0], values, rows)
        return self._test(part, values, rows)

    def _lists(self, part: Any, values: list[Any], rows: Sequence[int]) -> Sequence[list[Any]]:
        """For each value, all that a query in a filter selects."""
        if isinstance(part, tests.RootFilterQuery):
            whole = self._lists(_relative(part), self._records, range(len(self._records)))
            return _take(whole, rows)
        return by_parent(*self.follow(part.query, values, rows)[:2], len(values))

    def _matches(self, texts: list[Any], patterns: list[Any], template: str) -> list[bool]:
        """Match by RE2, whose time is linear, with one call for each pattern."""
        found, by_pattern = [False] * len(texts), defaultdict(list)
        for at, (text, pattern) in enumerate(zip(texts, patterns, strict=True)):
            if isinstance(text, str) and isinstance(pattern, str):
                by_pattern[pattern].append(at)
        for pattern, own in by_pattern.items():
            self._timer.check()
            hits = pc.match_substring_regex(text_array(_take(texts, own)), template.format(pattern))
            for at in compress(own, hits.to_pylist()):
                found[at] = True
        return found


def _moves(query: Any) -> Iterator[Any]:
    """The selectors of each segment. None, before those of a `..`, is the move to descendants."""
    for segment in query.segments:
        if isinstance(segment, JSONPathRecursiveDescentSegment):
            yield None
        yield segment.selectors


def named_moves(query: Any) -> list[tuple[str, Any]]:
    """Each move of a query, after a text for the part of the query up to there."""
    texts = (f"[{','.join(map(str, move or ['..']))}]" for move in _moves(query))
    return list(zip(accumulate(texts), _moves(query), strict=True))


def by_parent(values: Iterable[Any], parents: Sequence[int], starts: int) -> list[list[Any]]:
    lists: list[list[Any]] = [[] for _ in range(starts)]
    for parent, value in zip(parents, values, strict=True):
        if value is not ABSENT:
            lists[parent].append(value)
    return lists


def _start(values: list[Any]) -> Nodes:
    return Nodes(values, range(len(values)), repeat((), len(values)))


def _relative(part: Any) -> Any:
    """A query from `$`, as one from `@`, to be applied once to each record."""
    return tests.RelativeFilterQuery(part.token, part.query)


def _take(values: Sequence[Any], indexes: Sequence[int]) -> Sequence[Any]:
    if isinstance(indexes, range):
        return values
    return indexes if isinstance(values, range) else [values[index] for index in indexes]


def _worth_trying(move: Sequence[Any], values: list[Any]) -> Sequence[Any]:
    """Several selectors, without the plain names that no value has. One always stays."""
    keys = set[str]().union(*(value for value in values if type(value) is dict))
    names = [getattr(selector, "name", None) for selector in move]
    tried = (name is None or name in keys or not name.isascii() for name in names)
    return list(compress(move, tried)) or move[:1]


def _named(values: list[Any], name: str) -> Nodes:
    try:
        found = list(map(dict.get, values, repeat(name), repeat(ABSENT)))
    except TypeError:
        kinds_of(values)
        found = [v.get(name, ABSENT) if isinstance(v, dict) else ABSENT for v in values]
    if not name.isascii():
        lacking = (v for v in values if isinstance(v, dict) and name not in v)
        require_decoded_keys(name, chain.from_iterable(lacking))
    return Nodes(found, range(len(found)), repeat((name,)))


def _indexed(values: list[Any], index: int) -> Nodes:
    found = at_index(values, kinds_of(values), index)
    keys = (index % len(v) if isinstance(v, list) and v else index for v in values)
    return Nodes(found, range(len(found)), zip(keys))


def _sliced(values: list[Any], part: slice) -> Nodes:
    if list not in kinds_of(values) or part.step == 0:
        return Nodes([], [], [])
    lists = [v if isinstance(v, list) else [] for v in values]
    return _spread([own[part] for own in lists], (range(len(own))[part] for own in lists))


def _children(values: list[Any]) -> Nodes:
    keys = (v if isinstance(v, dict) else range(len(_members(v))) for v in values)
    return _spread(values if kinds_of(values) == {list} else list(map(_members, values)), keys)


def _members(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []


def _spread(lists: list[list[Any]], keys: Iterable[Iterable[Any]]) -> Nodes:
    sizes, parents = list(map(len, lists)), range(len(lists))
    is_one_each = sizes.count(1) == len(sizes)
    each = parents if is_one_each else list(chain.from_iterable(map(repeat, count(), sizes)))
    return Nodes(list(chain.from_iterable(lists)), each, zip(chain.from_iterable(keys)))


def _interleaved(parts: list[Nodes], located: bool) -> Nodes:
    """What several selectors found, in the order of their parents."""
    values = list(chain.from_iterable(part.values for part in parts))
    parents = list(chain.from_iterable(part.parents for part in parts))
    order = sorted(range(len(parents)), key=parents.__getitem__)
    order = [at for at in order if values[at] is not ABSENT]
    each = (zip(part.values, part.locations, strict=False) for part in parts if located)
    locations = [location for _, location in chain.from_iterable(each)]
    locations = [locations[at] for at in order if located]
    return Nodes([values[at] for at in order], [parents[at] for at in order], locations)


def _descendants(value: Any, located: bool) -> tuple[list[Any], list[Location]]:
    """A value and the objects and lists inside it, each before its own members."""
    values, locations = list[Any](), list[Location]()

    def visit(node: Any, at: Location) -> None:
        kinds_of(node.values() if isinstance(node, dict) else ())
        values.append(node)
        if located:
            locations.append(at)
        for key, part in node.items() if isinstance(node, dict) else enumerate(node):
            if type(part) in _CONTAINERS:
                visit(part, (*at, key) if located else at)

    if kinds_of([value]) <= _CONTAINERS:
        visit(value, ())
    return values, locations


def _comparable(value: Any) -> Any:
    if isinstance(value, str):
        if STRAY in value:
            raise stray_bytes("a value that a JSONPath filter reads")
        return value
    if isinstance(value, dict):
        return {_comparable(key): _comparable(entry(value, key)) for key in value}
    if isinstance(value, list):
        return list(map(_comparable, value))
    if isinstance(value, bool):
        return _TRUTHS[value]
    return float(value) if isinstance(value, JsonNumber) else value


def _length(value: Any) -> Any:
    if isinstance(value, str):
        return len(_comparable(value))
    return len(value) if isinstance(value, dict | list) else ABSENT


def _less(left: Any, right: Any) -> bool:
    kinds = {type(left), type(right)}
    return (kinds <= _NUMBERS or kinds == {str}) and bool(left < right)


_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": _less,
    ">": lambda left, right: _less(right, left),
    "<=": lambda left, right: left == right or _less(left, right),
    ">=": lambda left, right: left == right or _less(right, left),
}
