from functools import partial
from typing import Any, BinaryIO

import click

from mjgd.cli import options, passphrase


@click.command()
@click.argument("packet")
@click.option("--key", metavar="NAME.key", required=True, help="Your private key.")
@click.option(
    "--role",
    type=click.Choice(["publisher", "reviewer", "reproducer"]),
    default="publisher",
    help="The publisher (the default) signs the manifest; the others add a statement.",
)
@click.option(
    "--outcome",
    type=click.Choice(["confirmed", "disputed", "inconclusive"]),
    help="What a reviewer or reproducer concluded.",
)
@click.option("--reason", metavar="TEXT", help="What they did and found.")
@passphrase.passphrase_option
@options.force_option
@options.limit_option
@options.format_option()
def command(
    packet: str, passphrase_file: BinaryIO | None, output_format: str, **given: Any
) -> None:
    """Sign a packet's folder or zip, in place. An invalid packet is refused.

    \b
    Example:
      mjgd sign packet --key vendor.key
    """
    from mjgd.api.sign import sign
    from mjgd.render.blocks import Items, Verbatim

    signed = passphrase.with_passphrase(partial(sign, packet, **given), passphrase_file)
    said = f"Signed {signed.path} as {signed.role}, in {signed.file}"
    names = Verbatim(f"Key:    {signed.fingerprint}"), Verbatim(f"Digest: {signed.digest}")
    options.emit(signed, output_format, [Items([said, *names])], notes=signed.notes)
