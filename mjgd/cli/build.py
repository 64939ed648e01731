from typing import Any

import click

from mjgd.cli import options


@click.command()
@click.argument("recipe")
@click.option("-o", "--output", metavar="PACKET", required=True, help="A folder, or a .zip file.")
@click.option(
    "--release",
    type=click.Choice(["rows", "patterns", "counts"]),
    help="How much the packet releases: rows by default.",
)
@click.option(
    "--withhold", metavar="FIELD=VALUE", multiple=True, help="Keep back the items that match."
)
@click.option("--controlled-out", metavar="DIR", help="Where the rows that are kept back go.")
@click.option(
    "--seal-to",
    metavar="RECIPIENT",
    multiple=True,
    help="Put those rows in the packet, encrypted to this age recipient or file of them.",
)
@click.option("--protocol", metavar="FILE", help="Bind the protocol that `mjgd freeze` wrote.")
@click.option(
    "--inline", is_flag=True, help="With --release patterns: write them in disclosure.json."
)
@click.option(
    "--publish-scores",
    is_flag=True,
    help="Keep the scores in public rows. Anyone who can run a guard can then identify them.",
)
@click.option(
    "--publish-sources",
    is_flag=True,
    help="Add the mapping and each source file's digest, for `mjgd reproduce`.",
)
@options.force_option
@options.limit_option
@options.format_option()
def command(recipe: str, withhold: tuple[str, ...], output_format: str, **given: Any) -> None:
    """Count a recipe's sources and write a packet.

    \b
    Example:
      mjgd build mjgd.toml -o packet
    """
    from mjgd.api.build import build
    from mjgd.render.blocks import Items
    from mjgd.render.text.validation import validation_blocks

    matches: dict[str, list[str]] = {}
    for field, value in (
        options.split_pair(text, "--withhold", "FIELD=VALUE") for text in withhold
    ):
        matches.setdefault(field, []).append(value)
    built = build(recipe, withhold=matches, **given)
    wrote = [f"Wrote {built.path}, which releases {built.released}"]
    wrote += (f"Wrote {path}; keep it, and do not publish it" for path in built.controlled)
    blocks = [Items(wrote), *validation_blocks(built.validation, publisher=True)]
    options.emit(built, output_format, blocks, notes=built.notes)
