"""Fuzz mjgd at length: python -m scripts.fuzz --seconds 600

A trial is named by its target and seed, and `--first SEED --trials 1 --keep DIR TARGET` repeats it.
"""

import argparse
import faulthandler
import shutil
import sys
import tempfile
import time
from collections import Counter
from itertools import count, islice
from pathlib import Path
from random import Random

from scripts.fuzzing.inputs import bounds, recipes, results
from scripts.fuzzing.packets import disclosures, signatures, tensors, zips
from scripts.fuzzing.trial import Fault, Trial

TARGETS = {
    target.__name__: target
    for target in (disclosures, tensors, signatures, zips, recipes, results, bounds)
}
_SECONDS_FOR_A_TRIAL = 60


def run_trial(target: str, seed: int, folder: Path) -> Counter[tuple[str, int]]:
    """How often each command gave each exit code. Raises Fault."""
    trial = Trial(Random(f"{target} {seed}"), folder)
    TARGETS[target](trial)
    return trial.exits


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(TARGETS), help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--trials", type=int, help="the most for each target")
    parser.add_argument("--keep", type=Path, help="a folder for the inputs that show a fault")
    given = parser.parse_args()
    faulthandler.enable()
    sys.stdout.reconfigure(errors="backslashreplace")
    deadline, faults = time.monotonic() + given.seconds, 0
    trials: Counter[str] = Counter()
    exits: Counter[tuple[str, int]] = Counter()
    for seed in islice(count(given.first), given.trials):
        if time.monotonic() > deadline:
            break
        for target in given.targets:
            # A hang or a crash leaves this folder behind, and its name says which trial it was.
            with tempfile.TemporaryDirectory(prefix=f"mjgd-fuzz-{target}-{seed}-") as folder:
                faulthandler.dump_traceback_later(_SECONDS_FOR_A_TRIAL, exit=True)
                try:
                    exits += run_trial(target, seed, Path(folder))
                except Fault as fault:
                    faults += 1
                    print(f"FAULT {target} {seed}: {fault}", flush=True)
                    if given.keep:
                        shutil.copytree(folder, given.keep / f"{target}-{seed}", dirs_exist_ok=True)
            trials[target] += 1
    faulthandler.cancel_dump_traceback_later()
    print(f"{trials.total():,} trials, {exits.total():,} commands, {faults} faults: {dict(trials)}")
    print(", ".join(f"{name} exit {code}: {n:,}" for (name, code), n in sorted(exits.items())))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
