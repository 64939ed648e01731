"""An index of the rows that have ids: by result, by item and by cluster."""

from collections import defaultdict
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mjgd.model.format.layouts import SCOPE
from mjgd.model.result_key import ResultKey
from mjgd.model.vocabulary import KIND_WITH_IDS, Estimand, TensorKind
from mjgd.tensors.arrays import Integers, Key, numbers, rows_by, whole
from mjgd.tensors.item_numbers import ItemNumbers, item_numbers
from mjgd.tensors.rows import GROUP_COLUMNS, Rows

CLUSTER = "cluster"

_NO_ROWS: Integers = np.zeros(0, np.int64)


def clustered_estimands(rows: Rows) -> list[Estimand]:
    return [estimand for estimand, kind in KIND_WITH_IDS.items() if CLUSTER in rows.columns(kind)]


class Pairing(NamedTuple):
    """The items that two runs share, with each one's row in either run."""

    first: Integers
    second: Integers
    keys: list[Key]  # the labels and strata that have a shared item
    group: Integers  # each item's position in `keys`


class RowIndex:
    """Positions of rows in their estimand's tensor. Columns are loaded when first needed.

    A run is a route, with any attacker and version. All static keys are of the one shadow run.
    """

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._runs = cache(self._load_runs)
        self.clusters = cache(self._load_clusters)

    def _load_runs(self, kind: TensorKind) -> dict[Key, dict[Key, Integers]]:
        columns = (*SCOPE[kind], *GROUP_COLUMNS)
        runs: dict[Key, dict[Key, Integers]] = defaultdict(dict)
        if (table := self._rows.table(kind, columns)) is not None:
            for key, positions in rows_by(table, columns).items():
                runs[key[:-2]][key[-2:]] = positions
        return runs

    def _load_clusters(self, estimand: Estimand) -> Integers:
        """A number for each row's cluster. A dictionary may hold one name twice."""
        table = self._rows.table(KIND_WITH_IDS[estimand], [CLUSTER])
        assert table is not None
        return numbers(whole(table[CLUSTER].cast(pa.large_string())).dictionary_encode().indices)

    @cached_property
    def _items(self) -> ItemNumbers:
        return item_numbers(self._rows, *KIND_WITH_IDS.values())

    def _groups(self, run: ResultKey) -> dict[Key, Integers]:
        kind = KIND_WITH_IDS[run.estimand]
        return self._runs(kind)[tuple(getattr(run, name) for name in SCOPE[kind])]

    def of(self, key: ResultKey) -> Integers:
        """The rows of one result: a stratum, or a label's total."""
        groups = self._groups(key)
        if key.stratum is not None:
            return groups.get((key.label, key.stratum), _NO_ROWS)
        return np.concatenate([_NO_ROWS, *(groups[own] for own in groups if own[0] == key.label)])

    def of_run(self, run: ResultKey) -> Integers:
        """The rows of every label of a run, in rising order."""
        return np.sort(np.concatenate([_NO_ROWS, *self._groups(run).values()]))

    def pairing(self, first: ResultKey, second: ResultKey) -> Pairing:
        """Join two runs on their item ids."""
        own, other = self.of_run(first), self.of_run(second)
        if not (len(own) and len(other)):
            return Pairing(_NO_ROWS, _NO_ROWS, [], _NO_ROWS)
        items, kind = self._items, KIND_WITH_IDS[first.estimand]
        partner = np.full(items.count, -1)
        partner[items.item[KIND_WITH_IDS[second.estimand]][other]] = other
        partners = partner[items.item[kind][own]]
        own, other = own[partners >= 0], partners[partners >= 0]
        used, group = np.unique(items.group[kind][own], return_inverse=True)
        return Pairing(own, other, [items.keys[number] for number in used], group)
