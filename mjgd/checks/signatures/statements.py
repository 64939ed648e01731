"""What second parties say of a packet, in signed files under statements/."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from mjgd.checks.request import Request
from mjgd.checks.signatures.envelopes import envelope_in, reported_as, statement_in
from mjgd.checks.verdict import Examination
from mjgd.model.findings import DISCLOSURE_FILE, Finding, Malformed, finding
from mjgd.model.signing import SecondParty, Statement
from mjgd.packet.files import PacketFiles
from mjgd.trust.envelope import Envelope, FormError
from mjgd.trust.statement import Review, review_of

if TYPE_CHECKING:
    from mjgd.trust.keys import PublicKey

_FOLDER, _SUFFIX = "statements/", ".dsse.json"


def statement_path(role: SecondParty, name: str) -> str:
    return f"{_FOLDER}{role}-{name}{_SUFFIX}"


def statement_files(files: PacketFiles) -> list[str]:
    return [name for name in files if name.startswith(_FOLDER) and name.endswith(_SUFFIX)]


def _read(files: PacketFiles, name: str) -> tuple[Envelope, Review]:
    with reported_as("statement-invalid", file=name):
        envelope = envelope_in(files, name)
        digest, review = review_of(statement_in(envelope, files, name))
        if DISCLOSURE_FILE not in files or digest != files.digest(DISCLOSURE_FILE):
            raise FormError("it is about another packet, or an earlier state of this one")
    return envelope, review


def second_parties(files: PacketFiles, keys: Sequence[PublicKey]) -> dict[str, SecondParty]:
    """By fingerprint, the role of each of these keys that signed a statement on this packet."""
    roles: dict[str, SecondParty] = {}
    for name in statement_files(files):
        with suppress(Malformed):
            envelope, review = _read(files, name)
            roles |= {key.fingerprint: review.role for key in envelope.signers(keys)}
    return roles


def read_statements(
    files: PacketFiles, request: Request, outcome: Examination
) -> Iterator[Finding]:
    """Record each statement in the outcome."""
    known = set(statement_files(files))
    for name in (name for name in files if name.startswith(_FOLDER)):
        if name not in known:
            yield finding("file-ignored", f"a statement's name ends in {_SUFFIX}", file=name)
            continue
        try:
            envelope, review = _read(files, name)
        except Malformed as error:
            yield from error.findings
            continue
        signers = [key.signer for key in envelope.signers(request.all_keys)]
        outcome.vouching.update(signer.fingerprint for signer in signers)
        signer = signers[0] if signers else None
        outcome.statements.append(
            Statement(
                name,
                review.role,
                review.outcome,
                review.reason,
                "verified" if signer else "unchecked",
                signer,
            )
        )
        if (review.role, review.outcome) == ("reproducer", "disputed") and signer:
            message = (
                f"a reproducer whose key was given, {signer.fingerprint}, disputes this packet"
            )
            yield finding("replay-disputed", message, file=name)
        if review.outcome == "disputed":
            who = f"a {review.role}" + ("" if signer else ", whom no given key verifies,")
            yield finding("statement-disputes", f"{who} disputes this packet", file=name)


def absent_reviewers(request: Request, outcome: Examination) -> Iterator[Finding]:
    for key in request.reviewer_keys:
        if key.fingerprint not in outcome.vouching:
            message = f"nothing here is signed with {key.name}: it was removed, altered or not made"
            fix = "Ask the reviewer for their statement: anyone can take one out of a packet."
            yield finding("requirement-unmet", message, fix=fix)
