"""Limit a workbook's loaded size, from its XML: one distant cell makes a huge sheet."""

import io
import re
import zipfile
from functools import reduce
from typing import IO

from mjgd.ingest.formats.content import BLOCK_BYTES
from mjgd.model.errors import InputError
from mjgd.model.limits import WORKING_BYTES_PER_ROW, Limits
from mjgd.packet.files import ZIP_FAULTS

# A cell that closes at once has only a style, and takes no room.
_FILLED_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{1,9})(\d{1,12})["'][^<>]*+(?<!/)>""")
_BYTES_PER_CELL = WORKING_BYTES_PER_ROW


def require_room(workbook: bytes, limits: Limits, name: str) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
            entries = archive.infolist()
            limits.require_packed(sum(entry.file_size for entry in entries), len(workbook), name)
            cells = 0
            for entry in entries:
                with archive.open(entry) as xml:
                    cells += _cells(xml)
    except (*ZIP_FAULTS, RuntimeError) as error:
        problem = f"it cannot be read as a workbook ({error})"
        raise InputError(problem, place=name, fix="Save it again as xlsx, or as CSV.") from None
    if cells * _BYTES_PER_CELL > limits.loaded_bytes:
        advice = f"Its sheets span {cells:,} cells: delete any stray ones, or save it as CSV. "
        limits.refuse("loaded_bytes", name, advice)


def _cells(xml: IO[bytes]) -> int:
    rows = columns = 0
    rest = b""
    while block := xml.read(BLOCK_BYTES):
        text = rest + block
        if found := _FILLED_CELL.findall(text):
            letters, numbers = map(set, zip(*found, strict=True))
            rows = max(rows, *map(int, numbers))
            columns = max(columns, *map(_column_number, letters))
        rest = text[text.rfind(b"<") :][-BLOCK_BYTES:]
    return rows * columns


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters.upper(), 0)
