"""Fields and `records` that are JSONPath (RFC 9535), evaluated within the read limits."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.ingest.nested import ABSENT, Location, as_text, as_texts, decoded, kinds_of, lookup
from mjgd.ingest.values import quoted
from mjgd.model.errors import InputError
from mjgd.model.limits import MatchTimer
from mjgd.tensors.arrays import text_array, to_arrow

_BETWEEN = ",\t"  # no JSON writer parts values so, which tells several from one that is a list
_encode_several = json.JSONEncoder(ensure_ascii=False, separators=(_BETWEEN, ":")).encode
_SYNTAX_FIX = "Mend it by RFC 9535. A name with spaces, dots or dashes is written ['so']."


def is_json_path(field: str) -> bool:
    """`$id` and `$schema` are ordinary names."""
    return field == "$" or field.startswith(("$.", "$["))


@lru_cache(maxsize=256)
def _compiled(path: str) -> Any:
    from jsonpath_rfc9535 import JSONPathError, compile

    try:
        return compile(path)
    except (JSONPathError, RecursionError, ValueError, OverflowError) as error:
        raise InputError(f"{quoted(path)} is not JSONPath: {error}", fix=_SYNTAX_FIX) from None


@lru_cache(maxsize=256)
def moves_of(path: str) -> list[tuple[str, Any]]:
    from mjgd.ingest.json_nodes import named_moves

    return named_moves(_compiled(path))


def first_name(path: str) -> str:
    """The key with which a path starts. In a table, it is the column that holds the JSON."""
    segments = _compiled(path).segments
    if segments and not path.startswith("$..") and len(segments[0].selectors) == 1:
        with suppress(AttributeError):
            return str(segments[0].selectors[0].name)
    fix = "Start it with the column that holds the JSON: $.reply.flagged"
    raise InputError(f"in a table, {quoted(path)} does not say which column to read", fix=fix)


class Step(NamedTuple):
    """One segment of a path."""

    before: str  # the path up to it, as it was written
    name: str | None  # of the one key that it selects
    descends: bool


def steps_of(path: str) -> list[Step]:
    from jsonpath_rfc9535.segments import JSONPathRecursiveDescentSegment

    return [
        Step(
            path[: segment.token.index].rstrip(". "),
            None if segment.selectors[1:] else getattr(segment.selectors[0], "name", None),
            isinstance(segment, JSONPathRecursiveDescentSegment),
        )
        for segment in _compiled(path).segments
    ]


def ends_with_name(path: str) -> bool:
    return all(hasattr(selector, "name") for selector in _compiled(path).segments[-1].selectors)


@contextmanager
def _evaluating(records: list[Any], path: str) -> Iterator[MatchTimer]:
    advice = "Simplify the path: use `..` only once. "
    try:
        with MatchTimer(len(records), lambda: _characters(records), quoted(path), advice) as timer:
            yield timer
    except (RecursionError, pa.ArrowInvalid, UnicodeError) as error:
        fix = "Mend any regular expression in it, or name fewer levels with `..`."
        raise InputError(f"{quoted(path)} cannot be applied: {error}", fix=fix) from None


def _characters(values: list[Any]) -> int:
    """The size of some records, as MatchTimer counts it."""
    total = 0
    while values:
        total += sum(len(value) for value in values if isinstance(value, str))
        inner = (
            v.values() if isinstance(v, dict) else v for v in values if isinstance(v, dict | list)
        )
        values = list(chain.from_iterable(inner))
        total += len(values) * MatchTimer.CHARACTERS_PER_VALUE
    return total


def locations(path: str, value: Any) -> list[Location]:
    """Where each node that a path selects stands in a value, each once."""
    from mjgd.ingest.json_nodes import Evaluation

    with _evaluating([value], path) as timer:
        nodes = Evaluation([value], timer).follow(_compiled(path), [value], [0], located=True)
        pairs = zip(nodes.values, nodes.locations, strict=False)
        return list(dict.fromkeys(location for node, location in pairs if node is not ABSENT))


def trail(value: Any, location: Location) -> list[Any]:
    """The values from the root down to a location."""
    values = [value]
    for step in location:
        values.append(values[-1][step])
    return values


def select(records: list[dict[str, Any]], paths: Sequence[str]) -> Iterator[Iterable[str]]:
    """For each path, the text of what it selects in each record.

    That is empty for nothing, and a JSON list for several values.
    """
    keys, shared = set[str]().union(*records), dict[str, Any]()
    for path in paths:
        if "$" in keys or path in keys:  # XML tools write "$" keys, and such a name comes first
            named = [lookup(record, path) for record in records]
            others = [record for record, own in zip(records, named, strict=True) if own is ABSENT]
            texts = iter(_texts(others, path, {}) if others else ())
            yield [next(texts) if own is ABSENT else as_text(own) for own in named]
        else:
            yield _texts(records, path, shared)


def _texts(records: list[Any], path: str, shared: dict[str, Any]) -> Iterable[str]:
    from mjgd.ingest.json_nodes import Evaluation

    with _evaluating(records, path) as timer:
        nodes = Evaluation(records, timer, shared).select(moves_of(path))
    values, parents = nodes.values, nodes.parents
    if list in (kinds := kinds_of(values)):
        lists = [value if isinstance(value, list) else [value] for value in values]
        values = list(chain.from_iterable(lists))
        parents = [parent for parent, own in zip(parents, lists, strict=True) for _ in own]
    if isinstance(parents, range):
        return values if kinds == {str} else as_texts(values)
    if type(ABSENT) in kinds:
        parents = [parent for parent, v in zip(parents, values, strict=True) if v is not ABSENT]
        values = [value for value in values if value is not ABSENT]
    return joined_by_row(as_texts(values), parents, len(records))


def joined_by_row(texts: Iterable[str], rows: Sequence[int], size: int) -> Iterable[str]:
    """For each of `size` rows, one text for all that were selected in it."""
    from mjgd.ingest.json_nodes import by_parent

    return map(_joined, map(tuple, by_parent(texts, rows, size)))


@lru_cache(maxsize=1024)
def _joined(texts: tuple[str, ...]) -> str:
    distinct = list(dict.fromkeys(texts))
    return _encode_several(distinct) if distinct[1:] else "".join(distinct)


def select_in_cell(text: str, path: str) -> str:
    """Apply a path to a table's cell, which holds JSON. Other text is a plain value."""
    value = decoded(text)
    if value is text and text.lstrip().startswith(("{", "[")):
        fix = "Write the column with json.dumps, not as Python prints it."
        raise InputError(f"{quoted(text)} is not JSON, so {quoted(path)} cannot read it", fix=fix)
    ((found,),) = select([{first_name(path): value}], [path])
    return found


def several(text: str) -> list[str]:
    """The values in a text that `select` gave."""
    if text.startswith('["') and _BETWEEN in text:
        with suppress(ValueError):
            return list(map(str, json.loads(text)))
    return [text]


def several_in_each(texts: pa.Array) -> pa.Array:
    """`several` of each text, as a list. Scores are mostly distinct, and have nothing escaped."""
    plain = r'"[^"\\\x00-\x1f]*"'
    is_plain = pc.match_substring_regex(texts, rf"^\[{plain}({_BETWEEN}{plain})+\]$")
    if pc.any(pc.and_not(pc.match_substring(texts, _BETWEEN), is_plain)).as_py():
        lists = list(map(several, texts.to_pylist()))
        ends = to_arrow(np.cumsum([0, *map(len, lists)], dtype=np.int64))
        return pa.LargeListArray.from_arrays(ends, text_array([*chain.from_iterable(lists)]))
    bare = pc.if_else(is_plain, pc.utf8_slice_codeunits(texts, 2, -2), texts)
    return pc.split_pattern(bare, f'"{_BETWEEN}"')
