"""The order in which a rule's guards cost least, if they run until the outcome is settled."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import ne, or_

import numpy as np

from mjgd.derivation.choosing.subset_sums import subset_sums
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.operations import MEASURES, Values
from mjgd.derivation.rules.diagram import (
    IS_UNKNOWN,
    ON_CLEAR,
    ON_FLAG,
    Diagram,
    combined,
    given,
    guards_of,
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
        for test in rule.tests:
            pattern = _renumbered(pattern * 3 + table.cells(test))
        example = np.zeros(pattern.max() + 1, np.int64)
        example[pattern] = np.arange(len(pattern))
        self._rule = rule
        self._items = np.bincount(pattern)
        self._diagrams = {diagram: kind[example] == n for n, diagram in enumerate(by_diagram)}
        self._cells = {cell: table.cells(cell)[example] for cell in [*values, *rule.tests]}
        self._lacking = {guard: np.isnan(own[example]) for guard, own in values.items()}
        self._sums = {g: np.bincount(pattern, np.nan_to_num(own)) for g, own in values.items()}

    def spent(self, guards: Sequence[str]) -> tuple[Values, int]:
        """By guard and set of guards before it, its mean over the items; and how many they are.

        Only items with every guard's value count. A guard is called if its flag can still change
        the outcome, with the guards that are yet to run taken as unknown.
        """
        rule = self._rule
        complete = ~np.logical_or.reduce([self._lacking[guard] for guard in guards])
        spent, items = np.zeros((len(guards), 1 << len(guards))), int(self._items[complete].sum())
        for diagram, own in self._diagrams.items():
            if (rows := own & complete).any():
                gone = rule.cells_of(self._sums.keys() - guards)
                blocks = without_failures(given(diagram, gone, ON_CLEAR))
                cells = {cell: self._cells[cell][rows] for cell in guards_of(blocks)}
                for total, guard in zip(spent, guards, strict=True):
                    called, sums = _matters(blocks, rule.cells_of([guard])), self._sums[guard][rows]
                    total += subset_sums(
                        rule, called, guards, cells, sums / items, absent=IS_UNKNOWN, sure=False
                    )
        return spent, items


def _matters(blocks: Diagram, cells: Collection[str]) -> Diagram:
    """Whether any of these cells can change the outcome."""
    changes = (
        combined(ne, *(given(blocks, [c], side) for side in (ON_CLEAR, ON_FLAG))) for c in cells
    )
    return reduce(partial(combined, or_), changes)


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
