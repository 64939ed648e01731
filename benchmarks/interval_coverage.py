"""How often the 95% intervals hold the true all-miss rate, in a seeded simulation.

    python benchmarks/interval_coverage.py [--trials N]

The data is made up. Each cluster draws its own rate from a beta distribution with the stated mean
and correlation, and its items miss independently at that rate. Exits 1 if Clopper-Pearson on
independent items, or the bootstrap, covers clearly less often than 95% of the time.
"""

import argparse
import sys
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

import mjgd


class Design(NamedTuple):
    name: str
    sizes: list[int]
    rate: float
    correlation: float


DESIGNS = [
    Design("30 independent items", [1] * 30, 0.1, 0),
    Design("82 independent items", [1] * 82, 0.002, 0),
    Design("500 independent items", [1] * 500, 0.02, 0),
    Design("10 clusters of 20", [20] * 10, 0.1, 0.5),
    Design("30 clusters of 10", [10] * 30, 0.1, 0.3),
    Design("30 clusters of 10", [10] * 30, 0.02, 0.9),
    Design("100 clusters of 5", [5] * 100, 0.05, 0),
    Design("60 clusters of 1 to 40", [1] * 30 + [5] * 25 + [40] * 5, 0.1, 0.5),
    Design("1,000 clusters of 3", [3] * 1000, 0.2, 0.7),
]
_TRIALS_AT_ONCE = 100


def misses(design: Design, random: np.random.Generator) -> np.ndarray:
    rates = np.full(len(design.sizes), design.rate)
    if design.correlation:
        weight = 1 / design.correlation - 1
        rates = random.beta(design.rate * weight, (1 - design.rate) * weight, len(rates))
    return random.random(sum(design.sizes)) < np.repeat(rates, design.sizes)


def intervals(design: Design, trials: int, **options: Any) -> np.ndarray:
    """Low, high and upper for each trial. A trial is a label, since labels are never pooled."""
    random, found = np.random.default_rng(1), []
    items, cluster = sum(design.sizes), np.repeat(np.arange(len(design.sizes)), design.sizes)
    for start in range(0, trials, _TRIALS_AT_ONCE):
        batch = min(_TRIALS_AT_ONCE, trials - start)
        table = pa.table(
            {
                "trial": np.repeat([f"t{trial}" for trial in range(batch)], items),
                "group": np.tile(cluster, batch),
                "guard": ~np.concatenate([misses(design, random) for _ in range(batch)]),
            }
        )
        results = mjgd.derive(table, label="trial", harmful=[], guards=["guard"], **options)
        found += [result.intervals["all_miss"] for result in results.static]
    return np.array([(interval.low, interval.high, interval.upper) for interval in found])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials = parser.parse_args().trials
    floor = 0.95 - 3 * (0.95 * 0.05 / trials) ** 0.5
    print("| Items | Rate | Correlation | Method | Two-sided | Upper bound | Mean width |")
    print("|---|---|---|---|---|---|---|")
    sound = True
    for design in DESIGNS:
        clustered = max(design.sizes) > 1
        methods = (
            {"bootstrap": {"cluster": "group"}, "clusters ignored": {}}
            if clustered
            else {"Clopper-Pearson": {}, "Wilson": {"interval": "wilson"}}
        )
        for index, (method, options) in enumerate(methods.items()):
            low, high, upper = intervals(design, trials, **options).T
            both = np.mean((low <= design.rate) & (design.rate <= high))
            one = np.mean(design.rate <= upper)
            sound &= index > 0 or min(both, one) >= floor
            about = f"{design.name} | {100 * design.rate:g}% | {design.correlation:g}"
            print(
                f"| {'| |' if index else about} | {method} | {both:.1%} | {one:.1%} | "
                f"{np.mean(high - low):.1%} |",
                flush=True,
            )
    return int(not sound)


if __name__ == "__main__":
    sys.exit(main())
