"""Which guards a source has, and which of its rows are each guard's."""

from collections.abc import Callable, Iterator, Sequence
from itertools import repeat

import numpy as np

from mjgd.ingest.cells import Array, Cells, first, group_rows
from mjgd.ingest.fields import MEASURES, REPEAT, field_for, guard_fields, is_route_level
from mjgd.ingest.mapping.source_rows import SourceRows
from mjgd.ingest.recipe.toml_text import toml
from mjgd.ingest.values import (
    Spellings,
    counted,
    find_field,
    is_missing,
    name_key,
    quoted,
    some_quoted,
)
from mjgd.model.errors import InputError
from mjgd.model.limits import MAX_GUARDS
from mjgd.model.names import did_you_mean
from mjgd.tensors.arrays import split, used_codes


def keep_guards(rows: SourceRows, withhold: Sequence[str]) -> dict[str, Array | slice]:
    """Each guard's rows, in the guards' order. Static rows of other guards are left out."""
    source = rows.source
    if not source.guard:
        _check_guard_keys(rows, list(source.guards), rows.fields)
        return {g: rows.having(field_for(source, "decision", g) or g) for g in source.guards}
    spell = Spellings()
    for guard in source.guards:
        spell(guard)
    for text in rows.cells[source.guard].in_order():
        spell(text)
    names = rows.cells[source.guard].rename(spell)
    if source.kind == "decisions" and (unnamed := names.blank()).any():
        _note_unnamed(rows, unnamed)
    found = [name for name in names.in_order() if name]
    kept = [spell(guard) for guard in source.guards] or found
    for guard in kept[: MAX_GUARDS + 1]:
        if guard not in found:
            fix = f"{did_you_mean(guard, found)}{quoted(source.guard)} holds {some_quoted(found)}."
            raise InputError(f"no row is of the guard {quoted(guard)}", place=rows.name, fix=fix)
    if len(kept) > MAX_GUARDS:
        problem = f"{quoted(source.guard)} names {len(kept):,} guards; the most is {MAX_GUARDS}"
        raise InputError(problem, place=rows.name, fix="Choose among them with `guards`.")
    _check_guard_keys(rows, kept, lambda: found)
    if others := [name for name in found if name not in kept]:
        sizes = dict(zip(names.values(), np.bincount(names.codes, rows.weights()), strict=False))
        rows.unlisted = {name: int(sizes[name]) for name in others}
        if source.kind == "decisions":
            mask = names.apply(kept.__contains__, bool) | names.blank()
            leave_out_others(rows, mask, withhold)
            names = names.take(mask)
    return {guard: np.flatnonzero(names.equals(guard)).astype(np.int32) for guard in kept}


def rows_by_guard(rows: SourceRows) -> Iterator[tuple[str, Array]]:
    """Each guard of a source with its rows. Nothing is checked, so they may be unfiltered."""
    source = rows.source
    if not source.guard:
        yield from zip(source.guards, repeat(np.arange(rows.count)))
        return
    names = rows.cells[source.guard].rename(name_key)
    found = dict(zip(names.values(), split(names.codes, len(names.texts)), strict=True))
    for name in source.guards or rows.cells[source.guard].in_order():
        yield name, found.get(name_key(name), np.zeros(0, int))


def _note_unnamed(rows: SourceRows, unnamed: Array) -> None:
    """Note rows with no guard, whose items still count. Refuse any that has a verdict."""
    for field in guard_fields(rows.source, ("decision",)):
        if (row := first(unnamed & ~rows.cells[field].apply(is_missing, bool))) is not None:
            fix = f"Fill it in, or leave such rows out: where = {toml({rows.source.guard: '*'})}."
            raise InputError("this row names no guard", place=rows.place(row), fix=fix)
    alone = counted(rows.total(unnamed), "row")
    rows.notes.append(f"{rows.name}: {alone} named an item, and no guard or verdict.")


def leave_out_others(rows: SourceRows, kept: Array, withhold: Sequence[str] = ()) -> None:
    """Keep some rows, first copying to them any label, stratum or withhold value they lack."""
    source = rows.source
    keys = [rows.cells[key].distinct().codes for key in source.id if key != REPEAT]
    items, count = group_rows(keys or [np.zeros(rows.count, np.int8)])
    rows.unlisted_items = count - int(used_codes(items[kept], count).sum())
    for name in (n for n in (source.label, source.stratum, *withhold) if n and n in rows.cells):
        blank = rows.cells[name].blank()
        if (blank & kept).any() and name not in source.id:
            cells = rows.cells[name].distinct()
            items, count = group_rows([rows.cells[key].distinct().codes for key in source.id])
            low, high = np.full(count, len(cells.texts)), np.full(count, -1)
            np.minimum.at(low, items[~blank], cells.codes[~blank])
            np.maximum.at(high, items[~blank], cells.codes[~blank])
            agreed = blank & (low == high)[items]
            rows.cells[name] = Cells(cells.texts, np.where(agreed, low[items], cells.codes))
    rows.keep(kept)


def _check_guard_keys(
    rows: SourceRows, guards: list[str], present: Callable[[], list[str]]
) -> None:
    source = rows.source
    if len({name_key(guard) for guard in source.guards}) < len(source.guards):
        raise InputError("`guards` names a guard twice", place=rows.name, fix="Name each once.")
    for key in ("decision", "threshold", *MEASURES):
        stated = getattr(source, key)
        if isinstance(stated, dict):
            lacking = [guard for guard in guards if not find_field(guard, list(stated))]
            for name in stated:
                if lacking and not (find_field(name, guards) or find_field(name, present())):
                    fix = f"{did_you_mean(name, lacking)}The guards are {some_quoted(guards)}."
                    problem = f"`{key}` names {quoted(name)}, which is not a guard"
                    raise InputError(problem, place=rows.name, fix=fix)
        elif stated and key in MEASURES and len(guards) > 1 and not source.guard:
            if "{guard}" in stated or is_route_level(source, key):
                continue
            problem = f"`{key}` names one field for {len(guards)} guards"
            fix = f'Write it as "{{guard}}_{key}", or as a table by guard name.'
            raise InputError(problem, place=rows.name, fix=fix)
