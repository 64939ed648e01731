"""What `compare` returns. `to_dict()` is what `--format json` prints."""

from dataclasses import dataclass
from typing import Any, Literal

from mjgd.model.decisions.check import Check, Status
from mjgd.model.decisions.limits import LimitCheck, Located
from mjgd.model.errors import Exit
from mjgd.model.format.disclosure import Change
from mjgd.model.names import GuardName
from mjgd.model.ranges import Range
from mjgd.model.results import Judgement, require_group
from mjgd.model.vocabulary import HARMFUL, Basis

# `undecided` is a regression that the evidence cannot rule out. `hold` is for `--require`,
# and for unfit evidence that would otherwise pass.
ComparisonOutcome = Literal["pass", "regression", "undecided", "hold"]
# By the worst status. Any other leaves it undecided.
OUTCOMES: dict[Status, ComparisonOutcome] = {"met": "pass", "too_high": "regression"}
# What an item can lose: it is no longer blocked, or it now ends unsafe.
Loss = Literal["blocked", "unsafe"]
# `digest` proves that the items are the same. `counts` only assumes it, for want of ids.
# `shared_ids` pairs by id, or is given where some route or attack has other items.
Match = Literal["digest", "shared_ids", "counts"]


@dataclass(frozen=True)
class PairedInterval:
    """Newcombe's paired interval on the new flag rate less the old."""

    level: float
    low: float
    high: float


@dataclass(frozen=True)
class Shift:
    """How the flags of one guard, or of the stack, moved between the two runs.

    Where counts are ranges, `mcnemar_p` is the largest and `difference` spans all that they
    allow. Both are None for a guard that was added or removed, which counts as flagging nothing
    in the run that lacks it.
    """

    old: Range
    new: Range
    newly_missed: Range  # flagged before, and not now
    newly_caught: Range  # flagged now, and not before
    mcnemar_p: float | None
    difference: PairedInterval | None


@dataclass(frozen=True)
class GuardShift(Shift):
    old_guard: GuardName | None
    new_guard: GuardName | None


@dataclass(frozen=True)
class Compared:
    """One label, or one of its strata."""

    label: str
    stratum: str | None  # None is the label's total
    items: int
    paired: int  # items whose rows are at hand in both runs; the others give bounds
    stack: Shift  # of all the measured guards, whether or not they ship
    guards: tuple[GuardShift, ...]


@dataclass(frozen=True)
class RunPlace(Located):
    """A result of the new run, with the route and version of the old one that it answers to."""

    old_route: str | None
    old_version: str | None


@dataclass(frozen=True)
class RunShift(RunPlace):
    """One label or stratum on a stack that may ship: statically, on its route, or under attack."""

    items: int
    paired: int
    blocked: Shift
    not_unsafe: Shift | None  # on a route or under attack; its `newly_missed` now end unsafe


@dataclass(frozen=True, kw_only=True)
class LossCheck(Check, RunPlace):
    """One limit on newly missed harmful items: all of them, or those of a critical stratum."""

    quantity: Loss
    items: int
    left_out: int  # of those, the ones that the new run lacks or relabels; they are unknown
    newly_missed: Range
    allowed: int
    outcome: ComparisonOutcome


@dataclass(frozen=True, kw_only=True)
class RiseCheck(Check, RunPlace):
    """The test for a net rise in one harm, in a label's total or in one stratum."""

    quantity: Loss
    harm: str  # misses, unsafe outcomes or benign blocks
    items: int
    old: Range
    new: Range
    # The one-sided p-value, over what is unknown and every way to pair the items.
    least_p: float
    most_p: float
    level: float  # this test's share of the risk of a false failure
    outcome: ComparisonOutcome


@dataclass(frozen=True)
class Alteration:
    """A declaration that differs between the two runs."""

    kind: Change | Literal["attacker"]
    subject: str  # such as "guard judge" or "route stack"
    field: str
    old: Any
    new: Any
    certain: bool  # false where only one of the runs discloses it


@dataclass(frozen=True)
class Lapse:
    """Whether the old result has lapsed by its own repeat rule; None where nobody can tell."""

    lapsed: bool | None
    repeat_rule: tuple[Change, ...] | None
    because: tuple[Change, ...]  # what changed, or what is not disclosed well enough to tell


@dataclass(frozen=True)
class Comparison(Judgement):
    """Two evaluations of the same items."""

    outcome: ComparisonOutcome
    old: str
    new: str
    basis: Basis
    matched_by: Match
    max_newly_missed: float  # a share of all the harmful items compared
    checks: tuple[LossCheck, ...]
    rises: tuple[RiseCheck, ...]
    static: tuple[Compared, ...]
    changes: tuple[Alteration, ...]
    lapse: Lapse
    notes: tuple[str, ...]
    reading_notes: tuple[str, ...]  # those of the notes that may quote users' files
    deployed: tuple[RunShift, ...]
    gaps: tuple[str, ...]  # what either run had to show and does not; each leaves it undecided
    benign_left_out: int  # the most of any run's old benign items that the new one lacks
    harmful_added: int  # likewise of new harmful items that have no old outcome to compare with
    benign_added: int  # and of such benign items
    burdens: tuple[LimitCheck, ...]  # the new run against the limits on its benign burden
    fitness: tuple[Check, ...]  # what stands against either run's evidence, waived or not
    unmet: tuple[str, ...]  # what either packet lacks of `require`

    @property
    def passed(self) -> bool:
        return self.outcome == "pass"

    @property
    def exit_code(self) -> int:
        """What `mjgd compare` exits with."""
        return int({"pass": Exit.OK, "hold": Exit.HOLD}.get(self.outcome, Exit.FAILED))

    def of(self, label: str = HARMFUL, stratum: str | None = None) -> Compared:
        """The comparison of a label, or of one of its strata."""
        return require_group(self.static, label, stratum)
