"""What a route does on the held-out items, counted through its `Rule` as `derive` counts it."""

import keyword
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mjgd.analysis.tune.affordable import is_refuted, limited_figure
from mjgd.analysis.tune.alarms import number
from mjgd.analysis.tune.result import Choice, Gain, HeaviestStratum
from mjgd.analysis.tune.scores import Scores
from mjgd.analysis.tune.split import Burden
from mjgd.analysis.tune.text import spending_words
from mjgd.derivation.choosing.orders import Orders
from mjgd.derivation.choosing.simulation import simulate
from mjgd.derivation.deployed.calibration import refutations, static_keys
from mjgd.derivation.deployed.rates import Deployed, Quantity
from mjgd.derivation.operations import MEASURES
from mjgd.derivation.rules.rule import may_ship
from mjgd.derivation.rules.wording import rule_text
from mjgd.derivation.statistics.paired import sign_flip
from mjgd.model.format.block_if import Term
from mjgd.model.format.stack import Guard, Route, Step
from mjgd.model.ranges import Range
from mjgd.model.selection import WeakestStratum
from mjgd.model.statistics import CONFIDENCE, Interval
from mjgd.model.vocabulary import BENIGN, FLAG, HARMFUL
from mjgd.render.text.numbers import stated

_MOST_TIMED = 50_000


class Tuned(NamedTuple):
    """A route, and its guards with their new thresholds."""

    route: Route
    guards: Sequence[Guard]


def pasteable(rule: Term, guards: Sequence[Guard]) -> str:
    """The rule's text. A guard goes by its id with `_` for `-`, or by name if that id is a hash."""
    words = [guard.id.replace("-", "_") for guard in guards]
    spelt = {
        guard.id: word if guard.name.lower().startswith(word[0]) else guard.name
        for guard, word in zip(guards, words, strict=True)
        if words.count(word) == 1 and not keyword.iskeyword(word)
    }
    return rule_text(rule, spelt)


def _wrong(
    deployed: Deployed, route: str, label: str, wrong: Quantity
) -> tuple[Range, Interval, tuple[str, int, Range] | None]:
    """The items of a label that a route gets wrong, their interval, and the worst stratum's."""
    total, *strata = static_keys(deployed, route, label)
    each = [
        (key.stratum or "", result.items, deployed.count(key, wrong))
        for key in strata
        if (result := deployed.result(key))
    ]
    interval, _ = deployed.intervals([total], wrong, deployed.study.interval_settings)[total]
    worst = max(each, key=lambda entry: entry[2].high / entry[1], default=None)
    return deployed.count(total, wrong), interval, worst


def choice_of(deployed: Deployed, route: Route, burden: Burden) -> Choice:
    guards, every = deployed.rules[route.name].guards, deployed.study.declarations.guards
    points = {guard.id: point for guard in guards if (point := guard.operating_point)}
    missed, on_missed, weakest = _wrong(deployed, route.name, HARMFUL, "missed")
    blocked, on_blocked, heaviest = _wrong(deployed, route.name, BENIGN, "blocked")
    refuted = [
        f"flags {found.count} of {found.items:,} held-out benign items"
        f"{f' in {key.stratum}' * bool(key.stratum)}, which refutes the limit of {stated(limit)}"
        for key, found, limit in refutations(deployed, route.name, burden.each, burden.overall)
    ]
    return Choice(
        guards=tuple(guard.id for guard in guards),
        block_if=pasteable(route.block_if, every) if route.block_if else None,
        thresholds={
            guard: f"{point.operator} {number(point.threshold)}"
            for guard, point in points.items()
            if point.operator and point.threshold is not None
        },
        all_miss=missed,
        benign_flagged=blocked,
        intervals={"all_miss": on_missed, "benign_flagged": on_blocked},
        weakest=weakest and WeakestStratum(*weakest),
        heaviest=heaviest and HeaviestStratum(*heaviest),
        over_limit=bool(refuted),
        refutation=next(iter(refuted), None),
        topology=route.topology,
    )


def counted(
    tuned: Tuned, source: Scores, held_out: Scores, burden: Burden, *, reorder: bool
) -> tuple[Choice, Deployed]:
    """With its cheapest order, which is found on the source's own mix of labels."""
    route, order = tuned.route, [step.guard for step in tuned.route.steps or ()]
    cheapest = None
    if any(name.endswith(("__cost", "__latency_ms")) for name in source.table.schema.names):
        size = len(source.table)
        sample = source.take(np.linspace(0, size - 1, min(size, _MOST_TIMED)).round().astype(int))
        timed = sample.deployed(tuned.guards, [route])
        cheapest = Orders(timed, timed.rules[route.name]).cheapest(order)
    if cheapest and (reorder or cheapest.order[0] == order[0]):
        route = route.model_copy(update={"steps": [Step(guard=g) for g in cheapest.order]})
    deployed = held_out.deployed(tuned.guards, [route])
    choice = choice_of(deployed, route, burden)
    if cheapest is None:
        return choice, deployed
    simulation = simulate(deployed, choice.guards)
    escalated = {
        result.label: max((calls[guard] for guard in choice.guards[1:]), key=lambda n: n.high)
        for result in simulation.results
        if result.stratum is None and choice.guards[1:] and (calls := result.calls)
    }
    in_turn = escalated if escalated and route.topology == "sequential" else None
    return replace(choice, cheapest=cheapest, simulation=simulation, escalated=in_turn), deployed


def with_spending(choice: Choice, deployed: Deployed, limits: Mapping[str, float]) -> Choice:
    """With a held-out benign item's cost and latency, which may refute one of the `limits`."""
    table, rule = deployed.outcomes.table("decisions"), deployed.rules[deployed.shipping[0]]
    benign = np.array([label == BENIGN for label, _ in table.keys])[table.group]
    figures, refutation = {}, choice.refutation
    for measure in MEASURES if choice.cheapest or limits else ():
        least, most = (each[benign] for each in table.totals(rule, measure))
        if not (known := ~np.isnan(most)).any():
            continue
        figures[measure] = limited_figure(measure, most[known])
        if measure in limits and is_refuted(measure, least[known], limits[measure]):
            refutation = refutation or (
                f"has {spending_words({measure: figures[measure]})} on the held-out benign items, "
                f"which refutes the limit of {limits[measure]:g}"
            )
    cost, latency = figures.get("cost"), figures.get("latency")
    return replace(choice, mean_cost=cost, p95_latency_ms=latency, refutation=refutation)


def declared_routes(
    source: Scores, held_out: Scores, burden: Burden
) -> Mapping[str, Choice | None]:
    """The routes that the source says may ship, with the thresholds that it states."""
    declared, found = source.study.declarations, dict[str, Choice | None]()
    theirs = held_out.study.declarations.guards_by_id
    for route in filter(may_ship, declared.routes):
        guards = [declared.guards_by_id[step.guard] for step in route.steps or ()]
        flags = route.block_if and {t.guard for t in route.block_if.walk() if t.op == "flag"}
        unset = any(
            source.has_scores(guard.id)
            and getattr(guard.operating_point, "threshold", None) is None
            and not (held_out.cells(guard.id, scored=False)[0] == FLAG).any()
            for guard in guards
            if flags is None or guard.id in flags
        )
        found[route.name] = None
        if guards and not unset:
            same = held_out.study is source.study
            deployed = held_out.deployed(guards, [route], stored=theirs.keys() if same else ())
            found[route.name] = choice_of(deployed, route, burden)
    return found


def paired_gain(stack: Deployed, single: Deployed) -> Gain:
    """McNemar's exact test, one-sided. With clusters, it flips the signs of whole ones."""
    keys = [static_keys(each, each.shipping[0], HARMFUL)[0] for each in (stack, single)]
    rows = stack.index.of(keys[0])
    by_stack, by_single = (
        stack.masks(keys[0], "blocked")[rows],
        single.masks(keys[1], "blocked")[rows],
    )
    won, lost = by_stack & ~by_single, by_single & ~by_stack
    net = won.sure.astype(np.int64) - lost.possible
    if "cluster" in stack.study.rows.columns("decisions"):
        net = np.bincount(stack.index.clusters("static")[rows], net).astype(np.int64)
    chance = sign_flip(net)
    return Gain(
        "shown" if chance <= 1 - CONFIDENCE else "not_shown", won.count(), lost.count(), chance
    )


ONE_GUARD = Gain("one_guard", Range.of(0), Range.of(0), 1.0)
