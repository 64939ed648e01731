"""What was released may be added to, and never changed."""

import re

import pytest

import mjgd
from mjgd.cli import COMMANDS
from tests.command import run
from tests.released.surface import snapshot, surface


def test_nothing_that_was_released_is_gone_or_changed():
    assert len(snapshot()) > 500
    assert sorted(snapshot() - surface()) == []


def test_an_addition_is_in_the_snapshot():
    assert sorted(surface() - snapshot()) == [], "run python -m tests.released.surface"


def test_nothing_that_was_released_needs_a_further_argument():
    released = snapshot()
    for line in surface() - released:
        owner = re.match(r"python [\w.]+|command \w+|", line)[0]
        assert not (line.endswith(" required") and owner in released), line


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_has_an_example_and_a_function(command):
    assert f"mjgd {command}" in run(command, "--help").stdout.partition("Example")[2]
    assert command in mjgd.__all__ and getattr(mjgd, command).__doc__
