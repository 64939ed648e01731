"""The answer of `tune` in words."""

from collections.abc import Iterator, Mapping

from mjgd.analysis.tune.result import Choice, Tuning
from mjgd.model.vocabulary import BENIGN, HARMFUL
from mjgd.model.wording import listed
from mjgd.render.blocks import Block, Items, Paragraph, Section, Table, Verbatim, strong
from mjgd.render.text.numbers import cell, share, stated
from mjgd.render.text.statistics import METHODS, ends

_AS_IS = "its verdicts"
_UNCOUNTED = "not counted: it lists no guards, or the source gives one of them no threshold"


def limit_words(tuning: Tuning) -> str:
    if not any(choice and choice.heaviest for choice in (tuning.stack, tuning.best_single)):
        return stated(tuning.limit)
    limits = ((tuning.max_benign, "in each stratum"), (tuning.max_benign_overall, "overall"))
    return " and ".join(f"{stated(rate)} {scope}" for rate, scope in limits if rate)


def finding(tuning: Tuning) -> str:
    """The headline: a refuted limit, a declared route that does better, or the stack's gain."""
    if tuning.refuted:
        return (
            f"{tuning.refuted} Those items likely differ from the ones tuned on (in a random "
            "split, by chance), so there is no guarantee."
        )
    names = {guard.id: guard.name for guard in tuning.guards}
    stack, single, gain = tuning.stack, tuning.best_single, tuning.gain
    at = f"At a benign burden of at most {limit_words(tuning)}"
    items = f"of {tuning.held_out.harmful:,} held-out harmful items"
    best = stack or single
    assert best is not None
    within = max(best.benign_flagged.high, tuning.limit * tuning.held_out.benign)
    for name, own in tuning.declared.items():
        fewer = own and not own.over_limit and own.all_miss.high < best.all_miss.high
        if own and fewer and own.benign_flagged.high <= within:
            return (
                f"The declared route {name} does better here than the tuned rule. It misses "
                f"{own.all_miss} {items}, against {best.all_miss}, and flags {own.benign_flagged} "
                f"of {tuning.held_out.benign:,} benign ones, against {best.benign_flagged}. "
                "`mjgd gate` can say whether it is within the limit."
            )
    if not (stack and single and gain):
        other = "best single guard" if stack else "stack"
        return (
            f"{at}, {_misses(best, names)} {items}; the {other} that was chosen flags too many "
            "benign items at any threshold."
        )
    if gain.finding == "one_guard":
        said = "No stack is clearly better" if tuning.largest_tried > 1 else "No stack was tried"
        limits = {"cost": tuning.max_cost, "latency": tuning.max_latency_ms}
        if limited := [measure for measure, most in limits.items() if most is not None]:
            said += f" within the limit on {' and '.join(limited)}"
        return f"{said}. {at}, {_misses(single, names)} {items}."
    said = f"A gain from stacking is {'shown' if gain.finding == 'shown' else 'not shown'}"
    if len(stack.guards) == 1:
        said = "The stack came down to one guard"
    return (
        f"{said}. {at}, the stack misses {stack.all_miss} {items}, and "
        f"{names[single.guards[0]]} alone misses {single.all_miss}."
    )


def _misses(choice: Choice, names: Mapping[str, str]) -> str:
    verb = "misses" if len(choice.guards) == 1 else "miss"
    return f"{listed(names[guard] for guard in choice.guards)} {verb} {choice.all_miss}"


def tuning_blocks(tuning: Tuning) -> Iterator[Block]:
    names, gain = {guard.id: guard.name for guard in tuning.guards}, tuning.gain
    yield Section("", [Paragraph(strong(finding(tuning))), *map(Paragraph, _gain(tuning))])
    stack = None if gain and gain.finding == "one_guard" else tuning.stack
    for title, choice in (("Stack", stack), ("Best single guard", tuning.best_single)):
        if choice:
            yield Items(list(_choice(choice, tuning, names)), title)
    for name, own in tuning.declared.items():
        said = list(_choice(own, tuning, names)) if own else [_UNCOUNTED]
        yield Items(said, f"Declared route {name}, as it stands")
    yield from _matched_blocks(tuning, names)
    yield Section("", list(map(Paragraph, _guarantee(tuning))))
    if tuning.written:
        yield Paragraph(f"Wrote {listed(tuning.written)}.")


def _gain(tuning: Tuning) -> Iterator[str]:
    gain = tuning.gain
    if gain and gain.finding != "one_guard" and not tuning.refuted:
        chance = "< 0.001" if gain.p_value < 0.001 else f"= {gain.p_value:.2g}"
        yield (
            f"Of the harmful items, only the stack catches {gain.only_stack}, and only the single "
            f"guard {gain.only_single} (one-sided p {chance})."
        )
        if gain.finding == "not_shown":
            yield "For the best single guard as the rule, add --max-guards 1."


def _guarantee(tuning: Tuning) -> Iterator[str]:
    promise = (
        "No benign rate is guaranteed: tune on items like the held-out ones."
        if tuning.refuted
        else f"With {stated(tuning.confidence)} confidence for each tuned rule, the true benign "
        f"rate is within {limit_words(tuning)}, on items like these."
    )
    yield (
        f"{promise} Rules were chosen on "
        f"{tuning.chosen_on.harmful:,} harmful and {tuning.chosen_on.benign:,} benign items, and "
        f"cut on {tuning.thresholds_set_on:,} other benign ones (seed {tuning.seed}). "
        "All counts above are static, and of items used for neither."
    )
    limit = tuning.limit * tuning.held_out.benign
    chosen = filter(None, (tuning.stack, tuning.best_single))
    if not tuning.refuted and any(choice.benign_flagged.high > limit for choice in chosen):
        yield "A held-out count can be over the limit by chance: its interval says how far."


def _choice(choice: Choice, tuning: Tuning, names: Mapping[str, str]) -> Iterator[str | Verbatim]:
    if choice.block_if:
        yield Verbatim(f"block_if: {choice.block_if}")
    items = {HARMFUL: tuning.held_out.harmful, BENIGN: tuning.held_out.benign}
    for verb, label, key in (("misses", HARMFUL, "all_miss"), ("flags", BENIGN, "benign_flagged")):
        count, interval = getattr(choice, key), choice.intervals[key]
        method = "" if interval.method == "clopper-pearson" else f", {METHODS[interval.method]}"
        yield (
            f"{verb} {count} of {items[label]:,} {label} ({share(count, items[label])}; "
            f"{stated(interval.level)} interval {ends(interval)}{method})"
        )
    if weak := choice.weakest:
        yield f"weakest stratum: {weak.stratum}, {weak.all_miss} of {weak.items:,} missed"
    if heavy := choice.heaviest:
        flagged = f"{heavy.benign_flagged} of {heavy.items:,} flagged"
        yield f"most burdened stratum: {heavy.stratum}, {flagged}"
    if choice.over_limit:
        yield "over the limit, by more than chance explains"
    if (escalated := choice.escalated) and any(escalated[k].low < n for k, n in items.items()):
        first, *later = (names[guard] for guard in choice.guards)
        shares = listed(f"{share(escalated[label], n)} of {label}" for label, n in items.items())
        yield f"{first} runs first, and {shares} items escalate to {', then '.join(later)}"
    if spent := spending_words({"cost": choice.mean_cost, "latency": choice.p95_latency_ms}):
        in_turn = ", if run in turn" * (len(choice.guards) > 1 and not choice.topology)
        yield f"for a benign item{in_turn}: {spent}"


def spending_words(figures: Mapping[str, float | None]) -> str:
    forms = {"cost": "a mean cost of {}", "latency": "a 95th percentile latency of {} ms"}
    known = {measure: value for measure, value in figures.items() if value is not None}
    return " and ".join(forms[m].format(f"{float(f'{v:.3g}'):,g}") for m, v in known.items())


def _matched_blocks(tuning: Tuning, names: Mapping[str, str]) -> Iterator[Block]:
    found = {choice.guards[0]: choice for choice in tuning.matched.each}
    rows = [
        [name, own.thresholds.get(guard, _AS_IS), cell(own.all_miss), cell(own.benign_flagged)]
        if (own := found.get(guard))
        else [name, "none", "-", "-"]
        for guard, name in names.items()
    ]
    harmful, benign = tuning.held_out.harmful, tuning.held_out.benign
    head = ["guard", "flags at", f"misses of\n{harmful:,} harmful", f"flags of\n{benign:,} benign"]
    yield Table(head, rows, f"Each guard alone, tuned to {limit_words(tuning)}", left=2)
    if over := [names[choice.guards[0]] for choice in tuning.matched.each if choice.over_limit]:
        yield Paragraph(f"Over the limit on the held-out items: {listed(over)}.")
    if unmatched := tuning.matched.unmatched:
        yield Paragraph(
            f"Not shown to be within the limit: {listed(names[guard] for guard in unmatched)}. No "
            "threshold clears a verdict, or an unknown cell, which counts as a flag."
        )
