"""Telling packets from other files, and finding those under a folder."""

import os
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path

from mjgd.model.errors import InputError, LimitError
from mjgd.model.findings import DISCLOSURE_FILE
from mjgd.model.format.layouts import LAYOUTS
from mjgd.model.limits import Limits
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
_SKIPPED_NAMES = re.compile(r"\.git|node_modules|\.mjgd-.*\.draft")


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
    if path.is_dir() and not is_packet(path) and (inner := next(_packets_under(path), None)):
        fix = f"Give one of them, such as {inner}."
        raise InputError("this is a folder of packets", place=str(path), fix=fix)


def find_packets(path: str, notes: list[str]) -> list[str]:
    """The path itself, or the packets under it if it is a folder and not a packet."""
    folder = Path(path)
    if not folder.is_dir() or _holds_any(folder, DISCLOSURE_FILE, MANIFEST_FILE):
        return [path]
    ignored = _ignored_by_git(folder)
    if found := [str(packet) for packet in _packets_under(folder, ignored)]:
        # A pattern such as `*.zip` may hide a packet that was meant to be checked.
        if hidden := _ignored_packets(ignored):
            notes.append(
                f"Packets that git ignores were not checked: {len(hidden):,}, such as {hidden[0]}. "
                "To check one, name it."
            )
        return found
    if is_packet(folder):
        return [path]
    if ignored and (skipped := next(_packets_under(folder), None)):
        fix = f"Name what is to be checked, such as {skipped}."
        raise InputError("git ignores every packet under this folder", place=path, fix=fix)
    fix = f"A packet is a folder or zip with a {DISCLOSURE_FILE}. `mjgd build` writes one."
    raise InputError("there is no packet under this folder", place=path, fix=fix)


def _ignored_by_git(folder: Path) -> set[Path]:
    """The untracked paths under a folder that git ignores. None if it ignores the folder itself."""
    import subprocess

    # A repository's own configuration can name a program as its fsmonitor, which must not run.
    command = ["git", "-c", "core.fsmonitor=", "ls-files", "-z", "--others", "--ignored"]
    # A hook's variables are relative to the top of the repository.
    hook_variables = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    try:
        listing = subprocess.run(
            [*command, "--exclude-standard", "--directory"],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if name not in hook_variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=60,
        ).stdout
    except (OSError, subprocess.SubprocessError):  # no git, or no repository
        return set()
    ignored = {folder / os.fsdecode(name) for name in listing.split(b"\0") if name}
    return set() if folder in ignored else ignored


def _packets_under(folder: Path, ignored: Container[Path] = ()) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if is_litter(path.name) or _SKIPPED_NAMES.fullmatch(path.name) or path in ignored:
            continue
        if _is_found(path):
            yield path
        # Skip virtual environments: an installed mjgd includes the suite's invalid packets.
        elif path.is_dir() and not path.is_symlink() and not _holds_any(path, "pyvenv.cfg"):
            yield from _packets_under(path, ignored)


def _is_found(path: Path) -> bool:
    if path.is_dir():
        return _holds_any(path, DISCLOSURE_FILE, MANIFEST_FILE) or _has_tensors(path)
    return is_packet(path) and not _is_other_zip(path)


def _ignored_packets(ignored: set[Path]) -> list[Path]:
    """The ignored paths that are themselves packets. What cannot be read is taken for none."""
    packets = []
    for path in sorted(ignored):
        with suppress(OSError):
            if _is_found(path):
                packets.append(path)
    return packets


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
