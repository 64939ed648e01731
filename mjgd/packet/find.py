"""Telling packets from other files, and finding those under a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from mjgd.model.errors import InputError, LimitError
from mjgd.model.findings import DISCLOSURE_FILE
from mjgd.model.format.layouts import LAYOUTS
from mjgd.model.limits import Limits
from mjgd.model.wording import some
from mjgd.packet.files import FOLDERS, MANIFEST_FILE, ZIP_FAULTS, is_litter
from mjgd.packet.zips import open_zip

_MARKED_AS_PACKET = re.compile(rb'"mjgd"\s*:\s*"\d|"schema_version"\s*:\s*"mjgd\\?/')
_OTHER_FILES = (
    {".toml": "Build one from the recipe: mjgd build RECIPE -o PACKET"}
    | dict.fromkeys((".pub", ".key", ".pem"), "A key goes after --key.")
    | dict.fromkeys(
        (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"),
        "For a file of results, use `mjgd derive`, or `mjgd init` and then `mjgd build`.",
    )
)
_BYTES_SNIFFED = 2**20
_SKIPPED_NAMES = re.compile(r"\.git|node_modules|site-packages|\.mjgd-.*\.draft")
# An installed mjgd includes the suite's invalid packets.
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


def is_packet(path: Path) -> bool:
    """Whether this is meant as a packet, sound or not, rather than as a file of results."""
    if path.is_dir():
        return _holds_any(path, DISCLOSURE_FILE, MANIFEST_FILE, *FOLDERS)
    if not path.is_file():
        return False
    if path.name == DISCLOSURE_FILE or path.suffix.lower() == ".zip":
        return True
    if path.suffix.lower() != ".json":
        return False
    with path.open("rb") as file:
        head = file.read(_BYTES_SNIFFED)
        file.seek(max(len(head), path.stat().st_size - _BYTES_SNIFFED))
        text = (head + file.read()).replace(b"\0", b"")  # UTF-16 too
    return bool(_MARKED_AS_PACKET.search(text))


def _holds_any(folder: Path, *names: str) -> bool:
    return any(os.path.lexists(folder / name) for name in names)


def _has_tensors(folder: Path) -> bool:
    """Whether the folder has tensors: a packet that lost its disclosure must be reported."""
    return any(any(folder.glob(f"tensors/{kind}*.parquet")) for kind in LAYOUTS)


def refuse_other_things(path: Path) -> None:
    """Raise InputError for what is plainly no packet, so that it is not called invalid."""
    if path.is_file() and (fix := _OTHER_FILES.get(path.suffix.lower())):
        raise InputError("this is not a packet", place=str(path), fix=fix)
    if (
        path.is_dir()
        and not is_packet(path)
        and (inner := next(_packets_under(path, [], set()), None))
    ):
        fix = f"Give one of them, such as {inner}."
        raise InputError("this is a folder of packets", place=str(path), fix=fix)


def find_packets(path: str, notes: list[str]) -> list[str]:
    """The path itself, or the packets under it if it is a folder and not a packet."""
    folder = Path(path)
    if not folder.is_dir() or _holds_any(folder, DISCLOSURE_FILE, MANIFEST_FILE):
        return [path]
    repositories: list[Path] = []
    found = [
        str(packet) for packet in _packets_under(folder, repositories, {*folder.resolve().parents})
    ]
    if repositories:
        notes.append(
            f"Nested repositories were not searched: {some(map(str, repositories), 3)}. "
            "To check one, name it."
        )
    if found or is_packet(folder):
        return found or [path]
    fix = f"A packet is a folder or zip with a {DISCLOSURE_FILE}. `mjgd build` writes one."
    fix = f"Name a nested repository, such as {repositories[0]}." if repositories else fix
    raise InputError("there is no packet under this folder", place=path, fix=fix)


def _packets_under(folder: Path, repositories: list[Path], seen: set[Path]) -> Iterator[Path]:
    """Linked folders are followed, each once. Nested repositories are listed, and not searched."""
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir(), key=lambda path: (path.is_symlink(), path)):
        if is_litter(path.name) or _SKIPPED_NAMES.fullmatch(path.name):
            continue
        if _is_found(path):
            yield path
        elif not path.is_dir() or path.resolve() in seen or _holds_any(path, *_ENVIRONMENT_MARKS):
            continue
        elif _holds_any(path, ".git"):
            repositories.append(path)
        else:
            yield from _packets_under(path, repositories, seen)


def _is_found(path: Path) -> bool:
    if path.is_dir():
        return _holds_any(path, DISCLOSURE_FILE, MANIFEST_FILE) or _has_tensors(path)
    return is_packet(path) and not _is_other_zip(path)


def _is_other_zip(path: Path) -> bool:
    """Whether a zip holds no disclosure. An unreadable one may be a damaged packet: False."""
    try:
        with open_zip(path, Limits()) as archive:
            return not any(name.endswith(DISCLOSURE_FILE) for name in archive.namelist())
    except LimitError:
        with path.open("rb") as file:  # its directory, with every name, is at the end
            file.seek(max(0, path.stat().st_size - Limits().footer_bytes))
            return DISCLOSURE_FILE.encode() not in file.read()
    except ZIP_FAULTS:
        return False
