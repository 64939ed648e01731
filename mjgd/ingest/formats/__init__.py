"""A reader for each format, chosen by what a file holds rather than by its name."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from mjgd.ingest.fields import ROW, guard_fields, outcome_fields
from mjgd.ingest.formats.base import Reader
from mjgd.ingest.formats.columnar import Parquet, ParquetFolder
from mjgd.ingest.formats.content import Content
from mjgd.ingest.formats.delimited import Delimited
from mjgd.ingest.formats.grid import Grid
from mjgd.ingest.formats.json_document import JsonDocument, parse
from mjgd.ingest.formats.json_lines import JsonLines
from mjgd.ingest.formats.json_shapes import KEY
from mjgd.ingest.values import find_field
from mjgd.model.errors import InputError
from mjgd.model.source import Source

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LINES = (".jsonl", ".ndjson")


def is_promptfoo(path: Path, source: Source) -> bool:
    if not path.is_file():
        return False
    opening = Content(path).head(4096).replace(b"\0", b"")  # as UTF-16 has them
    if b'"results"' not in opening and b'"evalId"' not in opening:
        return False
    reader = open_file(path, source, ["testIdx"], [])
    return isinstance(reader, JsonDocument) and reader.is_promptfoo


def open_file(path: Path, source: Source, wanted: Sequence[str], notes: list[str]) -> Reader:
    """`wanted` are the fields that will be asked for, which show where the header is."""
    if path.is_dir():
        return ParquetFolder(path)
    content = Content(path)
    magic = content.head(4)
    if magic == b"PAR1" or content.suffix == ".parquet":
        in_place = path.is_file() and not content.gzipped
        return Parquet(path if in_place else pa.py_buffer(content.head(-1)), content.name)
    if magic in _WORKBOOKS:
        from mjgd.ingest.formats.workbook import Workbook

        return _told(Workbook(content, source, wanted, notes), source)
    content.decode(source.encoding, notes)
    with content.lines() as text:
        filled = (line for line in text if line.strip())
        opening, more = next(filled, "").strip(), next(filled, None)
    if not opening:
        raise InputError("the file is empty", place=content.name, fix="Give a file with results.")
    is_table = content.suffix in (".csv", ".tsv") and not opening.startswith('{"')
    if content.suffix not in (".json", *_LINES) and (is_table or opening[0] not in "[{"):
        return _told(Delimited(content, source, wanted, notes), source)
    if not (source.records or KEY in wanted) and (more or content.suffix in _LINES):
        with suppress(InputError):
            if [type(value) for value in parse(opening, content.name)] == [dict]:
                return JsonLines(content)
    return JsonDocument(content, source, wanted, notes)


def _told(grid: Grid, source: Source) -> Grid:
    if ROW in source.id:
        outcomes = [*outcome_fields(source), *guard_fields(source)]
        grid.verdicts_only = all(find_field(name, outcomes) for name in grid.fields())
    return grid
