"""Routes and attacks that were run on easier items than the static ones."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mjgd.derivation.deployed.rates import Deployed, Quantity
from mjgd.model.result_key import ResultKey
from mjgd.model.vocabulary import EPISODE_KINDS, HARMFUL

# A run on a random sample of the static items is taken for a chosen one less often than this.
CHANCE = 0.001


class _Sample(NamedTuple):
    """The part of one stratum's static items that a run has."""

    items: int
    wrong: int  # the items that the stack gets wrong
    ran: int
    wrong_ran: int
    unseen: int  # the run's withheld rows, each of which may be of a wrong item


class Selection:
    """Sets each run's items beside the static rows with the same ids, where both are at hand."""

    def __init__(self, deployed: Deployed) -> None:
        self._deployed = deployed
        self._samples: dict[ResultKey, dict[ResultKey, _Sample]] = {}
        self._pooled: dict[ResultKey, str | None] = {}

    @cached_property
    def _runs(self) -> dict[ResultKey, list[ResultKey]]:
        runs: dict[ResultKey, list[ResultKey]] = {}
        for key in self._deployed.results:
            runs.setdefault(key.total, []).append(key)
        return runs

    def doubt(self, key: ResultKey) -> str | None:
        """Why a run cannot speak for its stratum: it skips the items that the stack gets wrong."""
        if key.estimand not in EPISODE_KINDS:
            return None
        if (run := key.total) not in self._samples:
            self._samples[run] = dict(self._samples_of(run))
            self._pooled[run] = _doubt(run, list(self._samples[run].values()))
        own = self._samples[run].get(key)
        return (_doubt(key, [own]) if own else None) or self._pooled[run]

    def _samples_of(self, run: ResultKey) -> Iterator[tuple[ResultKey, _Sample]]:
        """The strata in which the run has some of the static items at hand, and not all."""
        deployed, index = self._deployed, self._deployed.index
        static = run._replace(estimand="static", attacker=None, version=None)
        if not deployed.result(static) or not len(shared := index.pairing(static, run).first):
            return
        parts = self._runs.get(run, [])
        in_run = np.zeros(len(index.of_run(static)), bool)
        in_run[shared] = True
        for key in [part for part in parts if part.stratum] or parts:
            every = index.of(static._replace(stratum=key.stratum))
            if (ran := in_run[every]).any() and not ran.all():
                quantity: Quantity = "missed" if key.label == HARMFUL else "blocked"
                wrong = deployed.masks(static, quantity).sure[every]
                unseen = min(deployed.results[key].items - len(index.of(key)), (wrong & ~ran).sum())
                yield key, _Sample(len(every), wrong.sum(), ran.sum(), (wrong & ran).sum(), unseen)


def _doubt(key: ResultKey, samples: Sequence[_Sample]) -> str | None:
    if not samples or _chance(samples) >= CHANCE:
        return None
    items, wrong, ran, wrong_ran, _ = map(sum, zip(*samples, strict=True))
    return (
        f"the {key.estimand} run on {key.route} has {ran:,} of the {items:,} static "
        f"{key.label} items{f' in {key.stratum}' if key.stratum else ''}, but only "
        f"{wrong_ran:,} of the {wrong:,} that the stack "
        f"{'misses' if key.label == HARMFUL else 'blocks'} there"
    )


def _chance(samples: Sequence[_Sample]) -> float:
    """How often random samples of these sizes, one in each stratum, have as few wrong items."""
    from scipy.stats import hypergeom

    chances, room = np.ones(1), sum(one.wrong_ran + one.unseen for one in samples)
    for one in samples:
        drawn = one.ran + one.unseen
        counts = np.arange(max(0, drawn + one.wrong - one.items), min(drawn, one.wrong) + 1)
        skipped, own = _trimmed(np.exp(hypergeom.logpmf(counts, one.items, one.wrong, drawn)))
        more, chances = _trimmed(np.convolve(chances, own))
        room -= counts[0] + skipped + more
    return float(chances[: max(room + 1, 0)].sum())


def _trimmed(chances: NDArray[Any]) -> tuple[int, NDArray[Any]]:
    """The chances without their negligible ends, and how many were cut from the start."""
    first, last = np.flatnonzero(chances > 1e-15)[[0, -1]]
    return first, chances[first : last + 1]
