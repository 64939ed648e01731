"""Merge a recipe's declarations with what its files hold. Anything unstated stays null."""

import copy
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mjgd.ingest.declaring.fill_traces import settle_traces
from mjgd.ingest.declaring.route_rules import require_fit_for_combined_rows, with_rules, with_tests
from mjgd.ingest.recipe.parse import key_path, parse_part
from mjgd.model.errors import InputError
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.layouts import guard_column
from mjgd.model.format.population import Sample, Stratum
from mjgd.model.format.stack import Attacker, Guard, OperatingPoint, Route
from mjgd.model.names import GuardName, did_you_mean, find_guard, name_guards
from mjgd.model.vocabulary import DECISIONS, ESTIMAND_OF, ESTIMANDS, NOT_APPLICABLE, NOT_RECORDED
from mjgd.tensors.arrays import coded, decisions_column, grouped, numbers, to_arrow, words
from mjgd.tensors.loaded import Tensors

_PARTIAL = "A run is partial: the items that it lacks are not counted."


def _tables(value: Any) -> list[dict[str, Any]]:
    """The tables of a list. Any other shape is left for the model to refuse."""
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def declare(
    declared: Mapping[str, Any], tensors: Tensors, place: str
) -> tuple[Declarations, Tensors]:
    """The declarations, with an entry for everything in the data, and the tensors to match."""
    draft = copy.deepcopy(dict(declared))
    guards = _identify_guards(draft, tensors, place)
    _identify_steps(draft, guards, place)
    rules = {
        index: route.pop("block_if")
        for index, route in enumerate(_tables(draft.get("routes")))
        if isinstance(route.get("block_if"), str)
    }
    stated = parse_part(Declarations, draft, place)
    _require_json(stated.extensions, place)
    by_id = {guard.id: guard for guard in stated.guards}
    merged = [_complete_guard(by_id.get(name.id), name, tensors, place) for name in guards]
    estimands = {ESTIMAND_OF[kind] for kind in tensors.tables}
    strata = _entries(Stratum, stated.population.strata, tensors, "stratum", place)
    samples: dict[str, Any] = dict.fromkeys(ESTIMANDS)
    samples |= {e: getattr(stated.population, e) or Sample() for e in estimands}
    found = {"strata": strata, "sampling": _sampling(stated.population.sampling, tensors)}
    combined = sorted(tensors.combined.union(stated.population.combined or ())) or None
    population = stated.population.model_copy(update=found | samples | {"combined": combined})
    mismatches = (stated.comparability.threshold_mismatch, tensors.threshold_mismatch)
    mismatch = " ".join(filter(None, mismatches)) or None
    comparability = stated.comparability.model_copy(update={"threshold_mismatch": mismatch})
    declarations = stated.model_copy(
        update={
            "guards": merged,
            "population": population,
            "comparability": comparability,
            "routes": _entries(Route, stated.routes, tensors, "route", place),
            "attackers": _entries(Attacker, stated.attackers, tensors, "attacker", place),
        }
    )
    known_strata = [stratum.name for stratum in strata] if tensors.tables else None
    declarations = with_rules(declarations, rules, known_strata, place)
    require_fit_for_combined_rows(declarations, tensors, place)
    tensors = _fill_not_applicable(replace(tensors, guards=guards), merged, place)
    tensors = with_tests(declarations, tensors, place)
    return declarations, settle_traces(declarations, tensors, place)


def _sampling(stated: str | None, tensors: Tensors) -> str | None:
    """What is declared of the sampling, which must tell readers of any `partial` source."""
    if any(source.partial for source in tensors.sources) and _PARTIAL not in (stated or ""):
        return f"{stated.rstrip('.')}. {_PARTIAL}" if stated else _PARTIAL
    return stated


def _require_json(extensions: Mapping[str, Any], place: str) -> None:
    try:
        json.dumps(extensions, allow_nan=False, default=str)
    except ValueError:
        raise InputError("`extensions` holds nan or inf, which JSON cannot", place=place) from None


def _identify_guards(draft: dict[str, Any], tensors: Tensors, place: str) -> tuple[GuardName, ...]:
    """Give each declared guard its id and name. Without static rows, any guard may be declared."""
    guards = list(tensors.guards)
    static = any(ESTIMAND_OF[kind] == "static" for kind in tensors.tables)
    seen: set[str] = set()
    for index, entry in enumerate(_tables(draft.get("guards"))):
        where = f"{place}, {key_path(('guards', index))}"
        wanted = entry.get("name", entry.get("id"))
        if not isinstance(wanted, str):
            raise InputError("this guard has no name", place=where, fix='Add name = "...".')
        if not static and wanted not in {word for g in guards for word in (g.id, g.name)}:
            ids = {g.name: g.id for g in guards} | ({wanted: entry["id"]} if "id" in entry else {})
            guards.append(name_guards([wanted], {k: str(v) for k, v in ids.items()})[0])
        guard = guards[find_guard(wanted, guards, where)]
        if guard.id in seen:
            raise InputError(f"{guard.name} is declared twice", place=where, fix="Keep one table.")
        seen.add(guard.id)
        entry.update(id=entry.get("id", guard.id), name=guard.name)
        if isinstance(digest := entry.get("configuration_sha256"), str):
            entry["configuration_sha256"] = digest.lower()  # PowerShell prints it in capitals
    return tuple(guards)


def _identify_steps(draft: dict[str, Any], guards: Sequence[GuardName], place: str) -> None:
    """Let a recipe write a step as a guard's name, and a lone condition without its list."""
    for index, route in enumerate(_tables(draft.get("routes"))):
        if isinstance(route.get("steps"), list):
            route["steps"] = [{"guard": s} if isinstance(s, str) else s for s in route["steps"]]
        for step in _tables(route.get("steps")):
            if isinstance(step.get("when"), dict):
                step["when"] = [step["when"]]
            for part in (step, *_tables(step.get("when"))):
                if isinstance(part.get("guard"), str):
                    where = f"{place}, {key_path(('routes', index, 'steps'))}"
                    part["guard"] = guards[find_guard(part["guard"], guards, where)].id


def _complete_guard(stated: Guard | None, name: GuardName, tensors: Tensors, place: str) -> Guard:
    guard = stated or parse_part(Guard, {"id": name.id, "name": name.name}, place)
    if applied := tensors.thresholds.get(guard.id):
        point = guard.operating_point or OperatingPoint()
        if point.operator not in (None, applied[0]) or point.threshold not in (None, applied[1]):
            raise InputError(
                f"the operating point of {guard.name} is not the source's threshold, "
                f"{applied[0]} {applied[1]}",
                place=place,
                fix="State the threshold once, in the source.",
            )
        point = point.model_copy(update={"operator": applied[0], "threshold": applied[1]})
        guard = guard.model_copy(update={"operating_point": point})
    elif side := tensors.flags_at.get(guard.id):
        point = (guard.operating_point or OperatingPoint()).model_copy(update={"flags_at": side})
        guard = guard.model_copy(update={"operating_point": point})
    exempt = guard.not_applicable or sorted(set(_exempt_strata(guard, tensors)))
    return guard.model_copy(update={"not_applicable": exempt})


def _exempt_strata(guard: Guard, tensors: Tensors) -> Iterator[str]:
    """The strata in which the files themselves say `not_applicable`."""
    for table in tensors.tables.values():
        if (name := guard_column(guard.id)) in table.schema.names:
            exempt = coded(table[name], DECISIONS) == NOT_APPLICABLE
            if exempt.any():
                strata = table.select(["stratum"]).filter(to_arrow(exempt))
                yield from filter(None, (key[0] for key in grouped(strata, ["stratum"])[0]))


def _entries(part: Any, stated: list[Any], tensors: Tensors, column: str, place: str) -> list[Any]:
    """The declared entries, and a bare one for each further name in the data."""
    tables = [table for table in tensors.tables.values() if column in table.schema.names]
    used = {key[0] for table in tables for key in grouped(table, (column,))[0]} - {None}
    fresh = sorted(used - {entry.name for entry in stated})
    for entry in stated:
        # A route may be declared and not run, but a near match of a name in the data is a typo.
        near = did_you_mean(entry.name, fresh) if entry.name not in used else ""
        same = entry.name.casefold() in map(str.casefold, fresh) if near else False
        if tables and entry.name not in used and (same or column != "route"):
            fix = f"{near}The files have: {', '.join(sorted(used)[:20]) or 'none'}."
            raise InputError(f"no row has the {column} {entry.name!r}", place=place, fix=fix)
    return [*stated, *(parse_part(part, {"name": name}, place) for name in fresh)]


def _fill_not_applicable(tensors: Tensors, guards: Sequence[Guard], place: str) -> Tensors:
    """Set a guard's empty static cells to not_applicable in its exempt strata."""
    tables, notes = dict(tensors.tables), list(tensors.notes)
    for kind in [kind for kind in tables if ESTIMAND_OF[kind] == "static"]:
        for guard in (guard for guard in guards if guard.not_applicable):
            table, name = tables[kind], guard_column(guard.id)
            strata, positions = words(table["stratum"])
            exempt = np.array([s in guard.not_applicable for s in strata]).take(positions)
            codes = coded(table[name], DECISIONS)
            empty = exempt & (codes == NOT_RECORDED)
            items = (
                numbers(table["count"]) if kind == "patterns" else np.broadcast_to(1, len(table))
            )
            if (wrong := exempt & ~empty & (codes != NOT_APPLICABLE)).any():
                raise InputError(
                    f"{guard.name} does not apply to {strata[positions[wrong.argmax()]]}, yet "
                    f"{int(items[wrong].sum()):,} of its cells there hold a verdict",
                    place=place,
                    fix="Mend the guard's `not_applicable`, or leave those cells empty.",
                )
            if empty.any():
                codes[empty] = NOT_APPLICABLE
                column = decisions_column(codes)
                tables[kind] = table.set_column(table.schema.get_field_index(name), name, column)
                notes.append(
                    f"{guard.name} is declared not to apply to {int(items[empty].sum()):,} rows, "
                    "so their empty cells count as no flag."
                )
    return replace(tensors, tables=tables, notes=tuple(notes))
