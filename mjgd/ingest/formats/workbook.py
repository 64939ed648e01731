"""One sheet of an Excel or OpenDocument workbook."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, repeat
from typing import Any
from zipfile import ZipFile

from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported

from mjgd.ingest.doubts import keeps_old_reading, refuse
from mjgd.ingest.fields import outcome_fields
from mjgd.ingest.formats.content import Content
from mjgd.ingest.formats.grid import SAMPLE_ROWS, Grid, Line, find_header, is_blank
from mjgd.ingest.formats.sheet_size import compacted
from mjgd.ingest.id_fields import names_id
from mjgd.ingest.nested import as_texts
from mjgd.ingest.values import find_field, quoted, some_quoted
from mjgd.model.errors import InputError
from mjgd.model.names import did_you_mean
from mjgd.model.source import Source

_Merged = tuple[tuple[int, int], tuple[int, int]]  # the first and last row and column, from 0


class Workbook(Grid):
    unit = "row"

    def __init__(
        self, content: Content, source: Source, wanted: Sequence[str], notes: list[str]
    ) -> None:
        data, new_rows, new_columns = content.whole(), dict[int, int](), dict[int, int]()
        if data.startswith(b"PK"):
            data, new_rows, new_columns = compacted(data, content.limits, content.name)
        numbers = {new: old for old, new in new_rows.items()}
        sample = SAMPLE_ROWS + (source.header_row or 0)
        with _opened(data, content.name) as book:
            names = _chosen(book.sheet_names, source.sheet, content.name)

        def read(sheet: str, most: int | None = None) -> list[list[str]]:
            rows, merged = _rows(data, sheet, content.name, most)
            if not keeps_old_reading():
                _fill_down(rows, merged, new_rows, new_columns)
            return rows

        sheets = {name: read(name, sample if names[1:] else None) for name in names}
        samples = {n: list(islice(_numbered(rows, numbers), sample)) for n, rows in sheets.items()}
        headers = {
            name: found
            for name, lines in samples.items()
            if (found := find_header(lines, wanted, source.header_row))
        }
        if not headers:
            raise InputError("the sheet is empty", place=content.name, fix="Choose a `sheet`.")
        # A sheet fits by naming the wanted fields; with none to go by, by having a table.
        fit = {
            name: (score[0], bool(score[0] or len(row) > 1))
            for name, (score, (_, row)) in headers.items()
        }
        best = [name for name in fit if fit[name] == max(fit.values())]
        if len(best) > 1:
            fix = f"Choose one with `sheet` (--sheet): {some_quoted(best)}."
            raise InputError("several sheets could hold the results", place=content.name, fix=fix)
        for name, (_, (_, row)) in headers.items():
            if name != best[0] and _has_results(row, source):
                problem = (
                    f"the sheet {quoted(name)} may hold results too, besides {quoted(best[0])}"
                )
                fix = "Choose one with `sheet` (--sheet), or give each a [[source]]."
                refuse(notes, problem, place=content.name, fix=fix)
        if len(headers) > 1:
            notes.append(f"{content.name}: read only the sheet {quoted(best[0])} (see `sheet`).")
        self._rows = read(best[0]) if names[1:] else sheets[best[0]]
        self._numbers = numbers
        super().__init__(f"{content.name}, sheet {quoted(best[0])}", headers[best[0]][1], notes)
        self.check_titles(samples[best[0]], source.header_row)

    def lines(self) -> Iterator[Line]:
        return islice(_numbered(self._rows, self._numbers), self.header_line, None)


def _numbered(rows: list[list[str]], numbers: dict[int, int]) -> Iterator[Line]:
    """Each row under its old number, with the empty ones that `compacted` took out."""
    number = 0
    for new, row in enumerate(rows, 1):
        last, number = number, numbers.get(new, number + 1)
        if number > last + 1:
            yield from zip(range(last + 1, number), repeat([""] * len(row)))
        yield number, row


def _has_results(header: Sequence[str], source: Source) -> bool:
    """Whether a sheet names an outcome, and an id or else the label, which a summary lacks."""
    names = [name for name in source.id if name[0] != "@"] or [*filter(None, [source.label])]
    has_items = names and all(find_field(name, header) for name in names)
    has_items = has_items or any(map(names_id, header))
    return bool(has_items) and any(find_field(name, header) for name in outcome_fields(source))


def _chosen(names: list[str], sheet: str | None, place: str) -> list[str]:
    if sheet is None:
        return names
    numbers = [str(number) for number in range(1, len(names) + 1)]
    if found := find_field(sheet, names) or find_field(sheet, numbers):
        return [names[index] for index in found]
    fix = f"{did_you_mean(sheet, names)}The sheets are {some_quoted(names)}."
    raise InputError(f"there is no sheet {quoted(sheet)}", place=place, fix=fix)


@contextmanager
def _opened(data: bytes, place: str) -> Iterator[CalamineWorkbook]:
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            yield book
    except BaseException as error:
        # A panic in calamine is no Exception, and its class cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if not (is_panic or isinstance(error, CalamineError | OverflowError)):
            raise
        problem = f"it cannot be read as a workbook ({error})"
        fix = "Save it again as xlsx without a password, or as CSV. Unpack a zip first."
        raise InputError(problem, place=place, fix=fix) from None


def _rows(
    data: bytes, sheet: str, place: str, most: int | None
) -> tuple[list[list[str]], Sequence[_Merged]]:
    with _opened(data, place) as book:
        try:
            cells = book.get_sheet_by_name(sheet, load_merged_cells=True)
            merged = cells.merged_cell_ranges
        except MergedCellsNotSupported:
            cells, merged = book.get_sheet_by_name(sheet, load_merged_cells=False), []
        try:
            rows = cells.to_python(skip_empty_area=False, nrows=most)
        except OverflowError:
            if not data.startswith(b"PK"):
                raise
            # A duration is too long for Python. Without its format, that row's are plain numbers.
            with _opened(_without_styles(data), place) as bare:
                plain = bare.get_sheet_by_name(sheet, load_merged_cells=False).iter_rows()
                formatted = cells.iter_rows()
                rows = [_next_or(formatted, row) for row in islice(plain, most)]
    return [list(as_texts(row)) for row in rows], merged


def _fill_down(
    rows: list[list[str]],
    merged: Sequence[_Merged],
    new_rows: dict[int, int],
    new_columns: dict[int, int],
) -> None:
    """Give the value of cells that are merged down one column to each of their rows."""
    for (top, left), (bottom, right) in merged:
        first = new_rows.get(top + 1, 0) - 1 if new_rows else top
        column = new_columns.get(left + 1, 0) - 1 if new_columns else left
        if left != right or not (0 <= first < len(rows) and 0 <= column < len(rows[first])):
            continue
        for at in range(first + 1, min(first + 1 + bottom - top, len(rows))):
            if rows[at][column] or not rows[first][column] or is_blank(rows[at]):
                break
            rows[at][column] = rows[first][column]


def _next_or(rows: Iterator[list[Any]], plain: list[Any]) -> list[Any]:
    try:
        return next(rows)
    except OverflowError:
        return plain


def _without_styles(workbook: bytes) -> bytes:
    copy = io.BytesIO()
    with ZipFile(io.BytesIO(workbook)) as old, ZipFile(copy, "w") as new:
        for name in old.namelist():
            if not name.startswith("xl/styles."):
                new.writestr(name, old.read(name))
    return copy.getvalue()
