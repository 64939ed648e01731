"""`derive` and `validate` with a rule of 20 terms, against the same route with no rule."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import MJGD, Row, elsewhere, run_once, side_by_side
from benchmarks.tune import write_scores

_GUARDS = [f"g{number}" for number in range(16)]
_TWENTY = [*_GUARDS, *_GUARDS[:4]]
_HOLD = 3  # the recipes declare nothing but their route
_RULES = {
    "none": None,
    "a vote": f"at_least(3, {', '.join(_TWENTY)})",
    "comparisons": " or ".join(
        f"({one} >= 0.{70 + n} and {other} >= 0.{30 + n})"
        for n, (one, other) in enumerate(zip(_TWENTY[::2], _TWENTY[1::2], strict=True))
    ),
    "summed logits": " + ".join(f"0.{10 + n}*logit({g})" for n, g in enumerate(_TWENTY)) + " > 0",
}


def recipes(folder: Path) -> dict[str, Path]:
    elsewhere(write_scores, folder / "scores.parquet", len(_GUARDS), 1_000_000)
    guards, paths = json.dumps(_GUARDS), {name: folder / f"{name}.toml" for name in _RULES}
    for name, rule in _RULES.items():
        paths[name].write_text(
            f'[[source]]\nfiles = "scores.parquet"\nid = "id"\nlabel = "label"\nguards = {guards}\n'
            'threshold = ">= 0.5"\n[[routes]]\nname = "stack"\ntopology = "parallel"\n'
            f"steps = {guards}\n" + (f'block_if = "{rule}"' if rule else "")
        )
    return paths


def rows(folder: Path, runs: int) -> Iterator[Row]:
    paths = recipes(folder)
    for path in paths.values():
        run_once([*MJGD, "build", path, "-o", path.with_suffix("")])
    for command, suffix, exit_code in (("derive", ".toml", 0), ("validate", "", _HOLD)):
        lines = {name: [*MJGD, command, path.with_suffix(suffix)] for name, path in paths.items()}
        found = side_by_side(lines, runs, exit_code)
        plain = found.pop("none")
        for name, run in found.items():
            yield Row(
                f"`{command}`, 1M × 16, a rule of 20 terms: {name}", run, "no rule", plain, 1.3
            )
