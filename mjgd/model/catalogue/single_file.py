"""The older single file, `mjgd/v1`. Its other faults have the codes that any packet's have."""

from mjgd.model.catalogue.entry import Code

CODES = (
    Code(
        "single-file-evidence-mismatch",
        "error",
        "An mjgd/v1 file reports counts that its evidence cannot support, leaves out counts that "
        "its evidence requires, or has the wrong kind of evidence for its mode.",
        "Report counts exactly where the evidence gives them, and `not_available` elsewhere.",
    ),
    Code(
        "single-file-missing-data",
        "hold",
        "An mjgd/v1 file has a decision that is neither flag nor clear.",
        "Run those items again. `mjgd derive` gives the ranges that the known decisions allow.",
        brief="some decisions are unknown",
        gravity=8,
    ),
    Code(
        "single-file-marginals-only",
        "hold",
        "An mjgd/v1 file has each system's catches, and no joint count.",
        "Release the joint pattern counts, or the per-item outcomes.",
        brief="it lacks the joint counts",
        gravity=9,
    ),
    Code(
        "single-file-route-trace",
        "hold",
        "An mjgd/v1 file describes a route, for which that format holds no results.",
        "Build a packet with a `routes` tensor from the trace: `mjgd init` starts its recipe.",
        brief="its route has no results",
        gravity=7,
    ),
)
