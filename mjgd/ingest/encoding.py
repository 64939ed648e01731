"""Users' text is UTF-8, with or without a byte-order mark, or in the `encoding` that they state."""

import re
import zlib
from collections.abc import Iterable

from mjgd.model.errors import InputError

# Stands for bytes that could not be decoded, which are a fault only where they are read. It ends
# in a noncharacter, so it differs from the replacement characters that a sound file may hold.
STRAY = "\ufffd\ufdd0"
_SURROGATES = re.compile("[\ud800-\udfff]+")
_MARKED = re.compile(STRAY + "[0-9a-f]{0,8}")


class EncodingError(InputError):
    """Text that is not in the encoding that it was read in. `example` is one to suggest."""

    def __init__(self, problem: str, *, place: str | None = None, example: str = "cp1252") -> None:
        self.example = example
        fix = (
            f"Save it as UTF-8, or give its encoding, such as --encoding {example}. In a recipe, "
            f'add encoding = "{example}" to its [[source]].'
        )
        super().__init__(problem, place=place, fix=fix)


def mark_stray(text: str) -> str:
    """Put STRAY for each run of escaped bytes, and a checksum, so that unlike texts stay unlike."""

    def mark(run: re.Match[str]) -> str:
        return f"{STRAY}{zlib.crc32(run[0].encode(errors='surrogatepass')):08x}"

    return _SURROGATES.sub(mark, text)


def replace_stray(text: str, mark: str) -> str:
    return _MARKED.sub(mark, text)


def stray_bytes(what: str, place: str | None = None, encoding: str | None = None) -> EncodingError:
    return EncodingError(f"{what} has bytes that are not {encoding or 'UTF-8'}", place=place)


def require_decoded_keys(name: str, keys: Iterable[object]) -> None:
    """Refuse to take a name for absent from an object in which a key with stray bytes may be it."""
    if not name.isascii() and any(STRAY in str(key) for key in keys):
        raise stray_bytes(f"a key that may be {name!r}")


def decode_utf8(data: bytes, name: str) -> str:
    """The text of a recipe, a policy or a key, for which no other encoding can be stated."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        place, fix = f"{name}, line {line}", "Save the file again, with UTF-8 as its encoding."
        raise InputError("this is not UTF-8 text", place=place, fix=fix) from None
