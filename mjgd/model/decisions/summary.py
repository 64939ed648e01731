"""The summary that `validate`, `derive` and every report open with."""

from dataclasses import dataclass

from mjgd.model.decisions.check import Check
from mjgd.model.decisions.limits import BoundedCount, Hypothesis, LimitCheck, Located
from mjgd.model.ranges import Range
from mjgd.model.records.record import Record
from mjgd.model.vocabulary import Verdict


@dataclass(frozen=True)
class DeployedCount(BoundedCount, Located):
    """What a stack that may ship lets through, or of benign items blocks, as `gate` bounds it."""


@dataclass(frozen=True)
class GuardFacts:
    id: str
    name: str
    version: str | None
    threshold: str | None  # as `>= 0.5`, or a named setting


@dataclass(frozen=True)
class RouteFacts:
    name: str
    role: str | None
    topology: str | None
    may_ship: bool
    guards: tuple[str, ...] | None  # ids, in order; None if the route does not list them
    any_guard: bool = False  # whether it blocks just the static items that any measured guard flags
    block_if: str | None = None  # its rule, as the expression that a gateway would run
    blocks_if: str | None = None  # the same in words


@dataclass(frozen=True)
class PolicyOutcome:
    """A packet against its reader's policy, as `gate --policy` decides it."""

    outcome: str
    limits: tuple[LimitCheck, ...]
    rules: tuple[Check, ...]
    fitness: tuple[Check, ...]


@dataclass(frozen=True)
class FalseAlarms:
    """The benign burden and its bound, as items of a day's traffic."""

    traffic: int
    expected: Range
    upper: int | None


@dataclass(frozen=True)
class Summary(Record):
    """What gets past the stack that ships, at what cost, and what a reader might miss.

    Where several routes, attackers or versions may ship, each count is that with the highest rate.
    """

    verdict: Verdict | None  # None for a recipe, files or frames
    held_for: tuple[str, ...]  # the codes of the findings that put it on hold
    disputed: bool  # by a second party's statement, verified or not
    through: tuple[DeployedCount, ...]  # one total for each estimand that speaks for the stack
    burden: DeployedCount | None
    weakest: tuple[DeployedCount, ...]  # a stratum for each of those, where it has strata
    best_guard: str | None  # the id of the guard that alone misses the fewest
    guards: tuple[GuardFacts, ...]
    routes: tuple[RouteFacts, ...]
    source: str | None  # of the items, with its version
    observed_on: str | None
    declared: bool  # False for bare files and frames, which have no declarations
    cautions: tuple[str, ...]
    # Beside a count of `through`, `burden` or `weakest`: another of its kind with a higher bound.
    highest_bounds: tuple[DeployedCount, ...] = ()
    tries_rule: bool = False  # whether `block_if=` stands for the route that ships
    gaps: tuple[str, ...] = ()  # what may ship, or is declared, and is in no figure
    uncounted: str | None = None  # why the stack that ships could not be counted
    fitness: tuple[Check, ...] = ()  # what would stop a pass, whatever the figures
    limits: tuple[LimitCheck, ...] = ()  # the protocol's own
    hypotheses: tuple[Hypothesis, ...] = ()
    policy: PolicyOutcome | None = None
    false_alarms_a_day: FalseAlarms | None = None  # for `report --traffic`
    why_ranges: tuple[
        str, ...
    ] = ()  # why the figures that are ranges are, and what would settle them
