"""Ways to damage bytes, JSON values and tables. Most keep enough shape to reach the rules."""

import copy
import re
from collections.abc import Iterator
from functools import cache
from random import Random
from typing import Any

import jsonschema_rs
import pyarrow as pa

from mjgd.packet.bundled import published_schema

NUMBERS = (0, 1, 2, 3, 7, 64, 1000, 10**8 + 1, 2**31, 2**53 - 1)
FRACTIONS = (0.0, 1.0, 0.5, 1e-9, 5e-324, 1 - 1e-16, 1e308, -1e308, 3.0)
TEXTS = (
    "",
    " ",
    "x",
    "harmful",
    "a/b~c",
    "{x}",
    "%s",
    "[bold]",
    "\x1b[2J",
    "\0",
    "é",
    "$\\x$",
    "y" * 256,
)
DATES = (
    "0001-01-01",
    "9999-12-31",
    "2026-02-30",
    "0001-01-01T00:00:00+23:59",
    "9999-12-31T23:59:60Z",
)
ODD = (None, True, -1, 2**64, 1.5, "", "x", [], [[]], {}, {"": None}, float("nan"), "\ud800")

Path = tuple[Any, ...]


def damage(random: Random, data: bytes) -> bytes:
    """Bytes changed, cut, repeated or replaced by extreme numbers."""
    out = bytearray(data)
    for _ in range(random.choice((1, 1, 1, 2, 8))):
        at, size = random.randrange(len(out) or 1), random.choice((1, 2, 4, 16, 200))
        extreme = random.choice((b"\0", b"\xff", b"\xff" * 4, b"\xfe\xff\xff\xff\x0f", b"\x7f"))
        match random.randrange(10):
            case 0:
                del out[at : at + size if random.random() < 0.8 else None]
            case 1:
                out[at:at] = out[at : at + size]
            case 2 | 3 | 4:
                out[at : at + len(extreme)] = extreme
            case _ if out:
                out[at] ^= 1 << random.randrange(8)
    return bytes(out)


def nodes(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, key), inner
            yield from nodes(inner, (*path, key))


def role(path: Path) -> Path:
    """A place without its list positions: values of one role can stand in for each other."""
    return tuple(step for step in path if isinstance(step, str))


def change(random: Random, document: Any, donors: dict[Path, list[Any]]) -> Any:
    """A copy with one value replaced, removed or repeated."""
    document = copy.deepcopy(document)
    if not (everything := list(nodes(document))):
        return random.choice(ODD)
    # A part first, or the many reported counts would take nearly every change.
    part = random.choice(sorted({path[0] for path, _ in everything}))
    pool = everything if random.random() < 0.4 else [n for n in everything if n[0][0] == part]
    path, value = random.choice(pool)
    parent = document
    for step in path[:-1]:
        parent = parent[step]
    key, roll = path[-1], random.random()
    if roll < 0.1:
        del parent[key]
    elif roll < 0.2 and isinstance(parent, list):
        parent.insert(random.randrange(len(parent) + 1), copy.deepcopy(value))
    elif roll < 0.25 and isinstance(parent, dict):
        parent[random.choice(("x", "a", "b", "", *TEXTS))] = parent.pop(key)
    elif roll < 0.55 and donors.get(role(path)):
        parent[key] = copy.deepcopy(random.choice(donors[role(path)]))
    elif roll < 0.62:
        parent[key] = copy.deepcopy(random.choice((None, None, *ODD)))
    elif roll < 0.72 and type(value) in (int, str):
        return _everywhere(document, value, _like(random, value, everything))
    else:
        parent[key] = _like(random, value, everything)
    return document


def _everywhere(value: Any, old: Any, new: Any) -> Any:
    """One value changed throughout, so that the parts still agree with each other."""
    if isinstance(value, dict):
        return {_everywhere(k, old, new): _everywhere(v, old, new) for k, v in value.items()}
    if isinstance(value, list):
        return [_everywhere(inner, old, new) for inner in value]
    return new if type(value) is type(old) and value == old else value


def _like(random: Random, value: Any, everything: list[tuple[Path, Any]]) -> Any:
    match value:
        case bool():
            return not value
        case int():
            return random.choice((value + 1, value - 1, value + 1, value - 1, 0, 0, *NUMBERS))
        case float():
            return random.choice((*FRACTIONS, value * 2, value / 2))
        case str() if re.match(r"\d{4}-\d\d-", value):
            return random.choice(DATES)
        case str():
            own = [text for _, text in everything if isinstance(text, str)]
            return random.choice(own if random.random() < 0.5 else TEXTS)
        case list():
            return random.choice(([], value[:1], value[::-1], value + copy.deepcopy(value)))
        case {"low": int(), "high": int()}:
            low, high = sorted(
                random.choice((0, 1, 2, 3, value["low"], value["high"])) for _ in "ab"
            )
            return {"low": low, "high": high}
        case dict():
            return random.choice(({}, None, dict.fromkeys(value)))
    return random.choice((*NUMBERS, *TEXTS, *FRACTIONS))


@cache
def _schema(name: str) -> jsonschema_rs.Draft202012Validator:
    return jsonschema_rs.Draft202012Validator(published_schema(name), validate_formats=True)


def change_within(random: Random, document: Any, donors: dict[Path, list[Any]], schema: str) -> Any:
    """A change that the schema still passes, if a few tries find one."""
    for _ in range(20):
        changed = change(random, document, donors)
        try:
            if changed != document and _schema(schema).is_valid(changed):
                break
        except ValueError:  # half a surrogate pair
            continue
    return changed


def change_table(random: Random, table: pa.Table) -> pa.Table:
    """One cell or column replaced, or rows dropped or repeated."""
    roll, rows = random.random(), table.num_rows
    if roll < 0.15 or not rows:
        kept = [random.randrange(rows) for _ in range(random.choice((0, 1, rows)) if rows else 0)]
        return table.take(pa.array(kept, pa.int64()))
    index = random.randrange(table.num_columns)
    name, column = table.column_names[index], table.column(index)
    if roll < 0.2:
        return table.remove_column(index) if table.num_columns > 1 else table
    kind = column.type
    if pa.types.is_timestamp(kind):
        kind, others = pa.timestamp(random.choice(("ms", "us", "ns"))), [0, -(2**63), 2**63 - 1]
        column = column.cast(pa.int64())
    elif pa.types.is_floating(kind):
        others = [*FRACTIONS, float("nan"), float("inf")]
    elif pa.types.is_integer(kind):
        kind, others = pa.int64(), [*NUMBERS, -1, 2**63 - 1]
    else:
        kind, others = pa.string(), [*TEXTS, "flag", "not_exposed", "timeout", "unsafe", "aborted"]
    values = column.to_pylist()
    new = random.choice(random.choice((values, others, others, [None])))
    for row in range(rows) if roll < 0.4 else [random.randrange(rows)]:
        values[row] = new
    return table.set_column(index, name, pa.array(values, kind))
