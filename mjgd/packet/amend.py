"""Adding one file to a packet that exists, leaving every other byte of its files as it was."""

import copy
import io
import shutil
import stat
import zipfile
from pathlib import Path

from mjgd.model.errors import InputError
from mjgd.packet.atomic import write_file
from mjgd.packet.files import ZIP_FAULTS, PacketFiles, entry_name
from mjgd.packet.write import add_entry


def put_file(files: PacketFiles, name: str, data: bytes) -> None:
    """Write `name` into the folder or zip that `files` was read from, in one step."""
    assert files.root is not None
    if files.archive is None:
        path = files.root / name
        if path.is_symlink():
            raise InputError("this is a link, so it is not replaced", place=str(path))
        try:
            # Outside the packet, so that a kill leaves no stray file in it.
            write_file(path, data, replace=True, drafts=files.root.resolve().parent)
        except InputError:  # the folder above may be read-only, or on another disk
            write_file(path, data, replace=True)
        return
    zipped = _with_entry(files.archive, files.wrapper + name, data, files.root)
    write_file(files.root, zipped, replace=True, mode=stat.S_IMODE(files.root.stat().st_mode))


def _with_entry(old: zipfile.ZipFile, name: str, data: bytes, path: Path) -> bytes:
    sink = io.BytesIO()
    try:
        with zipfile.ZipFile(sink, "w") as new:
            new.comment = old.comment
            for info in old.infolist():
                if entry_name(info) != name:
                    with old.open(info) as source, new.open(copy.copy(info), "w") as target:
                        shutil.copyfileobj(source, target)
            add_entry(new, name, data)
    except ZIP_FAULTS as error:
        fix = "Zip the packet's folder again. Nothing was changed."
        raise InputError(f"the zip cannot be copied: {error}", place=str(path), fix=fix) from None
    return sink.getvalue()
