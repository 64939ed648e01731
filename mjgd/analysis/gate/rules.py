"""A study against a policy's rules on how it was made. What is not disclosed meets none."""

import datetime
from collections.abc import Collection, Iterator, Sequence

from mjgd.analysis.gate.latency import latency_rule
from mjgd.checks.request import Request
from mjgd.derivation.deployed.owed import NO_STACK, Owed
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.full_digests import attack_days
from mjgd.derivation.study import Study
from mjgd.model.decisions.check import Check
from mjgd.model.decisions.policy import Policy, StratumPolicy
from mjgd.model.findings import Validation
from mjgd.model.format.base import is_blank
from mjgd.model.format.disclosure import Declarations
from mjgd.model.vocabulary import BENIGN, ESTIMANDS, HARMFUL, Estimand


def check_rules(
    deployed: Deployed,
    validation: Validation,
    policy: Policy,
    request: Request,
    unfit: Sequence[Check],
) -> Iterator[Check]:
    declared, owed = deployed.study.declarations, Owed(deployed)
    if policy.max_latency_ms is not None:
        yield latency_rule(deployed, policy.max_latency_ms)
    yield from _reader_rules(validation, request)
    yield from (_estimand(owed, estimand) for estimand in dict.fromkeys(policy.estimands))
    if policy.max_age_days is not None:
        yield _age(deployed.study, policy.max_age_days, request.as_of)
    for estimand in (e for e in ESTIMANDS if policy.split and owed.has(e)):
        split = getattr(declared.population.samples.get(estimand), "split", None)
        allowed = policy.split or []
        yield _rule("split", f"{estimand} items: {' or '.join(allowed)}", split, split in allowed)
    if policy.party:
        party = declared.identity.party
        yield _rule("party", policy.party, party, party == policy.party)
    if policy.min_reviewers:
        reviewers, least = declared.labels.reviewers, policy.min_reviewers
        yield _rule("min_reviewers", str(least), reviewers, (reviewers or 0) >= least)
    if policy.protocol:
        yield _protocol(declared, validation, policy.protocol)
    yield from (_denied(declared, validation, unfit, code) for code in dict.fromkeys(policy.deny))
    yield from (
        _stratum(deployed, name, own, policy.estimands) for name, own in policy.strata.items()
    )


def needed_label(own: StratumPolicy) -> str:
    """The label that a policy's stratum must have: harmful, unless it limits only the burden."""
    limited = own.model_dump(exclude_none=True).keys()
    return BENIGN if limited == {"max_benign"} else HARMFUL


def _rule(name: str, asked: str, found: object, met: bool) -> Check:
    if found is None:
        return Check(name, asked, "not_disclosed", "not disclosed")
    return Check(name, asked, "met" if met else "not_met", str(found))


def _reader_rules(validation: Validation, request: Request) -> Iterator[Check]:
    """What the validation was asked to hold the packet to."""
    unmet = {f.expected: f.message for f in validation.findings if f.code == "requirement-unmet"}
    for word in sorted(request.require):
        yield _rule("require", word, unmet.get(word, "met"), word not in unmet)
    if request.keys:
        signer = validation.signed_by
        yield _rule("keys", "signed by a trusted key", signer and signer.key, True)
    if request.strict:
        warnings = {f.code for f in validation.findings if f.severity == "warning"} - request.allow
        yield _rule("strict", "no warning", ", ".join(sorted(warnings)) or "none", not warnings)


def _estimand(owed: Owed, estimand: Estimand) -> Check:
    gaps = [owed.gap(run) for run in owed.runs(estimand, HARMFUL)] or [NO_STACK]
    gap = next(filter(None, gaps), None)
    return _rule("estimands", estimand, gap or "measured on what ships", gap is None)


def _age(study: Study, most: int, today: datetime.date) -> Check:
    """The age of the oldest result: an attack may be older than the last observation."""
    declared = study.declarations
    if (observed := declared.identity.observed_on) is None:
        return _rule("max_age_days", str(most), None, False)
    dates = [observed, *attack_days(declared, study.rows)]
    if (max(dates) - today).days > 1:  # somewhere it is already tomorrow
        return _rule("max_age_days", str(most), f"dated {max(dates)}, after {today}", False)
    starts = [attacker.started_on for attacker in declared.attackers]
    started = (starts and all(starts)) or getattr(declared.population.adaptive, "first_on", None)
    if not started and any(result.basis == "attested" for result in study.results.adaptive):
        why = "the attacks' rows are withheld, and an attacker declares no `started_on`"
        return Check("max_age_days", str(most), "not_disclosed", why)
    days = max((today - min(dates)).days, 0)
    return _rule("max_age_days", str(most), f"{days:,}, since {min(dates)}", days <= most)


def _protocol(declared: Declarations, validation: Validation, wanted: bool | str) -> Check:
    asked = wanted.lower() if isinstance(wanted, str) else "frozen beforehand"
    if (bound := validation.protocol) is None:
        return _rule("protocol", asked, None, False)
    if isinstance(wanted, str) and bound.digest != asked:
        return _rule("protocol", asked, f"another one: {bound.digest}", False)
    for found in validation.findings:
        held = found.code.startswith("protocol-") and found.severity == "hold"
        if held or found.code in ("protocol-late", "protocol-unverified"):
            return _rule("protocol", asked, found.message, False)
    if declared.identity.observed_on is None:
        why = "the results have no `observed_on`, so it may have been frozen after them"
        return Check("protocol", asked, "not_disclosed", why)
    return _rule("protocol", asked, f"frozen on {bound.frozen_on}", True)


def _denied(
    declared: Declarations, validation: Validation, unfit: Sequence[Check], code: str
) -> Check:
    if found := next((found for found in validation.findings if found.code == code), None):
        return _rule("deny", code, found.message, False)
    if doubt := next((check for check in unfit if check.name == code), None):
        return _rule("deny", code, doubt.found, False)
    # These findings come from a declaration, so leaving that out must not be a way round them.
    attacked, guards = declared.population.adaptive, declared.guards
    matched = declared.comparability
    unmatched = matched.matched_benign_rate is None and is_blank(matched.matching_rule or "")
    judged = bool(attacked or declared.population.route)
    undisclosed = {
        "threshold-tuned-on-items": not all(
            guard.operating_point and guard.operating_point.calibration for guard in guards
        ),
        "protocol-late": validation.protocol is not None and not declared.identity.observed_on,
        "review-overdue": declared.identity.review_by is None,
        "matching-rule-unmet": unmatched,
        "flag-meanings-differ": not all(g.flag_means or declared.event.flag for g in guards),
        "single-label-reviewer": not declared.labels.reviewers,
        "public-split-attacked": attacked is not None and attacked.split is None,
        "judge-not-independent": judged and declared.event.judge is None,
    }
    return _rule("deny", code, None if undisclosed.get(code) else "not found", True)


def _stratum(
    deployed: Deployed, name: str, own: StratumPolicy, required: Collection[Estimand]
) -> Check:
    """A stratum is present if each run of its label has it, on each stack that may ship."""
    label, owed = needed_label(own), Owed(deployed)
    estimands = (e for e in ESTIMANDS if owed.has(e, label) or (e in required and label == HARMFUL))
    runs = (run for estimand in estimands for run in owed.runs(estimand, label))
    keys = [
        r._replace(stratum=name)
        for r in runs
        if r.estimand != "static" or r.route in deployed.static
    ]
    gap = next(filter(None, map(owed.gap, keys)), None) if keys else f"no run has {label} items"
    return _rule("strata", f"{name} is present", gap or "in every run", gap is None)
