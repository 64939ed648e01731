"""The whole items that `where` left out of a table on an engine."""

from collections.abc import Sequence

import narwhals as nw
import numpy as np

from mjgd.ingest.cells import Array
from mjgd.ingest.declaring.dropped import Tally
from mjgd.ingest.engines.kinds import Kinds, fetch_groups, integers
from mjgd.ingest.engines.table import RowsNeeded
from mjgd.ingest.fields import failure_fields, guard_fields
from mjgd.ingest.mapping.error_fields import unmapped_error_fields
from mjgd.ingest.mapping.graded import CORRECT, INCORRECT
from mjgd.ingest.mapping.mapped_source import composite_key
from mjgd.ingest.mapping.read_rows import read_rows
from mjgd.ingest.mapping.source_rows import AllRows, Given
from mjgd.model.errors import InputError
from mjgd.model.vocabulary import CLEAR, FLAG, NOT_APPLICABLE, NOT_RECORDED
from mjgd.tensors.loaded import Tensors
from mjgd.tensors.rows import GROUP_COLUMNS

# A grade stays one until the item's label is known, which may be on another of its rows.
_VERDICTS = np.array([NOT_RECORDED, FLAG, CLEAR, CORRECT, INCORRECT])


def dropped_on_engine(kinds: Kinds, every: AllRows, tensors: Tensors) -> Tally:
    """`every` has the example of each kind of row."""
    tally, guards = (
        Tally(tensors, "patterns", [every.rows]),
        [guard.name for guard in tensors.guards],
    )
    groups = np.array([tally.label_codes(every.rows), tally.stratum_codes(every.rows)])
    left = ~every.kept
    seen = np.zeros((len(guards), len(left)), np.int64)  # indexes of _VERDICTS
    for guard, chosen, column in tally.columns(every.rows):
        decisions = np.where(column.decisions == NOT_APPLICABLE, CLEAR, column.decisions)
        seen[guard, chosen] = (decisions[:, None] == _VERDICTS).argmax(axis=1)
    if kinds.source.id:
        try:
            groups, seen, counts = _by_item(kinds, guards, every.kept, groups, seen)
        except RowsNeeded as needed:
            problem = f"the items that `where` leaves out cannot be counted, because {needed}"
            fix = "Give `data` as a table in memory, or give those rows fewer different values."
            raise InputError(problem, place=kinds.table.name, fix=fix) from None
    else:
        groups, seen, counts = groups[:, left], seen[:, left], kinds.weights[left]
    tally = Tally(tensors, "patterns", [every.rows], len(counts))
    (tally.labels, tally.strata), tally.weights = groups, counts
    tally.was_run[:] = True
    for guard, own in enumerate(seen):
        tally.add(guard, np.arange(len(own)), _VERDICTS[own])
    return tally


def _by_item(
    kinds: Kinds, guards: Sequence[str], matched: Array, groups: Array, seen: Array
) -> tuple[Array, Array, Array]:
    """The label, stratum, decisions and number of the items with an id and no row that is kept."""
    source, ids, every = kinds.source, kinds.id_columns(), np.arange(len(matched))
    examples = [Given(kinds.examples, kinds.table.name)]
    whole = source.model_copy(update={"where": {}})
    named = ~composite_key(read_rows(whole, examples, [], required=source.id), source.id).blank()
    cells = {}
    for at, guard in enumerate(guards):
        own = source if source.guard else source.model_copy(update={"guards": (guard,)})
        fields = [source.guard, *guard_fields(own, ("decision",)), *failure_fields(own)]
        fields += unmapped_error_fields(source, kinds.fields)
        cells[f"g{at}"] = kinds.lookup(fields, every, seen[at])
    rows = kinds.query.select(
        **ids,
        **cells,
        label=kinds.lookup([source.label], every, groups[0]),
        stratum=kinds.lookup([source.stratum], every, groups[1]),
        named=kinds.lookup(kinds.ids, every, named.astype(int)),
        kept=kinds.keeps(source.where, np.flatnonzero(matched)).cast(nw.Int32),
    ).filter(nw.col("named") == 1)
    rows = rows.with_columns(nw.when(nw.col(g) > 0).then(nw.col(g)).alias(g) for g in cells)
    lowest = [nw.col(g).min().alias(f"low_{g}") for g in cells]
    items = rows.group_by(*ids).agg(
        nw.col("kept", *cells).max(), nw.col(*GROUP_COLUMNS).min(), *lowest
    )
    # An item that one run flags and another passes is neither.
    agreed = {g: nw.when(nw.col(g) == nw.col(f"low_{g}")).then(nw.col(g)) for g in cells}
    gone = items.filter(nw.col("kept") == 0).select(*GROUP_COLUMNS, **agreed)
    found = fetch_groups(kinds.table, gone.group_by(*GROUP_COLUMNS, *cells).agg(nw.len()))
    groups, decided = (
        np.array([integers(found[c]) for c in own]) for own in (GROUP_COLUMNS, cells)
    )
    return groups, decided, integers(found["len"])
