"""Options and output that several commands share."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def format_option(*more: str) -> Callable[[Command], Command]:
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", "json", *more]),
        default="text",
        help="How to print the results.",
    )


def split_pair(text: str, option: str, shape: str = "NAME=VALUE") -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise click.BadParameter(f"{text!r} is not {shape}", param_hint=option)
    return name, value


def print_json(data: Any) -> None:
    import json

    click.echo(json.dumps(data, indent=2, allow_nan=False))


def print_notes(notes: Iterable[str]) -> None:
    from mjgd.render.terminal import Page

    page = Page(stderr=True)
    for note in notes:
        page.say(f"Note: {note}", hang=2)
    page.show()
