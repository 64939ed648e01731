"""The whole items that `where` left out of a table on an engine, as a small pattern table."""

from collections.abc import Sequence
from contextlib import suppress

import narwhals as nw
import numpy as np
import pyarrow as pa

from mjgd.ingest.cells import Array
from mjgd.ingest.declaring.dropped import label_names, label_places, readable_decisions
from mjgd.ingest.engines.kinds import Kinds, fetch_groups, integers
from mjgd.ingest.fields import failure_fields, guard_fields
from mjgd.ingest.mapping.graded import CORRECT, INCORRECT
from mjgd.ingest.mapping.mapped_source import composite_key, required_fields
from mjgd.ingest.mapping.source_rows import Given, Input, read_rows
from mjgd.ingest.values import name_key
from mjgd.model.errors import InputError
from mjgd.model.source import Source
from mjgd.model.vocabulary import CLEAR, FLAG, NOT_APPLICABLE
from mjgd.tensors.arrays import text_array, to_arrow
from mjgd.tensors.loaded import Tensors

# A grade stays one until the item's label is known, which may be on another of its rows.
_VERDICTS: dict[str, tuple[int, ...]] = {
    "not_recorded": (),
    "flag": (FLAG,),
    "clear": (CLEAR, NOT_APPLICABLE),
    "correct": (CORRECT,),
    "incorrect": (INCORRECT,),
}


def left_out_patterns(kinds: Kinds, tensors: Tensors) -> list[tuple[Source, list[Input]]]:
    """A source of those items' patterns, if there are any. Its own filter leaves them all out."""
    source, examples = kinds.source, [Given(kinds.examples, kinds.table.name)]
    whole = source.model_copy(update={"where": {}})
    rows = read_rows(whole, examples, [], required=[*required_fields(source), *source.where])
    guards = [guard.name for guard in tensors.guards]
    names = label_names(tensors.tables["patterns"])
    matched = np.all([rows.matching(*wanted) for wanted in source.where.items()], axis=0)
    label = np.full(rows.count, len(names) - 1)
    with suppress(InputError):  # rows that were left out may hold anything
        label = label_places(rows, source.label, names) if source.label else label
    seen = np.zeros((len(guards), rows.count), np.int64)
    for guard, chosen, decisions in readable_decisions(rows, [*map(name_key, guards)]):
        for verdict, codes in enumerate(_VERDICTS.values()):
            seen[guard, chosen[np.isin(decisions, codes)]] = verdict
    if source.id:
        named = ~composite_key(rows, source.id).blank()
        label, seen, counts = _by_item(kinds, guards, matched, named, label, seen)
    else:
        label, seen, counts = label[~matched], seen[:, ~matched], kinds.weights[~matched]
    words = text_array([*_VERDICTS])
    columns = {guard: words.take(to_arrow(own)) for guard, own in zip(guards, seen, strict=True)}
    columns["@label"] = text_array([name or "" for name in names]).take(to_arrow(label))
    columns["@count"] = to_arrow(counts)
    keys = {"guards": guards, "label": "@label", "count": "@count", "where": {"@count": "none"}}
    patterns = Source.model_validate(keys | {word: word for word in _VERDICTS})
    return [(patterns, [Given(pa.table(columns), kinds.table.name)])] if len(counts) else []


def _by_item(
    kinds: Kinds, guards: Sequence[str], matched: Array, named: Array, label: Array, seen: Array
) -> tuple[Array, Array, Array]:
    """The label, decisions and number of the items that have an id, and no row that is kept."""
    source, ids, every = kinds.source, kinds.id_columns(), np.arange(len(label))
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
