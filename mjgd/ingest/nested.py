"""Dotted paths into nested records, and a JSON decoder that keeps decimals and repeated keys."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from mjgd.ingest.values import find_field
from mjgd.model.limits import MAX_GUARDS

ABSENT: Any = object()
_REPEATED: Any = object()
_LISTED_DEPTH = 5


class JsonNumber(str):
    """A JSON number with a fraction or an exponent, as it was written."""


class RepeatedKeyError(Exception):
    """A wanted key occurs twice in one object."""

    row = 0


def json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A dict in which a repeated key is a fault only for whoever reads it."""
    made = dict(pairs)
    if len(made) < len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                made[key] = _REPEATED
            seen.add(key)
    return made


DECODER = json.JSONDecoder(
    object_pairs_hook=json_object, parse_float=JsonNumber, parse_constant=JsonNumber, strict=False
)


def decoded(cell: Any) -> Any:
    """What a table's cell holds as JSON. Anything else is a plain value."""
    with suppress(ValueError, RecursionError, TypeError):
        return DECODER.decode(cell)
    return cell


def entry(record: dict[str, Any], key: str) -> Any:
    return unless_repeated(key, record[key])


def unless_repeated(key: str, value: Any) -> Any:
    if value is _REPEATED:
        raise RepeatedKeyError(key)
    return value


def splits(field: str) -> Iterator[tuple[str, str | None]]:
    """Each way to read a field as a key and a rest, the longest key first."""
    yield field, None
    end = len(field)
    while (end := field.rfind(".", 0, end)) > 0:
        yield field[:end], field[end + 1 :]


@lru_cache(maxsize=1024)
def steps(field: str, keys: tuple[Any, ...]) -> list[tuple[Any, str | None]]:
    """The keys at which a field could start, each with the rest of the field."""
    found = []
    for head, rest in splits(field):
        hits = [keys.index(head)] if head in keys else find_field(head, list(map(str, keys)))
        if len(hits) > 1:
            raise RepeatedKeyError(head)
        found += [(keys[hit], rest) for hit in hits]
    return found


def lookup(value: Any, field: str | None) -> Any:
    """The value at a dotted field, or ABSENT."""
    if field is None:
        return value
    if isinstance(value, dict):
        if field in value:
            return entry(value, field)
        for key, rest in steps(field, tuple(value)):
            if (found := lookup(entry(value, key), rest)) is not ABSENT:
                return found
    elif isinstance(value, list | tuple):
        head, _, rest = field.partition(".")
        if is_index(head) and -len(value) <= int(head) < len(value):
            return lookup(value[int(head)], rest or None)
    return ABSENT


def location_of(value: Any, field: str | None) -> tuple[str | int, ...] | None:
    """The keys and indexes that lead to what `lookup` finds."""
    if field is None or lookup(value, field) is ABSENT:
        return None if field else ()
    if isinstance(value, dict):
        ways = [(field, None)] if field in value else steps(field, tuple(value))
    else:
        head, _, tail = field.partition(".")
        ways = [(int(head) % len(value), tail or None)]
    return next((k, *at) for k, rest in ways if (at := location_of(value[k], rest)) is not None)


def is_index(text: str) -> bool:
    return text.removeprefix("-").isdecimal() and len(text) < 19


def short_float(value: Any) -> Any:
    """A NumPy or PyTorch scalar of under 64 bits as the float of its shortest decimal.

    Widened bit for bit, a float32 0.7 would fall short of a threshold of 0.7.
    """
    kind = str(getattr(value, "dtype", "")).rpartition(".")[2]
    if kind not in ("float32", "float16") or getattr(value, "shape", None) != ():
        return value
    import numpy as np

    return float(str(np.dtype(kind).type(value.item())))


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value is ABSENT:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return "" if value != value else repr(float(value)).removesuffix(".0")
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def leaves(records: Iterable[Any]) -> list[str]:
    """The dotted names of the plain values in some records; of a long list, only the first."""

    def walk(value: Any, path: tuple[str, ...]) -> Iterator[str]:
        if value and isinstance(value, dict | list) and len(path) < _LISTED_DEPTH:
            entries = value if isinstance(value, dict) or len(value) <= MAX_GUARDS else value[:2]
            for key, part in entries.items() if isinstance(entries, dict) else enumerate(entries):
                yield from walk(part, (*path, str(key)))
        elif path:
            yield ".".join(path)

    return list(dict.fromkeys(name for record in records for name in walk(record, ())))
