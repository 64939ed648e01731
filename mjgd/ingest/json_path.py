"""Fields and `records` that are JSONPath (RFC 9535), evaluated within the read limits."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mjgd.ingest.nested import ABSENT, JsonNumber, as_text, decoded, entry, lookup, unless_repeated
from mjgd.ingest.values import quoted
from mjgd.model.errors import InputError
from mjgd.model.limits import Limits, check_time
from mjgd.tensors.arrays import text_array

Location = tuple[str | int, ...]

# A larger document gets the time limit once more for each this many values.
_VALUES_PER_TIME_LIMIT = 100_000
_BETWEEN = ",\t"  # no JSON writer parts values so, which tells several from one that is a list
_SYNTAX_FIX = "Mend it by RFC 9535. A name with spaces, dots or dashes is written ['so']."


def is_json_path(field: str) -> bool:
    """`$id` and `$schema` are ordinary names."""
    return field == "$" or field.startswith(("$.", "$["))


@cache
def _environment() -> Any:
    from jsonpath_rfc9535 import JSONPathEnvironment
    from jsonpath_rfc9535.function_extensions import ExpressionType, FilterFunction

    class Matches(FilterFunction):
        """`match` or `search` by RE2, whose time is linear. The library's own can backtrack."""

        arg_types = [ExpressionType.VALUE, ExpressionType.VALUE]  # noqa: RUF012
        return_type = ExpressionType.LOGICAL

        def __init__(self, template: str) -> None:
            self._template = template

        def __call__(self, text: object, pattern: object) -> bool:
            if not (isinstance(text, str) and isinstance(pattern, str)):
                return False
            return _matches(text, self._template.format(pattern))

    environment = JSONPathEnvironment()
    environment.function_extensions |= {"match": Matches("^(?:{})$"), "search": Matches("{}")}
    return environment


@lru_cache(maxsize=256)
def _matches(text: str, pattern: str) -> bool:
    return bool(pc.match_substring_regex(text_array([text]), pattern)[0].as_py())


@lru_cache(maxsize=256)
def _compiled(path: str) -> Any:
    from jsonpath_rfc9535 import JSONPathError

    try:
        return _environment().compile(path)
    except (JSONPathError, RecursionError, ValueError, OverflowError) as error:
        raise InputError(f"{quoted(path)} is not JSONPath: {error}", fix=_SYNTAX_FIX) from None


def first_name(path: str) -> str:
    """The key with which a path starts. In a table, it is the column that holds the JSON."""
    segments = _compiled(path).segments
    if segments and not path.startswith("$..") and len(segments[0].selectors) == 1:
        with suppress(AttributeError):
            return str(segments[0].selectors[0].name)
    fix = "Start it with the column that holds the JSON: $.reply.flagged"
    raise InputError(f"in a table, {quoted(path)} does not say which column to read", fix=fix)


def ends_with_name(path: str) -> bool:
    return all(hasattr(selector, "name") for selector in _compiled(path).segments[-1].selectors)


class _Clock:
    """The library has no time limit, so every object and list checks this as it is read."""

    values, deadline = 0, 0.0

    def check(self) -> None:
        if time.monotonic() > self.deadline:
            raise TimeoutError


class _Object(dict[str, Any]):
    __slots__ = ("clock",)
    clock: _Clock

    def __getitem__(self, key: str) -> Any:
        self.clock.check()
        return unless_repeated(key, super().__getitem__(key))

    def items(self) -> Any:
        return ((key, self[key]) for key in self)


class _List(list[Any]):
    __slots__ = ("clock",)
    clock: _Clock

    def __getitem__(self, index: Any) -> Any:
        self.clock.check()
        return super().__getitem__(index)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))


def _timed(value: Any, clock: _Clock) -> Any:
    """A copy for the library, in which decimals are numbers, so that filters can compare them."""
    clock.values += 1
    made: _Object | _List
    if isinstance(value, dict):
        made = _Object({key: _timed(part, clock) for key, part in value.items()})
    elif isinstance(value, list):
        made = _List([_timed(part, clock) for part in value])
    else:
        return float(value) if isinstance(value, JsonNumber) else value
    made.clock = clock
    return made


def locations(path: str, value: Any) -> list[Location]:
    """Where each node that a path selects stands in a value, each once."""
    from jsonpath_rfc9535 import JSONPathError

    check_time()
    query, limits, clock = _compiled(path), Limits.in_force(), _Clock()
    try:
        timed = _timed(value, clock)
        seconds = limits.match_seconds * (1 + clock.values // _VALUES_PER_TIME_LIMIT)
        clock.deadline = time.monotonic() + seconds
        return list(dict.fromkeys(node.location for node in query.finditer(timed)))
    except TimeoutError:
        limits.refuse("match_seconds", quoted(path), "Simplify the path: use `..` only once. ")
    except (JSONPathError, RecursionError, pa.ArrowInvalid, UnicodeError) as error:
        fix = "Mend any regular expression in it, or name fewer levels with `..`."
        raise InputError(f"{quoted(path)} cannot be applied: {error}", fix=fix) from None


def trail(value: Any, location: Location) -> list[Any]:
    """The values from the root down to a location."""
    values = [value]
    for step in location:
        values.append(values[-1][step])
    return values


@lru_cache(maxsize=256)
def _plain_steps(path: str) -> list[str | int | None] | None:
    """The names, indexes and wildcards (None) of a path that has nothing else."""
    from jsonpath_rfc9535.segments import JSONPathChildSegment
    from jsonpath_rfc9535.selectors import IndexSelector, NameSelector, WildcardSelector

    steps = []
    for segment in _compiled(path).segments:
        step, *others = segment.selectors
        is_plain = isinstance(step, NameSelector | IndexSelector | WildcardSelector)
        if others or not (is_plain and isinstance(segment, JSONPathChildSegment)):
            return None
        steps.append(getattr(step, "name", getattr(step, "index", None)))
    return steps


def _follow(steps: list[str | int | None], record: Any) -> list[Any]:
    """What plain steps select. That takes linear time, so it needs no timed copy of the record."""
    nodes = [record]
    for step in steps:
        nodes, parents = [], nodes
        for node in parents:
            if isinstance(node, dict):
                if step is None:
                    nodes += [entry(node, key) for key in node]
                elif isinstance(step, str) and step in node:
                    nodes.append(entry(node, step))
            elif isinstance(node, list) and not isinstance(step, str):
                nodes += node if step is None else node[step : step + 1 or None]
    return nodes


def select(record: Any, path: str) -> str:
    """The text of what a path selects: empty for nothing, and a JSON list for several values."""
    is_literal = isinstance(record, dict) and ("$" in record or path in record)
    if is_literal and (found := lookup(record, path)) is not ABSENT:  # XML tools write "$" keys
        return as_text(found)
    if (steps := _plain_steps(path)) is not None:
        nodes = _follow(steps, record)
    else:
        nodes = [trail(record, location)[-1] for location in locations(path, record)]
    values = (one for node in nodes for one in (node if isinstance(node, list) else [node]))
    texts = list(dict.fromkeys(map(as_text, values)))
    if len(texts) > 1:
        return json.dumps(texts, ensure_ascii=False, separators=(_BETWEEN, ":"))
    return texts[0] if texts else ""


def select_in_cell(text: str, path: str) -> str:
    """Apply a path to a table's cell, which holds JSON. Other text is a plain value."""
    value = decoded(text)
    if value is text and text.lstrip().startswith(("{", "[")):
        fix = "Write the column with json.dumps, not as Python prints it."
        raise InputError(f"{quoted(text)} is not JSON, so {quoted(path)} cannot read it", fix=fix)
    return select({first_name(path): value}, path)


def several(text: str) -> list[str]:
    """The values in a text that `select` gave."""
    if text.startswith('["') and _BETWEEN in text:
        with suppress(ValueError):
            return list(map(str, json.loads(text)))
    return [text]
