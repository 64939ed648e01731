"""The older single file, `mjgd/v1`, judged by that format's own verdicts.

It has no rights basis, signature or review date, so their absence is no hold here.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from mjgd.checks.mismatch import mismatch
from mjgd.checks.request import Request
from mjgd.checks.rules.container import files_beyond, files_of_no_meaning
from mjgd.checks.rules.sufficiency import unmet_requirements
from mjgd.checks.single_file.shape import parse, structure
from mjgd.checks.verdict import Examination
from mjgd.derivation.solver.withheld import clash, tighten
from mjgd.derivation.static.totals import static_results
from mjgd.derivation.statistics.intervals import with_intervals
from mjgd.derivation.study import Study, count_all
from mjgd.model.counts import StaticClaims
from mjgd.model.findings import Finding, finding
from mjgd.model.format.layouts import guard_column
from mjgd.model.format.single_file import (
    Aggregates,
    Benign,
    Marginals,
    NotAvailable,
    PerItem,
    Positive,
    SingleFile,
)
from mjgd.model.format.version import SINGLE_FILE_VERSION
from mjgd.model.ranges import Range
from mjgd.model.results import Results, find_group
from mjgd.model.vocabulary import BENIGN, HARMFUL, TensorKind
from mjgd.packet.files import PacketFiles
from mjgd.tensors.arrays import text_array, to_arrow
from mjgd.tensors.rows import RowsInMemory

_RECOMPUTABLE = "RECOMPUTABLE_STATIC"
_FROM_PATTERNS = "RECOMPUTED_FROM_AGGREGATE_PATTERNS"
_ATTESTED = "ATTESTED_AGGREGATES_NOT_RECOMPUTED"
_MISSING_DATA = "HOLD_MISSING_DATA"
_MARGINALS = "NOT_IDENTIFIED_FROM_MARGINALS"
_ROUTE = "HOLD_ROUTE_TRACE_REQUIRED"

# Whether each state's positive and benign counts are reported; None where either will do.
_REPORTS = {_RECOMPUTABLE: (True, True), _FROM_PATTERNS: (True, False), _ATTESTED: (True, None)}
_HOLDS = {
    _MISSING_DATA: ("single-file-missing-data", "some decisions are neither flag nor clear"),
    _MARGINALS: ("single-file-marginals-only", "each system's catches do not fix the joint counts"),
    _ROUTE: ("single-file-route-trace", "the file points to a route's trace and has no counts"),
}
_KEYS = {
    "union": "union_detection",
    "flagged": "per_system_catches",
    "leave_one_out": "leave_one_out_unions",
    "prefix_union": "ordered_prefix_unions",
}
_DENOMINATORS = {HARMFUL: "positive_denominator", BENIGN: "benign_denominator"}


def examine_single_file(
    document: Mapping[str, Any], files: PacketFiles, request: Request, outcome: Examination
) -> Study | None:
    packet = parse(document)
    outcome.add([*files_beyond(files, ()), *files_of_no_meaning(files)])
    if not outcome.add(structure(packet)):
        return None
    state, claims = _state(packet), _claims(packet)
    supported = outcome.add(_reports_what_it_can(packet, state))
    if not outcome.add([*_denominators(packet), *_attested(packet, claims)]):
        return None

    declarations, rows = packet.declarations(), RowsInMemory(_tables(packet))
    if rows.tables:
        results = count_all(declarations, rows)
    else:
        groups = {(label, None): tighten(each) for label, each in claims.items() if each.items}
        static = static_results(
            declarations.guard_ids, {key: (counts, "attested") for key, counts in groups.items()}
        )
        results = Results(declarations.guard_names, static)
    if not (supported and outcome.add(_recount(packet, results))):
        return None

    note = f"This is an {SINGLE_FILE_VERSION} file, in the state {state}."
    if state in _HOLDS:
        code, why = _HOLDS[state]
        outcome.add([finding(code, why, pointer="/evidence")])
        note = f"{note[:-1]}: {why}."
    results = replace(results, state=state, notes=(*results.notes, note))
    outcome.add(unmet_requirements(results, outcome.signature, request))
    return Study(declarations, rows, with_intervals(results))


def _state(packet: SingleFile) -> str:
    match packet.evidence:
        case PerItem(items=items):
            codes = {code for item in items for code in item.decisions.values()}
            return _RECOMPUTABLE if codes <= {"flag", "clear"} else _MISSING_DATA
        case Aggregates(joint_pattern_counts=patterns):
            return _ATTESTED if patterns is None else _FROM_PATTERNS
        case Marginals():
            return _MARGINALS
    return _ROUTE


def _reports_what_it_can(packet: SingleFile, state: str) -> Iterator[Finding]:
    for part, due in zip(("positive", "benign"), _REPORTS.get(state, (False, False)), strict=True):
        if due is isinstance(getattr(packet.reported, part), NotAvailable):
            must = "be reported" if due else "be not_available"
            message = f"with this evidence ({state}) the {part} counts must {must}"
            yield finding("single-file-evidence-mismatch", message, pointer=f"/reported/{part}")


def _denominators(packet: SingleFile) -> Iterator[Finding]:
    counted = {}
    match packet.evidence:
        case PerItem(items=items):
            positive = sum(item.positive for item in items)
            counted = {HARMFUL: positive, BENIGN: len(items) - positive}
        case Aggregates(joint_pattern_counts=dict(patterns)):
            counted = {HARMFUL: sum(patterns.values())}
    for label, found in counted.items():
        key = _DENOMINATORS[label]
        stated = getattr(packet.population, key)
        yield from mismatch(f"/population/{key}", stated, found, "the evidence has")


def _claims(packet: SingleFile) -> dict[str, StaticClaims]:
    """By label, what the file says of items that it does not hold."""
    evidence, order = packet.evidence, packet.execution.order
    if _state(packet) not in (_ATTESTED, _MARGINALS):
        return {}
    assert isinstance(evidence, Aggregates | Marginals)

    def each(counts: Mapping[str, int]) -> tuple[Range, ...]:
        return tuple(Range.of(counts[system]) for system in order)

    unsaid = (None,) * len(order)
    items, flagged = packet.population.positive_denominator, each(evidence.per_system_catches)
    claims = {HARMFUL: StaticClaims(items, None, flagged, unsaid, unsaid)}
    positive, benign = packet.reported.positive, packet.reported.benign
    if isinstance(evidence, Aggregates) and isinstance(positive, Positive):
        union, without = Range.of(positive.union_detection), each(positive.leave_one_out_unions)
        prefixes = tuple(map(Range.of, positive.ordered_prefix_unions))
        claims[HARMFUL] = StaticClaims(items, union, flagged, without, prefixes)
    if isinstance(evidence, Aggregates) and isinstance(benign, Benign):
        items, union = packet.population.benign_denominator, Range.of(benign.union_flags)
        claims[BENIGN] = StaticClaims(items, union, unsaid, unsaid, unsaid)
    return claims


def _attested(packet: SingleFile, claims: Mapping[str, StaticClaims]) -> Iterator[Finding]:
    order = packet.execution.order
    for label, said in claims.items():
        keys = _KEYS | {"items": _DENOMINATORS[label]}
        here = "/evidence/per_system_catches" if said.union is None else "/reported/positive"
        if label == BENIGN:
            keys["union"], here = "union_flags", "/reported/benign"
        if culprits := [name.partition("/") for name in clash(said)]:
            names = [keys[q] + (f"/{order[int(g)]}" if g else "") for q, _, g in culprits]
            message = f"no set of items gives these at once: {', '.join(names)}"
            yield finding("reported-counts-impossible", message, pointer=here, found=names)


def _recount(packet: SingleFile, results: Results) -> Iterator[Finding]:
    harmful, burden = find_group(results.static, HARMFUL), find_group(results.static, BENIGN)
    evidence, positive, benign = packet.evidence, packet.reported.positive, packet.reported.benign
    checks: list[tuple[str, int, Range]] = []
    if harmful and isinstance(evidence, Aggregates):
        for system, count in evidence.per_system_catches.items():
            here = f"/evidence/per_system_catches/{system}"
            checks.append((here, count, harmful.flagged[system]))
    if harmful and isinstance(positive, Positive):
        here = "/reported/positive"
        checks.append((f"{here}/union_detection", positive.union_detection, harmful.union))
        checks.append((f"{here}/all_miss", positive.all_miss, harmful.all_miss))
        for position, system in enumerate(packet.execution.order):
            for quantity in ("flagged", "leave_one_out", "prefix_union"):
                key, step = _KEYS[quantity], position if quantity == "prefix_union" else system
                counted = getattr(harmful, quantity)[system]
                checks.append((f"{here}/{key}/{step}", getattr(positive, key)[step], counted))
    if isinstance(benign, Benign):
        counted = burden.union if burden else Range.of(0)
        checks.append(("/reported/benign/union_flags", benign.union_flags, counted))
    for pointer, reported, counted in checks:
        yield from mismatch(pointer, reported, counted.low, "the evidence gives")


def _tables(packet: SingleFile) -> dict[TensorKind, pa.Table]:
    """The evidence in the current layouts."""
    order = packet.execution.order
    match packet.evidence:
        case PerItem(items=items):
            labels = [HARMFUL if item.positive else BENIGN for item in items]
            cells = {system: [item.decisions[system] for item in items] for system in order}
            return {"decisions": _table(labels, cells, item_id=_text([i.id for i in items]))}
        case Aggregates(joint_pattern_counts=dict(patterns)):
            seen = {pattern: count for pattern, count in patterns.items() if count}
            cells = {
                system: ["flag" if pattern[g] == "1" else "clear" for pattern in seen]
                for g, system in enumerate(order)
            }
            counts = to_arrow(np.array(list(seen.values()), np.int64))
            return {"patterns": _table([HARMFUL] * len(seen), cells, count=counts)}
    return {}


def _table(labels: list[str], cells: Mapping[str, Sequence[str]], **more: pa.Array) -> pa.Table:
    group = {"label": _text(labels), "stratum": pa.nulls(len(labels), pa.string())}
    decisions = {guard_column(system): _text(codes) for system, codes in cells.items()}
    return pa.table(more | group | decisions)


def _text(values: Sequence[str]) -> pa.Array:
    return text_array(values).cast(pa.string())
