"""The reader of a harness's log, which is one JSON document, JSON Lines, or a zip of documents."""

import io
import sys
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

from mjgd.ingest.cells import Cells
from mjgd.ingest.fields import named_fields
from mjgd.ingest.formats.base import BLOCK_BYTES, Batch, Reader
from mjgd.ingest.formats.content import Content
from mjgd.ingest.formats.json_document import SAMPLE_RECORDS, parse, pick, repeated_key
from mjgd.ingest.harnesses.base import FAILURE, PLACE, Harness, Values
from mjgd.ingest.harnesses.table import HARNESSES
from mjgd.ingest.nested import RepeatedKeyError, leaves
from mjgd.ingest.values import quoted
from mjgd.model.errors import InputError
from mjgd.model.limits import Limits
from mjgd.model.source import Source
from mjgd.packet.files import ZIP_FAULTS

# zipfile unpacks all the Zstandard data that it reads, and this much cannot pass 128 MiB.
_ZIP_READ_BYTES = 4096


class HarnessLog(Reader):
    harness: Harness
    is_nested = True

    def __init__(self, name: str, harness: Harness, values: Values) -> None:
        self.name, self.harness = name, harness
        try:
            self.log = harness.read(values)
        except RepeatedKeyError as error:
            raise repeated_key(error, name) from None

    def fields(self) -> list[str]:
        names = leaves(self.log.records[:SAMPLE_RECORDS])
        return [name for name in names if not name.startswith((PLACE, FAILURE))]

    def read(self, wanted: Sequence[str], numeric: Set[str] = frozenset()) -> Batch:
        try:
            batch = pick(self.log.records, wanted)
        except RepeatedKeyError as error:
            raise repeated_key(error, self.place(error.row)) from None
        # A guard of this log has a field even if every call failed.
        blank = dict.fromkeys(self.log.guards, "")
        start = self.harness.decision.removesuffix("{guard}")
        for name in set(wanted) - batch.cells.keys():
            verdict = blank.get(name.removeprefix(start), self.harness.unused or None)
            if name.startswith(start) and verdict is not None:
                batch.cells[name] = Cells.constant(verdict, batch.rows)
        return batch

    def records(self, rows: Set[int], columns: Sequence[str]) -> list[Any]:
        return [self.log.records[row] for row in rows]

    def place(self, row: int) -> str:
        return f"{self.name}, {self.log.records[row][PLACE]}"


def open_log(content: Content, source: Source, notes: list[str]) -> HarnessLog | None:
    """None unless a harness wrote the file. It is parsed only if its start has a marker."""
    opening = content.head(BLOCK_BYTES)
    if opening.startswith(b"PK\x03\x04"):
        return _open_zip(content)
    opening = opening.replace(b"\0", b"")  # UTF-16 pads ASCII with zeros
    named = {name.removeprefix("$.").partition(".")[0] for name in named_fields(source)}
    likely = [
        harness
        for harness in HARNESSES
        if source.records in (None, harness.records_path) and not named & {*harness.raw_fields}
        if any(marker in opening for marker in harness.markers)
    ]
    if not likely or opening.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")[:1] not in (b"{", b"["):
        return None
    content.decode(source.encoding, notes)
    values = _values(content)
    try:
        first = next(values)
        harness = next(harness for harness in likely if harness.recognise(first[1]))
    except (StopIteration, InputError, RepeatedKeyError):  # another reader will word any fault
        return None
    return HarnessLog(content.name, harness, chain([first], values))


def _values(content: Content) -> Iterator[tuple[str, Any]]:
    """Each line's value, read as it is needed. Or those of the whole text, if a value has many."""
    with content.lines() as text:
        filled = ((number, line) for number, line in enumerate(text, 1) if line.strip())
        number, line = next(filled, (1, ""))
        first: list[Any] = []
        with suppress(InputError):
            first = list(parse(line, content.name))
        if first and isinstance(first[0], dict):
            yield from ((f"line {number}", value) for value in first)
            for number, line in filled:
                content.require_short_lines()
                yield from ((f"line {number}", v) for v in parse(line, content.name, number))
            return
    values = list(parse(content.document(), content.name))
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    yield from ((f"record {number}", value) for number, value in enumerate(values, 1))


def _open_zip(content: Content) -> HarnessLog | None:
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    limits = Limits.in_force()

    @contextmanager
    def faults_named(place: str) -> Iterator[None]:
        try:
            yield
        except (*ZIP_FAULTS, zipfile.BadZipFile, ZstdError, RuntimeError) as error:
            problem = f"the zip is damaged or cut short ({error})"
            raise InputError(problem, place=place, fix="Copy or write it again.") from None

    def documents(archive: zipfile.ZipFile, names: list[str]) -> Iterator[tuple[str, Any]]:
        for name in names:
            place = f"{content.name}, {quoted(name)}"
            with faults_named(place), archive.open(name) as member:
                blocks = iter(lambda: member.read(_ZIP_READ_BYTES), b"")
                (value,) = parse(b"".join(blocks).decode(), place)
            yield name, value

    data = content.head(-1)
    if b".json" not in data:  # a workbook
        return None
    with faults_named(content.name):
        archive = zipfile.ZipFile(io.BytesIO(data))
    with archive:
        # A member that was written again replaces the earlier one of its name.
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        for harness in HARNESSES:
            if names := harness.members(list(sizes)):
                limits.require_packed(sum(sizes[name] for name in names), len(data), content.name)
                limits.require("loaded_bytes", max(sizes[name] for name in names), content.name)
                return HarnessLog(content.name, harness, documents(archive, names))
    return None
