"""Read a source's files into rows, check that its fields are there, and apply `where`."""

from collections.abc import Callable, Sequence, Set
from dataclasses import replace

import numpy as np

from mjgd.ingest.cells import Array, Cells, first, group_rows
from mjgd.ingest.doubts import refuse
from mjgd.ingest.fields import (
    FILE,
    REPEAT,
    exact_fields,
    failure_fields,
    guard_fields,
    named_fields,
)
from mjgd.ingest.formats.base import Batch
from mjgd.ingest.json_path import is_json_path, several
from mjgd.ingest.mapping.source_rows import (
    AllRows,
    ExactValues,
    Input,
    SourceRows,
    constant_fields,
    open_input,
)
from mjgd.ingest.paths import AbsentFileError
from mjgd.ingest.values import (
    Spellings,
    quoted,
    some_quoted,
)
from mjgd.model.errors import InputError
from mjgd.model.limits import check_time
from mjgd.model.names import did_you_mean
from mjgd.model.source import Source
from mjgd.model.vocabulary import DECISIONS

_EXAMPLES = 10


def read_rows(
    source: Source,
    inputs: Sequence[Input],
    notes: list[str],
    *,
    required: Sequence[str],
    optional: Sequence[str] = (),
    surveyed: Set[str] = frozenset(),
    watch: Callable[[Sequence[str]], Sequence[str]] | None = None,
    keep_all: bool = False,
) -> SourceRows:
    """A required field must be in some file; where another lacks it, its cells are empty.

    `watch` picks, from a file's fields, those to read as well for what they may show.
    `keep_all` also keeps the required and watched fields of every row, as `all_rows`.
    """
    required = [name for name in dict.fromkeys([*required, *source.where]) if name != REPEAT]
    wanted = list(dict.fromkeys([*required, *optional]))
    files, batches, watched = [], [], set[str]()
    for given in inputs:
        check_time()
        files.append(file := open_input(given, source, wanted, notes))
        own = watch if watch and not file.reader.harness else None
        more = [*own(file.reader.fields())] if own else []
        batches.append(file.read(wanted, surveyed, more))
        # An `error` is often written only where there was one, which may be far into the file.
        met = own(file.reader.fields_met()) if own else ()
        if late := [name for name in met if name not in (*wanted, *more)]:
            batches[-1].cells.update(file.reader.read(late).cells)
            more += late
        watched.update(more)
    batch = Batch.concat(batches)
    rows = SourceRows(source, files, batch.cells, batch.rows, notes)
    if not rows.count:
        raise AbsentFileError("there are no rows", place=rows.name, fix="Give a file with results.")
    _check_empty_files(rows)
    for name in required:
        lacking = [file.reader.name for file in files if name not in file.has and file.rows]
        if name not in rows.cells:
            fields = rows.fields()
            fix = f"{did_you_mean(name, fields)}The fields are {some_quoted(fields, 30)}."
            raise InputError(f"there is no field {quoted(name)}", place=rows.name, fix=fix)
        if lacking:
            _check_absent_field(rows, name, lacking)
    paths = [name for name in required if is_json_path(name)]
    for path in paths:
        _require_some_value(rows, path)
    every = {name: rows.cells[name] for name in {*required, *watched} & {*rows.cells} if keep_all}
    unfiltered = replace(rows, cells=every, notes=[])
    matched = _apply_where(rows)
    if keep_all:
        rows.all_rows = AllRows(unfiltered, matched, rows.mask(), np.zeros_like(matched))
    for path in (path for path in paths if path in exact_fields(source)):
        _require_one_value(rows, path)
    return rows


def _check_empty_files(rows: SourceRows) -> None:
    """Refuse a file with no rows if a guard, label or other name in its path would vanish."""
    source, filled = rows.source, [file for file in rows.files if file.rows]
    named = [name for name in exact_fields(source) if name != FILE and name not in source.where]
    for file in (file for file in rows.files if not file.rows):
        rows.notes.append(f"{file.reader.name} has no rows.")
        for name, value in constant_fields(named, file.constants).items():
            others = (constant_fields([name], other.constants).get(name) for other in filled)
            if not source.partial and value not in others:
                problem = f"it has no rows, so nothing has {name} = {quoted(value)}"
                fix = "Run it again, or to count the other files, add partial = true (--partial)."
                refuse(rows.notes, problem, place=file.reader.name, fix=fix)


def _check_absent_field(rows: SourceRows, name: str, files: Sequence[str]) -> None:
    """A field that only some files have is empty in the others, where that makes it unknown."""
    source, problem = rows.source, f"no field {quoted(name)} in {some_quoted(files, 3)}"
    is_verdict = source.guard and name in guard_fields(source, ("decision",))
    if name in source.cluster or (is_verdict and "" in (*source.flag, *source.clear)):
        fix = "Give those files a [[source]] of their own, with the field that they have for it."
        refuse(rows.notes, f"there is {problem}", place=rows.name, fix=fix)
    else:
        rows.notes.append(f"There is {problem}.")


def _require_some_value(rows: SourceRows, path: str) -> None:
    """A JSONPath that never selects anything may be misspelt, unless no value has a meaning."""
    source = rows.source
    if rows.cells[path].blank().all():
        problem = f"{quoted(path)} selects nothing in any row"
        is_listed = any("" in getattr(source, code) for code in DECISIONS)
        if not (path in failure_fields(source) or (is_listed and path in guard_fields(source))):
            fix = f"Names in JSONPath are exact. The fields are {some_quoted(rows.fields(), 30)}."
            raise InputError(problem, place=rows.name, fix=fix)
        rows.notes.append(f"{rows.name}: {problem}. Check its spelling.")


def _require_one_value(rows: SourceRows, path: str) -> None:
    cells = rows.cells[path]
    if (row := first(cells.apply(lambda text: len(several(text)) > 1, bool))) is not None:
        problem = f"{quoted(path)} selects several values: {some_quoted(several(cells[row]), 5)}"
        raise InputError(problem, place=rows.place(row), fix="Only a verdict may. Narrow the path.")


def _apply_where(rows: SourceRows) -> Array:
    """Returns the mask of the rows that match, before any are chosen by `@repeat`."""
    source = rows.source
    for name in source.where.keys() - {REPEAT}:
        for value in () if isinstance(source.where[name], ExactValues) else source.where[name]:
            if len(source.where[name]) > 1 and not rows.matching(name, [value]).any():
                rows.notes.append(f"{rows.name}: no row has {name} = {quoted(value)}.")
    for name in source.where:
        if name != REPEAT:
            _filter(rows, name)
    matched = rows.mask()
    number_repeats(rows)
    if REPEAT in source.where:
        _filter(rows, REPEAT)
    return matched


def _filter(rows: SourceRows, name: str) -> None:
    values = rows.source.where[name]
    mask = rows.matching(name, values)
    if not mask.any():
        found = rows.cells[name].in_order()
        near = did_you_mean(values[0], found[:1000]) if values else ""
        wanted = f"among {some_quoted(values)}" if values[1:] else f"= {some_quoted(values)}"
        problem = f"`where` leaves no rows: none has {name} {wanted}"
        raise InputError(
            problem, place=rows.name, fix=f"{near}Its values are {some_quoted(found)}."
        )
    places = [rows.locate(int(r)) for side in (mask, ~mask) for r in side.nonzero()[0][:_EXAMPLES]]
    by_file = ((name, f, {row for file, row in places if file is f}) for f in rows.files)
    rows.examples = [*rows.examples, *(entry for entry in by_file if entry[2])]
    rows.keep(mask)


def number_repeats(rows: SourceRows, last: Array | None = None) -> None:
    """Add `@repeat` if it is used: how many earlier rows have the same item, guard and run.

    The rows in the mask `last` are numbered after the others.
    """
    source = rows.source
    if REPEAT not in (*named_fields(source), *guard_fields(source)):
        return
    keys = [rows.cells[name].distinct().codes for name in source.id if name != REPEAT]
    for name in (source.guard, source.route, source.attacker, source.version):
        if name in rows.cells:
            keys.append(rows.cells[name].rename(Spellings()).codes)
    groups, _ = group_rows(keys or [np.zeros(rows.count, np.int8)])
    order = np.argsort(groups if last is None else 2 * groups + last, kind="stable")
    ordered = groups[order]
    earlier = np.empty(rows.count, np.int32)
    earlier[order] = np.arange(rows.count) - np.searchsorted(ordered, ordered)
    rows.cells[REPEAT] = Cells.numbering(earlier)
