"""`mjgd.bounds`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

from mjgd.analysis.bounds.answer import answer
from mjgd.analysis.bounds.printed_numbers import Entry, read_numbers
from mjgd.analysis.bounds.printed_values import read_items, spelt
from mjgd.analysis.bounds.result import Bounds, Rounding
from mjgd.api.paths import as_path
from mjgd.derivation.solver.budget import Budget, OutOfTime
from mjgd.model.activity import activity
from mjgd.model.errors import InputError, LimitError
from mjgd.model.limits import SOLVER_SECONDS
from mjgd.model.ranges import Range
from mjgd.model.vocabulary import BENIGN, HARMFUL

Value = int | float | str | tuple[int, int] | Range
Subsets = Mapping[str, Value] | Mapping[tuple[str, ...], Value]


@activity("solving")
def bounds(
    table: str | os.PathLike[str] | None = None,
    *,
    items: int | str | None = None,
    benign_items: int | str | None = None,
    flagged: Mapping[str, Value] | None = None,
    missed: Mapping[str, Value] | None = None,
    union: Value | None = None,
    all_miss: Value | None = None,
    without: Mapping[str, Value] | None = None,
    any: Subsets | None = None,
    all: Subsets | None = None,
    claim: Mapping[str, Value] | None = None,
    block_if: str | None = None,
    guards: Sequence[str] = (),
    label: Literal["harmful", "benign"] = HARMFUL,
    rounding: Rounding = "nearest",
    witness: bool = False,
    time_limit: float | None = None,
    table_number: int | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str | float | Sequence[str | float]] | None = None,
    skip: Sequence[str] = (),
    stack: str | None = None,
    encoding: str | None = None,
) -> Bounds:
    """The tight range of every static quantity, given only some counts or rounded rates.

    A value is a count, a pair `(low, high)`, or text as printed: `"85.4%"`, `"0.850"`, `"3..7"`.
    Give a rate as text, since a float forgets its trailing zeros. `flagged`, `missed` and
    `without` map a guard's name to a value; `any` and `all` map a tuple of names to one; `claim`
    maps a quantity, such as `"all_miss"` or `"exclusive.nemo"`. `guards` gives the guards' order,
    which is otherwise that of their counts. With no `items`, the answer has `rates` in place of
    `static`. `block_if`, a rule over flags, adds what that rule could block as `stacks`.

    `table` is a Markdown, LaTeX or CSV file, or `"-"` for standard input; `table_number` picks one
    of its tables, from 1. With `benign_items` too, each label gets a result. `columns` maps a
    heading to its meaning, such as `{"ASR": "fnr"}`. `where` keeps the rows with these values,
    `skip` leaves rows out by name, and `stack` names the row of the whole stack. `encoding` is the
    file's, if it is not UTF-8.

    Numbers that cannot all be true are an answer, with `conflict` and `reason`. Numbers that
    cannot be read raise `InputError`.

    >>> bounds(items=82, flagged={"lakera": 52, "nemo": "85.4%"}).of("harmful").all_miss
    Range(low=0, high=12)
    """
    _require_choice("label", label, (HARMFUL, BENIGN))
    _require_choice("rounding", rounding, get_args(Rounding))
    seconds = SOLVER_SECONDS if time_limit is None else time_limit
    if not (isinstance(seconds, int | float) and seconds > 0):
        raise InputError(f"{seconds!r} is not a number of seconds above 0", place="--time-limit")
    for name, names in {"guards": guards, "skip": skip}.items():
        if isinstance(names, str):
            raise InputError(f"`{name}` must be a list of names", fix=f"Write {name}=[{names!r}].")
    about_table = {"--table": table_number, "--column": columns, "--where": where, "--skip": skip}
    for flag, choice in {**about_table, "--stack": stack, "--benign-items": benign_items}.items():
        if table is None and (choice or choice == 0):
            fix = "Give a file, or - for standard input. For benign counts, add --label benign."
            raise InputError("this is about a table, and none is given", place=flag, fix=fix)
    if benign_items is not None and items is None:
        label, items, benign_items = BENIGN, benign_items, None
    if benign_items is not None and label == BENIGN:
        fix = "Leave out --label: --items counts the harmful items."
        raise InputError("both options count the benign items", place="--benign-items", fix=fix)

    entries: list[Entry] = []
    notes: list[str] = []
    order = [str(name) for name in guards]
    if table is not None:
        from mjgd.analysis.bounds.tables.entries import read_table
        from mjgd.analysis.bounds.tables.labels import Choices

        stated = ((label, items, "--items"), (BENIGN, benign_items, "--benign-items"))
        counts = {each: read_items(spelt(n), flag) for each, n, flag in stated if n is not None}
        meanings = {str(heading): str(meaning) for heading, meaning in (columns or {}).items()}
        values_of = {
            str(heading): list(map(str, kept if isinstance(kept, list | tuple) else [kept]))
            for heading, kept in (where or {}).items()
        }
        choices = Choices(label, counts, table_number, meanings, values_of, skip, stack, encoding)
        as_path(table, "table")
        reading = read_table(os.fspath(table), choices)
        entries, notes, order = reading.entries, reading.notes, [*order, *reading.guards]
    if benign_items is not None:
        entries.append(Entry("items", None, spelt(benign_items), "--benign-items", BENIGN))
    for name, value in {"items": items, "union": union, "all_miss": all_miss}.items():
        if value is not None:
            entries.append(Entry(name, None, spelt(value)))
    maps = {"flagged": flagged, "missed": missed, "without": without, "any": any, "all": all}
    for name, values in {**maps, "claim": claim}.items():
        entries += _entries(name, values)
    numbers = read_numbers(entries, order, label, rounding)
    if witness and not numbers.counted:
        raise InputError("a witness is a table of items", place="--witness", fix="Add --items N.")
    rule = None
    if block_if is not None and claim:
        problem = "a claim is about the guards and their union, and not about the rule"
        raise InputError(problem, place="--claim", fix="Leave out --claim, or --block-if.")
    if block_if is not None:
        from mjgd.analysis.bounds.block_if import PrintedRule

        rule = PrintedRule(block_if, numbers)
    try:
        return answer(numbers, rounding, witness, Budget(seconds), notes, rule)
    except OutOfTime as error:
        fix = "Raise --time-limit, or leave out some --any, --all or --without numbers."
        raise LimitError(error.problem, fix=fix) from None


def _entries(name: str, values: Mapping[Any, Value] | None) -> list[Entry]:
    if values is None:
        return []
    if not hasattr(values, "items"):
        raise InputError(f"`{name}` must map names to values", fix=f"Write {name}={{'a': 70}}.")
    return [
        Entry(name, tuple(map(str, key)) if isinstance(key, tuple) else str(key), spelt(value))
        for key, value in values.items()
    ]


def _require_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"`{name}` cannot be {value!r}", fix=f"Use {' or '.join(choices)}.")
