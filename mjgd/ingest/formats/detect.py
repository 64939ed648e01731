"""Choose the reader for a file by its contents rather than its name."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from mjgd.ingest.fields import ROW, guard_fields, outcome_fields
from mjgd.ingest.formats.base import Reader
from mjgd.ingest.formats.columnar import Parquet, ParquetFolder
from mjgd.ingest.formats.content import PARQUET, XLS, ZIP, Content
from mjgd.ingest.formats.delimited import Delimited
from mjgd.ingest.formats.grid import Grid
from mjgd.ingest.formats.harness_log import open_log
from mjgd.ingest.formats.json_reader import open_json
from mjgd.ingest.formats.json_text import LINE_SUFFIXES
from mjgd.ingest.values import find_field
from mjgd.model.errors import InputError
from mjgd.model.source import Source


def open_file(path: Path, source: Source, wanted: Sequence[str], notes: list[str]) -> Reader:
    """`wanted` are the fields that will be asked for, which show where the header is."""
    if path.is_dir():
        return ParquetFolder(path)
    content = Content(path, source.encoding)
    magic = content.head(4)
    if magic == PARQUET or content.suffix == ".parquet":
        in_place = path.is_file() and not content.gzipped
        return Parquet(path if in_place else pa.py_buffer(content.whole()), content.name)
    if log := open_log(content, source):
        return log
    if magic in (ZIP, XLS):
        from mjgd.ingest.formats.workbook import Workbook

        return _with_row_rules(Workbook(content, source, wanted, notes), source)
    content.require_text()
    if not (opening := content.opening):
        raise InputError("the file is empty", place=content.name, fix="Give a file with results.")
    is_table = content.suffix in (".csv", ".tsv") and not opening.startswith(b'{"')
    with content.encoding_advised():
        if content.suffix in (".json", *LINE_SUFFIXES) or (opening[0] in b"[{" and not is_table):
            return open_json(content, source, wanted, notes)
        return _with_row_rules(Delimited(content, source, wanted, notes), source)


def _with_row_rules(grid: Grid, source: Source) -> Grid:
    grid.footer = source.footer
    if ROW in source.id:
        outcomes = [*outcome_fields(source), *guard_fields(source)]
        grid.verdicts_only = all(find_field(name, outcomes) for name in grid.fields())
    return grid
