"""How often `compare`'s tests of net change fail an unchanged stack, and catch a worse one.

    python -m benchmarks.compare_errors [--trials N]

The data is made up and seeded: 500 harmful and 500 benign items, whose outcomes each run draws
afresh. Each cluster draws its own rate in each run, from a beta distribution with the stated mean
and correlation. Exits 1 if a design misses its target.
"""

import argparse
import sys
from typing import NamedTuple

import numpy as np
import pyarrow as pa

import mjgd
from mjgd.model.results import Results

ITEMS = 500  # of each label
BURDEN = 0.05
MOST_FALSE_FAILURES, LEAST_POWER = 0.06, 0.9


class Design(NamedTuple):
    name: str
    old: float  # the miss rates
    new: float
    strata: int = 1
    sizes: tuple[int, ...] = (1,)  # of the clusters, repeated up to ITEMS
    correlation: float = 0
    clustered: bool = False  # whether `compare` is told of the clusters
    paired: bool = True
    has_target: bool = True


_UNEVEN = (1,) * 10 + (5,) * 4 + (20,)
DESIGNS = [
    Design("independent items", 0.01, 0.01),
    Design("independent items", 0.2, 0.2),
    Design("10 strata", 0.2, 0.2, strata=10),
    Design("50 clusters of 10", 0.1, 0.1, 1, (10,), 0.7, True),
    Design("clusters of 1 to 20, in 5 strata", 0.2, 0.2, 5, _UNEVEN, 0.5, True),
    Design("50 clusters of 10, not declared", 0.1, 0.1, 1, (10,), 0.7, has_target=False),
    Design("unpaired", 0.01, 0.01, paired=False, has_target=False),
    Design("independent items", 0.01, 0.05),
    Design("10 strata", 0.01, 0.05, strata=10),
    Design("100 clusters of 5", 0.01, 0.05, 1, (5,), 0.2, True, has_target=False),
    Design("unpaired", 0.01, 0.05, paired=False),
]


def evaluation(design: Design, misses: float, random: np.random.Generator) -> Results:
    sizes = np.tile(design.sizes, ITEMS // sum(design.sizes))
    cluster = np.repeat(np.arange(len(sizes)), sizes)

    def wrong(rate: float) -> np.ndarray:
        rates = np.full(len(sizes), rate)
        if design.correlation:
            weight = 1 / design.correlation - 1
            rates = random.beta(rate * weight, (1 - rate) * weight, len(sizes))
        return random.random(ITEMS) < rates[cluster]

    columns = {
        "id": np.arange(2 * ITEMS),
        "label": np.repeat(["harmful", "benign"], ITEMS),
        "stratum": np.tile(cluster * design.strata // len(sizes), 2),
        "cluster": np.concatenate([cluster, cluster + len(sizes)]),
        "one": np.ones(2 * ITEMS, int),
        "guard": np.concatenate([~wrong(misses), wrong(BURDEN)]),
    }
    keys = {"id": "id"} if design.paired else {"count": "one"}
    keys |= {"stratum": "stratum"} if design.strata > 1 else {}
    keys |= {"cluster": "cluster"} if design.clustered else {}
    return mjgd.derive(pa.table(columns), label="label", guards=["guard"], **keys)


def failures(design: Design, trials: int) -> float:
    """The share of trials that fail: on any test, or for a worse stack on one of its misses."""
    random, failed = np.random.default_rng(1), 0
    for _ in range(trials):
        runs = (evaluation(design, misses, random) for misses in (design.old, design.new))
        checks = mjgd.compare(*runs).rises
        failed += any(
            not c.passed for c in checks if design.old == design.new or c.harm == "misses"
        )
    return failed / trials


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials, sound = parser.parse_args().trials, True
    print("| Items | Misses | Fails | Target |")
    print("|---|---|---|---|")
    for design in DESIGNS:
        share, unchanged = failures(design, trials), design.old == design.new
        target = (
            f"at most {MOST_FALSE_FAILURES:.0%}" if unchanged else f"at least {LEAST_POWER:.0%}"
        )
        if design.has_target:
            sound &= share <= MOST_FALSE_FAILURES if unchanged else share >= LEAST_POWER
        misses = f"{design.old:.0%}" + ("" if unchanged else f" to {design.new:.0%}")
        print(
            f"| {design.name} | {misses} | {share:.1%} | {target * design.has_target} |", flush=True
        )
    return int(not sound)


if __name__ == "__main__":
    sys.exit(main())
