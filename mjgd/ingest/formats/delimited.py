"""CSV and TSV. Arrow reads each regular block; the csv module reads the rest, and finds faults."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from mjgd.ingest.cells import Cells
from mjgd.ingest.formats.base import BLOCK_BYTES, Batch
from mjgd.ingest.formats.content import Content
from mjgd.ingest.formats.grid import (
    SAMPLE_ROWS,
    TOTAL,
    Grid,
    Line,
    ParsedRows,
    find_header,
    is_blank,
)
from mjgd.model.errors import InputError, LimitError
from mjgd.model.limits import Limits
from mjgd.model.source import Source
from mjgd.tensors.arrays import TEXT, to_arrow, whole
from mjgd.tensors.threads import in_parallel

_DELIMITERS = ",\t;|"
_LONGEST_CELL = 2**31 - 1
_SAMPLE_BYTES = 2**24
_WIDEST_FOR_ARROW = 2**15  # it takes kilobytes for each column


class _IrregularError(Exception):
    """Arrow and the csv module might read this block differently."""


class Delimited(Grid):
    def __init__(
        self, content: Content, source: Source, wanted: Sequence[str], notes: list[str]
    ) -> None:
        content.require_short_lines()
        self._limits = Limits.in_force()
        csv.field_size_limit(_LONGEST_CELL)
        self._content = content
        self._quoted = True
        with content.lines() as text:
            opening = text.readline(4096)
        if "\0" in opening:
            fix = "Give CSV, TSV, JSON, JSON Lines, Parquet or a workbook, plain or gzipped."
            raise InputError("this is not a text file", place=content.name, fix=fix)
        hinted = re.fullmatch(r'"?sep=(.)"?\s*', opening, re.ASCII)
        stated = source.delimiter or (hinted[1] if hinted else "")
        options = []
        for delimiter in stated or _DELIMITERS:
            sample = self._sample(delimiter, SAMPLE_ROWS + (source.header_row or 0))
            sample = sample[1:] if hinted else sample
            if found := find_header(sample, wanted, source.header_row):
                options.append((*found, delimiter, sample))
                if len(wanted) > 1 and found[0][0] == len(wanted):
                    break
        if not options:
            fix = "Give a file with a header and a row for each item."
            raise InputError("the file has no header", place=content.name, fix=fix)
        _, header, self._delimiter, sample = max(options, key=lambda option: option[0])
        super().__init__(content.name, header, notes)
        self._header_end = header[0] + len(re.findall("\r\n|\r|\n", ",".join(header[1])))
        self.note_titles(sample)
        # A separator may end the header, or every row, without making a field.
        below = (row for number, row in sample if number > header[0] and not is_blank(row))
        self._width = len(next(below, self.header))
        # Ids are exact, so spaces are dropped only where the header shows them to be padding.
        with content.lines() as text:
            line = next(islice(text, self.header_line - 1, None))
        unquoted = re.sub('"[^"]*"', "x", line)
        self._padded = f"{self._delimiter} " in unquoted and self._delimiter != " "

    def _sample(self, delimiter: str, rows: int) -> list[Line]:
        def opening(lines: Iterable[str]) -> Iterator[str]:
            """An open quote would make one cell of the whole file."""
            size = 0
            for line in lines:
                yield line
                if (size := size + len(line)) > _SAMPLE_BYTES:
                    return

        sample, start = [], 1
        with self._content.lines() as text:
            padded = delimiter != " "
            reader = csv.reader(opening(text), delimiter=delimiter, skipinitialspace=padded)
            for row in islice(reader, rows):
                sample.append((start, row))
                start = reader.line_num + 1
        return sample

    def lines(self) -> Iterator[Line]:
        with self._content.lines() as text:
            yield from self._rows(islice(text, self._header_end, None), self._header_end)

    @cached_property
    def _doubled(self) -> bool:
        """On Windows, Python's csv module writes \\r\\r\\n unless the file has newline=""."""
        return b"\r\r\n" in self._content.head(BLOCK_BYTES)

    def _rows(self, lines: Iterable[str], before: int) -> Iterator[Line]:
        """The rows in some lines, which `before` others precede."""
        start, size = before + 1, 0

        def measured(line: str) -> str:
            nonlocal size
            if (size := size + len(line)) > self._limits.record_bytes:
                place, advice = f"{self.name}, line {start}", "A quote may have been left open. "
                self._limits.refuse("record_bytes", place, advice)
            return self._tidy(line)

        reader = csv.reader(
            map(measured, lines),
            delimiter=self._delimiter,
            skipinitialspace=self._padded,
            quoting=csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE,
            strict=True,
        )
        try:
            for row in reader:
                if row or not self._doubled:
                    yield start, row if self._quoted else list(map(_unquoted, row))
                start, size = before + reader.line_num + 1, 0
        except csv.Error as error:
            raise _QuoteError(
                f"a quoted cell in this row is not closed properly ({error})",
                place=f"{self.name}, line {start}",
                fix='Close the quote, and write each " inside a quoted cell as "".',
            ) from None

    def _tidy(self, line: str) -> str:
        """Remove spaces after a closing quote, which the csv module refuses."""
        if '" ' not in line or self._delimiter == " ":
            return line
        return re.sub(rf'(?<!")((?:"")*") +(?=[{re.escape(self._delimiter)}\r\n]|$)', r"\1", line)

    def read(self, wanted: Sequence[str], numeric: Set[str] = frozenset()) -> Batch:
        if self._quoted and (positions := self.positions(wanted)):
            try:
                return self.read_lines(positions, self._lines_by_block(positions))
            except LimitError:
                raise
            except (_IrregularError, InputError):
                pass  # read it all with the csv module, which names the line of a fault
        if self._delimiter == "\t" and self._quoted:
            self._quoted = not self._has_stray_quotes()
        try:
            return super().read(wanted)
        except InputError as error:
            # Many writers of TSV never quote, and people type a space before a quote.
            is_open = isinstance(error, _QuoteError | LimitError)
            self._quoted = not (self._delimiter == "\t" and is_open)
            self._padded = self._padded or self._quoted
            with suppress(InputError):
                return super().read(wanted)
            raise

    def _has_stray_quotes(self) -> bool:
        """Whether a quote runs past the end of its line, though every line is a whole row.

        Both readings are then TSV. Lines are rows if those that the quotes would swallow look
        like the others.
        """
        opened = None
        with self._content.lines() as text:
            for number, line in islice(enumerate(text, 1), self._header_end, None):
                if line.strip() and line.count("\t") != len(self.header) - 1:
                    return False
                opened = opened or (number if line.count('"') % 2 else None)
        if not opened:
            return False
        try:
            near = [row for at, row in self.lines() if row and abs(at - opened) < SAMPLE_ROWS]
            stray = _swallows_rows(near)
        except (_QuoteError, LimitError):
            stray = True
        reading = "each line was read as a row" if stray else "a cell was read as spanning lines"
        self.notes.append(f"{self.name}, line {opened}: a quote opens here, and {reading}.")
        return stray

    def _lines_by_block(self, positions: dict[str, int]) -> Iterator[Line]:
        before = self._header_end
        named = max(index for index, name in enumerate(self.header) if name) + 1
        for block, count, batch in in_parallel(partial(self._try, positions), self._blocks()):
            if batch:
                yield before + 1, ParsedRows(batch, self._width, named)
            elif self._delimiter == "\t" and b'"' in block:
                raise _IrregularError  # whether quotes count is decided for the whole file
            else:
                yield from self._rows(io.StringIO(block.decode(), newline=""), before)
            before += count

    def _try(self, positions: dict[str, int], block: bytes) -> tuple[bytes, int, Batch | None]:
        """A block, its number of lines, and its columns if it is regular."""
        count = block.count(b"\n")
        if b"\r" in block:
            count += block.count(b"\r") - block.count(b"\r\n")
        try:
            return block, count, self._parse(positions, block)
        except (_IrregularError, pa.ArrowInvalid):
            return block, count, None

    def _blocks(self) -> Iterator[bytes]:
        """Whole rows: a block ends at a line end that is outside quotes."""
        with self._content.open() as stream:
            for _ in range(self._header_end):
                if b"\r" in stream.readline().rstrip(b"\r\n"):
                    raise _IrregularError
            while block := stream.read(BLOCK_BYTES) + stream.readline():
                parts, quotes = [block], block.count(b'"') if b'"' in block else 0
                size = len(block)
                while quotes % 2 and (line := stream.readline()):
                    parts.append(line)
                    quotes += line.count(b'"')
                    if (size := size + len(line)) > _SAMPLE_BYTES:
                        raise _IrregularError
                yield b"".join(parts)

    def _parse(self, positions: dict[str, int], block: bytes) -> Batch:
        if b'"' in block and not self._well_quoted(block):
            raise _IrregularError
        last = block[-4096:].rstrip(b'\r\n ",;|\t').rpartition(b"\n")[2]
        if TOTAL.match(last.decode(errors="ignore").lstrip('" ')):
            raise _IrregularError
        if not max(positions.values()) < self._width <= _WIDEST_FOR_ARROW:
            raise _IrregularError
        names = [str(index) for index in range(self._width)]
        extra = names[len(self.header) :]
        used = [*(names[index] for index in set(positions.values())), *extra]
        table = arrow_csv.read_csv(
            pa.BufferReader(block),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
            arrow_csv.ParseOptions(delimiter=self._delimiter, newlines_in_values=True),
            arrow_csv.ConvertOptions(
                include_columns=used, column_types=dict.fromkeys(used, TEXT), check_utf8=False
            ),
        )
        # Arrow skips empty lines, which matter in a lone column, and joins lines between quotes.
        doubtful = len(names) == 1 or (self._delimiter == "\t" and b'"' in block)
        if doubtful and len(table) < block.count(b"\n") + (not block.endswith(b"\n")):
            raise _IrregularError
        cells, blank, header = {}, np.ones(len(table), bool), np.ones(len(table), bool)
        for name, index in positions.items():
            column = Cells.from_arrow(whole(table[names[index]]))
            if self._padded:
                column = Cells(pc.ascii_ltrim(column.texts, " "), column.codes)
            cells[name] = column
            if blank.any():
                blank &= column.blank()
            if header.any():
                header &= column.equals(self.header[index])
        overflows = any(pc.max(pc.binary_length(table[name])).as_py() for name in extra)
        if not len(table) or blank.any() or header.any() or overflows:
            raise _IrregularError
        return Batch(len(table), cells)

    def _well_quoted(self, block: bytes) -> bool:
        """Whether all quotes close. Arrow would take the rows after an open one as one cell."""
        ends = rf"\x{ord(self._delimiter):02x}\r\n"
        cell = rf'(?:"(?:[^"]|"")*"|[^"{ends}]*)'
        buffers = [None, to_arrow(np.array([0, len(block)])).buffers()[1], pa.py_buffer(block)]
        data = pa.Array.from_buffers(pa.large_binary(), 1, buffers)
        return bool(pc.match_substring_regex(data, rf"\A{cell}(?:[{ends}]{cell})*\z")[0].as_py())


def _swallows_rows(rows: list[list[str]]) -> bool:
    """Whether the lines inside quoted cells have mostly the values of rows, digits apart."""

    def shape(cell: str) -> str:
        return re.sub(r"\d+", "0", cell.strip())

    shapes = [set(map(shape, column)) for column in zip(*rows, strict=False)]
    telling = [len(found) <= max(2, len(rows) // 2) for found in shapes]
    alike = [
        shape(cell) in shapes[column]
        for row in rows
        for at, text in enumerate(row)
        if "\n" in text
        for number, line in enumerate(text.split("\n"))
        for column, cell in enumerate(line.split("\t"), 0 if number else at)
        if column != at and column < len(shapes) and telling[column]
    ]
    return bool(alike) and 2 * sum(alike) >= len(alike)


def _unquoted(cell: str) -> str:
    """Remove R's quoting, which escapes an inner quote with a backslash."""
    return cell[1:-1].replace('\\"', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


class _QuoteError(InputError):
    """The quotes of a row do not pair up."""
