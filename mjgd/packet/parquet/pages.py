"""Parquet page headers. Arrow allocates by the sizes in these, not those in the footer."""

from collections.abc import Iterator
from typing import NamedTuple

from mjgd.packet.parquet.deltas import require_count, values_of
from mjgd.packet.parquet.thrift import DAMAGE, I32, STRUCT, Fields, ThriftReader

# Parquet's encodings. DICTIONARY is the dictionary itself, and its indices are INDEXED.
DICTIONARY, PLAIN, LENGTHS_FIRST, PREFIXED = -1, 0, 6, 7
INDEXED = (2, 8)

_DATA, _DICTIONARY, _DATA_V2 = 0, 2, 3
# By page type: the field with its own header, and that header's field for the encoding.
_DETAILS = {_DATA: (5, 2), _DICTIONARY: (7, 2), _DATA_V2: (8, 4)}


class PageHeader(NamedTuple):
    encoding: int
    values: int
    size: int  # in bytes, once unpacked


def pages(data: memoryview, values: int) -> Iterator[PageHeader]:
    """The pages of a column chunk that is said to hold `values`. Raises ValueError."""
    at, reader = 0, ThriftReader(data)
    while values > 0:
        try:
            fields, at = reader.struct(at)
            page, stored = _header(fields)
        except DAMAGE:
            raise ValueError("a page's header is damaged, or a page is missing") from None
        at += stored
        if min(stored, page.values, page.size) < 0 or at > len(data):
            raise ValueError("a page does not fit in its column")
        values -= 0 if page.encoding == DICTIONARY else page.values
        yield page
    if values:
        raise ValueError("its pages do not hold the rows that its footer lists")


def _header(fields: Fields) -> tuple[PageHeader, int]:
    """With the bytes that the page takes in the file."""
    kind, size, stored = fields[1, I32], fields[2, I32], fields[3, I32]
    own, encoding = _DETAILS[kind]
    details = fields[own, STRUCT]
    encoding = DICTIONARY if kind == _DICTIONARY else abs(details[encoding, I32])
    return PageHeader(encoding, details[1, I32], max(size, stored)), stored


def check_deltas(data: memoryview, values: int, *, codec: int, nullable: bool) -> None:
    """Check the value counts in the delta-encoded pages of a chunk known to fit in memory."""
    at = 0
    try:
        while values > 0:
            fields, at = ThriftReader(data).struct(at)
            page, stored = _header(fields)
            if page.encoding in (LENGTHS_FIRST, PREFIXED):
                kind = fields[1, I32]
                inside = values_of(
                    data[at : at + stored],
                    fields[2, I32],
                    fields[_DETAILS[kind][0], STRUCT],
                    version=2 if kind == _DATA_V2 else 1,
                    codec=codec,
                    nullable=nullable,
                )
                require_count(inside, page.values, prefixed=page.encoding == PREFIXED)
            at += stored
            values -= 0 if page.encoding == DICTIONARY else page.values
    except DAMAGE:
        raise ValueError("a page of delta-encoded text is damaged") from None
