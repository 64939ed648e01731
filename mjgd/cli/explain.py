import click

from mjgd.cli import options


@click.command()
@click.argument("code", required=False)
@options.format_option()
def command(code: str | None, output_format: str) -> None:
    """Say what a finding code means, or list the codes.

    \b
    Example:
      mjgd explain reported-count-mismatch
    """
    from mjgd.api.reference import explain
    from mjgd.model.catalogue import every_code
    from mjgd.render.blocks import Items

    if code:
        entry = explain(code)
        block = Items([entry.meaning, f"Fix: {entry.fix}"], f"{entry.code} ({entry.severity})")
        options.emit(entry, output_format, [block])
    else:
        entries = every_code().values()
        block = Items([f"{entry.severity:8}{entry.code}" for entry in entries])
        listing = {"codes": [entry.to_dict() for entry in entries]}
        options.emit(listing, output_format, [block], to_json=dict)
