"""Options and output that several commands share."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from mjgd.render.blocks import Block
    from mjgd.render.ci import CiResult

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


def packet_paths(given: Iterable[str]) -> list[str]:
    """The packets that were named or lie under a folder. Any that are skipped get a note.

    A pattern is expanded here, since the shells of Windows leave that to each program.
    """
    from glob import glob

    from mjgd.packet.find import find_packets

    given = [
        path
        for word in given
        for path in (not os.path.lexists(word) and sorted(glob(word))) or [word]  # noqa: PTH207
    ]
    skipped: list[str] = []
    paths = [path for packet in given for path in find_packets(packet, skipped)]
    print_notes(skipped)
    return paths


def emit(
    result: Any,
    output_format: str,
    blocks: Iterable["Block"],
    *,
    notes: Sequence[str] = (),
    to_json: Callable[[Any], Any] = lambda result: result.to_dict(),
) -> None:
    """Print the notes, then the result: as JSON, or as text from its blocks.

    Under any other format the text goes to standard error, so that no parser is given it.
    """
    print_notes(notes)
    if output_format == "json":
        print_json(to_json(result))
        return
    from mjgd.render.writers.terminal import show

    show(blocks, stderr=output_format != "text")


CI_FORMATS = ("markdown", "github", "junit")


def emit_for_ci(
    results: Sequence["CiResult"], output_format: str, details: Iterable["Block"] = ()
) -> None:
    """Print a command's results in one of CI_FORMATS, in UTF-8 on any system."""
    from mjgd.render.ci import comment_blocks
    from mjgd.render.writers import github, junit, markdown

    command = click.get_current_context().info_name or ""
    if output_format == "markdown":
        blocks = comment_blocks(command, results, details)
        text = markdown.markdown(blocks, longest=markdown.COMMENT_LENGTH)
    else:
        text = (junit.junit if output_format == "junit" else github.annotations)(command, results)
    click.echo(text.encode())


@contextmanager
def errors_for_ci(path: str, output_format: str, *, private: bool = False) -> Iterator[None]:
    """Write an error as a result too: an empty summary or test report would read as a pass.

    An error about `private` files may quote an id or a prompt, so only standard error gets it.
    """
    try:
        yield
    except Exception as error:
        said = "The job's log has the error." if private else str(error) or type(error).__name__
        if output_format == "sarif":
            from mjgd.render.writers.sarif import sarif

            click.echo(sarif([], f"{path}: not checked. {said}".replace("\n", " ")))
        elif output_format in CI_FORMATS:
            from mjgd.render.ci import not_checked

            emit_for_ci([not_checked(path, said)], output_format)
        raise


def suggest_items(output_format: str, *arguments: str) -> None:
    """After a failure, on a terminal alone: the command that lists the items behind it."""
    if output_format == "text" and sys.stdout.isatty():
        from mjgd.ingest.values import shell_line
        from mjgd.render.blocks import Items, Verbatim
        from mjgd.render.writers.terminal import show

        about = "To list the items, run this. For a packet with no ids, give its recipe."
        click.echo()
        show([Items([Verbatim(shell_line(["mjgd", "items", *arguments]))], about)])


def print_json(data: Any) -> None:
    import json

    click.echo(json.dumps(data, indent=2, allow_nan=False))


def print_notes(notes: Sequence[str]) -> None:
    if not notes:
        return
    from mjgd.render.blocks import note_items
    from mjgd.render.writers.terminal import show

    show(note_items(notes), stderr=True)


def _limits(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, int]:
    limits = {}
    for name, value in (split_pair(text, "--read-limit") for text in given):
        try:
            limits[name] = int(value.replace(",", ""))
        except ValueError:
            raise click.BadParameter(f"{value!r} is not a whole number") from None
    return limits


limit_option = click.option(
    "--read-limit",
    "read_limits",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_limits,
    help="Raise one of the limits on what is read, such as rows=500000000.",
)
controlled_option = click.option(
    "--controlled", metavar="DIR", help="Recount the packet's withheld rows from this folder."
)
block_if_option = click.option(
    "--block-if",
    metavar="RULE",
    help="The rule of the stack that ships, as 'at_least(2, a, b, c)'. Default: any flag.",
)
key_option = click.option(
    "--key",
    metavar="NAME.pub",
    multiple=True,
    help="The publisher's public key. Of several, one must have signed the packet.",
)
identity_option = click.option(
    "--identity",
    metavar="FILE",
    multiple=True,
    help="Recount the packet's sealed rows, in memory, with this age identity.",
)
as_of_option = click.option(
    "--as-of", metavar="DATE", help="Judge the review date as of this day, not today."
)
reviewer_key_option = click.option(
    "--reviewer-key",
    metavar="NAME.pub",
    multiple=True,
    help="A second party's public key: for statements and the protocol, never the manifest.",
)
require_option = click.option(
    "--require",
    metavar="signed,recomputed,exact",
    multiple=True,
    help="Put a packet that lacks one of these on hold.",
)
force_option = click.option("--force", is_flag=True, help="Replace what an earlier run wrote.")
allow_option = click.option(
    "--allow",
    metavar="CODE",
    multiple=True,
    help="Waive a code: of evidence that is not fit for a pass, or of a warning under --strict.",
)


def burden_options(command: Command) -> Command:
    each = click.option(
        "--max-benign", metavar="RATE", help="Of each stratum's benign items, that are blocked."
    )
    pooled = click.option(
        "--max-benign-overall", metavar="RATE", help="The same, with the strata pooled."
    )
    return each(pooled(command))


def strict_options(command: Command) -> Command:
    strict = click.option("--strict", is_flag=True, help="Put a packet that has a warning on hold.")
    return strict(allow_option(command))


def reader_options(command: Command) -> Command:
    """Add the keys, evidence and requirements that a packet's verdict depends on."""
    for option in (
        require_option,
        as_of_option,
        controlled_option,
        identity_option,
        reviewer_key_option,
        key_option,
    ):
        command = option(command)
    return command
