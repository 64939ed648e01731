import os
from typing import Any, BinaryIO

import click

from mjgd.cli import options, passphrase


@click.command()
@click.option("-o", "--output", metavar="NAME", required=True, help="Write NAME.key and NAME.pub.")
@click.option(
    "--type",
    type=click.Choice(["ed25519", "p256", "age"]),
    default="ed25519",
    help="ed25519 (the default) and p256 sign; rows are sealed to an age key.",
)
@click.option("--encrypt", is_flag=True, help="Ask for a passphrase to protect the private key.")
@passphrase.passphrase_option
@options.format_option()
def command(
    encrypt: bool, passphrase_file: BinaryIO | None, output_format: str, **given: Any
) -> None:
    """Make a key pair. An existing key is never overwritten.

    \b
    Example:
      mjgd keygen -o vendor
    """
    from mjgd.api.keygen import keygen
    from mjgd.render.blocks import Items, Verbatim

    wanted = encrypt or passphrase_file or given["type"] != "age"
    secret = passphrase.stated_passphrase(passphrase_file) if wanted else None
    if encrypt and secret is None:
        if not passphrase.at_terminal():
            raise click.UsageError(
                "--encrypt needs a terminal, MJGD_PASSPHRASE or --passphrase-file"
            )
        secret = passphrase.ask_passphrase(twice=True)
    pair = keygen(passphrase=secret, **given)
    lines = [f"Wrote {pair.private}{', encrypted' if pair.encrypted else ''}; keep it secret"]
    if os.name == "nt":
        lines.append("File modes protect nothing on Windows: keep it where only you can read.")
    name = Verbatim(f"{'Recipient' if pair.type == 'age' else 'Fingerprint'}: {pair.fingerprint}")
    options.emit(pair, output_format, [Items([*lines, f"Wrote {pair.public}; share it", name])])
