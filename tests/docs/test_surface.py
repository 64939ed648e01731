"""Everything that a user can name is in the manual or the spec."""

import pytest

import mjgd
from mjgd.cli import COMMANDS
from tests.command import run


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_has_an_example_and_a_function(command):
    assert f"mjgd {command}" in run(command, "--help").stdout.partition("Example")[2]
    assert command in mjgd.__all__ and getattr(mjgd, command).__doc__
