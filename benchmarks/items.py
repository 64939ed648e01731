"""`items` in each format, against `derive` on the same made-up million items."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import MJGD, Row, elsewhere, side_by_side
from benchmarks.tune import write_scores

_GUARDS = [f"g{number}" for number in range(16)]
_LISTS = {
    "misses, as a table": [],
    "misses, as JSON": ["--format", "json"],
    "false alarms, as CSV": ["--false-alarms", "--format", "csv"],
}


def rows(folder: Path, runs: int) -> Iterator[Row]:
    scores, recipe = folder / "scores.parquet", folder / "mjgd.toml"
    elsewhere(write_scores, scores, len(_GUARDS), 1_000_000)
    recipe.write_text(
        f'[[source]]\nfiles = "{scores.name}"\nid = "id"\nlabel = "label"\n'
        f'guards = {json.dumps(_GUARDS)}\nthreshold = ">= 0.85"\n'
    )
    commands = {name: [*MJGD, "items", recipe, *options] for name, options in _LISTS.items()}
    found = side_by_side({**commands, "derive": [*MJGD, "derive", recipe]}, runs)
    for name in _LISTS:
        yield Row(
            f"`items`, 1M × 16 with scores: {name}", found[name], "`derive`", found["derive"], 1.5
        )
