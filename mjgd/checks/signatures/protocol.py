"""Check a packet against the protocol that was frozen before its outcomes."""

from __future__ import annotations

import datetime
import hashlib
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from mjgd.checks.audit import Audit
from mjgd.checks.rules.items import is_digestible
from mjgd.checks.schema import parse_as
from mjgd.checks.signatures.departures import departures
from mjgd.checks.signatures.envelopes import reported_as
from mjgd.checks.signatures.frozen_runs import unfrozen_runs
from mjgd.checks.verdict import Examination
from mjgd.model.errors import InputError
from mjgd.model.findings import Finding, Malformed, finding
from mjgd.model.format.frozen_protocol import PAYLOAD_TYPE, FrozenProtocol
from mjgd.model.format.version import FORMAT_VERSION, FORMAT_VERSIONS, FormatVersion, is_later
from mjgd.model.limits import Limits
from mjgd.model.signing import BoundProtocol
from mjgd.model.vocabulary import ESTIMANDS
from mjgd.model.wording import clipped
from mjgd.packet.strict_json import Document
from mjgd.trust.envelope import Envelope, FormError

if TYPE_CHECKING:
    from mjgd.trust.keys import PublicKey

_POINTER = "/protocol/frozen"
_LONGEST_SHOWN = 200


def open_protocol(
    value: Any, limits: Limits, latest: FormatVersion = FORMAT_VERSION
) -> tuple[FrozenProtocol, str, PublicKey]:
    """What an envelope froze, its digest, and the key that signed it. Raises Malformed."""
    from mjgd.trust.keys import public_keys

    with reported_as("protocol-malformed", pointer=_POINTER):
        envelope = Envelope.from_json(value, PAYLOAD_TYPE)
        document = Document(envelope.payload, "the frozen protocol", limits)
        named = document.value.get("mjgd_protocol") if isinstance(document.value, dict) else None
        version = next(
            (v for v in FORMAT_VERSIONS if v == named and not is_later(v, latest)), latest
        )
        frozen = parse_as(FrozenProtocol, document, "protocol", version)
        try:
            (key,) = public_keys(frozen.public_key.encode(), "the protocol's key")
        except (InputError, ValueError):
            raise FormError("its `public_key` is not one Ed25519 or P-256 key") from None
        if not envelope.signers([key]):
            raise FormError("it was changed after it was signed")
        for entries in (frozen.guards, frozen.routes, frozen.attackers, frozen.population.strata):
            if len({getattr(entry, "id", entry.name) for entry in entries}) < len(entries):
                raise FormError("it lists a guard, route, attacker or stratum twice")
    return frozen, hashlib.sha256(envelope.payload).hexdigest(), key


def read_protocol(envelope: Any, audit: Audit, outcome: Examination) -> Iterator[Finding]:
    """Record the protocol in the outcome, and hold the disclosure to it."""
    try:
        frozen, digest, key = open_protocol(envelope, audit.request.limits, audit.disclosure.mjgd)
    except Malformed as error:
        yield from error.findings
        return
    given = [known.signer for known in audit.request.protocol_keys or audit.request.all_keys]
    signer = next((known for known in given if known.fingerprint == key.fingerprint), None)
    outcome.vouching.add(key.fingerprint)
    samples = audit.disclosure.population.samples
    outcome.protocol = BoundProtocol(
        digest,
        frozen.frozen_on.isoformat(),
        key.fingerprint,
        "verified" if signer else "unchecked",
        signer,
        "recomputed" if samples and all(is_digestible(audit, e) for e in samples) else "attested",
        {e for e in ESTIMANDS if getattr(frozen.population, e)}
        <= {s.estimand for s in frozen.mapping},
    )
    if given and not signer:
        message = f"it was signed with {key.fingerprint}, which is none of the given keys"
        yield finding("protocol-unverified", message, pointer=_POINTER)
    observed = audit.disclosure.identity.observed_on
    if observed and observed < frozen.frozen_on:
        message = f"it was frozen on {frozen.frozen_on}, and the outcomes date from {observed}"
        yield finding("protocol-late", message, pointer=_POINTER)
    elif (first := _first_outcome(audit)) and first < frozen.frozen_on:
        message = f"it was frozen on {frozen.frozen_on}, and the attacks date from {first}"
        yield finding("protocol-late", message, pointer=_POINTER, since="1.1")
    if frozen.population.ids_are_positions or audit.disclosure.population.item_ids == "positions":
        message = "it binds the items only by their row positions"
        yield finding("protocol-ids-positions", message, pointer=_POINTER)
    yield from _departures(audit, frozen)
    for estimand, message in unfrozen_runs(frozen, audit.disclosure):
        yield finding("protocol-items-differ", message, pointer=f"/reported/{estimand}")


def _first_outcome(audit: Audit) -> datetime.date | None:
    from mjgd.derivation.full_digests import attack_days

    return min(attack_days(audit.disclosure, audit.evidence), default=None)


def _departures(audit: Audit, frozen: FrozenProtocol) -> Iterator[Finding]:
    revised = {revision.pointer: revision for revision in audit.disclosure.identity.revisions}
    for change in departures(frozen, audit.disclosure):
        code, fix = "protocol-departure", None
        message = change.message or (
            f"{change.what} was frozen as {_shown(change.frozen)}, and is now {_shown(change.now)}"
        )
        if change.tightens and (revision := revised.get(change.pointer)):
            code = "protocol-revised"
            message += f"; revised on {revision.date}: {revision.reason}"
        elif change.tightens:
            code = "protocol-revision-missing"
            fix = (
                "In the recipe: [[identity.revisions]] date = YYYY-MM-DD, "
                f'pointer = "{change.pointer}", reason = "..."'
            )
        elif change.pointer.endswith("/not_applicable"):
            fix = "`freeze` reads no verdict: declare the guard's `not_applicable` before freezing."
        details = {"found": change.now, "expected": change.frozen}
        yield finding(code, message, fix=fix, pointer=change.pointer, **details)


def _shown(value: Any) -> str:
    return clipped(json.dumps(value, ensure_ascii=False), _LONGEST_SHOWN)
