"""The schemas and fixtures that ship with the package."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from mjgd.model.format.version import FORMAT_VERSION, FormatVersion
from mjgd.packet.files import is_litter

_PACKAGE = Path(__file__).parent.parent


def bundled(name: str) -> Path:
    """The folder `schema` or `fixtures`: in the wheel, or else in the checkout."""
    installed = _PACKAGE / "_data" / name
    return installed if installed.is_dir() else _PACKAGE.parent / name


def schema_files(version: FormatVersion = FORMAT_VERSION) -> dict[str, Path]:
    """Each published schema and layout, by the name that `mjgd schema` takes."""
    paths = sorted((bundled("schema") / version).rglob("*.json"))
    return {path.name.partition(".")[0]: path for path in paths}


@cache
def published_schema(name: str, version: FormatVersion = FORMAT_VERSION) -> dict[str, Any]:
    schema: dict[str, Any] = json.loads(schema_files(version)[name].read_bytes())
    return schema


def suite_digest() -> str:
    """The SHA-256 of what `sha256sum` prints for every file, in the order of their paths."""
    root = bundled("fixtures")
    names = sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())
    lines = (
        f"{hashlib.sha256((root / name).read_bytes()).hexdigest()}  {name}\n"
        for name in names
        if not is_litter(name)
    )
    return hashlib.sha256("".join(lines).encode()).hexdigest()
