"""Both labels at once: the counts that fit every row's metrics and every stack together.

The solver knows ranges of one label, and a metric ties a row's two labels together. A node of the
search gives each such row a box. It is split until any counts within its boxes will do.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mjgd.analysis.bounds.confusion import (
    NEED_BENIGN_ITEMS,
    Box,
    Linear,
    conditions,
    fills,
    loosened,
    shrunk,
)
from mjgd.analysis.bounds.printed_numbers import PrintedMetric, PrintedTable
from mjgd.derivation.solver.budget import Budget
from mjgd.derivation.solver.facts import (
    SUBSETS,
    UNION,
    Fact,
    Quantity,
    as_counts,
    merged,
    range_of,
    simplest,
    static_quantities,
)
from mjgd.derivation.solver.printed import Tables
from mjgd.model.counts import StaticCounts
from mjgd.model.limits import MAX_COUNT
from mjgd.model.ranges import Range
from mjgd.model.vocabulary import BENIGN, HARMFUL

Node = Mapping[Quantity, Box]
Counts = dict[str, StaticCounts]
# The part of the time limit that may go on the last few items at the ends of the ranges.
_REFINING_SHARE = 1 / 60


@dataclass(frozen=True)
class Joint:
    items: Mapping[str, int]  # of each label that the metrics tie
    facts: Mapping[str, Sequence[Fact]]
    rules: Mapping[Quantity, Sequence[Linear]]
    guards: int
    whole_counts: bool  # False when the counts stand in for rates
    budget: Budget

    @classmethod
    def of(cls, table: PrintedTable, metrics: Sequence[PrintedMetric], budget: Budget) -> "Joint":
        sides = {
            label: side for label, side in table.sides.items() if label == HARMFUL or table.counted
        }
        items = {label: side.items for label, side in sides.items()}
        rules: dict[Quantity, list[Linear]] = {}
        for metric in metrics:
            if BENIGN not in items and metric.number.name in NEED_BENIGN_ITEMS:
                continue  # with no item count, it is only checked against the other rates
            found = conditions(
                metric.number.name, metric.limits, items[HARMFUL], items.get(BENIGN, 0)
            )
            row = simplest(metric.quantity, len(table.guards))
            rules.setdefault(row, []).extend(found if table.counted else loosened(found))
        facts = {label: side.facts for label, side in sides.items()}
        return cls(items, facts, rules, len(table.guards), table.counted, budget)

    def boxes(self) -> Node | None:
        """Each row's box from its own cells, before its metrics are applied."""
        ends = {label: merged(n, self.guards, self.facts[label]) for label, n in self.items.items()}
        if None in ends.values():
            return None

        def count(label: str, row: Quantity) -> Range:
            return (ends.get(label) or {}).get(row, Range(0, self.items.get(label, MAX_COUNT)))

        return {row: Box(count(HARMFUL, row), count(BENIGN, row)) for row in self.rules}

    def facts_at(self, node: Node, label: str) -> list[Fact]:
        counts = {row: getattr(box, label) for row, box in node.items()}
        return [*self.facts[label], *(Fact(row, c.low, c.high) for row, c in counts.items())]

    def tables(self, node: Node, label: str) -> Tables:
        return Tables(self.items[label], self.guards, self.facts_at(node, label), self.budget)

    def narrowed(self, node: Node | None) -> Node | None:
        """Shrink the boxes by the metrics and the stacks in turn; None if no counts are left."""
        while node is not None:
            self.budget.require_time()
            boxes = {row: shrunk(self.rules[row], box, self.budget) for row, box in node.items()}
            node = {row: box for row, box in boxes.items() if box}
            tables = {label: self.tables(node, label) for label in self.items}
            if len(node) < len(boxes) or any(t.plainly_impossible for t in tables.values()):
                return None
            cut = {
                row: box._replace(
                    **{label: range_of(t.outer(), row) for label, t in tables.items()}
                )
                for row, box in node.items()
                if row.kind not in SUBSETS
            }
            if all(box == node[row] for row, box in cut.items()):
                return node if all(t.feasible() for t in tables.values()) else None
            node = {**node, **cut}
        return None

    def _open_row(self, node: Node) -> Quantity | None:
        """A row whose box holds counts that do not fit it. Stacks come first."""
        if not self.whole_counts:
            return None
        rows = (
            r for r, box in node.items() if not (box.harmful.exact or fills(self.rules[r], box))
        )
        return min(rows, key=lambda row: row.kind == "flagged", default=None)

    def _is_slack(self, node: Node) -> bool:
        """Whether no row limits another, so that each end is reached at corners of the boxes."""
        for label, items in self.items.items():
            ends = merged(items, self.guards, self.facts_at(node, label)) or {}
            union = ends.pop(UNION, None)
            if any(quantity.kind != "flagged" for quantity in ends):
                return False
            own = [ends.get(Quantity("flagged", g), Range(0, items)) for g in range(self.guards)]
            if union and (
                max(c.high for c in own) > union.low or sum(c.low for c in own) < union.high
            ):
                return False
        return True

    def _split(self, node: Node, row: Quantity) -> Iterator[Node]:
        """Parts of a node, the most promising last."""
        low, high = node[row].harmful.low, node[row].harmful.high
        for part in (Range(low + 1, high - 1), Range.of(low), Range.of(high)):
            if part.low <= part.high:
                yield {**node, row: node[row]._replace(harmful=part)}

    def example(self, *, exact: bool = False) -> Node | None:
        """A node that has counts which fit. With `exact`, all of its counts do."""
        waiting = [self.boxes()]
        while waiting:
            if (node := self.narrowed(waiting.pop())) is not None:
                row = self._open_row(node)
                if row is None or (not exact and self._is_slack(node)):
                    return node
                waiting += self._split(node, row)
        return None

    def ranges(self, root: Node) -> tuple[Counts, bool]:
        """Each label's ranges, given the narrowed boxes, and whether they are proved tight."""
        outer, tight = self._counts(root)
        if self._open_row(root) is None or self._is_slack(root) or not tight:
            return outer, tight
        stop = time.process_time() + self.budget.seconds * _REFINING_SHARE
        reached: Counts = {}
        waiting = [root]
        while waiting and reached != outer:
            if time.process_time() > stop or self.budget.spent:
                return outer, False
            if (node := self.narrowed(waiting.pop())) is None:
                continue
            counts, tight = self._counts(node)
            wider = {label: _hull(c, reached.get(label, c)) for label, c in counts.items()}
            if not tight:
                return outer, False
            if (row := self._open_row(node)) is None or self._is_slack(node):
                reached = wider
            elif wider != reached:
                waiting += self._split(node, row)
        return reached, True

    def _counts(self, node: Node) -> tuple[Counts, bool]:
        found = {label: self.tables(node, label).counts() for label in self.items}
        return {label: c for label, (c, _) in found.items()}, all(t for _, t in found.values())


def _hull(one: StaticCounts, other: StaticCounts) -> StaticCounts:
    guards = len(one.flagged)
    pairs = {q: (range_of(one, q), range_of(other, q)) for q in static_quantities(guards)}
    ends = {q: Range(min(a.low, b.low), max(a.high, b.high)) for q, (a, b) in pairs.items()}
    return as_counts(one.items, guards, ends)
