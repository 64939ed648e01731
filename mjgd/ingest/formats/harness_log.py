"""The reader of a harness's log, which is one JSON document, JSON Lines, or a zip of documents."""

import io
import math
import operator
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, groupby, islice
from typing import Any

from mjgd.ingest.cells import Cells
from mjgd.ingest.fields import guard_fields, named_fields
from mjgd.ingest.formats.base import Batch
from mjgd.ingest.formats.content import PARQUET, XLS, ZIP, Content
from mjgd.ingest.formats.json_reader import JsonReader, in_chunks
from mjgd.ingest.formats.json_text import (
    JsonStream,
    as_list,
    has_value_on_each_line,
    json_lines,
    parse,
    placed,
)
from mjgd.ingest.harnesses.base import (
    FAILURE,
    PLACE,
    SAMPLE_RECORDS,
    Harness,
    Keep,
    Log,
    Values,
    list_at,
)
from mjgd.ingest.harnesses.table import HARNESSES
from mjgd.ingest.json_entries import Entries
from mjgd.ingest.json_path import is_json_path
from mjgd.ingest.json_split import ListParser, Split
from mjgd.ingest.nested import RepeatedKeyError, as_texts, leaves
from mjgd.ingest.values import find_field, quoted
from mjgd.model.errors import InputError
from mjgd.model.source import Source
from mjgd.packet.files import ZIP_FAULTS

# zipfile unpacks all the Zstandard data that it reads, and this much cannot pass 128 MiB.
_ZIP_READ_BYTES = 4096
_PARSED_AT_ONCE = 8  # entries of a document, each of which may hold a long transcript


class HarnessLog(JsonReader):
    """A log's records, with the fields that its harness adds and those that have been asked for."""

    harness: Harness

    def __init__(self, content: Content, harness: Harness, values: Values, source: Source) -> None:
        super().__init__(content)
        self.harness, self._source = harness, source
        self._sample: list[Any] = []  # the first entries, whole
        named = [*named_fields(source), *guard_fields(source), *source.guards]
        self._kept = set(map(_dotted, [*harness.user_fields, *harness.own_fields, *named]))
        self.log = self._parsed(values)

    def _parsed(self, values: Values) -> Log:
        fields = tuple(field.removesuffix(".") or None for field in self._kept)
        with placed(lambda: self.name), self.content.encoding_advised():
            return self.harness.read(values, Keep(fields, self._sample), self._source)

    def chunks(self) -> Iterator[list[Any]]:
        return in_chunks(self.log.whole_records())

    def _batches(self, wanted: Sequence[str]) -> Iterator[Batch]:
        columns = self.log.columns
        others = [name for name in wanted if name not in columns]
        if any(is_json_path(f) or find_field(f.partition(".")[0], [*columns]) for f in others):
            yield from super()._batches(wanted)
            return
        records, rows = self.log.distinct_records
        picked = Batch.concat(self._picked(in_chunks(records), others)).cells
        cells = {name: own.take(rows) for name, own in picked.items()}
        cells |= {name: Cells.of([*as_texts([*columns[name]])]) for name in columns.keys() & wanted}
        yield Batch(len(rows), cells)

    def fields(self) -> list[str]:
        names = leaves([*islice(self.log.whole_records(), SAMPLE_RECORDS), *self._sample])
        return [name for name in names if not name.startswith((PLACE, FAILURE))]

    def every_field(self) -> list[str]:
        return self.fields()

    def read(self, wanted: Sequence[str]) -> Batch:
        self._keep(wanted)
        batch = super().read(wanted)
        # A guard of this log has a field even if every call failed.
        blank = dict.fromkeys(self.log.guards, "")
        start = self.harness.decision.removesuffix("{guard}")
        for name in set(wanted) - batch.cells.keys():
            verdict = blank.get(name.removeprefix(start), self.harness.unused or None)
            if name.startswith(start) and verdict is not None:
                batch.cells[name] = Cells.constant(verdict, batch.rows)
        return batch

    def _keep(self, wanted: Sequence[str]) -> None:
        """Parse the log again if a field is wanted that its source did not name."""
        have = ("@", *self._kept, *map(_dotted, self.log.columns))
        if more := {field for field in map(_dotted, wanted) if not field.startswith(have)}:
            self._kept |= more
            again = self._parsed(_values(self.content, self.harness))
            records = list(map(operator.or_, self.log.records, again.records))
            self.log = replace(self.log, records=records)

    def place(self, row: int) -> str:
        log = self.log
        return f"{self.name}, {log.place(row) if log.place else log.records[row][PLACE]}"


def _dotted(field: str) -> str:
    """The part of a record that holds a field, with a final dot. Nothing stands for all of it."""
    known, guard, _ = field.partition("{guard}")
    if is_json_path(field):
        return ""
    return known[: known.rfind(".") + 1] if guard else field.removesuffix(".") + "."


def open_log(content: Content, source: Source) -> HarnessLog | None:
    """None unless a harness wrote the file. Text is parsed only if its start has a marker."""
    if content.head(4) == ZIP:
        for harness in HARNESSES:
            if header := list(islice(values := _values(content, harness), 1)):
                return HarnessLog(content, harness, chain(header, values), source)
        return None
    named = {name.removeprefix("$.").partition(".")[0] for name in named_fields(source)}
    is_json = content.head(4) not in (PARQUET, XLS) and content.opening[:1] in (b"{", b"[")
    for harness in HARNESSES if is_json else ():
        is_raw = source.records not in (None, harness.records_path) or named & {*harness.raw_fields}
        if is_raw or not any(marker in content.opening for marker in harness.markers):
            continue
        values, is_log = _values(content, harness), False
        with suppress(StopIteration, InputError, RepeatedKeyError):  # another reader words a fault
            is_log = harness.recognise((first := next(values)).objects()[0])
        if is_log:
            return HarnessLog(content, harness, chain([first], values), source)
    return None


def _values(content: Content, harness: Harness) -> Iterator[Entries]:
    """The values of a log, a few at a time. The first are parsed whole, to list their fields."""
    name = content.name
    parser = ListParser(SAMPLE_RECORDS + 1) if harness.skips_members else ListParser()
    if content.head(4) == ZIP:
        yield from _members(content, harness, parser)
    elif has_value_on_each_line(content):
        for numbers, values in json_lines(name, content.blocks(), parser):
            yield Entries(name, "line ", numbers, values)
    else:
        yield from _numbered(name, _document(content, harness, parser))


def _numbered(name: str, values: Iterator[Any]) -> Iterator[Entries]:
    """The first value comes alone, so that no more of a file is read unless it is a log."""
    runs = groupby(values, lambda value: isinstance(value, Split))
    parts = (run if is_split else in_chunks(run, _PARSED_AT_ONCE) for is_split, run in runs)
    first = 1
    for chunk in chain(in_chunks(islice(values, 1)), chain.from_iterable(parts)):
        yield Entries(name, "record ", range(first, first + len(chunk)), chunk)
        first += len(chunk)


def _document(content: Content, harness: Harness, parser: ListParser) -> Iterator[Any]:
    """A document with only its first record, and then the other records.

    Keys that follow the records join the document at the end. If it cannot be recognised
    without them, it is given whole.
    """
    content.require_document_fits()
    stream, path = JsonStream(content.text(), content.name, parser=parser), harness.records_path
    if stream.peek() == "[":
        yield from stream.entries((), {})
    elif path:
        document: dict[str, Any] = {}
        records = stream.entries(path.split("."), document)
        first = list(islice(records, 1))
        list_at(document, path).extend(first)
        if not harness.recognise(document):
            parser.whole = math.inf
            list_at(document, path).extend(records)
        yield from chain([document], records)
    while stream.peek():
        yield stream.value()


def _members(content: Content, harness: Harness, parser: ListParser) -> Iterator[Entries]:
    """The documents in a zip that this harness wrote; none in any other zip."""
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    @contextmanager
    def faults_named(place: str) -> Iterator[None]:
        try:
            yield
        except (*ZIP_FAULTS, zipfile.BadZipFile, ZstdError, RuntimeError) as error:
            problem = f"the zip is damaged or cut short ({error})"
            raise InputError(problem, place=place, fix="Copy or write it again.") from None

    if not harness.members or b".json" not in (data := content.whole()):  # a workbook has none
        return
    with faults_named(content.name):
        archive = zipfile.ZipFile(io.BytesIO(data))
    # A member that was written again replaces the earlier one of its name.
    sizes = {member.filename: member.file_size for member in archive.infolist()}
    names = harness.members(list(sizes))
    content.limits.require_packed(sum(sizes[name] for name in names), len(data), content.name)
    for name in names:
        place = f"{content.name}, {quoted(name)}"
        content.limits.require("loaded_bytes", sizes[name], place)
        with faults_named(place), archive.open(name) as member:
            blocks = iter(lambda: member.read(_ZIP_READ_BYTES), b"")
            text = b"".join(blocks)
            text.decode()  # Inspect writes only UTF-8
            values = as_list(text, parser)
            if len(values) != 1 and len(values := parse(text, place)) != 1:
                raise ValueError("this is not one JSON value")
        yield Entries(content.name, "", [name], values)
