from typing import Any

import click

from mjgd.cli import options
from mjgd.cli.mapping import MappingCommand, take_mapping

_MOST_SHOWN = 4


@click.command(cls=MappingCommand)
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("-o", "--output", default="mjgd.toml", metavar="RECIPE", help="Default: mjgd.toml.")
@click.option("--force", is_flag=True, help="Replace a recipe that exists.")
@click.option("--full", is_flag=True, help="List every declaration, and not only those required.")
@options.block_if_option
@options.limit_option
@options.format_option()
def command(files: tuple[str, ...], output_format: str, **given: Any) -> None:
    """Write a commented recipe from what the files hold.

    It guesses the id, label and guard fields, and says why. Which verdict is a flag, any
    threshold, and whatever is in doubt, it leaves to you. A flag below states a key instead of
    having it guessed.

    \b
    Example:
      mjgd init results.csv
      mjgd init 'runs/{guard}.jsonl' --label is_harmful -o study.toml
    """
    from mjgd.api.init import init
    from mjgd.ingest.recipe.toml_text import assignment
    from mjgd.ingest.values import shell_line
    from mjgd.model.wording import listed
    from mjgd.render.blocks import Block, Items, Paragraph, Text, Verbatim, strong

    mapping = take_mapping(given)
    written = init(files, **given, **mapping)
    blocks: list[Block] = [Paragraph(strong(f"Wrote {written.path}."))]
    for source in written.sources:
        lines: list[Text | Items] = [
            f"{assignment(key, source.keys[key])}: {why}" for key, why in source.guessed.items()
        ]
        for asked in source.to_fill_in:
            more = ["and more, in the recipe"] if asked.evidence[_MOST_SHOWN:] else []
            lines.append(strong(f"Fill in {listed(asked.keys)}. {asked.question}"))
            lines.append(Items([*asked.evidence[:_MOST_SHOWN], *more]))
        blocks.append(Items(lines, listed(source.files)))
    next_step = Items([Verbatim(shell_line(["mjgd", "derive", written.path]))])
    blocks.append(Items(["Check the guesses, replace any FILL_IN, and run:", next_step]))
    options.emit(written, output_format, blocks, notes=written.notes)
