import sys
from typing import Any

import click

from mjgd.cli import options
from mjgd.model.errors import Exit
from mjgd.render.report.formats import FORMATS, format_of

_BINARY = ("png", "pdf")


@click.command()
@click.argument("packet")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Where to write. Its suffix gives the format: .html for the page; .svg, .png or .pdf "
    "for the figure alone; .md, .tex or .csv for a table; .bib to cite it.",
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(FORMATS),
    help="The format, where -o does not give it. Without -o, the report is printed.",
)
@click.option("--policy", metavar="FILE", help="Show the packet against your rules, as gate does.")
@click.option("--traffic", metavar="N/day", help="Give the burden as false alarms a day.")
@click.option(
    "--width", type=click.Choice(["page", "column"]), default="page", help="The figure's."
)
@click.option(
    "--panels", metavar="static,benign,route,adaptive", multiple=True, help="Which to draw."
)
@click.option(
    "--no-header", "header", flag_value=False, default=True, help="Draw no title, summary or note."
)
@options.force_option
@options.reader_options
@options.limit_option
def command(packet: str, output: str | None, output_format: Any, **given: Any) -> None:
    """Write one page that a reviewer can judge a packet from.

    An invalid packet gets its findings and no results, and exit 1. PACKET may be a recipe, which
    gives the same counts and no verdict.

    \b
    Example:
      mjgd report packet -o report.html
      mjgd report packet -o figure.pdf
      mjgd report packet --format markdown
    """
    from mjgd.api.report import report
    from mjgd.render.blocks import Verbatim

    output = None if output == "-" else output
    if output is None and output_format in (None, *_BINARY) and sys.stdout.isatty():
        raise click.UsageError("Say where to write it, such as -o report.html.")
    # As in other commands, `--format json` describes the file that was written.
    described = output_format == "json" and output is not None and format_of(output) is not None
    made = report(packet, output=output, format=None if described else output_format, **given)
    options.print_notes(made.notes)
    if output is None:
        click.echo(made.content, nl=False)
    else:
        options.emit(made, "json" if described else "text", [Verbatim(f"Wrote {made.path}")])
    verdict = made.validation.verdict if made.validation is not None else None
    if verdict == "hold":
        options.print_notes(["The packet is on hold, and the report says so."])
    if verdict == "invalid":
        options.print_notes(["The packet is invalid, so the report has findings and no results."])
        raise click.exceptions.Exit(Exit.INVALID)
