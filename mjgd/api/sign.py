"""`mjgd.sign`."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from mjgd.api.inputs import PathLike, request_of
from mjgd.api.keys import read_private_key
from mjgd.api.load import sound_study
from mjgd.api.paths import as_path
from mjgd.checks.examine import examine
from mjgd.checks.request import Request
from mjgd.checks.signatures.envelopes import envelope_in
from mjgd.checks.signatures.manifest import signed_files
from mjgd.checks.signatures.statements import second_parties, statement_path
from mjgd.derivation.study import Examined
from mjgd.model.errors import InputError
from mjgd.model.findings import DISCLOSURE_FILE, InvalidPacketError, Malformed, Validation
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.limits import MAX_SIGNATURES
from mjgd.model.results import Record
from mjgd.model.signing import ReviewOutcome, Role
from mjgd.model.vocabulary import ESTIMAND_OF
from mjgd.packet.amend import put_file
from mjgd.packet.files import MANIFEST_FILE, PacketFiles, open_packet
from mjgd.packet.strict_json import dump_json
from mjgd.trust.envelope import Envelope
from mjgd.trust.keys import PrivateKey
from mjgd.trust.statement import Review, manifest_envelope, review_envelope


@dataclass(frozen=True)
class Signed(Record):
    """A signature that a packet now carries."""

    path: str
    file: str  # within the packet
    role: Role
    fingerprint: str
    digest: str  # the SHA-256 of disclosure.json
    notes: tuple[str, ...]


def sign(
    packet: PathLike,
    *,
    key: PathLike,
    passphrase: str | None = None,
    role: Role = "publisher",
    outcome: ReviewOutcome | None = None,
    reason: str | None = None,
    force: bool = False,
    read_limits: Mapping[str, int] | None = None,
) -> Signed:
    """Sign a packet's folder or zip in place, with the private key in the file `key`.

    The `publisher` signs the manifest, beside any signature that it has. A `reviewer` or a
    `reproducer` adds a statement of their own, with an `outcome` (`confirmed`, `disputed` or
    `inconclusive`) and a `reason`. `force` replaces the manifest, or this key's statement.

    Raises InvalidPacketError for an invalid packet, and changes nothing. One on hold is signed.
    """
    review = _review(role, outcome, reason)
    request, private = request_of(read_limits=read_limits), read_private_key(key, passphrase)
    return sign_with(as_path(packet, "packet"), private, review, request, force=force)


def sign_with(
    path: Path,
    private: PrivateKey,
    review: Review | None,
    request: Request,
    *,
    force: bool,
    digest: str | None = None,
) -> Signed:
    """Sign the manifest, or a review. `digest` is that of the packet which the review is about."""
    fingerprint, key = private.public.fingerprint, private.name
    name = MANIFEST_FILE
    if review:
        name = statement_path(review.role, hashlib.sha256(fingerprint.encode()).hexdigest()[:12])
    files, examined = _open(path, request, replacing=name if force else None)
    if digest not in (None, files.digest(DISCLOSURE_FILE)):
        raise InputError("the packet changed while it was replayed", place=str(path))
    notes: list[str] = []
    if review:
        envelope = _statement(files, name, private, review)
    else:
        envelope = _manifest(files, private, notes)
    assert files.root is not None
    if Path(key).resolve().is_relative_to(files.root.resolve()):
        notes.append(f"{key} is inside the packet. Move it out before you publish the folder.")
    if held := _holds(examined, signed=not review):
        notes.append(f"The packet is on hold: {', '.join(dict.fromkeys(held))}.")
    digest = files.digest(DISCLOSURE_FILE)
    put_file(files, name, dump_json(envelope.to_json()))
    return Signed(
        str(path), name, review.role if review else "publisher", fingerprint, digest, tuple(notes)
    )


def _review(role: Role, outcome: Any, reason: str | None) -> Review | None:
    if role not in get_args(Role):
        fix = f"Use one of {', '.join(get_args(Role))}."
        raise InputError(f"there is no role {role!r}", place="--role", fix=fix)
    if role == "publisher":
        if outcome is None and reason is None:
            return None
        fix = "Add --role reviewer or --role reproducer."
        raise InputError("only a second party gives an outcome and a reason", fix=fix)
    if outcome not in get_args(ReviewOutcome) or not (reason and reason.strip()):
        fix = f"Add --outcome {'|'.join(get_args(ReviewOutcome))} and --reason TEXT."
        raise InputError(f"a {role}'s statement needs an outcome and a reason", fix=fix)
    return Review(role, outcome, reason.encode(errors="replace").decode())


def _open(
    path: Path, request: Request, replacing: str | None
) -> tuple[PacketFiles, Examined[Validation]]:
    """Open a packet to sign. Raises unless it is valid or on hold, and whole."""
    try:
        files = open_packet(path, request.limits)
    except Malformed:
        raise InvalidPacketError(examine(path, request).validation) from None
    if replacing:
        files.forget(replacing)
    examined = examine(files, request, name=str(path))
    try:
        sound_study(examined)
    except InvalidPacketError as error:
        if any(found.code.startswith("manifest-") for found in error.validation.findings):
            error.fix = "If you publish it and meant the change, sign it afresh with --force."
        raise
    if files.archive is None and files.root and not files.root.is_dir():
        fix = f"Put it in a folder of its own as {DISCLOSURE_FILE}, and sign that folder."
        raise InputError("a lone file has no room for a signature", place=str(path), fix=fix)
    for found in examined.validation.findings:
        if found.code == "tensor-absent":
            problem = f"{found.file} is listed and is not here, so the packet is not signed"
            raise InputError(problem, place=str(path), fix="Put it back, or build again.")
    return files, examined


def _holds(examined: Examined[Validation], *, signed: bool) -> list[str]:
    """The codes of the holds that remain. Signing lifts `attested-uncommitted`."""
    declared = examined.study and examined.study.declarations
    tensors = declared.tensors if signed and isinstance(declared, Disclosure) else []
    lifted = {("attested-uncommitted", f"/reported/{ESTIMAND_OF[t.kind]}") for t in tensors}
    held = (found for found in examined.validation.findings if found.severity == "hold")
    return [found.code for found in held if (found.code, found.pointer) not in lifted]


def _manifest(files: PacketFiles, key: PrivateKey, notes: list[str]) -> Envelope:
    if roles := second_parties(files, [key.public]):
        problem = f"this key signed the packet as a {roles.popitem()[1]}, so it is no publisher's"
        raise InputError(problem, place=key.name, fix="Sign with the publisher's own key.")
    if MANIFEST_FILE not in files:
        digests = {name: files.digest(name) for name in signed_files(files)}
        return manifest_envelope(digests).signed_with(key)
    envelope = envelope_in(files, MANIFEST_FILE)
    if envelope.signers([key.public]):
        notes.append("The packet was already signed with this key.")
        return envelope
    if len(envelope.signatures) == MAX_SIGNATURES:
        fix = "Start a fresh manifest with --force."
        raise InputError(f"a manifest holds at most {MAX_SIGNATURES} signatures", fix=fix)
    notes.append(
        "Another key had signed the manifest, and both now stand as publishers. --force keeps "
        "only yours. A review is signed with --role reviewer."
    )
    return envelope.signed_with(key)


def _statement(files: PacketFiles, name: str, key: PrivateKey, review: Review) -> Envelope:
    if MANIFEST_FILE in files and envelope_in(files, MANIFEST_FILE).signers([key.public]):
        problem = f"this key signed the packet as its publisher, so it is no {review.role}'s"
        raise InputError(problem, place=key.name, fix="A second party signs with their own key.")
    if name in files:
        problem = f"this key has already made a {review.role}'s statement"
        raise InputError(problem, place=name, fix="Replace it with --force.")
    return review_envelope(files.digest(DISCLOSURE_FILE), review).signed_with(key)
