from typing import Any

import click

from mjgd.cli import options
from mjgd.cli.mapping import MappingCommand, take_mapping


@click.command(cls=MappingCommand)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.burden_options
@click.option("--max-guards", metavar="N", default=3, help="The largest stack; 3 by default.")
@click.option("--max-cost", metavar="AMOUNT", help="The most that an item may cost, on average.")
@click.option("--max-latency", metavar="MS", help="The most that 95% of items may take in all.")
@click.option("--check", metavar="SOURCE", multiple=True, help="Report on this holdout of yours.")
@click.option("--seed", metavar="N", default=0, help="The seed of the split; 0 by default.")
@click.option(
    "-o", "--output", metavar="FILE", help="Write a recipe of the stack, on held-out items."
)
@click.option("--matched", is_flag=True, help="With -o: write each guard's own threshold instead.")
@click.option("--plot", metavar="FILE", help="Draw misses against burden: .svg, .png or .pdf.")
@options.force_option
@options.key_option
@options.identity_option
@options.controlled_option
@options.limit_option
@options.format_option()
def command(sources: tuple[str, ...], output_format: str, **given: Any) -> None:
    """Choose a rule within a benign burden, with a guarantee.

    Gives the best `block_if` that it finds, beside each guard alone and the declared route, all
    counted on held-out items. Exits 5 if those refute the limit.

    SOURCE is a recipe, a packet with scores, or files with the mapping flags below. Scores
    need no threshold: higher flags, unless a stated one says otherwise.

    \b
    Example:
      mjgd tune scores.csv --label label --guards a,b,c --max-benign 2% -o tuned.toml
    """
    from mjgd.analysis.tune.text import tuning_blocks
    from mjgd.api.tune import tune

    mapping = take_mapping(given)
    tuning = tune(sources, **given, **mapping)
    options.emit(tuning, output_format, tuning_blocks(tuning), notes=tuning.notes)
    raise click.exceptions.Exit(tuning.exit_code)
