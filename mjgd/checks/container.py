"""Files that the disclosure does not account for."""

from collections.abc import Collection, Iterator

from mjgd.checks.audit import Audit
from mjgd.model.findings import Finding, finding
from mjgd.packet.files import PacketFiles, belongs


def unlisted_files(audit: Audit) -> Iterator[Finding]:
    tensors = audit.disclosure.tensors
    listed = {tensor.path for tensor in tensors} | {t.sealed.path for t in tensors if t.sealed}
    return files_beyond(audit.files, listed)


def files_beyond(files: PacketFiles, listed: Collection[str]) -> Iterator[Finding]:
    for name in files:
        if name.startswith(("tensors/", "sealed/")) and name not in listed:
            yield finding("file-unlisted", "the disclosure does not list this file", file=name)


def ignored_files(audit: Audit) -> Iterator[Finding]:
    for name in audit.files:
        if not belongs(name):
            yield finding("file-ignored", "this is no part of the packet", file=name)
