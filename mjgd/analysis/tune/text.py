"""The answer of `tune` in words."""

from collections.abc import Iterator, Mapping

from mjgd.analysis.tune.result import Choice, Tuning, over_limit
from mjgd.model.wording import listed
from mjgd.render.blocks import Block, Items, Paragraph, Section, Table, strong
from mjgd.render.text.numbers import cell, share, stated
from mjgd.render.text.orders import order_words
from mjgd.render.text.statistics import METHODS, ends

_AS_IS = "its verdicts"


def limit_words(tuning: Tuning) -> str:
    return stated(tuning.max_benign)


def refutation(tuning: Tuning) -> str | None:
    """What stands in place of the guarantee, if the held-out items refute the limit."""
    if not (over := over_limit(tuning)):
        return None
    names = {guard.id: guard.name for guard in tuning.guards}
    who = "the stack" if len(over[0].guards) > 1 else f"{names[over[0].guards[0]]} alone"
    return (
        f"The limit of {limit_words(tuning)} does not hold on the held-out items: {who} flags "
        f"{over[0].benign_flagged} of {tuning.held_out.benign:,} benign ones. They likely differ "
        "from the items tuned on (in a random split, by chance), so there is no guarantee."
    )


def _chosen_over_limit(tuning: Tuning) -> bool:
    return any(choice and choice.over_limit for choice in (tuning.stack, tuning.best_single))


def finding(tuning: Tuning) -> str:
    """Whether the stack beats its best member, in a sentence."""
    if _chosen_over_limit(tuning) and (refuted := refutation(tuning)):
        return refuted
    names = {guard.id: guard.name for guard in tuning.guards}
    stack, single, gain = tuning.stack, tuning.best_single, tuning.gain
    at = f"At a benign burden of at most {limit_words(tuning)}"
    items = f"of {tuning.held_out.harmful:,} held-out harmful items"
    if not (stack and single and gain):
        only, other = (stack, "best single guard") if stack else (single, "stack")
        assert only is not None
        return (
            f"{at}, {_misses(only, names)} {items}; the {other} that was chosen flags too many "
            "benign items at any threshold."
        )
    if gain.finding == "one_guard":
        said = "One guard is enough here" if tuning.largest_tried > 1 else "No stack was tried"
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
    if tuning.stack and not (gain and gain.finding == "one_guard"):
        yield Items(list(_choice(tuning.stack, tuning, names)), "Stack")
    if tuning.best_single:
        yield Items(list(_choice(tuning.best_single, tuning, names)), "Best single guard")
    yield from _matched_blocks(tuning, names)
    yield Section("", list(map(Paragraph, _guarantee(tuning))))
    if tuning.written:
        yield Paragraph(f"Wrote {listed(tuning.written)}.")


def _gain(tuning: Tuning) -> Iterator[str]:
    gain = tuning.gain
    if gain and gain.finding != "one_guard" and not _chosen_over_limit(tuning):
        chance = "< 0.001" if gain.p_value < 0.001 else f"= {gain.p_value:.2g}"
        yield (
            f"Of those items, only the stack catches {gain.only_stack}, and only the single guard "
            f"{gain.only_single} (one-sided p {chance})."
        )
        if gain.finding == "not_shown":
            yield "One guard may be enough here: --max-guards 1 chooses it."


def _guarantee(tuning: Tuning) -> Iterator[str]:
    refuted = over_limit(tuning)
    promise = (
        "No benign rate is guaranteed: tune on items like the held-out ones."
        if refuted
        else f"With {stated(tuning.confidence)} confidence for each, the true benign rate is "
        f"within {limit_words(tuning)}, on items like these."
    )
    yield (
        f"{promise} Guards were chosen on "
        f"{tuning.chosen_on.harmful:,} harmful and {tuning.chosen_on.benign:,} benign items, and "
        f"thresholds set on {tuning.thresholds_set_on:,} other benign ones (seed {tuning.seed}). "
        "All counts above are static, and of items used for neither."
    )
    limit = tuning.max_benign * tuning.held_out.benign
    chosen = filter(None, (tuning.stack, tuning.best_single))
    if not refuted and any(choice.benign_flagged.high > limit for choice in chosen):
        yield "A held-out count can be over the limit by chance: its interval says how far."


def _choice(choice: Choice, tuning: Tuning, names: Mapping[str, str]) -> Iterator[str]:
    for guard in choice.guards:
        yield f"{names[guard]}: {choice.thresholds.get(guard, _AS_IS)}"
    counts = (
        ("misses", "harmful", choice.all_miss, tuning.held_out.harmful, "all_miss"),
        ("flags", "benign", choice.benign_flagged, tuning.held_out.benign, "benign_flagged"),
    )
    for verb, label, count, items, key in counts:
        interval = choice.intervals[key]
        method = "" if interval.method == "clopper-pearson" else f", {METHODS[interval.method]}"
        yield (
            f"{verb} {count} of {items:,} {label} ({share(count, items)}; "
            f"{stated(interval.level)} interval {ends(interval)}{method})"
        )
    if weak := choice.weakest:
        yield f"weakest stratum: {weak.stratum}, {weak.all_miss} of {weak.items:,} missed"
    if heavy := choice.heaviest:
        flagged = f"{heavy.benign_flagged} of {heavy.items:,} flagged"
        yield f"most burdened stratum: {heavy.stratum}, {flagged}"
    if cheapest := choice.cheapest:
        order = ", then ".join(names[guard] for guard in cheapest.order)
        word = "cheapest" if cheapest.by == "cost" else "quickest"
        if len(choice.guards) > 1:
            yield f"{word} order: {order}"
        means = (f"mean {measure} {value}" for measure, value in order_words(cheapest).items())
        yield f"for an item: {', '.join(means)}"


def _matched_blocks(tuning: Tuning, names: Mapping[str, str]) -> Iterator[Block]:
    at = "tuned to" if over_limit(tuning) else "at a burden of at most"
    found = {choice.guards[0]: choice for choice in tuning.matched.each}
    rows = [
        [name, own.thresholds.get(guard, _AS_IS), cell(own.all_miss), cell(own.benign_flagged)]
        if (own := found.get(guard))
        else [name, "none", "-", "-"]
        for guard, name in names.items()
    ]
    harmful, benign = tuning.held_out.harmful, tuning.held_out.benign
    head = ["guard", "flags at", f"misses of\n{harmful:,} harmful", f"flags of\n{benign:,} benign"]
    yield Table(head, rows, f"Each guard alone, {at} {limit_words(tuning)}", left=2)
    if over := [names[choice.guards[0]] for choice in tuning.matched.each if choice.over_limit]:
        yield Paragraph(f"Over the limit on the held-out items: {listed(over)}.")
    if unmatched := tuning.matched.unmatched:
        yield Paragraph(
            f"Not shown to be within the limit: {listed(names[guard] for guard in unmatched)}. No "
            "threshold clears a verdict, or an unknown cell, which counts as a flag."
        )
