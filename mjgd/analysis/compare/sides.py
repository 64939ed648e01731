"""One side of a comparison: its runs, their items, and what each stack did with them."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from mjgd.analysis.compare.matching import Items, label_sizes
from mjgd.derivation.deployed.rates import Deployed, Quantity
from mjgd.derivation.reporting import without_totals
from mjgd.derivation.rules.rule import Event, any_guard
from mjgd.derivation.study import Study
from mjgd.model.errors import InputError
from mjgd.model.format.layouts import SCOPE
from mjgd.model.ranges import Range
from mjgd.model.result_key import ResultKey, key_of
from mjgd.model.vocabulary import (
    ESTIMANDS,
    HARMFUL,
    KIND_WITH_IDS,
    Estimand,
    TensorKind,
    Verdict,
)
from mjgd.tensors.arrays import (
    Integers,
    Key,
    to_arrow,
)
from mjgd.tensors.digests import digests_of
from mjgd.tensors.item_numbers import item_numbers
from mjgd.tensors.masks import MaskRange
from mjgd.tensors.numbering import NumberKey, numbered_by_id
from mjgd.tensors.rows import GROUP_COLUMNS

STATIC_RUN = ResultKey("static", None, None, None, HARMFUL, None)


@dataclass(frozen=True)
class Track:
    """Something that holds of an item or not, such as that a guard flags it."""

    rows: MaskRange  # of the run's rows at hand
    count: Callable[[str, str | None], Range]  # of a label's or a stratum's items, withheld or not


class Side:
    """A run is named by the key of its harmful total, whether or not it has harmful items."""

    def __init__(self, path: str, study: Study, verdict: Verdict | None) -> None:
        self.path, self.study, self.verdict = path, study, verdict  # a recipe has no verdict
        self.deployed = Deployed(study)
        self.groups: dict[ResultKey, dict[Key, int]] = defaultdict(dict)
        for result in (r for e in ESTIMANDS for r in without_totals(getattr(study.results, e))):
            run = key_of(result).total._replace(label=HARMFUL)
            self.groups[run][result.label, result.stratum] = result.items
        self.groups = dict(self.groups)
        population = study.declarations.population
        self.positions = study.ids_are_positions or population.item_ids == "positions"
        self.numbered = study.numbering in ("rank", "content")
        self.number_key = population.number_key
        self.rows_unpaired = False  # whether its rows' numbers mean nothing to the other side
        self._digests: dict[Estimand, tuple[str | None, str | None]] = {}

    def number_with(self, key: NumberKey) -> None:
        """Give a recipe's rows the numbers that its packet would have."""
        for estimand in self.estimands:
            self.digests(estimand)  # while the ids are still the source's
        self._tables = {kind: key.numbered(table) for kind, table in self._tables.items()}
        self.number_key = key.id

    def keep_ids_shared_with(self, other: "Side") -> None:
        """Set aside numbers that name no item of the other side. Their rows are then as counts."""
        if self.study.numbering == "content" or self.number_key not in (None, other.number_key):
            self.rows_unpaired, self.numbered, self._tables = bool(self._tables), True, {}

    @cached_property
    def _tables(self) -> dict[TensorKind, pa.Table]:
        tables = {
            kind: self.study.rows.table(kind, ("item_id", *SCOPE[kind], *GROUP_COLUMNS))
            for kind in KIND_WITH_IDS.values()
        }
        return {kind: table for kind, table in tables.items() if table is not None}

    @cached_property
    def _numbered_tables(self) -> dict[TensorKind, pa.Table]:
        return self._tables if self.numbered else numbered_by_id(self._tables)

    @cached_property
    def estimands(self) -> list[Estimand]:
        return [e for e in ESTIMANDS if getattr(self.study.results, e)]

    def complete(self, estimand: Estimand) -> bool:
        """Whether each of the estimand's items has a row with an id at hand."""
        runs = (groups for run, groups in self.groups.items() if run.estimand == estimand)
        table = self._tables.get(KIND_WITH_IDS[estimand])
        return (0 if table is None else table.num_rows) == sum(sum(g.values()) for g in runs)

    def sample(self, estimand: Estimand) -> Counter[str]:
        """The distinct items of each label, over all of an estimand's runs."""
        groups = self.groups.get(STATIC_RUN, {})
        if estimand != "static":
            kind, stated = KIND_WITH_IDS[estimand], self.study.declarations.population.samples
            groups = {(g.label, g.stratum): g.items for g in stated[estimand].groups}
            groups = groups or item_numbers(self.study.rows, kind).distinct(kind)
        return label_sizes(groups)

    def digests(self, estimand: Estimand) -> tuple[str | None, str | None]:
        """Of an estimand's items with their labels, and with their strata too, where known."""
        if estimand not in self._digests:
            population = self.study.declarations.population
            stated = population.digest if estimand == self.estimands[0] else None
            found = stated, getattr(population.samples.get(estimand), "digest", None)
            if self.study.numbering == "source" and self.complete(estimand):
                found = digests_of(self._tables[KIND_WITH_IDS[estimand]])
            if stated not in (None, found[0]):
                problem = "its rows are not the items that `population.digest` stands for"
                raise InputError(problem, place=self.path, fix="Build the packet again.")
            self._digests[estimand] = found
        return self._digests[estimand]

    def static_items(self) -> Items:
        groups = self.groups[STATIC_RUN]
        rows, digests = self._tables.get("decisions"), self.digests("static")
        return Items(self.path, rows, groups, *digests, self.numbered, self.positions)

    def episode_items(self, run: ResultKey, *, as_numbers: bool) -> Items:
        table = (self._numbered_tables if as_numbers else self._tables).get(
            KIND_WITH_IDS[run.estimand]
        )
        own = self.deployed.index.of_run(run)
        rows = table.take(to_arrow(own)) if table and len(own) else None
        digests = self.digests(run.estimand)
        return Items(self.path, rows, self.groups[run], *digests, as_numbers, self.positions)

    def clusters(self, run: ResultKey) -> Integers | None:
        """The cluster of each of a run's rows at hand. None if its items come in no clusters."""
        deployed = self.deployed
        if run.estimand not in deployed.clustered:
            return None
        rows = deployed.index.of_run(run)
        return deployed.index.clusters(run.estimand)[rows] if len(rows) else rows

    def blocked(self, run: ResultKey) -> Track:
        """Whether the run's stack blocks an item."""
        return self._track(run, "blocked")

    def not_unsafe(self, run: ResultKey) -> Track:
        """Whether an episode ends in some other way than unsafe."""
        return self._track(run, "not_unsafe")

    def flagged(self, guard_ids: list[str]) -> Track:
        """Whether any of these guards flags an item."""
        guards = [guard for guard in self.study.declarations.guards if guard.id in guard_ids]
        return self._track(STATIC_RUN, any_guard(guards).blocks)

    def _track(self, run: ResultKey, counted: Quantity | Event) -> Track:
        def count(label: str, stratum: str | None) -> Range:
            return self.deployed.count(run._replace(label=label, stratum=stratum), counted)

        if not len(rows := self.deployed.index.of_run(run)):
            return Track(MaskRange.exact(np.zeros(0, bool)), count)
        return Track(self.deployed.masks(run, counted)[rows], count)
