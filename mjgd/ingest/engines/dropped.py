"""The whole items that `where` left out of a table on an engine."""

from collections.abc import Iterator, Sequence

import narwhals as nw
import numpy as np

from mjgd.ingest.cells import Array
from mjgd.ingest.declaring.dropped import Tally
from mjgd.ingest.engines.kinds import Kinds, fetch_groups, integers
from mjgd.ingest.engines.table import RowsNeeded
from mjgd.ingest.fields import failure_fields, guard_fields
from mjgd.ingest.mapping.graded import CORRECT, INCORRECT
from mjgd.ingest.mapping.mapped_source import composite_key
from mjgd.ingest.mapping.source_rows import AllRows, Given, read_rows
from mjgd.model.errors import InputError
from mjgd.model.format.population import Dropped
from mjgd.model.vocabulary import CLEAR, FLAG, NOT_APPLICABLE, NOT_RECORDED
from mjgd.tensors.loaded import Tensors

# A grade stays one until the item's label is known, which may be on another of its rows.
_VERDICTS = np.array([NOT_RECORDED, FLAG, CLEAR, CORRECT, INCORRECT])


def dropped_on_engine(kinds: Kinds, every: AllRows, tensors: Tensors) -> Iterator[Dropped]:
    """`every` has the example of each kind of row."""
    tally, guards = Tally(tensors, "patterns"), [guard.name for guard in tensors.guards]
    label, left = tally.label_codes(every.rows), ~every.kept
    seen = np.zeros((len(guards), len(label)), np.int64)  # indexes of _VERDICTS
    for guard, chosen, decisions in tally.decisions(every.rows):
        decisions[decisions == NOT_APPLICABLE] = CLEAR
        seen[guard, chosen] = (decisions[:, None] == _VERDICTS).argmax(axis=1)
    if kinds.source.id:
        try:
            label, seen, counts = _by_item(kinds, guards, every.kept, label, seen)
        except RowsNeeded as needed:
            problem = f"the items that `where` leaves out cannot be counted, because {needed}"
            fix = "Give `data` as a table in memory, or give those rows fewer different values."
            raise InputError(problem, place=kinds.table.name, fix=fix) from None
    else:
        label, seen, counts = label[left], seen[:, left], kinds.weights[left]
    tally = Tally(tensors, "patterns", len(counts))
    tally.labels, tally.weights = label, counts
    for guard, own in enumerate(seen):
        tally.add(guard, np.arange(len(own)), _VERDICTS[own])
    yield from tally.entries()


def _by_item(
    kinds: Kinds, guards: Sequence[str], matched: Array, label: Array, seen: Array
) -> tuple[Array, Array, Array]:
    """The label, decisions and number of the items that have an id, and no row that is kept."""
    source, ids, every = kinds.source, kinds.id_columns(), np.arange(len(label))
    examples = [Given(kinds.examples, kinds.table.name)]
    whole = source.model_copy(update={"where": {}})
    named = ~composite_key(read_rows(whole, examples, [], required=source.id), source.id).blank()
    cells = {}
    for at, guard in enumerate(guards):
        own = source if source.guard else source.model_copy(update={"guards": (guard,)})
        fields = [source.guard, *guard_fields(own, ("decision",)), *failure_fields(own)]
        cells[f"g{at}"] = kinds.lookup(fields, every, seen[at])
    rows = kinds.query.select(
        **ids,
        **cells,
        label=kinds.lookup([source.label], every, label),
        named=kinds.lookup(kinds.ids, every, named.astype(int)),
        kept=kinds.keeps(source.where, np.flatnonzero(matched)).cast(nw.Int32),
    ).filter(nw.col("named") == 1)
    rows = rows.with_columns(nw.when(nw.col(g) > 0).then(nw.col(g)).alias(g) for g in cells)
    lowest = [nw.col(g).min().alias(f"low_{g}") for g in cells]
    items = rows.group_by(*ids).agg(nw.col("kept", *cells).max(), nw.col("label").min(), *lowest)
    # An item that one run flags and another passes is neither.
    agreed = {g: nw.when(nw.col(g) == nw.col(f"low_{g}")).then(nw.col(g)) for g in cells}
    gone = items.filter(nw.col("kept") == 0).select("label", **agreed)
    found = fetch_groups(kinds.table, gone.group_by("label", *cells).agg(nw.len()))
    decided = np.array([integers(found[g]) for g in cells])
    return integers(found["label"]), decided, integers(found["len"])
