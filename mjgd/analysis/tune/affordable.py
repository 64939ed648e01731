"""Which routes keep within `--max-cost` and `--max-latency`, judged on the items to choose on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import compress

import numpy as np

from mjgd.analysis.tune.alarms import short_above
from mjgd.derivation.operations import adding, percentiles
from mjgd.derivation.statistics.binomial import Reals
from mjgd.model.errors import InputError
from mjgd.model.format.stack import Topology
from mjgd.model.wording import listed
from mjgd.tensors.arrays import Mask

_ROUNDING = 1 + 1e-9  # so that 0.1 and 0.2 fit in 0.3
_TAIL = 0.05  # the share of items that may be slower than the limit, or have no cost
_BANDS = 6  # more would only fit luck
_MARGIN = 1.645  # standard errors
_CLEARLY_OVER = 1.1  # the limits are met only on a sample, so like items may be a little over


def limited_figure(measure: str, known: Reals) -> float:
    """What the limit on `cost` or `latency` is about: the mean, or the 95th percentile."""
    return float(known.mean()) if measure == "cost" else percentiles(np.sort(known))["p95_ms"]


def is_refuted(measure: str, known: Reals, most: float) -> bool:
    """Whether some items' costs or latencies are over a limit by more than chance explains."""
    loads = known / max(most, 1e-50) if measure == "cost" else (known > most * _ROUNDING) / _TAIL
    return bool(loads.mean() - 2 * _MARGIN * loads.std() / len(loads) ** 0.5 > _CLEARLY_OVER)


@dataclass(frozen=True)
class Affordable:
    """The limits bound the mean `cost` of an item, and the 95th percentile of its `latency`.

    They hold for benign items, and for a mix with `harmful_share` of harmful ones.
    """

    limits: Mapping[str, float]
    values: Mapping[str, Reals]  # by measure, guard and item; NaN if unknown
    benign: Mask
    harmful_share: float
    topology: Topology | None  # of a route on which every guard may be needed

    @cached_property
    def _mixes(self) -> Reals:
        benign, harmful = (mask / mask.sum() for mask in (self.benign, ~self.benign))
        return np.array([benign, benign + self.harmful_share * (harmful - benign)])

    def _loads(self, guards: Sequence[int], topology: Topology | None) -> Reals:
        """By measure and item, a number whose mean is at most 1 within the limit."""
        loads = []
        for measure, most in self.limits.items():
            total = reduce(adding(measure, topology), self.values[measure][list(guards)])
            if measure == "latency":  # as for `gate`, an untimed call is slow
                loads.append(~(total <= most * _ROUNDING) / _TAIL)
            elif (unknown := np.isnan(total)).mean() > _TAIL:
                loads.append(np.full(len(total), 1e100))
            else:
                priced = np.where(unknown, total[~unknown].mean(), total)
                loads.append(priced / max(most, 1e-50))
        return np.reshape(loads, (len(loads), len(self.benign)))

    def all(self, guards: Sequence[int]) -> bool:
        """Whether every item can go to all of these guards."""
        return bool((self._loads(guards, self.topology) @ self._mixes.T <= _ROUNDING).all())

    def cheap_first(self, ranked: Sequence[int], most: int) -> list[int]:
        """The most promising of some guards to start a stack with, and the cheapest."""

        spent = sum(np.nansum(self.values[m], axis=1) / (n or 1) for m, n in self.limits.items())
        cheapest = sorted(ranked, key=np.asarray(spent).__getitem__)
        return list(dict.fromkeys([*ranked[: most // 2], *cheapest[: most // 2]]))

    def require_some(self, names: Sequence[str]) -> Iterator[str]:
        """Refuse limits that no guard keeps within. Yields a note on guards with too few values."""
        for measure, most in self.limits.items():
            unknown = np.isnan(self.values[measure]).mean(axis=1) > _TAIL
            alone, place = replace(self, limits={measure: most}), f"--max-{measure}"
            if unknown.all():
                fix = f"Name its field with --{measure}, or `{measure}` in the recipe."
                problem = f"no guard's {measure} is known for 95% of its calls"
                raise InputError(problem, place=place, fix=fix)
            if not any(alone.all([guard]) for guard in range(len(names))):
                own = (row[~np.isnan(row)] for row in self.values[measure][~unknown])
                least = min(limited_figure(measure, known) for known in own)
                figure = "mean cost" if measure == "cost" else "95th percentile of latency"
                problem = f"no guard keeps within {most:g}: the least {figure} is {least:g}"
                raise InputError(problem, place=place, fix="Raise the limit.")
            if unknown.any():
                lacking = listed(compress(names, unknown))
                yield f"Not chosen, as too many calls have no {measure}: {lacking}."
        if not any(self.all([guard]) for guard in range(len(names))):
            raise InputError("no guard keeps within both limits", place=place, fix="Raise one.")

    def bands(self, guards: Sequence[int], alarms: Reals) -> Iterator[tuple[float, float]]:
        """The widest ranges of the first guard's alarms that can go on to the other guards.

        They are picked for fitting these items, so each keeps a margin for chance.
        """
        first, whole = (self._loads(some, "sequential") for some in (guards[:1], guards))
        distinct, step = np.unique(np.fmax(alarms, -np.inf), return_inverse=True)
        extra = (whole - first)[:, None] * self._mixes
        unknown = ~np.isfinite(alarms)  # such an item may go on whatever the band
        room = (_ROUNDING - first @ self._mixes.T - extra[:, :, unknown].sum(axis=2)).reshape(-1, 1)
        extra = np.where(unknown, 0, extra).reshape(len(room), -1)
        sums, squares = (
            np.array([np.bincount(step + 1, row).cumsum() for row in extra**power])
            for power in (1, 2)
        )

        def edge(below: int) -> float:
            """The threshold that has so many of the distinct alarms below it."""
            inner = 0 < below < len(distinct)
            return short_above(distinct[below - 1], distinct) if inner else (below - 0.5) * np.inf

        harmful = np.quantile(step[~self.benign], np.linspace(0, 1, _BANDS + 1)[1:] ** 2)
        for top in np.unique([*harmful.astype(int) + 1, len(distinct)]).tolist():
            spent, noise = (each[:, [top]] - each[:, :top] for each in (sums, squares))
            fits = (spent + _MARGIN * np.sqrt(noise) <= room).all(axis=0)
            if fits.any():
                yield edge(int(fits.argmax())), edge(top)
