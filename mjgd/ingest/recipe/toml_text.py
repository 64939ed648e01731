"""Write TOML values and comments, with users' text escaped."""

import textwrap
from collections.abc import Mapping
from typing import Any

import tomli_w

_WIDTH = 98


def _escaped(text: str) -> str:
    """The text with unprintable characters escaped, since they could end or hide a line."""
    return "".join(
        c if c.isprintable() else f"\\u{ord(c):04X}" if ord(c) < 2**16 else f"\\U{ord(c):08X}"
        for c in text
    )


def toml(value: Any) -> str:
    """A value on one line, which can be marked as a comment. tomli-w spreads a list or a table."""
    if isinstance(value, dict):
        pairs = ", ".join(assignment(*pair) for pair in _filled(value).items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml, value))}]"
    return document({"value": value})[0].removeprefix("value = ")


def assignment(key: str, value: Any) -> str:
    return document({key: 0})[0].removesuffix("0") + toml(value)


def document(tables: Mapping[str, Any]) -> list[str]:
    """The lines of a whole file, without its empty tables."""
    stated = {name: value for name, value in _filled(tables).items() if value not in ([], {})}
    text = tomli_w.dumps(stated, indent=2)
    return [_escaped(line) for line in text.replace("\t", "\\t").split("\n")[:-1]]


def _filled(value: Any) -> Any:
    """A value without None, which TOML lacks, and with any lone surrogate spelt out."""
    if isinstance(value, Mapping):
        return {_filled(key): _filled(part) for key, part in value.items() if part is not None}
    if isinstance(value, list | tuple):
        return list(map(_filled, value))
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def prose(text: str, indent: str = "") -> list[str]:
    """Wrapped comment lines. They start with `##`; a single `#` marks a key to fill in."""
    start = f"## {indent}"
    return textwrap.wrap(
        _escaped(text), _WIDTH, initial_indent=start, subsequent_indent=start + indent
    )
