"""The rows of one static tensor, run through a rule."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, reduce
from itertools import groupby

import numpy as np

from mjgd.derivation.operations import MEASURES, Values, adding, measure_column
from mjgd.derivation.rules.diagram import (
    IS_FLAG,
    IS_UNKNOWN,
    Diagram,
    Node,
    evaluate,
    fold,
    guards_of,
    nodes_of,
)
from mjgd.derivation.rules.rule import Event, Rule
from mjgd.model.format.layouts import guard_column
from mjgd.model.ranges import Range
from mjgd.model.vocabulary import NOT_APPLICABLE, NOT_EXPOSED, TensorKind
from mjgd.tensors.arrays import Codes, Integers, Key, Mask, decision_codes, grouped, numbers, split
from mjgd.tensors.masks import MaskRange, with_label_totals
from mjgd.tensors.rows import GROUP_COLUMNS, Rows
from mjgd.tensors.threads import in_parallel

_ROWS_AT_ONCE, _VALUES_AT_ONCE, _COLUMNS_AT_ONCE = 2**19, 2**20, 8


class StaticTable:
    """`decisions` or `patterns`, which may have no rows. A guard's column is loaded when needed."""

    def __init__(self, rows: Rows, kind: TensorKind) -> None:
        self._rows, self._kind = rows, kind
        self._codes: dict[str, Codes] = {}
        self._packed: dict[str, MaskRange] = {}
        self.keys: list[Key] = []
        self.group: Integers = np.zeros(0, np.int64)
        self.items: Integers = self.group  # in `patterns`, how many each row stands for
        if (table := rows.table(kind, (*GROUP_COLUMNS, "count"))) is not None:
            self.keys, self.group = grouped(table, GROUP_COLUMNS)
            if kind == "patterns":
                self.items = numbers(table["count"]).astype(np.int64)

    def __len__(self) -> int:
        return len(self.group)

    def codes(self, guards: Collection[str]) -> dict[str, Codes]:
        missing = [guard for guard in guards if guard not in self._codes]
        for some in (
            missing[at:][:_COLUMNS_AT_ONCE] for at in range(0, len(missing), _COLUMNS_AT_ONCE)
        ):
            table = self._rows.table(self._kind, list(map(guard_column, some)))
            nothing = np.zeros((len(some), 0), np.uint8)
            loaded = nothing if table is None else decision_codes(table, some)
            self._codes |= dict(zip(some, loaded, strict=True))
        return {guard: self._codes[guard] for guard in guards}

    def cells(self, guard: str) -> Codes:
        """A guard's column as the CELLS that an automaton reads."""
        flags = MaskRange.flags(self.codes([guard])[guard])
        cells: Codes = flags.sure * np.uint8(IS_FLAG) + flags.unknown * np.uint8(IS_UNKNOWN)
        return cells

    @cached_property
    def rows_by_group(self) -> dict[Key, Integers]:
        """The rows of each label and stratum, with a stratum's labels next to each other."""
        parts = zip(self.keys, split(self.group, len(self.keys)), strict=True)
        return dict(sorted(parts, key=lambda part: part[0][1] or ""))

    def rows_by_diagram(self, event: Event, keys: Iterable[Key]) -> dict[Diagram, Integers]:
        """The rows of some labels and strata, by the event's diagram for their stratum."""
        parts = defaultdict(list)
        for key in (key for key in keys if key in self.rows_by_group):
            parts[event(key[1])].append(self.rows_by_group[key])
        return {diagram: np.concatenate(rows) for diagram, rows in parts.items()}

    @cached_property
    def _order(self) -> Integers:
        return np.concatenate([self.group[:0], *self.rows_by_group.values()])

    def _runs(self, event: Event, most: int) -> Iterator[tuple[Diagram, int, int]]:
        """Slices of `_order` that have one diagram, each of at most so many rows."""
        end = 0
        for diagram, keys in groupby(self.rows_by_group, lambda key: event(key[1])):
            start, end = end, end + sum(len(self.rows_by_group[key]) for key in keys)
            yield from ((diagram, at, min(at + most, end)) for at in range(start, end, most))

    def _packed_flags(self, guards: Collection[str]) -> dict[str, MaskRange]:
        """Flags in the rows' `_order`, eight to a byte."""

        def packed(codes: Codes) -> MaskRange:
            flags = MaskRange.flags(codes.take(order, mode="clip"))  # which checks no bounds
            return MaskRange(np.packbits(flags.sure), np.packbits(flags.possible))

        order, codes = self._order, self.codes([g for g in guards if g not in self._packed])
        self._packed |= zip(codes, in_parallel(packed, codes.values()), strict=True)
        return {guard: self._packed[guard] for guard in guards}

    def _ordered_masks(self, event: Event) -> Mask:
        """By end, and by row in `_order`, whether an event holds.

        An unknown cell may be any decision or failure. That holds for a timeout too, which need
        not happen again in deployment: it adds to the burden of a guard that fails closed, and
        is never credited as a catch.
        """
        ends = np.zeros((2, len(self)), bool)
        for diagram, start, end in self._runs(event, _ROWS_AT_ONCE):
            first, last = start // 8, -(-end // 8)
            flags = {
                g: own[first:last] for g, own in self._packed_flags(guards_of(diagram)).items()
            }
            holds = evaluate(diagram, flags, np.zeros(last - first, np.uint8))
            unpacked = np.unpackbits([holds.sure, holds.possible], axis=1)
            ends[:, start:end] = unpacked[:, start % 8 :][:, : end - start]
        return ends

    def masks(self, event: Event) -> MaskRange:
        """The rows of which an event holds."""
        ends = np.empty((2, len(self)), bool)
        ends[:, self._order] = self._ordered_masks(event)
        return MaskRange(*ends)

    def counts(self, event: Event) -> dict[Key, Range]:
        """The items of which an event holds, by label and stratum and for each label in all."""
        ends = self._ordered_masks(event)
        items = ends * self.items.take(self._order) if self._kind == "patterns" else ends
        starts = np.cumsum([0, *map(len, self.rows_by_group.values())])[:-1]
        sums = np.add.reduceat(items, starts, axis=1, dtype=np.int64).tolist()
        return with_label_totals(zip(self.rows_by_group, map(Range, *sums), strict=True))

    def call_values(self, guard: str, measure: str) -> Values:
        """Each row's `latency` or `cost` for a guard: 0 where it does not apply, NaN if unknown."""
        codes = self.codes([guard])[guard]
        stored = measure_column(self._rows, self._kind, guard_column(guard, MEASURES[measure]))
        values = np.where(codes == NOT_EXPOSED, np.nan, np.nan if stored is None else stored)
        values[codes == NOT_APPLICABLE] = 0
        return values

    def totals(self, rule: Rule, measure: str) -> tuple[Values, Values]:
        """The least and the most `latency` or `cost` of each row's calls under a rule.

        Both are NaN where a call that may be needed has no value.
        """
        cancels = rule.cancel and measure == "latency"
        if not (rule.stops_early or cancels):
            each = (self.call_values(guard, measure) for guard in rule.guard_ids)
            total = reduce(adding(measure, rule.topology), each, np.zeros(len(self)))
            return total, total
        values = {guard: self.call_values(guard, measure) for guard in rule.guard_ids}
        least, most = np.zeros((2, len(self)))
        machines = {rule.start(stratum) for _, stratum in self.keys}
        codes = self.codes(set().union(*map(guards_of, machines)))
        states = max((len(nodes_of(machine)) for machine in machines), default=0)
        for diagram, start, end in self._runs(rule.start, _VALUES_AT_ONCE // (states + 1) + 1):
            rows = self._order[start:end]
            flags = {g: MaskRange.flags(codes[g].take(rows)) for g in guards_of(diagram)}
            own = {guard: values[guard].take(rows) for guard in values if guard in flags}
            if cancels:
                least[rows], most[rows] = _time_to_settle(rule, diagram, flags, own)
            else:
                least[rows] = _path_total(diagram, flags, own, np.minimum)
                most[rows] = _path_total(diagram, flags, own, np.maximum)
        return least, most


def _path_total(
    start: Diagram, flags: dict[str, MaskRange], values: dict[str, Values], extreme: np.ufunc
) -> Values:
    """The sum of the values along each row's calls, taking the extreme at an unknown cell."""

    def from_here(node: Node, after: list[Values]) -> Values:
        cell, (clear, flag, *_) = flags[node.guard], after
        later = np.where(cell.sure, flag, clear)
        if cell.unknown.any():
            later = np.where(cell.unknown, reduce(extreme, after), later)
        return later + values.get(node.guard, 0)  # a test takes no call

    with np.errstate(over="ignore"):
        return fold(start, lambda _: np.zeros(()), from_here)


def _time_to_settle(
    rule: Rule, start: Diagram, flags: dict[str, MaskRange], latencies: dict[str, Values]
) -> tuple[Values, Values]:
    """The least and the most time until guards that start together have settled each row.

    A node's outcome is known once its cell and that child's outcome are, or both children's.
    """
    ready = {
        cell: reduce(np.maximum, (latencies[guard] for guard in rule.guards_behind(cell)))
        for cell in flags
    }

    def until(end: bool, *, least: bool) -> Values:
        def from_here(node: Node, after: list[Values]) -> Values:
            cell, (clear, flag, *_) = flags[node.guard], after
            either = np.minimum(clear, flag) if least else np.inf
            child = np.where(cell.unknown, either, np.where(cell.sure, flag, clear))
            known: Values = np.maximum(ready[node.guard], child)
            return np.minimum(known, np.maximum(clear, flag))

        return fold(start, lambda leaf: np.array(0 if leaf is end else np.inf), from_here)

    slowest = reduce(np.maximum, latencies.values(), np.zeros(()))
    soonest, latest = (
        reduce(np.minimum, (until(end, least=least) for end in (True, False)), slowest)
        for least in (True, False)
    )
    return soonest, latest
