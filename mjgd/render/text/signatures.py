"""Who signed a packet, who reviewed it, and who froze its protocol, as text."""

from collections.abc import Iterator

from mjgd.model.findings import Validation
from mjgd.model.wording import clipped
from mjgd.render.blocks import Items, Verbatim

_LONGEST_REASON = 2000


def signature_entries(validation: Validation) -> Iterator[str | Items]:
    """Entries for a list: the signer, the protocol and each statement."""
    if signer := validation.signed_by:
        named = "" if signer.key == signer.fingerprint else f" ({signer.fingerprint})"
        yield f"signed with {signer.key}{named}"
    if protocol := validation.protocol:
        if protocol.signed_by is None:
            whose = f"unchecked: no given key is {protocol.fingerprint}"
        elif signer and signer.fingerprint == protocol.fingerprint:
            whose = "verified with the publisher's own key"
        else:
            whose = f"verified with {protocol.signed_by.key}"
        yield f"protocol: frozen on {protocol.frozen_on}, by its signer's word; {whose}"
        details: list[str | Verbatim] = [Verbatim(f"digest {protocol.digest}")]
        if protocol.population == "attested" and validation.results:
            details.append("that these are the frozen items rests on the publisher's word")
        yield Items(details)
    for statement in validation.statements:
        whose = "unchecked: anyone could have written it"
        if statement.signed_by:
            whose = f"verified with {statement.signed_by.key}"
        yield f"{statement.role}: {statement.outcome} ({whose})"
        yield Items([f'"{clipped(statement.reason, _LONGEST_REASON)}"'])
