"""From a validated packet, limits and a policy to the outcome of `gate`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from mjgd.analysis.gate.hypotheses import hypotheses
from mjgd.analysis.gate.limits import check_limit
from mjgd.analysis.gate.result import Gate
from mjgd.analysis.gate.rules import check_rules, needed_label
from mjgd.checks.request import Request
from mjgd.derivation.deployed.fitness import fitness
from mjgd.derivation.deployed.owed import protocol_limits
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.rules.rule import set_aside
from mjgd.derivation.statistics.intervals import BOOTSTRAP_ATTESTED, population_notes
from mjgd.derivation.study import Study
from mjgd.model.catalogue.fitness import FITNESS_CODES
from mjgd.model.decisions.check import Check
from mjgd.model.decisions.limits import CAPS, Limit, LimitCheck
from mjgd.model.decisions.policy import Policy
from mjgd.model.findings import Validation
from mjgd.model.format.population import Population
from mjgd.model.results import find_group
from mjgd.model.statistics import CONFIDENCE
from mjgd.model.vocabulary import BENIGN, HARMFUL
from mjgd.render.text.numbers import stated


def check_limits(
    deployed: Deployed, limits: Sequence[Limit], policy: Policy | None
) -> tuple[LimitCheck, ...]:
    estimands = policy.estimands if policy else []
    strata = policy.strata if policy else {}
    critical = [name for name, own in strata.items() if needed_label(own) == HARMFUL]
    return tuple(
        check_limit(deployed, limit, estimands=estimands, critical=critical) for limit in limits
    )


def decide(
    study: Study,
    validation: Validation,
    request: Request,
    limits: Sequence[Limit],
    policy: Policy | None,
    *,
    allow_hold: bool,
) -> Gate:
    deployed = Deployed(study)
    checks = check_limits(deployed, limits, policy)
    unfit = fitness(deployed, validation, limits=limits, allow=request.allow)
    rules = tuple(check_rules(deployed, validation, policy, request, unfit)) if policy else ()
    holds = tuple(_holds(validation, request, allow_hold=allow_hold))
    outcome: Literal["pass", "fail", "hold"] = "hold"
    if all(check.passed for check in holds):
        met, fit = (all(c.passed for c in part) for part in ((*checks, *rules), unfit))
        outcome = "fail" if not met else "pass" if fit else "hold"
    return Gate(
        passed=outcome == "pass",
        outcome=outcome,
        level=CONFIDENCE,
        limits=checks,
        hypotheses=tuple(hypotheses(deployed)),
        notes=tuple(_notes(deployed, validation, checks)),
        validation=validation,
        rules=rules,
        obligations=tuple(each for check in checks for each in check.obligations),
        other_labels={
            label: items
            for label, items in study.results.items_by_label.items()
            if label not in (HARMFUL, BENIGN, getattr(study.declarations.calibration, "label", ""))
        },
        left_out=tuple(_left_out(study.declarations.population)),
        fitness=unfit,
        holds=tuple(check for check in holds if check.name not in FITNESS_CODES),
    )


def finding_checks(validation: Validation) -> Iterator[Check]:
    """A check for each code of an error or a hold."""
    grave = [found for found in validation.findings if found.severity != "warning"]
    for code in dict.fromkeys(found.code for found in grave):
        first, *others = (found for found in grave if found.code == code)
        said = f"{first.message}, at {first.pointer}" if first.pointer else first.message
        said += f"; and {len(others):,} more" if others else ""
        yield Check(code, f"no {code}", "not_met", said)


def _holds(validation: Validation, request: Request, *, allow_hold: bool) -> Iterator[Check]:
    """`allow_hold` waives neither what the reader requires, nor unfit evidence."""
    for check in finding_checks(validation):
        waived = allow_hold and check.name not in ("requirement-unmet", *FITNESS_CODES)
        yield replace(check, status="waived") if waived or check.name in request.allow else check


def _left_out(population: Population) -> Iterator[str]:
    for group in population.dropped or ():
        missed = f", of which no guard flags {group.all_miss}" if group.all_miss is not None else ""
        what = " ".join(filter(None, [group.estimand, group.label, "items"]))
        yield f"{group.items:,} {what} by a filter{missed if group.label == HARMFUL else ''}"
    # A route or an attack can lose an item's row while another keeps the item.
    counted = {group.estimand for group in population.dropped} & {"static"}
    for each in population.filters:
        if each.rows_left_out and each.estimand not in counted:
            yield f"{each.rows_left_out:,} of {each.rows_read:,} {each.estimand} rows by a filter"
    yield from (f"{cut.items:,} items as {cut.reason!r}" for cut in population.exclusions)


def _notes(
    deployed: Deployed, validation: Validation, checks: Sequence[LimitCheck]
) -> Iterator[str]:
    """What the packet holds that no limit was held against, and what weakens those that were."""
    for found in validation.findings:
        if found.code == "statement-disputes":
            yield f"{found.message.capitalize()}. `mjgd validate` shows the reason."
    study, judged = deployed.study, [each for check in checks for each in check.obligations]
    for limit in protocol_limits(study.declarations):
        if all(c.name != limit.name or c.rate > limit.rate for c in checks if c.stratum is None):
            yield f"Your {limit.name} replaces the protocol's stricter one, {stated(limit.rate)}."
    yield from (note for note in study.results.notes if note != BOOTSTRAP_ATTESTED)
    if any(
        o.evidence and o.evidence.basis == "attested" and o.estimand in deployed.clustered
        for o in judged
    ):
        yield BOOTSTRAP_ATTESTED
    for each in judged:
        samples = (study.declarations.population.samples.get(e) for e in (each.estimand, "static"))
        groups = (
            find_group(sample.groups, each.label, each.stratum) for sample in samples if sample
        )
        most = max((group.items for group in groups if group), default=0)
        if each.evidence and each.evidence.items < most:
            yield (
                f"Not every run has all the items: one on {each.route} has {each.evidence.items:,} "
                f"of {most:,} {each.label} ones. Only rows can show a choice of easy ones."
            )
            break
    if aside := set_aside(study.declarations):
        yield f"Ablations and undefended routes are not gated: {', '.join(sorted(aside))}."
    for rule in deployed.static.values() if any(o.estimand == "static" for o in judged) else ():
        unused = [g.name for g in study.declarations.guards if g.id not in rule.guard_ids]
        if listed := ", ".join(unused):
            yield f"The route {rule.route} gets no credit for guards it does not run: {listed}."
    run = any(key.route and key.label == HARMFUL for key in deployed.results)
    if checks and all(check.name != "max_unsafe" for check in checks) and run:
        yield "No limit was held against what got through on routes or under attack: --max-unsafe."
    named = {stratum.name for stratum in study.declarations.population.strata}
    pooled = {name for name, cap in CAPS.items() if cap.pooled}
    for name in dict.fromkeys(c.name for c in checks if c.stratum is None and c.name not in pooled):
        own = [each for each in judged if each.name == name]
        elsewhere = {key.stratum for key in deployed.results if own and key.label == own[0].label}
        unjudged = (named & elsewhere) - {each.stratum for each in own}
        if names := sorted(stratum for stratum in unjudged if stratum):
            yield f"{name} says nothing of strata that lack its results: {', '.join(names)}."
    yield from population_notes(study.declarations)
