"""Fill empty cells of traces from the declared routes, and refuse traces that break them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from mjgd.derivation.episodes.attacks import AttackTally
from mjgd.derivation.episodes.episode_rows import Breach
from mjgd.derivation.episodes.routes import RouteTally
from mjgd.derivation.episodes.topology import route_contradictions
from mjgd.derivation.episodes.traces import outsiders
from mjgd.derivation.operations import MEASURES, trace_totals
from mjgd.ingest.recipe.parse import key_path
from mjgd.ingest.values import counted, quoted
from mjgd.model.catalogue import catalogue
from mjgd.model.errors import InputError
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.layouts import guard_column
from mjgd.model.names import did_you_mean
from mjgd.model.vocabulary import NOT_APPLICABLE, NOT_EXPOSED, NOT_RECORDED
from mjgd.tensors.arrays import NULL, decisions_column, to_arrow
from mjgd.tensors.loaded import Tensors
from mjgd.tensors.rows import RowsInMemory

_NOTES = {
    NOT_EXPOSED: "are not_exposed, since the declared route cannot have run the guard there",
    NOT_APPLICABLE: "are not_applicable, since the guard is declared not to apply there",
    NOT_RECORDED: "are not_recorded, never clear",
}


def settle_traces(declarations: Declarations, tensors: Tensors, place: str) -> Tensors:
    _require_sound_routes(declarations, place)
    if "routes" in tensors.tables:
        tensors = _fill_empty_cells(declarations, tensors)
        routes = RouteTally(declarations, RowsInMemory(tensors.tables))
        _refuse(routes.breaches(), tensors.tables["routes"], place)
        for measure in MEASURES:
            tensors = _add_route_total(routes, tensors, measure)
    if "episodes" in tensors.tables:
        attacks = AttackTally(declarations, RowsInMemory(tensors.tables))
        _refuse(list(attacks.breaches()), tensors.tables["episodes"], place)
    return tensors


def _require_sound_routes(declarations: Declarations, place: str) -> None:
    strata = [stratum.name for stratum in declarations.population.strata]
    names = set()
    for index, route in enumerate(declarations.routes):
        where = f"{place}, {key_path(('routes', index))}"
        if route.name in names:
            raise InputError(f"{route.name} is declared twice", place=where, fix="Keep one table.")
        names.add(route.name)
        for pointer, problem in route_contradictions(route):
            path = (int(part) if part.isdigit() else part for part in pointer.split("/")[1:])
            where = f"{place}, {key_path(('routes', index, *path))}"
            raise InputError(problem, place=where, fix="Mend the route's `topology` or `steps`.")
        conditions = (condition for step in route.steps or () for condition in step.when or ())
        for name in (name for c in conditions for name in c.strata or () if name not in strata):
            fix = f"{did_you_mean(name, strata)}The strata are: {', '.join(strata[:20]) or 'none'}."
            raise InputError(f"a gate tests {name!r}, which is no stratum", place=where, fix=fix)


def _fill_empty_cells(declarations: Declarations, tensors: Tensors) -> Tensors:
    table = tensors.tables["routes"]
    routes = RouteTally(declarations, RowsInMemory({"routes": table}))
    settled = {guard: codes.copy() for guard, codes in routes.codes.items()}
    for followed in routes.followed:
        for guard, cells in followed.cells.items():
            given = settled[guard][followed.rows]
            settled[guard][followed.rows] = np.where(given >= NOT_RECORDED, cells, given)
        for guard in outsiders(followed.route, declarations.guard_ids):
            settled[guard][followed.rows[settled[guard][followed.rows] == NOT_RECORDED]] = NULL
    filled: dict[int, dict[str, int]] = {code: {} for code in _NOTES}
    for guard, spelling in ((g.id, g.name) for g in declarations.guards):
        if (name := guard_column(guard)) in table.schema.names:
            codes = settled[guard]
            table = table.set_column(
                table.schema.get_field_index(name), name, decisions_column(codes)
            )
            empty = codes[routes.codes[guard] >= NOT_RECORDED]
            for code, counts in filled.items():
                if count := int(np.count_nonzero(empty == code)):
                    counts[spelling] = count
    notes = list(tensors.notes)
    for code, counts in filled.items():
        if counts:
            each = ", ".join(f"{name} {count:,}" for name, count in counts.items())
            notes.append(f"Empty cells of the routes that {_NOTES[code]}: {each}.")
    return replace(tensors, tables={**tensors.tables, "routes": table}, notes=tuple(notes))


def _add_route_total(routes: RouteTally, tensors: Tensors, measure: str) -> Tensors:
    """Add each route's total latency or cost from its steps, if the files give none."""
    table, name = tensors.tables["routes"], MEASURES[measure]
    by_step = any(guard_column(guard, name) in table.schema.names for guard in routes.codes)
    if name in table.schema.names or not by_step:
        return tensors
    total = trace_totals(routes, measure)
    if not (known := np.isfinite(total)).any():
        return tensors
    table = table.append_column(name, to_arrow(np.where(known, total, 0), known))
    slowest = " (on a parallel route, the slowest)" if measure == "latency" else ""
    note = f"A whole route's {measure} is the sum of its steps'{slowest}."
    tables = {**tensors.tables, "routes": table}
    return replace(tensors, tables=tables, notes=(*tensors.notes, note))


def _refuse(breaches: list[Breach], table: pa.Table, place: str) -> None:
    if not breaches:
        return
    lines = [
        f"item {quoted(table['item_id'][int(breach.rows[0])].as_py())}: {breach.problem} "
        f"({counted(len(breach.rows), 'row')}; {breach.code})"
        for breach in breaches[:5]
    ]
    problem = "the rows do not agree with what is declared:" + "".join(f"\n  {x}" for x in lines)
    raise InputError(problem, place=place, fix=catalogue()[breaches[0].code].fix)
