"""A file's bytes, decompressed, and its text as UTF-8."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NoReturn

from mjgd.ingest.encoding import MIXED_WINDOWS_1252, decode_text
from mjgd.ingest.formats.base import BLOCK_BYTES
from mjgd.model.errors import InputError
from mjgd.model.limits import SCALE_ADVICE, Limits

# For an estimate of memory: a text is held as bytes, decoded, and in parts. In JSON, each value is
# a Python object too, of about this many bytes.
_COPIES = 4
_JSON_BYTES = {b",": 64, b"[": 100, b"{": 200}
_BY_LINES = (".csv", ".tsv", ".jsonl", ".ndjson")
_SEPARATORS = b",;|\t[{"
_BLANK_ROWS = re.compile(rb'[\s,;|"]*+')


class _Unpacking(io.RawIOBase):
    """A gzip stream, checked against the expansion limit as it is read: its trailer can lie."""

    def __init__(self, packed: IO[bytes], limits: Limits, name: str) -> None:
        self._gzip, self._packed = gzip.GzipFile(fileobj=packed), packed
        self._limits, self._name = limits, name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._gzip.readinto(memoryview(buffer)[:BLOCK_BYTES])
        self._limits.require_packed(self._gzip.tell(), self._packed.tell(), self._name)
        return size


class Content:
    """A file's contents, which can be opened many times, even if the file is a pipe."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)
        self._held: bytes | None = None
        self._start = 0
        self._long_line: tuple[str, int] | None = None  # the first past a limit, and a byte in it
        self._limits = Limits.in_force()
        self.gzipped = False
        if not path.is_file():
            self._held = self.head(-1)
        self.gzipped = self.head(2) == b"\x1f\x8b"

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") if self._held is None else io.BytesIO(self._held) as raw:
                stream: IO[bytes] = raw
                if self.gzipped:
                    stream = io.BufferedReader(_Unpacking(raw, self._limits, self.name), 2**16)
                stream.read(self._start)
                yield stream
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            problem = f"the gzip data is damaged or cut short ({error})"
            raise InputError(problem, place=self.name, fix="Copy or pack it again.") from None
        except OSError as error:
            raise InputError(error.strerror or str(error), place=self.name) from None

    @contextmanager
    def lines(self) -> Iterator[IO[str]]:
        with self.open() as stream, io.TextIOWrapper(stream, "utf-8", newline="") as text:
            yield text

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size) if size >= 0 else self._whole(stream, {})

    def document(self) -> str:
        """All of a JSON text, if its values would fit in memory once parsed."""
        with self.open() as stream:
            return self._whole(stream, _JSON_BYTES).decode()

    def _whole(self, stream: IO[bytes], per_mark: dict[bytes, int]) -> bytes:
        """The rest of a stream, refused as soon as its estimated memory passes the limit."""
        held, estimate = io.BytesIO(), 0
        while block := stream.read(BLOCK_BYTES):
            estimate += held.write(block) * _COPIES
            estimate += sum(block.count(mark) * size for mark, size in per_mark.items())
            if estimate > self._limits.loaded_bytes:
                advice = "It is loaded whole, unlike a plain file of UTF-8 CSV or JSON Lines. "
                self._limits.refuse("loaded_bytes", self.name, advice + SCALE_ADVICE)
        return held.getvalue()

    def require_short_lines(self) -> None:
        if self._long_line:
            self._refuse(*self._long_line)

    def _refuse(self, limit: str, byte: int) -> NoReturn:
        with self.open() as stream:
            sizes = (min(BLOCK_BYTES, n) for n in range(byte, 0, -BLOCK_BYTES))
            line = 1 + sum(stream.read(size).count(b"\n") for size in sizes)
        self._limits.refuse(limit, f"{self.name}, line {line}")

    def _require_short_strings(self) -> None:
        """In a JSON document, the limit on a cell holds for each string."""
        most, inside, length, escape = self._limits.record_bytes, False, 0, b""
        with self.open() as stream:
            while block := stream.read(min(BLOCK_BYTES, most)):
                bare = (
                    (escape + block).replace(b"\\\\", b"..").replace(b'\\"', b"..")[len(escape) :]
                )
                escape, quotes = b"\\" if bare.endswith(b"\\") else b"", bare.count(b'"')
                length += bare.find(b'"') if quotes else len(bare)
                if inside and length > most:
                    self._limits.refuse("record_bytes", self.name)
                if quotes:
                    inside, length = inside ^ bool(quotes % 2), len(bare) - bare.rfind(b'"') - 1

    def decode(self, encoding: str | None, notes: list[str]) -> None:
        """Convert the contents, so that later reads give UTF-8 with no byte-order mark."""
        found = encoding or json.detect_encoding(self.head(4))
        expect_utf8 = not encoding and found.startswith("utf-8")
        if expect_utf8 and self._is_utf8():  # streamed, since the file may be large
            self._start = len(codecs.BOM_UTF8) if found == "utf-8-sig" else 0
            return
        data = self.head(-1)
        try:
            text = data.decode(encoding) if encoding else decode_text(data, MIXED_WINDOWS_1252)
        except (LookupError, ValueError) as error:
            problem = f"it cannot be read as {found} ({error})"
            fix = "Give the right `encoding`, or save the file as UTF-8."
            raise InputError(problem, place=self.name, fix=fix) from None
        if expect_utf8:
            notes.append(f"{self.name} is not UTF-8: read as Windows-1252 (see `encoding`).")
        self._held = text.removeprefix("\ufeff").encode(errors="backslashreplace")
        self.gzipped = False
        self._is_utf8()

    def _is_utf8(self) -> bool:
        """Scan the contents, measuring the lines before any is held in memory."""
        decoder = codecs.getincrementaldecoder("utf-8")()
        try:
            with self.open() as stream:
                for block in self._measured(stream):
                    if not block.isascii() or decoder.getstate()[0]:
                        decoder.decode(block)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return False
        return True

    def _measured(self, stream: IO[bytes]) -> Iterator[bytes]:
        """Blocks of the stream. Only a JSON document may have a line past a limit.

        No line inside one block can be, so only the lines that span blocks are measured.
        """
        limits, self._long_line = self._limits, None
        at = length = separators = blank = 0
        while block := stream.read(min(BLOCK_BYTES, limits.record_bytes, limits.separators)):
            yield block
            breaks = [end for end in (block.find(b"\n"), block.find(b"\r")) if end >= 0]
            part = block[: min(breaks, default=None)]
            length, separators = length + len(part), separators + _separators(part)
            if length > limits.record_bytes:
                self._long_line = self._long_line or ("record_bytes", at)
                opening = self.head(4096).lstrip(b" \t\r\n\0" + codecs.BOM_UTF8)[:1]
                if self.suffix in _BY_LINES or opening not in (b"[", b"{"):
                    self.require_short_lines()
                if length * _COPIES + separators * _JSON_BYTES[b","] > limits.loaded_bytes:
                    limits.refuse("loaded_bytes", self.name, SCALE_ADVICE)
            if separators > limits.separators:
                self._long_line = self._long_line or ("separators", at)
            blank = blank + max(map(block.count, b"\n\r")) if _BLANK_ROWS.fullmatch(block) else 0
            if blank > limits.separators:
                self._refuse("separators", at)
            if breaks:
                part = block[max(block.rfind(b"\n"), block.rfind(b"\r")) + 1 :]
                length, separators = len(part), _separators(part)
            at += len(block)
        if self._long_line:
            self._require_short_strings()


def _separators(line: bytes) -> int:
    return len(line) - len(line.translate(None, _SEPARATORS))
