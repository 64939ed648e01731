"""The file that `mjgd freeze` writes: a signed protocol, and the salt of its filters."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from mjgd.checks.signatures.protocol import open_protocol
from mjgd.model.errors import InputError
from mjgd.model.findings import Malformed
from mjgd.model.format.frozen_protocol import PAYLOAD_TYPE, FrozenProtocol
from mjgd.model.limits import Limits
from mjgd.packet.strict_json import Document
from mjgd.trust.envelope import Envelope

SALT = "mjgd_salt"


class ProtocolFile(NamedTuple):
    envelope: dict[str, Any]  # as a packet holds it
    protocol: FrozenProtocol
    salt: str


def read_frozen(path: Path) -> ProtocolFile:
    """What a file holds, if that is a protocol as it was signed."""
    fix, limits = "Give the file that `mjgd freeze` wrote, as it was written.", Limits()
    if not path.is_file():
        raise InputError("there is no such protocol", place=str(path), fix=fix)
    limits.require("json_bytes", path.stat().st_size, str(path))
    try:
        value = Document(path.read_bytes(), str(path), limits).value
        frozen = open_protocol(value, limits)[0]
    except Malformed as error:
        raise InputError(f"not a frozen protocol: {error}", place=str(path), fix=fix) from None
    salt = str(value.get(SALT, ""))
    if any("where" in s.keys for s in frozen.mapping) and not re.fullmatch("[0-9a-f]{64}", salt):
        raise InputError("the salt of this protocol's filters is gone", place=str(path), fix=fix)
    return ProtocolFile(Envelope.from_json(value, PAYLOAD_TYPE).to_json(), frozen, salt)
