"""Split JSON objects into the texts of their members, which is much quicker than parsing."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from mjgd.ingest.nested import from_json
from mjgd.tensors.arrays import count_byte

_CHUNK_BYTES = 2**15  # the values of a larger one do not stay in the processor's cache
_MOST_KEYS = 100
_BETWEEN, _ABSENT = b"\0", b"\1"  # no JSON holds either


@dataclass(frozen=True)
class Split:
    """Some objects, with their members still as text."""

    size: int
    joined: dict[str, bytes]  # by key, the member of each object

    def __len__(self) -> int:
        return self.size

    def all_have(self, key: str) -> bool:
        return _ABSENT not in self.joined.get(key, _ABSENT)

    def texts(self, key: str) -> list[bytes]:
        """The member of each object, empty where it has none. If all are equal, only the first."""
        joined = self.joined[key].replace(_ABSENT, b"")
        first = joined[: (len(joined) + 1) // self.size - 1]
        is_constant = joined.endswith(first) and joined == _BETWEEN.join([first] * self.size)
        return [first] if is_constant else joined.split(_BETWEEN)


class ListParser:
    """Parses the text of a JSON list. After `whole` entries, it splits those with no new key."""

    def __init__(self, whole: float = math.inf) -> None:
        self.whole = whole
        self._keys: dict[str, Any] = {}

    @property
    def chunk_bytes(self) -> int:
        """How much text to give it at once."""
        return _CHUNK_BYTES if self.whole > 0 else 8 * _CHUNK_BYTES

    def __call__(self, text: bytes) -> list[Any] | Split:
        """ValueError unless the text is strict JSON, with no repeated key in what is parsed."""
        if self.whole <= 0 and (objects := _split(text, tuple(self._keys))):
            return objects
        values: list[Any] = from_json(text)
        self.whole -= len(values)
        for value in values if self.whole < math.inf else ():
            self._keys |= dict.fromkeys(value if isinstance(value, dict) else ())
        if len(self._keys) > _MOST_KEYS:
            self.whole = math.inf
        return values


def _split(text: bytes, keys: tuple[str, ...]) -> Split | None:
    from msgspec import DecodeError
    from msgspec.structs import astuple

    try:
        objects = _decoder(keys).decode(text)
    except (DecodeError, ValueError, RecursionError):
        return None
    columns = list(map(_BETWEEN.join, zip(*map(astuple, objects), strict=True)))
    # msgspec drops a new key, and all but the last of a repeated one, with their quotes.
    absent = sum(column.count(_ABSENT) for column in columns if _ABSENT in column)
    quotes = count_byte(b"".join(columns), b'"') + 2 * (len(keys) * len(objects) - absent)
    is_whole = quotes == count_byte(text, b'"')
    return Split(len(objects), dict(zip(keys, columns, strict=False))) if is_whole else None


@lru_cache(maxsize=8)
def _decoder(keys: tuple[str, ...]) -> Any:
    import msgspec

    names = {f"member{number}": key for number, key in enumerate(keys)}
    members = [(name, msgspec.Raw, msgspec.Raw(_ABSENT)) for name in names]
    kind = msgspec.defstruct("Object", members, rename=names, gc=False)
    return msgspec.json.Decoder(list[kind])  # type: ignore[valid-type]
