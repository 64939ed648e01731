"""Read users' files and frames into tensors: map each source, join them, build the tables."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mjgd.ingest.cells import Array
from mjgd.ingest.declaring.dropped import dropped_items, row_ids
from mjgd.ingest.declaring.dropped_episodes import dropped_episodes
from mjgd.ingest.declaring.filters import count_filters
from mjgd.ingest.declaring.route_rules import rows_needed_by
from mjgd.ingest.doubts import refuse
from mjgd.ingest.engines.counting import as_input, count_or_load, on_engines
from mjgd.ingest.fields import has_outcomes, is_positional
from mjgd.ingest.joining.combine import combine_rows
from mjgd.ingest.joining.items import Items, join_items
from mjgd.ingest.joining.labels import unmapped_label
from mjgd.ingest.joining.tables import TensorBuilder
from mjgd.ingest.mapping.graded import require_resolved
from mjgd.ingest.mapping.mapped_source import MappedSource, read_source, required_fields
from mjgd.ingest.mapping.opening import OpenSource, open_recipe, open_source, source_files
from mjgd.ingest.mapping.own_verdict_notes import own_verdict_notes
from mjgd.ingest.mapping.presets import guessed_keys, open_logs
from mjgd.ingest.mapping.source_rows import AllRows, Given, Input, open_input
from mjgd.ingest.paths import FoundFile, locate
from mjgd.ingest.values import (
    Spellings,
    counted,
    matcher,
    name_key,
    quoted,
    shell_line,
    some_quoted,
)
from mjgd.model.errors import InputError
from mjgd.model.format.layouts import LAYOUTS
from mjgd.model.limits import MAX_GUARDS, MAX_NAME_LENGTH
from mjgd.model.names import GuardName, did_you_mean, name_guards
from mjgd.model.recipe import Recipe
from mjgd.model.source import Source, UntunedSource, parse_source
from mjgd.model.vocabulary import STATIC_KINDS, Operator, TensorKind
from mjgd.tensors.loaded import Tensors, shown_column


@dataclass(frozen=True)
class Reading:
    """Sources that were each read once, and joined."""

    sources: Sequence[MappedSource]
    items: Items
    tensors: Tensors


def read_sources(
    opened: Sequence[OpenSource],
    notes: list[str],
    declared: Mapping[str, str | None] = {},
    withhold: Mapping[str, Sequence[str]] = {},
    *,
    check_joins: bool = True,
    share: bool = True,
    shown: Sequence[str] = (),
) -> Reading:
    """`declared` has each declared guard's name, with any id.

    Without `share`, each source's filter is counted as if no other source read its rows, as in
    formats 1.0 and 1.1. `shown` fields become further columns.
    """
    complete = [one.source for one in opened]
    notes += [note for one in opened for note in one.notes]
    _check_kinds(complete)
    keep_all = any(source.where for source in complete)
    mapped = count_or_load(opened, notes, [*withhold, *shown]) or [
        read_source(one, notes, [*withhold, *shown], keep_all=keep_all) for one in opened
    ]
    guards = _guard_names(mapped, declared)
    _check_unlisted_guards(mapped, notes)
    items = join_items(mapped, notes, check=check_joins)
    for m in (m for m in mapped if m.source.correct or m.source.incorrect):
        labels = items.columns["label"].take(m.items)
        for column in m.guard_columns:
            require_resolved(m.rows, column.rows, column.decisions, labels)
    combined = {
        name_key(guard)
        for m in mapped
        if m.source.combine
        for guard in combine_rows(m, len(items.ids), notes)
    }
    withheld = _withheld_items(mapped, items, withhold, notes) if withhold else None
    tables, own_verdicts = {}, None
    for kind in LAYOUTS:
        own = [m for m in mapped if m.source.kind == kind]
        # A source with only labels adds them to routes and episodes, and makes no tensor.
        if own and (kind != "decisions" or any(m.guard_columns for m in own)):
            builder = TensorBuilder(kind, own, items, notes)
            tables[kind] = builder.build(guards, withheld)
            for field in shown:
                column = builder.further_column(field, _having(mapped, field, "to show"))
                tables[kind] = tables[kind].append_column(shown_column(field), column)
            own_verdicts = builder.own_verdicts() if kind == "decisions" else own_verdicts
    thresholds, mismatches, flags_at = _thresholds(mapped, guards)
    tensors = Tensors(
        guards,
        tables,
        ids_are_positions=any(is_positional(m.source) for m in mapped),
        lacks_ids=any(
            is_positional(m.source) and "id" not in m.stated.model_fields_set for m in mapped
        ),
        thresholds=thresholds,
        threshold_mismatch=" ".join(mismatches) or None,
        flags_at=flags_at,
        sources=tuple(complete),
        files=tuple(f.path for one in opened for f in one.inputs if isinstance(f, FoundFile)),
        filters=count_filters(mapped, share=share) if keep_all else (),
        own_verdicts=own_verdicts,
        combined=frozenset(guard.id for guard in guards if name_key(guard.name) in combined),
    )
    if keep_all:
        tensors = _with_dropped(
            tensors, [m.all_rows for m in mapped], opened[0].inputs, share=share
        )
    notes += [*mismatches, *own_verdict_notes(tensors)]
    return Reading(mapped, items, replace(tensors, notes=tuple(dict.fromkeys(notes))))


def _with_dropped(
    tensors: Tensors, sources: Sequence[AllRows], first: Sequence[Input], *, share: bool
) -> Tensors:
    if all(every.kept.all() for every in sources):
        return tensors
    rows: dict[TensorKind, pa.Table] = {}
    if kinds := next((table.kinds for table in on_engines(first) if table.kinds), None):
        from mjgd.ingest.engines.dropped import dropped_on_engine

        tallies = [dropped_on_engine(kinds, sources[0], tensors)]
    else:
        ids = row_ids(sources, share=share)
        tallies = list(dropped_items(sources, ids, tensors, share=share))
        for kind in tensors.tables.keys() - {*STATIC_KINDS}:
            if episodes := dropped_episodes(sources, ids, tensors, kind):
                rows[kind] = episodes
    for tally in (tally for tally in tallies if tally.kind in STATIC_KINDS):
        rows["patterns"] = tally.patterns()
    entries = tuple(entry for tally in tallies for entry in tally.entries())
    return replace(tensors, dropped=entries, dropped_rows=rows)


def read_recipe_sources(
    recipe: Recipe, withhold: Mapping[str, Sequence[str]] = {}, shown: Sequence[str] = ()
) -> Tensors:
    notes: list[str] = []
    inputs = [source_files(source, recipe.path.parent, notes) for source in recipe.sources]
    opened = open_recipe(recipe, inputs)
    return read_sources(opened, notes, recipe.guards, withhold, shown=shown).tensors


def read_given(
    given: Sequence[Any],
    mapping: Mapping[str, object],
    *,
    untuned: bool = False,
    rules: Sequence[object] = (),
    shown: Sequence[str] | None = None,
) -> Tensors:
    """Read paths, patterns and frames as one source with the keys in `mapping`.

    Where it does not name the guards, the rest is guessed if nothing is ambiguous. With
    `untuned`, scores need no threshold.
    """
    notes: list[str] = []
    rows_needed = rows_needed_by(rules) if shown is None else "each item is to be listed"
    inputs = given_inputs(given, notes, rows_needed)
    stated = parse_source(mapping, "the mapping", partial=True)
    sources: list[tuple[Source, Sequence[Input]]]
    if logs := open_logs(stated, inputs):
        for key, field in guessed_keys(stated, logs).items():
            stated = stated.model_copy(update={key: field})
            notes.append(f"Read {logs[0].name} as {shell_line([f'--{key}', field])}")
        sources = [(stated, logs)]
    elif stated.guards or stated.tensor or (stated.guard and stated.decision and stated.id):
        sources = [(_with_label(stated, inputs[0], notes), inputs)]
    else:
        from mjgd.ingest.guess.command import sure_sources

        for table in on_engines(inputs):
            table.load("the mapping is guessed from them", notes)
        sources = sure_sources(inputs, stated, notes, next(iter(rules), None), untuned=untuned)
    if untuned:
        sources = [(UntunedSource.of(source), own) for source, own in sources]
    opened = [open_source(source, own, "the mapping") for source, own in sources]
    return read_sources(opened, notes, shown=shown or ()).tensors


def given_inputs(
    given: Sequence[Any], notes: list[str], rows_needed: str | None = None
) -> list[Input]:
    paths = [os.fspath(one) for one in given if isinstance(one, str | os.PathLike)]
    frames = [one for one in given if not isinstance(one, str | os.PathLike)]
    names = [f"table {n}" if len(given) > 1 else "the table" for n in range(1, len(frames) + 1)]
    return [
        *locate(paths, Path(), notes),
        *map(partial(as_input, rows_needed=rows_needed), frames, names),
    ]


def _check_unlisted_guards(sources: Sequence[MappedSource], notes: list[str]) -> None:
    """Name the guards whose rows `guards` left out, unless another source reads them there."""
    for rows in (mapped.rows for mapped in sources if mapped.rows.unlisted):
        alike = (other for other in sources if other.rows.name == rows.name)
        read = {name_key(column.guard) for other in alike for column in other.guard_columns}
        if left := {name: n for name, n in rows.unlisted.items() if name_key(name) not in read}:
            size = counted(sum(left.values()), "row")
            notes.append(f"{rows.name}: left out the verdicts of {some_quoted(left)} ({size}).")
            if rows.unlisted_items and not rows.source.partial:
                problem = f"no row of {counted(rows.unlisted_items, 'item')} is of a listed guard"
                fix = (
                    f"To leave those out, list the guards in `where` too, as {rows.source.guard}. "
                )
                fix += "If their calls are missing, add partial = true (--partial)."
                refuse(notes, problem, place=rows.name, fix=fix)


def _with_label(source: Source, given: Input, notes: list[str]) -> Source:
    """Without a recipe, a field named `label` is the label. A pipe cannot be opened to see."""
    if "label" in {*source.model_fields_set, *source.set}:
        return source
    if tables := on_engines([given]):
        fields = tables[0].names
    elif isinstance(given, Given) or given.path.is_file() or given.path.is_dir():
        fields = open_input(given, source, required_fields(source), []).fields()
    else:
        return source
    if not (field := unmapped_label(source, fields)):
        return source
    notes.append(f"Read {given.name} as {shell_line(['--label', field])}")
    return source.model_copy(update={"label": field})


def _check_kinds(sources: Sequence[Source]) -> None:
    kinds = {source.kind for source in sources}
    judged = any(s.kind == "decisions" and has_outcomes(s) for s in sources)
    if {"patterns", "decisions"} <= kinds and (judged or len(kinds) == 2):
        problem = "a pattern table cannot be joined with rows of items: it has no ids"
        raise InputError(problem, fix="Give every static source a `count`, or none.")
    if kinds <= {"decisions"} and not judged:
        fix = "Name a field for each guard in `guards`, or name `guard` and `decision`. "
        fix += "A harness's log needs neither, but is known only if it starts as it was written."
        raise InputError("no source names a guard", fix=fix)


def _guard_names(
    mapped: Sequence[MappedSource], declared: Mapping[str, str | None]
) -> tuple[GuardName, ...]:
    spell = Spellings()
    for name in (*declared, *(g for m in mapped for g in m.source.guards)):
        spell(name)
    names = list(dict.fromkeys(spell(c.guard) for m in mapped for c in m.guard_columns))
    if len(names) > MAX_GUARDS:
        problem = f"there are {len(names)} guards, and a packet holds at most {MAX_GUARDS}"
        raise InputError(problem, fix="Choose among them with `guards`.")
    for name in names:
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            fix = f"A guard's name has 1 to {MAX_NAME_LENGTH} characters."
            raise InputError(f"{quoted(name)} cannot name a guard", fix=fix)
    return name_guards(names, {spell(name): stated for name, stated in declared.items() if stated})


def _thresholds(
    mapped: Sequence[MappedSource], guards: Sequence[GuardName]
) -> tuple[dict[str, tuple[Operator, float]], list[str], dict[str, str]]:
    """Each guard's one threshold; or, if it has several, a sentence and the side that flags."""
    thresholds, mismatches, flags_at = {}, [], {}
    columns = [column for m in mapped for column in m.guard_columns]
    for guard in guards:
        own = (c for c in columns if name_key(c.guard) == name_key(guard.name))
        stated = {column.threshold for column in own if column.threshold}
        if len(stated) > 1:
            each = " and ".join(sorted(f"{sign} {value}" for sign, value in stated))
            mismatches.append(f"Sources give {quoted(guard.name)} different thresholds: {each}.")
            if len(sides := {"high" if ">" in sign else "low" for sign, _ in stated}) == 1:
                flags_at[guard.id] = sides.pop()
        elif stated:
            operator, value = stated.pop()
            thresholds[guard.id] = (operator, float(value))
    return thresholds, mismatches, flags_at


def _having(mapped: Sequence[MappedSource], field: str, needed_for: str) -> list[MappedSource]:
    """The sources that have a further field. It is an error that none does, if it is needed."""
    having = [m for m in mapped if field in m.further_fields]
    if needed_for and not having:
        fields = list(dict.fromkeys(name for m in mapped for name in m.rows.fields()))
        near = did_you_mean(field, [*fields, "label", "stratum"])
        fix = f"{near}The fields are {some_quoted(fields, 30)}."
        raise InputError(f"there is no field {quoted(field)} {needed_for}", fix=fix)
    return having


def _withheld_items(
    mapped: Sequence[MappedSource],
    items: Items,
    withhold: Mapping[str, Sequence[str]],
    notes: list[str],
) -> Array:
    """A mask of the items to withhold. An unmatched value is an error, lest a typo leak rows."""
    size = len(items.ids)
    withheld = np.zeros(size, bool)
    for field, values in withhold.items():
        own_column = name_key(field) in ("label", "stratum")
        having = _having(mapped, field, "" if own_column else "to withhold by")
        columns = [(m.further_fields[field], m.items) for m in having]
        if own_column:
            columns.append((items.columns[name_key(field)], np.arange(size)))
        for value in [values] if isinstance(values, str) else values or [""]:
            matched = [own[cells.apply(matcher([str(value)]), bool)] for cells, own in columns]
            if not any(map(len, matched)):
                found = dict.fromkeys(text for cells, _ in columns for text in cells.in_order())
                near = did_you_mean(str(value), list(found)[:1000])
                fix = f"{near}Its values are {some_quoted(found)}."
                raise InputError(f"no item to withhold has {field} = {value!r}", fix=fix)
            withheld[np.concatenate(matched)] = True
        marked = withheld.copy()
        for cells, own in columns:
            marked[own[~cells.blank()]] = True
        withheld = items.with_same_id(withheld)  # it may be the same prompt
        marked |= withheld
        if unmarked := int((~marked).sum()):
            notes.append(f"Items with no {quoted(field)} are not withheld: {unmarked:,} of them.")
    return withheld
