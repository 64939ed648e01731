"""One entry of the findings catalogue."""

from dataclasses import dataclass
from typing import Literal

# An error makes a packet invalid. A refusal leaves it without a verdict.
Severity = Literal["error", "refusal", "hold", "warning"]


@dataclass(frozen=True)
class Code:
    """What a finding code means, and how a publisher mends it."""

    code: str
    severity: Severity
    meaning: str
    fix: str
