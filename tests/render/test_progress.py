import os
import select
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from unittest import mock

import mjgd
from mjgd.checks.rules import stages
from mjgd.model.activity import Activity, watched_by
from mjgd.render import progress
from tests.packets import FIXTURES
from tests.robustness.processes import linux_only


def test_the_line_has_the_innermost_known_share(capsys, monkeypatch):
    under_way = [Activity("validating", 1), Activity("decisions 1 of 2", 800, 200)]
    monkeypatch.setenv("TERM", "xterm")
    with progress.Status([*under_way, Activity("sorting")]):
        pass
    shown = capsys.readouterr().err
    assert "Validating: decisions 1 of 2: sorting" in shown and "25%" in shown


def test_a_scan_counts_every_row_once():
    seen = []

    @contextmanager
    def watcher(under_way):
        seen.append(under_way)
        yield

    def note(batch):
        seen.append(seen[0][-1])
        return []

    with watched_by(watcher), mock.patch.object(stages, "CELLS", [note]):
        mjgd.validate(FIXTURES / "parallel" / "valid")
    assert seen == [[], Activity("decisions 1 of 1", 21, 21)]


@linux_only
def test_a_terminal_shows_progress_and_ctrl_c_clears_it():
    """The command waits for a pipe that nobody closes, so it is slow on any machine."""
    terminal, stderr = os.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "mjgd", "derive", "/dev/stdin", "--guards", "a"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(stderr)
    shown = b""
    with process:
        # A thread that is starting another can take the signal, so wait until both have started.
        while shown.count(b"Deriving: reading ") < 3:
            assert select.select([terminal], [], [], 120)[0]
            shown += os.read(terminal, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 130
        assert process.stdout.read() == b""
    with suppress(OSError):
        while more := os.read(terminal, 1000):
            shown += more
    os.close(terminal)
    assert shown.endswith(b"\x1b[2KInterrupted.\r\n")
