"""Every public name is shown in the manual or the spec, since only those are promised."""

import re

import click
import pytest

import mjgd
from mjgd.cli import COMMANDS, main
from mjgd.model.catalogue import catalogue
from mjgd.model.format.disclosure import Declarations
from mjgd.model.limits import Limits
from mjgd.model.recipe import Settings
from mjgd.model.source import Source
from tests.command import run
from tests.docs.test_pages import FENCE
from tests.packets import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("spec/**/*.md")]


def words_in_code():
    """The words of every code block and code span."""
    for page in PAGES:
        text = page.read_text("utf-8")
        blocks = [match[3] for match in FENCE.finditer(text)]
        spans = re.findall(r"`([^`\n]+)`", FENCE.sub("", text))
        yield from re.findall(r"[\w-]+", " ".join([*blocks, *spans]))


SHOWN = set(words_in_code())


NAMES = {
    "exported names": mjgd.__all__,
    "commands": COMMANDS,
    "finding codes": catalogue(),
    "limits": Limits.described(),
    "recipe settings": Settings.model_fields,
    "declarations": Declarations.model_fields,
    "source keys": Source.model_fields,
}


@pytest.mark.parametrize("names", NAMES.values(), ids=NAMES)
def test_every_name_is_shown(names):
    assert [name for name in names if name not in SHOWN] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_of_a_command_is_shown(command):
    parameters = main.get_command(click.Context(main), command).params
    flags = [each for each in parameters if isinstance(each, click.Option)]
    assert [flag.opts for flag in flags if not SHOWN & set(flag.opts)] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_has_an_example_and_a_function(command):
    assert f"mjgd {command}" in run(command, "--help").stdout.partition("Example")[2]
    assert command in mjgd.__all__ and getattr(mjgd, command).__doc__
