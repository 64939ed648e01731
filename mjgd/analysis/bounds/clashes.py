"""The cells that clash when a table's precision, F1 or accuracy cannot be true."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction

from mjgd.analysis.bounds.confusion import Box, ratio_conditions, value_at
from mjgd.analysis.bounds.joint import Joint
from mjgd.analysis.bounds.printed_numbers import PrintedFact, PrintedMetric, PrintedTable
from mjgd.analysis.bounds.printed_values import SCALE
from mjgd.analysis.bounds.result import Number, RateRange
from mjgd.analysis.bounds.sentences import MOST_NAMES, rate_range
from mjgd.derivation.solver.budget import Budget, OutOfTime
from mjgd.derivation.solver.facts import Quantity, merged, simplest
from mjgd.model.ranges import Range
from mjgd.model.vocabulary import BENIGN, HARMFUL
from mjgd.model.wording import some

Cell = PrintedFact | PrintedMetric
_MOST_ROWS = 6


def _joint(table: PrintedTable, cells: Sequence[Cell], budget: Budget) -> Joint:
    """The problem that only these cells pose."""
    kept = set(map(id, cells))
    sides = {
        label: replace(side, statements=tuple(s for s in side.statements if id(s) in kept))
        for label, side in table.sides.items()
    }
    metrics = [cell for cell in cells if isinstance(cell, PrintedMetric)]
    return Joint.of(replace(table, sides=sides), metrics, budget)


def _cells(table: PrintedTable) -> list[Cell]:
    return [*(s for side in table.sides.values() for s in side.statements), *table.metrics]


def _minimal(cells: Sequence[Cell], possible: Callable[[Sequence[Cell]], bool]) -> list[Cell]:
    """Drop each cell that the clash does not need, later ones first, while there is time."""
    kept = list(cells)
    try:
        for cell in reversed(cells):
            if not possible(rest := [other for other in kept if other is not cell]):
                kept = rest
    except OutOfTime:
        pass
    return kept


def row_clash(table: PrintedTable, budget: Budget) -> tuple[list[Number], str] | None:
    """The cells that clash in the first row that no counts give, and the reason for each row."""
    guards = len(table.guards)
    rows: dict[Quantity, list[Cell]] = {simplest(m.quantity, guards): [] for m in table.metrics}
    for cell in _cells(table):
        rows.get(simplest(cell.quantity, guards), []).append(cell)

    def possible(cells: Sequence[Cell]) -> bool:
        joint = _joint(table, cells, budget)
        return joint.narrowed(joint.boxes()) is not None

    clashes = [_minimal(cells, possible) for cells in rows.values() if not possible(cells)]
    if not clashes:
        return None
    reasons = [_row_reason(table, cells, budget) for cells in clashes[:_MOST_ROWS]]
    if more := [cells[-1].number.row or "" for cells in clashes[_MOST_ROWS:]]:
        reasons.append(f"Nor do any give {some(more, MOST_NAMES)}.")
    return [cell.number for cell in clashes[0]], " ".join(reasons)


def _row_reason(table: PrintedTable, cells: Sequence[Cell], budget: Budget) -> str:
    *others, last = cells
    words = " with ".join(f"{_metric_name(cell)} {cell.number.value}" for cell in cells)
    reason = f"No counts give {last.number.row or 'the row'} {words}"
    if not (others and isinstance(last, PrintedMetric)):
        return f"{reason}."
    joint = _joint(table, others, budget)
    row = simplest(last.quantity, joint.guards)
    joint = replace(joint, rules={row: joint.rules.get(row, [])})
    if (node := joint.narrowed(joint.boxes())) is None:
        return f"{reason}."
    (tp, fp), sizes = node[row], (joint.items[HARMFUL], joint.items.get(BENIGN, 0))
    low = value_at(last.number.name, tp.low, fp.high, *sizes)
    high = value_at(last.number.name, tp.high, fp.low, *sizes)
    if low <= last.limits.high and last.limits.low <= high:
        return f"{reason}."
    allowed = rate_range(RateRange(float(low), float(min(high, Fraction(1)))), digits=2)
    return f"{reason}: the rest put {_metric_name(last)} at {allowed}."


def _metric_name(cell: Cell) -> str:
    if isinstance(cell, PrintedMetric):
        return cell.number.name.replace("f1", "F1").replace("_", " ")
    missed = cell.number.name in ("missed", "all_miss")
    names = ("FP", "TN") if cell.number.label == BENIGN else ("TP", "FN")
    return names[missed] + ("R" if re.search("[.%]", cell.number.value) else "")


def rate_clash(table: PrintedTable) -> tuple[list[Number], str] | None:
    """With no item count, the cells that no ratio of benign to harmful items makes true."""
    if _has_ratio(table, _cells(table)):
        return None
    cells = _minimal(_cells(table), lambda kept: _has_ratio(table, kept))
    reason = "No mix of harmful and benign items gives all of these rates."
    return [cell.number for cell in cells], reason


def _has_ratio(table: PrintedTable, cells: Sequence[Cell]) -> bool:
    """Whether one ratio lets each metric be reached from the ends of its row's TPR and FPR."""
    guards, kept = len(table.guards), set(map(id, cells))
    shares = {
        label: merged(SCALE, guards, [s.fact(SCALE) for s in side.statements if id(s) in kept])
        for label, side in table.sides.items()
    }
    needs = []
    for metric in (cell for cell in cells if isinstance(cell, PrintedMetric)):
        row = simplest(metric.quantity, guards)
        box = Box(*((shares.get(c) or {}).get(row, Range(0, SCALE)) for c in (HARMFUL, BENIGN)))
        needs += ratio_conditions(metric.number.name, metric.limits, box, SCALE)
    least = max([Fraction(0), *(Fraction(-u, v) for u, v in needs if v > 0)])
    return all(u + v * least >= 0 for u, v in needs)


def stack_clash(table: PrintedTable, budget: Budget) -> tuple[list[Number], str]:
    """The cells that clash in a table whose rows are each possible alone."""
    cells = _minimal(_cells(table), lambda kept: _joint(table, kept, budget).example() is not None)
    reason = (
        "Each row is possible alone, but not beside the others: a stack flags every item that "
        "one of its guards flags, and no other."
    )
    return [cell.number for cell in cells], reason
