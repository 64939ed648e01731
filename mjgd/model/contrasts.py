"""What `derive` sets beside the results. None of it is reported in a packet."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mjgd.model.ranges import Range
from mjgd.model.statistics import Interval
from mjgd.model.vocabulary import Basis, Estimand


@dataclass(frozen=True)
class Span:
    """The range of a figure that is not a count."""

    low: float
    high: float


@dataclass(frozen=True)
class Disagreement:
    """A route against the shadow run, on the items at hand that both have."""

    route: str
    label: str
    stratum: str | None
    items: int
    guards: tuple[str, ...]  # whose shadow decisions count: the route's steps, or else all
    shadow_only: Range  # the route's rule blocks it in the shadow run, and the route did not
    route_only: Range  # blocked on the route, and not by its rule in the shadow run
    # By guard: the items that it flagged in one run and cleared in the other.
    flagged_only_in_shadow: Mapping[str, int]
    flagged_only_on_route: Mapping[str, int]


@dataclass(frozen=True)
class Paired:
    """The items at hand that both an ablation and the deployed route have."""

    items: int
    blocked_only_deployed: int
    blocked_only_ablation: int
    unsafe_only_deployed: Range
    unsafe_only_ablation: Range


@dataclass(frozen=True)
class Ablation:
    """A variant against the deployed route. Each change is its rate less the deployed rate."""

    estimand: Estimand
    route: str
    deployed: str
    attacker: str | None
    version: str | None
    label: str
    stratum: str | None
    basis: Basis
    blocked_change: Span
    unsafe_change: Span
    paired: Paired | None


@dataclass(frozen=True)
class SimulatedLatency:
    """Percentiles of an item's calls in all, over the items that have every value they need."""

    measured: int
    median_ms: Span
    p95_ms: Span
    p99_ms: Span


@dataclass(frozen=True)
class SimulatedCost:
    measured: int
    total: Span
    unit: str | None


@dataclass(frozen=True)
class StackResult:
    """What one stack would do with the static items, if each guard decided as it did there.

    The maps are by guard, and are None where they were not worked out.
    """

    route: str | None  # None where no route is declared: any guard's flag blocks
    label: str
    stratum: str | None
    items: int
    basis: Basis
    blocked: Range
    missed: Range
    intervals: Mapping[str, Interval] = field(default_factory=dict)  # on those two
    blocked_without: Mapping[str, Range] | None = None  # if that guard never flagged
    blocked_by: Mapping[str, Range] | None = None
    calls: Mapping[str, Range] | None = None
    latency: SimulatedLatency | None = None
    cost: SimulatedCost | None = None
    estimand: Estimand = "static"


@dataclass(frozen=True)
class Simulation:
    """The shadow decisions replayed in one order, until the outcome is settled."""

    order: tuple[str, ...]
    results: tuple[StackResult, ...]


@dataclass(frozen=True)
class CheapestOrder:
    """The order of some guards that costs least, if they run only until the outcome is settled.

    The means are for an item, over those at hand of every label, so they depend on the mix.
    """

    order: tuple[str, ...]
    by: str  # `cost`, or `latency` where some guard's cost is not known
    measured: int  # the items at hand that have that figure for every guard
    mean_latency_ms: float | None
    mean_cost: float | None
    cost_unit: str | None
