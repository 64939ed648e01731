from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import click

from mjgd.cli import options, passphrase
from mjgd.cli.format_version import format_version_option


@click.command()
@click.option("--command", metavar="'VALIDATOR {}'", help="Test this validator instead of mjgd.")
@click.option(
    "--level",
    type=click.Choice(["json", "tensors", "signed", "full"]),
    default="full",
    help="The part of the suite to run: all of it by default.",
)
@click.option("--only", metavar="PREFIX", multiple=True, help="Run only the cases that start so.")
@click.option("--record", metavar="FILE", help="Write a statement of the run, to publish.")
@click.option("--implementation", metavar="NAME", help="The name and version for the record.")
@click.option("--reject", metavar="REASON", help="Record that you reject the schema, and why.")
@click.option("--key", metavar="NAME.key", help="Sign the record with this private key.")
@passphrase.passphrase_option
@format_version_option
@options.force_option
@options.format_option()
def command(passphrase_file: BinaryIO | None, output_format: str, **given: Any) -> None:
    """Run the conformance suite on mjgd or another validator.

    The other validator is given a packet and the case's flags, and prints the JSON that
    `mjgd validate --format json` does. A failed suite exits 1.

    \b
    Example:
      mjgd conformance --level json --command 'their-validator {}' --record run.json
    """
    from mjgd.api.conformance import conformance
    from mjgd.api.outputs import refuse_replacing_inputs
    from mjgd.render.blocks import Items, Section, Verbatim

    if given["record"] and passphrase_file:
        refuse_replacing_inputs(Path(given["record"]), [passphrase_file.name])
    run = passphrase.with_passphrase(partial(conformance, **given), passphrase_file)
    failed = [Items(c.faults[:5], f"failed: {c.id}", "bad") for c in run.cases if not c.passed]
    counted = sum(case.counts_checked for case in run.cases)
    lines: list[str | Verbatim] = [
        f"{run.reason} Derived counts were checked in {counted}.",
        Verbatim(f"suite {run.suite_sha256}"),
    ]
    if given["record"]:
        lines.append(f"Wrote {given['record']}: {run.outcome}{', signed' if given['key'] else ''}")
    options.emit(run, output_format, [*failed, Section(run.implementation, [Items(lines)])])
    click.get_current_context().exit(run.exit_code)
