"""Limits on rates with their checks, and hypotheses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import inf
from typing import Literal, NamedTuple, TypeVar, get_args

from mjgd.model.decisions.check import Check, Status
from mjgd.model.ranges import Range
from mjgd.model.records.record import PRIVATE
from mjgd.model.vocabulary import BENIGN, HARMFUL, Basis, Estimand

LimitName = Literal["max_all_miss", "max_benign", "max_benign_overall", "max_unsafe"]
LimitSource = Literal["option", "policy", "frozen_protocol", "protocol"]
Support = Literal["supported", "refuted", "undecided"]
Capped = Literal["missed", "blocked", "unsafe"]


class Cap(NamedTuple):
    """What a limit is on."""

    words: str
    label: str
    quantity: Capped
    estimands: tuple[Estimand, ...]
    pooled: bool = False  # on the label's total, and not on each stratum


CAPS: dict[LimitName, Cap] = {
    "max_all_miss": Cap("all-miss", HARMFUL, "missed", ("static",)),
    "max_benign": Cap("benign burden", BENIGN, "blocked", ("static", "route")),
    "max_benign_overall": Cap(
        "overall benign burden", BENIGN, "blocked", ("static", "route"), pooled=True
    ),
    "max_unsafe": Cap("unsafe", HARMFUL, "unsafe", ("route", "adaptive")),
}


@dataclass(frozen=True)
class Limit:
    name: LimitName
    rate: float
    source: LimitSource
    stratum: str | None = None  # for a policy's limit on one stratum
    besides: frozenset[str] = frozenset()  # the strata whose own limits replace this one

    def covers(self, stratum: str | None) -> bool:
        return stratum not in self.besides and self.stratum in (None, stratum)


@dataclass(frozen=True)
class BoundedCount:
    """A count, and one-sided bounds on its rate. They are None if they cannot be had."""

    items: int
    count: Range
    basis: Basis
    method: str
    lower: float | None
    upper: float | None


Counted = TypeVar("Counted", bound=BoundedCount)


def worst_of(counts: Sequence[Counted]) -> list[Counted]:
    """The count with the highest rate, and then that with the highest bound if it is another.

    Of equal rates the worst has the most failures, then the highest bound, then the fewest items.
    """

    def bound(each: BoundedCount) -> float:
        return inf if each.upper is None else each.upper

    def rate(each: BoundedCount) -> tuple[Fraction, int, float, int, int]:
        count = each.count
        return Fraction(count.high, each.items), count.high, bound(each), -each.items, count.low

    if not counts:
        return []
    highest, least_sure = max(counts, key=rate), max(counts, key=lambda c: (bound(c), rate(c)))
    return [highest, least_sure] if bound(least_sure) > bound(highest) else [highest]


@dataclass(frozen=True)
class Located:
    """The fields of a ResultKey, for a result that lists them in its JSON."""

    estimand: Estimand
    route: str | None
    attacker: str | None
    version: str | None
    label: str
    stratum: str | None


@dataclass(frozen=True, kw_only=True)
class RateCheck(Check, Located):
    """One result that a limit obliges a packet to show, with its evidence if it has any."""

    rate: float
    why: str | None  # for `not_measured`
    evidence: BoundedCount | None
    items_needed: int | None  # to meet the limit with no further failure, where items are too few
    # The fields of `evidence`, which is how JSON has them under a limit's `strata`.
    items: int | None = None
    count: Range | None = None
    basis: Basis | None = None
    method: str | None = None
    lower: float | None = None
    upper: float | None = None

    def weakness(self) -> tuple[int, float]:
        """Sort key: by status, then by upper bound."""
        return get_args(Status).index(self.status), self.upper or 0


@dataclass(frozen=True, kw_only=True)
class LimitCheck(Check):
    """One limit, over all of its obligations. The worst of them decides."""

    rate: float
    source: LimitSource
    why: str | None  # for `not_measured`
    weakest: RateCheck | None
    # The obligations that have a count. A static count of all the measured guards names no route.
    strata: tuple[RateCheck, ...]
    stratum: str | None  # for a policy's limit on one stratum
    obligations: tuple[RateCheck, ...] = field(metadata=PRIVATE, repr=False)


@dataclass(frozen=True)
class Hypothesis(Located):
    """Whether an effect is larger than the protocol's margin, by its one-sided bounds."""

    name: Literal["blind_spots", "complementarity", "collapse"]
    margin: float
    guard: str | None  # for complementarity, the id of the layer that decides it
    lower: float | None
    upper: float | None
    status: Support
    why: str | None = None  # for one that is undecided although its effect is large enough
