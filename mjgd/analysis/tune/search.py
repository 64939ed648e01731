"""Choose a family of rules, on items that neither set its cut nor are held out.

A family is judged by the misses to expect of it, and by its logistic loss. Its misses on these very
items would not do: with a few benign items in the tail, the best in hindsight is mostly luck.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from mjgd.analysis.tune.affordable import Affordable
from mjgd.analysis.tune.alarms import Alarms
from mjgd.analysis.tune.cutting import Budget
from mjgd.analysis.tune.evidence import Fit, bent_features, evidence_of, logistic
from mjgd.analysis.tune.families import Cascade, Curve, Family, Single, Sum, Vote
from mjgd.derivation.statistics.binomial import Reals
from mjgd.model.limits import MAX_RULE_TERMS

# A family's badness is multiplied by these: for being more than one guard, and for each guard.
_FOR_A_STACK, _FOR_A_GUARD = 1.1, 1.002
# Badness is a geometric mean of the loss and the expected misses, with this share for the loss.
# There are few single guards to choose among, so luck in their expected misses does less harm.
_OF_STACKS, _OF_SINGLES = 0.85, 0.3
_TRUST = 0.5  # each benign item counts as this much of one, which blurs luck in the tails further
_MOST_VOTES = 3  # for one guard
_MOST_VOTERS, _MOST_STARTS = 4, 6


class Judged(NamedTuple):
    family: Family
    loss: float
    misses: float

    def badness(self, share_of_loss: float = _OF_STACKS) -> float:
        size = len(self.family.guards)
        handicap = _FOR_A_STACK * _FOR_A_GUARD**size if size > 1 else 1
        return float(handicap * self.loss**share_of_loss * self.misses ** (1 - share_of_loss))


def benign_above(benign: Reals, harmful: Reals) -> Reals:
    """For each of the sorted harmful levels, how many benign ones are as high, plus a part of one.

    The part orders the harmful items that fall between the same two benign ones.
    """
    edges = np.concatenate([[-np.inf], np.sort(benign), [np.inf]])
    below = np.searchsorted(edges[1:-1], harmful)
    start, end = (np.searchsorted(harmful, edges, "right")[below + step] for step in (0, 1))
    middle = (np.searchsorted(harmful, harmful) + np.searchsorted(harmful, harmful, "right")) / 2
    ranks = len(benign) - below + (end - middle) / np.maximum(end - start, 1) + 0.01
    return np.where(harmful == -np.inf, np.inf, ranks)


class Search:
    def __init__(self, items: Alarms, budget: Budget, affordable: Affordable) -> None:
        from scipy.special import betainc

        self._items, self._affordable, self._pools = items, affordable, budget.pools
        # Both labels weigh the same, and so does each pool. The rarer label sets the total.
        weights = ~items.benign / (~items.benign).sum()
        for pool in budget.pools:
            weights[pool.choosing] += 1 / max(len(pool.choosing), 1) / len(budget.pools)
        self._weights = 2 * weights / (weights @ weights)
        # If r benign items outrank an item, the number of cutting items that do is negative
        # binomial. By pool and by r, the chance that they are too few to lift the cut over it.
        self._outranking = np.geomspace(0.01, len(items.benign) + 2, 400)
        self._caught = [
            1 - betainc(_TRUST * rank, _TRUST * self._outranking, cutting / (cutting + choosing))
            for pool, rank in zip(budget.pools, budget.ranks, strict=True)
            for cutting, choosing in [(len(pool.cutting), len(pool.choosing))]
        ]
        places = range(len(items.scales))
        found = [evidence_of(place, items, self._weights) for place in places]
        self._evidence = [evidence for evidence, _ in found]
        self._features = np.array([features for _, features in found])
        self._has_gaps = [bool(np.isnan(own).any()) for own in items.values]
        self._fit = cache(self._fit_of)
        self._curves = [self._curve(place) for place in places]
        self._singles = sorted(
            (self._judged(Single(g), self._fit((g,)).loss) for g in places if affordable.all([g])),
            key=lambda each: each.badness(_OF_SINGLES),
        )

    def singles(self) -> list[Family]:
        """The guards that are affordable alone, most promising first."""
        return [each.family for each in self._singles]

    def stacks(self, most: int, *, only_any: bool = False) -> list[Family]:
        """The best single guard and the best family of up to so many, with the better first.

        The single guard wins unless the gain is clear.
        """
        found: list[Judged] = []
        starts = [each.family.guards[0] for each in sorted(self._singles, key=Judged.badness)]
        limited = not self._affordable.all(range(len(self._curves)))
        # Under a limit, the best guard may leave no room for those that do better together.
        firsts = self._affordable.cheap_first(starts, _MOST_STARTS) if limited else starts[:1]
        # A sum blocks nothing where one of its guards does not apply.
        firsts += [guard for guard in starts if not self._has_gaps[guard]][:1]
        for first in dict.fromkeys(firsts):
            found += () if only_any else self._grown(first, most, self._sums)
            # Among flags, a sum can also be cut as "any of them", and more strictly if need be.
            if only_any or any(scale.scored for scale in self._items.scales):
                found += self._grown(first, most, lambda guards: self._votes(guards, [1]))
        for guards in [each.family.guards for each in found if isinstance(each.family, Sum)]:
            if len(guards) <= _MOST_VOTERS and all(self._items.scales[g].scored for g in guards):
                found += self._votes(guards, range(1, len(guards) + 1))
        if not found:
            return [self._singles[0].family]
        single, best = self._singles[0], min(found, key=Judged.badness)
        if isinstance(best.family, Sum) and best.badness() < single.badness():
            best = self._as_one_score(best.family)  # any added guard lowers a sum's penalty
        return [each.family for each in sorted((single, best), key=Judged.badness)]

    def _grown(
        self, first: int, most: int, families: Callable[[Sequence[int]], Iterator[Judged]]
    ) -> Iterator[Judged]:
        """The best family of each size, adding a guard at a time for as long as that helps."""
        guards, last = [first], np.inf
        while len(guards) < most:
            others = (g for g in range(len(self._curves)) if g not in guards)
            tried = [(each, g) for g in others for each in families([*guards, g])]
            best, added = min(tried, key=lambda entry: entry[0].badness(), default=(None, 0))
            if best is None or best.loss >= last:
                return
            yield best
            guards, last = [*guards, added], best.loss

    def _fit_of(self, guards: tuple[int, ...]) -> Fit:
        return logistic(self._features[list(guards)], self._items.benign, self._weights)

    def _judged(self, family: Family, loss: float) -> Judged:
        levels = family.levels(self._items)
        harmful, caught = np.sort(levels[~self._items.benign]), 1.0
        for pool, chances in zip(self._pools, self._caught, strict=True):
            above = benign_above(levels[pool.choosing], harmful)
            caught *= np.interp(above, self._outranking, chances, right=0)
        return Judged(family, loss, float(np.sum(1 - caught)) + 1)

    def _curve(self, place: int) -> Curve:
        own, fit = self._items.values[place], self._fit((place,))
        evidence = self._evidence[place].with_slopes(fit.slopes[0])
        alarms = np.unique(
            np.append(own[np.isfinite(own)], [] if evidence.scale.scored else [0, 1])
        )
        alarms = alarms if len(alarms) else np.zeros(1)
        at_knee = replace(evidence, top=None).of(np.array([evidence.knee]))
        odds = np.clip(evidence.of(alarms) - at_knee + fit.intercept, -100, 100)
        return Curve(place, alarms, odds + np.linspace(0, 0.01, len(alarms)))

    def _as_one_score(self, family: Family) -> Judged:
        """A family judged as a single guard is, with its levels for scores."""
        levels, benign = family.levels(self._items), self._items.benign
        fit = logistic(bent_features(levels, benign)[0][None], benign, self._weights)
        return self._judged(family, fit.loss)

    def _votes(self, guards: Sequence[int], sizes: Sequence[int]) -> Iterator[Judged]:
        for needed in sizes if self._affordable.all(guards) else ():
            yield self._as_one_score(Vote([self._curves[guard] for guard in guards], needed))

    def _sums(self, guards: Sequence[int]) -> Iterator[Judged]:
        """The sum of these guards if that is affordable, or else the cascades to it that are."""
        whole, first = self._affordable.all(guards), guards[0]
        alarms = self._items.scores[first]
        bands = [] if whole else list(self._affordable.bands(guards, alarms))
        if not (whole or bands):
            return
        ordered = tuple(sorted(guards))
        fit, alone = self._fit(ordered), self._fit((first,))
        if (total := self._sum(ordered, fit)) is None:
            return
        has_gaps = any(self._has_gaps[g] for g in guards)  # of which the fit knows nothing
        if whole:
            yield self._as_one_score(total) if has_gaps else self._judged(total, fit.loss)
        for low, high in bands:
            losses = np.where((alarms > low) & (alarms <= high), fit.losses, alone.losses)
            cascade = Cascade(self._curves[first], low, high, total)
            loss = float(losses.sum()) + fit.penalty
            yield self._as_one_score(cascade) if has_gaps else self._judged(cascade, loss)

    def _sum(self, guards: Sequence[int], fit: Fit) -> Sum | None:
        """The fit in short numbers, unless it rests on one guard or is too long to write."""
        fitted = [self._evidence[g].with_slopes(s) for g, s in zip(guards, fit.slopes, strict=True)]
        terms = [each for each in fitted if each.scale.scored and any(each.slopes)]
        flags = {e.place: e.slopes[1] for e in fitted if not e.scale.scored and e.slopes[1]}
        weights = np.array(list(flags.values()))
        per_vote = max(weights.min(), weights.max() / _MOST_VOTES) if flags else 0
        votes = [g for g, weight in flags.items() for _ in range(round(weight / per_vote))]
        total = Sum(terms, votes, per_vote)
        size = (len(votes) + 1) * (12 * len(terms) + len(votes) + 8)
        if len(total.guards) < 2 or size > MAX_RULE_TERMS:
            return None
        seen = total.total(self._items)
        return (
            replace(total, least=seen[known].min()) if (known := np.isfinite(seen)).any() else None
        )
