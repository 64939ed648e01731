"""The order in which a rule's guards cost least, if they run until the outcome is settled."""

from collections.abc import Sequence
from dataclasses import replace
from operator import ne

import numpy as np

from mjgd.derivation.choosing.subset_sums import subset_sums
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.operations import MEASURES, Values
from mjgd.derivation.rules.diagram import (
    IS_UNKNOWN,
    ON_CLEAR,
    ON_FLAG,
    automaton,
    combined,
    given,
    without_failures,
)
from mjgd.derivation.rules.rule import Rule
from mjgd.model.contrasts import CheapestOrder
from mjgd.model.format.layouts import guard_column
from mjgd.model.selection import Subsets
from mjgd.tensors.arrays import Integers

_MOST_ORDERED = 16


class _Totals:
    """One measure, summed over the items that have the same cells and lack the same values."""

    def __init__(self, deployed: Deployed, rule: Rule, measure: str) -> None:
        table = deployed.outcomes.table("decisions")
        values = {guard: table.call_values(guard, measure) for guard in rule.guard_ids}
        by_diagram = table.rows_by_diagram(rule.blocks, table.keys)
        pattern = np.zeros(len(table), np.int64)
        for number, rows in enumerate(by_diagram.values()):
            pattern[rows] = number
        kind = pattern
        for guard, own in values.items():
            pattern = _renumbered(pattern * 6 + table.cells(guard) * 2 + np.isnan(own))
        example = np.zeros(pattern.max() + 1, np.int64)
        example[pattern] = np.arange(len(pattern))
        self._items = np.bincount(pattern)
        self._diagrams = {diagram: kind[example] == n for n, diagram in enumerate(by_diagram)}
        self._cells = {guard: table.cells(guard)[example] for guard in values}
        self._lacking = {guard: np.isnan(own[example]) for guard, own in values.items()}
        self._sums = {g: np.bincount(pattern, np.nan_to_num(own)) for g, own in values.items()}

    def spent(self, guards: Sequence[str]) -> tuple[Values, int]:
        """By guard and set of guards before it, its mean over the items; and how many they are.

        Only items with every guard's value count. A guard is called if its flag can still change
        the outcome, with the guards that are yet to run taken as unknown.
        """
        complete = ~np.logical_or.reduce([self._lacking[guard] for guard in guards])
        spent, items = np.zeros((len(guards), 1 << len(guards))), int(self._items[complete].sum())
        for diagram, own in self._diagrams.items():
            if (rows := own & complete).any():
                blocks = without_failures(given(diagram, self._cells.keys() - guards, ON_CLEAR))
                cells = [self._cells[guard][rows] for guard in guards]
                for total, guard in zip(spent, guards, strict=True):
                    sides = (given(blocks, [guard], side) for side in (ON_CLEAR, ON_FLAG))
                    called = automaton(combined(ne, *sides), guards, sure=False)
                    total += subset_sums(called, cells, self._sums[guard][rows], IS_UNKNOWN) / items
        return spent, items


def _renumbered(numbers: Integers) -> Integers:
    """The same groups of rows, numbered from 0 with no gap."""
    return (np.cumsum(np.bincount(numbers) > 0) - 1).take(numbers)


class Orders:
    """Over the static items at hand, of all labels. An unknown cell settles nothing."""

    def __init__(self, deployed: Deployed, rule: Rule) -> None:
        self._unit = deployed.study.declarations.operations.cost_unit
        columns = deployed.study.rows.columns("decisions")
        self._totals = {
            measure: _Totals(deployed, rule, measure)
            for measure in ("cost", "latency")
            if any(guard_column(guard, MEASURES[measure]) in columns for guard in rule.guard_ids)
        }

    def cheapest(self, guards: Sequence[str]) -> CheapestOrder | None:
        """By cost where every guard's is known, or else by latency. None if neither is."""
        if len(guards) > _MOST_ORDERED:
            return None
        found = {measure: totals.spent(guards) for measure, totals in self._totals.items()}
        known = {measure: spent for measure, (spent, items) in found.items() if items}
        if not known:
            return None
        by, spent = next(iter(known.items()))
        order = _least_order(spent)
        before = np.cumsum([0, *(1 << place for place in order[:-1])])
        means = {m: float(f"{each[order, before].sum():.12g}") for m, each in known.items()}
        names, items = tuple(guards[place] for place in order), found[by][1]
        return CheapestOrder(names, by, items, means.get("latency"), means.get("cost"), self._unit)


def _least_order(spent: Values) -> list[int]:
    """Dynamic programming over the sets of guards that have run. Ties keep the given order."""
    members, sets = spent.shape
    least, last = np.full(sets, np.inf), np.zeros(sets, np.int64)
    least[0] = 0
    sizes = np.bitwise_count(np.arange(sets))
    for size in range(members):
        layer = np.flatnonzero(sizes == size)
        for place in range(members):
            before = layer[layer >> place & 1 == 0]
            total, after = least[before] + spent[place, before], before | 1 << place
            better = total <= least[after]
            least[after[better]], last[after[better]] = total[better], place
    order, left = list[int](), sets - 1
    while left:
        order.insert(0, int(last[left]))
        left ^= 1 << order[0]
    return order


def with_orders(subsets: Subsets, deployed: Deployed) -> Subsets:
    """The subsets with their cheapest orders, unless several stacks may ship."""
    rule, *others = deployed.varied_rules()
    if others:
        return subsets
    orders = Orders(deployed, rule)
    listed = (replace(each, cheapest=orders.cheapest(each.guards)) for each in subsets.unbeaten)
    return replace(subsets, unbeaten=tuple(listed))
