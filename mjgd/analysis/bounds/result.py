"""What `bounds` returns. `to_dict()` is what `--format json` prints."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from mjgd.model.errors import Exit
from mjgd.model.ranges import Range
from mjgd.model.results import OPTIONAL, PRIVATE, Judgement, Results
from mjgd.model.vocabulary import Basis

Rounding = Literal["nearest", "any"]
ClaimStatus = Literal["established", "not_established", "impossible"]

# The columns of a witness that are not guards.
WITNESS_COLUMNS = ("end", "label", "count")


@dataclass(frozen=True)
class Number:
    """One number as it was given, under the name of its option."""

    name: str
    guards: tuple[str, ...]  # their names
    value: str
    count: Range | None  # what the value stands for; None for a rate that fixes no count alone
    claimed: bool = False
    label: str | None = field(default=None, metadata=OPTIONAL)  # if the answer has both labels
    # Where it stands in a table.
    row: str | None = field(default=None, metadata=PRIVATE, compare=False)
    cell: str | None = field(default=None, metadata=PRIVATE, compare=False)

    def __str__(self) -> str:
        """The number as a command-line option."""
        guards = ",".join(self.guards)
        if self.claimed:
            quantity = f"{self.name}.{guards}" if guards else self.name
            return f"--claim {quantity}={self.value}"
        value = f"{guards}={self.value}" if guards else self.value
        return f"--{self.name.replace('_', '-')} {value}"


@dataclass(frozen=True)
class RateRange:
    """The ends of a share of the items, from 0 to 1."""

    low: float
    high: float


@dataclass(frozen=True)
class RateResult:
    """The static quantities of one label as rates. Maps are keyed by guard id."""

    label: str
    basis: Basis
    union: RateRange
    all_miss: RateRange
    flagged: Mapping[str, RateRange]
    leave_one_out: Mapping[str, RateRange]
    exclusive: Mapping[str, RateRange]
    prefix_union: Mapping[str, RateRange]
    residual: Mapping[str, RateRange]
    blocked: RateRange | None = field(
        default=None, metadata=OPTIONAL
    )  # by the rule, if one is given


@dataclass(frozen=True)
class UnreachableRate:
    """A rate that no count of the items gives."""

    number: Number
    nearest: Mapping[str, int]  # the counts on either side, by the rate that each would print
    denominators: tuple[int, ...]  # nearby numbers of items for which some count gives it


@dataclass(frozen=True)
class Claim:
    """What the numbers make of a claim."""

    number: Number
    status: ClaimStatus
    allowed: Range | RateRange  # what the numbers allow; rates if there is no item count


@dataclass(frozen=True)
class OpenQuestion:
    """A quantity that the numbers leave open, and the exact counts that together would fix it."""

    quantity: str
    guard: str | None
    allowed: Range
    publish: tuple[str, ...]  # as options of `bounds`


@dataclass(frozen=True)
class Bounds(Results, Judgement):
    """What some printed numbers establish. `static` is empty when they cannot all be true."""

    given: tuple[Number, ...] = ()
    tight: bool = True  # False when time ran out: the ranges hold, but may be too wide
    conflict: tuple[Number, ...] = ()  # numbers that clash, none of which can be left out
    reason: str | None = None  # why they clash
    unreachable_rates: tuple[UnreachableRate, ...] = ()
    claims: tuple[Claim, ...] = ()
    established: tuple[str, ...] = ()
    not_established: tuple[str, ...] = ()
    open_questions: tuple[OpenQuestion, ...] = ()
    # Two pattern tables, told apart by `end`: one for each end of all-miss.
    witness: tuple[Mapping[str, str | int], ...] | None = field(default=None, metadata=OPTIONAL)
    # With `block_if`: the rule in words. What it could block is in `stacks`, or in `rates`.
    blocks_if: str | None = field(default=None, metadata=OPTIONAL)
    # In place of `static`, when there is no item count.
    rates: tuple[RateResult, ...] | None = field(default=None, metadata=OPTIONAL)

    @property
    def exit_code(self) -> int:
        """What `mjgd bounds` exits with."""
        if self.conflict:
            return int(Exit.INVALID)
        unproved = any(claim.status != "established" for claim in self.claims)
        return int(Exit.HOLD if unproved else Exit.OK)


def witness_column(guard_id: str) -> str:
    return f"{guard_id}__decision" if guard_id in WITNESS_COLUMNS else guard_id
