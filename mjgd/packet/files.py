"""A packet's files, in a folder, in a zip or alone. Nothing outside the packet is ever read."""

import copy
import hashlib
import os
import re
import stat
import zipfile
import zlib
from bisect import bisect
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import accumulate
from pathlib import Path

from mjgd.model.errors import InputError
from mjgd.model.findings import DISCLOSURE_FILE, Finding, Malformed, finding
from mjgd.model.limits import Limits
from mjgd.packet.zips import open_zip, read_entry

MANIFEST_FILE = "manifest.dsse.json"
FOLDERS = ("tensors", "sealed", "statements")

_LITTER = {".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"}
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OSError)
_ENCRYPTED = 0x41
_LEAST_AHEAD, _MOST_AHEAD = 2**22, 2**28  # bytes
_LIKE_A_TENSOR = re.compile(r"((?!__MACOSX/)[^/]+/)?tensors/.*\.parquet", re.DOTALL)


def is_litter(name: str) -> bool:
    """Whether a file manager, not the publisher, made this file."""
    return any(part in _LITTER or part.startswith("._") for part in name.split("/"))


def _is_ignored(name: str) -> bool:
    """Whether to skip a file manager's file unread. One named like a tensor is inspected."""
    return is_litter(name) and not _LIKE_A_TENSOR.fullmatch(name)


def belongs(name: str) -> bool:
    """Whether the format gives this path a meaning."""
    return name in (DISCLOSURE_FILE, MANIFEST_FILE) or name.startswith(
        tuple(f"{top}/" for top in FOLDERS)
    )


class PacketFiles:
    """Files by their path in the packet, and what was wrong with the container."""

    def __init__(self, limits: Limits, root: Path | None = None) -> None:
        self.limits = limits
        self.root = root  # the folder, zip or lone file
        self.archive: zipfile.ZipFile | None = None
        self.wrapper = ""  # the one folder that holds everything in the zip
        self.findings: list[Finding] = []
        self.padded: set[str] = set()  # zip entries that do not end at their compressed size
        self._files: dict[str, tuple[int, Callable[[], bytes]]] = {}
        self._json: dict[str, bytes] = {}
        self._digests: dict[str, str] = {}
        self._ahead: dict[str, Future[tuple[bytes, str]]] = {}
        self._size = self._json_size = 0

    @classmethod
    def of(cls, contents: Mapping[str, bytes], limits: Limits) -> "PacketFiles":
        files = cls(limits)
        for name, data in contents.items():
            files.add(name, len(data), partial(bytes, data))
        return files

    def add(self, name: str, size: int, read: Callable[[], bytes]) -> None:
        self._files[name] = size, read
        self._size += size if belongs(name) else 0
        self.limits.require("files", len(self._files))
        self.limits.require("unpacked_bytes", self._size)

    def beside(self, name: str, data: bytes) -> "PacketFiles":
        """A view with one more file. What either reads is hashed once, for both."""
        view = copy.copy(self)
        view._files = self._files | {name: (len(data), partial(bytes, data))}
        return view

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._files))

    def read(self, name: str) -> bytes:
        """The file's bytes. A JSON file is read once, so what is hashed is what is parsed."""
        size, read = self._files[name]
        if not name.endswith(".json"):
            self.limits.require("file_bytes", size, name)
            return read()
        if name not in self._json:
            self._json_size += size
            self.limits.require("json_bytes", self._json_size, name)
            self._json[name] = read()
        return self._json[name]

    def read_hashed(self, name: str) -> tuple[bytes, str]:
        """The file's bytes and their SHA-256."""
        ahead = self._ahead.pop(name, None)
        data, digest = ahead.result() if ahead else self._hashed(name)
        self._digests.setdefault(name, digest)
        return data, digest

    def _hashed(self, name: str) -> tuple[bytes, str]:
        return (data := self.read(name)), hashlib.sha256(data).hexdigest()

    def read_ahead(self) -> None:
        """Start to read and hash a folder's first tensors on another core."""
        names = [name for name in self if _LIKE_A_TENSOR.fullmatch(name) and not self.archive]
        totals = list(accumulate(self._files[name][0] for name in names))
        if totals and totals[-1] >= _LEAST_AHEAD:
            pool, first = ThreadPoolExecutor(1), names[: bisect(totals, _MOST_AHEAD)]
            self._ahead |= {name: pool.submit(self._hashed, name) for name in first}
            pool.shutdown(wait=False)

    def digest(self, name: str) -> str:
        """The SHA-256 of the file as it was first read, without reading it again."""
        return self._digests.get(name) or self.read_hashed(name)[1]

    def forget(self, name: str) -> None:
        self._files.pop(name, None)

    def refuse(self, name: str, why: str) -> None:
        self.findings.append(finding("entry-unsafe", why, file=_escape_surrogates(name)))


def _escape_surrogates(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()


def open_packet(path: Path, limits: Limits) -> PacketFiles:
    if path.is_dir():
        return _open_folder(path, limits)
    if not path.is_file():
        problem = "this is not a file or a folder" if path.exists() else "there is no such packet"
        raise InputError(problem, place=str(path), fix="Give a packet's folder, zip or JSON file.")
    if is_zip(path):
        return _open_zip(path, limits)
    beside = (path.parent / name for name in (MANIFEST_FILE, *FOLDERS))
    if path.name == DISCLOSURE_FILE and any(map(os.path.lexists, beside)):
        return _open_folder(path.parent, limits)
    files = PacketFiles(limits, path)
    files.add(DISCLOSURE_FILE, path.stat().st_size, path.read_bytes)
    return files


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() == ".zip" or file.read(2) == b"PK"


def _open_folder(root: Path, limits: Limits) -> PacketFiles:
    files = PacketFiles(limits, root)
    inside = root.resolve()
    pending = sorted(root.iterdir())
    for seen, path in enumerate(pending):
        limits.require("files", seen)
        name = _escape_surrogates(path.relative_to(root).as_posix())
        if _is_ignored(name) and not (name.startswith("tensors/") and _is_real_folder(path)):
            continue
        if not belongs(name) and name not in FOLDERS:
            files.add(name, 0, bytes)  # listed for a warning, and never read
        elif path.is_symlink() and not _is_file_within(path, inside):
            files.refuse(name, "this link does not lead to a file within the packet")
        elif path.is_dir() and name not in (DISCLOSURE_FILE, MANIFEST_FILE):
            pending += sorted(path.iterdir())
        elif name in FOLDERS:
            files.refuse(name, "this is not a folder")
        elif path.is_file():
            files.add(name, path.stat().st_size, path.read_bytes)
        else:
            files.refuse(name, "this is not a regular file")
    return _without_litter(files)


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _without_litter(files: PacketFiles) -> PacketFiles:
    for name in filter(is_litter, list(files)):
        if not files.read(name).endswith(b"PAR1"):
            files.forget(name)
    return files


def _is_file_within(link: Path, root: Path) -> bool:
    return Path(os.path.realpath(link)).is_relative_to(root) and link.is_file()


def _open_zip(path: Path, limits: Limits) -> PacketFiles:
    files = PacketFiles(limits, path)
    try:
        archive = open_zip(path, limits)
    except ZIP_FAULTS as error:
        raise Malformed(finding("zip-damaged", f"the zip cannot be read: {error}")) from None
    entries: dict[str, zipfile.ZipInfo] = {}
    seen = set()
    for info in archive.infolist():
        name = entry_name(info)
        if why := _unsafe_reason(name, info):
            files.refuse(name, why)
        elif name and not name.endswith("/") and not _is_ignored(name):
            # A file system that ignores letter case would keep only one of the two.
            if name.casefold() in seen:
                files.findings.append(
                    finding("entry-repeated", "it is in the zip twice", file=name)
                )
            seen.add(name.casefold())
            entries[name] = info
    tops = {name.partition("/")[0] for name in entries}
    wrapper = f"{tops.pop()}/" if len(tops) == 1 else ""
    wrapper = wrapper if wrapper + DISCLOSURE_FILE in entries else ""
    files.archive, files.wrapper = archive, wrapper
    for name, info in entries.items():
        name = name.removeprefix(wrapper)
        files.add(name, info.file_size, partial(_unpack, archive, info, name, files.padded))
    return _without_litter(files)


def entry_name(info: zipfile.ZipInfo) -> str:
    return info.orig_filename.replace("\\", "/").removeprefix("./")


def _unsafe_reason(name: str, info: zipfile.ZipInfo) -> str | None:
    steps = name.removesuffix("/").split("/") if name else []
    if re.match("[A-Za-z]:", name) or "\0" in name or {"", ".", ".."} & set(steps):
        return "this path is absolute, or holds `..` or an empty step"
    if info.filename.replace("\\", "/").removeprefix("./") != name:
        return "this entry has two different names"
    if stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        return "this entry is a link or a special file"
    if info.flag_bits & _ENCRYPTED:
        return "this entry is encrypted"
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "this entry is neither stored nor deflated"
    return None


def _unpack(archive: zipfile.ZipFile, info: zipfile.ZipInfo, name: str, padded: set[str]) -> bytes:
    try:
        data, exact = read_entry(archive, info)
    except ZIP_FAULTS as error:
        raise Malformed(finding("zip-damaged", f"it cannot be read: {error}", file=name)) from None
    if not exact:
        padded.add(name)
    return data
