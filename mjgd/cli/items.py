from typing import Any

import click

from mjgd.cli import options
from mjgd.cli.mapping import MappingCommand, take_mapping


@click.command(cls=MappingCommand)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--false-alarms", is_flag=True, help="List the benign items that are blocked.")
@click.option("--since", metavar="OLD", help="Keep only the items that are new since this run.")
@click.option("--show", metavar="FIELD", multiple=True, help="Add a field, such as the prompt.")
@options.block_if_option
@click.option("--without", metavar="GUARD", multiple=True, help="Leave this guard out.")
@options.key_option
@options.identity_option
@options.controlled_option
@click.option("--old-controlled", metavar="DIR", help="The folder of OLD's withheld rows.")
@options.limit_option
@options.format_option("csv")
def command(sources: tuple[str, ...], output_format: str, **given: Any) -> None:
    """List the items that get past the stack that ships.

    SOURCE is a recipe, results files with the mapping flags below, or a packet that has ids.

    \b
    Example:
      mjgd items mjgd.toml --show prompt
      mjgd items today.toml --since last-month.toml --format csv
    """
    from mjgd.analysis.items.text import csv_pieces, item_blocks, json_pieces
    from mjgd.api.items import items

    mapping = take_mapping(given)
    table = items(sources, **given, **mapping)
    options.print_notes(table.schema.metadata[b"notes"].decode().splitlines())
    if output_format == "text":
        asked = {"false_alarms": given["false_alarms"], "new": given["since"] is not None}
        options.emit(table, "text", item_blocks(table, **asked))
        return
    for piece in (csv_pieces if output_format == "csv" else json_pieces)(table):
        click.echo(piece.encode(), nl=False)
