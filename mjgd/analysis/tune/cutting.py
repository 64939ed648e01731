"""Set a family's one cut on independent benign items, so that the true rate is within the limit.

If the family was fixed without looking at these n items, the share of the population above the
k-th highest of their levels is at most Beta(k, n + 1 - k), whatever the distribution. So the exact
binomial gives the largest k that keeps within a limit. This is Wilks's tolerance bound.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mjgd.derivation.statistics.binomial import Reals
from mjgd.derivation.statistics.sample_size import chance_of_at_most
from mjgd.model.statistics import CONFIDENCE
from mjgd.tensors.arrays import Integers

RISK = 1 - CONFIDENCE
# Spare items are given up until the limit fails this often. What is left of RISK is a stand-in's.
_TRIMMED_TO = 0.04


class Pool(NamedTuple):
    """Benign items that one limit is for: a stratum's, or all. Both parts are positions."""

    limit: float
    choosing: Integers
    cutting: Integers


def rank_for(items: int, limit: float, risk: float = RISK) -> int:
    """The largest k of the theorem. The rule then blocks fewer than k of the items."""

    def too_likely(blocked: int) -> bool:
        return bool(chance_of_at_most(blocked, items, limit) > risk)

    return bisect_left(range(items), True, key=too_likely)


def trimmed(most: int, limit: float) -> int:
    """How many of the items their rank needs. Further ones only make the cut stricter."""
    rank = rank_for(most, limit)

    def enough(items: int) -> bool:
        return items >= rank and bool(chance_of_at_most(rank - 1, items, limit) <= _TRIMMED_TO)

    return bisect_left(range(most), True, key=enough) if rank else most


@dataclass(frozen=True)
class Budget:
    pools: Sequence[Pool]
    risk: float = RISK

    @cached_property
    def ranks(self) -> list[int]:
        return [rank_for(len(pool.cutting), pool.limit, self.risk) for pool in self.pools]

    def _ranked(self) -> Iterator[tuple[Pool, int]]:
        return zip(self.pools, self.ranks, strict=True)

    def cut(self, levels: Reals) -> float:
        """The strictest of the pools' cuts, which keeps all of them within their limits at once."""
        return max(
            float(np.partition(levels[pool.cutting], -rank)[-rank]) if rank else np.inf
            for pool, rank in self._ranked()
        )

    def unspent(self) -> "Budget":
        """The budget of a second family, to be used if the first has no rule within the limits."""
        spent = (chance_of_at_most(k - 1, len(p.cutting), p.limit) for p, k in self._ranked())
        return Budget(self.pools, self.risk - max(map(float, spent)))
