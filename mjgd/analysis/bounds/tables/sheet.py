"""A table as plain text, whatever markup it was printed in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mjgd.analysis.bounds.tables.cells import NUMBER
from mjgd.ingest.values import counted
from mjgd.model.errors import InputError


class Row(NamedTuple):
    place: str
    cells: Sequence[str]


class WideCell(NamedTuple):
    """A cell that may cover several columns."""

    text: str
    columns: int = 1


@dataclass(frozen=True)
class TextTable:
    """Rows of text. The first is the header, which in a document may take several."""

    place: str
    rows: Sequence[Row]
    title: str = ""  # its caption, or the heading above it
    document: bool = True  # False for a data file, such as CSV, which has one header row

    def require_even_rows(self) -> None:
        """Refuse a row whose cells may have slipped into the wrong columns."""
        width = len(self.rows[0].cells)
        for place, cells in self.rows:
            if any(cells[width:]) or (len(cells) < width and any(cells[1:])):
                problem = f"this row has {counted(len(cells), 'cell')}, and the header has {width}"
                raise InputError(problem, place=place, fix="Give the row a cell for each column.")


def spread(spans: Sequence[WideCell]) -> list[str]:
    """A text for each column. A lone cell across the row is a section's title, and stays one."""
    if sum(bool(span.text) for span in spans) == 1 and spans[0].text:
        return [spans[0].text] + [""] * (sum(span.columns for span in spans) - 1)
    # A number across two columns belongs to neither, and is refused if either is read.
    return [
        f"{text} across columns" if columns > 1 and NUMBER.fullmatch(text) else text
        for text, columns in spans
        for _ in range(columns)
    ]


def span_width(text: str | None) -> int:
    """The number of columns that `colspan` or `\\multicolumn` states."""
    digits = (text or "").strip()
    return max(int(digits), 1) if digits.isdecimal() and len(digits) < 3 else 1
