"""What the reader of a packet asks for: keys, limits, a date and requirements."""

from __future__ import annotations

import datetime
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from mjgd.model.limits import Limits
from mjgd.model.vocabulary import Requirement
from mjgd.packet.files import PacketFiles

if TYPE_CHECKING:
    from mjgd.trust.keys import PublicKey
    from mjgd.trust.sealing import Identity


@dataclass(frozen=True)
class Request:
    """The reader's side of a validation. Nothing in it comes from the packet."""

    as_of: datetime.date = field(default_factory=datetime.date.today)
    limits: Limits = field(default_factory=Limits)
    controlled: PacketFiles | None = None  # the controlled tensors, by their listed path
    require: frozenset[Requirement] = frozenset()
    strict: bool = False  # whether a warning puts the packet on hold
    allow: frozenset[str] = frozenset()  # warnings that `strict` lets through, and waived evidence
    keys: tuple[PublicKey, ...] = ()  # any one of them may be the publisher's
    reviewer_keys: tuple[PublicKey, ...] = ()  # never the publisher's
    protocol_keys: tuple[PublicKey, ...] = ()  # if only these may vouch for a frozen protocol
    identities: tuple[Identity, ...] = field(default=(), repr=False)

    def without_key_names(self) -> Request:
        """For output that is passed on: a key is called by its fingerprint, and not its path."""

        def renamed(keys: tuple[PublicKey, ...]) -> tuple[PublicKey, ...]:
            return tuple(replace(key, name=key.fingerprint) for key in keys)

        names = ("keys", "reviewer_keys", "protocol_keys")
        renamed_keys: dict[str, Any] = {name: renamed(getattr(self, name)) for name in names}
        return replace(self, **renamed_keys)

    @property
    def all_keys(self) -> tuple[PublicKey, ...]:
        return (*self.keys, *self.reviewer_keys)
