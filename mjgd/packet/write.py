"""Writing a packet as a folder or a zip: all of it or nothing, and never over other files."""

import io
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from mjgd.model.errors import InputError
from mjgd.model.findings import DISCLOSURE_FILE, Malformed
from mjgd.model.limits import Limits
from mjgd.packet.atomic import OWNER_ONLY, already_exists, write_file, write_folder
from mjgd.packet.files import belongs, is_zip, open_packet

_PLAIN_FILE = 0o100644 << 16


def check_target(path: Path, *, force: bool) -> list[str]:
    """The files that writing would replace. Only a packet is replaced, and only with `force`."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return []
    names, listed = list[str](), b""
    with suppress(Malformed):
        if path.is_dir() or (path.is_file() and is_zip(path)):
            names = list(files := open_packet(path, Limits()))
            listed = files.read(DISCLOSURE_FILE) if DISCLOSURE_FILE in names else b""
    others = [name for name in names if not _is_own(name, listed)]
    if DISCLOSURE_FILE not in names or others:
        why = f"it holds {others[0]}" if others else f"it has no {DISCLOSURE_FILE}"
        raise InputError(
            f"this is not a packet alone ({why}), so it is never replaced",
            place=str(path),
            fix="Choose another path, or move those files away.",
        )
    if not force:
        raise already_exists(path)
    return names


def _is_own(name: str, disclosure: bytes) -> bool:
    """Whether mjgd or a reviewer wrote a file. A damaged disclosure still names its tensors."""
    if name.startswith("statements/"):
        return name.endswith(".json")
    return belongs(name) and ("/" not in name or f'"{name}"'.encode() in disclosure)


def write_packet(path: Path, contents: Mapping[str, bytes], *, replace: bool) -> None:
    try:
        if path.is_file() or (path.suffix.lower() == ".zip" and not path.is_dir()):
            write_file(path, _zipped(contents), replace=replace)
        else:
            write_folder(path, contents, replace=replace)
    except FileExistsError:
        raise already_exists(path) from None


def write_with_controlled(
    path: Path,
    contents: Mapping[str, bytes],
    controlled: Mapping[Path, bytes],
    *,
    replace: bool,
) -> None:
    """Write the controlled tensors first, so that no packet commits to rows that were lost.

    Their names hold their digests, so those of an earlier packet are never overwritten.
    """
    written = []
    try:
        for file, data in controlled.items():
            write_file(file, data, replace=False, mode=OWNER_ONLY)
            written.append(file)
        write_packet(path, contents, replace=replace)
    except BaseException:
        if not _has_disclosure(path, contents[DISCLOSURE_FILE]):
            for file in written:
                file.unlink()
        raise


def _has_disclosure(path: Path, disclosure: bytes) -> bool:
    with suppress(InputError, Malformed, OSError, KeyError):
        return open_packet(path, Limits()).read(DISCLOSURE_FILE) == disclosure
    return False


def _zipped(contents: Mapping[str, bytes]) -> bytes:
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        for name, data in contents.items():
            add_entry(archive, name, data)
    return sink.getvalue()


def add_entry(archive: zipfile.ZipFile, name: str, data: bytes) -> None:
    entry = zipfile.ZipInfo(name)
    entry.external_attr = _PLAIN_FILE
    archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
