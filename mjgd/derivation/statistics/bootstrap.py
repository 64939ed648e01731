"""The cluster bootstrap, as spec/statistics.md defines it.

Each resample gives every cluster an exponential weight, and one unseen cluster is added: all of
its items count for the upper ends, and none for the lower. With one item to a cluster that is
Clopper-Pearson itself, and unlike drawing clusters it does not collapse at a count of zero.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from mjgd.derivation.statistics.binomial import Reals
from mjgd.tensors.arrays import Integers

# More clusters than this are dealt at random into this many, which bounds time and memory.
POOLS = 500


def splitmix64(seed: int, start: int, count: int) -> NDArray[np.uint64]:
    """Outputs number `start` and onwards, counted from 0, of SplitMix64."""
    steps = np.arange(start + 1, start + count + 1, dtype=np.uint64)
    return scrambled(steps * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed))


def scrambled(z: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finalizer, under which every bit depends on all of the others."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    outputs: NDArray[np.uint64] = z ^ (z >> np.uint64(31))
    return outputs


@lru_cache(maxsize=1)
def _weights(seed: int, resamples: int) -> Reals:
    """Pools by resamples. Row 0 is the unseen cluster's."""
    weights = np.empty((POOLS + 1, resamples))
    for pool, row in enumerate(weights):
        bits = splitmix64(seed, pool * resamples, resamples) >> np.uint64(12)
        row[:] = -np.log((bits + 0.5) / 2**52)
    return weights


class Bootstrap:
    """The resamples of one group of items, for any count over its clusters."""

    def __init__(self, sizes: Integers, seed: int, resamples: int) -> None:
        """`sizes` are the items of each cluster, in rising order."""
        self._sizes = sizes
        self._pool: Integers | None = None
        if len(sizes) > POOLS:
            draws = splitmix64(seed, (POOLS + 1) * resamples, len(sizes))
            self._pool = (draws % np.uint64(POOLS)).astype(np.int64)
        self._weights = _weights(seed, resamples)[: min(len(sizes), POOLS) + 1]
        self._unseen = float(np.square(sizes, dtype=float).sum() / sizes.sum())

    def _pooled(self, counts: Integers) -> Reals:
        """Rows of counts by cluster, as rows by pool. Neither names nor row order can matter."""
        offsets = self._sizes * (self._sizes[-1] + 1)
        ordered: Integers = np.sort(counts + offsets, axis=1) - offsets
        if self._pool is None:
            return ordered.astype(float)
        return np.array([np.bincount(self._pool, row, POOLS) for row in ordered])

    def ends(self, counts: Integers, level: float) -> Reals:
        """For each row of counts by cluster: low, high and the one-sided upper bound."""
        unseen, pooled = (
            self._unseen * self._weights[0],
            self._pooled(np.vstack([self._sizes, counts])),
        )
        # Not `@`: on a busy machine, waking BLAS's threads costs more than these small products.
        sums = np.einsum("cp,pr->cr", pooled, self._weights[1:])
        items, counted = sums[0] + unseen, sums[1:]
        without, including = np.sort(counted / items), np.sort((counted + unseen) / items)
        tail = (1 - level) / 2
        ends = _quantile(without, tail), _quantile(including, 1 - tail), _quantile(including, level)
        return np.minimum(np.column_stack(ends), 1)


def _quantile(ordered: Reals, chance: float) -> Reals:
    index, part = divmod(chance * (ordered.shape[1] - 1), 1)
    between: Reals = ordered[:, int(index)] * (1 - part) + ordered[:, int(index) + 1] * part
    return between
