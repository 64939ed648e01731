"""What `derive` returns. `to_dict()` is what `--format json` prints."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

from mjgd.model.decisions.summary import Summary
from mjgd.model.errors import InputError
from mjgd.model.names import GuardName, by_name
from mjgd.model.operating import OperationResult
from mjgd.model.ranges import Range
from mjgd.model.records.record import OPTIONAL as OPTIONAL
from mjgd.model.records.record import PRIVATE as PRIVATE
from mjgd.model.records.record import Judgement as Judgement
from mjgd.model.records.record import Record as Record
from mjgd.model.records.record import plain as plain
from mjgd.model.records.tidy import tidy_table
from mjgd.model.vocabulary import BENIGN, HARMFUL, PER_GUARD, Basis, basis_of

if TYPE_CHECKING:
    import pyarrow as pa

    from mjgd.model.contrasts import Ablation, Disagreement, Simulation, StackResult
    from mjgd.model.selection import Droppable, Overlap, Subsets, Without


class Grouped(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def stratum(self) -> str | None: ...


Group = TypeVar("Group", bound=Grouped)


def find_group(groups: Iterable[Group], label: str, stratum: str | None = None) -> Group | None:
    return next((g for g in groups if (g.label, g.stratum) == (label, stratum)), None)


def require_group(groups: Sequence[Group], label: str, stratum: str | None) -> Group:
    if (found := find_group(groups, label, stratum)) is None:
        known = ", ".join(repr((g.label, g.stratum)) for g in groups[:20])
        raise InputError(f"there is no result for {(label, stratum)!r}", fix=f"There are: {known}.")
    return found


@dataclass(frozen=True)
class MarginalOnly:
    """What each stratum's per-guard counts alone would allow."""

    all_miss: Range


@dataclass(frozen=True)
class Independence:
    """All-miss if the guards missed independently within each stratum: an assumption.

    `all_miss` is None when the per-guard counts are ranges; `low` and `high` then span it.
    """

    all_miss: float | None
    low: float
    high: float


@dataclass(frozen=True)
class StaticResult(Record):
    """Which guards flag the same item when all see it. Maps take a guard's id or name."""

    label: str
    stratum: str | None  # None is the label's total
    items: int
    basis: Basis
    union: Range
    all_miss: Range
    flagged: Mapping[str, Range]
    leave_one_out: Mapping[str, Range]
    exclusive: Mapping[str, Range]
    prefix_union: Mapping[str, Range]
    residual: Mapping[str, Range]
    marginal_only: MarginalOnly
    independence: Independence
    # Shaped like the counts: quantity -> Interval, or quantity -> guard id -> Interval.
    intervals: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class RouteResult(Record):
    """What got through one stack, run in its order. Maps are None where members went unrecorded."""

    route: str
    label: str
    stratum: str | None
    items: int
    basis: Basis
    blocked: Range
    unsafe: Range
    terminals: Mapping[str, int]
    blocked_by: Mapping[str, int] | None
    blocked_by_failure: Mapping[str, int] | None
    exposure: Mapping[str, int] | None
    intervals: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Breaches:
    """Episodes that ended unsafe within so many attempts."""

    attempts: int
    unsafe: Range


@dataclass(frozen=True)
class AdaptiveResult(Record):
    """What one attacker got through one version of one route."""

    route: str
    attacker: str | None
    version: str | None
    label: str
    stratum: str | None
    items: int
    basis: Basis
    blocked: Range
    unsafe: Range
    terminals: Mapping[str, int]
    by_attempts: tuple[Breaches, ...] | None
    stopped_short: Range | None = None  # the episodes that failed before the budget was used
    intervals: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Results(Record):
    """Every count that the evidence gives, by estimand, label and stratum."""

    guards: tuple[GuardName, ...]
    static: tuple[StaticResult, ...] = ()
    route: tuple[RouteResult, ...] = ()
    adaptive: tuple[AdaptiveResult, ...] = ()
    operations: tuple[OperationResult, ...] = ()  # each part has a basis of its own
    # What `derive` sets beside the results.
    stacks: tuple[StackResult, ...] | None = field(default=None, metadata=OPTIONAL)
    disagreements: tuple[Disagreement, ...] | None = field(default=None, metadata=OPTIONAL)
    ablations: tuple[Ablation, ...] | None = field(default=None, metadata=OPTIONAL)
    simulation: Simulation | None = field(default=None, metadata=OPTIONAL)
    # Static cells without a known decision: guard id -> code -> cells.
    unknown_cells: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    state: str | None = field(default=None, metadata=OPTIONAL)  # of an `mjgd/v1` single file
    without: Without | None = field(default=None, metadata=OPTIONAL)
    subsets: Subsets | None = field(default=None, metadata=OPTIONAL)
    pairs: tuple[Overlap, ...] | None = field(default=None, metadata=OPTIONAL)
    droppable: Droppable | None = field(default=None, metadata=OPTIONAL)
    summary: Summary | None = field(default=None, metadata=OPTIONAL, compare=False)
    # What `derive` counted. It is no field, so a copy, which may have been edited, lacks it.
    _origin: ClassVar[object] = None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_origin"}

    def __post_init__(self) -> None:
        ids = {guard.name: guard.id for guard in self.guards if guard.name != guard.id}
        for name, value in vars(self).items() if ids else ():
            object.__setattr__(self, name, by_name(value, name, ids))

    @property
    def basis(self) -> Basis:
        return basis_of(r.basis for kind in (self.static, self.route, self.adaptive) for r in kind)

    @property
    def main_label(self) -> str | None:
        """What a headline is about: `harmful` or, without it, the first label but `benign`."""
        kinds = (self.static, self.route, self.adaptive)
        labels = dict.fromkeys(r.label for kind in kinds for r in kind if r.label != BENIGN)
        return HARMFUL if HARMFUL in labels else next(iter(labels), None)

    @property
    def items_by_label(self) -> dict[str, int]:
        """The most items of each label that any one run has."""
        items: dict[str, int] = {}
        for result in (r for kind in (self.static, self.route, self.adaptive) for r in kind):
            items[result.label] = max(items.get(result.label, 0), result.items)
        return items

    @property
    def ships_any_guard(self) -> bool:
        """Whether the counts of the guards' union are also those of the stack that ships."""
        routes = self.summary.routes if self.summary else ()
        shipping = [route.any_guard for route in routes if route.may_ship]
        return all(shipping) if shipping else not routes

    @property
    def exact(self) -> bool:
        """Whether no count is a range."""
        static = (count for r in self.static for q in PER_GUARD for count in getattr(r, q).values())
        unsafe = (r.unsafe for kind in (self.route, self.adaptive) for r in kind)
        return all(count.exact for count in (*static, *unsafe))

    def of(self, label: str = HARMFUL, stratum: str | None = None) -> StaticResult:
        """The static result for a label, or for one of its strata."""
        return require_group(self.static, label, stratum)

    def to_arrow(self) -> pa.Table:
        """One row for each count, in the columns of `mjgd report --format csv`."""
        return tidy_table(self)
