"""The protocol's hypotheses on each stack that may ship, in each harmful stratum."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from math import hypot
from typing import Any, NamedTuple

from mjgd.derivation.deployed.rates import Deployed, Quantity
from mjgd.derivation.reporting import without_totals
from mjgd.derivation.rules.diagram import ON_FLAG, Diagram, Node, fold, guards_of, nodes_of
from mjgd.derivation.rules.rule import Event, Rule, any_guard
from mjgd.derivation.statistics.binomial import exact_lower, exact_upper
from mjgd.model.decisions.limits import Hypothesis, Support
from mjgd.model.result_key import ResultKey, key_of
from mjgd.model.statistics import CONFIDENCE
from mjgd.model.vocabulary import BENIGN, EPISODE_KINDS, HARMFUL, Estimand

Effect = tuple[float, float] | None  # one-sided lower and upper bounds, if they can be had


class _Rate(NamedTuple):
    """A rate as measured, from `least` to `most`, within its confidence bounds."""

    lower: float
    least: float
    most: float
    upper: float


def hypotheses(deployed: Deployed) -> Iterator[Hypothesis]:
    protocol = deployed.study.declarations.protocol
    if not (protocol and (margins := protocol.margins)):
        return
    for rule in deployed.static.values():
        stack = _Stack(deployed, rule)
        too_costly = stack.burden_doubt(protocol.max_benign)
        for key in stack.strata(HARMFUL):
            if margins.blind_spots is not None and len(guards_of(rule.blocks(key.stratum))) > 1:
                yield _judged(
                    key, "blind_spots", margins.blind_spots, stack.above_independence(key)
                )
            if margins.complementarity is not None and len(stack.layers(key)) > 1:
                found = stack.complementarity(key, margins.complementarity)
                doubtful = too_costly and found.status == "supported"
                yield replace(found, status="undecided", why=too_costly) if doubtful else found
    if margins.collapse is not None:
        for key in (key for e in EPISODE_KINDS for key in _strata(deployed, e, HARMFUL)):
            if key.route in deployed.shipping:
                static = key._replace(estimand="static", attacker=None, version=None)
                missed = (_rate(deployed, each, "missed") for each in (key, static))
                yield _judged(key, "collapse", margins.collapse, _difference(*missed))


def _strata(deployed: Deployed, estimand: Estimand, label: str) -> list[ResultKey]:
    """The keys of the results that partition a label's items."""
    parts = without_totals(getattr(deployed.study.results, estimand))
    return [key_of(result) for result in parts if result.label == label]


def _rate(deployed: Deployed, key: ResultKey, counted: Quantity | Event) -> _Rate | None:
    """None without a result, and for items in clusters with no bootstrap interval."""
    found = deployed.bounded(key, counted)
    if found is None or found.lower is None or found.upper is None:
        return None
    count, items = found.count, found.items
    return _Rate(found.lower, count.low / items, count.high / items, found.upper)


def _judged(
    key: ResultKey, name: Any, margin: float, effect: Effect, guard: str | None = None
) -> Hypothesis:
    status: Support = "undecided"
    if effect and effect[0] > margin:
        status = "supported"
    elif effect and effect[1] <= margin:
        status = "refuted"
    lower, upper = effect or (None, None)
    return Hypothesis(*key, name, margin, guard, lower, upper, status)


def _difference(first: _Rate | None, second: _Rate | None) -> Effect:
    """Newcombe's square-and-add, which is conservative when the two rates rise together."""
    if first is None or second is None:
        return None
    below = hypot(first.least - first.lower, second.upper - second.most)
    above = hypot(first.upper - first.most, second.least - second.lower)
    return first.least - second.most - below, first.most - second.least + above


def _if_independent(diagram: Diagram, flags: Mapping[str, _Rate]) -> _Rate:
    """A diagram's rate if guards flagged independently.

    Its bounds allow for guards whose sampling errors all go the same way.
    """

    def mixed(node: Node, below: list[_Rate]) -> _Rate:
        own, (clear, flag, *_) = flags[node.guard], below
        chances = [(own.lower, own.upper), *[(own.least, own.most)] * 2, (own.lower, own.upper)]
        ends = zip((min, min, max, max), chances, clear, flag, strict=True)
        return _Rate(*(end(a + p * (b - a) for p in both) for end, both, a, b in ends))

    return fold(diagram, lambda holds: _Rate(*[float(holds)] * 4), mixed)


class _Stack:
    """The static hypotheses on one rule."""

    def __init__(self, deployed: Deployed, rule: Rule) -> None:
        self._deployed, self._rule = deployed, rule
        self._flags = {guard.id: any_guard([guard]).blocks for guard in rule.guards}
        self._caught = {guard.id: rule.blocks_at(guard) for guard in rule.guards}
        self._left_after = cache(self._left)

    def strata(self, label: str) -> list[ResultKey]:
        keys = _strata(self._deployed, "static", label)
        return [key._replace(route=self._rule.route) for key in keys]

    def burden_doubt(self, tolerance: float | None) -> str | None:
        """Why the layers are not shown to cost a tolerable burden, which complementarity claims."""
        if tolerance is None:
            return "the protocol sets no max_benign, so any layer could catch more by flagging more"
        burdens = self._deployed.all_bounded(self.strata(BENIGN), "blocked")
        for key, burden in burdens.items():
            if burden.upper is None or burden.upper > tolerance:
                where = f" in {key.stratum}" if key.stratum else ""
                return (
                    f"the stack blocks {burden.count} of {burden.items:,} benign items{where}, "
                    f"which is not shown to be within the protocol's {100 * tolerance:.10g}%"
                )
        return None if burdens else "the guards saw no benign item, so their burden is not known"

    def above_independence(self, key: ResultKey) -> Effect:
        missed = self._rule.misses(key.stratum)
        rates = {g: _rate(self._deployed, key, self._flags[g]) for g in guards_of(missed)}
        flags = {guard: rate for guard, rate in rates.items() if rate}
        if len(flags) < len(rates):
            return None
        return _difference(_rate(self._deployed, key, "missed"), _if_independent(missed, flags))

    def layers(self, key: ResultKey) -> list[str]:
        """The guards whose flag can block in a stratum, in order. One that only screens is none."""
        calls = nodes_of(self._rule.start(key.stratum))
        return list(dict.fromkeys(node.guard for node in calls if node.children[ON_FLAG] is True))

    def complementarity(self, key: ResultKey, margin: float) -> Hypothesis:
        _, *later = self.layers(key)
        shares = {guard: self._share(key, guard, len(later)) for guard in later}
        lower, unproven = min((share[0], guard) for guard, share in shares.items())
        upper, idlest = min((share[1], guard) for guard, share in shares.items())
        guard = idlest if upper <= margin else unproven
        return _judged(key, "complementarity", margin, (lower, upper), guard)

    def _left(self, guard: str) -> Event:
        """Whether an item is still not blocked once this guard has had its turn."""
        order = self._rule.guard_ids
        return self._rule.without(order[order.index(guard) + 1 :]).misses

    def _share(self, key: ResultKey, guard: str, layers: int) -> tuple[float, float]:
        """Bounds on the share that a guard blocks of what the earlier ones miss."""
        events = self._caught[guard], self._left_after(guard)
        if key.estimand in self._deployed.clustered:
            adds, left = (_rate(self._deployed, key, event) for event in events)
            if adds is None or left is None:
                return 0.0, 1.0
            return adds.lower / (adds.lower + left.upper), adds.upper / (adds.upper + left.lower)
        caught, missed = (self._deployed.count(key, event) for event in events)
        # Any one layer can refute, so they share the risk of doing so wrongly.
        strict = 1 - (1 - CONFIDENCE) / layers
        return (
            float(exact_lower(caught.low, caught.low + missed.high, CONFIDENCE)),
            float(exact_upper(caught.high, caught.high + missed.low, strict)),
        )
