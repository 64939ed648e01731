"""Rules on reported route and adaptive counts, against the rows and the declarations."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from mjgd.checks.audit import Audit
from mjgd.checks.mismatch import group_name, mismatch
from mjgd.checks.rules.static_counts import population_groups, withheld_total
from mjgd.checks.rules.traces import step_cells
from mjgd.derivation.episodes.attacks import rises_of
from mjgd.derivation.episodes.episode_rows import row_key
from mjgd.derivation.episodes.outcomes import from_terminals, unknown_endings
from mjgd.derivation.episodes.routes import PER_STEP
from mjgd.derivation.episodes.topology import traced_steps
from mjgd.derivation.episodes.withheld_traces import Withheld, impossibility
from mjgd.model.findings import Finding, finding
from mjgd.model.format.reported import ReportedAdaptive, ReportedEpisodes, ReportedRoute
from mjgd.model.format.stack import Guard, Route
from mjgd.model.ranges import Range
from mjgd.model.results import AdaptiveResult, RouteResult, plain
from mjgd.model.vocabulary import EPISODE_KINDS, UNKNOWN_TERMINALS


def _less(claimed: Mapping[str, int], seen: Mapping[str, int] | None) -> dict[str, int]:
    return {name: count - (seen[name] if seen else 0) for name, count in claimed.items()}


def _impossible(pointer: str, seen: RouteResult | AdaptiveResult | None, why: str) -> Finding:
    beside = f" beside the {seen.items:,} released rows" if seen else ""
    message = f"no set of withheld episodes gives this{beside}: {why}"
    return finding("reported-counts-impossible", message, pointer=pointer)


def episode_counts(audit: Audit) -> Iterator[Finding]:
    routes = {route.name: route for route in audit.disclosure.routes}
    guards = {guard.id: guard for guard in audit.disclosure.guards}
    # Which step blocked an item means nothing in a trace that breaks its route.
    is_broken = audit.routes.breaches() or any(step_cells(audit))
    for estimand in (e for e in EPISODE_KINDS if e != "route" or not is_broken):
        left, complete = dict(audit.released[estimand]), audit.evidence.complete(estimand)
        for index, entry in enumerate(getattr(audit.disclosure.reported, estimand)):
            here, seen = f"/reported/{estimand}/{index}", left.pop(row_key(entry), None)
            if complete or (seen and entry.items <= seen.items):
                yield from _recount(here, entry, seen)
            elif faults := list(_endings(here, entry, seen, routes[entry.route])):
                yield from faults
            elif isinstance(entry, ReportedRoute):
                yield from _withheld_steps(here, entry, seen, routes[entry.route], guards)
            else:
                yield from _withheld_attempts(here, entry, seen)
        for key, result in left.items():
            who = f"{group_name(*key[-2:])} on {' / '.join(filter(None, key[:-2]))}"
            message = f"the rows hold {result.items:,} items of {who}, and none is reported"
            yield finding("reported-count-mismatch", message, pointer=f"/reported/{estimand}")


def _recount(
    here: str, entry: ReportedEpisodes, seen: RouteResult | AdaptiveResult | None
) -> Iterator[Finding]:
    if seen is None:
        yield from mismatch(f"{here}/items", entry.items, 0)
        return
    for name in ("items", "blocked", "unsafe"):
        yield from mismatch(f"{here}/{name}", getattr(entry, name), getattr(seen, name))
    for end, count in entry.terminals:
        yield from mismatch(f"{here}/terminals/{end}", count, seen.terminals[end])
    for name in PER_STEP:
        for guard, count in (getattr(entry, name, None) or {}).items():
            counted = getattr(seen, name)
            yield from mismatch(f"{here}/{name}/{guard}", count, counted and counted[guard])
    if isinstance(entry, ReportedAdaptive) and isinstance(seen, AdaptiveResult):
        if entry.stopped_short:
            yield from mismatch(f"{here}/stopped_short", entry.stopped_short, seen.stopped_short)
        told, counted = plain(entry.by_attempts), plain(seen.by_attempts)
        if told and counted and len(told) == len(counted):
            for index, pair in enumerate(zip(told, counted, strict=True)):
                yield from mismatch(f"{here}/by_attempts/{index}", *pair)
        elif told:
            points = len(told), len(counted or ())
            yield from mismatch(f"{here}/by_attempts", *points, "as its length, the rows give")


def _endings(
    here: str, entry: ReportedEpisodes, seen: RouteResult | AdaptiveResult | None, route: Route
) -> Iterator[Finding]:
    terminals = dict(entry.terminals)
    fixed = from_terminals(terminals)
    for name in ("items", "blocked", "unsafe"):
        yield from mismatch(
            f"{here}/{name}", getattr(entry, name), fixed[name], "its terminals give"
        )
    for end, count in seen.terminals.items() if seen else ():
        if terminals[end] < count:
            why = f"{count:,} of those end {end}"
            yield _impossible(f"{here}/terminals/{end}", seen, why)
    if route.topology == "none" and terminals["blocked"]:
        yield _impossible(f"{here}/blocked", seen, "an undefended route has nothing to block with")


def _withheld_steps(
    here: str,
    entry: ReportedRoute,
    seen: RouteResult | None,
    route: Route,
    guards: Mapping[str, Guard],
) -> Iterator[Finding]:
    if entry.blocked_by is None:
        exempt = [entry.stratum in guards[s.guard].not_applicable for s in traced_steps(route)]
        if exempt and all(exempt) and entry.terminals.blocked:
            yield _impossible(f"{here}/blocked", seen, "no step applies to this stratum")
        return
    left: dict[str, Any] = {"exposure": None}
    for name in PER_STEP:
        if (claimed := getattr(entry, name)) is not None:
            if seen and getattr(seen, name) is None:
                yield _impossible(f"{here}/{name}", seen, "some of their cells are not recorded")
                return
            left[name] = _less(claimed, getattr(seen, name, None))
            if min(left[name].values()) < 0:
                yield _impossible(f"{here}/{name}", seen, "those alone give more")
                return
    terminals = _less(dict(entry.terminals), seen.terminals if seen else None)
    if why := impossibility(route, guards, Withheld(entry.stratum, terminals, **left)):
        yield _impossible(here, seen, why)


def _withheld_attempts(
    here: str, entry: ReportedAdaptive, seen: AdaptiveResult | None
) -> Iterator[Finding]:
    if short := entry.stopped_short:
        rest = short.less((seen and seen.stopped_short) or Range.of(0))
        ends = _less(dict(entry.terminals), seen.terminals if seen else None)
        if not 0 <= rest.low <= rest.high <= ends["blocked"] + ends["safe"]:
            why = f"{ends['blocked'] + ends['safe']:,} of them end blocked or safe"
            yield _impossible(f"{here}/stopped_short", seen, why)
    if entry.by_attempts is None:
        return
    rises = rises_of(entry.by_attempts, entry.unsafe)
    for at, rise in rises_of(seen.by_attempts, seen.unsafe).items() if seen else ():
        rises[at] = rises.get(at, Range.of(0)) + Range(-rise.low, -rise.high)
    unsafe = entry.unsafe.low - (seen.unsafe.low if seen else 0)
    untimed = unsafe - sum(rise.low for rise in rises.values())
    if (
        any(not 0 <= rise.low <= rise.high for rise in rises.values())
        or entry.by_attempts[-1].unsafe.high != entry.unsafe.high
        or (
            untimed == entry.items - (seen.items if seen else 0) and not (seen and seen.by_attempts)
        )
        or not 0 <= untimed <= rises[1].high - rises[1].low
    ):
        why = f"success by attempts does not rise to the {entry.unsafe} that end unsafe"
        yield _impossible(f"{here}/by_attempts", seen, why)


def attack_bounds(audit: Audit) -> Iterator[Finding]:
    """The reported attempts and versions are within what each attacker declares."""
    attackers = {a.name: (a, set(a.versions or ())) for a in audit.disclosure.attackers}
    for index, entry in enumerate(audit.disclosure.reported.adaptive):
        if entry.attacker is None:
            continue
        here, (attacker, versions) = f"/reported/adaptive/{index}", attackers[entry.attacker]
        most = entry.by_attempts[-1].attempts if entry.by_attempts else 0
        if attacker.budget and most > attacker.budget:
            message = f"this counts up to {most:,} attempts, and the budget is {attacker.budget:,}"
            yield finding("attempts-over-budget", message, pointer=f"{here}/by_attempts")
        if versions and entry.version is not None and entry.version not in versions:
            message = f"{attacker.name} is not declared to have attacked {entry.version!r}"
            yield finding("episode-outside-attack", message, pointer=f"{here}/version")


def episode_totals(audit: Audit) -> Iterator[Finding]:
    """The controlled tensors' row counts and the unknown endings match the results."""
    for estimand in EPISODE_KINDS:
        entries = getattr(audit.disclosure.reported, estimand)
        at_hand = sum(result.items for result in audit.released[estimand].values())
        yield from withheld_total(audit, estimand, sum(e.items for e in entries) - at_hand)
        told = getattr(audit.disclosure.missingness, estimand)
        counted = unknown_endings(dict(entry.terminals) for entry in entries)
        for end in UNKNOWN_TERMINALS:
            counts = told.get(end, 0), counted.get(end, 0)
            yield from mismatch(f"/missingness/{estimand}/{end}", *counts, "the results have")


def episode_population(audit: Audit) -> Iterator[Finding]:
    """The population's item counts are possible, given that routes may share items."""
    for estimand, kind in EPISODE_KINDS.items():
        seen = audit.released[estimand]
        least, most = Counter(audit.items.distinct(kind)), Counter(audit.items.distinct(kind))
        for entry in getattr(audit.disclosure.reported, estimand):
            group, at_hand = (entry.label, entry.stratum), seen.get(row_key(entry))
            least[group] = max(least[group], entry.items)
            most[group] += max(0, entry.items - (at_hand.items if at_hand else 0))
        sample = getattr(audit.disclosure.population, estimand)
        groups = sample.groups if sample else []
        told = {(group.label, group.stratum): group.items for group in groups}
        nearest = {key: max(low, min(told.get(key, 0), most[key])) for key, low in least.items()}
        yield from population_groups(estimand, groups, nearest)
