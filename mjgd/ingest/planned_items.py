"""A recipe's items for `freeze`, worked out without reading any verdict."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from mjgd.ingest.cells import Array, Cells
from mjgd.ingest.fields import has_outcomes, is_positional
from mjgd.ingest.joining.items import items_of
from mjgd.ingest.mapping.mapped_source import MappedSource
from mjgd.ingest.planned import Listing
from mjgd.model.format.layouts import LAYOUTS, SCOPE
from mjgd.model.vocabulary import ESTIMAND_OF, UNLABELLED, Estimand
from mjgd.tensors.arrays import release_memory, to_arrow
from mjgd.tensors.order import sort_texts


@dataclass(frozen=True)
class PlannedItems:
    """Tables of `item_id`, `label`, `stratum` and any `cluster`. A part is absent until known."""

    population: pa.Table  # the items of the first kind of source; null where a stratum is to come
    samples: Mapping[Estimand, pa.Table]  # each estimand's items, with their final strata
    runs: Mapping[Estimand, pa.Table]  # with the route, attacker and version of each episode
    # Estimands whose strata and clusters are final. None stands for the population.
    settled: Set[Estimand | None]
    ids_are_positions: bool


def planned_items(listing: Listing) -> PlannedItems:
    sources, existing, joined = listing.sources, [*listing.existing.values()], listing.items
    absent = [source for number, source in enumerate(sources) if number not in listing.existing]
    kinds = [kind for kind in LAYOUTS if any(source.kind == kind for source in sources)]
    ids, columns = joined.ids, {name: joined.columns[name] for name in ("label", "stratum")}
    lacking = {"label": columns["label"].equals(UNLABELLED), "stratum": columns["stratum"].blank()}
    lacking["cluster"] = joined.columns["cluster"].blank()
    if not lacking["cluster"].all():
        columns["cluster"] = joined.columns["cluster"]

    order = sort_texts(ids).rows

    def distinct(own: Sequence[MappedSource]) -> Array:
        """The items of some sources, in the order of their ids, so that no digest sorts them."""
        present = np.zeros(len(ids), bool)
        present[items_of(own)] = True
        return np.flatnonzero(present) if order is None else order[present[order]]

    def table(own: Sequence[MappedSource], items: Array, scope: Sequence[str] = ()) -> pa.Table:
        cells = {name: columns[name].take(items) for name in columns}
        cells |= {name: Cells.concat([mapped.column(name) for mapped in own]) for name in scope}
        arrays = [ids.take(to_arrow(items)), *(column.column() for column in cells.values())]
        return pa.Table.from_arrays(arrays, ["item_id", *cells])

    def is_final(column: str, items: Array) -> bool:
        pending = any(getattr(source, column) for source in absent)
        pending |= any(getattr(m.source, column) and column not in m.columns for m in existing)
        return not (pending and lacking[column][items].any())

    judged = [kind for kind in kinds if any(s.kind == kind and has_outcomes(s) for s in sources)]
    # A source of labels alone stands for the first estimand's items until its own files list them.
    first = judged[0] if judged and all(s.kind != judged[0] for s in absent) else kinds[0]
    population = distinct([m for m in existing if m.source.kind == first])
    release_memory()
    everyone = table([], population)
    samples, runs = {}, {}
    for place, kind in enumerate(judged or kinds):
        own = [mapped for mapped in existing if mapped.source.kind == kind]
        whole = all(source.kind != kind for source in absent)
        if whole or place == 0:
            items = distinct(own) if place else population
            if is_final("label", items) and is_final("stratum", items):
                samples[ESTIMAND_OF[kind]] = table(own, items) if place else everyone
        named = ((m, c) for m in own for c in SCOPE[kind] if c == "route" or getattr(m.source, c))
        scoped = SCOPE[kind] and not any(mapped.column(c).blank().any() for mapped, c in named)
        if whole and scoped and is_final("label", items_of(own)):
            runs[ESTIMAND_OF[kind]] = table(own, items_of(own), SCOPE[kind])
    members: dict[Estimand | None, Array] = {None: population, "static": population}
    for estimand in runs:
        members[estimand] = items_of(
            [m for m in existing if ESTIMAND_OF[m.source.kind] == estimand]
        )
    settled = {
        e for e, own in members.items() if is_final("stratum", own) and is_final("cluster", own)
    }
    positional = any(is_positional(mapped.source) for mapped in existing)
    return PlannedItems(everyone, samples, runs, settled, positional)
