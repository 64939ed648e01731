"""`compare` for a person: the outcome first, then each label, then what was changed."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import groupby
from typing import Any, get_args

from mjgd.analysis.compare.result import (
    Alteration,
    Compared,
    Comparison,
    GuardShift,
    Lapse,
    LossCheck,
    RunPlace,
    RunShift,
    Shift,
)
from mjgd.analysis.compare.wording import LOSSES, place_words
from mjgd.model.decisions.check import Check, Status
from mjgd.model.results import find_group
from mjgd.model.vocabulary import BENIGN, HARMFUL
from mjgd.model.wording import listed
from mjgd.render.blocks import Block, Items, Paragraph, Section, Table, strong
from mjgd.render.ci import CiResult
from mjgd.render.text.checklists import checklist, fitness_advice, waivers
from mjgd.render.text.numbers import cell
from mjgd.render.text.sentences import BASIS_IN_WORDS

_OUTCOMES = {
    "pass": "Within the limits",
    "regression": "Regression",
    "undecided": "A regression cannot be ruled out",
    "hold": "On hold",
}
_GAPS_SHOWN = 5
_ITEMS = {
    "digest": "The same items in both runs",
    "shared_ids": "Only the items that both runs have",
    "counts": "Assumed to be the same items",
}


def comparison_blocks(comparison: Comparison) -> Iterator[Block]:
    yield from _outcome(comparison)
    yield from (_label(comparison, total) for total in comparison.static if total.stratum is None)
    yield from _deployed(comparison)
    key = (
        "p is McNemar's exact test. The change is in the flag rate, in points, with Newcombe's "
        "95% interval."
    )
    shifts = [shift for result in comparison.static for shift in (result.stack, *result.guards)]
    if not all(map(_exact, (*shifts, *(run.blocked for run in comparison.deployed)))):
        key += " Where counts are ranges, both take the most cautious value that those allow."
    yield Paragraph(key)
    title = "Declared changes" if comparison.changes else "No declared change."
    changes = Items(list(map(_change, comparison.changes)), title)
    yield Section("", [changes, Paragraph(_lapse(comparison.lapse))])


def _headlines(comparison: Comparison) -> Iterator[str]:
    totals = [check for check in comparison.checks if check.stratum is None]
    benign = [run for run in comparison.deployed if (run.label, run.stratum) == (BENIGN, None)]
    losses = [
        *(check.newly_missed for check in totals),
        *(run.blocked.newly_caught for run in benign),
    ]
    unsafe = (run.not_unsafe.newly_missed.high for run in benign if run.not_unsafe)
    others = {
        "Harmful items left out or relabelled": max((c.left_out for c in totals), default=0),
        "Benign items left out or relabelled": comparison.benign_left_out,
        "Harmful items with no old outcome to compare": comparison.harmful_added,
        "Benign items with no old outcome to compare": comparison.benign_added,
        "Benign items that may be newly unsafe": max(unsafe, default=0),
    }
    unchanged = comparison.passed and not any([*others.values(), *(n.high for n in losses)])
    outcome = "No regression" if unchanged else _OUTCOMES[comparison.outcome]
    outcome += waivers(comparison.fitness) * comparison.passed
    within = all(check.passed for check in comparison.checks)
    if within and any(burden.status == "too_high" for burden in comparison.burdens):
        yield f"{outcome}: the new benign burden is over its limit"
    elif within and totals and comparison.gaps and comparison.outcome == "undecided":
        yield f"{outcome}: the runs leave gaps"
    elif totals:
        worst = max(totals, key=_severity)
        yield f"{outcome}: {_headline(worst, comparison)}"
    else:
        unlabelled = comparison.static and not find_group(comparison.static, HARMFUL)
        why = "no item is labelled harmful" if unlabelled else "nothing that ships can be compared"
        yield f"{outcome}: {why}"
    for run in sorted(benign, key=lambda run: -run.blocked.newly_caught.high / run.items)[:1]:
        what = "flagged" if run.estimand == "static" else "blocked"
        yield (
            f"Benign items {what}{_place(run, comparison)}: {run.blocked.old} before, "
            f"{run.blocked.new} now, of {run.items:,}"
        )
    yield from (f"{what}: {items:,}" for what, items in others.items() if items)


def ci_result(comparison: Comparison) -> CiResult:
    return CiResult(
        comparison.new,
        "passed" if comparison.passed else "failed",
        ". ".join(_headlines(comparison)),
        _checks(comparison, comparison.gaps),
        notes=comparison.notes,
    )


def _checks(comparison: Comparison, gaps: Sequence[str]) -> list[Check]:
    """What was required and is lacking, these gaps, and then each limit."""
    return [
        *(Check("require", "what was required", "not_met", lack) for lack in comparison.unmet),
        *(Check("gaps", "results in both runs", "not_met", gap) for gap in gaps),
        *comparison.checks,
        *comparison.burdens,
        *comparison.fitness,
    ]


def _outcome(comparison: Comparison) -> Iterator[Block]:
    yield Items(list(map(strong, _headlines(comparison))))
    gaps = list(comparison.gaps[:_GAPS_SHOWN])
    if more := len(comparison.gaps[_GAPS_SHOWN:]):
        gaps.append(f"{more:,} more gaps, which --format json lists")
    if checks := _checks(comparison, gaps):
        yield checklist(checks)
    yield from fitness_advice(comparison.fitness)
    said = f"{_ITEMS[comparison.matched_by]}; {BASIS_IN_WORDS[comparison.basis]}."
    open_checks = [check for check in comparison.checks if check.outcome == "undecided"]
    if comparison.outcome == "undecided" and open_checks:
        said += f" {_advice(open_checks[0], comparison)}"
    yield Paragraph(said)


def _severity(check: LossCheck) -> tuple[int, float]:
    return get_args(Status).index(check.status), check.newly_missed.high / check.items


def _headline(check: LossCheck, comparison: Comparison) -> str:
    loss = f"{check.newly_missed} of {check.items:,} harmful items are {LOSSES[check.quantity]}"
    run = _run_of(check, comparison)
    gained = (
        f"; {run.blocked.newly_caught} newly caught" if run and check.quantity == "blocked" else ""
    )
    return loss + _place(check, comparison) + gained


def _run_of(check: LossCheck, comparison: Comparison) -> RunShift | None:
    def place(at: RunPlace) -> list[object]:
        return [getattr(at, field.name) for field in fields(RunPlace)]

    return next((run for run in comparison.deployed if place(run) == place(check)), None)


def _place(at: RunPlace, comparison: Comparison) -> str:
    return place_words(at, {(run.old_route, run.route) for run in comparison.deployed})


def _advice(check: LossCheck, comparison: Comparison) -> str:
    run = _run_of(check, comparison)
    if check.left_out:
        return "To settle it, run the new stack on all of the old run's items, with their labels."
    if run is None or run.paired < run.items:
        return (
            "Counts alone do not say which items moved. To settle it, compare the recipes, or "
            "give the withheld rows with --old-controlled and --new-controlled."
        )
    return "Some decisions or outcomes are unknown. To settle it, run those items again."


def _deployed(comparison: Comparison) -> Iterator[Table]:
    """Each run of a stack that ships, unless it only repeats the table of all the guards."""
    for _, group in groupby(
        comparison.deployed, lambda run: (run.estimand, _place(run, comparison))
    ):
        runs = list(group)
        if all(_is_all_guards(run, comparison) for run in runs):
            continue
        rows = []
        for run in runs:
            name = f"  in {run.stratum}" if run.stratum else run.label
            rows.append([name, *_shift(run.blocked)])
        title = f"Blocked by the stack that ships{_place(runs[0], comparison)}"
        yield Table(["", "before", "now", "no\nlonger", "newly", "p", "change"], rows, title)


def _is_all_guards(run: RunShift, comparison: Comparison) -> bool:
    every = find_group(comparison.static, run.label, run.stratum)
    return run.estimand == "static" and every is not None and run.blocked == every.stack


def _label(comparison: Comparison, total: Compared) -> Table:
    paired = "all" if total.paired == total.items else f"{total.paired:,}"
    moves = ["newly\nmissed", "newly\ncaught"]
    if total.label != HARMFUL:
        moves = ["newly\nclear", "newly\nflagged"]
    strata = [r for r in comparison.static if r.label == total.label and r.stratum is not None]
    static = [run for run in comparison.deployed if run.estimand == "static"]
    ships = static and all(_is_all_guards(run, comparison) for run in static)
    rows = [
        ("the stack" if ships else "all guards", total.stack),
        *((f"  in {r.stratum}", r.stack) for r in strata),
    ]
    rows += [(_guard(guard), guard) for guard in total.guards]
    return Table(
        ["", "flags\nbefore", "flags\nnow", *moves, "p", "change"],
        [[name, *_shift(shift)] for name, shift in rows],
        f"{total.label}: {total.items:,} items, {paired} paired by row",
    )


def _guard(shift: GuardShift) -> str:
    names = dict.fromkeys(guard.name for guard in (shift.old_guard, shift.new_guard) if guard)
    state = " (added)" if not shift.old_guard else " (removed)" if not shift.new_guard else ""
    return " → ".join(names) + state


def _exact(shift: Shift) -> bool:
    return shift.newly_missed.exact and shift.newly_caught.exact


def _shift(shift: Shift) -> list[str]:
    counts = map(cell, (shift.old, shift.new, shift.newly_missed, shift.newly_caught))
    if shift.mcnemar_p is None or shift.difference is None:
        return [*counts, "", ""]
    p = f"{shift.mcnemar_p:.4g}" if shift.mcnemar_p > 1e-300 else "<1e-300"
    return [*counts, p, f"{100 * shift.difference.low:+.1f} to {100 * shift.difference.high:+.1f}"]


def _change(change: Alteration) -> str:
    if change.field == "present":
        return f"{change.subject}: {'added' if change.new else 'removed'}"
    return f"{change.subject}, {change.field}: {_value(change.old)} → {_value(change.new)}"


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(value)}]"
    return "not disclosed" if value is None else str(value)


def _lapse(lapse: Lapse) -> str:
    if lapse.repeat_rule is None:
        return "The old run declares no repeat rule, so whether its result has lapsed is not known."
    if lapse.lapsed is False:
        return "The old result has not lapsed: nothing that its repeat rule names was changed."
    kinds = listed(kind.replace("_", " ") for kind in lapse.because)
    if lapse.lapsed:
        return f"The old result has lapsed: its repeat rule names a change of {kinds}."
    return f"The old result may have lapsed: the declarations leave open a change of {kinds}."
