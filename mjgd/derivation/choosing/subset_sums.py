"""A diagram's count for every subset of the guards at once."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from mjgd.derivation.operations import Values
from mjgd.derivation.rules.diagram import CELLS, Automaton, Diagram, automaton, guards_of
from mjgd.derivation.rules.expression import cells_in_order
from mjgd.derivation.rules.rule import Rule
from mjgd.model.errors import LimitError
from mjgd.model.limits import MAX_SEARCHED_GUARDS
from mjgd.tensors.arrays import Codes

_MOST_SUMS = 2 ** (MAX_SEARCHED_GUARDS + 3)


def subset_sums(
    rule: Rule,
    diagram: Diagram,
    guards: Sequence[str],
    cells: Mapping[str, Codes],
    weights: Values,
    *,
    absent: int,
    sure: bool,
) -> Values:
    """For each subset of the guards, the weight of the rows of which a diagram holds.

    `cells` has each guard's and test's column of CELLS. It is `absent` in every row unless the
    subset has each guard behind it. Bit g of a subset is the guard at position g.
    """
    read = [cell for cell in cells_in_order(guards, rule.tests) if cell in guards_of(diagram)]
    if not read:
        return np.full(1 << len(guards), weights.sum() if diagram else 0.0)
    sums = _transform(
        automaton(diagram, read, sure=sure), [cells[c] for c in read], weights, absent
    )
    if read == list(guards):
        return sums
    subsets = np.arange(1 << len(guards))
    present = np.zeros_like(subsets)
    for bit, cell in enumerate(read):
        needed = sum(1 << guards.index(guard) for guard in rule.guards_behind(cell))
        present |= (subsets & needed == needed) << bit
    return sums.take(present)


def _transform(machine: Automaton, cells: Sequence[Codes], weights: Values, absent: int) -> Values:
    """For each subset of the columns, the weight of the rows that the machine accepts.

    This is the subset-sum transform with a table for each state. A table's index has a digit for
    each column, which is its cell until the column is read, and then whether it is in the subset.
    """
    index, digits = np.zeros(len(weights), np.int64), list[list[int]]()
    for layer, column in zip(machine, cells, strict=True):
        # Cells that lead to the same states share a digit.
        targets = [[after[cell] for after in layer.values()] for cell in CELLS]
        alike = np.array([targets.index(own) for own in targets]).take(column)
        used = np.flatnonzero(np.bincount(alike))
        index += np.searchsorted(used, alike) * prod(map(len, digits))
        digits.append(used.tolist())
    if prod(max(2, len(own)) for own in digits) * max(map(len, machine)) > _MOST_SUMS:
        problem = "the route has too many states to count every subset of its guards"
        raise LimitError(problem, place="--subsets", fix="Leave some out with --without GUARD.")
    by_cells = np.bincount(index, weights, prod(map(len, digits))).astype(float, copy=False)
    tables: dict[Diagram, Values] = dict.fromkeys(machine[0], by_cells)
    for position, (layer, own) in enumerate(zip(machine, digits, strict=True)):
        onward: dict[Diagram, Values] = {}
        for state, flat in tables.items():
            table = flat.reshape(-1, len(own), 1 << position)
            for digit, cell in enumerate(own):
                for present, target in enumerate((layer[state][absent], layer[state][cell])):
                    if target is not False:
                        if target not in onward:
                            onward[target] = np.zeros((len(table), 2, 1 << position))
                        onward[target][:, present] += table[:, digit]
        tables = onward
    return tables[True].ravel() if tables else np.zeros(1 << len(machine))
