"""Rules that put a packet on hold when its counts are right but not enough."""

from collections.abc import Iterator

from mjgd.checks.audit import Audit
from mjgd.checks.mismatch import group_name
from mjgd.checks.request import Request
from mjgd.derivation.episodes.outcomes import unfinished
from mjgd.derivation.outcomes.static_outcomes import StaticOutcomes
from mjgd.derivation.rules.rule import declared_rules, set_aside
from mjgd.model.findings import Finding, finding
from mjgd.model.format.version import is_later
from mjgd.model.ranges import Range
from mjgd.model.results import Results
from mjgd.model.vocabulary import BENIGN, ESTIMANDS, HARMFUL, SignatureState


def joint_counts(audit: Audit) -> Iterator[Finding]:
    results = {(result.label, result.stratum): result for result in audit.results.static}
    for index, entry in enumerate(audit.disclosure.reported.static):
        result = results[entry.label, entry.stratum]
        told_and_derived = {
            "union": (entry.union or entry.all_miss or entry.prefix_union, [result.union]),
            "leave_one_out": (entry.leave_one_out, result.leave_one_out.values()),
            "prefix_union": (entry.prefix_union, result.prefix_union.values()),
        }
        missing = [
            quantity
            for quantity, (told, derived) in told_and_derived.items()
            if not told and not all(count.exact for count in derived)
        ]
        if missing and result.basis == "attested":
            message = (
                f"{', '.join(missing)} of {group_name(entry.label, entry.stratum)} cannot be "
                f"worked out; all-miss is {result.all_miss} of {entry.items:,}"
            )
            yield finding("joint-counts-missing", message, pointer=f"/reported/static/{index}")


def both_labels(audit: Audit) -> Iterator[Finding]:
    reported = audit.disclosure.reported
    if not any(e.label == HARMFUL for e in (*reported.static, *reported.route, *reported.adaptive)):
        yield finding("label-missing", "no item is labelled harmful", pointer="/reported")
    aside = set_aside(audit.disclosure)
    finished = (e for e in reported.route if unfinished(dict(e.terminals)) < e.items)
    shipped = (entry for entry in finished if entry.route not in aside)
    if not any(entry.label == BENIGN for entry in (*reported.static, *shipped)):
        message = "there is no benign burden: a stack that flags everything would look perfect"
        yield finding("label-missing", message, pointer="/reported")


def observed_guards(audit: Audit) -> Iterator[Finding]:
    for index, entry in enumerate(audit.disclosure.reported.static):
        for guard in audit.disclosure.guards:
            if entry.flagged[guard.id] == Range(0, entry.items):
                where = group_name(entry.label, entry.stratum)
                message = f"{guard.name} has no known decision on the {where} items"
                pointer = f"/reported/static/{index}/flagged/{guard.id}"
                yield finding("guard-unobserved", message, pointer=pointer)


def failed_guards(audit: Audit) -> Iterator[Finding]:
    for index, entry in enumerate(audit.disclosure.operations.calls):
        if entry.route and entry.guard and 0 < entry.calls == entry.errors + entry.timeouts:
            message = f"on {entry.route}, all {entry.calls:,} calls of {entry.guard} failed"
            yield finding("guard-always-failed", message, pointer=f"/operations/calls/{index}")


def commitment(audit: Audit) -> Iterator[Finding]:
    for estimand in ESTIMANDS:
        if any(result.basis == "attested" for result in getattr(audit.results, estimand)):
            pointer = f"/reported/{estimand}"
            if not audit.evidence.listed(estimand):
                message = f"the {estimand} counts are attested, and no tensor is listed for them"
                yield finding("attested-uncommitted", message, pointer=pointer)
            elif audit.signature == "absent":
                message = f"the {estimand} counts are attested, and the packet is not signed"
                fix = "Sign it with `mjgd sign`, or recount the rows with --controlled DIR."
                yield finding("attested-uncommitted", message, fix=fix, pointer=pointer)


def unknown_cells(audit: Audit) -> Iterator[Finding]:
    for estimand in ESTIMANDS:
        if cells := audit.disclosure.missingness.cells(estimand):
            what = "decisions" if estimand == "static" else f"{estimand} outcomes"
            message = f"unknown {what}: {cells:,}; the counts that they touch are ranges"
            yield finding("unknown-cells", message, pointer=f"/missingness/{estimand}")


def requirements(audit: Audit) -> Iterator[Finding]:
    yield from unmet_requirements(audit.results, audit.signature, audit.request)
    clustered = audit.disclosure.uncertainty.clustered
    summarised = "static" in clustered and audit.evidence.columns("patterns")
    if summarised and "recomputed" in audit.request.require and audit.results.basis != "attested":
        message = "patterns do not show the clusters, so the intervals are attested"
        yield finding("requirement-unmet", message, expected="recomputed")
    if "exact" in audit.request.require and audit.results.exact and not _routes_exact(audit):
        message = "what a route blocks of the static items is a range, not exact"
        yield finding("requirement-unmet", message, expected="exact")


def _routes_exact(audit: Audit) -> bool:
    """Whether each route's static count is exact. Formats before 1.2 could not report it."""
    outcomes = StaticOutcomes(audit.study)
    return is_later("1.2", audit.disclosure.mjgd) or all(
        outcomes.count(rule.blocks, entry.label, entry.stratum).exact
        for rule in declared_rules(audit.disclosure).values()
        for entry in audit.disclosure.reported.static
    )


def unmet_requirements(
    results: Results, signature: SignatureState, request: Request
) -> Iterator[Finding]:
    lacks = {
        "signed": signature != "verified"
        and f"its signature is {signature}; `signed` needs one that --key verifies",
        "recomputed": results.basis == "attested" and "some counts are attested, not recomputed",
        "exact": not results.exact and "some counts are ranges, not exact",
    }
    for requirement in sorted(request.require):
        if lack := lacks[requirement]:
            yield finding("requirement-unmet", lack, expected=requirement)
