"""A progress bar on standard error, for long commands and for the Recorder."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from rich import progress
from rich.console import Console, RenderableType

from mjgd.model.activity import Activity


class _Stderr(Console):
    def show_cursor(self, show: bool = True) -> bool:
        """Leave the cursor alone: a kill would leave it hidden, and a notebook shows the code."""
        return False

    def on_broken_pipe(self) -> None:
        """Carry on without the bar, where rich would exit."""
        self.quiet = True


def _options() -> dict[str, Any]:
    # In a notebook rich needs ipywidgets, unless it writes as it does to a terminal.
    console = _Stderr(stderr=True, force_jupyter=False, force_terminal=True)
    return {"console": console, "redirect_stdout": False, "redirect_stderr": False}


class Status(progress.Progress):
    """What is under way, and the share done of the innermost activity that has a total."""

    def __init__(self, activities: list[Activity]) -> None:
        self._activities = activities
        columns = (progress.BarColumn(20), progress.TaskProgressColumn())
        elapsed = progress.TimeElapsedColumn()
        super().__init__("{task.description}", *columns, elapsed, transient=True, **_options())
        self.add_task("")

    def get_renderables(self) -> Iterable[RenderableType]:
        activities = list(self._activities)
        known = next((one for one in reversed(activities) if one.total > 1), Activity(""))
        for task in self.tasks:
            task.description = ": ".join(one.what for one in activities).capitalize()
            task.total, task.completed = known.total or None, known.done
        return super().get_renderables()

    def stop(self) -> None:
        with suppress(OSError):  # the terminal may be gone
            super().stop()


class CallProgress(progress.Progress):
    """How many of a recording's calls are done, how many failed, and the time left."""

    def __init__(self, calls: int, done: int, shown: bool | None) -> None:
        """With `shown` as None, it is drawn on a terminal and in a notebook."""
        if shown is None:
            shown = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        counts = "{task.completed:,} of {task.total:,} calls, {task.fields[failed]:,} failed"
        columns = (progress.BarColumn(20), progress.TaskProgressColumn())
        left = progress.TimeRemainingColumn()
        super().__init__(counts, *columns, left, disable=not shown, **_options())
        self._task, self._failed = self.add_task("", total=calls, completed=done, failed=0), 0

    def count_call(self, *, failed: bool) -> None:
        self._failed += failed
        self.update(self._task, advance=1, failed=self._failed)
