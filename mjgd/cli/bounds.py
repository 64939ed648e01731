import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import click

from mjgd.cli.options import Command, block_if_option, emit, format_option, print_notes, split_pair

_PAIRS = ("flagged", "missed", "without", "any", "all", "claim")
_TYPED_ORDER = "mjgd.bounds.order"


class _OrderedCommand(click.Command):
    """Records the typed order of --flagged and --missed, which Click collects separately."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args = list(_expand_pairs(args))
        *_, typed = self.make_parser(ctx).parse_args(list(args))
        ctx.meta[_TYPED_ORDER] = [p.name for p in typed if p.name in ("flagged", "missed")]
        return super().parse_args(ctx, args)


def _expand_pairs(args: list[str]) -> Iterator[str]:
    """Rewrite `--flagged a=1 b=2` as `--flagged a=1 --flagged b=2`."""
    from pathlib import Path

    option = None
    for before, word in pairwise(["", *args]):
        if before != option and word.startswith("-"):
            option = word if word.removeprefix("--") in _PAIRS else None
        elif option and before != option and "=" in word and not Path(word).is_file():
            yield option
        yield word


def _number_option(option: str, metavar: str, meaning: str) -> Callable[[Command], Command]:
    return click.option(option, metavar=metavar, multiple=True, help=meaning)


def _split_last(text: str, option: str, shape: str = "NAME=VALUE") -> tuple[str, str]:
    name, equals, value = text.rpartition("=")  # a name may hold `=`; a value cannot
    if not equals:
        raise click.BadParameter(f"{text!r} is not {shape}", param_hint=option)
    return name, value


def _is_piped() -> bool:
    """Whether standard input is a pipe or a file, and not a terminal or nothing."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (AttributeError, OSError, ValueError):
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode)


@click.command("bounds", cls=_OrderedCommand)
@click.argument("table", required=False)
@click.option("--items", metavar="N", help="How many items the numbers are about.")
@click.option(
    "--benign-items", metavar="M", help="A table's benign items; --items is then its harmful ones."
)
@click.option("--table", "table_number", type=int, metavar="N", help="Which of the file's tables.")
@click.option(
    "--column",
    "columns",
    metavar="HEADING=AS",
    multiple=True,
    help="Read a column as guard, tpr, fnr, fpr, tnr, tp, fn, fp, tn, precision, f1 or accuracy, "
    "or ignore it. Add % for percentages, as in ASR=fnr%.",
)
@click.option("--where", metavar="HEADING=VALUE", multiple=True, help="Keep only these rows.")
@click.option("--skip", metavar="NAME", multiple=True, help="Leave out a row.")
@click.option("--stack", metavar="NAME", help="The row that is the whole stack.")
@click.option("--encoding", metavar="NAME", help="The table's text encoding, if it is not UTF-8.")
@_number_option("--flagged", "G=V", "The items that guard G flags. Give one for each guard.")
@_number_option("--missed", "G=V", "The items that guard G does not flag.")
@click.option("--union", metavar="V", help="The items that at least one guard flags.")
@click.option("--all-miss", metavar="V", help="The items that no guard flags.")
@_number_option("--without", "G=V", "The union of every guard but G.")
@_number_option("--any", "A,B=V", "The items that at least one of these guards flags.")
@_number_option("--all", "A,B=V", "The items that all of these guards flag.")
@_number_option("--claim", "Q=V", "Judge a claim about all_miss, union or, say, exclusive.G.")
@block_if_option
@click.option(
    "--label",
    type=click.Choice(["harmful", "benign"], case_sensitive=False),
    default="harmful",
    help="What the items are. Harmful by default.",
)
@click.option(
    "--rounding",
    type=click.Choice(["nearest", "any"]),
    default="nearest",
    help="With `any`, a rate may also have been truncated or rounded up.",
)
@click.option("--witness", is_flag=True, help="Add a table that attains each end of all-miss.")
@click.option("--time-limit", type=float, metavar="SECONDS", help="For the solver; 60 by default.")
@format_option("csv")
@click.pass_context
def command(ctx: click.Context, /, output_format: str, **options: Any) -> None:
    """Say what a printed table establishes, or why it is impossible.

    V is a count (70), a range (68..72), or a rate as printed (85.4% or 0.854), which stands for
    every count that rounds to it. TABLE is a Markdown, LaTeX or CSV file with a row for each
    guard, or - for standard input. With no --items, the rates themselves are bounded.
    `--format csv` prints the witness alone.

    \b
    Examples:
      mjgd bounds README.md --items 200 --benign-items 400
      mjgd bounds --items 82 --flagged lakera=52 --flagged nemo=85.4%

    \b
    Exit codes: 0 possible, and any claim is established; 1 impossible;
    2 wrong call; 3 a claim is not established.
    """
    from mjgd.analysis.bounds.printed_numbers import given_twice
    from mjgd.analysis.bounds.text import bounds_blocks, witness_csv
    from mjgd.api.bounds import bounds

    for name in _PAIRS:
        values: dict[str, str] = {}
        for text in options[name]:
            about, value = _split_last(text, f"--{name}")
            if re.search(r"=\s*[\d.]+\s*%?\s*,", re.sub(r"\(.*\)", "", about)):
                problem = f"{text!r} holds several values; put a space between them, not a comma"
                raise click.BadParameter(problem, param_hint=f"--{name}")
            if about in values:
                raise given_twice(f"--{name} {about}")
            values[about] = value
        options[name] = values
    options["columns"] = dict(
        _split_last(text, "--column", "HEADING=AS") for text in options["columns"]
    )
    where: dict[str, list[str]] = {}
    for heading, value in (split_pair(text, "--where") for text in options["where"]):
        where.setdefault(heading, []).append(value)
    options["where"] = where
    if not (options["table"] or options["flagged"] or options["missed"]) and _is_piped():
        options["table"] = "-"
    names = {name: iter(options[name]) for name in ("flagged", "missed")}
    order = [] if options["table"] else [next(names[name]) for name in ctx.meta[_TYPED_ORDER]]
    options["witness"] |= output_format == "csv"

    answer = bounds(guards=order, **options)
    if output_format == "csv" and answer.witness:
        click.echo(witness_csv(answer), nl=False)
    else:
        emit(answer, output_format, bounds_blocks(answer))
    print_notes(answer.notes)
    ctx.exit(answer.exit_code)
