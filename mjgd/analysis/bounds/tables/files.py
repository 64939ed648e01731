"""Finding the table in a document, a data file or pasted text."""

import re
import sys
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

from mjgd.analysis.bounds.tables.cells import NUMBER, is_empty, unmarked
from mjgd.analysis.bounds.tables.headings import HEADINGS, is_heading, meaning_of
from mjgd.analysis.bounds.tables.sheet import Row, TextTable
from mjgd.ingest.formats.content import PARQUET, XLS, ZIP, Content
from mjgd.ingest.formats.detect import open_file
from mjgd.ingest.formats.grid import Grid
from mjgd.ingest.values import counted, fold, quoted, some_quoted
from mjgd.model.errors import InputError, LimitError
from mjgd.model.limits import MAX_PRINTED_ROWS
from mjgd.model.source import Source

_DATA_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet")
_VERSION = re.compile(r"[1-9](\.\d)?")
_MARKDOWN_SUFFIXES = (".md", ".markdown", ".html")
_PIPE_RULE = re.compile(r"^(?=.*\|)(?=.*-)[-:|> \t]+$|<table", re.MULTILINE | re.IGNORECASE)
_RULE = re.compile(r"[-=+\s─-╿]*")
_BOX_LINE = re.compile("[│┃║]")
_TABULAR = re.compile(r"\\begin\s*\{(tabular|longtable|tblr|NiceTabular)")


def read_sheet(table: str, number: int | None, encoding: str | None, notes: list[str]) -> TextTable:
    """The table of this number, counted from 1, in a file. `-` is standard input."""
    path = Path(table)
    try:
        if table != "-" and (path.is_file() or path.is_dir()):
            sheets = _sheets(path, str(path), encoding, notes)
        elif table == "-":
            sheets = _piped(sys.stdin.buffer.read(), "", "standard input", encoding, notes)
        else:
            sheets = _piped(Content(path).whole(), path.suffix, table, encoding, notes)
    except RecursionError:
        raise LimitError("the markup is nested too deeply", place=table) from None
    if number is None and len(sheets) == 1:
        return sheets[0]
    if number is not None and 1 <= number <= len(sheets):
        return sheets[number - 1]
    lacking = "" if number is None else f", and no table {number}"
    listing = "".join(
        f"\n  {n}. {sheet.place.rpartition(', ')[2]}"
        f"{', ' + quoted(sheet.title) if sheet.title else ''}: "
        f"{some_quoted(sheet.rows[0].cells, 6)}"
        for n, sheet in enumerate(sheets, 1)
    )
    raise InputError(
        f"it has {counted(len(sheets), 'table')}{lacking}:{listing}",
        place="standard input" if table == "-" else table,
        fix="Choose one with --table N.",
    )


def _piped(
    data: bytes, suffix: str, name: str, encoding: str | None, notes: list[str]
) -> list[TextTable]:
    """A pipe can be read only once, so its bytes are read from a copy."""
    with TemporaryDirectory() as folder:
        copy = Path(folder, f"table{suffix}")
        copy.write_bytes(data)
        try:
            return _sheets(copy, name, encoding, notes)
        except InputError as error:
            error.place = error.place and error.place.replace(str(copy), name)
            raise
        finally:
            notes[:] = [note.replace(str(copy), name) for note in notes]


def _sheets(path: Path, name: str, encoding: str | None, notes: list[str]) -> list[TextTable]:
    if path.is_dir():
        return [_data_file(path, name, encoding, notes)]
    content = Content(path, encoding)
    if content.suffix in _DATA_SUFFIXES or content.head(4) in (PARQUET, ZIP, XLS):
        return [_data_file(path, name, encoding, notes)]
    content.require_text()
    text = b"\n".join(content.document().splitlines()).decode()
    with content.encoding_advised():
        if sheets := _documents(text, content.suffix, name):
            return sheets
        try:
            return [_data_file(path, name, encoding, notes)]
        except InputError as error:
            if path.suffix.lower() not in (".tex", *_MARKDOWN_SUFFIXES):
                raise
            fix = "A Markdown table needs a |---| line under its header, and a LaTeX one a tabular."
            raise InputError("no table was found", place=name, fix=fix) from error


def _documents(text: str, suffix: str, name: str) -> list[TextTable]:
    if suffix != ".tex" and _PIPE_RULE.search(text):
        from mjgd.analysis.bounds.tables.markdown import markdown_sheets

        # A table in a code block counts only if there is no other.
        for source in (text, re.sub(r"(?m)^```.*$", "", text)):
            if sheets := list(markdown_sheets(source, name)):
                return sheets
    if _TABULAR.search(text) or re.search(r"&.*\\\\\s*$", text, re.MULTILINE):
        from mjgd.analysis.bounds.tables.latex import latex_sheets

        if not _TABULAR.search(text):  # rows that were copied without their environment
            text = f"\\begin{{tabular}}{{l}}{text}\n\\end{{tabular}}"
        return latex_sheets(text, name)
    return _spaced(text, name)


def _spaced(text: str, name: str) -> list[TextTable]:
    """A table copied from a PDF or a terminal, with only spaces between its cells."""
    numbered = enumerate(text.splitlines(), 1)
    lines = {f"{name}, line {n}": line.strip() for n, line in numbered if not _RULE.fullmatch(line)}
    if len(lines) < 2 or re.search(r'[,\t;|{"]', next(iter(lines.values()))):
        return []
    rows = [Row(place, _spaced_cells(line)) for place, line in lines.items()]
    sizes = [len(row.cells) for row in rows]
    # A short row is refused later: the 2 of `Llama Guard 2` must not fill its empty cell.
    short = any(1 < size < sizes[0] for size in sizes)
    if not short and (sizes[0] < 2 or len(set(sizes)) > 1):
        # Names may hold spaces, so each later heading takes a number from the end.
        joined = (re.sub(r" (?=[↑↓%]|\(%\))| ?(±) ?", r"\1", line) for line in lines.values())
        words = [line.split() for line in joined]
        words[0] = _spaced_headings(words[0])
        width = len(words[0]) - 1
        if width < 1 or not all(
            len(row) > width and all(NUMBER.match(w) or is_empty(w) for w in row[-width:])
            for row in words[1:]
        ):
            return []
        cells = ([" ".join(w[:-width]), *w[-width:]] for w in words)
        rows = list(map(Row, lines, cells))
        _require_one_split(rows[1:], lines)
    return [TextTable(name, rows)] if any(map(is_heading, rows[0].cells[1:])) else []


def _require_one_split(body: Sequence[Row], lines: Mapping[str, str]) -> None:
    """Refuse a row whose first number may end its name, as in `Llama Guard 2 5.0`."""
    are_whole = all(unmarked(cells[1]).isdigit() or is_empty(cells[1]) for _, cells in body)
    for place, cells in body:
        name, first = cells[0], unmarked(cells[1])
        is_version = _VERSION.fullmatch(first) and not _VERSION.fullmatch(name.split()[-1])
        is_unlike_column = first.isdigit() and first not in ("0", "100") and not are_whole
        if (is_version or is_unlike_column) and _spaced_cells(lines[place])[0] != name:
            problem = f"{first} could be a cell, or the end of the name {quoted(f'{name} {first}')}"
            fix = "Put two spaces after the name, and a dash in each empty cell."
            raise InputError(problem, place=place, fix=fix)


def _spaced_cells(line: str) -> list[str]:
    """Box lines show where a cell is empty, which spaces cannot."""
    if _BOX_LINE.search(line):
        inner = line[bool(_BOX_LINE.match(line)) : -1 if _BOX_LINE.match(line[-1]) else None]
        return [cell.strip() for cell in _BOX_LINE.split(inner)]
    return re.split(r"\s{2,}", line)


def _spaced_headings(words: list[str]) -> list[str]:
    """The heading of the names, then the known ones that follow; nothing if one is unknown."""
    naming = len(list(takewhile(lambda word: meaning_of(word) == "guard", words)))
    naming = naming or int(not is_heading(words[0]))  # pandas prints none over its index
    headings, rest = [" ".join(words[:naming])], words[naming:]
    while rest:
        size = next((n for n in (4, 3, 2, 1) if is_heading(" ".join(rest[:n]))), 0)
        if not size:
            return []
        headings.append(" ".join(rest[:size]))
        rest = rest[size:]
    return headings


def _data_file(path: Path, name: str, encoding: str | None, notes: list[str]) -> TextTable:
    source = Source(encoding=encoding) if encoding else Source()
    reader = open_file(path, source, list(HEADINGS), notes)
    reader.footer = False
    if isinstance(reader, Grid) and not reader.header[0]:  # a data frame's index
        reader.header[0] = "(first column)"
    every = reader.fields()
    folded = [fold(field) for field in every]
    fields = [field for field in every if meaning_of(field) or folded.count(fold(field)) == 1]
    batch = reader.read(fields)
    if batch.rows > MAX_PRINTED_ROWS:
        raise LimitError(
            f"{batch.rows:,} rows are too many for a printed table",
            place=name,
            fix="For a file with a row for each item, use `mjgd derive`.",
        )
    fields = [field for field in fields if field in batch.cells]
    if path.suffix.lower() in (".tex", *_MARKDOWN_SUFFIXES) and not any(map(meaning_of, fields)):
        raise InputError("this is prose")
    rows = [
        Row(
            reader.place(row).replace(str(path), name),
            [batch.cells[field][row].strip() for field in fields],
        )
        for row in range(batch.rows)
    ]
    return TextTable(name, [Row(name, fields), *rows], document=False)
