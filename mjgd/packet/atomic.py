"""Atomic writes: an interruption leaves the old file or folder, or the new one, whole."""

import errno
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mjgd.model.errors import InputError
from mjgd.model.findings import DISCLOSURE_FILE
from mjgd.packet.files import MANIFEST_FILE

OWNER_ONLY = 0o600

_BYTES_SNIFFED = 400
_PRECIOUS = re.compile(rb"PRIVATE KEY-----|AGE-SECRET-KEY-|vnd\.mjgd\.protocol|\A(PAR1|PK\x03\x04)")
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2  # RENAME_SWAP on macOS has the same value


def already_exists(path: Path) -> InputError:
    fix = "Choose another path, or replace it with --force."
    return InputError("this already exists", place=str(path), fix=fix)


def refuse_precious(path: Path) -> None:
    """Refuse to overwrite a private key, a protocol or a packet's file, even with --force."""
    target = Path(os.path.realpath(path))
    if not target.is_file():
        return
    with target.open("rb") as file:
        head = file.read(_BYTES_SNIFFED)
    if _PRECIOUS.search(head) or target.name in (DISCLOSURE_FILE, MANIFEST_FILE):
        problem = "this is a key, a protocol or part of a packet, so it is never replaced"
        raise InputError(problem, place=str(path), fix="Choose another path.")


def write_file(
    path: Path, data: bytes, *, replace: bool, mode: int = 0o666, drafts: Path | None = None
) -> None:
    """Write a file. Without `replace`, one that exists raises FileExistsError.

    The temporary file goes in `drafts`, or else beside it. Only a kill leaves it behind.
    """
    with _draft(path, drafts) as (draft, target):
        _write(draft, data, mode)
        if replace:
            draft.replace(target)
            return
        try:
            os.link(draft, target)
        except OSError:
            # Some file systems have no hard links.
            if os.path.lexists(target):
                raise FileExistsError(errno.EEXIST, "this already exists", str(path)) from None
            draft.rename(target)


def write_files(files: Mapping[Path, bytes], *, replace: bool) -> None:
    """Write all of these files or none. The first may refer to the others, as a recipe does.

    It is the first to go and the last to come, so not even a kill leaves it with another run's.
    """
    with ExitStack() as drafts, ExitStack() as undo:
        moves = []
        for path, data in files.items():
            draft, target = drafts.enter_context(_draft(path))
            _write(draft, data, 0o666)
            moves.append((draft, target))
        for path, (_, target) in zip(files, moves, strict=True):
            if target.is_dir() or (os.path.lexists(target) and not replace):
                raise already_exists(path)
            if os.path.lexists(target):
                aside, _ = drafts.enter_context(_draft(path))
                undo.callback(_move_back, aside, target)
                target.rename(aside)
        for draft, target in reversed(moves):
            undo.callback(_move_back, target, draft)
            draft.rename(target)
        undo.pop_all()


def _move_back(moved: Path, origin: Path) -> None:
    if os.path.lexists(moved):
        moved.replace(origin)


def write_folder(path: Path, contents: Mapping[str, bytes], *, replace: bool) -> None:
    """Write a folder. Without `replace`, one that holds anything raises FileExistsError."""
    with _draft(path) as (draft, target):
        for name, data in contents.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            _write(draft / name, data, 0o666)
        with suppress(OSError):
            target.rmdir()  # succeeds only if it is empty
        try:
            draft.rename(target)
        except OSError:
            if not target.exists():
                raise
            if not replace:
                raise FileExistsError(errno.EEXIST, "this already exists", str(path)) from None
            _swap(draft, target)


@contextmanager
def _draft(path: Path, folder: Path | None = None) -> Iterator[tuple[Path, Path]]:
    """Yield a hidden temporary path, removed afterwards, and the resolved target."""
    target = Path(os.path.realpath(path))
    draft = (folder or target.parent) / f".mjgd-{secrets.token_hex(8)}.draft"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft, target
    except OSError as error:
        if isinstance(error, FileExistsError) and error.filename == str(path):
            raise
        fix = "Check the path, its permissions and the free space. Nothing was changed."
        raise InputError(f"cannot write: {error.strerror}", place=str(path), fix=fix) from None
    finally:
        try:
            _remove(draft)
        except KeyboardInterrupt:
            _remove(draft)
            raise


def _remove(draft: Path) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    with suppress(OSError):
        draft.unlink()


def _write(path: Path, data: bytes, mode: int) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _swap(draft: Path, target: Path) -> None:
    """Put the draft at the target and the old folder at the draft, in one step where possible."""
    if _exchange(os.fsencode(draft), os.fsencode(target)):
        return
    aside = target.with_name(f"{target.name}.{secrets.token_hex(4)}.old")
    target.rename(aside)
    try:
        draft.rename(target)
    except BaseException:
        aside.rename(target)
        raise
    aside.rename(draft)


def _exchange(one: bytes, other: bytes) -> bool:
    import ctypes

    system = ctypes.CDLL(None) if sys.platform != "win32" else None
    if swap := getattr(system, "renameat2", None):
        return not swap(_AT_FDCWD, one, _AT_FDCWD, other, _RENAME_EXCHANGE)
    if swap := getattr(system, "renamex_np", None):
        return not swap(one, other, _RENAME_EXCHANGE)
    return False
