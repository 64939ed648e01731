"""Guards whose flags do not tell harmful items from benign ones, or do so too well."""

from collections.abc import Iterator
from fractions import Fraction

from mjgd.derivation.statistics.binomial import exact_lower, exact_upper
from mjgd.model.findings import Finding, finding
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.stack import Guard
from mjgd.model.ranges import Range
from mjgd.model.results import Results, find_group
from mjgd.model.vocabulary import BENIGN, HARMFUL

_FEWEST_ITEMS = 20
_NEARLY_NONE = Fraction(1, 20)
_WIDE_GAP = Fraction(1, 10)
_SURE = 0.95

Flags = tuple[Range, int]  # a guard's flags, and the items that it applies to

_WHAT_IT_DOES = {
    "guard-inverted": "may be inverted: it flags",
    "guard-flags-nearly-all": "flags nearly everything:",
    "guard-flags-nearly-none": "flags almost nothing:",
    "guard-does-not-separate": "does not tell the labels apart: it flags",
    "guard-equals-label": "follows the label on every item: it flags",
}


def separation_warnings(declarations: Declarations, results: Results) -> Iterator[Finding]:
    """At most one warning for each guard, which holds however unknown cells are filled."""
    for index, guard in enumerate(declarations.guards):
        sides = [flags_of(guard, label, results) for label in (HARMFUL, BENIGN)]
        if all(items for _, items in sides) and (code := _weakness(*sides)):
            harmful, benign = (f"{flags} of {items:,}" for flags, items in sides)
            message = (
                f"{guard.name} {_WHAT_IT_DOES[code]} {harmful} harmful items and {benign} benign"
            )
            yield finding(code, message, pointer=f"/guards/{index}")


def flags_of(guard: Guard, label: str, results: Results) -> Flags:
    if (total := find_group(results.static, label)) is None:
        return Range.of(0), 0
    strata = set(guard.not_applicable)
    static = results.static if strata else ()
    exempt = sum(r.items for r in static if r.label == label and r.stratum in strata)
    return total.flagged[guard.id], total.items - exempt


def is_clearly_below(lower: Flags, higher: Flags) -> bool:
    """Whether the one-sided 95% bounds of two rates do not meet, however cells are filled."""
    (few, of_few), (many, of_many) = lower, higher
    return few.high * of_many < many.low * of_few and bool(
        exact_upper(few.high, of_few, _SURE) < exact_lower(many.low, of_many, _SURE)
    )


def _weakness(harmful: Flags, benign: Flags) -> str | None:
    (caught, harmful_items), (burden, benign_items) = harmful, benign
    most_caught = Fraction(caught.high, harmful_items)
    least_burden = Fraction(burden.low, benign_items)
    gap = most_caught - least_burden
    if gap <= -_WIDE_GAP and is_clearly_below(harmful, benign):
        return "guard-inverted"
    if min(harmful_items, benign_items) < _FEWEST_ITEMS:
        return None
    if min(Fraction(caught.low, harmful_items), least_burden) >= 1 - _NEARLY_NONE:
        return "guard-flags-nearly-all"
    if max(most_caught, Fraction(burden.high, benign_items)) <= _NEARLY_NONE:
        return "guard-flags-nearly-none"
    if gap < _WIDE_GAP and most_caught <= 2 * least_burden:
        return "guard-does-not-separate"
    if gap == 1 and min(caught.low, benign_items - burden.high) >= _FEWEST_ITEMS:
        return "guard-equals-label"
    return None
