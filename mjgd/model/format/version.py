"""The versions of the tool and of the format."""

from typing import Final, Literal, get_args

from mjgd.model.errors import InputError

FormatVersion = Literal["1.0", "1.1", "1.2"]

TOOL_VERSION = "1.2.0"
FORMAT_VERSIONS: Final[tuple[FormatVersion, ...]] = get_args(FormatVersion)
FORMAT_VERSION: Final = "1.2"
SINGLE_FILE_VERSION = "mjgd/v1"


def known_version(version: str) -> FormatVersion:
    if version not in FORMAT_VERSIONS:
        fix = f"Use {' or '.join(FORMAT_VERSIONS)}."
        raise InputError(f"there is no format {version!r}", place="--format-version", fix=fix)
    return version


def is_later(version: FormatVersion, than: FormatVersion) -> bool:
    return FORMAT_VERSIONS.index(version) > FORMAT_VERSIONS.index(than)


def is_single_file(document: object) -> bool:
    """Whether parsed JSON is meant as the older single file, in any version."""
    if not isinstance(document, dict) or "mjgd" in document:
        return False
    return "disclosure_id" in document or str(document.get("schema_version")).startswith("mjgd")
