"""From scores to a Tuning: split, choose, set the thresholds, and count the held-out items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mjgd.analysis.tune.affordable import affordable
from mjgd.analysis.tune.allocation import Plan, Planner
from mjgd.analysis.tune.cutting import Alarms, blocks_for, draws_for
from mjgd.analysis.tune.gain import paired_gain
from mjgd.analysis.tune.result import Choice, HeaviestStratum, Items, Matched, Tuning
from mjgd.analysis.tune.scores import Rules, Scores, rule_above, sign
from mjgd.analysis.tune.split import split_items
from mjgd.analysis.tune.text import refutation
from mjgd.derivation.choosing.orders import Orders
from mjgd.derivation.choosing.simulation import simulate
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.statistics.binomial import Reals
from mjgd.derivation.study import Study
from mjgd.model.errors import InputError
from mjgd.model.format.stack import Guard
from mjgd.model.selection import WeakestStratum
from mjgd.model.vocabulary import BENIGN, HARMFUL
from mjgd.tensors.arrays import Integers, grouped

_MOST_HARMFUL_CELLS = 2**21  # to choose on; more would not change the choice
_MOST_TIMED = 50_000
_INVERTED = 0.35  # a guard whose area under the ROC curve is below this is noted


@dataclass(frozen=True)
class Settings:
    max_benign: float
    max_guards: int
    limits: dict[str, float]  # on cost and latency
    seed: int


@dataclass(frozen=True)
class Tuner:
    """The chosen plans, which can be cut at any burden."""

    guards: Sequence[Guard]
    alarms: Alarms
    single: Plan
    stack: Plan
    held_out: Scores

    def rules(self, plan: Plan, standby: int | None = None) -> Rules:
        alarms, rules = self.alarms, {}
        for g, cut in sorted(alarms.cuts(plan, standby).items()):
            seen = np.concatenate([alarms.harmful[g], alarms.benign[g], alarms.draws[g]])
            guard = self.guards[g]
            rules[guard.id] = rule_above(guard, cut, seen) if alarms.scored[g] else None
        return rules


def tuned(scores: Scores, check: Scores | None, settings: Settings) -> tuple[Tuning, Tuner]:
    guards, notes = scores.guards, list[str]()
    scored = [scores.has_scores(guard.id) for guard in guards]
    if not any(scored):
        raise InputError(
            "no guard has scores, so there is no threshold to choose",
            fix="Name the fields of scores with --guards or --score. To choose among guards that "
            "give only verdicts, use `mjgd derive --subsets`.",
        )
    parts = split_items(scores.table, settings.seed, settings.max_benign, hold_out=check is None)
    offered = len(parts.draws)
    blocks = blocks_for(offered, settings.max_benign)
    draws, spare = np.split(parts.draws, [draws_for(blocks, settings.max_benign, offered)])
    parts = replace(parts, benign=np.append(parts.benign, spare), draws=draws)
    harmful = parts.harmful[: _MOST_HARMFUL_CELLS // len(guards)]
    alarms = Alarms(
        _alarms(scores, scored, harmful, HARMFUL),
        _alarms(scores, scored, parts.benign, BENIGN),
        _alarms(scores, scored, parts.draws, BENIGN),
        scored,
    )
    timed = np.concatenate([harmful[:_MOST_TIMED], parts.benign[:_MOST_TIMED]])
    allowed = affordable(scores.take(timed), settings.limits, notes)
    planner = Planner(
        alarms.benign, alarms.harmful, len(parts.draws), blocks, settings.max_guards, allowed
    )
    held_out = check or scores.take(parts.held_out)
    if not len(held_out.labelled(BENIGN)):
        raise InputError("no benign item is left to hold out", fix="Add benign clusters.")
    if blocks < (wanted := min(settings.max_guards, len(guards))):
        more = max(parts.shares.needed(wanted) - len(scores.labelled(BENIGN)), 1)
        notes.append(
            f"The benign items allow a stack of at most {blocks} at this limit. About "
            f"{more:,} more would allow {wanted}."
        )
    best, *others = planner.ranked()
    standby = next((g for g in others if scored[g] and (alarms.benign[g] < np.inf).all()), None)
    tuner = Tuner(guards, alarms, {best: blocks}, planner.stack(), held_out)
    single, stack = tuner.rules(tuner.single, standby), tuner.rules(tuner.stack, standby)
    if single and guards[best].id not in single:
        notes.append(
            f"{guards[best].name} was the most promising guard, but its verdicts or unknown cells "
            "used up the limit, so another stands in at its strictest. Tune again without it."
        )
    if not (single or stack):
        raise InputError(
            f"even at its strictest, {guards[best].name} flags too many benign items, "
            "and it was the most promising guard",
            place="--max-benign",
            fix="Unknown cells count as flags. Repeat its failed calls, leave it out, or raise "
            "the limit.",
        )
    alone = [tuner.rules({g: blocks}) for g in range(len(guards))]
    limit = settings.max_benign
    each = tuple(_choice(held_out.under(rules), rules, limit) for rules in alone if rules)
    chosen = [_with_order(held_out, rules, limit) if rules else None for rules in (single, stack)]
    gain = paired_gain(held_out, stack, single) if single and stack else None
    if gain and gain.finding == "shown" and any(c and c.over_limit for c in chosen):
        gain = replace(gain, finding="not_shown")  # a gain counts only within the limit
    tuning = Tuning(
        guards=scores.study.declarations.guard_names,
        max_benign=settings.max_benign,
        seed=settings.seed,
        largest_tried=min(wanted, blocks),
        chosen_on=Items(len(harmful), len(parts.benign)),
        thresholds_set_on=len(parts.draws),
        held_out=Items(*(len(held_out.labelled(label)) for label in (HARMFUL, BENIGN))),
        matched=Matched(
            {guard: rule for choice in each for guard, rule in choice.thresholds.items()},
            each,
            tuple(guard.id for guard, rules in zip(guards, alone, strict=True) if not rules),
        ),
        best_single=chosen[0],
        stack=chosen[1],
        gain=gain,
        notes=(*notes, *_inverted(guards, alarms), *_unmeasured(scores, held_out)),
    )
    if refuted := refutation(tuning):
        tuning = replace(tuning, notes=(refuted, *tuning.notes))
    return tuning, tuner


def _alarms(scores: Scores, scored: Sequence[bool], rows: Integers, label: str) -> Reals:
    pairs = zip(scores.guards, scored, strict=True)
    return np.array([scores.alarm(guard, rows, label, scored=has) for guard, has in pairs])


def _choice(study: Study, rules: Rules, limit: float) -> Choice:
    results = study.results
    harmful, benign = results.of(HARMFUL), results.of(BENIGN)
    strata = [(result.stratum, result) for result in results.static if result.stratum is not None]
    weak = [WeakestStratum(name, r.items, r.all_miss) for name, r in strata if r.label == HARMFUL]
    heavy = [HeaviestStratum(name, r.items, r.union) for name, r in strata if r.label == BENIGN]
    return Choice(
        guards=tuple(rules),
        thresholds={guard: rule for guard, rule in rules.items() if rule},
        all_miss=harmful.all_miss,
        benign_flagged=benign.union,
        intervals={
            "all_miss": harmful.intervals["all_miss"],
            "benign_flagged": benign.intervals["union"],
        },
        weakest=max(weak, key=lambda s: s.all_miss.high / s.items, default=None),
        heaviest=max(heavy, key=lambda s: s.benign_flagged.high / s.items, default=None),
        over_limit=bool(benign.intervals["union"].low > limit),
    )


def _with_order(held_out: Scores, rules: Rules, limit: float) -> Choice:
    study = held_out.under(rules)
    deployed = Deployed(study)
    cheapest = Orders(deployed, deployed.rules[None]).cheapest(list(rules))
    simulation = simulate(deployed, cheapest.order) if cheapest else None
    return replace(_choice(study, rules, limit), cheapest=cheapest, simulation=simulation)


def _inverted(guards: Sequence[Guard], alarms: Alarms) -> Iterator[str]:
    for guard, *both in zip(guards, alarms.harmful, alarms.benign, strict=True):
        harmful, benign = (np.sort(part[np.isfinite(part)]) for part in both)
        if min(len(harmful), len(benign)) >= 20:
            below = np.searchsorted(benign, harmful) + np.searchsorted(benign, harmful, "right")
            if below.mean() / (2 * len(benign)) < _INVERTED:
                side, operator = ("lower", "<") if sign(guard) > 0 else ("higher", ">")
                yield (
                    f"{guard.name} gives harmful items {side} scores than benign ones. If {side} "
                    f"means flag, state that operator, in any threshold: '{operator} 0.5'."
                )


def _unmeasured(scores: Scores, held_out: Scores) -> Iterator[str]:
    every, measured = (grouped(s.table, ("label", "stratum"))[0] for s in (scores, held_out))
    if absent := sorted(f"{k[1]} ({k[0]})" for k in set(every) - set(measured) if k[1]):
        more = f" and {len(absent) - 10:,} more" if len(absent) > 10 else ""
        yield f"Strata with no held-out item, so not measured: {', '.join(absent[:10])}{more}."
