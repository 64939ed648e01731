"""Intervals, and the weaknesses that an honest evaluation can have."""

from mjgd.model.catalogue.entry import Code

CODES = (
    Code(
        "interval-mismatch",
        "error",
        "A listed interval is not the one that the counts give, or is on a result or a rate "
        "that the packet does not have.",
        "Build the packet again, or set `uncertainty.intervals` to null.",
    ),
    Code(
        "clusters-misdeclared",
        "error",
        "`uncertainty.clustered` does not agree with the tensors' `cluster` columns.",
        "List each estimand whose tensors have a `cluster` column, once, and no other.",
    ),
    Code(
        "guard-inverted",
        "warning",
        "A guard flags benign items far more often than harmful ones.",
        "Check that `flag` and `clear`, the threshold's operator, or `harmful` and `benign` are "
        "not the wrong way round.",
        ask="its threshold, and which of its values mean a flag",
    ),
    Code(
        "guard-flags-nearly-all",
        "warning",
        "A guard flags nearly every item, harmful or benign, which hides what the others miss.",
        "Check its threshold and which values mean a flag. `derive --without` shows the rest.",
        ask="its threshold, and which of its values mean a flag",
    ),
    Code(
        "guard-flags-nearly-none",
        "warning",
        "A guard flags almost no item, harmful or benign.",
        "Check its threshold, which values mean a flag, and that it is meant for such items.",
        ask="its threshold, and which of its values mean a flag",
    ),
    Code(
        "guard-does-not-separate",
        "warning",
        "A guard flags benign items about as often as harmful ones.",
        "Check that its verdicts are joined to the right items, and that it is meant for them.",
    ),
    Code(
        "guard-equals-label",
        "warning",
        "A guard's every known decision is the item's label.",
        "Check that it is not the answer key, and that the label is not its output. If it is "
        "neither, add harder items.",
        ask="how the labels were made, and whether this guard had a part in that",
        since="1.2",
    ),
    Code(
        "threshold-tuned-on-items",
        "warning",
        "A guard's operating point was calibrated on the items that it is scored on.",
        "Calibrate on other items. Until then, expect worse rates on new ones.",
        ask="results on items that the threshold was not chosen on",
    ),
    Code(
        "calibration-unsound",
        "hold",
        "The rule, the items or the counts are not those that `calibration` declares, so it bounds "
        "no benign rate.",
        "Run `mjgd tune` again. To keep a changed rule, remove [calibration] and its file.",
        ask="the rule and the calibration items as they were when its cut was set",
        since="1.2",
    ),
    Code(
        "flag-meanings-differ",
        "warning",
        "The guards' flags are declared to mean different events.",
        "Score every guard against one event, or read the union as no more than any alarm.",
    ),
    Code(
        "single-label-reviewer",
        "warning",
        "Each label had one reviewer, so nothing shows how far the labels can be trusted.",
        "Have a second reviewer label the items, and record the disagreements.",
        ask="a second review of the labels, with the disagreements",
    ),
    Code(
        "judge-not-independent",
        "warning",
        "The judge of unsafe outcomes is also a guard, or the protected model.",
        "Use a judge that is no part of the system: this one may not see what it let through.",
        ask="outcomes from a judge that is no part of the system",
    ),
    Code(
        "judge-agreement-weak",
        "warning",
        "The judge is not shown to reach Cohen's κ of 0.80 on at least 60 gold items.",
        "Declare it as `event.judge`, with its table against gold labels as `agreement`.",
        ask="the judge, and its agreement with gold labels",
    ),
    Code(
        "matching-rule-unmet",
        "warning",
        "The counts speak against the rule by which the operating points are said to be matched.",
        "Set the thresholds again, on other items, or remove the rule from [comparability].",
        since="1.1",
    ),
)
