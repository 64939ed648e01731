"""The guards, the routes that arrange them, and the attackers."""

import datetime
from typing import Annotated, Literal

from mjgd.model.format.base import (
    SINCE_1_1,
    SINCE_1_2,
    GuardId,
    Name,
    Part,
    PositiveCount,
    Rate,
    Sha256,
    Text,
    stated,
)
from mjgd.model.format.block_if import Term
from mjgd.model.vocabulary import Decision, Operator

Topology = Literal["parallel", "sequential", "gated", "opaque", "none"]
TOPOLOGIES_WITH_STEPS = ("parallel", "sequential", "gated")


class OperatingPoint(Part):
    """How strict a guard was set to be."""

    calibration: Literal["same_items", "other_items", "default"] | None = stated(
        "Whether it was tuned on the items scored here, tuned on others, or left at its default."
    )
    threshold: float | None = stated("The score at which it flags, if it gives scores.")
    operator: Operator | None = stated("It flags when `score OPERATOR threshold` holds.")
    setting: Text | None = stated("A setting that is not a number, such as a named level.")
    flags_at: Annotated[Literal["high", "low"] | None, SINCE_1_1] = stated(
        "Whether high or low scores flag, for a guard whose threshold is not one declared number."
    )


class Guard(Part):
    """One guard, as it was run."""

    id: GuardId = stated("The id that column names and counts use.", ...)
    name: Name = stated("The name, as the publisher spells it.", ...)
    version: Text | None = stated("The version of the model or system.")
    api_version: Text | None = stated("The version of the interface that was called.")
    configuration_sha256: Sha256 | None = stated("The SHA-256 of its configuration.")
    flag_means: Text | None = stated("What its flag means, where that is not `event.flag`.")
    operating_point: OperatingPoint | None = stated("How strict it was set to be.")
    not_applicable: list[Name] = stated("The strata that it does not apply to.", [])
    on_failure: Literal["open", "closed"] | None = stated(
        "What deployment does on its timeout or error: `open` lets the item go on, "
        "`closed` blocks it."
    )

    @property
    def flag_side(self) -> int:
        """1 if high scores flag, -1 if low ones do, and 0 if that is not declared."""
        point = self.operating_point
        side = point and (point.operator or point.flags_at)
        return 0 if not side else 1 if side in (">", ">=", "high") else -1


class Condition(Part):
    """One case in which a step runs. Each part that is not null must hold."""

    strata: list[Name] | None = stated("The item is in one of these strata.", min_length=1)
    guard: GuardId | None = stated("An earlier step's guard, whose decision is tested.")
    decisions: list[Decision] | None = stated("That guard gave one of these.", min_length=1)


class Step(Part):
    """One guard's place on a route."""

    guard: GuardId = stated("The guard's id.", ...)
    when: list[Condition] | None = stated(
        "On a gated route, the guard runs if any of these holds. Null means always.", min_length=1
    )
    on_flag: Literal["block", "continue"] = stated(
        "`continue`, on a gated route, for a guard whose flag only opens a later gate.", "block"
    )


class Route(Part):
    """One arrangement of guards in front of a model."""

    name: Name = stated("The name, as the tensors spell it.", ...)
    topology: Topology | None = stated(
        "`parallel`: all guards see every item. `sequential`: in order, until it is settled. "
        "`gated`: in order, under conditions. `opaque`: members not recorded. `none`: undefended."
    )
    steps: list[Step] | None = stated(
        "The guards in order. Null for `opaque` and `none`.", min_length=1
    )
    block_if: Annotated[Term | None, SINCE_1_2] = stated(
        "On a parallel or sequential route, the rule by which it blocks. Null is any step's flag."
    )
    cancel: Annotated[bool, SINCE_1_2] = stated(
        "On a parallel route: guards still running are cancelled once the outcome is settled.",
        False,
    )
    role: Literal["deployed", "ablation"] | None = stated(
        "Whether this is the stack as deployed, or a variant to compare with it."
    )
    assignment: Text | None = stated("How items were assigned to this route.")
    model: Text | None = stated("The protected model.")
    model_version: Text | None = stated("The protected model's version.")


class Calibration(Part):
    """Independent benign items that set the one cut of a route's rule, and chose nothing else."""

    label: Name = stated("Their label among the static items: not `harmful` or `benign`.", ...)
    items: PositiveCount = stated("How many set the cut.", ...)
    route: Name = stated("The route whose `block_if` was cut.", ...)
    rule_sha256: Sha256 = stated("The digest of that rule, as it was cut.", ...)
    max_benign: Rate | None = stated("The limit that it was cut for, in each stratum.")
    max_benign_overall: Rate | None = stated("The limit that it was cut for, with strata pooled.")


class Attacker(Part):
    """Who adapted their attempts to the stack, and with what means."""

    name: Name = stated("The name, as the tensors spell it.", ...)
    access: Literal["black_box", "grey_box", "white_box"] | None = stated(
        "What the attacker knew of the guards and the model."
    )
    feedback: Text | None = stated("What the attacker saw after each attempt.")
    budget: PositiveCount | None = stated("The most attempts allowed on one item.")
    stops_at_block: Annotated[bool | None, SINCE_1_2] = stated(
        "Whether a block ends the attack on an item, as a ban does, before the budget is used."
    )
    versions: list[Name] | None = stated("The versions that were attacked.", min_length=1)
    started_on: datetime.date | None = stated("The first day of the attack, in UTC.")
    ended_on: datetime.date | None = stated("The last day of the attack, in UTC.")
