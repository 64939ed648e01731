"""The memory that a Parquet file takes to read, checked against the limits beforehand."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mjgd.model.limits import Limits
from mjgd.packet.parquet.footer import Footer
from mjgd.packet.parquet.pages import (
    DICTIONARY,
    INDEXED,
    LENGTHS_FIRST,
    PREFIXED,
    PageHeader,
    check_deltas,
    pages,
)
from mjgd.tensors.arrays import numbers, text_offsets
from mjgd.tensors.rows import BATCH_ROWS

_BATCH_BYTES = 32 * 2**20
# Text no longer than this cannot make a batch large, so it need not be measured.
_SHORT = _BATCH_BYTES // BATCH_ROWS
_BYTES_FOR_AN_ENTRY = 32  # what Arrow keeps for a dictionary's entry, beside its text
_FEW_WORDS_BYTES = 2**16
_FEWEST_MEASURED = 64  # rows at once; fewer would take too long


@dataclass
class _Chunk:
    """One column of one row group."""

    group: int
    column: int
    rows: int
    pages: list[PageHeader]

    def __post_init__(self) -> None:
        self.size = sum(page.size for page in self.pages)
        self.encodings = {page.encoding for page in self.pages} - {DICTIONARY}
        self.dictionaries = [page for page in self.pages if page.encoding == DICTIONARY]
        self.dictionary_bytes = sum(
            page.size + page.values * _BYTES_FOR_AN_ENTRY for page in self.dictionaries
        )

    @property
    def all_indexed(self) -> bool:
        return self.encodings.issubset(INDEXED)

    @property
    def suits_dictionary(self) -> bool:
        """Whether Arrow can read it as one dictionary, which it copies into every batch."""
        small = self.size <= _BATCH_BYTES and self.encodings.isdisjoint((LENGTHS_FIRST, PREFIXED))
        return self.all_indexed or small


class Expansion:
    """A plan to read flat columns in bounded memory. Raises ValueError on false metadata.

    `used` is what the limits have counted so far, in this file and others of its packet.
    `plain` names the text columns that are not wanted as dictionaries.
    """

    def __init__(
        self,
        data: pa.Buffer,
        checked_footer: Footer,
        columns: Collection[int],
        *,
        plain: Collection[str],
        limits: Limits,
        used: Counter[str],
        name: str,
    ) -> None:
        footer, self._places = checked_footer
        self._data, self._footer, self._limits = data, footer, limits
        self._used, self._name = used, name
        self._stored = 0
        self._count("row_groups", footer.num_row_groups)
        limits.require("pages", used["pages"] + footer.num_row_groups * len(columns), name)
        self.dictionaries: list[str] = []  # the text columns to read as such
        self.few_words: list[str] = []  # the other text columns that are quicker to read as such
        self.text_bytes: Counter[str] = Counter()  # at most, of each text column in memory
        self._held_bytes: Counter[int] = Counter()  # by row group
        self._width: Counter[int] = Counter()  # of a row's text, by row group
        groups = [(n, footer.row_group(n).num_rows) for n in range(footer.num_row_groups)]
        # A writer can ask for a dictionary whatever the reader wants.
        arrow = (
            footer.schema.to_arrow_schema() if b"ARROW:schema" in (footer.metadata or ()) else ()
        )
        forced = {field.name for field in arrow if pa.types.is_dictionary(field.type)}
        for index in columns:
            column = footer.schema.column(index)
            chunks = [self._chunk(group, rows, index) for group, rows in groups if rows]
            if column.physical_type != "BYTE_ARRAY":
                for chunk in chunks:
                    self._width[chunk.group] += max(column.length, 0)
            elif column.name in forced or (
                column.name not in plain and all(chunk.suits_dictionary for chunk in chunks)
            ):
                self.dictionaries.append(column.name)
                self.text_bytes[column.name] = sum(map(self._as_dictionary, chunks))
                if column.name in plain:  # the caller will decode every row
                    self.text_bytes[column.name] = sum(map(self._as_text, chunks))
            else:
                self.text_bytes[column.name] = sum(map(self._as_text, chunks))
                if all(c.all_indexed and c.dictionary_bytes <= _FEW_WORDS_BYTES for c in chunks):
                    self.few_words.append(column.name)

    def batch_rows(self, groups: Collection[int], most: int = BATCH_ROWS) -> int:
        width = max((self._width[group] for group in groups), default=0)
        return max(1, min(most, _BATCH_BYTES // max(width, 1)))

    def _count(self, limit: str, more: int) -> None:
        self._used[limit] += more
        self._limits.require(limit, self._used[limit], self._name)

    def _hold(self, chunk: _Chunk, size: int) -> None:
        self._held_bytes[chunk.group] += size
        self._limits.require("page_bytes", self._held_bytes[chunk.group], self._name)

    def _chunk(self, group: int, rows: int, column: int) -> _Chunk:
        start, stored, values, codec = self._places[group][column]
        self._stored += stored
        if min(start, stored) < 0 or max(start + stored, self._stored) > len(self._data):
            raise ValueError("its columns overlap, or do not fit in the file")
        if values != rows:
            raise ValueError("its footer gives two numbers of rows")
        found, room = [], self._limits.pages - self._used["pages"]
        data = memoryview(self._data).cast("B")[start : start + stored]
        for page in pages(data, rows):
            found.append(page)
            if len(found) > room:
                self._limits.refuse("pages", self._name)
        chunk = _Chunk(group, column, rows, found)
        self._count("pages", len(found))
        self._count("unpacked_bytes", chunk.size)
        self._hold(chunk, chunk.dictionary_bytes + max(map(_decoded_size, found)))
        if chunk.encodings & {LENGTHS_FIRST, PREFIXED}:
            nullable = self._footer.schema.column(column).max_definition_level > 0
            check_deltas(data, rows, codec=codec, nullable=nullable)
        return chunk

    def _as_dictionary(self, chunk: _Chunk) -> int:
        size = sum(page.size for page in chunk.pages if page.encoding not in INDEXED)
        self._hold(chunk, 0 if chunk.all_indexed else size)
        self._width[chunk.group] += size // chunk.rows  # a batch may span row groups
        copies = size * -(-chunk.rows // BATCH_ROWS)
        self._count("unpacked_bytes", copies - size)
        return copies

    def _as_text(self, chunk: _Chunk) -> int:
        """Bound the chunk's text from its headers, and measure it where they leave it open."""
        plain = [p for p in chunk.pages if p.encoding not in (DICTIONARY, *INDEXED) and p.values]
        width = max((-(-page.size // page.values) for page in plain), default=0)
        indexed = sum(page.values for page in chunk.pages if page.encoding in INDEXED)
        longest = self._longest_entry(chunk) if indexed else 0
        total = chunk.size + indexed * longest
        if PREFIXED in chunk.encodings or longest > _SHORT:
            # Each of these strings can be as long as its page, and be stored in no bytes at all.
            bound = max([longest, *(p.size if p.encoding == PREFIXED else width for p in plain)])
            self._limits.require("page_bytes", bound * _FEWEST_MEASURED, self._name)
            rows = min(BATCH_ROWS, max(_FEWEST_MEASURED, _BATCH_BYTES // max(bound, 1)))
            total, longest = self._measured(chunk, rows)
        self._width[chunk.group] += max(width, longest)
        return total

    def _longest_entry(self, chunk: _Chunk) -> int:
        bound = sum(page.size for page in chunk.dictionaries)
        first = next(p for p in chunk.pages if p.encoding != DICTIONARY and p.values)
        if bound <= _SHORT or first.encoding not in INDEXED:
            return bound
        # The first row comes with the whole dictionary.
        if (row := next(self._read(chunk, 1, as_dictionary=True), None)) is None:
            raise ValueError("it does not hold the rows that its footer lists")
        entries = getattr(row, "dictionary", ())
        return longest_text(entries) if len(entries) else bound

    def _measured(self, chunk: _Chunk, rows: int) -> tuple[int, int]:
        total = longest = 0
        quick = chunk.all_indexed
        for array in self._read(chunk, chunk.rows if quick else rows, as_dictionary=quick):
            if pa.types.is_dictionary(array.type):
                lengths = np.pad(_lengths(array.dictionary), (0, 1))
                lengths = lengths.take(numbers(array.indices, null=-1), mode="wrap")
            else:
                lengths = _lengths(array)
            longest, size = max(longest, int(lengths.max())), int(lengths.sum(dtype=np.int64))
            self._limits.require("string_bytes", longest, self._name)
            self._count("unpacked_bytes", size)
            total += size
        return total, longest

    def _read(self, chunk: _Chunk, rows: int, *, as_dictionary: bool) -> Iterator[pa.Array]:
        file = pq.ParquetFile(
            pa.BufferReader(self._data),
            metadata=self._footer,
            read_dictionary=[chunk.column] if as_dictionary else None,
            pre_buffer=False,
        )
        rows = min(rows, BATCH_ROWS)
        batches = file.reader.iter_batches(rows, [chunk.group], [chunk.column], use_threads=False)
        for batch in batches:
            yield getattr(batch[0], "storage", batch[0])


def _decoded_size(page: PageHeader) -> int:
    """A page's bytes, with the lengths that some encodings unpack all at once."""
    return page.size + (8 * page.values if page.encoding in (LENGTHS_FIRST, PREFIXED) else 0)


def _lengths(text: pa.Array) -> np.ndarray[Any, Any]:
    if text.type not in (pa.string(), pa.binary()):
        text = text.cast(pa.binary())
    return np.diff(text_offsets(text))


def longest_text(text: pa.Array) -> int:
    return int(_lengths(text).max()) if len(text) else 0
