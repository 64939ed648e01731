from typing import Any

import click

from mjgd.cli import options
from mjgd.model.errors import Exit

_WORST_FIRST = (Exit.INVALID, Exit.UNUSABLE, Exit.HOLD, Exit.OK)


@click.command()
@click.argument("packets", metavar="PACKET...", nargs=-1, required=True)
@options.reader_options
@options.strict_options
@options.limit_option
@options.format_option(*options.CI_FORMATS, "sarif")
def command(packets: tuple[str, ...], output_format: str, **given: Any) -> None:
    """Check packets: valid (exit 0), invalid (1) or on hold (3).

    A folder that is not itself a packet stands for all of the packets under it.

    \b
    Example:
      mjgd validate packet.zip --key vendor.pub
    """
    from mjgd.api.validate import validate
    from mjgd.model.activity import activity, advance
    from mjgd.render.text.validation import validations_blocks

    validations = []
    with options.errors_for_ci(", ".join(packets), output_format):
        paths = options.packet_paths(packets)
        with activity("validating", len(paths)):
            for path in paths:
                validations.append(validate(path, **given))
                advance(1)

    blocks = validations_blocks(validations)
    if output_format == "sarif":
        from mjgd.render.writers.sarif import sarif

        click.echo(sarif(validations))
    elif output_format == "markdown":
        from mjgd.render.writers.markdown import COMMENT_LENGTH, markdown

        click.echo(markdown(blocks, longest=COMMENT_LENGTH).encode())
    elif output_format in options.CI_FORMATS:
        from mjgd.render.ci import validation_result

        options.emit_for_ci(list(map(validation_result, validations)), output_format)
    else:
        options.emit(validations, output_format, blocks, to_json=_to_json)
    codes = {validation.exit_code for validation in validations}
    raise click.exceptions.Exit(next(code for code in _WORST_FIRST if code in codes))


def _to_json(validations: list[Any]) -> dict[str, Any]:
    from mjgd.model.statistics import rungs_reached

    reached = rungs_reached(validation.comparability for validation in validations)
    return {"packets": [each.to_dict() for each in validations], "comparability": reached}
