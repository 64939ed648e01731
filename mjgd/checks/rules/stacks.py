"""Rules on the static counts that a packet reports for its routes."""

from collections.abc import Iterator
from dataclasses import replace

from mjgd.checks.audit import Audit
from mjgd.checks.mismatch import group_name, mismatch
from mjgd.checks.rules.structure import malformed, repeats, undeclared
from mjgd.derivation.deployed.calibration import Calibrated
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.outcomes.static_outcomes import StaticOutcomes
from mjgd.derivation.rules.rule import declared_rules, lists_steps
from mjgd.model.findings import Finding, finding

_HERE = "/reported/stacks"


def stack_shape(audit: Audit) -> Iterator[Finding]:
    reported, routes = audit.disclosure.reported, {r.name: r for r in audit.disclosure.routes}
    stacks, groups = reported.stacks or (), {(e.label, e.stratum) for e in reported.static}
    yield from repeats(_HERE, ((e.route, e.label, e.stratum) for e in stacks), "route and group")
    for index, entry in enumerate(stacks):
        yield from undeclared(f"{_HERE}/{index}/route", entry.route, routes, "route")
        if entry.route in routes and not lists_steps(routes[entry.route]):
            yield malformed(
                f"{_HERE}/{index}/route", "this route does not say which guards it runs"
            )
        if (entry.label, entry.stratum) not in groups:
            message = f"no static entry is of {group_name(entry.label, entry.stratum)}"
            yield malformed(f"{_HERE}/{index}", message)


def stack_counts(audit: Audit) -> Iterator[Finding]:
    """Each count is that of the rows, or one that some set of withheld items gives."""
    if not (stacks := audit.disclosure.reported.stacks):
        return
    outcomes = StaticOutcomes(replace(audit.study, stacks=()))
    rules = declared_rules(audit.disclosure)
    for index, entry in enumerate(stacks):
        here, blocks = f"{_HERE}/{index}/blocked", rules[entry.route].blocks
        (result,) = outcomes.parts[entry.label, entry.stratum]
        if result.basis == "recomputed":
            yield from mismatch(
                here, entry.blocked, outcomes.count(blocks, entry.label, entry.stratum)
            )
        elif not outcomes.is_possible(blocks, result, entry.blocked):
            message = (
                f"no set of items with the reported static counts has {entry.blocked} of "
                f"{result.items:,} blocked on the route {entry.route}"
            )
            yield finding("reported-counts-impossible", message, pointer=here)


def calibration(audit: Audit) -> Iterator[Finding]:
    if declared := audit.disclosure.calibration:
        for key, fault in Calibrated(Deployed(audit.study), declared).faults():
            yield finding("calibration-unsound", fault, pointer=f"/calibration/{key}")
