from functools import partial
from typing import Any, BinaryIO

import click

from mjgd.cli import options, passphrase


@click.command()
@click.argument("packet")
@click.option("--sources", metavar="DIR", help="Find the source files here, by their digests.")
@click.option("--recipe", metavar="FILE", help="Or read the sources as this recipe says.")
@click.option(
    "--protocol", metavar="FILE", help="The frozen protocol, to test its filters' values."
)
@click.option(
    "--encoding",
    metavar="FILE=NAME",
    multiple=True,
    help="A published file's encoding, if it is not UTF-8 and the packet states none.",
)
@click.option("--key", metavar="NAME.key", help="Sign the outcome, as a reproducer's statement.")
@options.allow_option
@passphrase.passphrase_option
@options.force_option
@options.limit_option
@options.format_option()
def command(
    packet: str, passphrase_file: BinaryIO | None, output_format: str, **given: Any
) -> None:
    """Count a packet's sources again, and compare.

    Exits 0 if it is reproduced, and 1 if it is invalid. Exits 3 if it differs, if its evidence is
    not fit for a pass, or if a frozen filter cannot be tested. Nothing is fetched.

    \b
    Example:
      mjgd reproduce packet.zip --sources downloads
    """
    from mjgd.analysis.reproduce.text import reproduction_blocks
    from mjgd.api.reproduce import reproduce

    given["encoding"] = dict(options.split_pair(text, "--encoding") for text in given["encoding"])
    replay = passphrase.with_passphrase(partial(reproduce, packet, **given), passphrase_file)
    options.emit(replay, output_format, reproduction_blocks(replay))
    click.get_current_context().exit(replay.exit_code)
