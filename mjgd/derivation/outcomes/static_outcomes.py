"""Count any event of a rule over a study's static items, whether or not their rows are at hand."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, reduce
from operator import add
from typing import NamedTuple

from mjgd.derivation.outcomes.static_table import StaticTable
from mjgd.derivation.outcomes.withheld import WithheldItems, withheld_items
from mjgd.derivation.reporting import without_totals
from mjgd.derivation.rules.diagram import Diagram, conjunction
from mjgd.derivation.rules.rule import Event, declared_rules
from mjgd.derivation.solver.budget import Budget, current_budget
from mjgd.derivation.static.totals import GroupKey
from mjgd.derivation.statistics.named_rates import count_of
from mjgd.derivation.study import Study
from mjgd.model.ranges import Range
from mjgd.model.results import StaticResult
from mjgd.model.vocabulary import STATIC_KINDS, TensorKind
from mjgd.tensors.arrays import Key
from mjgd.tensors.patterns import pattern_table
from mjgd.tensors.rows import RowsInMemory

_NOTHING = Range.of(0)


class NamedRate(NamedTuple):
    """A rate that every static result has, such as `union` or `residual/a`, or its complement."""

    name: str
    complement: bool


UNION = NamedRate("union", False)


class StaticOutcomes:
    """A count comes from the results if they have it, else from the rows and the solver."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.tight = True  # until the solver gives up on some withheld items
        self.table = cache(self._table)
        self._at_hand, self._solved = cache(self._count_rows), cache(self._solve)
        self._possible = cache(lambda items, *asked: items.can_give(*asked, current_budget()))
        self._candidates = cache(self._named_rates)
        self.parts: dict[Key, list[StaticResult]] = defaultdict(list)
        for result in without_totals(study.results.static):
            for stratum in {result.stratum, None}:
                self.parts[result.label, stratum].append(result)
        self._exempt: dict[str | None, frozenset[str]] = defaultdict(frozenset)
        for guard in study.declarations.guards:
            for stratum in guard.not_applicable:
                self._exempt[stratum] |= {guard.id}

    def _table(self, kind: TensorKind) -> StaticTable:
        return StaticTable(self.study.rows, kind)

    @cached_property
    def patterns(self) -> StaticTable:
        """All of the static items at hand, with a row for each distinct pattern."""
        cell_ids = self.study.declarations.cell_ids
        table = pattern_table(self.study.rows, cell_ids) if cell_ids else None
        return StaticTable(RowsInMemory({} if table is None else {"patterns": table}), "patterns")

    @cached_property
    def withheld(self) -> dict[GroupKey, WithheldItems]:
        return withheld_items(self.study)

    def count(self, event: Event, label: str, stratum: str | None) -> Range:
        """The items of a stratum, or of a whole label, of which the event holds."""
        return reduce(add, (self._count(event, part) for part in self.parts[label, stratum]))

    def same_rate(self, event: Event, label: str, stratum: str | None) -> NamedRate | None:
        """A rate of the static result that counts exactly the items of which the event holds."""
        first, *rest = (self._same_rates(event, part) for part in self.parts[label, stratum])
        return next((rate for rate in first if all(rate in others for others in rest)), None)

    def is_possible(self, event: Event, result: StaticResult, count: Range) -> bool:
        """Whether some withheld items give both a stratum's static counts and this count."""
        key, diagram = (result.label, result.stratum), event(result.stratum)
        named, withheld = self._named_count(event, result), self.withheld[key]
        stated = any(withheld.states(rate.name) for rate in self._same_rates(event, result))
        if named and (named.exact or stated):
            return count == named
        rest = count.less(self._count_at_hand(event, key))
        return 0 <= rest.low <= rest.high <= result.items and self._possible(
            withheld, diagram, rest
        )

    def _count(self, event: Event, result: StaticResult) -> Range:
        key, diagram = (result.label, result.stratum), event(result.stratum)
        if known := self._reported.get((*key, diagram)) or self._named_count(event, result):
            return known
        if result.basis == "recomputed":
            return self._count_at_hand(event, key)
        return self._count_at_hand(event, key) + self._solved(diagram, self.withheld[key])

    def _named_count(self, event: Event, result: StaticResult) -> Range | None:
        if isinstance(diagram := event(result.stratum), bool):
            return Range.of(result.items if diagram else 0)
        for name, complement in self._same_rates(event, result):
            count = count_of(result, name)
            return count.complement(result.items) if complement else count
        return None

    def _count_at_hand(self, event: Event, key: Key) -> Range:
        return reduce(add, (self._at_hand(event, kind).get(key, _NOTHING) for kind in STATIC_KINDS))

    @cached_property
    def _reported(self) -> dict[Key, Range]:
        """What a packet says that its routes block and miss, by label, stratum and diagram."""
        rules, counts = declared_rules(self.study.declarations), {}
        for entry in self.study.stacks:
            key, rule = (entry.label, entry.stratum), rules[entry.route]
            missed = entry.blocked.complement(self.parts[key][0].items)
            counts[*key, rule.blocks(entry.stratum)] = entry.blocked
            counts[*key, rule.misses(entry.stratum)] = missed
        return counts

    def _count_rows(self, event: Event, kind: TensorKind) -> dict[Key, Range]:
        return self.table(kind).counts(event)

    @cached_property
    def _budget(self) -> Budget:
        return Budget()

    def _solve(self, diagram: Diagram, items: WithheldItems) -> Range:
        count, tight = items.count(diagram, self._budget)
        self.tight &= tight
        return count

    def _same_rates(self, event: Event, result: StaticResult) -> list[NamedRate]:
        rates, failing = self._candidates(event(result.stratum), self._exempt[result.stratum])
        return rates if all(result.flagged[guard].exact for guard in failing) else []

    def _named_rates(
        self, diagram: Diagram, exempt: frozenset[str]
    ) -> tuple[list[NamedRate], frozenset[str]]:
        """The rates that equal a diagram's count, provided that these guards never failed."""
        rates, failing = list[NamedRate](), frozenset[str]()
        for end in (False, True):
            if found := conjunction(diagram, end):
                failing = found.failing
                for name, flagging, clear in self._definitions(exempt):
                    if flagging == found.flagging and clear == found.clear:
                        rates.append(NamedRate(name, end != bool(flagging)))
        return rates, failing

    def _definitions(self, exempt: frozenset[str]) -> Iterator[tuple[str, set[str], set[str]]]:
        """Each rate, with the guards that flag and those that do not.

        Where none flags, the rate counts all the other items.
        """
        guards = self.study.declarations.guard_ids
        applying, earlier = set(guards) - exempt, set[str]()
        yield "union", set(), applying
        for guard in guards:
            own = {guard} - exempt
            yield f"flagged/{guard}", set(), own
            yield f"prefix_union/{guard}", set(), earlier | own
            yield f"leave_one_out/{guard}", set(), applying - own
            if own:
                yield f"residual/{guard}", own, earlier
            earlier = earlier | own
