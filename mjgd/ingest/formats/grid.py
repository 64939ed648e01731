"""Rows of text under a header, as delimited files and workbooks both hold them."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import cast

from mjgd.ingest.cells import Cells
from mjgd.ingest.doubts import keeps_old_reading, refuse
from mjgd.ingest.formats.base import BATCH_ROWS, Batch, Reader, bounded
from mjgd.ingest.formats.totals import holds_totals, is_total
from mjgd.ingest.values import counted, find_field, lookalikes, one_field
from mjgd.model.errors import InputError

Line = tuple[int, list[str]]  # where a row starts, counted from 1, and its cells
SAMPLE_ROWS = 60
_FOOTER_FIX = "Add footer = true to skip that, or footer = false to count it (--footer)."


class ParsedRows(list[str]):
    """Filled rows of one width that are already columns. Among lines, they stand as one row."""

    def __init__(self, batch: Batch, width: int, named: int) -> None:
        super().__init__(["\0"] * named + [""] * (width - named))
        self.batch = batch


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip()


def find_header(
    sample: Sequence[Line], wanted: Sequence[str], stated: int | None
) -> tuple[tuple[int, int], Line] | None:
    """The row that names most of the wanted fields, or else the first that is about full.

    Returns a score too, by which to choose among delimiters or sheets.
    """
    lines = [line for line in sample if line[0] >= (stated or 0) and not is_blank(line[1])]
    if not lines:
        return None

    def filled(line: Line) -> int:
        return sum(bool(cell.strip()) for cell in line[1])

    def named(line: Line) -> int:
        return sum(bool(find_field(name, line[1])) for name in wanted)

    if stated:
        header = lines[0]
    else:
        usual = max(Counter(map(filled, lines)).items(), key=lambda pair: (pair[1], pair[0]))[0]
        # The header of an index column is empty.
        header = next(x for x in lines if filled(x) + (not x[1][0].strip()) >= usual)
        if (most := named(header)) < len(wanted):
            best = max(lines, key=named)
            header = best if named(best) > most else header
    width = len(header[1])
    alike = sum(len(row) == width > 1 for number, row in lines if number >= header[0])
    return (named(header), alike * 1000 // len(lines) * 1000 + min(width, 999)), header


class Grid(Reader):
    unit = "line"

    def __init__(self, name: str, header: Line, notes: list[str]) -> None:
        self.name, self.notes = name, notes
        self.header_line, self.header = header[0], [cell.strip() for cell in header[1]]

    @abstractmethod
    def lines(self) -> Iterator[Line]:
        """Every row below the header."""

    def check_titles(self, sample: Sequence[Line], header_row: int | None) -> None:
        """Note the rows above the header, and refuse one that has the values of those below."""
        above = [line for line in sample if line[0] < self.header_line and not is_blank(line[1])]
        below = (row for number, row in sample if number > self.header_line and row != self.header)
        values = {cell for row in below for cell in enumerate(row) if cell[1].strip()}
        for number, row in () if header_row else above:
            if len(values.intersection(enumerate(row))) > 1:
                problem = "this row is like the others, but is above the header that they have"
                fix = f"If it is no item, add header_row = {self.header_line} (--header-row)."
                refuse(self.notes, problem, place=self._place(number), fix=fix)
        if above:
            where = f"above the header, which is {self.unit} {self.header_line}"
            self.notes.append(f"{self.name}: skipped {counted(len(above), self.unit)} {where}.")

    def fields(self) -> list[str]:
        return [name for name in self.header if name]

    def positions(self, wanted: Sequence[str]) -> dict[str, int]:
        place = self._place(self.header_line)
        found = {name: one_field(name, self.header, place) for name in wanted}
        return {
            name: index
            for name, index in found.items()
            if index is not None and self.header[index] not in lookalikes(name, wanted)
        }

    def read(self, wanted: Sequence[str]) -> Batch:
        return self.read_lines(self.positions(wanted), self.lines())

    def read_lines(self, positions: dict[str, int], lines: Iterable[Line]) -> Batch:
        return Batch.concat(bounded(self._batches(positions, lines), self.name))

    def _batches(self, positions: dict[str, int], lines: Iterable[Line]) -> Iterator[Batch]:
        yield Batch(0, {name: Cells.of([]) for name in positions})
        for kind, rows in groupby((row for _, row in self._records(lines)), type):
            if kind is ParsedRows:
                yield from (cast(ParsedRows, row).batch for row in rows)
                continue
            used = ([row[index] for index in positions.values()] for row in rows)
            while batch := list(islice(used, BATCH_ROWS)):
                columns = map(Cells.of, zip(*batch, strict=True))
                yield Batch(len(batch), dict(zip(positions, columns, strict=True)))

    def place(self, row: int) -> str:
        return self._place(next(islice(self._records(self.lines()), row, None))[0])

    def _place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def _records(self, lines: Iterable[Line]) -> Iterator[Line]:
        named = max(index for index, name in enumerate(self.header) if name) + 1
        width, opening, headers, rows = 0, 0, 0, 0
        blanks = self.blank_rows = list[int]()
        gap: list[int] = []  # the blank rows since the last that was filled
        for number, row in self._without_total(lines):
            # pandas writes the empty cell of a lone column as "", and others as an empty line.
            if is_blank(row) and not (self.verdicts_only and named == 1 and row == [""]):
                if len(row) > 1 or named == 1:
                    gap.append(number)
                continue
            if self.verdicts_only:
                yield from ((at, [""] * len(row)) for at in gap)
            blanks += [rows] * len(gap)
            gap, rows = [], rows + (row.batch.rows if isinstance(row, ParsedRows) else 1)
            if row[0].strip() == self.header[0] and list(map(str.strip, row)) == self.header:
                headers += 1
                continue
            # A separator may end the header, or every row, without making a field.
            if not width:
                width, opening = len(row), number
            if len(row) != width or width < named or not is_blank(row[len(self.header) :]):
                if len(row) == len(self.header):
                    raise self._ragged(opening, width)
                raise self._ragged(number, len(row))
            yield number, row
        if self.verdicts_only and gap and self.footer is False:
            yield from ((at, [""] * max(width, named)) for at in gap)
            gap = []
        elif self.verdicts_only and gap and named > 1 and not self.footer:
            problem = (
                "the file has only verdicts, so a blank row at its end may be an item with none"
            )
            refuse(self.notes, problem, place=self._place(gap[0]), fix=_FOOTER_FIX)
        blank = len(gap) + (0 if self.verdicts_only else len(self.blank_rows))
        for count, what in ((blank, "blank row"), (headers, "repeated header")):
            if count:
                self.notes.append(f"{self.name}: skipped {counted(count, what)}.")

    def _without_total(self, lines: Iterable[Line]) -> Iterator[Line]:
        held: list[Line] = []  # rows of totals, and the blank rows among and after them
        for line in lines:
            is_footer = is_total(line[1]) and self.footer is not False
            if held and not is_blank(line[1]) and (keeps_old_reading() or not is_footer):
                yield from held
                held = []
            if held or is_footer:
                held.append(line)
            else:
                yield line
        for number, row in (line for line in held if not is_blank(line[1])):
            above = (own for at, own in self.lines() if at < held[0][0] and not is_blank(own))
            if not (self.footer or holds_totals(row, above)):
                problem = "this last row may be totals or an item: it does not add up the others"
                refuse(self.notes, problem, place=self._place(number), fix=_FOOTER_FIX)
            self.notes.append(f"{self.name}: skipped the totals on {self.unit} {number}.")

    def _ragged(self, number: int, found: int) -> InputError:
        return InputError(
            f"this row has {counted(found, 'field')}, and the header on {self.unit} "
            f"{self.header_line} has {len(self.header)}",
            place=self._place(number),
            fix="Mend or remove the row. A cell that holds the delimiter needs double quotes.",
        )
