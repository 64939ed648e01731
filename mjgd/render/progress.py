"""One line on standard error that says how far a recording has got."""

import datetime
import sys
import time

_SECONDS_BETWEEN = 0.2


class Progress:
    """With `shown` as None, it shows on a terminal and in a notebook."""

    def __init__(self, calls: int, done: int, shown: bool | None) -> None:
        watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._shown = watched if shown is None else shown
        self._calls, self._resumed, self._done, self._failed = calls, done, done, 0
        self._started = self._drawn = time.monotonic()
        self._width = 0

    def __enter__(self) -> "Progress":
        self._draw()
        return self

    def __exit__(self, *ending: object) -> None:
        self._draw("\n")

    def advance(self, *, failed: bool) -> None:
        self._done += 1
        self._failed += failed
        if time.monotonic() - self._drawn > _SECONDS_BETWEEN:
            self._draw()

    def _draw(self, end: str = "") -> None:
        self._drawn = time.monotonic()
        if not self._shown:
            return
        line = f"{self._done:,} of {self._calls:,} calls ({100 * self._done // self._calls}%)"
        if self._failed:
            line += f", {self._failed:,} failed"
        if self._resumed < self._done < self._calls:
            pace = (self._drawn - self._started) / (self._done - self._resumed)
            line += f", {datetime.timedelta(seconds=round(pace * (self._calls - self._done)))} left"
        print(f"\r{line:{self._width}}", end=end, file=sys.stderr, flush=True)
        self._width = len(line)
