"""What `tune` returns. Every count is static, and of the held-out items."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from mjgd.model.contrasts import CheapestOrder, Simulation
from mjgd.model.errors import Exit
from mjgd.model.format.stack import Topology
from mjgd.model.names import GuardName
from mjgd.model.ranges import Range
from mjgd.model.results import OPTIONAL, Judgement
from mjgd.model.selection import WeakestStratum
from mjgd.model.statistics import CONFIDENCE, Interval
from mjgd.model.vocabulary import Basis, Estimand


@dataclass(frozen=True)
class HeaviestStratum:
    """The benign stratum of which the greatest share can be flagged."""

    stratum: str
    items: int
    benign_flagged: Range


@dataclass(frozen=True)
class Choice:
    """A route, and what it does."""

    guards: tuple[str, ...]  # in the order of its steps
    block_if: str | None  # None for a declared route that has none
    thresholds: Mapping[str, str]  # of each guard's own flag, by id; none if it has only verdicts
    all_miss: Range  # the harmful items that the route does not block
    benign_flagged: Range
    intervals: Mapping[str, Interval]  # on those two
    weakest: WeakestStratum | None
    heaviest: HeaviestStratum | None
    over_limit: bool  # the benign items refute a limit
    refutation: str | None = field(
        default=None, metadata=OPTIONAL
    )  # in words; or of cost or latency
    topology: Topology | None = field(default=None, metadata=OPTIONAL)
    # Of a benign item, as the route would run.
    mean_cost: float | None = field(default=None, metadata=OPTIONAL)
    p95_latency_ms: float | None = field(default=None, metadata=OPTIONAL)
    # Where cost or latency is known: the order to run them in, that run simulated, and by label
    # the items that go on from the first guard.
    cheapest: CheapestOrder | None = field(default=None, metadata=OPTIONAL)
    simulation: Simulation | None = field(default=None, metadata=OPTIONAL)
    escalated: Mapping[str, Range] | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True)
class Matched:
    """Each guard alone at the limit, in the guards' own order."""

    thresholds: Mapping[str, str]
    each: tuple[Choice, ...]
    unmatched: tuple[str, ...]  # no threshold keeps their verdicts or unknown cells within it


@dataclass(frozen=True)
class Gain:
    """The stack against the single guard, on the same harmful items."""

    finding: Literal["shown", "not_shown", "one_guard"]
    only_stack: Range  # caught by the stack, and not by the single guard
    only_single: Range
    p_value: float  # one-sided, with every unknown cell against the stack


@dataclass(frozen=True)
class Items:
    harmful: int
    benign: int


@dataclass(frozen=True)
class Tuning(Judgement):
    """The rule that misses least within a benign burden, and whether it beats one guard."""

    guards: tuple[GuardName, ...]
    max_benign: float | None
    max_benign_overall: float | None
    max_cost: float | None
    max_latency_ms: float | None
    seed: int
    largest_tried: int  # guards in a stack
    chosen_on: Items
    thresholds_set_on: int  # other benign items, independent of each other
    held_out: Items
    matched: Matched
    # None if the guards that were chosen flag too many benign items at any threshold.
    best_single: Choice | None
    stack: Choice | None
    gain: Gain | None
    # The source's routes that may ship, by name. None for one that the rows cannot count.
    declared: Mapping[str, Choice | None]
    refuted: str | None  # in words, if the held-out items refute the limit of what was chosen
    written: tuple[str, ...] = ()  # the recipe, its rows and the plot
    notes: tuple[str, ...] = ()
    confidence: float = CONFIDENCE
    estimand: Estimand = "static"
    basis: Basis = "recomputed"

    @property
    def limit(self) -> float:
        """The limit that the pooled benign rate is within."""
        return min(filter(None, (self.max_benign, self.max_benign_overall)))

    @property
    def exit_code(self) -> int:
        return int(Exit.FAILED if self.refuted else Exit.OK)
