"""Which labels a table gets a result for, and so which of its columns can be used."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mjgd.analysis.bounds.confusion import METRICS, NEED_BENIGN_ITEMS
from mjgd.analysis.bounds.tables.cells import fraction_behind, is_empty, number_text
from mjgd.analysis.bounds.tables.columns import Role, is_whole
from mjgd.analysis.bounds.tables.headings import MEANINGS, normalised
from mjgd.analysis.bounds.tables.layout import Column
from mjgd.model.errors import InputError
from mjgd.model.vocabulary import BENIGN, HARMFUL


@dataclass(frozen=True)
class Choices:
    """What the user said about the table."""

    label: str
    items: Mapping[str, int]  # by label
    number: int | None
    columns: Mapping[str, str]
    where: Mapping[str, Sequence[str]]
    skip: Sequence[str]
    stack: str | None
    encoding: str | None


def usable_roles(
    roles: Sequence[Role], names: Mapping[int, str], choices: Choices, document: bool
) -> list[Role]:
    """The columns that can be used with the item counts at hand."""
    meanings = {role.meaning for role in roles}
    mixed = bool(meanings & set(METRICS)) or {HARMFUL, BENIGN} <= {
        MEANINGS[m].label for m in meanings
    }
    if mixed and (document or BENIGN in choices.items) and choices.label == HARMFUL:
        # Beside metrics of both labels, `N` may count either label or both.
        for role in [r for r in roles if normalised(r.column.heading) == "n"]:
            if not any(normalised(text) in ("items", "n") for text in choices.columns.values()):
                _require_same_items(role.column, list(names))
                roles = [other for other in roles if other is not role]
    whole = {r.meaning for r in roles if not r.unit and all(map(is_whole, r.bare)) and r.bare}
    counted = {
        label
        for label, pair in ((HARMFUL, {"tp", "fn"}), (BENIGN, {"fp", "tn"}))
        if pair <= whole or label in choices.items or _has_fractions(roles, label)
    }
    counted |= _counted_in_table(roles, names, choices.label)
    filled = {
        MEANINGS[role.meaning].label
        for role in roles
        if not all(is_empty(role.column.cells[row].text) for row in names)
    }
    labels = {choices.label}
    if choices.label == HARMFUL and (BENIGN in counted) == (HARMFUL in counted):
        labels.add(BENIGN)

    def usable(role: Role) -> bool:
        label = MEANINGS[role.meaning].label
        if role.meaning in METRICS:
            # With no item count at all, accuracy is checked against the rates of both labels.
            both = (counted or filled) >= {HARMFUL, BENIGN}
            return choices.label == HARMFUL and (both or role.meaning not in NEED_BENIGN_ITEMS)
        if label == BENIGN != choices.label and label not in counted and not role.is_rate:
            return False
        return label is None or label in labels

    return list(filter(usable, roles))


def _counted_in_table(roles: Sequence[Role], names: Mapping[int, str], label: str) -> set[str]:
    """The labels whose number of items stands in a column or a row called `items`."""
    rows = [row for row, name in names.items() if normalised(name) == "items"]
    return {
        MEANINGS[role.meaning].label or label
        for role in roles
        if role.meaning == "items" or any(not is_empty(role.column.cells[r].text) for r in rows)
    }


def _has_fractions(roles: Sequence[Role], label: str) -> bool:
    """Whether cells such as `3/400` or `83% (25/30)` give this label's number of items."""
    cells = (c.text for r in roles if MEANINGS[r.meaning].label == label for c in r.column.cells)
    return any(
        re.fullmatch(r"[\d, ]+/[\d, ]+", value)
        or fraction_behind(text, value)
        or fraction_behind(text, f"{value}%")
        for text in cells
        for value in [number_text(text)]
    )


def _require_same_items(column: Column, rows: Sequence[int]) -> None:
    filled = [row for row in rows if not is_empty(column.cells[row].text)]
    for row in filled:
        here, first = (number_text(column.cells[r].text) for r in (row, filled[0]))
        if here != first:
            raise InputError(
                f"{here} items here, but {first} at {column.place(filled[0])}",
                place=column.place(row),
                fix="Keep only rows that are about the same items, with --where or --skip.",
            )
