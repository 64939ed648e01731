"""Rules on a packet's files: unlisted ones, ignored ones and sealed ones."""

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
    return files_of_no_meaning(audit.files)


def files_of_no_meaning(files: PacketFiles) -> Iterator[Finding]:
    for name in files:
        if not belongs(name):
            yield finding("file-ignored", "this is no part of the packet", file=name)


def sealed_files(audit: Audit) -> Iterator[Finding]:
    """Each sealed file is present with its listed digest. No identity is needed."""
    for sealed in (tensor.sealed for tensor in audit.disclosure.tensors if tensor.sealed):
        if sealed.path not in audit.files:
            yield finding("tensor-absent", "this file is listed, and is not here", file=sealed.path)
        elif (digest := audit.files.digest(sealed.path)) != sealed.sha256:
            yield finding(
                "tensor-digest-mismatch",
                "this is not the file that the disclosure lists",
                file=sealed.path,
                found=digest,
                expected=sealed.sha256,
            )


def zip_sizes(audit: Audit) -> Iterator[Finding]:
    for name in sorted(audit.files.padded):
        message = "its data does not end at the compressed size that the zip's directory lists"
        yield finding("zip-size-mismatch", message, file=name)
