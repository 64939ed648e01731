"""A file's bytes, decompressed, and its text, within the read limits."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from mjgd.ingest.encoding import EncodingError, mark_stray
from mjgd.model.errors import InputError, LimitError
from mjgd.model.limits import SCALE_ADVICE, Limits
from mjgd.tensors.arrays import count_byte

BLOCK_BYTES = 2**20
# The first bytes of the formats that are not text.
PARQUET, ZIP, XLS = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

# For an estimate of memory: a text is held as bytes, decoded, and in parts. In JSON, each value is
# a Python object too, of about this many bytes.
_COPIES = 4
_JSON_BYTES = {b",": 64, b"[": 100, b"{": 200}
_SEPARATORS = b",;|\t[{"
_BLANK_ROWS = re.compile(rb'[\s,;|"]*+')
_NUL_IN_FIRST_LINE = re.compile(rb"[^\n]{0,4096}\n?\0")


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
    """A file's contents, which can be opened many times, even if the file is a pipe.

    Its text is given as UTF-8, with STRAY in place of any bytes that are not in its encoding.
    """

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self.name, self.encoding = path, str(path), encoding
        self.limits = Limits.in_force()
        self.has_stray = False  # in the text that has been read so far
        self.gzipped = False
        self._held: bytes | None = None
        if not path.is_file():
            self._held = self.whole()
        self.gzipped = self.head(2) == b"\x1f\x8b"

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") if self._held is None else io.BytesIO(self._held) as raw:
                if self.gzipped:
                    yield io.BufferedReader(_Unpacking(raw, self.limits, self.name), 2**16)
                else:
                    yield raw
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            problem = f"the gzip data is damaged or cut short ({error})"
            raise InputError(problem, place=self.name, fix="Copy or pack it again.") from None
        except OSError as error:
            raise InputError(error.strerror or str(error), place=self.name) from None

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def whole(self) -> bytes:
        with self.open() as stream:
            return b"".join(self._fitting(iter(lambda: stream.read(BLOCK_BYTES), b""), {}))

    def text(self) -> Iterator[bytes]:
        """The text in pieces, which may end inside a line."""
        with self._decoded() as text:
            piece = text.read(BLOCK_BYTES).removeprefix("\ufeff")
            while piece:
                yield self._as_utf8(piece)
                piece = text.read(BLOCK_BYTES)

    @cached_property
    def opening(self) -> bytes:
        """The first piece of the text that is not blank, without its leading space."""
        return next(filter(None, map(bytes.lstrip, self.text())), b"")

    def require_text(self) -> None:
        if _NUL_IN_FIRST_LINE.match(self.opening):
            problem = f"this is not {self.encoding or 'UTF-8'} text, Parquet or a workbook"
            raise EncodingError(problem, place=self.name, example="utf-16")

    def document(self) -> bytes:
        """All of the text, if it would fit in memory once parsed."""
        return b"".join(self._fitting(self.text(), _JSON_BYTES))

    def require_document_fits(self) -> None:
        """Apply the limit of `document` to one that will be streamed."""
        for _ in self._fitting(self.text(), _JSON_BYTES):
            pass

    def blocks(self, quote: str = "") -> Iterator[tuple[int, bytes]]:
        """The text in blocks of whole lines, each with the number of its first.

        A block is read up to a size within the limits, so only its last line can be past one.
        It takes a few more lines if that pairs up each `quote`.
        """
        limits = self.limits
        size = min(BLOCK_BYTES, limits.record_bytes, limits.separators)
        number, blank = 1, 0
        with self._decoded() as text:
            lines = iter(lambda: text.readline(limits.record_bytes + 1), "")
            while piece := text.read(size):
                piece += _rest_of_block(lines, quote, piece.count(quote) if quote else 0, size)
                block = self._as_utf8(piece.removeprefix("\ufeff") if number == 1 else piece)
                last = block.rstrip(b"\r\n")
                last = last[max(last.rfind(b"\n"), last.rfind(b"\r")) + 1 :]
                blank = blank + line_ends(block) if _BLANK_ROWS.fullmatch(block) else 0
                separators = len(last) - len(last.translate(None, _SEPARATORS))
                if len(last) > limits.record_bytes or max(separators, blank) > limits.separators:
                    limit = "record_bytes" if len(last) > limits.record_bytes else "separators"
                    number += line_ends(block.rstrip(b"\r\n"))
                    limits.refuse(limit, f"{self.name}, line {number}")
                yield number, block
                number += line_ends(block)

    @contextmanager
    def encoding_advised(self) -> Iterator[None]:
        """Add to any error that stray bytes may be its cause."""
        try:
            yield
        except InputError as error:
            if not self.has_stray or isinstance(error, LimitError | EncodingError):
                raise
            problem = f"{error.problem}, and the file is not all {self.encoding or 'UTF-8'}"
            both = EncodingError(problem, place=error.place)
            both.fix = f"{error.fix or ''} If its encoding is the cause: {both.fix}".strip()
            raise both from None

    @contextmanager
    def _decoded(self) -> Iterator[IO[str]]:
        encoding = self.encoding or "utf-8"
        with self.open() as stream:
            try:
                text = io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")
            except (LookupError, ValueError):
                problem = f"there is no text encoding named {encoding!r}"
                raise EncodingError(problem, place=self.name) from None
            try:
                yield text
            except UnicodeError as error:
                problem = f"it cannot be read as {encoding} ({error})"
                raise EncodingError(problem, place=self.name, example="utf-16-le") from None

    def _as_utf8(self, text: str) -> bytes:
        try:
            return text.encode()
        except UnicodeEncodeError:
            self.has_stray = True
            return mark_stray(text).encode()

    def _fitting(self, pieces: Iterable[bytes], per_mark: dict[bytes, int]) -> Iterator[bytes]:
        estimate = 0
        for piece in pieces:
            estimate += len(piece) * _COPIES
            estimate += sum(piece.count(mark) * size for mark, size in per_mark.items())
            if estimate > self.limits.loaded_bytes:
                advice = "A file of CSV or JSON Lines may be larger. "
                self.limits.refuse("loaded_bytes", self.name, advice + SCALE_ADVICE)
            yield piece


def _rest_of_block(lines: Iterator[str], quote: str, quotes: int, most: int) -> str:
    rest = []
    for line in lines:
        rest.append(line)
        quotes += line.count(quote) if quote else 0
        if quotes % 2 == 0 or (most := most - len(line)) <= 0:
            break
    return "".join(rest)


def line_ends(block: bytes) -> int:
    returns = block.count(b"\r") - block.count(b"\r\n") if b"\r" in block else 0
    return count_byte(block, b"\n") + returns
