"""Bounds on the rates themselves, for a table with no item count.

The rates are solved as counts of `SCALE` items, rounded outwards. No such count is reported.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mjgd.analysis.bounds.printed_values import SCALE
from mjgd.analysis.bounds.result import Bounds, Number, RateRange, RateResult
from mjgd.analysis.bounds.sentences import MOST_NAMES, rate_range
from mjgd.model.ranges import Range
from mjgd.model.results import StaticResult
from mjgd.model.vocabulary import BENIGN, PER_GUARD
from mjgd.model.wording import some


def as_rate(count: Range) -> RateRange:
    return RateRange(count.low / SCALE, count.high / SCALE)


def in_rates(found: Bounds) -> Bounds:
    """The same answer, with a rate in place of every count."""

    def printed(numbers: tuple[Number, ...]) -> tuple[Number, ...]:
        return tuple(replace(n, count=None) for n in numbers if n.name != "items")

    blocked = {stack.label: as_rate(stack.blocked) for stack in found.stacks or ()}
    rates = tuple(replace(_rate_result(r), blocked=blocked.get(r.label)) for r in found.static)
    names = {guard.id: guard.name for guard in found.guards}
    claims = (
        replace(claim, number=replace(claim.number, count=None), allowed=as_rate(claim.allowed))
        for claim in found.claims
        if isinstance(claim.allowed, Range)
    )
    note = "No item count is given, so these are bounds on rates. Add --items N for counts."
    return replace(
        found,
        static=(),
        stacks=None,
        rates=rates,
        given=printed(found.given),
        conflict=printed(found.conflict),
        unreachable_rates=(),
        claims=tuple(claims),
        established=tuple(line for result in rates for line in _established(result, names)),
        not_established=(
            ("Whether whole counts give these rates, or how far a sample's rates may be off.",)
            if rates
            else ()
        ),
        open_questions=(),
        notes=(*found.notes, note) if rates else found.notes,
    )


def _rate_result(result: StaticResult) -> RateResult:
    per_guard: dict[str, Any] = {
        kind: {guard: as_rate(count) for guard, count in getattr(result, kind).items()}
        for kind in PER_GUARD
    }
    return RateResult(
        result.label, result.basis, as_rate(result.union), as_rate(result.all_miss), **per_guard
    )


def _established(result: RateResult, names: dict[str, str]) -> Iterator[str]:
    if result.label == BENIGN:
        yield f"Of the benign items, {rate_range(result.union)} are flagged by at least one guard."
    else:
        yield f"Of the harmful items, {rate_range(result.all_miss)} pass every guard."
    alone = [f"{names[g]} ({rate_range(rate)})" for g, rate in result.exclusive.items() if rate.low]
    if alone and len(names) > 1:
        which = some(alone, MOST_NAMES)
        yield f"Some {result.label} items are flagged by one guard alone: {which}."
