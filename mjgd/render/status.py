"""One line on a terminal that says what is under way. It is gone before anything is printed."""

import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mjgd.model.activity import Activity

_SECONDS_BEFORE = 1.0
_SECONDS_BETWEEN = 0.2


def status_text(activities: list[Activity], seconds: float) -> str:
    steps = (
        f"{a.what} {min(100, 100 * a.done // a.total)}%" if a.total > 1 else a.what
        for a in activities
    )
    return f"{': '.join(steps).capitalize()} ({seconds:.0f} s)"


@contextmanager
def status_line(activities: list[Activity]) -> Iterator[None]:
    started, finished = time.monotonic(), threading.Event()

    def draw() -> None:
        width, wait = 0, _SECONDS_BEFORE
        with suppress(OSError):  # the terminal may be gone
            while not finished.wait(wait):
                text = status_text(list(activities), time.monotonic() - started)
                text = text[: shutil.get_terminal_size().columns - 1]
                print(f"\r{text:{width}}", end="", file=sys.stderr, flush=True)
                width, wait = max(width, len(text)), _SECONDS_BETWEEN
            if width:
                print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
