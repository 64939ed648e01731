"""A sheet as columns under headings, despite tall headers, sections or metrics in rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from mjgd.analysis.bounds.tables.cells import NUMBER, is_empty, number_text
from mjgd.analysis.bounds.tables.headings import (
    MEANINGS,
    meaning_of,
    normalised,
    says_percent,
    shared_headings,
)
from mjgd.analysis.bounds.tables.sheet import Row, TextTable
from mjgd.ingest.encoding import STRAY, stray_bytes
from mjgd.ingest.values import quoted, some_quoted
from mjgd.model.errors import InputError, LimitError
from mjgd.model.limits import MAX_PRINTED_ROWS

SHAPE = "Give a header such as `guard,flagged`, and a row for each guard."
SECTION = "section"
_BRACKETED_LIST = re.compile(r"[(\[]([^()\[\]/]*+/[^()\[\]]+?)(?:[ ,;]++((?:in )?%))?[)\]]")


class Cell(NamedTuple):
    text: str
    place: str  # of its line


@dataclass(frozen=True, eq=False)
class Column:
    heading: str
    group: str  # the headings above it, such as a dataset's name
    cells: Sequence[Cell]

    @property
    def title(self) -> str:
        return f"{self.group} {self.heading}".strip()

    @property
    def is_text(self) -> bool:
        filled = [cell.text for cell in self.cells if not is_empty(cell.text)]
        words = sum(not _is_number(text) and bool(re.search(r"[^\W\d]", text)) for text in filled)
        return 2 * words > len(filled) - 1 and words > 0

    def place(self, row: int) -> str:
        return f"{self.cells[row].place}, column {quoted(self.title)}"


def require_decoded(cells: Sequence[Cell], what: str, encoding: str | None) -> None:
    for text, place in cells:
        if STRAY in text:
            raise stray_bytes(what, place, encoding)


def _is_number(text: str) -> bool:
    return bool(NUMBER.fullmatch(number_text(text).partition("/")[0].strip()))


def _is_metric(text: str) -> bool:
    meaning = MEANINGS.get(meaning_of(text) or "")
    return bool(meaning and (meaning.rate or meaning.label))


def columns_of(sheet: TextTable, notes: list[str]) -> list[Column]:
    rows = [row for row in sheet.rows if any(row.cells)]
    if len(rows) > MAX_PRINTED_ROWS + 1:
        raise LimitError(f"{len(rows):,} rows are too many for a printed table", place=sheet.place)
    if len(rows) < 2:
        raise InputError("the table has no rows", place=sheet.place, fix=SHAPE)
    sheet.require_even_rows()
    width = len(sheet.rows[0].cells)
    rows = [Row(place, [*cells, *[""] * width][:width]) for place, cells in rows]
    depth = _header_depth(rows) if sheet.document else 1
    header, body = rows[:depth], rows[depth:]
    if not any(
        _is_metric(text) or meaning_of(text) in ("flagged", "missed")
        for row in header
        for text in row.cells
    ) and any(_is_metric(row.cells[0]) for row in body):
        notes.append(
            f"{sheet.place}: the metrics are rows here, so each column is read as a guard."
        )
        return _on_its_side(header, body)
    sections: list[Cell] = []
    if sheet.document:
        if titles := [row.cells[0] for row in body if not any(row.cells[1:])]:
            notes.append(
                f"With no other cell, these rows are read as titles: {some_quoted(titles)}."
            )
        body, sections = _without_sections(body, header)
    if not body:
        raise InputError("the table has no rows", place=sheet.place, fix=SHAPE)
    columns = [
        Column(heading, group, [Cell(row.cells[index], row.place) for row in body])
        for index, (group, heading) in enumerate(_headings(header))
    ]
    if sheet.document:
        columns = [part for column in columns for part in _parts(column)]
    return [*columns, Column(SECTION, "", sections)] if any(s.text for s in sections) else columns


def _parts(column: Column) -> list[Column]:
    """The columns that share one under a heading such as `Precision / Recall / F1`."""
    percent = " (%)" if says_percent(column.heading) else ""
    group, listing = column.group, column.heading
    if bracketed := _BRACKETED_LIST.search(listing):  # `Chat (P/R/F1)` is a group's three columns
        outside = listing[: bracketed.start()], listing[bracketed.end() :]
        group, listing = " ".join(" ".join([group, *outside]).split()), bracketed[1]
        percent = " (%)" if percent or bracketed[2] or says_percent(group) else ""
    headings = [part.strip() for part in listing.split("/")]
    rows = [
        [""] * len(headings) if is_empty(cell.text) else cell.text.split("/")
        for cell in column.cells
    ]
    rates = (MEANINGS[meaning].rate for meaning in map(meaning_of, headings) if meaning)
    short = {"p", "r"} <= set(map(normalised, headings))
    even = all(len(row) == len(headings) for row in rows)
    if len(headings) < 2 or meaning_of(column.heading) or not (even and (short or any(rates))):
        return [column]
    return [
        Column(
            heading if says_percent(heading) else heading + percent,
            group,
            [
                Cell(text.strip(), cell.place)
                for text, cell in zip(texts, column.cells, strict=True)
            ],
        )
        for heading, *texts in zip(shared_headings(listing), *rows, strict=True)
    ]


def _header_depth(rows: Sequence[Row]) -> int:
    """The header ends at the last row with no number that names a metric or has no name."""
    depth = 1
    for index, (_, cells) in enumerate(rows[1:4], 2):
        if any(map(_is_number, cells)):
            break
        if any(map(_is_metric, cells[1:])) or cells[0] in ("", rows[0].cells[0]):
            depth = index
    return depth


def _headings(header: Sequence[Row]) -> list[tuple[str, str]]:
    """Each column's group and heading."""
    found: list[tuple[str, str]] = []
    spans = any(left and left == right for left, right in pairwise(header[0].cells))
    for texts in zip(*(row.cells for row in header), strict=True):
        *groups, heading = list(dict.fromkeys(filter(None, texts))) or [""]
        if groups and not re.search(r"\w", normalised(heading)):  # a unit on a line of its own
            heading = f"{groups.pop()} {heading}"
        # Markdown has no cells that span, so a group is written over its first column only.
        inherited = found[-1][0] if found and not (texts[0] or spans) else ""
        found.append((" ".join(groups) or inherited, heading))
    return found


def _without_sections(body: Sequence[Row], header: Sequence[Row]) -> tuple[list[Row], list[Cell]]:
    """The rows of numbers, and the title of the section that each is in."""
    rows: list[Row] = []
    sections, title = [], ""
    for place, cells in body:
        if not any(cells[1:]):
            title = cells[0]
        elif all(cells != row.cells for row in header):
            # Empty cells at the start of a row carry on from the row above.
            blank = next(index for index, text in enumerate(cells) if text)
            # Not so in a column that starts empty: its labels stand amid or below their rows.
            above = [
                rows[-1].cells[index] if rows and rows[0].cells[index] else ""
                for index in range(blank)
            ]
            rows.append(Row(place, [*("" if _is_number(t) else t for t in above), *cells[blank:]]))
            sections.append(Cell(title, place))
    return rows, sections


def _on_its_side(header: Sequence[Row], body: Sequence[Row]) -> list[Column]:
    names = [Cell(" ".join(pair).strip(), header[0].place) for pair in _headings(header)[1:]]
    columns, group = [Column("guard", "", names)], ""
    for place, cells in body:
        if any(cells[1:]):
            columns.append(Column(cells[0], group, [Cell(text, place) for text in cells[1:]]))
        else:
            group = cells[0]
    return columns
