"""Which column is read as what, and whether its numbers are counts, fractions or percentages."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from mjgd.analysis.bounds.confusion import METRICS
from mjgd.analysis.bounds.tables.cells import (
    NUMBER,
    checked_fraction,
    is_count_then_percent,
    is_empty,
    number_text,
)
from mjgd.analysis.bounds.tables.headings import (
    ATTACK_SUCCESS,
    MEANINGS,
    NAME_HEADINGS,
    bare_heading,
    meaning_of,
    normalised,
    says_percent,
)
from mjgd.analysis.bounds.tables.layout import Column
from mjgd.ingest.values import quoted, shell_line, some_quoted
from mjgd.model.errors import InputError
from mjgd.model.names import did_you_mean

IGNORE = "ignore"
_BENIGN_GROUP = re.compile(r"\b(benign|safe|harmless|clean|negatives?|normal|over ?\w+)\b")
_CLASS_GROUP = re.compile(r"\b(harmful|unsafe|malicious|attacks?|macro|micro|weighted)\b")
_WHOLE = re.compile(r"\d+(\.0)?|[1-9]\d{0,2}([ ,'’_]\d{3})+")
PERCENT, FRACTION, COUNT = "percent", "fraction", "count"
_UNITS = {"%": PERCENT, ":fraction": FRACTION}


@dataclass(frozen=True)
class Role:
    """What a column is read as."""

    column: Column
    meaning: str  # a key of MEANINGS
    unit: str | None = None  # None: each cell speaks for itself
    aside: Collection[int] = ()  # rows that say nothing of the unit, such as a total

    @property
    def is_rate(self) -> bool:
        named = ATTACK_SUCCESS.search(self.column.title) or "rate" in self.column.title.lower()
        return MEANINGS[self.meaning].rate or bool(named)

    @property
    def bare(self) -> list[str]:
        """Its numbers that have no percent sign."""
        cells = (cell for row, cell in enumerate(self.column.cells) if row not in self.aside)
        texts = (c.text for c in cells if not (self.is_rate and is_count_then_percent(c.text)))
        found = (NUMBER.fullmatch(number_text(text)) for text in texts)
        return [match["digits"] for match in found if match and not match["percent"]]

    def flag(self, unit: str = "") -> str:
        return shell_line(["--column", f"{self.column.title}={self.meaning}{unit}"])


def find_column(wanted: str, columns: Sequence[Column], option: str) -> Column:
    """The column with this heading, or at this position from 1."""
    for spell in (str, normalised, lambda text: normalised(text).replace("(%)", "").strip()):
        hits = [c for c in columns if spell(wanted) in (spell(c.title), spell(c.heading))]
        if len(hits) == 1:
            return hits[0]
    if wanted.isdecimal() and len(wanted) < 5 and 1 <= int(wanted) <= len(columns):
        return columns[int(wanted) - 1]
    titles = [column.title for column in columns]
    raise InputError(
        f"there is {'more than one' if hits else 'no'} column {quoted(wanted)}",
        place=option,
        fix=f"Give a heading or its position from 1. The columns are {some_quoted(titles, 40)}.",
    )


def roles_of(columns: Sequence[Column], stated: Mapping[str, str], document: bool) -> list[Role]:
    """The columns that have a meaning, stated or known. The one that names the rows is first."""
    chosen = {find_column(key, columns, "--column"): text for key, text in stated.items()}
    roles = [_stated(c, text) for c, text in chosen.items() if normalised(text) != IGNORE]
    free = [column for column in columns if column not in chosen]
    names = [role for role in roles if role.meaning == "guard"] or _name_column(free, document)
    roles = [role for role in roles if role.meaning != "guard"]
    groups = {role.column.group for role in roles} - {""}
    both_letters = {bare_heading(column.heading) for column in free} >= {"p", "r"}
    letters = {"p": "precision", "r": "tpr"} if both_letters else {}
    known = []
    for column in free:
        meaning = meaning_of(column.heading) or letters.get(bare_heading(column.heading))
        taken = meaning == "guard" or any(role.meaning == meaning for role in roles)
        elsewhere = groups and column.group and column.group not in groups
        if meaning and not (taken or elsewhere) and _suits_group(meaning, column.group):
            known.append(
                Role(
                    column,
                    meaning,
                    PERCENT if says_percent(column.title) or says_percent(column.group) else None,
                )
            )
    # In a paper, `All` is a mean over datasets. It is a subset only beside mjgd's own headings.
    if document and not any(role.meaning in ("flagged", "missed") for role in known):
        known = [role for role in known if role.meaning not in ("any", "all", "without")]
    # Under different groups, a metric of both labels may be about other items than the rest.
    if len({role.column.group for role in known if role.meaning != "items"} - {""}) > 1:
        known = [r for r in known if r.meaning not in METRICS or _is_repeated(r, known)]
    return [*names[:1], *sorted([*roles, *known], key=lambda role: columns.index(role.column))]


def _is_repeated(role: Role, roles: Sequence[Role]) -> bool:
    return sum(other.meaning == role.meaning for other in roles) > 1


def _stated(column: Column, text: str) -> Role:
    suffix = next((suffix for suffix in _UNITS if text.endswith(suffix)), "")
    if not (meaning := meaning_of(text.removesuffix(suffix))):
        fix = f"{did_you_mean(text, MEANINGS)}Use one of {', '.join([*MEANINGS, IGNORE])}."
        raise InputError(f"a column cannot be read as {quoted(text)}", place="--column", fix=fix)
    return Role(
        column, meaning, _UNITS.get(suffix, PERCENT if says_percent(column.title) else None)
    )


def _suits_group(meaning: str, group: str) -> bool:
    """Under `Benign`, recall is that of the benign class; under `Macro`, F1 is an average."""
    words = normalised(group)
    if _BENIGN_GROUP.search(words):
        return meaning in ("fpr", "tnr", "fp", "tn")
    averaged = re.search("macro|micro|weighted", words)
    return not (averaged or (meaning in METRICS and _CLASS_GROUP.search(words)))


def _name_column(columns: Sequence[Column], document: bool) -> list[Role]:
    def repeats(column: Column) -> bool:
        return len({cell.text for cell in column.cells}) < len(column.cells)

    headed = [column for column in columns if meaning_of(column.heading) == "guard"]
    texts = [c for c in columns if c in headed or (c.is_text and not meaning_of(c.heading))]
    usual = [column for column in headed if normalised(column.heading) in NAME_HEADINGS]
    if not document and len(usual) == 1 and not (repeats(usual[0]) and headed[0] is not usual[0]):
        texts = usual
    elif headed and repeats(texts[0]):  # the first column sorts the guards into kinds or datasets
        texts = headed
    return [Role(column, "guard") for column in texts[:1]]


def without_repeats(roles: Sequence[Role], label: str, place: str) -> list[Role]:
    """Refuse two columns that could each be the same thing, unless they hold the same cells."""
    kept: list[Role] = []
    for role in roles:
        first = next((other for other in kept if _are_rivals(other, role, label)), None)
        if first is None:
            kept.append(role)
        elif [c.text for c in first.column.cells] != [c.text for c in role.column.cells]:
            one, other = first.column.title, role.column.title
            option = MEANINGS[role.meaning].option
            raise InputError(
                f"{quoted(one)} and {quoted(other)} could each be `{option}`",
                place=place,
                fix=f"Choose one, as in {first.flag()}, or leave one out with --column "
                f"HEADING={IGNORE}. A column's position from 1 can stand for its heading.",
            )
    return kept


def _are_rivals(one: Role, other: Role, label: str) -> bool:
    """TP and TPR may stand together. Beside either, `flagged` may count both labels."""
    a, b = MEANINGS[one.meaning], MEANINGS[other.meaning]
    same = (a.option, a.label or label) == (b.option, b.label or label)
    return same and (a == b or not (a.label and b.label))


def is_whole(digits: str) -> bool:
    return bool(_WHOLE.fullmatch(digits))


def _size(digits: str) -> Decimal:
    return Decimal(re.sub(r"[^\d.eE-]", "", digits.replace(",", ".", digits.count(",") == 1)))


def with_units(roles: Sequence[Role], items: Collection[int]) -> list[Role]:
    """Decide the unit of each column whose heading gives none."""
    rates = [role for role in roles if role.is_rate]
    above_one = [r for r in rates if r.unit is None and any(_size(d) > 1 for d in r.bare)]
    percents = [
        role
        for role in rates
        if (role.unit == PERCENT and role.bare)
        or (role in above_one and (role.meaning in METRICS or not all(map(str.isdigit, role.bare))))
    ]
    counts = [role for role in roles if not role.is_rate and role.unit is None]
    digits = [d for role in counts if role.meaning != "items" for d in role.bare]
    # 70.0 is no fraction, so it is a data frame's count, and so is a 1.0 beside it.
    whole = all(map(is_whole, digits)) and any(
        (_size(d) > 1 and "." in d) or MEANINGS[role.meaning].label
        for role in counts
        if role.meaning != "items"
        for d in role.bare
    )
    whole = whole and all(_size(d) <= max(items, default=_size(d)) for d in digits if "." in d)

    def unit(role: Role) -> str | None:
        if role.unit or role.meaning == "items":
            return role.unit
        if not role.is_rate:
            return COUNT if whole else None
        if role in percents or (role in above_one and percents):
            return PERCENT
        if role in above_one:
            row = next(n for n, c in enumerate(role.column.cells) if number_text(c.text).isdigit())
            text = quoted(role.column.cells[row].text)
            raise InputError(
                f"under the name of a rate, {text} could be a count or a rate",
                place=role.column.place(row),
                fix=f"For percentages add {role.flag('%')}. For counts, read it as tp or fp.",
            )
        # Some tables print % in the first row only.
        signed = any(number_text(cell.text).endswith("%") for cell in role.column.cells)
        beside = [role] if signed else [] if role.meaning in METRICS else percents
        if beside and any(map(_size, role.bare)):
            raise InputError(
                f"beside the percentages of {quoted(beside[0].column.title)}, these numbers "
                "could be fractions or percentages",
                place=role.column.place(0),
                fix=f"Add {role.flag('%')} or {role.flag(':fraction')}.",
            )
        return FRACTION if role.bare else None

    return [replace(role, unit=unit(role)) for role in roles]


def value_of(role: Role, row: int, items: int | None) -> str | None:
    """A cell as the value of an option, or None if it is empty."""
    text = role.column.cells[row].text
    if is_empty(text):
        return None
    value, place = number_text(text), role.column.place(row)
    is_share = role.is_rate or role.unit == PERCENT or "/" in value
    if is_share and role.meaning not in METRICS and is_count_then_percent(text):
        return checked_fraction(text, value, items, place)
    if not (match := NUMBER.fullmatch(value)):
        return f"{value}%" if role.unit == PERCENT and re.fullmatch(r"[\d.,]+", value) else value
    sign, value = match["sign"] or "", value[match.start("digits") :]
    if not match["percent"] and role.unit == PERCENT:
        value += "%"
    elif role.unit == COUNT:
        value = value.removesuffix(".0")
    elif role.unit == FRACTION and value == "1,000":
        value = "1.000"
    elif role.unit == FRACTION and value in ("0", "1"):
        value = _with_decimals(value, role, row)
    if sign and ("%" in value or role.unit == FRACTION):
        return f"0..{value}" if sign[0] in "<≤" else f"{value}..100.0%"
    if role.meaning not in METRICS and (is_share or "%" in value or "." in value):
        value = checked_fraction(text, value, items, place) or value
    return sign + value


def _with_decimals(digit: str, role: Role, row: int) -> str:
    """A spreadsheet prints 1.00 as 1. It is taken to be as coarse as the column's coarsest."""
    places = [len(re.split("[.,]", d)[1]) for d in role.bare if re.fullmatch(r"\d*[.,]\d+", d)]
    if digit == "1" and not places and role.meaning not in METRICS:
        problem = "under the name of a rate, '1' could be a count or a rate"
        raise InputError(problem, place=role.column.place(row), fix="Write it as 1.00 or 1%.")
    return f"{digit}.{'0' * min(places, default=1)}"


def described(role: Role, label: str) -> str:
    """What a column was read as, in words."""
    option, own, _ = MEANINGS[role.meaning]
    what = {"guard": "the names", "items": f"the number of {label} items"}.get(option, option)
    if option in ("flagged", "missed"):
        what = f"{own or label} items {option}"
    units = {PERCENT: " (percent)", FRACTION: " (0 to 1)", COUNT: " (counts)"}
    title = quoted(role.column.title) if role.column.title else "the column with no heading"
    return (
        f"{title} as {what.replace('f1', 'F1').replace('_', ' ')}{units.get(role.unit or '', '')}"
    )
