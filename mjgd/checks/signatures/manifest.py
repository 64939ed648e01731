"""The publisher's manifest: who signed it, and whether these are the files that it lists."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from mjgd.checks.request import Request
from mjgd.checks.signatures.envelopes import envelope_in, reported_as, statement_in
from mjgd.checks.signatures.statements import second_parties
from mjgd.checks.verdict import Examination
from mjgd.checks.version import refuse_unknown_version
from mjgd.model.findings import DISCLOSURE_FILE, Finding, Malformed, finding
from mjgd.model.signing import Signer
from mjgd.packet.files import MANIFEST_FILE, PacketFiles
from mjgd.trust.envelope import Envelope, UnsignedError
from mjgd.trust.statement import manifest_digests


def signed_files(files: PacketFiles) -> list[str]:
    """The files that a manifest must list."""
    return [n for n in files if n == DISCLOSURE_FILE or n.startswith(("tensors/", "sealed/"))]


@contextmanager
def under_manifest(files: PacketFiles, request: Request, outcome: Examination) -> Iterator[None]:
    """Check a packet against its manifest while the `with` block examines it.

    With a key, the disclosure is verified before the block may parse it. The other digests are
    compared afterwards, from the same bytes that the block read and counted.
    """
    try:
        signer = _verify(files, request) if request.keys else None
    except Malformed as error:
        # A later format may be signed in another way. What is proven altered is never parsed.
        if error.findings[0].code != "manifest-mismatch":
            refuse_unknown_version(files)
        raise
    if signer:
        outcome.signature = "verified"
    intact = False
    try:
        try:
            yield
        except Malformed as error:
            if error.findings[0].code == "version-unknown":
                raise
            outcome.add(error.findings)
        if MANIFEST_FILE in files:
            intact = outcome.add(mismatches(_digests(_envelope(files), files), files))
    finally:
        if signer and intact:
            outcome.signed_by = signer
        elif signer:
            outcome.signature = "unchecked"


def _verify(files: PacketFiles, request: Request) -> Signer:
    if MANIFEST_FILE not in files:
        message = "a key was given, and there is no manifest: it is unsigned, or was stripped"
        raise Malformed(finding("manifest-absent", message, file=MANIFEST_FILE))
    envelope = _envelope(files)
    signers = envelope.signers(request.keys)
    others = second_parties(files, request.keys)
    publishers = [key for key in signers if key.fingerprint not in others]
    if not publishers:
        names = ", ".join(dict.fromkeys(key.name for key in request.keys))
        message = f"it was not signed with {names}: the key is wrong, or the manifest was altered"
        fix = None
        if other := next((key for key in request.keys if key.fingerprint in others), None):
            message = (
                f"no given key signed it as the publisher: {other.name} is the key of a "
                f"{others[other.fingerprint]} of this packet"
            )
            fix = "Give the publisher's key as --key, and this one as --reviewer-key."
        raise Malformed(finding("signature-invalid", message, fix=fix, file=MANIFEST_FILE))
    digests = _digests(envelope, files)
    if DISCLOSURE_FILE in files and files.digest(DISCLOSURE_FILE) != digests.get(DISCLOSURE_FILE):
        raise Malformed(*mismatches(digests, files))
    return publishers[0].signer


def _envelope(files: PacketFiles) -> Envelope:
    with reported_as("manifest-malformed", file=MANIFEST_FILE):
        try:
            return envelope_in(files, MANIFEST_FILE)
        except UnsignedError:
            message = "its signatures were stripped, or it never had any"
    raise Malformed(finding("manifest-unsigned", message, file=MANIFEST_FILE))


def _digests(envelope: Envelope, files: PacketFiles) -> dict[str, str]:
    with reported_as("manifest-malformed", file=MANIFEST_FILE):
        return manifest_digests(statement_in(envelope, files, MANIFEST_FILE))


def mismatches(signed: Mapping[str, str], files: PacketFiles) -> Iterator[Finding]:
    here = {name: files.digest(name) for name in signed_files(files)}
    extra = {digest: name for name, digest in here.items() if name not in signed}
    for name in sorted(signed.keys() - here.keys()):
        message = "missing: the manifest lists this file, and it is not here"
        if signed[name] in extra:
            message = f"missing: it was renamed to {extra[signed[name]]}"
        yield finding("manifest-mismatch", message, file=name[:300])
    for name, digest in here.items():
        if name not in signed:
            yield finding("manifest-mismatch", "extra: the manifest does not list it", file=name)
        elif digest != signed[name]:
            message, fix = "changed: this is not the file that was signed", None
            if name == DISCLOSURE_FILE and _but_for_line_endings(files.read(name), signed[name]):
                message = "changed, in its line endings only: Git or an editor converted them"
                fix = "Get the original bytes: pass the packet as a zip, or mark it `-text` in Git."
            yield finding(
                "manifest-mismatch",
                message,
                fix=fix,
                file=name,
                found=digest,
                expected=signed[name],
            )


def _but_for_line_endings(data: bytes, digest: str) -> bool:
    unix = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return any(
        hashlib.sha256(unix.replace(b"\n", ending)).hexdigest() == digest
        for ending in (b"\n", b"\r\n")
    )
