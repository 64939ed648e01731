from functools import partial
from typing import Any, BinaryIO

import click

from mjgd.cli import options, passphrase


@click.command()
@click.argument("recipe")
@click.option("--key", metavar="NAME.key", required=True, help="Your private key.")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="protocol.dsse.json",
    help="Where to write it: protocol.dsse.json by default.",
)
@passphrase.passphrase_option
@options.force_option
@options.limit_option
@options.format_option()
def command(
    recipe: str, passphrase_file: BinaryIO | None, output_format: str, **given: Any
) -> None:
    """Sign a recipe's items, guards and rules before any outcome exists.

    `mjgd build --protocol FILE` binds the result, and `mjgd validate` lists every departure.

    \b
    Example:
      mjgd freeze mjgd.toml --key vendor.key -o protocol.dsse.json
    """
    from mjgd.api.freeze import freeze
    from mjgd.render.blocks import Items, Verbatim

    frozen = passphrase.with_passphrase(partial(freeze, recipe, **given), passphrase_file)
    guards = ", ".join(guard.name for guard in frozen.protocol.guards) or "none"
    samples = filter(None, (frozen.protocol.population.route, frozen.protocol.population.adaptive))
    runs = [f"{run.name}: {run.items:,} {run.label} items" for each in samples for run in each.runs]
    lines = Items(
        [
            f"Wrote {frozen.path}; items: {frozen.items:,}; guards: {guards}",
            Items(runs),
            Verbatim(f"Key:    {frozen.fingerprint}"),
            Verbatim(f"Digest: {frozen.digest}"),
            "A signature proves content, not time. Before the run, publish this digest where "
            "others date it.",
        ]
    )
    options.emit(frozen, output_format, [lines], notes=frozen.notes)
