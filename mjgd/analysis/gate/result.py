"""What `gate` and `plan` return. `to_dict()` is what `--format json` prints."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from mjgd.model.decisions.check import Check
from mjgd.model.decisions.limits import Hypothesis, LimitCheck, RateCheck
from mjgd.model.errors import Exit
from mjgd.model.findings import Validation
from mjgd.model.records.record import Judgement, Record

# From worst to best. Of several packets, one may be `unchecked`, with the error that says why.
EXITS = {
    "invalid": Exit.INVALID,
    "unchecked": Exit.UNUSABLE,
    "fail": Exit.FAILED,
    "hold": Exit.HOLD,
    "pass": Exit.OK,
}


@dataclass(frozen=True)
class Gate(Judgement):
    """Whether a packet shows that the stack that ships meets every limit and rule."""

    passed: bool
    outcome: Literal["pass", "fail", "hold", "invalid"]
    level: float
    limits: tuple[LimitCheck, ...]
    hypotheses: tuple[Hypothesis, ...]  # they never change the outcome
    notes: tuple[str, ...]
    validation: Validation
    rules: tuple[Check, ...] = ()  # a policy's, other than its limits on rates
    obligations: tuple[RateCheck, ...] = ()  # of every limit
    other_labels: Mapping[str, int] = field(default_factory=dict)  # items that no limit bears on
    left_out: tuple[str, ...] = ()  # the items that filters and exclusions removed, in words
    fitness: tuple[Check, ...] = ()  # what stands against the evidence, waived or not
    holds: tuple[Check, ...] = ()  # the other codes that make the packet invalid or hold it

    @property
    def exit_code(self) -> int:
        """What `mjgd gate` exits with."""
        return int(EXITS[self.outcome])


@dataclass(frozen=True)
class Unchecked:
    """One of several packets, which could not be judged."""

    path: str
    error: str
    passed: bool = False
    outcome: Literal["unchecked"] = "unchecked"


@dataclass(frozen=True)
class SeveralGates(Judgement):
    """Several packets against the same rules, in the order given. The worst outcome decides."""

    passed: bool
    outcome: str
    packets: tuple[Gate | Unchecked, ...]

    @property
    def exit_code(self) -> int:
        return int(EXITS[self.outcome])


@dataclass(frozen=True)
class Plan(Record):
    """How many independent items a stratum needs to meet a limit."""

    items: int
    failures: int  # the most that may be seen among them
    max_rate: float
    level: float
    upper: float  # the one-sided bound at that many failures
    expected_rate: float | None
    power: float | None  # the chance of meeting the limit at the expected rate
