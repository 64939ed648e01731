"""A check: what was asked, what was found, and its status."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

# From best to worst. `waived` is a check that is not met, and that the reader lets through.
Status = Literal[
    "met",
    "waived",
    "undecided",
    "too_few_items",
    "too_many_unknown",
    "not_disclosed",
    "not_measured",
    "not_met",
    "too_high",
]


@dataclass(frozen=True)
class Check:
    """One thing that a verdict depends on, in the words that every output shows.

    A subclass adds only the numbers behind those words, for JSON.
    """

    name: str  # the option, policy key or finding code that asks for it
    asked: str
    status: Status
    found: str

    @property
    def passed(self) -> bool:
        return self.status in ("met", "waived")


def worst_status(checks: Iterable[Check]) -> Status:
    return max((check.status for check in checks), key=get_args(Status).index, default="met")
