"""CSV and TSV. Arrow reads each regular block; the csv module reads the rest, and finds faults."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from mjgd.ingest.cells import Cells
from mjgd.ingest.formats.base import Batch
from mjgd.ingest.formats.content import Content, line_ends
from mjgd.ingest.formats.grid import (
    SAMPLE_ROWS,
    Grid,
    Line,
    ParsedRows,
    find_header,
    is_blank,
)
from mjgd.ingest.formats.totals import TOTAL
from mjgd.model.errors import InputError
from mjgd.model.source import Source
from mjgd.tensors.arrays import TEXT, text_array, whole
from mjgd.tensors.threads import in_parallel

_DELIMITERS = ",\t;|"
_LINE_END = re.compile(r"[\r\n]+")
_LONGEST_CELL = 2**31 - 1
_SAMPLE_BYTES = 2**24
_WIDEST_FOR_ARROW = 2**15  # it takes kilobytes for each column


class _Block(NamedTuple):
    line: int  # the number of its first
    data: bytes
    batch: Batch | None  # its columns, if it starts a row and Arrow reads it as the csv module does


class Delimited(Grid):
    content: Content

    def __init__(
        self, content: Content, source: Source, wanted: Sequence[str], notes: list[str]
    ) -> None:
        csv.field_size_limit(_LONGEST_CELL)
        self.content, self._quoted, self._spans_lines = content, True, False
        hinted = re.fullmatch(r'"?sep=(.)"?\s*', next(self._text_lines()), re.ASCII)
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
        self._header_end = header[0] + line_ends(",".join(header[1]).encode())
        self.check_titles(sample, source.header_row)
        # A separator may end the header, or every row, without making a field.
        below = (row for number, row in sample if number > header[0] and not is_blank(row))
        self._width = len(next(below, self.header))
        # Ids are exact, so spaces are dropped only where the header shows them to be padding.
        line = next(islice(self._text_lines(), self.header_line - 1, None))
        unquoted = re.sub('"[^"]*"', "x", line)
        self._padded = f"{self._delimiter} " in unquoted and self._delimiter != " "
        # On Windows, Python's csv module writes \r\r\n unless the file has newline="".
        self._doubled = b"\r\r\n" in content.opening

    def _text_lines(self) -> Iterator[str]:
        return chain.from_iterable(_lines(data) for _, data in self.content.blocks())

    def _sample(self, delimiter: str, rows: int) -> list[Line]:
        def opening() -> Iterator[str]:
            """An open quote would make one cell of the whole file."""
            size = 0
            for line in self._text_lines():
                yield line
                if (size := size + len(line)) > _SAMPLE_BYTES:
                    return

        sample, start = [], 1
        reader = csv.reader(opening(), delimiter=delimiter, skipinitialspace=delimiter != " ")
        for row in islice(reader, rows):
            sample.append((start, row))
            start = reader.line_num + 1
        return sample

    def read(self, wanted: Sequence[str]) -> Batch:
        positions = self.positions(wanted)
        with self.content.encoding_advised():
            try:
                batch = self.read_lines(positions, self.lines(positions))
            except InputError:
                # Many writers of TSV never quote, and people type a space before a quote.
                self._quoted = self._delimiter != "\t"
                self._padded = self._padded or self._quoted
                with suppress(InputError):
                    return self.read_lines(positions, self.lines(positions))
                raise
        if self._delimiter == "\t" and self._quoted and self._spans_lines:
            self._refuse_doubtful_quotes()
        return batch

    def _refuse_doubtful_quotes(self) -> None:
        """Refuse a quote that spans lines which could each be a row, and look like the others."""
        tabs = max(index for index, name in enumerate(self.header) if name)
        rows = (line for line in self.lines() if len(line[1]) > tabs)
        earlier, noted = list[Line](), list[str]()
        while batch := list(islice(rows, SAMPLE_ROWS)):
            doubtful = [(number, row) for number, row in batch if _spans_rows(row, tabs)]
            shapes = _usual_shapes([row for _, row in earlier + batch]) if doubtful else {}
            for number, row in doubtful:
                place = f"{self.name}, line {number}"
                if _swallows_rows(row, tabs, shapes):
                    problem = (
                        "a quote opens here, and the lines up to its end could be one cell or rows"
                    )
                    fix = """If they are rows, put this cell in quotes, with each " in it as "". """
                    fix += "Otherwise save the file as CSV."
                    raise InputError(problem, place=place, fix=fix)
                noted.append(f"{place}: a quote opens here, and a cell was read as spanning lines.")
            earlier = batch
        self.notes += noted[:1]

    def lines(self, positions: dict[str, int] | None = None) -> Iterator[Line]:
        """With `positions`, the rows of a regular block come as one ParsedRows of those fields."""

        def parsed(block: tuple[int, bytes]) -> _Block:
            line, data = block
            if (above := self._header_end - line + 1) > 0:
                line, data = line + above, b"".join(data.splitlines(keepends=True)[above:])
            return _Block(line, data, self._with_arrow(positions, data) if positions else None)

        named = max(index for index, name in enumerate(self.header) if name) + 1
        blocks = in_parallel(parsed, self.content.blocks(quote='"'))
        for block in blocks:
            if block.batch:
                yield block.line, ParsedRows(block.batch, self._width, named)
            else:
                yield from self._with_csv_module(block, blocks)

    def _with_csv_module(self, block: _Block, later: Iterator[_Block]) -> Iterator[Line]:
        """The rows of a block, and of later ones while a quoted cell runs into the next."""
        start, size = block.line, 0  # of the row that is being read

        def lines() -> Iterator[str]:
            nonlocal size
            current: _Block | None = block
            while current:
                for line in _lines(current.data):
                    self._spans_lines |= size > 0
                    if (size := size + len(line)) > self.content.limits.record_bytes:
                        place = f"{self.name}, line {start}"
                        advice = "A quote may have been left open. "
                        self.content.limits.refuse("record_bytes", place, advice)
                    yield self._tidy(line)
                current = next(later, None) if size else None

        reader = csv.reader(
            lines(),
            delimiter=self._delimiter,
            skipinitialspace=self._padded,
            quoting=csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE,
            strict=True,
        )
        try:
            for row in reader:
                if row or not self._doubled:
                    yield start, row if self._quoted else list(map(_unquoted, row))
                start, size = block.line + reader.line_num, 0
        except csv.Error as error:
            raise InputError(
                f"a quoted cell in this row is not closed properly ({error})",
                place=f"{self.name}, line {start}",
                fix='Close the quote, and write each " inside a quoted cell as "".',
            ) from None

    def _tidy(self, line: str) -> str:
        """Remove spaces after a closing quote, which the csv module refuses."""
        if '" ' not in line or self._delimiter == " ":
            return line
        return re.sub(rf'(?<!")((?:"")*") +(?=[{re.escape(self._delimiter)}\r\n]|$)', r"\1", line)

    def _with_arrow(self, positions: dict[str, int], block: bytes) -> Batch | None:
        """None if a row may be blank, ragged, a header or a total, or a quote is in doubt."""
        last = block[-4096:].rstrip(b'\r\n ",;|\t').replace(b"\r", b"\n").rpartition(b"\n")[2]
        if (
            (b'"' in block and not (self._quoted and self._is_well_quoted(block)))
            or TOTAL.match(last.decode(errors="ignore").lstrip('" '))
            or not max(positions.values()) < self._width <= _WIDEST_FOR_ARROW
        ):
            return None
        names = [str(index) for index in range(self._width)]
        extra = names[len(self.header) :]
        used = [*(names[index] for index in set(positions.values())), *extra]
        reading = arrow_csv.ReadOptions(use_threads=False, block_size=len(block) + 1)
        reading.column_names = names
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(block),
                reading,
                arrow_csv.ParseOptions(delimiter=self._delimiter, newlines_in_values=True),
                arrow_csv.ConvertOptions(
                    include_columns=used, column_types=dict.fromkeys(used, TEXT), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None
        # Arrow skips empty lines, which matter in a lone column, and joins lines between quotes.
        doubtful = len(names) == 1 or (self._delimiter == "\t" and b'"' in block)
        if doubtful and len(table) < len(block.splitlines()):
            return None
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
        is_regular = len(table) and not (blank.any() or header.any() or overflows)
        return Batch(len(table), cells) if is_regular else None

    def _is_well_quoted(self, block: bytes) -> bool:
        """Whether all quotes close. Arrow would take the rows after an open one as one cell."""
        ends = rf"\x{ord(self._delimiter):02x}\r\n"
        cell = rf'(?:"(?:[^"]|"")*"|[^"{ends}]*)'
        whole_block = rf"\A{cell}(?:[{ends}]{cell})*\z"
        return bool(pc.match_substring_regex(text_array([block.decode()]), whole_block)[0].as_py())


def _lines(block: bytes) -> Iterator[str]:
    return io.StringIO(block.decode(), newline="")


def _spans_rows(row: list[str], tabs: int) -> bool:
    """Whether a row of a TSV takes up several lines that have the `tabs` of a whole row."""
    return sum(line.count("\t") >= tabs for line in _LINE_END.split("\t".join(row))) > 1


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell.strip())


def _usual_shapes(rows: list[list[str]]) -> dict[int, set[str]]:
    """The values, digits apart, of each column that has few. Free text would show nothing."""
    shapes = (set(map(_shape, column)) for column in zip(*rows, strict=False))
    return {at: found for at, found in enumerate(shapes) if len(found) <= max(2, len(rows) // 2)}


def _swallows_rows(row: list[str], tabs: int, shapes: dict[int, set[str]]) -> bool:
    """Whether the lines inside a row's quoted cells have mostly the values of other rows."""
    alike = [
        _shape(cell) in shapes[column]
        for at, text in enumerate(row)
        if len(lines := _LINE_END.split(text)) > 1
        for number, line in enumerate(lines)
        if number in (0, len(lines) - 1) or line.count("\t") >= tabs
        for column, cell in enumerate(line.split("\t"), 0 if number else at)
        if column != at and column in shapes
    ]
    return bool(alike) and 2 * sum(alike) >= len(alike)


def _unquoted(cell: str) -> str:
    """Remove R's quoting, which escapes an inner quote with a backslash."""
    return cell[1:-1].replace('\\"', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell
