"""Many guards behind a packet of counts, and many strata, in processor time, on made-up data."""

import json
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.measure import MJGD, Row, run_once, side_by_side

_RECIPE = """
[[source]]
files = "results.csv"
id = "id"
label = "label"
stratum = "stratum"
guards = {guards}
"""


def write_source(folder: Path, items: int, guards: int, strata: int, unknown: float) -> Path:
    """Results in which some items are hard for every guard. Returns their recipe."""
    random, names = Random(0), [f"g{guard}" for guard in range(guards)]
    lines = [",".join(["id", "label", "stratum", *names])]
    for item in range(items):
        label, most = (("harmful", 1), ("benign", 0.03))[item % 2]
        rate = most * random.random() ** 0.6
        cells = random.choices(("flag", "clear", "timeout"), (rate, 1 - rate, unknown), k=guards)
        lines.append(",".join([f"i{item}", label, f"s{item // 2 % strata}", *cells]))
    folder.mkdir()
    (folder / "results.csv").write_text("\n".join(lines))
    (recipe := folder / "mjgd.toml").write_text(_RECIPE.format(guards=json.dumps(names)))
    return recipe


def _build(recipe: Path) -> list[object]:
    return [*MJGD, "build", recipe, "-o", recipe.with_name("packet"), "--force"]


def without(folder: Path, runs: int) -> Iterator[Row]:
    for guards, most_ratio in ((16, 3), (64, None)):
        recipe = write_source(folder / str(guards), 2000, guards, 4, 0.01)
        run_once([*_build(recipe), "--release=counts"])
        plain = [*MJGD, "derive", recipe.with_name("packet"), "--format=json"]
        commands = {"without": [*plain, "--without=g0", "--without=g1"], "plain": plain}
        ours, theirs = side_by_side(commands, runs, processor=True).values()
        if not json.loads(ours.output)["without"]["tight"]:
            raise SystemExit(f"{guards} guards: the ranges are not tight")
        work = f"`derive --without`, counts of {guards} guards"
        yield Row(work, ours, "plain `derive`", theirs, most_ratio)


def strata(folder: Path, runs: int) -> Iterator[Row]:
    sizes = (4900, 490)
    recipes = [write_source(folder / str(size), 20 * size, 6, size, 0) for size in sizes]
    packets = [recipe.with_name("packet") for recipe in recipes]
    for name, commands in (
        ("build", map(_build, recipes)),
        ("compare", ([*MJGD, "compare", packet, packet] for packet in packets)),
    ):
        named = dict(zip(map(str, sizes), commands, strict=True))
        many, few = side_by_side(named, runs, processor=True).values()
        yield Row(f"`{name}`, 4,900 strata", many, "490", few, 12)
