"""The size of an xlsx sheet, from its XML: calamine holds every cell up to the most distant one."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from itertools import accumulate, pairwise
from typing import IO

from mjgd.ingest.formats.content import BLOCK_BYTES
from mjgd.model.errors import InputError
from mjgd.model.limits import WORKING_BYTES_PER_ROW, Limits
from mjgd.packet.files import ZIP_FAULTS

# The start of a cell, up to any address. One that closes at once has only a style, and no size.
_FILLED_CELL = re.compile(
    rb"""(<(?:\w+:)?c(?=[\s>])(?=[^<>]*+(?<!/)>))"""
    rb"""(?:([^<>]*?\sr\s*=\s*["'])([A-Za-z]{1,9})(\d{1,12}))?"""
)
_BYTES_PER_CELL = WORKING_BYTES_PER_ROW
_FEW_CELLS = 2**20


def compacted(
    workbook: bytes, limits: Limits, name: str
) -> tuple[bytes, dict[int, int], dict[int, int]]:
    """Check a workbook's size, and shorten each long run of empty rows or columns to one.

    Returns the workbook, and the new number of each row and of each column by its old one.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
            entries = archive.infolist()
            limits.require_packed(sum(entry.file_size for entry in entries), len(workbook), name)
            filled = {entry.filename: _filled(archive.open(entry)) for entry in entries}
            cells = sum(max(rows, default=0) * max(at, default=0) for rows, at in filled.values())
            if cells * _BYTES_PER_CELL > limits.loaded_bytes:
                advice = (
                    f"Its sheets span {cells:,} cells: delete any stray ones, or save it as CSV. "
                )
                limits.refuse("loaded_bytes", name, advice)
            rows = _closed_up({row for own, _ in filled.values() for row in own})
            columns = _closed_up({column for _, own in filled.values() for column in own})
            kept = max(rows.values(), default=0) * max(columns.values(), default=0)
            if cells < max(_FEW_CELLS, 2 * kept) or 0 in rows:
                return workbook, {}, {}
            sheets = {part for part, (own, _) in filled.items() if own}
            return _moved(archive, sheets, rows, columns), rows, columns
    except (*ZIP_FAULTS, RuntimeError) as error:
        problem = f"it cannot be read as a workbook ({error})"
        raise InputError(problem, place=name, fix="Save it again as xlsx, or as CSV.") from None


def _blocks(xml: IO[bytes]) -> Iterator[bytes]:
    """The XML in blocks that end between tags."""
    with xml:
        rest = b""
        while block := xml.read(BLOCK_BYTES):
            text = rest + block
            end = text.rfind(b"<", -BLOCK_BYTES)
            text, rest = (text, b"") if end < 0 else (text[:end], text[end:])
            yield text
        yield rest


def _filled(xml: IO[bytes]) -> tuple[set[int], set[int]]:
    """The rows and the columns that have a cell. A cell with no address counts as 0 in both."""
    rows, columns = set[int](), set[int]()
    for block in _blocks(xml):
        if found := _FILLED_CELL.findall(block):
            _, _, letters, numbers = zip(*found, strict=True)
            rows.update(int(number or 0) for number in set(numbers))
            columns.update(map(_column_number, set(letters)))
    return rows, columns


def _closed_up(numbers: set[int]) -> dict[int, int]:
    old = sorted(numbers)
    steps = (min(later - earlier, 2) for earlier, later in pairwise([0, *old]))
    return dict(zip(old, accumulate(steps), strict=True))


def _moved(
    archive: zipfile.ZipFile, sheets: set[str], rows: dict[int, int], columns: dict[int, int]
) -> bytes:
    def move(cell: re.Match[bytes]) -> bytes:
        letters, row = _column_letters(columns[_column_number(cell[3])]), rows[int(cell[4])]
        return b"%b%b%b%d" % (cell[1], cell[2], letters, row)

    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new:
        for name in dict.fromkeys(archive.namelist()):
            with new.open(name, "w", force_zip64=True) as part:
                for block in _blocks(archive.open(name)):
                    part.write(_FILLED_CELL.sub(move, block) if name in sheets else block)
    return copy.getvalue()


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters.upper(), 0)


def _column_letters(number: int) -> bytes:
    before, last = divmod(number - 1, 26)
    return _column_letters(before) + bytes([ord("A") + last]) if number else b""
