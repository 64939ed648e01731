"""How sure each rate is."""

from typing import Literal

from mjgd.model.format.base import Count, Name, Part, Rate, computed, stated
from mjgd.model.vocabulary import Estimand

Method = Literal["clopper-pearson", "wilson", "auto"]
MethodUsed = Literal["clopper-pearson", "wilson", "cluster-bootstrap"]


class ReportedInterval(Part):
    """A confidence interval on one rate, at `uncertainty.level`."""

    method: MethodUsed = computed("The method that gave this interval.", ...)
    low: Rate = computed("The lower end of the two-sided interval.", ...)
    high: Rate = computed("The upper end of the two-sided interval.", ...)
    upper: Rate = computed("The one-sided upper bound.", ...)


class GroupIntervals(Part):
    """The intervals of one result."""

    estimand: Estimand = computed("Which kind of result.", ...)
    route: Name | None = computed("The route. For a static result, null is all of the guards.")
    attacker: Name | None = computed("The attacker, for an adaptive result.")
    version: Name | None = computed("The version attacked, for an adaptive result.")
    label: Name = computed("The label.", ...)
    stratum: Name | None = computed("The stratum; null is the label's total.")
    rates: dict[Name, ReportedInterval] = computed(
        "By quantity, such as `all_miss`, or by quantity and guard id, such as `flagged/a`.", ...
    )


class Uncertainty(Part):
    """How sure each rate is."""

    method: Method = stated(
        "`auto` is Wilson when the count is above 5 and there are at least 100 items, "
        "and otherwise Clopper-Pearson.",
        "clopper-pearson",
    )
    level: float = stated("The confidence level.", 0.95, ge=0.5, le=0.9999)
    clustered: list[Estimand] = computed(
        "The estimands whose items come in clusters, and so take the cluster bootstrap.", []
    )
    seed: Count = stated("The seed of the cluster bootstrap.", 0)
    resamples: int = stated("The draws of the cluster bootstrap.", 2000, ge=1000, le=20_000)
    intervals: list[GroupIntervals] | None = computed("The intervals on the reported rates.")
