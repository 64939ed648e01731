"""Every public name is shown in the manual or the spec, since only those are promised."""

import re

import click
import pytest

import mjgd
from mjgd.cli import COMMANDS, main
from mjgd.model.catalogue import catalogue
from mjgd.model.recipe import Settings
from mjgd.model.source import Source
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


@pytest.mark.parametrize(
    "names",
    [mjgd.__all__, COMMANDS, catalogue(), Settings.model_fields, Source.model_fields],
    ids=["exported names", "commands", "finding codes", "recipe settings", "source keys"],
)
def test_every_name_is_shown(names):
    assert [name for name in names if name not in SHOWN] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_shown_or_is_a_source_key(command):
    parameters = main.get_command(click.Context(main), command).params
    flags = [each for each in parameters if isinstance(each, click.Option)]
    unshown = [flag for flag in flags if not SHOWN & set(flag.opts)]
    assert [flag.opts for flag in unshown if flag.name not in Source.model_fields] == []
