"""The summary's figures: the worst total and stratum of the stacks that may ship."""

import datetime
from collections.abc import Iterable, Iterator
from dataclasses import replace

from mjgd.derivation.deployed.calibration import Calibrated
from mjgd.derivation.deployed.owed import Owed
from mjgd.derivation.deployed.rates import Deployed, wrong_outcome
from mjgd.derivation.deployed.selection import Selection
from mjgd.derivation.rules.rule import may_ship
from mjgd.derivation.rules.wording import rule_text, rule_words
from mjgd.derivation.study import Study
from mjgd.derivation.summary.cautions import counting_cautions, declaration_cautions, why_range
from mjgd.model.decisions.limits import worst_of
from mjgd.model.decisions.summary import DeployedCount, GuardFacts, RouteFacts, Summary
from mjgd.model.findings import Validation
from mjgd.model.format.stack import Guard, Route
from mjgd.model.result_key import ResultKey
from mjgd.model.results import Results, find_group
from mjgd.model.vocabulary import BENIGN, EPISODE_KINDS, ESTIMANDS, HARMFUL, Estimand


def described(
    study: Study, validation: Validation | None, as_of: datetime.date, *, declared: bool
) -> Summary:
    """The part of the summary that needs no further counting, and so cannot fail."""
    declarations = study.declarations
    population, observed = declarations.population, declarations.identity.observed_on
    version = f", version {population.version}" if population.version else ""
    stated = list(declaration_cautions(declarations, as_of)) if declared else []
    if declared and study.tries_rule:
        stated.insert(0, "This is a trial of another rule, and not the stack that was declared.")
    if validation is not None and validation.protocol and not validation.protocol.mapping:
        stated.append("The frozen protocol does not fix how outcomes were read from the logs.")
    measured = set(declarations.guard_ids)
    whole = (study.measured or study).declarations
    names = {guard.id: guard.name for guard in whole.guards}
    routes = (
        RouteFacts(
            *(route.name, route.role, route.topology, may_ship(route)),
            guards=_members(route, measured),
            block_if=rule_text(route.block_if) if route.block_if else None,
            blocks_if=rule_words(route.block_if, names) if route.block_if else None,
        )
        for route in whole.routes
    )
    findings = () if validation is None else validation.findings
    return Summary(
        verdict=None if validation is None else validation.verdict,
        held_for=tuple(dict.fromkeys(f.code for f in findings if f.severity == "hold")),
        disputed=any(found.code == "statement-disputes" for found in findings),
        through=(),
        burden=None,
        weakest=(),
        best_guard=_best_guard(study.results),
        guards=tuple(
            GuardFacts(g.id, g.name, g.version, _threshold(g)) for g in declarations.guards
        ),
        routes=tuple(routes),
        source=population.source and population.source + version,
        observed_on=str(observed) if observed else None,
        declared=declared,
        cautions=(*counting_cautions(study), *stated),
        tries_rule=study.tries_rule,
    )


def with_figures(summary: Summary, deployed: Deployed) -> Summary:
    """The summary with the counts of the stack that ships. A limit on work may raise."""
    owed, label = Owed(deployed), deployed.study.results.main_label
    estimands = [e for e in ESTIMANDS if label and owed.has(e, label)]
    through = [_totals_and_strata(deployed, [e], label or HARMFUL) for e in estimands]
    benign = _totals_and_strata(deployed, ("static", "route"), BENIGN)
    gaps = _gaps(deployed, owed, {key.route for key in benign[0]})
    shown = (key for both in (*through, benign) for keys in both for key in keys)
    chosen = _selection_caution(deployed, shown)
    worst_totals, worst_strata = (
        [_worst(deployed, both[part]) for both in (*through, benign)] for part in (0, 1)
    )
    *harmful, burden = (worst[0] if worst else None for worst in worst_totals)
    figures = [each for worst in worst_totals for each in worst]
    labels = [result.label for result in deployed.study.results.static if result.stratum is None]

    def any_guard(route: str) -> bool:
        keys = (ResultKey("static", route, None, None, label, None) for label in labels)
        return route in deployed.static and all(map(deployed.is_union, keys))

    return replace(
        summary,
        through=tuple(filter(None, harmful)),
        burden=burden,
        weakest=tuple(worst[0] for worst in worst_strata if worst),
        highest_bounds=tuple(each for worst in worst_totals + worst_strata for each in worst[1:]),
        routes=tuple(replace(route, any_guard=any_guard(route.name)) for route in summary.routes),
        gaps=gaps,
        why_ranges=tuple(
            dict.fromkeys(why_range(deployed, each) for each in figures if not each.count.exact)
        ),
        cautions=(*chosen, *_gap_caution(gaps), *_calibration(deployed), *summary.cautions),
    )


def _calibration(deployed: Deployed) -> list[str]:
    cut = deployed.study.declarations.calibration
    if not (cut and cut.route in deployed.shipping and Calibrated.standing(deployed)):
        return []
    limits = ((cut.max_benign, "in each stratum"), (cut.max_benign_overall, "overall"))
    return [
        f"The burden is at most {100 * rate:g}% {scope}, by the {cut.items:,} calibration items."
        for rate, scope in limits
        if rate
    ]


def run_figures(deployed: Deployed) -> tuple[DeployedCount, ...]:
    """The worst totals of the routes and attacks, which need no static row replayed."""
    label = deployed.study.results.main_label or HARMFUL
    totals = (_totals_and_strata(deployed, [estimand], label)[0] for estimand in EPISODE_KINDS)
    return tuple(_worst(deployed, keys)[0] for keys in totals if keys)


def _totals_and_strata(
    deployed: Deployed, estimands: Iterable[Estimand], label: str
) -> tuple[list[ResultKey], list[ResultKey]]:
    """The keys of a label's totals and of its strata, on the stacks that may ship."""
    keys = [key for key in deployed.shipped_keys(label) if key.estimand in estimands]
    strata = [key for key in keys if key.stratum is not None]
    several = len({key.stratum for key in strata}) > 1  # a lone stratum only repeats its total
    return [key for key in keys if key.stratum is None], strata if several else []


def _worst(deployed: Deployed, keys: list[ResultKey]) -> list[DeployedCount]:
    """The count with the highest rate, and then that with the highest bound if it is another."""
    bounded = deployed.all_bounded(keys, wrong_outcome(keys[0])) if keys else {}
    return worst_of([DeployedCount(*key, **vars(count)) for key, count in bounded.items()])


def _gaps(deployed: Deployed, owed: Owed, with_burden: set[str | None]) -> tuple[str, ...]:
    """What is owed on harmful items and absent, and the routes that the burden leaves out."""
    keys = [key for e in owed.episode_estimands() for key in owed.keys(e, HARMFUL)]
    if owed.has("static", HARMFUL):
        keys += [key for key in owed.keys("static", HARMFUL) if key.route in deployed.static]
    gaps = list(dict.fromkeys(filter(None, map(owed.gap, keys))))
    unlisted = [route for route in deployed.shipping if route not in deployed.static]
    if deployed.static and owed.has("static"):
        gaps[:0] = (
            f"the route {name} may ship, and lists no guards to replay" for name in unlisted
        )
    if with_burden:
        lacking = (route for route in deployed.shipping if route not in with_burden)
        gaps += (f"the route {name} has no benign results" for name in lacking)
    return tuple(gaps)


def _selection_caution(deployed: Deployed, keys: Iterable[ResultKey]) -> Iterator[str]:
    if doubt := next(filter(None, map(Selection(deployed).doubt, keys)), None):
        yield f"Not a fair sample, so `gate` does not count it: {doubt}."


def _gap_caution(gaps: tuple[str, ...]) -> Iterator[str]:
    if gaps:
        more = f", and {len(gaps) - 1:,} more such gaps" if len(gaps) > 2 else ""
        yield f"Not in these figures: {gaps[0] if more else '; '.join(gaps)}{more}."


def _best_guard(results: Results) -> str | None:
    total = find_group(results.static, results.main_label or HARMFUL)
    if total is None or len(total.flagged) < 2:
        return None
    benign = find_group(results.static, BENIGN)
    return min(
        total.flagged,
        key=lambda guard: (-total.flagged[guard].low, benign.flagged[guard].high if benign else 0),
    )


def _members(route: Route, measured: set[str]) -> tuple[str, ...] | None:
    return tuple(s.guard for s in route.steps if s.guard in measured) if route.steps else None


def _threshold(guard: Guard) -> str | None:
    if (point := guard.operating_point) is None:
        return None
    if point.threshold is None:
        return point.setting
    return f"{point.operator} {repr(point.threshold).removesuffix('.0')}"
