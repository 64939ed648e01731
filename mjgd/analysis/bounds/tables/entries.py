"""The numbers of a table, as the entries that options would give."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product

from mjgd.analysis.bounds.confusion import METRICS
from mjgd.analysis.bounds.printed_numbers import OWN_COUNTS, Entry
from mjgd.analysis.bounds.printed_values import read_items
from mjgd.analysis.bounds.tables import rows as table_rows
from mjgd.analysis.bounds.tables.cells import (
    checked_fraction,
    is_count_then_percent,
    is_empty,
    number_text,
    unmarked,
)
from mjgd.analysis.bounds.tables.columns import (
    Role,
    described,
    roles_of,
    value_of,
    with_units,
    without_repeats,
)
from mjgd.analysis.bounds.tables.files import read_sheet
from mjgd.analysis.bounds.tables.headings import ATTACK_SUCCESS, MEANINGS, normalised
from mjgd.analysis.bounds.tables.labels import Choices, usable_roles
from mjgd.analysis.bounds.tables.layout import (
    SECTION,
    SHAPE,
    Cell,
    Column,
    columns_of,
    require_decoded,
)
from mjgd.ingest.values import quoted, shell_line, some_quoted
from mjgd.model.errors import InputError
from mjgd.model.vocabulary import HARMFUL
from mjgd.model.wording import listed

_CONFUSION = ("tp", "fn", "fp", "tn")
_NOT_RECALL = re.compile(r"(?i)macro|micro|weighted|benign|\bsafe|harmless|false|/")
_OTHER_ITEMS = re.compile(rf"{SECTION}|(data ?|test )?set|benchmark|split|category|language")


@dataclass
class Reading:
    entries: list[Entry] = field(default_factory=list)
    guards: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_table(table: str, choices: Choices) -> Reading:
    reading = Reading()
    sheet = read_sheet(table, choices.number, choices.encoding, reading.notes)
    columns = columns_of(sheet, reading.notes)
    require_decoded([Cell(c.title, sheet.place) for c in columns], "a heading", choices.encoding)
    roles = roles_of(columns, choices.columns, sheet.document)
    for column in columns if choices.where else [role.column for role in roles]:
        require_decoded(column.cells, "this row", choices.encoding)
    if not roles or roles[0].meaning != "guard":
        problem = (
            f"no column names the guards; the columns are {some_quoted(c.title for c in columns)}"
        )
        raise InputError(problem, place=sheet.place, fix=f"Add --column HEADING=guard. {SHAPE}")
    naming, *roles = roles
    texts = [cell.text for cell in naming.column.cells]
    names = {row: unmarked(text) if sheet.document else text for row, text in enumerate(texts)}
    if len(set(names.values())) < len(set(texts)):  # only a mark tells two rows apart
        names = dict(enumerate(texts))
    aside = tuple(row for row, name in names.items() if table_rows.holds_no_rates(name))
    roles = [replace(role, aside=aside) for role in roles]
    names = table_rows.chosen_rows(names, columns, choices.where, choices.skip, reading.notes)

    usable = usable_roles(roles, names, choices, sheet.document)
    if not any(MEANINGS[role.meaning].option in (*OWN_COUNTS, *METRICS) for role in usable):
        raise _no_counts(columns, roles, sheet.place)
    usable = without_repeats(usable, choices.label, sheet.place)
    usable = with_units(usable, choices.items.values())
    read = [naming, *usable]
    others = [column for column in columns if all(column is not role.column for role in read)]
    reading.notes.append(_columns_note(read, others, choices.label, sheet.place))
    reading.notes += _unread_notes(others, roles, list(names), choices)

    if _OTHER_ITEMS.fullmatch(normalised(naming.column.title)) and len(names) > 1:
        reading.notes.append(
            f"Each row of {quoted(naming.column.title)} is read as a guard, and all as being about "
            "the same items. If they are not, the stack's ranges mean nothing."
        )

    # Only a guard has a leave-one-out union, whatever its name.
    without = [role.column for role in usable if MEANINGS[role.meaning].option == "without"]
    guards = {names[row] for row in names for c in without if not is_empty(c.cells[row].text)}
    unions = table_rows.unions(list(dict.fromkeys(names.values())))
    unions = {name: parts for name, parts in unions.items() if name not in guards}
    rows = _Rows(names, unions, naming.column, others, choices, sheet.document)
    items = {r: choices.items.get(MEANINGS[r.meaning].label or choices.label) for r in usable}
    for row in names:
        values = {r: value_of(r, row, items[r]) for r in usable}
        reading.entries += rows.entries(row, {r: text for r, text in values.items() if text})
    unsure = [r for r in usable if r.meaning != "items" and not (r.is_rate and r.unit)]
    for named in (False, True):  # TP and its like are counts, even beside a column of rates
        alike = [r for r in unsure if (r.meaning in _CONFUSION) == named]
        places = {role.column.place(row) for role in alike for row in names}
        _refuse_ambiguous_values(
            [e for e in reading.entries if e.cell in places and e.name != "items"]
        )
    reading.entries += _implied_items(reading.entries, choices)
    _check_count_cells(usable, names, reading.entries, choices)
    reading.guards = rows.guards
    reading.notes += rows.notes()
    return reading


def _no_counts(columns: Sequence[Column], roles: Sequence[Role], place: str) -> InputError:
    fixes = [_attack_success_advice(c) for c in columns if ATTACK_SUCCESS.search(c.title)][:1]
    if any(role.meaning != "items" for role in roles):
        fixes.append("Give both --items and --benign-items, or the right --label.")
    numbers = (c.title for c in columns if not (c.is_text or _NOT_RECALL.search(c.title)))
    likely = (title for title in numbers if re.search("(?i)recall|tpr|block|detect(?!or)", title))
    example = shell_line(["--column", f"{next(likely, 'HEADING')}=tpr"])
    fixes.append(f"If a column is the share of harmful items flagged, say so, as in {example}.")
    titles = some_quoted(column.title for column in columns)
    problem = f"there is no column `flagged`, `missed` or TPR; the columns are {titles}"
    return InputError(problem, place=place, fix=" ".join(fixes))


def _attack_success_advice(column: Column) -> str:
    return (
        "An attack success rate often includes the model's own refusals. If it is the guard's "
        f"miss rate, add {shell_line(['--column', f'{column.title}=fnr'])}."
    )


def _columns_note(read: Sequence[Role], others: Sequence[Column], label: str, place: str) -> str:
    note = f"{place}: read {listed(described(role, label) for role in read)}."
    unread = [column.title for column in others if column.title != SECTION]
    return f"{note} These columns were not read: {some_quoted(unread)}." if unread else note


def _unread_notes(
    others: Sequence[Column], roles: Sequence[Role], rows: Sequence[int], choices: Choices
) -> Iterator[str]:
    yield from [_attack_success_advice(c) for c in others if ATTACK_SUCCESS.search(c.title)][:1]
    waiting = [
        role.column.title
        for role in roles
        if role.column in others and (role.meaning in METRICS or MEANINGS[role.meaning].label)
    ]
    if waiting and choices.label == HARMFUL and len(choices.items) < 2:
        yield f"To use {some_quoted(waiting)}, give both --items and --benign-items."
    for column in others:
        if _OTHER_ITEMS.fullmatch(normalised(column.title)):
            values = dict.fromkeys(column.cells[row].text for row in rows)
            if len(values) > 1:
                yield (
                    "Every row is read as being about the same items, though "
                    f"{quoted(column.title)} has {some_quoted(values, 4)}. "
                    "If they are not, choose with --where."
                )


class _Rows:
    """The entries of each row, and the guards that the rows name."""

    def __init__(
        self,
        names: Mapping[int, str],
        unions: Mapping[str, tuple[str, ...]],
        naming: Column,
        others: Sequence[Column],
        choices: Choices,
        document: bool,
    ) -> None:
        self._names, self._naming, self._others = names, naming, others
        self._label, self._document = choices.label, document
        self._unions = unions
        self._stack = None
        if choices.stack is not None:
            self._stack = names[table_rows.find_row(choices.stack, names, "--stack")[0]]
        self._seen: dict[tuple[str, str], int] = {}
        self._own: dict[str, None] = {}  # guards with a row of their own, in order
        self._blank: list[str] = []

    @property
    def guards(self) -> list[str]:
        parts = [part for members in self._unions.values() for part in members]
        return list(dict.fromkeys([*self._own, *parts]))

    def entries(self, row: int, values: Mapping[Role, str]) -> Iterator[Entry]:
        name, place = self._names[row], self._naming.cells[row].place
        if not name:
            raise InputError("this row names no guard", place=place, fix=SHAPE)
        special = "union" if name == self._stack else table_rows.SPECIAL_ROWS.get(normalised(name))
        options = {MEANINGS[role.meaning].option for role in values}
        if not special:
            table_rows.refuse_summary(name, place)
            if not options - {"items", "without"}:
                self._note_blank(name, place)
            if name not in self._unions and not (options and options <= {"any", "all", "items"}):
                self._own[name] = None
        for role, text in values.items():
            option, label, _ = MEANINGS[role.meaning]
            cell = role.column.place(row)
            if option == "items":
                yield Entry(option, None, text, cell, self._label)
                continue
            if (first := self._seen.setdefault((name, role.meaning), row)) != row:
                raise table_rows.repeated_name(name, (first, row), self._others, cell)
            about: str | tuple[str, ...] | None = self._unions.get(name, name)
            if special:
                option, about = _stack_option(special, option, name, cell), None
                text = number_text(role.column.cells[row].text) if option == "items" else text
            yield Entry(option, about, text, cell, label or self._label, name)

    def _note_blank(self, name: str, place: str) -> None:
        if not self._document:
            fix = "Give its count, a range such as 0%..100% if it is not known, or --skip the row."
            raise InputError(f"the row {quoted(name)} has no count", place=place, fix=fix)
        self._blank.append(name)

    def notes(self) -> list[str]:
        members = self._unions.get(self._stack or "")
        if members and (outside := [name for name in self.guards if name not in members]):
            raise InputError(
                f"{quoted(self._stack or '')} is not the whole stack: "
                f"it lacks {some_quoted(outside)}",
                place="--stack",
                fix="Leave those rows out with --skip, or leave out --stack.",
            )
        notes = table_rows.row_notes(list(self._own), self._unions, offer=self._stack is None)
        if self._stack:
            notes.append(f'{quoted(self._stack)} is read as the whole stack: "any of them blocks".')
        if self._blank:
            notes.append(f"With no number, these may flag any items: {some_quoted(self._blank)}.")
        return notes


def _stack_option(special: str, option: str, name: str, cell: str) -> str:
    """The option for a cell of a row that is the union, all-miss or the number of items."""
    if special == "union" and option in METRICS:
        return option
    if option not in OWN_COUNTS:
        problem = f"the row {quoted(name)} takes no `{option}`"
        raise InputError(problem, place=cell, fix="Leave this cell empty.")
    # What the union misses is all-miss.
    return "all_miss" if (special, option) == ("union", "missed") else special


def _implied_items(entries: Sequence[Entry], choices: Choices) -> Iterator[Entry]:
    """The item counts that `70/82`, or TP beside FN, give for a label that has none stated."""
    stated = {*choices.items, *(entry.label for entry in entries if entry.name == "items")}
    flagged: dict[tuple[str | None, str | None], int] = {}
    open_entries = [e for e in entries if e.label not in stated and e.name not in METRICS]
    for entry in open_entries:
        if re.fullmatch(r"[\d, ]+/[\d, ]+", entry.value):
            yield Entry("items", None, entry.value.partition("/")[2], entry.cell, entry.label)
        elif entry.name in ("flagged", "union") and (count := _count(entry.value)) is not None:
            flagged[entry.label, entry.row] = count
    for entry in open_entries:
        if entry.name in ("missed", "all_miss") and (count := _count(entry.value)) is not None:
            other = flagged.get((entry.label, entry.row))
            if other is not None and count + other:
                yield Entry("items", None, str(count + other), entry.cell, entry.label)


def _check_count_cells(
    roles: Sequence[Role], rows: Collection[int], entries: Sequence[Entry], choices: Choices
) -> None:
    """Refuse `185 (92.5%)` under a count if the items, stated or implied, give another rate."""
    items = {e.label: _count(e.value) for e in entries if e.name == "items"} | {**choices.items}
    counts = {e.cell for e in entries if e.name != "items" and e.name not in METRICS}
    for role, row in product(roles, rows):
        text, place = role.column.cells[row].text, role.column.place(row)
        total = items.get(MEANINGS[role.meaning].label or choices.label)
        if total and place in counts and is_count_then_percent(text):
            checked_fraction(text, text, total, place)


def _count(text: str) -> int | None:
    with suppress(InputError):
        return 0 if text == "0" else None if "." in text else read_items(text, "")
    return None


def _refuse_ambiguous_values(entries: Sequence[Entry]) -> None:
    """Refuse 1, 1,000 or 1.000 where a spreadsheet may have meant either a count or a rate."""
    rates = any(re.fullmatch(r"0?[.,][0-9]+", entry.value) for entry in entries)
    counts = any(entry.value.isdigit() and entry.value != "0" for entry in entries)
    for entry in entries:
        if (rates and entry.value in ("1", "1,000")) or (counts and entry.value == "1.000"):
            problem = f"beside the other rows, {entry.value} could be a count or a rate"
            fix = "Write 100.0% for every item, or a count as a range, such as 1..1."
            raise InputError(problem, place=entry.cell, fix=fix)
