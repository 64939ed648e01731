"""Frozen protocols."""

from mjgd.model.catalogue.entry import Code

CODES = (
    Code(
        "protocol-malformed",
        "error",
        "The frozen protocol is not a well-formed envelope, or was changed after it was signed.",
        "Bind the file that `mjgd freeze` wrote, as it was written.",
    ),
    Code(
        "protocol-departure",
        "error",
        "The packet departs from its frozen protocol in a way that loosens the claim, or that "
        "cannot be called looser or tighter.",
        "Keep to what was frozen, or publish without the protocol. A revision cannot mend this.",
    ),
    Code(
        "protocol-revision-missing",
        "error",
        "The packet tightens or adds to its frozen protocol, and no dated revision says so.",
        "Add an entry to identity.revisions, with a date, this pointer and a reason.",
    ),
    Code(
        "protocol-revised",
        "warning",
        "The packet tightens or adds to its frozen protocol, in a dated revision.",
        "Read the revision's reason. It may have been made after the outcomes were seen.",
    ),
    Code(
        "protocol-late",
        "warning",
        "By its own date, the protocol was frozen after some outcome was recorded.",
        "Do not take its rules as set in advance. Next time, freeze before the run.",
    ),
    Code(
        "protocol-unverified",
        "warning",
        "Keys were given, and none of them signed the frozen protocol.",
        "Find out whose key it is. Give a second party's key as --reviewer-key.",
    ),
    Code(
        "protocol-items-differ",
        "hold",
        "A route or an attack did not run on all of the frozen items, and the protocol does not "
        "say on which it was to run. They could have been chosen by their outcomes.",
        "Run it on every frozen item of the label, or publish it in a packet without the protocol. "
        "Next time, list its items and routes in its source's files before `mjgd freeze`.",
        brief="the frozen items were not all run",
        gravity=13,
        ask="a run on every frozen item",
    ),
    Code(
        "protocol-ids-positions",
        "warning",
        "The frozen ids are only row positions, so every item could have been replaced unseen.",
        "Next time, give the source an `id` before `mjgd freeze`. The prompt's field will do.",
        since="1.1",
    ),
)
