"""Split JSON objects into the texts of their members, which takes a tenth as long as parsing."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from mjgd.ingest.nested import from_json
from mjgd.tensors.arrays import count_byte

_CHUNK_BYTES = 2**15  # the values of a larger one do not stay in the processor's cache
_MOST_KEYS = 100


@dataclass(frozen=True)
class Split:
    """Some objects, as the text of each member by its key. An absent member's text is empty."""

    size: int
    texts: dict[str, Sequence[Any]]

    def __len__(self) -> int:
        return self.size


class ListParser:
    """Parses the text of a JSON list. After `whole` entries, it splits those with no new key."""

    def __init__(self, whole: float = math.inf) -> None:
        self.whole = whole
        self._keys: dict[str, Any] = {}
        self._rewritten = bytearray()

    @property
    def chunk_bytes(self) -> int:
        """How much text to give it at once."""
        return _CHUNK_BYTES if self.whole > 0 else 8 * _CHUNK_BYTES

    def __call__(self, text: bytes) -> list[Any] | Split:
        """ValueError unless the text is strict JSON, with no repeated key in what is parsed."""
        if self.whole <= 0 and (objects := self._split(text)):
            return objects
        values: list[Any] = from_json(text)
        self.whole -= len(values)
        for value in values if self.whole < math.inf else ():
            self._keys |= dict.fromkeys(value if isinstance(value, dict) else ())
        if len(self._keys) > _MOST_KEYS:
            self.whole = math.inf
        return values

    def _split(self, text: bytes) -> Split | None:
        import msgspec

        with suppress(ValueError, RecursionError):
            objects = _decoder(tuple(self._keys)).decode(text)
            # msgspec drops a new key, and all but the last of a repeated one, with their quotes.
            msgspec.json.Encoder().encode_into(objects, self._rewritten)
            if count_byte(self._rewritten, b'"') == count_byte(text, b'"'):
                columns = zip(*map(msgspec.structs.astuple, objects), strict=True)
                return Split(len(objects), dict(zip(self._keys, columns, strict=True)))
        return None


@lru_cache(maxsize=8)
def _decoder(keys: tuple[str, ...]) -> Any:
    import msgspec

    names = {f"member{number}": key for number, key in enumerate(keys)}
    members = [(name, msgspec.Raw, msgspec.Raw()) for name in names]
    kind = msgspec.defstruct("Object", members, rename=names, omit_defaults=True, gc=False)
    return msgspec.json.Decoder(list[kind])  # type: ignore[valid-type]
