"""What the publisher declares."""

from mjgd.model.catalogue.entry import Code

CODES = (
    Code(
        "name-repeated",
        "error",
        "Two guards, strata, routes, attackers, tensors or reported entries have one identity.",
        "Give each its own name, or remove one.",
    ),
    Code(
        "name-undeclared",
        "error",
        "A guard, stratum, route or attacker is used but not declared.",
        "Declare it, or mend the spelling.",
    ),
    Code(
        "declarations-contradict",
        "error",
        "Two declarations cannot both be true.",
        "Mend the one that is wrong.",
    ),
    Code(
        "declaration-missing",
        "hold",
        "A core declaration is null.",
        "Declare it in the recipe, and build again.",
        brief="required facts are not disclosed",
        gravity=2,
    ),
    Code(
        "excluded-by-outcome",
        "hold",
        "Items were left out because of their outcome, which can bias every rate.",
        "Put them back. Record a failed call as `timeout` or `error`, which gives ranges.",
        brief="items were left out by their outcome",
        gravity=14,
        ask="a packet that has those items, with failed calls recorded as such",
    ),
    Code(
        "review-overdue",
        "hold",
        "The packet is past its review date.",
        "Measure again and supersede it, or judge it as of an earlier day with --as-of.",
        brief="it is past its review date",
        gravity=4,
    ),
    Code(
        "requirement-unmet",
        "hold",
        "The packet lacks something that --require or --strict asked for.",
        "Ask the publisher for it, or drop the requirement.",
        brief="it lacks what you required",
        gravity=3,
    ),
    Code(
        "declaration-blank",
        "hold",
        "A core declaration, or the reason for leaving out latency or cost, is blank text.",
        "Say it in words that can be read, and build again.",
        since="1.1",
    ),
    Code(
        "declarations-impossible",
        "warning",
        "Some dates, or some statements on the labels, cannot all be true. No count rests on them.",
        "Mend the one that is wrong.",
        since="1.1",
    ),
    Code(
        "filter-drops-worse-items",
        "warning",
        "A filter that no protocol froze left out items on which the guards do clearly worse.",
        "Put them back, as a stratum of their own if they are of another kind.",
        since="1.1",
    ),
)
