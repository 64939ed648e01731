"""Run the benchmarks and print a Markdown table. Exits 1 if a target is missed.

python -m benchmarks [--runs N] [GROUP...]
"""

import argparse
import compileall
import sys
import tempfile
from pathlib import Path
from pkgutil import resolve_name

from benchmarks.measure import Row, Run

# Each is imported when it runs, since a child's peak memory starts at its parent's.
GROUPS = {
    "validate": "validate:against_peers",
    "large": "validate:large",
    "small": "validate:small",
    "build": "build:against_polars",
    "measured": "build:measured",
    "ingest": "ingest:rows",
    "logs": "logs:rows",
    "without": "dimensions:without",
    "strata": "dimensions:strata",
    "engines": "engines:rows",
    "bounds": "bounds:rows",
    "growth": "growth:rows",
    "tune": "tune:rows",
    "rules": "rules:rows",
    "items": "items:rows",
}


def figures(run: Run) -> str:
    return f"{run.seconds:.2f} s, {run.megabytes:,.0f} MB"


def line(row: Row) -> str:
    limits = ((row.most_ratio, "{} ×"), (row.most_megabytes, "{:,.0f} MB"))
    target = ", ".join(form.format(most) for most, form in limits if most)
    verdict = "" if not target else "yes" if row.holds else "**no**"
    cells = (row.work, figures(row.ours), row.against, figures(row.theirs), f"{row.ratio:.2f}")
    return f"| {' | '.join((*cells, target, verdict))} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; all by default")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    if unknown := set(given.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()}")
    # As pip does on install. The peers' libraries are compiled too.
    compileall.compile_dir(Path(__file__).parent.parent / "mjgd", quiet=1)
    print("| Work | mjgd | Against | Its figures | Time ratio | At most | Holds |")
    print("|---|---|---|---|---|---|---|")
    held = True
    for name in given.groups or GROUPS:
        with tempfile.TemporaryDirectory() as folder:
            for row in resolve_name(f"benchmarks.{GROUPS[name]}")(Path(folder), given.runs):
                print(line(row), flush=True)
                held &= row.holds
    return int(not held)


if __name__ == "__main__":
    sys.exit(main())
