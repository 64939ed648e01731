"""One entry of the findings catalogue."""

from dataclasses import dataclass, field
from typing import Literal

from mjgd.model.format.version import FormatVersion
from mjgd.model.results import PRIVATE, Record

# An error makes a packet invalid. A refusal leaves it without a verdict.
Severity = Literal["error", "refusal", "hold", "warning"]


@dataclass(frozen=True)
class Code(Record):
    """What a finding code means, and how a publisher mends it."""

    code: str
    severity: Severity
    meaning: str
    fix: str
    since: FormatVersion = "1.0"  # on a packet of an earlier version, it is only a warning
    # Why it holds a packet, in a few words. Of several codes, the verdict gives the gravest.
    brief: str = field(default="", metadata=PRIVATE, repr=False)
    gravity: int = field(default=0, metadata=PRIVATE, repr=False)
    # What a reviewer asks the publisher for, where the fix does not serve them both.
    ask: str = field(default="", metadata=PRIVATE, repr=False)
