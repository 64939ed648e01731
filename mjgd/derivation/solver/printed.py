"""Feasibility and tight ranges for counts known within ranges, as in a printed table."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from mjgd.derivation.solver.budget import Budget
from mjgd.derivation.solver.closed_forms import from_exclusives, from_marginals, spread
from mjgd.derivation.solver.facts import (
    SUBSETS,
    UNION,
    Ends,
    Fact,
    Patterns,
    Quantity,
    as_counts,
    enough_items,
    merged,
    range_of,
    simplest,
    static_quantities,
)
from mjgd.model.counts import StaticCounts
from mjgd.model.errors import LimitError
from mjgd.model.limits import MAX_SUBSET_GUARDS
from mjgd.model.ranges import Range

if TYPE_CHECKING:
    from mjgd.derivation.rules.diagram import Automaton
    from mjgd.derivation.solver.search import Search


class Tables:
    """Every table of flags and clears that agrees with some facts."""

    def __init__(self, items: int, guards: int, facts: Sequence[Fact], budget: Budget) -> None:
        self._items, self._guards, self._budget = items, guards, budget
        self._enough_items = min(items, enough_items(facts))
        stated = merged(items, guards, facts)
        self._stated = stated or {}
        self._has_closed_form = True
        self._spans: dict[Quantity, Range] = {}
        # Outer bounds, tight if `_has_closed_form`; None when no table fits.
        self._outer = None if stated is None else self._without_solver()

    @property
    def plainly_impossible(self) -> bool:
        return self._outer is None

    def feasible(self) -> bool:
        if self._outer is None or self._has_closed_form:
            return self._outer is not None
        return self._search(self._enough_items).feasible()

    def counts(self) -> tuple[StaticCounts, bool]:
        """The range of every quantity, and whether there was time to make them all tight."""
        if self._has_closed_form:
            return self.outer(), True
        return self._search(self._items).tighten(self.outer())

    def span(self, quantity: Quantity) -> Range:
        """The tight range of one quantity."""
        quantity = simplest(quantity, self._guards)
        if quantity.kind not in SUBSETS:
            known = range_of(self.outer(), quantity)
            if self._has_closed_form or known.exact:
                return known
        if quantity not in self._spans:
            search = self._search(self._items, quantity)
            self._spans[quantity] = Range(search.least(quantity), -search.least(None, quantity))
        return self._spans[quantity]

    def accepted(self, machine: "Automaton") -> Range:
        """The tight range of the items that a rule's machine accepts."""
        from mjgd.derivation.solver.search import accepted

        _require_few_guards(self._stated)
        return accepted(self._items, self._stated, machine, self._budget)

    def least_gain(self, counts: StaticCounts) -> int:
        """The fewest items that the stack can flag beyond its best guard, given `counts()`."""
        floors = sorted(
            (max(0, counts.union.low - c.high), g) for g, c in enumerate(counts.flagged)
        )
        if self._has_closed_form:
            return floors[0][0]
        search, least = self._search(self._items), self._items
        for floor, g in floors:
            if floor < least:
                least = min(least, search.least(UNION, Quantity("flagged", g)))
        return least

    def outer(self) -> StaticCounts:
        """Outer bounds, found without the solver: valid, but perhaps not tight."""
        if self._outer is None:
            raise ValueError("no table agrees with these facts")
        return self._outer

    def example(self) -> Patterns | None:
        """One of the tables."""
        if self._outer is None:
            return None
        if not self._has_closed_form:
            return self._search(self._items).table()
        union = self._outer.union.low
        flags = [min(count.high, union) for count in self._outer.flagged]
        alone = [count.low for count in self._outer.exclusive]
        if self._only_marginals():
            alone = [0] * self._guards
        table = spread(union - sum(alone), [a - b for a, b in zip(flags, alone, strict=True)])
        table |= {1 << g: count for g, count in enumerate(alone) if count}
        return table | ({0: self._items - union} if union < self._items else {})

    def _only_marginals(self) -> bool:
        return all(quantity.kind in ("flagged", "union") for quantity in self._stated)

    def _per_guard(self, kind: str) -> list[Range]:
        names = (simplest(Quantity(kind, g), self._guards) for g in range(self._guards))
        return [self._stated.get(name, Range(0, self._items)) for name in names]

    def _without_solver(self) -> StaticCounts | None:
        if self._guards == 1:  # leaving out the only guard says nothing
            self._stated.pop(Quantity("leave_one_out"), None)
        flagged, without = (self._per_guard("flagged"), self._per_guard("leave_one_out"))
        counts = from_marginals(
            self._items, flagged, self._stated.get(UNION, Range(0, self._items))
        )
        if counts is None or self._only_marginals():
            return counts
        kinds = {quantity.kind for quantity in self._stated}
        if kinds <= {"flagged", "union", "leave_one_out"} and all(
            count.exact for count in (counts.union, *flagged, *without)
        ):
            union = counts.union.low
            alone = [union - count.low for count in without]
            return from_exclusives(self._items, [count.low for count in flagged], union, alone)
        self._has_closed_form = False
        return _narrowed(counts, self._stated)

    def _search(self, items: int, asked: Quantity = UNION) -> "Search":
        from mjgd.derivation.solver.search import Search

        stated = {asked: Range(0, items), **self._stated}
        _require_few_guards(stated)
        return Search(items, self._guards, stated, self._budget)


def _require_few_guards(quantities: Iterable[Quantity]) -> None:
    named = 0
    for kind, mask in quantities:
        named |= mask if kind in SUBSETS else 0
    if named.bit_count() > MAX_SUBSET_GUARDS:
        raise LimitError(
            f"the subsets name {named.bit_count()} guards between them, and the limit is "
            f"{MAX_SUBSET_GUARDS}",
            fix="Leave some of the subsets out. The ranges will still hold, but may be wider.",
        )


def _narrowed(counts: StaticCounts, stated: Ends) -> StaticCounts | None:
    """Outer bounds, narrowed by the facts and by the relations between the quantities."""
    guards = len(counts.flagged)
    ends = {quantity: range_of(counts, quantity) for quantity in static_quantities(guards)}

    def cut(kind: str, g: int, low: int = 0, high: int = counts.items) -> Range:
        old = ends[Quantity(kind, g)]
        ends[Quantity(kind, g)] = new = Range(max(old.low, low), min(old.high, high))
        return new

    for quantity in ends:
        if given := stated.get(simplest(quantity, guards)):
            cut(*quantity, given.low, given.high)
    without = [cut("leave_one_out", g) for g in range(guards)]
    union = cut("union", 0, max(count.low for count in without))
    alone = [
        cut("exclusive", g, union.low - count.high, union.high - count.low)
        for g, count in enumerate(without)
    ]
    for g, earlier in enumerate(accumulate(count.low for count in alone)):
        cut("residual", g, alone[g].low)
        cut("prefix_union", g, high=union.high - (sum(count.low for count in alone) - earlier))
    if any(count.low > count.high for count in ends.values()):
        return None
    return as_counts(counts.items, guards, ends)
