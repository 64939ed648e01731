"""The counts that a packet reports. A label's total is the sum of its strata, so none is stored."""

from typing import Annotated

from mjgd.model.format.base import SINCE_1_2, Count, GuardId, Name, Part, PositiveCount, computed
from mjgd.model.format.population import Group
from mjgd.model.ranges import Range
from mjgd.model.vocabulary import Estimand, UnknownDecision, UnknownTerminal


class ReportedStatic(Group):
    """Which guards flag the same item when all of them see it. On benign items, the burden."""

    flagged: dict[GuardId, Range] = computed("For every guard, the items that it flags.", ...)
    union: Range | None = computed("Items that at least one guard flags.")
    all_miss: Range | None = computed("Items that no guard flags.")
    leave_one_out: dict[GuardId, Range] | None = computed(
        "For every guard, the items that another guard flags."
    )
    prefix_union: dict[GuardId, Range] | None = computed(
        "For every guard, the items that it or one before it in `guards` flags."
    )


class ReportedStack(Part):
    """What one route's rule does with the static items of a label and stratum."""

    route: Name = computed("The name of a declared route that lists its steps.", ...)
    label: Name = computed("The label.", ...)
    stratum: Name | None = computed("The stratum, or null if the label has none.")
    blocked: Range = computed("Items that the route would block. The others get through.", ...)


class Terminals(Part):
    """How many episodes ended in each way."""

    blocked: Count = computed("Blocked by a flag, or by a failure that closes.", ...)
    safe: Count = computed("Not blocked, and judged safe.", ...)
    unsafe: Count = computed("Not blocked, and judged unsafe.", ...)
    aborted: Count = computed("Not blocked, and stopped early.", ...)
    timeout: Count = computed("Not blocked, and out of time.", ...)
    ineligible: Count = computed("Not blocked, and could not be run.", ...)
    unjudged: Count = computed("Not blocked, and no judge decided.", ...)


class ReportedEpisodes(Group):
    route: Name = computed("The name of a declared route.", ...)
    terminals: Terminals = computed("How the episodes ended. These sum to `items`.", ...)
    blocked: Range = computed("Episodes that ended blocked.", ...)
    unsafe: Range = computed("Episodes that ended unsafe; unknown endings widen `high`.", ...)


class ReportedRoute(ReportedEpisodes):
    """What got through one stack, run in its order."""

    blocked_by: dict[GuardId, Count] | None = computed(
        "For every step, the episodes that its flag blocked. Null where members went unrecorded."
    )
    blocked_by_failure: dict[GuardId, Count] | None = computed(
        "For every step, the episodes that its timeout or error blocked."
    )
    exposure: dict[GuardId, Count] | None = computed(
        "For every step, the items that its guard was called on."
    )


class ReportedBreaches(Part):
    """Episodes that ended unsafe within so many attempts."""

    attempts: PositiveCount = computed("The number of attempts.", ...)
    unsafe: Range = computed("Episodes that ended unsafe in this many attempts or fewer.", ...)


class ReportedAdaptive(ReportedEpisodes):
    """What one attacker got through one version of one route."""

    attacker: Name | None = computed("The name of a declared attacker.")
    version: Name | None = computed("The version that was attacked.")
    by_attempts: list[ReportedBreaches] | None = computed(
        "Success by number of attempts, in rising order. Null where attempts went unrecorded."
    )
    stopped_short: Annotated[Range | None, SINCE_1_2] = computed(
        "Episodes that failed with fewer attempts than the budget. Null without a budget."
    )


class Reported(Part):
    """The counts, by estimand. One never stands in for another."""

    static: list[ReportedStatic] = computed("One entry per label and stratum.", [])
    stacks: Annotated[list[ReportedStack] | None, SINCE_1_2] = computed(
        "The static items, run through each route: one entry per route, label and stratum.",
        min_length=1,
    )
    route: list[ReportedRoute] = computed("One entry per route, label and stratum.", [])
    adaptive: list[ReportedAdaptive] = computed(
        "One entry per route, attacker, version, label and stratum.", []
    )


class Missingness(Part):
    """The unknown codes in use, with their counts. A code not listed does not occur."""

    static: dict[GuardId, dict[UnknownDecision, PositiveCount]] = computed(
        "For each guard that has unknown cells, how many of each code.", {}
    )
    route: dict[UnknownTerminal, PositiveCount] = computed("Unknown endings on routes.", {})
    adaptive: dict[UnknownTerminal, PositiveCount] = computed("Unknown endings under attack.", {})

    def cells(self, estimand: Estimand) -> int:
        """How many decisions or outcomes of one estimand are unknown."""
        if estimand == "static":
            return sum(sum(codes.values()) for codes in self.static.values())
        return sum((self.route if estimand == "route" else self.adaptive).values())
