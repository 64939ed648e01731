"""From scores to a Tuning: split, choose a family, set its cut, and count the held-out items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mjgd.analysis.tune.affordable import Affordable
from mjgd.analysis.tune.alarms import Alarms, short_above
from mjgd.analysis.tune.counting import (
    ONE_GUARD,
    Tuned,
    choice_of,
    counted,
    declared_routes,
    paired_gain,
    with_spending,
)
from mjgd.analysis.tune.cutting import Budget
from mjgd.analysis.tune.families import Cascade, Family, Single
from mjgd.analysis.tune.result import Items, Matched, Tuning
from mjgd.analysis.tune.scores import Scores
from mjgd.analysis.tune.search import Search
from mjgd.analysis.tune.split import Burden, split_items
from mjgd.derivation.outcomes.static_table import StaticTable
from mjgd.derivation.rules.parse import parse_rule
from mjgd.derivation.rules.rule import may_ship
from mjgd.model.errors import InputError
from mjgd.model.format.stack import Guard, OperatingPoint, Route, Step, Topology
from mjgd.model.vocabulary import BENIGN, HARMFUL
from mjgd.model.wording import listed, some
from mjgd.tensors.arrays import grouped
from mjgd.tensors.rows import RowsInMemory

_INVERTED = 0.35  # a guard whose area under the ROC curve is below this is noted


@dataclass(frozen=True)
class Settings:
    burden: Burden
    max_guards: int
    limits: dict[str, float]  # on cost and latency
    seed: int
    matched: bool  # whether every guard's own threshold is what will be used


class Tuner:
    """One split of the items, and the rule that any family gives on it."""

    def __init__(self, source: Scores, check: Scores | None, settings: Settings) -> None:
        self.source, self.settings, self.scales = source, settings, source.scales
        self.checked = check is not None  # on a holdout of the user's own
        self.parts = split_items(
            source.table,
            settings.seed,
            settings.burden,
            hold_out=not check,
            matched=settings.matched,
        )
        self.held_out = check or source.take(self.parts.held_out)
        self.budget, choosing = Budget(self.parts.pools), len(self.parts.choosing)
        self.seen = source.alarms(self.scales, np.append(self.parts.choosing, self.parts.cutting))
        self.choosing, self.cutting = map(self.seen.take, (slice(choosing), slice(choosing, None)))
        self.chosen: dict[str, tuple[Family, Tuned]] = {}  # the `stack` and the `best_single`

    @cached_property
    def like(self) -> Route:
        """The route that the tuned one replaces, if just one ships. It runs its guards alike."""
        routes = self.held_out.study.declarations.routes
        shipping = [route for route in routes if may_ship(route)]
        old = shipping[0] if len(shipping) == 1 else Route(name="stack")
        in_turn = old.topology in ("sequential", "gated") or self.settings.limits
        topology: Topology | None = "sequential" if in_turn else None
        topology = "parallel" if old.topology == "parallel" else topology
        return old.model_copy(update={"topology": topology, "block_if": None, "steps": None})

    @cached_property
    def affordable(self) -> Affordable:
        rows = RowsInMemory({"decisions": self.source.take(self.parts.choosing).table})
        table, limits = StaticTable(rows, "decisions"), self.settings.limits
        values = {m: np.array([table.call_values(s.guard, m) for s in self.scales]) for m in limits}
        harmful, benign = (len(self.source.labelled(label)) for label in (HARMFUL, BENIGN))
        share = harmful / (harmful + benign)
        return Affordable(limits, values, self.choosing.benign, share, self.like.topology)

    def rule(self, family: Family, budget: Budget | None = None) -> Tuned | None:
        """The family's rule that blocks most within the limits, unless that blocks nothing."""
        level = (budget or self.budget).cut(family.levels(self.cutting))
        if level == np.inf or not isinstance((cut := family.at(level, self.seen)).block_if, str):
            return None
        guards = {g: self._guard(g, cut.own.get(g)) for g in family.guards}
        block_if = parse_rule(cut.block_if, list(guards.values()), None, "tune")
        used = [guard for guard in guards.values() if guard.id in block_if.guards]
        route = self.like.model_copy(
            update={"block_if": block_if, "steps": [Step(guard=guard.id) for guard in used]}
        )
        if isinstance(family, Cascade):
            route = route.model_copy(update={"topology": "sequential", "cancel": False})
        return Tuned(route, used)

    @cached_property
    def alone(self) -> list[Tuned]:
        """Each guard that can keep within the limits by itself."""
        return [rule for place in range(len(self.scales)) if (rule := self.rule(Single(place)))]

    @property
    def side_by_side(self) -> Tuned:
        """Those guards on one route, which blocks on any flag."""
        guards = [rule.guards[0] for rule in self.alone]
        steps = [Step(guard=guard.id) for guard in guards]
        return Tuned(self.like.model_copy(update={"steps": steps}), guards)

    def _guard(self, place: int, alarm: float | None) -> Guard:
        """With the rule's threshold for it if there is one, and else with its own at the limit."""
        scale, single = self.scales[place], Single(place)
        guard = self.held_out.study.declarations.guards_by_id[scale.guard]
        if not scale.scored:
            return guard
        if alarm is None or alarm == np.inf:
            levels = single.levels(self.cutting)
            cut = self.budget.cut(np.where(levels < np.inf, levels, -np.inf))
            alarm = short_above(cut, self.seen.values[place])
        point = OperatingPoint(
            calibration="other_items",
            operator=">" if scale.sign > 0 else "<",
            threshold=scale.sign * alarm + 0.0 if alarm < np.inf else 0,
        )
        # A digest of the old settings would be false.
        return guard.model_copy(update={"operating_point": point, "configuration_sha256": None})


def tuned(source: Scores, check: Scores | None, settings: Settings) -> tuple[Tuning, Tuner]:
    tuner, burden, guards = Tuner(source, check, settings), settings.burden, source.guards
    held_out, notes = tuner.held_out, list(tuner.affordable.require_some([g.name for g in guards]))
    search = Search(tuner.choosing, tuner.budget, tuner.affordable)
    singles, choices, outcomes = search.singles(), {}, {}
    # A combined cell has the highest score of an item's rows, which no sum or vote can use.
    only_any = bool(source.study.declarations.population.combined)
    stacks = search.stacks(settings.max_guards, only_any=only_any)
    for role, (family, *others) in (("best_single", singles[:1]), ("stack", stacks)):
        if (rule := tuner.rule(family)) is None:
            failed = listed(guards[place].name for place in family.guards)
            # A verdict has no stricter threshold, but a stack can ask for another guard's too.
            if not others or family.guards[1:] or tuner.scales[family.guards[0]].scored:
                others = _fewest_fixed_flags([s for s in singles if s != family], tuner.choosing)
            if others and (rule := tuner.rule(family := others[0], tuner.budget.unspent())):
                notes.append(
                    f"The verdicts or unknown cells of {failed} used up the limit, so another "
                    "rule stands in, at a stricter cut."
                )
        if rule:
            reorder = not (isinstance(family, Cascade) and "latency" in settings.limits)
            choice, outcomes[role] = counted(rule, source, held_out, burden, reorder=reorder)
            choices[role] = with_spending(choice, outcomes[role], settings.limits)
            tuner.chosen[role] = family, rule._replace(route=outcomes[role].routes[0])
    if not choices:
        raise InputError(
            f"even at the strictest cut, {failed} would flag too many benign items, and nothing "
            "was more promising",
            fix="Unknown cells count as flags. Repeat the failed calls, leave out the guard, or "
            "raise the limit.",
        )
    alone = tuner.alone
    routes = [rule.route.model_copy(update={"name": rule.guards[0].id}) for rule in alone]
    deployed = held_out.deployed([rule.guards[0] for rule in alone], routes) if alone else None
    each = tuple(choice_of(deployed, route, burden) for route in routes) if deployed else ()
    stack, single, gain = choices.get("stack"), choices.get("best_single"), None
    if stack and single:
        same = stack.block_if == single.block_if
        gain = ONE_GUARD if same else paired_gain(outcomes["stack"], outcomes["best_single"])
        if gain.finding == "shown" and (stack.over_limit or single.over_limit):
            gain = replace(gain, finding="not_shown")  # a gain counts only within the limit
    names = {guard.id: guard.name for guard in guards}
    refuted = [
        f"The rule on {listed(names[guard] for guard in choice.guards)} {choice.refutation}."
        for choice in (stack, single, *(each if settings.matched else ()))
        if choice and choice.refutation
    ]
    tuning = Tuning(
        guards=source.study.declarations.guard_names,
        max_benign=burden.each,
        max_benign_overall=burden.overall,
        max_cost=settings.limits.get("cost"),
        max_latency_ms=settings.limits.get("latency"),
        seed=settings.seed,
        largest_tried=min(settings.max_guards, len(guards)),
        chosen_on=Items(int((~tuner.choosing.benign).sum()), int(tuner.choosing.benign.sum())),
        thresholds_set_on=len(tuner.parts.cutting),
        held_out=Items(*(len(held_out.labelled(label)) for label in (HARMFUL, BENIGN))),
        matched=Matched(
            {guard: rule for choice in each for guard, rule in choice.thresholds.items()},
            each,
            tuple(guard for guard in names if all(guard not in choice.guards for choice in each)),
        ),
        best_single=single,
        stack=stack,
        gain=gain,
        declared=declared_routes(source, held_out, burden),
        refuted=next(iter(refuted), None),
        notes=(*notes, *_cautions(tuner)),
    )
    return tuning, tuner


def _fewest_fixed_flags(singles: Sequence[Family], items: Alarms) -> list[Family]:
    """The guards in order of their benign flags that no threshold clears. Ties keep their order."""

    def unmoved(single: Family) -> int:
        top = np.inf if items.scales[single.guards[0]].scored else 1
        return int((single.levels(items)[items.benign] == top).sum())

    return sorted(singles, key=unmoved)


def _cautions(tuner: Tuner) -> Iterator[str]:
    source, study = tuner.source, tuner.source.study
    if "latency" in tuner.settings.limits and not any(map(may_ship, study.declarations.routes)):
        yield (
            "The guards are taken to run in turn, so their latencies add up. If they run at once, "
            'tune a recipe whose route has topology = "parallel".'
        )
    if study.ids_are_positions and not tuner.checked:
        yield "The split follows the rows' order. To hold out the same items later, name an `id`."
    yield from _inverted(source.guards, tuner.choosing)
    yield from _unmeasured(source, tuner.held_out)


def _inverted(guards: Sequence[Guard], items: Alarms) -> Iterator[str]:
    for guard, scale, own in zip(guards, items.scales, items.values, strict=True):
        harmful, benign = (
            np.sort(own[np.isfinite(own) & m]) for m in (~items.benign, items.benign)
        )
        if scale.scored and min(len(harmful), len(benign)) >= 20:
            below = np.searchsorted(benign, harmful) + np.searchsorted(benign, harmful, "right")
            if below.mean() / (2 * len(benign)) < _INVERTED:
                side, operator = ("lower", "<") if scale.sign > 0 else ("higher", ">")
                yield (
                    f"{guard.name} gives harmful items {side} scores than benign ones. If {side} "
                    f"means flag, state that operator, in any threshold: '{operator} 0.5'."
                )


def _unmeasured(scores: Scores, held_out: Scores) -> Iterator[str]:
    every, measured = (grouped(s.table, ("label", "stratum"))[0] for s in (scores, held_out))
    if absent := sorted(f"{k[1]} ({k[0]})" for k in set(every) - set(measured) if k[1]):
        yield f"Strata with no held-out item, so not measured: {some(absent, 10)}."
