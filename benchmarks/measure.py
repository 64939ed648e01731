"""Whole processes, side by side: their time and their peak memory. Needs a POSIX system."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, NamedTuple

MJGD = [sys.executable, "-m", "mjgd"]

_BYTES_IN_MAXRSS = 1 if sys.platform == "darwin" else 1024


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


class Row(NamedTuple):
    """One line of the results: a run of mjgd against a reference, and the target."""

    work: str
    ours: Run
    against: str
    theirs: Run
    most_ratio: float | None = None
    most_megabytes: float | None = None

    @property
    def ratio(self) -> float:
        return self.ours.seconds / self.theirs.seconds

    @property
    def holds(self) -> bool:
        quick = self.most_ratio is None or self.ratio <= self.most_ratio
        return quick and (self.most_megabytes is None or self.ours.megabytes <= self.most_megabytes)


def run_once(command: Sequence[object], exit_code: int = 0, *, processor: bool = False) -> Run:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = usage.ru_utime + usage.ru_stime if processor else time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != exit_code:
            raise SystemExit(f"{' '.join(map(str, command))[:300]} exited {process.returncode}")
        output.seek(0)
        return Run(seconds, usage.ru_maxrss * _BYTES_IN_MAXRSS / 1e6, output.read())


def side_by_side(
    commands: Mapping[str, Sequence[object]],
    runs: int,
    exit_code: int | Mapping[str, int] = 0,
    *,
    processor: bool = False,
) -> dict[str, Run]:
    """Each command's median time and greatest memory, with the commands run in turn.

    `exit_code` is every command's, or by name those that are not 0. With `processor`, the time
    is that of the processor on all cores, and not that on the clock.
    """
    codes = dict.fromkeys(commands, exit_code) if isinstance(exit_code, int) else exit_code
    rounds = [
        {k: run_once(line, codes.get(k, 0), processor=processor) for k, line in commands.items()}
        for _ in range(runs)
    ]
    return {
        name: Run(
            statistics.median(each[name].seconds for each in rounds),
            max(each[name].megabytes for each in rounds),
            rounds[0][name].output,
        )
        for name in commands
    }


def elsewhere(make: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Make data in another process, since a child's peak memory starts at its parent's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(make, *arguments, **options).result()
