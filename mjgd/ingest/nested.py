"""Dotted paths into nested records, and a JSON decoder that keeps decimals and repeated keys."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import repeat
from operator import itemgetter
from typing import Any

import jiter

from mjgd.ingest.encoding import require_decoded_keys
from mjgd.ingest.values import find_field, loose_key
from mjgd.model.limits import MAX_GUARDS

Location = tuple[str | int, ...]  # the keys and indexes that lead to a value

ABSENT: Any = object()
_LISTED_DEPTH = 5
_WORDS = {True: "true", False: "false", None: "", ABSENT: ""}

# A JSON number with a fraction or an exponent, or NaN. Its `str` is as it was written.
JsonNumber = jiter.LosslessFloat
# Paths to objects, each with the keys that were found there.
Met = set[tuple[tuple[str, ...], frozenset[Any]]]


@dataclass(frozen=True)
class _Repeated:
    """Stands for the value of a key that occurs twice in one object."""

    key: str


class RepeatedKeyError(Exception):
    """A wanted key occurs twice in one object."""


def json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A dict in which a repeated key is a fault only for whoever reads it."""
    made = dict(pairs)
    if len(made) < len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                made[key] = _Repeated(key)
            seen.add(key)
    return made


def _number(text: str) -> JsonNumber:
    return JsonNumber(text.encode())


DECODER = json.JSONDecoder(
    object_pairs_hook=json_object, parse_float=_number, parse_constant=_number, strict=False
)
# Quicker, but it refuses a repeated key, half a surrogate pair or a raw tab, with ValueError.
from_json = partial(jiter.from_json, catch_duplicate_keys=True, float_mode="lossless-float")
TOO_DEEP = "the JSON nests too deeply, or holds a number that is too long"


def decoded(cell: Any) -> Any:
    """What a table's cell holds as JSON. Anything else is a plain value."""
    with suppress(ValueError, RecursionError, TypeError):
        return DECODER.decode(cell)
    return cell


def entry(record: dict[str, Any], key: str) -> Any:
    if type(value := record[key]) is _Repeated:
        raise RepeatedKeyError(key)
    return value


def kinds_of(values: Collection[Any]) -> set[type]:
    """The types of some values that are being read, none of which may be a repeated key's."""
    kinds = set(map(type, values))
    if _Repeated in kinds:
        raise RepeatedKeyError(next(value.key for value in values if type(value) is _Repeated))
    return kinds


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
    if not (found or field.startswith("$")):  # a JSONPath checks its own names
        require_decoded_keys(field.partition(".")[0], keys)
    return found


def lookup(value: Any, field: str | None) -> Any:
    """The value at a dotted field, or ABSENT."""
    if field is None:
        return value
    if isinstance(value, dict):
        for key, rest in [(field, None)] if field in value else steps(field, tuple(value)):
            if type(found := value[key]) is _Repeated:
                raise RepeatedKeyError(key)
            if rest is None or (found := lookup(found, rest)) is not ABSENT:
                return found
    elif isinstance(value, list | tuple):
        head, _, rest = field.partition(".")
        if is_index(head) and -len(value) <= int(head) < len(value):
            return lookup(value[int(head)], rest or None)
    return ABSENT


def lookup_columns(
    values: list[Any],
    fields: Sequence[str | None],
    met: Met | None = None,
    under: tuple[str, ...] = (),
) -> list[list[Any]]:
    """For each field, `lookup` in each value. The values are those at the path `under`.

    `met` takes the keys of the objects on the way.

    Where a field can start at only one key or index, all the values take that step at once, which
    is several times quicker. Any other field is looked up in one value at a time.
    """
    kinds, found = kinds_of(values), dict[str | None, list[Any]]({None: values})
    named = tuple(field for field in fields if field is not None)
    indexed: list[str] = []  # only these find anything in a list
    if not kinds.isdisjoint((list, tuple)):
        indexed = [field for field in named if is_index(field.partition(".")[0])]
        named = tuple(field for field in named if field not in indexed)
    if named:
        objects = values if kinds == {dict} else [v if isinstance(v, dict) else {} for v in values]
        keys = frozenset().union(*objects)
        if met is not None:
            met.add((under, keys))
        for key, rests in sole_steps(named, keys).items():
            inner = list(map(dict.get, objects, repeat(key), repeat(ABSENT)))
            columns = lookup_columns(inner, [*rests.values()], met, (*under, str(key)))
            found |= zip(rests, columns, strict=True)
    for field in indexed if kinds.isdisjoint((dict, tuple)) else ():
        head, _, rest = field.partition(".")
        inner = at_index(values, kinds, int(head))
        (found[field],) = lookup_columns(inner, [rest or None], met, (*under, head))
    return [found[f] if f in found else [lookup(value, f) for value in values] for f in fields]


def at_index(values: list[Any], kinds: set[type], index: int) -> list[Any]:
    """One entry of each value, or ABSENT. `kinds` are the values' types."""
    if kinds == {list}:
        with suppress(IndexError):
            return list(map(itemgetter(index), values))
    least = max(index + 1, -index)  # the length of a list that has this index
    return [v[index] if type(v) is list and len(v) >= least else ABSENT for v in values]


@lru_cache(maxsize=256)
def sole_steps(fields: tuple[str, ...], keys: frozenset[Any]) -> dict[Any, dict[str, str | None]]:
    """By key, the fields that can start at no other, each with its rest. ABSENT is no key."""
    spellings, found = defaultdict(list), defaultdict[Any, dict[str, str | None]](dict)
    for key in keys:
        spellings[loose_key(str(key))].append(key)
    for field in fields:
        require_decoded_keys(field.partition(".")[0], keys)
        ways = [(key, rest) for head, rest in splits(field) for key in spellings[loose_key(head)]]
        if len(ways) < 2:
            key, rest = ways[0] if ways else (ABSENT, None)
            found[key][field] = rest
    return found


def pruned(values: list[Any], fields: tuple[str | None, ...]) -> list[Any]:
    """Each value without the keys that none of these dotted fields leads to or lies inside."""
    if None in fields or dict not in (kinds := set(map(type, values))):
        return values
    if kinds != {dict}:
        objects = iter(pruned([value for value in values if type(value) is dict], fields))
        return [next(objects) if type(value) is dict else value for value in values]
    kept: list[Any] = [{} for _ in values]
    later = sorted(set().union(*values).difference(values[0]))
    for key, rests in first_steps(fields, (*values[0], *later)):
        parts = pruned(list(map(dict.get, values, repeat(key), repeat(ABSENT))), rests)
        for own, part in zip(kept, parts, strict=True) if None in rests or any(parts) else ():
            if part is not ABSENT:
                own[key] = part
    return kept


@lru_cache(maxsize=256)
def first_steps(fields: tuple[str, ...], keys: tuple[str, ...]) -> list[tuple[str, Any]]:
    """The keys at which any of the fields could start, each with the rests of those fields."""
    rests = defaultdict(list)
    for head, rest in (split for field in fields for split in splits(field)):
        rests[loose_key(head)].append(rest)
    return [(key, tuple(own)) for key in keys if (own := rests[loose_key(key)])]


def location_of(value: Any, field: str | None) -> Location | None:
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


def as_texts(values: list[Any]) -> Iterable[str]:
    """`as_text` of each value, with no call of it for a column of one plain kind."""
    kinds = kinds_of(values)
    if kinds <= {str, int, JsonNumber}:
        return values if kinds == {str} else map(str, values)
    if kinds <= {str, bool, type(None), type(ABSENT)}:
        return map(_WORDS.get, values, values)
    return map(as_text, values)


def leaves(values: Iterable[Any], path: tuple[str, ...] = ()) -> list[str]:
    """The dotted names of the plain values in some records; of a long list, only the first."""
    children, is_leaf = defaultdict(list), False
    for value in values:
        if not (value and isinstance(value, dict | list) and len(path) < _LISTED_DEPTH):
            is_leaf = bool(path)
        elif isinstance(value, dict):
            for key, part in value.items():
                children[key].append(part)
        else:
            for index, part in enumerate(value if len(value) <= MAX_GUARDS else value[:2]):
                children[index].append(part)
    inner = (name for key, parts in children.items() for name in leaves(parts, (*path, str(key))))
    return list(dict.fromkeys([*[".".join(path)] * is_leaf, *inner]))
