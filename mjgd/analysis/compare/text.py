"""`compare` for a person: the outcome first, then each label, then what was changed."""

from collections.abc import Iterator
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
    RiseCheck,
    RunPlace,
    RunShift,
    Shift,
)
from mjgd.analysis.compare.wording import LOSSES, p_words, place_words
from mjgd.derivation.study import NOTES_LEFT_OUT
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
_MOST_SHOWN = 5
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
    harmful, benign = (
        [run for run in comparison.deployed if (run.label, run.stratum) == (label, None)]
        for label in (HARMFUL, BENIGN)
    )
    losses = [
        *(s.newly_missed for run in harmful for s in (run.blocked, run.not_unsafe) if s),
        *(run.blocked.newly_caught for run in benign),
    ]
    unsafe = (run.not_unsafe.newly_missed.high for run in benign if run.not_unsafe)
    left_out = (check.left_out for check in comparison.checks)
    others = {
        "Harmful items left out or relabelled": max(left_out, default=0),
        "Benign items left out or relabelled": comparison.benign_left_out,
        "Harmful items with no old outcome to compare": comparison.harmful_added,
        "Benign items with no old outcome to compare": comparison.benign_added,
        "Benign items that may be newly unsafe": max(unsafe, default=0),
    }
    unchanged = comparison.passed and not any([*others.values(), *(n.high for n in losses)])
    outcome = "No regression" if unchanged else _OUTCOMES[comparison.outcome]
    yield f"{outcome}{waivers(comparison.fitness) * comparison.passed}: {_reason(comparison)}"
    for cap in (c for c in comparison.checks if c.stratum is None and not c.passed):
        rise = next(
            r for r in comparison.rises if _key(r) == _key(cap) and r.quantity == cap.quantity
        )
        if rise.new.high < rise.old.low:
            yield (
                f"It is better on the whole{_place(cap, comparison)}, with {rise.new} {rise.harm} "
                f"against {rise.old}. To accept that trade, raise --max-newly-missed."
            )
    for run in sorted(benign, key=lambda run: -run.blocked.newly_caught.high / run.items)[:1]:
        what = "flagged" if run.estimand == "static" else "blocked"
        yield (
            f"Benign items {what}{_place(run, comparison)}: {run.blocked.old} before, "
            f"{run.blocked.new} now, of {run.items:,}"
        )
    yield from (f"{what}: {items:,}" for what, items in others.items() if items)


def _reason(comparison: Comparison) -> str:
    """What decides the outcome. For a pass, that is the run that lost the most."""
    rises, caps = comparison.rises, comparison.checks
    rise = max(rises, key=lambda c: (_gravity(c), c.stratum is None, -c.least_p), default=None)
    totals = [check for check in caps if check.stratum is None]
    gravest_cap = max(map(_gravity, caps), default=0)
    if rise and _gravity(rise) > gravest_cap:
        return _change_in(rise, comparison)
    if not gravest_cap and not comparison.passed:
        if any(burden.status == "too_high" for burden in comparison.burdens):
            return "the new benign burden is over its limit"
        if comparison.outcome == "hold":
            return (
                "a packet lacks what is required" if comparison.unmet else "the evidence is not fit"
            )
        if comparison.gaps and any(check.label == HARMFUL for check in rises):
            return "the runs leave gaps"
    if totals:
        return _loss(
            max(totals, key=lambda c: (_gravity(c), c.newly_missed.high / c.items)), comparison
        )
    if harmful := [check for check in rises if (check.label, check.stratum) == (HARMFUL, None)]:
        return _change_in(min(harmful, key=lambda check: check.least_p), comparison)
    unlabelled = comparison.static and not find_group(comparison.static, HARMFUL)
    return "no item is labelled harmful" if unlabelled else "nothing that ships can be compared"


def ci_result(comparison: Comparison) -> CiResult:
    notes = [note for note in comparison.notes if note not in comparison.reading_notes]
    return CiResult(
        comparison.new,
        "passed" if comparison.passed else "failed",
        ". ".join(_headlines(comparison)),
        _checks(comparison),
        notes=[*notes, NOTES_LEFT_OUT] if comparison.reading_notes else notes,
    )


def _checks(comparison: Comparison, most: int | None = None) -> list[Check]:
    """Every check but the strata with no rise. Of the gaps and the other strata, at most `most`."""
    gaps = [Check("gaps", "results in both runs", "not_met", gap) for gap in comparison.gaps]
    strata = [check for check in comparison.rises if check.stratum and not check.passed]
    hidden = len(gaps[most:] + strata[most:]) if most else 0
    return [
        *(Check("require", "what was required", "not_met", lack) for lack in comparison.unmet),
        *gaps[:most],
        *(check for check in comparison.rises if check.stratum is None),
        *sorted(strata, key=lambda check: check.least_p)[:most],
        *[Check("gaps", f"{hidden:,} more", "not_met", "--format json lists them")] * bool(hidden),
        *comparison.checks,
        *comparison.burdens,
        *comparison.fitness,
    ]


def _outcome(comparison: Comparison) -> Iterator[Block]:
    yield Items(list(map(strong, _headlines(comparison))))
    if checks := _checks(comparison, _MOST_SHOWN):
        yield checklist(checks)
    yield from fitness_advice(comparison.fitness)
    said = [f"{_ITEMS[comparison.matched_by]}; {BASIS_IN_WORDS[comparison.basis]}."]
    tested: list[LossCheck | RiseCheck] = [*comparison.checks, *comparison.rises]
    open_checks = (check for check in tested if check.outcome == "undecided")
    if comparison.outcome == "undecided" and (check := next(open_checks, None)):
        said.append(_advice(check, comparison))
    if not comparison.burdens and any(c.label == BENIGN and not c.passed for c in comparison.rises):
        said.append("To accept a higher burden, give its limit as --max-benign.")
    yield Paragraph(" ".join(said))


def _gravity(check: Check) -> int:
    return get_args(Status).index(check.status)


def _change_in(check: RiseCheck, comparison: Comparison) -> str:
    where = (f" in {check.stratum}" if check.stratum else "") + _place(check, comparison)
    return f"{check.harm}{where} were {check.old} of {check.items:,}, and are {check.new}"


def _loss(check: LossCheck, comparison: Comparison) -> str:
    loss = f"{check.newly_missed} of {check.items:,} harmful items are {LOSSES[check.quantity]}"
    run = _run_of(check, comparison)
    gained = (
        f"; {run.blocked.newly_caught} newly caught" if run and check.quantity == "blocked" else ""
    )
    return loss + _place(check, comparison) + gained


def _key(at: RunPlace) -> list[object]:
    return [getattr(at, field.name) for field in fields(RunPlace)]


def _run_of(at: RunPlace, comparison: Comparison) -> RunShift | None:
    return next((run for run in comparison.deployed if _key(run) == _key(at)), None)


def _place(at: RunPlace, comparison: Comparison) -> str:
    return place_words(at, _routes(comparison))


def _routes(comparison: Comparison) -> set[tuple[str | None, str | None]]:
    return {(run.old_route, run.route) for run in comparison.deployed}


def _advice(check: LossCheck | RiseCheck, comparison: Comparison) -> str:
    run = _run_of(check, comparison)
    if run is None or run.items < check.items:
        return "To settle it, run the new stack on all of the old run's items, with their labels."
    if run.paired < run.items:
        return (
            "Counts alone do not say which items moved. To settle it, compare the recipes, or "
            "give the withheld rows with --old-controlled and --new-controlled."
        )
    if all(map(_exact, filter(None, (run.blocked, run.not_unsafe)))):
        return "To settle it, give both runs the same `cluster`, with more clusters."
    return "Some decisions or outcomes are unknown. To settle it, run those items again."


def _deployed(comparison: Comparison) -> Iterator[Table]:
    """Each run of a stack that ships, unless it only repeats the table of all the guards."""
    routes = _routes(comparison)
    for _, group in groupby(comparison.deployed, lambda r: (r.estimand, place_words(r, routes))):
        runs = list(group)
        if _are_all_guards(runs, comparison):
            continue
        rows = []
        for run in runs:
            name = f"  in {run.stratum}" if run.stratum else run.label
            rows.append([name, *_shift(run.blocked)])
        title = f"Blocked by the stack that ships{_place(runs[0], comparison)}"
        yield Table(["", "before", "now", "no\nlonger", "newly", "p", "change"], rows, title)


def _are_all_guards(runs: list[RunShift], comparison: Comparison) -> bool:
    if any(run.estimand != "static" for run in runs):
        return False
    every = {(result.label, result.stratum): result.stack for result in comparison.static}
    return all(run.blocked == every.get((run.label, run.stratum)) for run in runs)


def _label(comparison: Comparison, total: Compared) -> Table:
    paired = "all" if total.paired == total.items else f"{total.paired:,}"
    moves = ["newly\nmissed", "newly\ncaught"]
    if total.label != HARMFUL:
        moves = ["newly\nclear", "newly\nflagged"]
    strata = [r for r in comparison.static if r.label == total.label and r.stratum is not None]
    static = [run for run in comparison.deployed if run.estimand == "static"]
    ships = static and _are_all_guards(static, comparison)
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
    p = p_words(shift.mcnemar_p)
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
