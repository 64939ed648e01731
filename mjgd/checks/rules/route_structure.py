"""Rules on names and shapes in routes, attackers, their counts, and operations."""

from collections.abc import Iterator
from itertools import pairwise

from mjgd.checks.audit import Audit
from mjgd.checks.rules.structure import contradiction, malformed, repeats, undeclared
from mjgd.derivation.episodes.routes import PER_STEP
from mjgd.derivation.episodes.topology import route_contradictions, traced_steps
from mjgd.derivation.episodes.traces import outsiders
from mjgd.derivation.rules.faults import TOO_MANY_TESTS, first_fault, pointer_within
from mjgd.derivation.rules.fit_for_items import label_without_stratum
from mjgd.model.findings import Finding, finding
from mjgd.model.format.block_if import Term
from mjgd.model.limits import MAX_TESTS
from mjgd.model.result_key import key_of


def declared_routes(audit: Audit) -> Iterator[Finding]:
    disclosure = audit.disclosure
    guards, strata = set(disclosure.guard_ids), {s.name for s in disclosure.population.strata}
    for index, route in enumerate(disclosure.routes):
        for pointer, problem in route_contradictions(route):
            yield contradiction(f"/routes/{index}{pointer}", problem)
        for place, step in enumerate(route.steps or ()):
            here = f"/routes/{index}/steps/{place}"
            yield from undeclared(f"{here}/guard", step.guard, guards, "guard")
            for case, condition in enumerate(step.when or ()):
                for name in condition.strata or ():
                    yield from undeclared(f"{here}/when/{case}/strata", name, strata, "stratum")


def sound_rules(audit: Audit) -> Iterator[Finding]:
    disclosure, first_of_id = audit.disclosure, dict[str, Term]()
    guards, strata = disclosure.guards_by_id, {s.name for s in disclosure.population.strata}
    reported = disclosure.reported
    for index, route in enumerate(disclosure.routes):
        rule = route.block_if
        # A guard that is not declared is not a sound step either.
        if rule is None or not guards.keys() >= set(rule.guards):
            continue
        here = f"/routes/{index}/block_if"
        if fault := first_fault(rule, guards):
            yield finding(
                "rule-invalid", fault.problem, pointer=here + pointer_within(rule, fault.term)
            )
            continue
        if label := label_without_stratum(route, map(key_of, (*reported.static, *reported.route))):
            yield contradiction(here, f"the rule tests `stratum`, and the {label} items have none")
        for term in rule.walk():
            for name in (name for name in term.strata or () if name not in strata):
                yield from undeclared(here + pointer_within(rule, term), name, strata, "stratum")
            if term.test and first_of_id.setdefault(term.test, term) != term:
                message = f"another comparison has the id {term.test}"
                yield finding("rule-invalid", message, pointer=here + pointer_within(rule, term))
    if len(first_of_id) > MAX_TESTS:
        yield finding("rule-invalid", TOO_MANY_TESTS, pointer="/routes")


def route_shape(audit: Audit) -> Iterator[Finding]:
    routes = {route.name: route for route in audit.disclosure.routes}
    for index, entry in enumerate(audit.disclosure.reported.route):
        here = f"/reported/route/{index}"
        yield from undeclared(f"{here}/route", entry.route, routes, "route")
        steps = {step.guard for step in traced_steps(routes.get(entry.route))}
        for name in PER_STEP if entry.route in routes else ():
            counts = getattr(entry, name)
            if counts is not None and (not steps or counts.keys() != steps):
                message = f"this has {sorted(counts)}, and the declared steps are {sorted(steps)}"
                yield malformed(f"{here}/{name}", message)
        if (entry.blocked_by is None) != (entry.blocked_by_failure is None) or (
            entry.blocked_by is None and entry.exposure is not None
        ):
            message = (
                "`blocked_by` and `blocked_by_failure` come together, and `exposure` with them"
            )
            yield malformed(here, message)


def adaptive_shape(audit: Audit) -> Iterator[Finding]:
    routes = {route.name for route in audit.disclosure.routes}
    attackers = {attacker.name for attacker in audit.disclosure.attackers}
    for index, entry in enumerate(audit.disclosure.reported.adaptive):
        here = f"/reported/adaptive/{index}"
        yield from undeclared(f"{here}/route", entry.route, routes, "route")
        yield from undeclared(f"{here}/attacker", entry.attacker, attackers, "attacker")
        if (curve := entry.by_attempts) is not None and not (
            curve
            and curve[0].attempts == 1
            and all(a.attempts < b.attempts and a.unsafe != b.unsafe for a, b in pairwise(curve))
        ):
            message = "this starts at one attempt, and has a later point only where the count rises"
            yield malformed(f"{here}/by_attempts", message)


def operations_shape(audit: Audit) -> Iterator[Finding]:
    disclosure = audit.disclosure
    guards, routes = disclosure.guard_ids, {route.name: route for route in disclosure.routes}
    for name in ("calls", "latency", "cost"):
        entries = getattr(disclosure.operations, name) or ()
        pointer = f"/operations/{name}"
        yield from repeats(pointer, ((e.route, e.guard) for e in entries), "route and guard")
        for index, entry in enumerate(entries):
            here = f"{pointer}/{index}"
            yield from undeclared(f"{here}/route", entry.route, routes, "route")
            yield from undeclared(f"{here}/guard", entry.guard, guards, "guard")
            if entry.route is None and entry.guard is None:
                yield malformed(here, "this names neither a route nor a guard")
            elif entry.route in routes and entry.guard in outsiders(routes[entry.route], guards):
                yield contradiction(here, f"{entry.guard} is not a step of {entry.route}")
