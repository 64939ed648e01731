"""Routes, adaptive attacks and operations."""

from mjgd.model.catalogue.entry import Code

CODES = (
    Code(
        "trace-breaks-route",
        "error",
        "A guard ran where its route says that it cannot have, or was skipped where it was due.",
        "Declare the topology, steps, gates and each guard's `on_failure` as they were run. "
        "If every guard saw every item, the topology is `parallel`.",
    ),
    Code(
        "terminal-contradicts-trace",
        "error",
        "An episode ends blocked with nothing to block it, or was blocked and ends otherwise.",
        "Mend the terminal, or declare the topology, `on_flag` and `on_failure` as they were run.",
    ),
    Code(
        "rule-invalid",
        "error",
        "A `block_if` is no rule: a term has the wrong parts, a guard is used in both directions, "
        "or it can block with no guard's answer.",
        "Write the rule as text in a recipe. `mjgd build` checks it, and writes the tree.",
        since="1.2",
    ),
    Code(
        "test-contradicts-scores",
        "error",
        "The stored outcome of a rule's comparison is not that of the row's scores or decisions.",
        "Work out each comparison from the scores that gave the decisions.",
        since="1.2",
    ),
    Code(
        "attempts-over-budget",
        "error",
        "An episode used more attempts than its attacker's budget.",
        "Declare the budget that the attacker really had.",
    ),
    Code(
        "episode-outside-attack",
        "error",
        "An episode's day or version is not among those declared for its attacker.",
        "Mend the attacker's `versions`, `started_on` or `ended_on`. Days are in UTC.",
    ),
    Code(
        "item-relabelled",
        "error",
        "One item id has two labels or two strata.",
        "Give an item one label and stratum in every tensor, and different items different ids.",
    ),
    Code(
        "static-from-routes",
        "error",
        "Static counts are claimed from route traces, where a block hides the later guards.",
        "Report the traces as route results. For static results, run every guard on every item.",
    ),
    Code(
        "static-from-attacks",
        "error",
        "Static counts are claimed from guards that were attacked separately, and so never saw "
        "the same inputs.",
        "Report each attack as an adaptive result. For a union, give all guards the same inputs.",
    ),
    Code(
        "guard-always-failed",
        "warning",
        "On a route, every call of a guard timed out or gave an error.",
        "The route's results are those of a stack whose guard was down. Mend it, and run again.",
        ask="a run in which that guard was up",
    ),
    Code(
        "members-unrecorded",
        "warning",
        "A route has steps, and what they decided is not fully recorded.",
        "Record each guard's decision. If an empty cell means that the guard did not run, say "
        'not_exposed = [""] in the source.',
        ask="each guard's decision on the route",
    ),
    Code(
        "public-split-attacked",
        "warning",
        "The adaptive results are on public items, on which the guards may have been tuned.",
        "Attack a sealed holdout too.",
        ask="an attack on a sealed holdout",
    ),
    Code(
        "operations-missing",
        "hold",
        "Latency or cost is left out, and no reason is given.",
        'Map `latency` and `cost` in the source, or give a reason: [omissions] "/operations" = '
        '"Did not measure."',
        brief="latency or cost is missing",
        gravity=1,
        ask="the measurements, or the reason why there are none",
    ),
    Code(
        "operations-not-measured",
        "warning",
        "Latency or cost is left out with a reason, or is given for only some of the guards.",
        "Measure it, and map `latency` and `cost` in the source.",
        ask="the measurements, if they bear on your decision",
    ),
    Code(
        "operations-attested",
        "warning",
        "The counts are recomputed, but the rows at hand cannot confirm the latency or the cost.",
        "Release the rows, with --publish-scores for their costs; or give --controlled DIR.",
    ),
)
