"""Compare routes with the shadow run, and ablations with the deployed route."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.episodes.episode_rows import guard_codes
from mjgd.derivation.episodes.outcomes import key_order
from mjgd.derivation.rules.rule import any_guard
from mjgd.model.contrasts import Ablation, Disagreement, Paired, Span
from mjgd.model.ranges import Range
from mjgd.model.result_key import ResultKey, key_of
from mjgd.model.results import AdaptiveResult, Results, RouteResult
from mjgd.model.vocabulary import CLEAR, EPISODE_KINDS, FLAG, HARMFUL, Estimand, basis_of
from mjgd.tensors.arrays import Key
from mjgd.tensors.masks import MaskRange
from mjgd.tensors.row_index import Pairing


def with_contrasts(deployed: Deployed, results: Results) -> Results:
    """The results with their disagreements and ablations."""
    if not (results.route or results.adaptive):
        return results
    ablations = (each for estimand in EPISODE_KINDS for each in _ablations(deployed, estimand))
    return replace(
        results, disagreements=tuple(_disagreements(deployed)), ablations=tuple(ablations)
    )


def _items(pairing: Pairing) -> dict[Key, int]:
    """The shared items of each label and stratum, and of each label in all, in order."""
    counts = MaskRange.exact(np.ones(len(pairing.group), bool)).counts(*pairing[2:])
    return {key: int(counts[key]) for key in sorted(counts, key=key_order)}


def _each_way(pairing: Pairing, first: MaskRange, second: MaskRange) -> dict[Key, list[Range]]:
    """The shared items of which something holds in the first run alone, and in the second."""
    one, other = first[pairing.first], second[pairing.second]
    ways = [only.counts(pairing.keys, pairing.group) for only in (one & ~other, other & ~one)]
    return {key: [way[key] for way in ways] for key in ways[0]}


def _blocked(deployed: Deployed, run: ResultKey) -> MaskRange:
    """The episodes that ended blocked."""
    return MaskRange.exact(deployed.masks(run, "blocked").sure)


def _disagreements(deployed: Deployed) -> Iterator[Disagreement]:
    study = deployed.study
    for route in sorted(deployed.routes, key=lambda route: route.name):
        run = ResultKey("route", route.name, None, None, HARMFUL, None)
        static = run._replace(estimand="static")
        pairing = deployed.index.pairing(static, run)
        if route.topology == "none" or not pairing.keys:
            continue
        rule = deployed.rules.get(route.name) or any_guard(study.declarations.guards)
        blocked = _blocked(deployed, run)
        only = _each_way(pairing, deployed.masks(static, rule.blocks), blocked)
        changed = {}
        for guard, codes in deployed.outcomes.table("decisions").codes(rule.guard_ids).items():
            traced = guard_codes(study.rows, "routes", guard, len(blocked.sure))
            if (traced[pairing.second] <= CLEAR).any():
                # Only a flag in one run and a clear in the other is a change.
                flags = (MaskRange(cells == FLAG, cells != CLEAR) for cells in (codes, traced))
                changed[guard] = _each_way(pairing, *flags)
        for key, items in _items(pairing).items():
            lost, gained = (
                {g: ways[key][way].low for g, ways in changed.items()} for way in (0, 1)
            )
            yield Disagreement(
                route=route.name,
                label=key[0],
                stratum=key[1],
                items=items,
                guards=tuple(rule.guard_ids),
                shadow_only=only[key][0],
                route_only=only[key][1],
                flagged_only_in_shadow=lost,
                flagged_only_on_route=gained,
            )


def _paired(deployed: Deployed, base: ResultKey, variant: ResultKey) -> dict[Key, Paired]:
    pairing = deployed.index.pairing(base, variant)
    if not pairing.keys:
        return {}
    blocked, unsafe = (
        _each_way(pairing, masks, masks)
        for masks in (_blocked(deployed, base), deployed.masks(base, "unsafe"))
    )
    return {
        key: Paired(items, blocked[key][0].low, blocked[key][1].low, *unsafe[key])
        for key, items in _items(pairing).items()
    }


def _ablations(deployed: Deployed, estimand: Estimand) -> Iterator[Ablation]:
    """Each ablation against the deployed route, under the same attacker and version."""
    role = {route.name: route.role for route in deployed.routes}
    results, bases = getattr(deployed.study.results, estimand), defaultdict(list)
    for result in results:
        if role.get(result.route) == "deployed":
            bases[key_of(result)._replace(route=None)].append(result)
    paired = cache(partial(_paired, deployed))
    for variant in (result for result in results if role.get(result.route) == "ablation"):
        for base in bases.get(key_of(variant)._replace(route=None), ()):
            runs = (key_of(result).total._replace(label=HARMFUL) for result in (base, variant))
            yield Ablation(
                estimand=estimand,
                route=variant.route,
                deployed=base.route,
                attacker=getattr(variant, "attacker", None),
                version=getattr(variant, "version", None),
                label=variant.label,
                stratum=variant.stratum,
                basis=basis_of((variant.basis, base.basis)),
                blocked_change=_change("blocked", variant, base),
                unsafe_change=_change("unsafe", variant, base),
                paired=paired(*runs).get((variant.label, variant.stratum)),
            )


def _change(
    quantity: str, variant: RouteResult | AdaptiveResult, base: RouteResult | AdaptiveResult
) -> Span:
    """The range of the variant's rate less the base's. Both ends can be reached."""
    own, other = getattr(variant, quantity), getattr(base, quantity)
    return Span(
        *(
            (mine * base.items - theirs * variant.items) / (variant.items * base.items)
            for mine, theirs in ((own.low, other.high), (own.high, other.low))
        )
    )
