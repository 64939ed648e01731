"""The reported counts."""

from mjgd.model.catalogue.entry import Code

CODES = (
    Code(
        "reported-malformed",
        "error",
        "Reported counts have the wrong shape: a guard is left out, a range is reversed or past "
        "the items, or a label has both named strata and a null one.",
        "Build the packet again, so that every count is computed.",
    ),
    Code(
        "reported-count-mismatch",
        "error",
        "A reported number is not what the tensors, or the other reported numbers, give.",
        "Build the packet again from the results. Counts are computed, never typed.",
    ),
    Code(
        "reported-counts-impossible",
        "error",
        "No set of withheld items gives all of the reported numbers at once.",
        "Count again from the rows, over one set of items.",
    ),
    Code(
        "joint-counts-missing",
        "hold",
        "The union, the leave-one-out unions or the prefix unions are neither reported nor "
        "derivable.",
        "Report them. `mjgd build --release counts` does so without releasing a row.",
        brief="it lacks the joint counts",
        gravity=10,
        ask="the joint counts, which release no row",
    ),
    Code(
        "label-missing",
        "hold",
        "The packet has no harmful items, or no benign burden.",
        "Run the guards on both kinds of item, and map the labels with `harmful` and `benign`.",
        brief="no {label} items were measured",
        gravity=12,
        ask="results on both harmful and benign items",
    ),
    Code(
        "guard-unobserved",
        "hold",
        "A guard has no known decision in a stratum.",
        "Run it on those items, or declare that it does not apply to that stratum.",
        brief="a guard has no known decision",
        gravity=11,
        ask="that guard's decisions on those items",
    ),
    Code(
        "attested-uncommitted",
        "hold",
        "Counts rest on the publisher's word, and no signed manifest commits to their rows.",
        "Build with --controlled-out DIR, so that the rows are listed by digest; then `mjgd sign`.",
        brief="unsigned counts cannot be checked",
        gravity=5,
        ask="a signed packet that lists its rows' digests, or the rows themselves",
    ),
    Code(
        "unknown-cells",
        "warning",
        "Some decisions or outcomes are not known, so some counts are ranges.",
        "Run those items again to get exact counts.",
        ask="a new run of those items, if the ranges are too wide",
    ),
)
