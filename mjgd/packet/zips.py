"""Opening a zip within the read limits, before `zipfile` makes an object for every entry."""

import copy
import io
import zipfile
import zlib
from itertools import pairwise
from pathlib import Path

from mjgd.model.limits import Limits

_ENTRY_MARK = b"PK\x01\x02"
_LOCAL_HEADER = 30  # bytes, without the name


class _LimitedFile(io.RawIOBase):
    """A file that is open only during each read, since Windows replaces no file that is open.

    With `limits`, it counts the directory's entries as they are read, whatever their stated number.
    """

    def __init__(self, path: Path, limits: Limits | None) -> None:
        self._path, self._at, self.limits = path.absolute(), 0, limits
        self.size = path.stat().st_size

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with self._path.open("rb", buffering=0) as file:
            file.seek(self._at)
            self._at = file.seek(offset, whence)
        return self._at

    def read(self, size: int = -1) -> bytes:
        if self.limits:
            self.limits.require("footer_bytes", min(size, self.size))
        with self._path.open("rb") as file:
            file.seek(self._at)
            data = file.read(min(size, self.size))
        self._at += len(data)
        if self.limits:
            self.limits.require("files", data.count(_ENTRY_MARK))
        return data


def open_zip(path: Path, limits: Limits) -> zipfile.ZipFile:
    file = _LimitedFile(path, limits)
    archive = zipfile.ZipFile(file)
    file.limits = None
    entries = sorted(archive.infolist(), key=lambda entry: entry.header_offset)
    for entry, following in pairwise(entries):
        if entry.header_offset + _LOCAL_HEADER + entry.compress_size > following.header_offset:
            raise zipfile.BadZipFile("its entries overlap")
    limits.require_packed(sum(entry.file_size for entry in entries), file.size)
    return archive


def read_entry(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> tuple[bytes, bool]:
    """An entry's bytes, and whether its data ends exactly at its listed compressed size.

    `zipfile` does not tell that, so it gives the packed bytes, and they are inflated here.
    """
    raw = copy.copy(info)
    raw.compress_type, raw.file_size = zipfile.ZIP_STORED, info.compress_size
    del raw.CRC
    with archive.open(raw) as entry:
        packed = entry.read()
    if info.compress_type == zipfile.ZIP_STORED:
        data, exact = packed[: info.file_size], len(packed) == info.file_size
    else:
        stream = zlib.decompressobj(-zlib.MAX_WBITS)
        # Asking for a size makes zlib stop there, whatever the stream holds.
        data = stream.decompress(packed, info.file_size + 1)
        exact = stream.eof and not stream.unused_data and len(data) == info.file_size
        data = data[: info.file_size]
    if len(data) != info.file_size:
        raise zipfile.BadZipFile("it is not the size that is listed")
    if zlib.crc32(data) != info.CRC:
        raise zipfile.BadZipFile("it fails its CRC-32")
    return data, exact
