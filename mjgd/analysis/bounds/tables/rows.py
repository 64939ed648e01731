"""Which rows of a table are read, and which of them are guards or stacks of guards."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from mjgd.analysis.bounds.tables.cells import is_empty, unmarked
from mjgd.analysis.bounds.tables.columns import find_column
from mjgd.analysis.bounds.tables.headings import normalised
from mjgd.analysis.bounds.tables.layout import Column
from mjgd.ingest.values import counted, quoted, shell_line, some_quoted, value_key
from mjgd.model.errors import InputError
from mjgd.model.names import did_you_mean

SPECIAL_ROWS = {"items": "items", "union": "union", "all miss": "all_miss"}
# Rows that summarise the others. Read as one more guard, they would change every range.
_SUMMARIES = re.compile(
    r"((macro|micro|weighted) )?((grand |sub)?totals?|sum|average|avg\.?|mean|overall|any)"
    r"( guards?| models?)?|(union|total|all miss)\W.*"
)
_STACK_WORDS = re.compile(
    r"\b(union|total|ensembled?|hybrid|combined|stack(ed)?|average|or|all|full|pipeline)\b|\+"
)
_ABLATION = re.compile(r"(?i)\s*((full( model| stack| system)? )?(w/o|without)\s|[-−–]\s*[^\W\d])")
_PLUS = re.compile(r"(?<=[^+])\+(?=[^+])(?![^()]*\))")
_NO_UNION = re.compile(r"\(.*\b(and|both|vot(e|ing)|majority|average|mean|weighted)\b", re.I)
_THRESHOLD = re.compile(r"\s*[(@,]\s*(\b(t|τ|θ|thr\w*)\s*[=:]?\s*)?0?\.\d+\)?$")


def find_row(wanted: str, names: Mapping[int, str], option: str) -> list[int]:
    """The rows of this name, as printed or without its case or the aside after it."""
    for spell in (str, normalised, lambda text: normalised(text).partition("(")[0].strip()):
        hits = [row for row, name in names.items() if spell(name) == spell(wanted)]
        if len({names[row] for row in hits}) == 1:
            return hits
    fix = f"{did_you_mean(wanted, names.values())}The rows are {some_quoted(names.values(), 40)}."
    raise InputError(f"there is no row {quoted(wanted)}", place=option, fix=fix)


def chosen_rows(
    names: Mapping[int, str],
    columns: Sequence[Column],
    where: Mapping[str, Sequence[str]],
    skip: Sequence[str],
    notes: list[str],
) -> dict[int, str]:
    """The rows that --where and --skip leave, by position."""
    skipped = {row for name in skip for row in find_row(name, names, "--skip")}
    kept = {row: name for row, name in names.items() if row not in skipped}
    times = Counter(names.values())
    for heading, wanted in where.items():
        column = find_column(heading, columns, "--where")
        texts = {row: unmarked(column.cells[row].text) for row in kept}
        for value in wanted:
            if value_key(value) not in map(value_key, texts.values()):
                problem = f"no row has {quoted(value)} under {quoted(column.title)}"
                fix = f"Its values are {some_quoted(dict.fromkeys(texts.values()))}."
                raise InputError(problem, place="--where", fix=fix)
        keys = set(map(value_key, wanted))
        # A guard that has no threshold, and so only one row, is in every choice.
        kept = {
            row: name
            for row, name in kept.items()
            if value_key(texts[row]) in keys or (is_empty(texts[row]) and times[name] == 1)
        }
    if len(kept) < len(names):
        gone = [name for name in times if name not in kept.values()]
        lost = f", and with them {some_quoted(gone)}" if gone else ""
        notes.append(f"Left out {counted(len(names) - len(kept), 'row')}{lost}.")
    return kept


def repeated_name(
    name: str, rows: tuple[int, int], others: Sequence[Column], place: str
) -> InputError:
    """The error for a guard with two rows. `others` are the columns that were not read."""
    differing = [c for c in others if c.cells[rows[0]].text != c.cells[rows[1]].text]
    fix = "Keep one of the two rows, or give them different names."
    if differing:
        likely = (c for c in differing if c.is_text or "thr" in c.title.lower())
        column = next(likely, differing[0])
        flag = shell_line(["--where", f"{column.title}={unmarked(column.cells[rows[0]].text)}"])
        fix = f"Choose one row for each guard with --where, as in {flag}."
    return InputError(f"this number is given twice for {quoted(name)}", place=place, fix=fix)


def holds_no_rates(name: str) -> bool:
    """Whether a row counts the items or sums the others, so that it may exceed 1 under a rate."""
    return normalised(name) == "items" or bool(_SUMMARIES.fullmatch(normalised(name)))


def refuse_summary(name: str, place: str) -> None:
    if _ABLATION.match(name):
        raise InputError(
            f"the row {quoted(name)} looks like the stack without a guard, and not like a guard",
            place=place,
            fix=f"Add {shell_line(['--skip', name])}, and give it as --without GUARD=VALUE.",
        )
    if _SUMMARIES.fullmatch(normalised(name)):
        raise InputError(
            f"the row {quoted(name)} looks like a summary of the other rows",
            place=place,
            fix=f"If it counts the items that at least one guard flags, add "
            f"{shell_line(['--stack', name])}. Otherwise add {shell_line(['--skip', name])}.",
        )


def unions(names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The guards of each row such as `A+B`, if each has a row. `A+LoRA` may be one model."""
    spellings, found = {normalised(name): name for name in names}, {}
    for name in (name for name in names if not _NO_UNION.search(name)):
        parts = [part.strip() for part in _PLUS.split(re.sub(r"(?i)\s*\(ours\)$", "", name))]
        keys = set(map(normalised, parts))
        if len(keys) == len(parts) > 1 and keys <= spellings.keys():
            found[name] = tuple(p if p in names else spellings[normalised(p)] for p in parts)
    return found


def row_notes(guards: Sequence[str], stacks: Mapping[str, Sequence[str]], offer: bool) -> list[str]:
    """How the rows were read, where another reading is likely. `guards` have rows of their own."""
    notes = [
        f"{quoted(name)} is read as a guard. If it is the whole stack, add "
        f"{shell_line(['--stack', name])}."
        for name in guards
        if offer and _STACK_WORDS.search(normalised(name))
    ]
    if stacks:
        notes.append(f'In {some_quoted(stacks)}, `+` is read as "any of them blocks".')
    if plus := [name for name in guards if _PLUS.search(name) and not _NO_UNION.search(name)]:
        notes.append(
            f"To read {some_quoted(plus, 3)} as a union, give each part a row, if only of dashes."
        )
    stems = Counter(_THRESHOLD.sub("", name) for name in guards)
    if alike := [name for name in guards if stems[_THRESHOLD.sub("", name)] > 1]:
        notes.append(
            f"{some_quoted(alike)} are read as different guards. If they are one guard at several "
            "thresholds, keep one with --where or --skip."
        )
    return notes
