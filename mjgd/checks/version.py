"""Check the format version. One that this reader does not know gets no verdict."""

from mjgd.model.errors import LimitError
from mjgd.model.findings import DISCLOSURE_FILE, Malformed, finding
from mjgd.model.format.version import FORMAT_VERSIONS, FormatVersion
from mjgd.model.wording import listed
from mjgd.packet.files import PacketFiles
from mjgd.packet.strict_json import Document


def check_version(document: Document) -> FormatVersion:
    """The version to hold the document to. One that names none fails the first schema."""
    version = document.value.get("mjgd") if isinstance(document.value, dict) else None
    if isinstance(version, str) and version not in FORMAT_VERSIONS:
        known = listed(FORMAT_VERSIONS)
        message = f"it is in format {version[:40]!r}, and this reader knows {known}"
        raise Malformed(finding("version-unknown", message, pointer="/mjgd"))
    return version if version in FORMAT_VERSIONS else "1.0"


def refuse_unknown_version(files: PacketFiles) -> None:
    """The same for a packet that is not to be read further, whatever else is wrong with it."""
    if DISCLOSURE_FILE not in files:
        return
    try:
        document = Document(files.read(DISCLOSURE_FILE), DISCLOSURE_FILE, files.limits)
    except (Malformed, LimitError):
        return
    check_version(document)
