from typing import Any

import click

from mjgd.cli import options
from mjgd.cli.mapping import MappingCommand, take_mapping


@click.command(cls=MappingCommand)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.block_if_option
@click.option("--without", metavar="GUARD", multiple=True, help="Leave this guard out.")
@click.option("--order", metavar="A,B,C", help="Simulate these guards run in this order.")
@click.option("--subsets", is_flag=True, help="Find the subsets of guards that no other beats.")
@click.option("--max-benign", metavar="RATE", help="With --subsets: the most benign flags, as 3%.")
@click.option("--pairs", is_flag=True, help="Show what each pair of guards misses together.")
@click.option("--interval", metavar="METHOD", help="clopper-pearson (default), wilson or auto.")
@click.option("--level", metavar="RATE", help="The intervals' confidence; 95% by default.")
@options.key_option
@options.identity_option
@options.controlled_option
@options.limit_option
@options.format_option()
def command(sources: tuple[str, ...], output_format: str, **given: Any) -> None:
    """Count what the stack misses and what each guard adds.

    SOURCE is a packet, a recipe, or results files with the mapping flags below.

    \b
    Example:
      mjgd derive results.csv --label label --guards a,b,c
    """
    from mjgd.api.derive import derive
    from mjgd.render.text.results import results_blocks

    mapping = take_mapping(given)
    results = derive(sources, **given, **mapping)
    try:
        options.emit(results, output_format, results_blocks(results))
    finally:  # after the results, so that the summary opens the screen
        options.print_notes(results.notes)
