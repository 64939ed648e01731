"""Time `mjgd bounds` as whole processes, against the time that importing the solver takes.

    python benchmarks/bounds.py [--runs N]

The tables are made up: counts of seeded random decisions. Exits 1 if a target is missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np

ITEMS = 20_000
BASELINE = [sys.executable, "-c", "import scipy.optimize"]


class Case(NamedTuple):
    name: str
    command: list[str]
    target: float | None  # the largest ratio to BASELINE that is acceptable
    all_miss: int  # the true count, which the answer must hold


def decisions(guards: int) -> np.ndarray:
    """Items by guards. Some items are easy for every guard, as in real results."""
    rng = np.random.default_rng(guards)
    return rng.random((ITEMS, guards)) < 0.6 * rng.random((ITEMS, 1)) ** 3 * rng.random(guards)


def case(name: str, guards: int, target: float | None, *, rates: bool = False, pairs: int = 0):
    flags = decisions(guards)

    def printed(hits: np.ndarray) -> str:
        return f"{hits.mean():.1%}" if rates else str(hits.sum())

    numbers = [f"--flagged=g{g}={printed(flags[:, g])}" for g in range(guards)]
    if pairs:
        for a, b in zip(*np.triu_indices(pairs, 1), strict=True):
            numbers.append(f"--any=g{a},g{b}={printed(flags[:, a] | flags[:, b])}")
    else:
        numbers.append(f"--union={printed(flags.any(1))}")
        for g in range(guards):
            numbers.append(f"--without=g{g}={printed(np.delete(flags, g, 1).any(1))}")
    command = [sys.executable, "-m", "mjgd", "bounds", f"--items={ITEMS}", "--format=json"]
    return Case(name, command + numbers, target, int((~flags.any(1)).sum()))


def cases() -> list[Case]:
    return [
        case("28 guards, counts", 28, 3),
        case("64 guards, counts", 64, 10),
        case("28 guards, rounded rates", 28, 3, rates=True),
        case("64 guards, rounded rates", 64, 10, rates=True),
        case("8 guards, all 28 pairs", 8, None, pairs=8),
    ]


def timed(command: list[str]) -> tuple[float, bytes]:
    start = time.perf_counter()
    output = subprocess.run(command, check=True, capture_output=True).stdout
    return time.perf_counter() - start, output


def measure(each: Case, runs: int) -> tuple[float, float]:
    """The median seconds of the case and of the baseline, run in turn."""
    own, baseline = [], []
    for _ in range(runs):
        baseline.append(timed(BASELINE)[0])
        seconds, output = timed(each.command)
        own.append(seconds)
        answer = json.loads(output)
        found = answer["static"][0]["all_miss"]
        if not (answer["tight"] and found["low"] <= each.all_miss <= found["high"]):
            raise SystemExit(f"{each.name}: all-miss is {each.all_miss}, and the answer {found}")
    return statistics.median(own), statistics.median(baseline)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs, missed = parser.parse_args().runs, False
    print(f"{'case':<26}{'seconds':>8}{'import':>8}{'ratio':>7}{'target':>8}")
    for each in cases():
        own, baseline = measure(each, runs)
        ratio = own / baseline
        missed |= each.target is not None and ratio >= each.target
        print(f"{each.name:<26}{own:8.2f}{baseline:8.2f}{ratio:7.1f}{each.target or '-':>8}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
