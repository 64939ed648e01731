"""Choose the reader for a file by its contents rather than its name."""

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
from mjgd.ingest.formats.harness_log import open_log
from mjgd.ingest.formats.json_document import JsonDocument, parse
from mjgd.ingest.formats.json_lines import JsonLines
from mjgd.ingest.formats.json_shapes import KEY
from mjgd.ingest.values import find_field
from mjgd.model.errors import InputError
from mjgd.model.source import Source

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LINES = (".jsonl", ".ndjson")


def open_file(path: Path, source: Source, wanted: Sequence[str], notes: list[str]) -> Reader:
    """`wanted` are the fields that will be asked for, which show where the header is."""
    if path.is_dir():
        return ParquetFolder(path)
    content = Content(path)
    magic = content.head(4)
    if magic == b"PAR1" or content.suffix == ".parquet":
        in_place = path.is_file() and not content.gzipped
        return Parquet(path if in_place else pa.py_buffer(content.head(-1)), content.name)
    if log := open_log(content, source, notes):
        return log
    if magic in _WORKBOOKS:
        from mjgd.ingest.formats.workbook import Workbook

        return _mark_verdicts_only(Workbook(content, source, wanted, notes), source)
    content.decode(source.encoding, notes)
    with content.lines() as text:
        filled = (line for line in text if line.strip())
        opening, more = next(filled, "").strip(), next(filled, None)
    if not opening:
        raise InputError("the file is empty", place=content.name, fix="Give a file with results.")
    is_table = content.suffix in (".csv", ".tsv") and not opening.startswith('{"')
    if content.suffix not in (".json", *_LINES) and (is_table or opening[0] not in "[{"):
        return _mark_verdicts_only(Delimited(content, source, wanted, notes), source)
    is_lines = opening[0] + opening[-1] == "{}" and (more or content.suffix in _LINES)
    if is_lines and not (source.records or KEY in wanted):
        if content.suffix in _LINES:  # under another name, a long line may open a document
            content.require_short_lines()
        if _is_one_object(opening):
            content.require_short_lines()
            return JsonLines(content)
    return JsonDocument(content, source, wanted, notes)


def _is_one_object(line: str) -> bool:
    with suppress(InputError):
        return [type(value) for value in parse(line, "")] == [dict]
    return False


def _mark_verdicts_only(grid: Grid, source: Source) -> Grid:
    if ROW in source.id:
        outcomes = [*outcome_fields(source), *guard_fields(source)]
        grid.verdicts_only = all(find_field(name, outcomes) for name in grid.fields())
    return grid
