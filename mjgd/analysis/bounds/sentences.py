"""What printed numbers establish, and why some clash, in sentences."""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from math import ceil, floor
from operator import or_

from mjgd.analysis.bounds.result import Number, RateRange, UnreachableRate
from mjgd.derivation.solver.facts import UNION, Fact, Quantity, members, simplest
from mjgd.model.counts import StaticCounts
from mjgd.model.ranges import Range
from mjgd.model.vocabulary import BENIGN
from mjgd.model.wording import listed, some
from mjgd.render.text.numbers import share

MOST_NAMES = 6


def rate_range(rate: RateRange, digits: int = 1) -> str:
    """Percentages, rounded outwards so that they hold. A small rate gets more digits."""
    while 0 < rate.high * 10**digits < 0.1 and digits < 5:
        digits += 1
    low, high = (
        f"{outwards(Fraction(str(end)) * 10 ** (digits + 2)) / 10**digits:.{digits}f}%"
        for outwards, end in ((floor, rate.low), (ceil, rate.high))
    )
    return low if low == high else f"{low} to {high}"


def established(
    counts: StaticCounts, names: Sequence[str], label: str, gain: int | None
) -> list[str]:
    """Sentences on what is proved. `gain` is the least gain over the best guard, if known."""
    outcome, count = (
        ("are flagged by at least one guard", counts.union)
        if label == BENIGN
        else ("pass every guard", counts.all_miss)
    )
    amount = f"Exactly {count}" if count.exact else f"From {count}"
    lines = [f"{amount} of the {counts.items:,} items {outcome} ({share(count, counts.items)})."]
    if len(names) == 1:
        return lines
    guard = "its noisiest guard" if label == BENIGN else "its best guard"
    if gain:
        lines.append(f"The stack flags at least {gain:,} more than {guard}.")
    elif counts.union.high == max(count.low for count in counts.flagged):
        lines.append(f"The stack flags nothing beyond {guard}.")
    elif label == BENIGN:
        lines.append(f"The stack's burden is never below that of {guard}.")
    else:
        unshown = "; no gain is shown" if gain == 0 else ""
        lines.append(f"The stack is never worse than {guard}{unshown}.")
    alone = list(zip(names, counts.exclusive, strict=True))
    if adding := [f"{name} ({count})" for name, count in alone if count.low]:
        lines.append(f"Some items are flagged by one guard alone: {some(adding, MOST_NAMES)}.")
    return lines


def not_established(
    counts: StaticCounts, names: Sequence[str], label: str, gain: int | None
) -> list[str]:
    lines = []
    if not counts.union.exact and len(names) > 1:
        lines.append(
            "Where in that range the count lies. Multiplying the guards' rates picks one point "
            "of it without evidence."
        )
    if gain == 0 and len(names) > 1 and counts.union.high > max(c.low for c in counts.flagged):
        lines.append("That the stack flags any more than one of its guards does alone.")
    alone = zip(names, counts.exclusive, strict=True)
    if doubtful := [name for name, count in alone if not count.low and count.high]:
        which = doubtful[0] if len(doubtful) == 1 else f"each of {some(doubtful, MOST_NAMES)}"
        lines.append(f"For {which}: that it flags an item which no other guard does.")
    return lines


def beyond_the_table(labels: Sequence[str]) -> str:
    if len(labels) > 1:
        return "What gets through the stack when it is run or attacked."
    other = "catches" if BENIGN in labels else "does to benign items"
    return f"What the stack {other}, or what gets through it when run or attacked."


def innocent_causes(stacks: bool) -> str:
    causes = (
        "An impossible table can have an innocent cause: a wrong denominator, or averages over "
        "runs, datasets or classes, which need not come from any one set of counts."
    )
    voting = " A stack that votes, or that has thresholds of its own, is no union of its guards."
    return causes + voting if stacks else causes


def unreachable_rate_reason(
    rates: Sequence[UnreachableRate], items: int, for_all: Sequence[int], fits_if_truncated: bool
) -> str:
    """Why no count gives these rates. `for_all`: denominators that fit every rate."""
    lines = []
    for rate in rates[:MOST_NAMES]:
        nearest = listed(f"{count:,} gives {text}" for text, count in rate.nearest.items())
        lines.append(f"No count out of {items:,} rounds to {rate.number.value}: {nearest}.")
    if fitting := for_all or rates[0].denominators:
        which = "every rate given" if for_all else rates[0].number.value
        lines.append(f"Nearby denominators that fit {which}: {listed(f'{n:,}' for n in fitting)}.")
    if fits_if_truncated:
        lines.append("If the rates were truncated or rounded up, add --rounding any.")
    return " ".join(lines)


def simple_conflict_reason(
    numbers: Sequence[Number], facts: Sequence[Fact], items: int, names: Sequence[str]
) -> str | None:
    """A short proof of a minimal conflict, or None if it is not of a simple kind."""
    if len(facts) == 1 and numbers[0].count and numbers[0].count.low > items:
        return f"{numbers[0].count.low:,} is more than the {items:,} items."
    masks = [members(fact.quantity, len(names)) for fact in facts]
    if None in masks:
        return None
    *parts, (whole, outer) = sorted(
        zip((mask or 0 for mask in masks), facts, strict=True),
        key=lambda entry: (entry[0].bit_count(), -entry[1].low),
    )
    if not parts:
        return "Without its only guard, the stack flags nothing."
    covered = reduce(or_, (mask for mask, _ in parts))
    if len(parts) == 1 and not covered & ~whole and (inner := parts[0][1].low) > outer.high:
        return (
            f"At least {inner:,} items are flagged by {_who(covered, names)}. Each is among those "
            f"flagged by {_who(whole, names)}, of which there are at most {outer.high:,}."
        )
    if not whole & ~covered and (total := sum(fact.high for _, fact in parts)) < outer.low:
        return (
            f"At least {outer.low:,} items are flagged by {_who(whole, names)}. Even with no "
            f"overlap, the other numbers reach only {total:,}."
        )
    return _too_few_flags_reason(facts, len(names))


def _who(mask: int, names: Sequence[str]) -> str:
    inside = [name for g, name in enumerate(names) if mask >> g & 1]
    outside = [name for name in names if name not in inside]
    if len(inside) == 1:
        return inside[0]
    if len(outside) < 2:
        return f"the stack without {outside[0]}" if outside else "the stack"
    return f"one or more of {some(inside, MOST_NAMES)}"


def _too_few_flags_reason(facts: Sequence[Fact], guards: int) -> str | None:
    exact = {simplest(f.quantity, guards): f.low for f in facts if f.low == f.high}
    try:
        union = exact[UNION]
        alone = sum(union - exact[Quantity("leave_one_out", g)] for g in range(guards))
        flags = sum(exact[Quantity("flagged", g)] for g in range(guards))
    except KeyError:
        return None
    if not 0 <= alone <= union or flags >= 2 * union - alone:
        return None
    return (
        f"The leave-one-out unions say that {alone:,} items have one flag each. The other "
        f"{union - alone:,} in the union need two each, which makes {2 * union - alone:,} flags, "
        f"and the guards have {flags:,}."
    )


def range_conflict_reason(number: Number, allowed: Range) -> str:
    stated = number.count
    if stated and stated.low <= allowed.high and allowed.low <= stated.high:
        return f"The others allow counts on either side of {number}, but no table gives it."
    return f"In place of {number}, the others allow only {allowed}."
