"""The headers of a Parquet column's pages. Arrow allocates what they say, not the footer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mjgd.packet.thrift import DAMAGE, I32, STRUCT, Reader

# Parquet's encodings. DICTIONARY is the dictionary itself, and its indices are INDEXED.
DICTIONARY, PLAIN, LENGTHS_FIRST, PREFIXED = -1, 0, 6, 7
INDEXED = (2, 8)

_DATA, _DICTIONARY, _DATA_V2 = 0, 2, 3
# By page type: the field with its own header, and that header's field for the encoding.
_DETAILS = {_DATA: (5, 2), _DICTIONARY: (7, 2), _DATA_V2: (8, 4)}

_NUMBER = rb"[\x80-\xff]{0,4}+[\x00-\x7f]"
_SHORT_BYTES = b"|".join(rb"\x%02x.{%d}" % (size, size) for size in range(41))
_STATISTIC = rb"[\x11\x12]|[\x16\x26\x36]%b|[\x18\x28\x58](?:%b)" % (_NUMBER, _SHORT_BYTES)
# What most writers put before a data page. Matching it is several times quicker than parsing it.
_USUAL = re.compile(
    rb"\x15\x00\x15(N)\x15(N)(?:\x2c|\x15N\x1c)\x15(N)\x15([\x00\x04\x10])\x15N\x15N".replace(
        b"N", _NUMBER
    )
    + rb"(?:\x1c(?:%b){0,8}+\x00)?\x00\x00" % _STATISTIC,
    re.DOTALL,
)


class Page(NamedTuple):
    encoding: int
    values: int
    size: int  # in bytes, once unpacked


def pages(data: memoryview, values: int) -> Iterator[Page]:
    """The pages of a column chunk that is said to hold `values`. Raises ValueError."""
    at = 0
    while values > 0:
        try:
            page, stored, at = _usual_header(data, at) or _header(data, at)
        except DAMAGE:
            raise ValueError("a page's header is damaged, or a page is missing") from None
        at += stored
        if min(stored, page.values, page.size) < 0 or at > len(data):
            raise ValueError("a page does not fit in its column")
        values -= 0 if page.encoding == DICTIONARY else page.values
        yield page
    if values:
        raise ValueError("its pages do not hold the rows that its footer lists")


def _usual_header(data: memoryview, at: int) -> tuple[Page, int, int] | None:
    if not (usual := _USUAL.match(data, at)):
        return None
    size, stored, values, encoding = map(_signed, usual.groups())
    return Page(encoding, values, max(size, stored)), stored, usual.end()


def _header(data: memoryview, at: int) -> tuple[Page, int, int]:
    fields, at = Reader(data).struct(at)
    kind, size, stored = (fields[number, I32] for number in (1, 2, 3))
    own, encoding = _DETAILS[kind]
    details = fields[own, STRUCT]
    encoding = DICTIONARY if kind == _DICTIONARY else abs(details[encoding, I32])
    return Page(encoding, details[1, I32], max(size, stored)), stored, at


def _signed(text: bytes) -> int:
    value = 0
    for byte in text[::-1]:
        value = value << 7 | byte & 127
    return -1 if value >> 32 else (value >> 1) ^ -(value & 1)
