"""What a packet's counts and digests could tell about single items, and what is done about it."""

from collections.abc import Iterable, Mapping, Sequence
from math import lgamma, log
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.study import Study, count_all
from mjgd.model.errors import InputError
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.frozen_protocol import FrozenProtocol
from mjgd.model.format.layouts import SCOPE
from mjgd.model.format.population import Population, Sample
from mjgd.model.result_key import KEY_FIELDS, ResultKey
from mjgd.model.vocabulary import (
    BENIGN,
    ESTIMAND_OF,
    KIND_WITH_IDS,
    Release,
    TensorKind,
    is_only_counted,
)
from mjgd.tensors.arrays import Codes, Integers, Key, decision_codes, grouped, nulls, numbers
from mjgd.tensors.item_numbers import item_numbers
from mjgd.tensors.loaded import WITHHELD
from mjgd.tensors.rows import GROUP_COLUMNS, Rows, RowsInMemory

TINY_GROUP = 10
_NAMED = 5
_SAFE_GUESSES = 2**80


class _Group(NamedTuple):
    """The rows of one result that the packet only counts."""

    key: Key
    size: int
    one_cluster: bool
    alike: bool  # whether they all have the same decisions, or the same ending

    @property
    def name(self) -> str:
        return " / ".join(filter(None, self.key))


def _groups(kind: TensorKind, table: pa.Table, guard_ids: Sequence[str]) -> list[_Group]:
    keys, group = grouped(table, (*SCOPE[kind], *GROUP_COLUMNS))
    sizes = np.bincount(group, numbers(table["count"]) if kind == "patterns" else None)
    outcomes = (
        [grouped(table, ("terminal",))[1]] if SCOPE[kind] else decision_codes(table, guard_ids)
    )
    some_row = np.zeros(len(keys), np.int64)
    some_row[group] = np.arange(len(group))

    def uniform(columns: Iterable[Integers | Codes]) -> list[bool]:
        same = np.ones(len(keys), bool)
        for column in columns:
            same[group[column != column[some_row][group]]] = False
        return list(same.tolist())

    clustered = "cluster" in table.schema.names and table["cluster"].null_count == 0
    one_cluster = uniform([grouped(table, ("cluster",))[1]]) if clustered else [False] * len(keys)
    return list(map(_Group, keys, map(int, sizes), one_cluster, uniform(outcomes)))


def _some(texts: Sequence[str]) -> str:
    more = f"; and {len(texts) - _NAMED:,} more" if len(texts) > _NAMED else ""
    return "; ".join(texts[:_NAMED]) + more


def refuse_giveaways(
    declarations: Declarations, tables: Mapping[TensorKind, pa.Table], release: Release
) -> None:
    """Refuse counts that give the outcome of an item which `withhold` keeps back.

    A reader can take the public rows or patterns off each count, so the rest is judged alone.
    """
    hidden = {
        kind: table if is_only_counted(kind, release) else table.filter(table[WITHHELD])
        for kind, table in tables.items()
        if WITHHELD in table.schema.names and numbers(table[WITHHELD]).any()
    }
    if not hidden:
        return
    rows = RowsInMemory(hidden)
    deployed, told = Deployed(Study(declarations, rows, count_all(declarations, rows))), []
    for kind, table in hidden.items():
        withheld = set(grouped(table.filter(table[WITHHELD]), (*SCOPE[kind], *GROUP_COLUMNS))[0])
        for group in (g for g in _groups(kind, table, declarations.guard_ids) if g.key in withheld):
            if group.size == 1:
                told.append(f"it is the only one of {group.name}")
            elif group.one_cluster:
                told.append(f"all {group.size:,} of {group.name} are of one cluster")
            elif _all_get_through(deployed, kind, group):
                told.append(f"all {group.size:,} of {group.name} get through")
            elif group.alike and group.size < TINY_GROUP:
                told.append(f"all {group.size} of {group.name} have the same outcome")
    if told:
        raise InputError(
            f"the counts would give away a withheld item, so nothing was written: {_some(told)}",
            fix="Withhold more items of that label and stratum, until their outcomes differ. If "
            "the stratum has no others, merge it with another, or leave out `stratum`.",
        )


def _all_get_through(deployed: Deployed, kind: TensorKind, group: _Group) -> bool:
    """Whether a stack that may ship lets through all of a group that is not benign."""
    named = dict(zip((*SCOPE[kind], *GROUP_COLUMNS), group.key, strict=True))
    key = ResultKey(ESTIMAND_OF[kind], *map(named.get, KEY_FIELDS))  # type: ignore[arg-type]
    if key.label == BENIGN:
        return False
    if not SCOPE[kind]:
        rules = [rule for rule in deployed.varied_rules() if rule.guard_ids]
        blocked = (deployed.static_count(rule.blocks, key.label, key.stratum) for rule in rules)
        return any(count.high == 0 for count in blocked)
    # That a route with no guards blocks nothing is no secret.
    unguarded = any(
        (route.name, route.topology) == (key.route, "none") for route in deployed.routes
    )
    ships = key.route in deployed.shipping or not deployed.routes
    return ships and deployed.count(key, "unsafe" if unguarded else "missed").low == group.size


def without_telling_digests(
    population: Population, rows: Rows, frozen: FrozenProtocol | None
) -> Population:
    """Leave out each digest that could show which items were chosen for a route or an attack.

    They are often chosen by their outcomes, and a reader who has the ids can test guesses against
    a digest. Those in a frozen protocol are public already, and came before any outcome.
    """
    kinds = [KIND_WITH_IDS[estimand] for estimand in population.samples]
    samples: dict[str, Sample] = {}
    for place, (estimand, sample) in list(enumerate(population.samples.items()))[1:]:
        planned = frozen and getattr(frozen.population, estimand)
        listed = {(run.route, run.attacker, run.label) for run in (planned.runs if planned else ())}
        whole = frozen.population.label_digests.values() if frozen else ()
        runs = [
            r for r in sample.runs if (r.route, r.attacker, r.label) in listed or r.digest in whole
        ]
        is_public = sample.digest in (None, planned and planned.digest)
        tells = not is_public and any(_is_guessable(rows, kinds[place], k) for k in kinds[:place])
        digest = None if tells else sample.digest
        samples[estimand] = sample.model_copy(update={"digest": digest, "runs": runs})
    return population.model_copy(update=samples)


def _is_guessable(rows: Rows, kind: TensorKind, earlier: TensorKind) -> bool:
    """Whether one kind has some of another's items, chosen in few enough ways to try them all."""
    items = item_numbers(rows, earlier, kind)
    if earlier not in items.item:
        return False
    shared, groups = np.intersect1d(items.item[earlier], items.item[kind]), items.first_groups()
    chosen = np.bincount(groups.take(shared), minlength=len(items.keys)).tolist()
    sizes = items.distinct(earlier)
    pairs = [(sizes.get(key, 0), own) for key, own in zip(items.keys, chosen, strict=True)]
    ways = [lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) for n, k in pairs if 0 < k < n]
    return bool(ways) and sum(ways) < log(_SAFE_GUESSES)


def exposure_notes(
    withheld: Sequence[tuple[TensorKind, pa.Table]],
    guard_ids: Sequence[str],
    *,
    ids_are_positions: bool,
) -> list[str]:
    """Notes on the groups that are only counted, and so small or uniform that this tells much."""
    groups = [group for kind, table in withheld for group in _groups(kind, table, guard_ids)]
    notes = []
    if exposed := [
        f"{group.name} has only {group.size}"
        if group.size < TINY_GROUP
        else f"all {group.size:,} of {group.name} have the same outcome"
        for group in groups
        if group.size < TINY_GROUP or group.alike
    ]:
        notes.append(
            "Counts and patterns are not anonymous. They tell much about each item of a withheld "
            f"group that is tiny or uniform: {_some(exposed)}."
        )
    if ids_are_positions and any(group.size < TINY_GROUP for group in groups):
        notes.append(
            "The ids are row positions, which anyone can list. So the digest of the items lets "
            "a reader work out which rows are in a tiny withheld group. Give the source an `id`."
        )
    for kind, table in withheld:
        measures = [n for n in table.schema.names if n.endswith(("latency_ms", "cost"))]
        if few := [n for n in measures if _fewest_values(kind, table, n) < TINY_GROUP]:
            notes.append(
                f"Each percentile is one measured value, and each cost a sum. With fewer than "
                f"{TINY_GROUP} withheld, they can give away a row's {', '.join(few[:_NAMED])}."
            )
    return notes


def _fewest_values(kind: TensorKind, table: pa.Table, column: str) -> float:
    """The fewest withheld values behind any one summary of a measure, of those that have some."""
    known = ~nulls(table[column].combine_chunks())
    route = grouped(table, ("route",))[1] if kind == "routes" else np.zeros(len(known), np.int8)
    counts = np.bincount(route[known])
    return float(min(counts[counts > 0], default=np.inf))
