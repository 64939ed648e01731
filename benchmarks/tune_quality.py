"""How well `tune` chooses, and how often its limit holds, in seeded runs.

    python -m benchmarks.tune_quality [--scores FOLDER] [--splits N] [--trials N]

FOLDER holds the score files of pi-detector-bench (github.com/bastion-soft/pi-detector-bench),
named GUARD__POPULATION.json. Without it only made-up scores are used. Exits 1 if a target is
missed.
"""

import argparse
import ast
import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.stats import binom

import mjgd

Random = np.random.Generator
Population = tuple[str, np.ndarray, np.ndarray]
# The most misses, as a multiple of the best single guard's: with 3 guards, 12, and at the worst.
_OF_THREE, _OF_TWELVE, _WORST = 0.5, 0.4, 1.05
_HALF_COST, _AT_HALF_COST = 1.5, 1.2


def tune(
    benign: np.ndarray, harmful: np.ndarray, limit: float, fields: Mapping = {}, **options: Any
) -> Any:
    """Scores are guards by items, and NaN is an unknown cell. `fields` are further columns."""
    columns = {
        f"g{g}": np.concatenate(both) for g, both in enumerate(zip(benign, harmful, strict=True))
    }
    labels = np.repeat(["benign", "harmful"], [benign.shape[1], harmful.shape[1]])
    mapping = {name: name for name in ("label", *fields)}
    if "max_cost" in options:  # each call costs 1
        fields = {**fields, **{f"{guard}_cost": np.ones(len(labels)) for guard in columns}}
        mapping["cost"] = "{guard}_cost"
    table = pa.table({"label": labels, **columns, **fields})
    return mjgd.tune(table, guards=list(columns), max_benign=limit, **mapping, **options)


def logit(scores: np.ndarray) -> np.ndarray:
    clipped = np.clip(scores, 1e-6, 1 - 1e-6)
    return np.log(clipped / (1 - clipped))


class _OnArrays(ast.NodeTransformer):
    def visit_BoolOp(self, node: ast.BoolOp) -> ast.Call:
        needed = len(node.values) if isinstance(node.op, ast.And) else 1
        operands = [ast.Constant(needed), *map(self.visit, node.values)]
        return ast.Call(ast.Name("at_least", ast.Load()), operands, [])


def blocked(scores: np.ndarray, choice: Any) -> np.ndarray:
    """Python's own evaluation of the rule as it is printed. An unknown score is infinite."""
    if choice is None:
        return np.zeros(scores.shape[1], bool)
    names = {f"g{g}": np.where(np.isnan(own), np.inf, own) for g, own in enumerate(scores)}
    names |= {"logit": logit, "min": np.minimum, "max": np.maximum}
    names["at_least"] = lambda needed, *votes: (
        reduce(np.add, (1 * (v != 0) for v in votes)) >= needed
    )
    tree = ast.fix_missing_locations(_OnArrays().visit(ast.parse(choice.block_if, mode="eval")))
    return eval(compile(tree, "block_if", "eval"), names) != 0


def cut_of(benign: np.ndarray, limit: float) -> float:
    """The lowest threshold whose true rate is within the limit, by the exact binomial."""
    allowed = int((binom.cdf(np.arange(len(benign)), len(benign), limit) <= 0.05).sum())
    return np.sort(benign)[-allowed]


def regression_misses(
    benign: np.ndarray, harmful: np.ndarray, fresh: np.ndarray, limit: float
) -> int:
    """scikit-learn's logistic regression on every guard's log-odds, with the same cut.

    It holds nothing out: it is fitted on every harmful item and a quarter of the benign ones.
    """
    from sklearn.linear_model import LogisticRegression

    if benign.min() >= 0 and max(benign.max(), harmful.max()) <= 1:
        benign, harmful, fresh = map(logit, (benign, harmful, fresh))
    fitted, rest = np.split(benign, [benign.shape[1] // 4], axis=1)
    labels = np.repeat([0, 1], [fitted.shape[1], harmful.shape[1]])
    model = LogisticRegression(class_weight="balanced", max_iter=2000)
    model.fit(np.hstack([fitted, harmful]).T, labels)
    return (
        model.decision_function(fresh.T) <= cut_of(model.decision_function(rest.T), limit)
    ).sum()


def plain_single(benign: np.ndarray, harmful: np.ndarray, limit: float) -> tuple[int, float]:
    """A peer with the same guarantee, which holds nothing out.

    It picks the guard on half of the items, by its misses over a band of budgets, and sets the
    threshold on the other half's benign items by the exact binomial.
    """
    first, second = (-np.sort(-half) for half in np.array_split(benign, 2, axis=1))
    allowed = int((binom.cdf(np.arange(second.shape[1]), second.shape[1], limit) <= 0.05).sum())
    band = first[:, max(allowed // 2 - 1, 0) : 2 * allowed]
    half = harmful[:, : harmful.shape[1] // 2]
    guard = int((half[:, :, None] <= band[:, None]).sum(axis=(1, 2)).argmin())
    return guard, second[guard, allowed - 1]


def real_populations(folder: Path) -> Iterator[Population]:
    files = defaultdict(list)
    for path in sorted(folder.glob("*__*.json")):
        files[path.stem.rpartition("__")[2]].append(json.loads(path.read_text()))
    for name, runs in files.items():
        scores, labels = np.array([run["scores"] for run in runs]), np.array(runs[0]["labels"])
        yield name, scores[:, labels == 0], scores[:, labels == 1]


def made_up_populations() -> Iterator[Population]:
    random = np.random.default_rng(0)

    def noise(items: int) -> np.ndarray:
        return 0.7 * (random.normal(size=(10, items)) + random.normal(size=items))

    def shifted(*shifts: float) -> np.ndarray:
        return noise(900) + np.resize(shifts, 10)[:, None]

    yield "made up: one dominant guard", noise(1200), shifted(4, *[2.2] * 9)
    yield "made up: useless and inverted guards", noise(1200), shifted(3.5, 0, 0, -3, 0, 3.5, 0, -1)
    yield "made up: scores in whole numbers", noise(1200).round(), shifted(3.5, 3).round()
    blind = shifted(4.5) - 4.5 * (np.arange(10)[:, None] % 3 == np.arange(900) % 7)
    yield "made up: blind spots, 460 benign items", noise(460), blind

    def seen(shift: float) -> np.ndarray:
        return noise(900) + shift * (random.random((10, 900)) < 0.7)

    yield "made up: flags only", 1.0 * (noise(1200) > 2.2), 1.0 * (seen(4) > 2.2)
    grades = (np.clip((1.5 * each + 2.5).round(), 1, 10) for each in (noise(1200), seen(3)))
    yield "made up: judges' scores from 1 to 10", *grades
    yield "made up: unbounded, skewed scores", np.exp(2 * noise(1200)), np.exp(2 * seen(3.5))
    yield "made up: 40 harmful items to tune on", noise(1200), seen(3.5)[:, :60]


def misses(name: str, benign: np.ndarray, harmful: np.ndarray, splits: int) -> np.ndarray:
    """Print a row for each limit. Returns their mean misses, and the cascades' mean calls."""
    rows = []
    for limit in (0.02, 0.05):
        totals = np.zeros(8)
        for seed in range(splits):
            random = np.random.default_rng(seed)
            (fresh_benign, seen_benign), (fresh, seen) = (
                np.split(random.permutation(part, axis=1), [part.shape[1] // 3], axis=1)
                for part in (benign, harmful)
            )
            three, twelve, cheap = (
                tune(seen_benign, seen, limit, seed=seed, **options)
                for options in ({}, {"max_guards": 12}, {"max_cost": _HALF_COST})
            )
            guard, threshold = plain_single(seen_benign, seen, limit)
            choices = three.stack, twelve.stack, cheap.stack, three.best_single
            totals += (
                *((~blocked(fresh, choice)).sum() for choice in choices),
                (fresh[guard] <= threshold).sum(),
                regression_misses(seen_benign, seen, fresh, limit),
                blocked(fresh_benign, three.stack).mean(),
                cheap.stack.cheapest.mean_cost,
            )
        rows.append(totals / splits)
        *counts, burden, calls = rows[-1]
        counts = " | ".join(f"{count:.1f}" for count in counts)
        print(f"| {name} | {limit:.0%} | {counts} | {burden:.2%} | {calls:.2f} |", flush=True)
    return np.array(rows)


def meets_targets(rows: np.ndarray) -> bool:
    """A mean of no misses counts as a tenth of one, so that a ratio has a logarithm."""
    three, twelve, cheap, single, peer, regression = np.maximum(rows[:, :6], 0.1).T
    figures = [
        ("3 guards", three, _OF_THREE),
        ("12 guards", twelve, _OF_TWELVE),
        ("scikit-learn", regression, np.inf),
    ]
    met = True
    print()
    for title, own, target in figures:
        to_single, to_peer = (_geometric_mean(own / base) for base in (single, peer))
        worst = (own / single).max()
        print(f"{title}: {to_single:.2f} of `best_single`, {to_peer:.2f} of the peer, ", end="")
        print(f"and at worst {worst:.2f} of `best_single`.")
        met &= max(to_single, to_peer) <= target and (worst <= _WORST or target == np.inf)
    print(f"At half the cost: {(dearer := _geometric_mean(cheap / three)):.2f} of 3 guards.\n")
    return bool(met and dearer <= _AT_HALF_COST and _geometric_mean(twelve / regression) < 1)


def _geometric_mean(ratios: np.ndarray) -> float:
    return float(np.exp(np.log(ratios).mean()))


class Design(NamedTuple):
    """Made-up scores of five guards. `draw` gives benign ones, and each one's cluster."""

    name: str
    units: int
    draw: Callable[[Random, int], tuple[np.ndarray, np.ndarray | None]]
    field: str = "cluster"  # or `stratum`, if that is what `draw` gives
    options: Mapping[str, Any] = {}


def _correlated(random: Random, items: int, share: float = 0.6) -> np.ndarray:
    own, shared = random.normal(size=(5, items)), random.normal(size=items)
    return (1 - share) ** 0.5 * own + share**0.5 * shared


def _with_failures(random: Random, items: int) -> tuple[np.ndarray, None]:
    scores = _correlated(random, items)
    scores[0] = scores[0] > 2.2  # verdicts only
    scores[random.random(scores.shape) < np.array([[0], [0.003], [0.01], [0.02], [0.05]])] = np.nan
    return scores, None


def _clustered(sizes: Mapping[int, float], share: float, lift: float = 0) -> Any:
    """Clusters with `share` of the variance in common. The largest score higher by `lift`."""

    def draw(random: Random, clusters: int) -> tuple[np.ndarray, np.ndarray]:
        size = random.choice(list(sizes), clusters, p=list(sizes.values()))
        cluster = np.repeat(np.arange(clusters), size)
        common = share**0.5 * _correlated(random, clusters) + lift * (size == max(sizes))
        return common[:, cluster] + (1 - share) ** 0.5 * _correlated(random, len(cluster)), cluster

    return draw


def _stratified(random: Random, items: int) -> tuple[np.ndarray, np.ndarray]:
    stratum = random.choice(3, items, p=[0.6, 0.25, 0.15])
    return _correlated(random, items) + 0.3 * (stratum > 0), stratum


DESIGNS = [
    Design("independent guards", 600, lambda r, n: (_correlated(r, n, 0), None)),
    Design("the fewest items that are accepted", 88, lambda r, n: (_correlated(r, n, 0), None)),
    Design("correlated guards", 600, lambda r, n: (_correlated(r, n, 0.9), None)),
    Design("tied scores", 600, lambda r, n: ((4 * _correlated(r, n)).round() / 4, None)),
    Design("unknown cells and a verdict-only guard", 600, _with_failures),
    Design("250 clusters of 5 copies", 250, _clustered({5: 1}, 1)),
    Design("250 clusters of 5, half alike", 250, _clustered({5: 1}, 0.5)),
    Design("large clusters that flag more", 900, _clustered({1: 0.9, 10: 0.1}, 0.9, 1.5)),
    Design("three strata, of which the worst counts", 1200, _stratified, "stratum"),
    Design("flags only", 600, lambda r, n: (1.0 * (_correlated(r, n) > 1.9), None)),
    Design("a cascade", 600, lambda r, n: (_correlated(r, n), None), options={"max_cost": 1.5}),
]


def holds(design: Design, trials: int, limit: float = 0.05) -> bool:
    random = np.random.default_rng(1)
    population, strata = design.draw(random, 200_000)  # whose rates stand for the true ones
    strata = strata if design.field == "stratum" else np.zeros(population.shape[1], int)
    rates = []
    for seed in range(trials):
        benign, group = design.draw(random, design.units)
        harmful = _correlated(random, 200) + 4.5 * (random.random((5, 200)) < 0.6)
        flags = (np.isin(benign, (0, 1)) | np.isnan(benign)).all(axis=1)
        harmful[flags] = harmful[flags] > 2.2
        own = -1 - np.arange(200) if design.field == "cluster" else np.zeros(200, int)
        fields = {} if group is None else {design.field: np.append(group, own)}
        try:
            tuning = tune(benign, harmful, limit, fields, seed=seed, **design.options)
        except mjgd.InputError:
            continue
        each = (blocked(population, choice) for choice in (tuning.stack, tuning.best_single))
        rates.append([(np.bincount(strata, own) / np.bincount(strata)).max() for own in each])
    stack, single = (np.array(rates) <= limit).mean(axis=0)
    mean = np.mean(rates, axis=0)[0]
    refused = trials - len(rates)
    print(f"| {design.name} | {stack:.1%} | {single:.1%} | {mean:.2%} | {refused} |", flush=True)
    return bool(min(stack, single) >= 0.95 - 3 * (0.95 * 0.05 / trials) ** 0.5)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scores", type=Path)
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--trials", type=int, default=300)
    given = parser.parse_args()
    real = list(real_populations(given.scores)) if given.scores else []
    if given.scores and not real:
        parser.error(f"{given.scores} has no file named GUARD__POPULATION.json")
    met = True
    for populations in filter(None, (real, list(made_up_populations())) * bool(given.splits)):
        print("| Population | Limit | 3 guards | 12 guards | 3 at half the cost ", end="")
        print("| `best_single` | Peer | scikit-learn | Burden | Calls |\n" + "|---" * 10 + "|")
        rows = np.concatenate([misses(*each, given.splits) for each in populations])
        met &= meets_targets(rows) or populations is not real  # the targets are for real scores
    print("| Made-up scores, limit 5% | Stack holds | `best_single` holds ", end="")
    print("| Stack's mean rate | Refused |\n|---|---|---|---|---|")
    for design in DESIGNS if given.trials else ():
        met &= holds(design, given.trials)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
