"""`mjgd bounds` on made-up tables, against the time that importing SciPy's solvers takes."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.measure import MJGD, Row, elsewhere, side_by_side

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


def case(
    name: str, guards: int, target: float | None, *, rates: bool = False, pairs: int = 0
) -> Case:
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
    command = [*MJGD, "bounds", f"--items={ITEMS}", "--format=json"]
    return Case(name, command + numbers, target, int((~flags.any(1)).sum()))


def printed_table(name: str, folder: Path, *, latex: bool = False, stack: bool = False) -> Case:
    """30 rows and six metrics, on 100,000 items of which half are harmful."""
    rng, half = np.random.default_rng(30), 50_000
    guards = 30 - stack
    harmful, benign = (rng.random((half, guards)) < top * rng.random(guards) for top in (0.2, 0.01))
    columns = {f"g{g}": (harmful[:, g], benign[:, g]) for g in range(guards)}
    columns |= {"ensemble": (harmful.any(1), benign.any(1))} if stack else {}
    rows = [["Guard", "TPR", "FPR", "FNR", "Precision", "F1", "Accuracy"]]
    for guard, flags in columns.items():
        tp, fp = (int(each.sum()) for each in flags)
        rates = [tp / half, fp / half, 1 - tp / half, tp / (tp + fp), 2 * tp / (tp + fp + half)]
        rows.append([guard, *(f"{rate:.3f}" for rate in (*rates, (tp + half - fp) / (2 * half)))])
    path = folder / f"{name.replace(' ', '-')}.{'tex' if latex else 'md'}"
    if latex:
        body = "".join(" & ".join(row) + " \\\\\n" for row in rows)
        path.write_text(f"\\begin{{tabular}}{{lrrrrrr}}\n{body}\\end{{tabular}}\n")
    else:
        rows.insert(1, ["---"] * 7)
        path.write_text("".join(f"| {' | '.join(row)} |\n" for row in rows))
    command = [*MJGD, "bounds", str(path), f"--items={half}", f"--benign-items={half}"]
    command += ["--format=json", *(["--stack=ensemble"] if stack else [])]
    return Case(name, command, 5, int((~harmful.any(1)).sum()))


def cases(folder: Path) -> list[Case]:
    return [
        case("28 guards, counts", 28, 3),
        case("64 guards, counts", 64, 10),
        case("28 guards, rounded rates", 28, 3, rates=True),
        case("64 guards, rounded rates", 64, 10, rates=True),
        case("8 guards, all 28 pairs", 8, None, pairs=8),
        printed_table("30 rows of Markdown", folder),
        printed_table("30 rows of LaTeX", folder, latex=True),
        printed_table("30 rows with the stack", folder, stack=True),
    ]


def rows(folder: Path, runs: int) -> Iterator[Row]:
    for each in elsewhere(cases, folder):
        ran = side_by_side({"ours": each.command, "import": BASELINE}, runs)
        answer = json.loads(ran["ours"].output)
        found = answer["static"][0]["all_miss"]
        if not (answer["tight"] and found["low"] <= each.all_miss <= found["high"]):
            raise SystemExit(f"{each.name}: all-miss is {each.all_miss}, and the answer {found}")
        against = "`import scipy.optimize`"
        yield Row(f"`bounds`, {each.name}", ran["ours"], against, ran["import"], each.target)
