"""Rules on calls, latency and cost. `evidence/operations_review.py` does the recount."""

from collections.abc import Iterator

from mjgd.checks.audit import Audit
from mjgd.derivation.operations import MEASURES
from mjgd.model.findings import Finding, RecipeLine, finding, missing_declaration


def reported_operations(audit: Audit) -> list[Finding]:
    return audit.operations.findings


def measured_operations(audit: Audit) -> Iterator[Finding]:
    """Latency and cost are given, or a reason is."""
    disclosure, told = audit.disclosure, audit.disclosure.operations
    for measure in MEASURES:
        pointer, entries = f"/operations/{measure}", getattr(told, measure)
        if entries is None:
            reason = disclosure.omission(pointer)
            code = "operations-not-measured" if reason else "operations-missing"
            why = f": {reason}" if reason else ", and no reason is given"
            yield finding(code, f"{measure} is left out{why}", pointer=pointer)
        elif all(given := {entry.guard for entry in entries}) and (
            lacking := [guard.name for guard in disclosure.guards if guard.id not in given]
        ):
            message = f"{measure} is left out for {', '.join(lacking)}"
            yield finding("operations-not-measured", message, pointer=pointer)
    if told.cost and told.cost_unit is None:
        line = RecipeLine('cost_unit = "USD"', "[operations]")
        message = "costs are given without their unit"
        yield missing_declaration(message, "/operations/cost_unit", line)


def attested_operations(audit: Audit) -> Iterator[Finding]:
    results = audit.results
    if results.basis == "recomputed" and any(result.attested for result in results.operations):
        message = "the counts are recomputed, but latency or cost rests on the publisher's word"
        yield finding("operations-attested", message, pointer="/operations")
