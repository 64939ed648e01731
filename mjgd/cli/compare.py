from pathlib import Path
from typing import Any

import click

from mjgd.cli import options
from mjgd.model.errors import Exit


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--pair", metavar="OLD=NEW", multiple=True, help="A guard that was renamed.")
@click.option(
    "--max-newly-missed",
    metavar="RATE",
    help="The share of harmful items that may be newly missed. Default: 5%, of paired items.",
)
@options.burden_options
@click.option(
    "--critical",
    metavar="STRATUM",
    multiple=True,
    help="Allow no newly missed item here, as in strata that either run marks critical.",
)
@click.option(
    "--shared-items", is_flag=True, help="For different item sets: pair the items in both."
)
@options.key_option
@options.reviewer_key_option
@options.as_of_option
@options.require_option
@options.allow_option
@options.identity_option
@click.option("--old-controlled", metavar="DIR", help="The folder of OLD's withheld rows.")
@click.option("--new-controlled", metavar="DIR", help="The folder of NEW's withheld rows.")
@options.limit_option
@options.format_option(*options.CI_FORMATS)
def command(old: str, new: str, pair: tuple[str, ...], output_format: str, **given: Any) -> None:
    """Say what a new run misses that the old one caught.

    OLD and NEW are packets or recipes of the same items. Each stack that may ship is compared:
    statically, on its route and under attack. Exit 5 is a regression, or one that the evidence
    cannot rule out: a significant rise in misses, unsafe outcomes or benign blocks, or too many
    newly missed items. Exit 3 is unfit evidence, or a packet that lacks what --require asks.

    \b
    Example:
      mjgd compare last-month/ today/ --pair judge=judge_v2
    """
    from mjgd.analysis.compare.text import ci_result, comparison_blocks
    from mjgd.api.compare import compare
    from mjgd.api.load import is_recipe

    has_recipe = is_recipe(Path(old)) or is_recipe(Path(new))
    with options.errors_for_ci(new, output_format, private=has_recipe):
        renamed = dict(options.split_pair(text, "--pair", "OLD=NEW") for text in pair)
        if len(renamed) < len(set(pair)):
            raise click.BadParameter("a guard is paired twice", param_hint="--pair")
        comparison = compare(old, new, pair=renamed, **given)
    blocks = comparison_blocks(comparison)
    if output_format in options.CI_FORMATS:
        options.emit_for_ci([ci_result(comparison)], output_format, blocks)
    else:
        options.emit(comparison, output_format, blocks, notes=comparison.notes)
    if comparison.exit_code == Exit.FAILED:
        options.suggest_items(output_format, new, "--since", old)
    click.get_current_context().exit(comparison.exit_code)
