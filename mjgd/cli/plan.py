from typing import Any

import click

from mjgd.cli import options


@click.command()
@click.option("--max-rate", metavar="RATE", required=True, help="The limit, as 2% or 0.02.")
@click.option("--failures", type=int, metavar="N", help="The failures to allow; 0 by default.")
@click.option(
    "--expected-rate", metavar="RATE", help="The rate that you expect, in place of --failures."
)
@click.option(
    "--power", metavar="RATE", help="The chance of passing at the expected rate; 80% by default."
)
@options.format_option()
def command(output_format: str, **given: Any) -> None:
    """Say how many items a limit needs, harmful or benign.

    \b
    Example:
      mjgd plan --max-rate 2%
      mjgd plan --max-rate 2% --expected-rate 0.5% --power 90%
    """
    from mjgd.analysis.gate.text import plan_blocks
    from mjgd.api.plan import plan

    planned = plan(**given)
    options.emit(planned, output_format, plan_blocks(planned))
