"""The numbers of a printed table, from text to facts about named guards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mjgd.analysis.bounds.confusion import METRICS, NEED_BENIGN_ITEMS
from mjgd.analysis.bounds.printed_values import (
    SCALE,
    Rate,
    RatioLimits,
    read_items,
    read_limits,
    read_value,
    scaled,
)
from mjgd.analysis.bounds.result import Number, Rounding
from mjgd.derivation.solver.facts import SUBSETS, UNION, Fact, Quantity
from mjgd.model.errors import InputError, LimitError
from mjgd.model.limits import MAX_GUARDS, MAX_NAME_LENGTH
from mjgd.model.names import GuardName, did_you_mean, find_guard, name_guards
from mjgd.model.ranges import Range
from mjgd.model.vocabulary import BENIGN, HARMFUL, PER_GUARD

# Options that give the complement of a quantity: the items less that quantity.
COMPLEMENTS = {"missed": "flagged", "all_miss": "union"}
_QUANTITIES = {"without": "leave_one_out", **COMPLEMENTS}
_WHOLE_STACK = ("all_miss", "union")
OWN_COUNTS = ("flagged", "missed")


class Entry(NamedTuple):
    """One number as typed. `about` is a guard's name, or several, or a claim's quantity."""

    name: str
    about: str | tuple[str, ...] | None
    value: str
    cell: str | None = None  # where it stands in a file
    label: str | None = None  # None: that of --label
    row: str | None = None  # the name of its row in a file

    @property
    def place(self) -> str:
        about = ",".join(self.about) if isinstance(self.about, tuple) else self.about
        return self.cell or f"--{self.name.replace('_', '-')} {(about or '')[:80]}".strip()


@dataclass(frozen=True)
class PrintedFact:
    """A printed number, with the quantity that it counts."""

    number: Number
    quantity: Quantity
    rate: Rate | None

    def fact(self, items: int) -> Fact:
        count = self.number.count or Range(1, 0)
        count = count.complement(items) if self.number.name in COMPLEMENTS else count
        return Fact(self.quantity, count.low, count.high)


@dataclass(frozen=True)
class PrintedNumbers:
    items: int
    guards: tuple[GuardName, ...]
    statements: tuple[PrintedFact, ...]
    claims: tuple[PrintedFact, ...]
    label: str | None = None  # if there are two

    @property
    def denominator(self) -> Number:
        return Number("items", (), str(self.items), Range.of(self.items), label=self.label)

    @property
    def facts(self) -> list[Fact]:
        return [statement.fact(self.items) for statement in self.statements]


@dataclass(frozen=True)
class PrintedMetric:
    """A printed number that depends on both labels, such as a precision."""

    number: Number
    quantity: Quantity  # what its row flags
    limits: RatioLimits


@dataclass(frozen=True)
class PrintedTable:
    """Every number that was given."""

    guards: tuple[GuardName, ...]
    sides: Mapping[str, PrintedNumbers]  # by label; options and claims are about the first
    metrics: tuple[PrintedMetric, ...]
    counted: bool  # False with no item count: each side then has `SCALE` items


def read_numbers(
    entries: Sequence[Entry], order: Sequence[str], label: str, rounding: Rounding
) -> PrintedTable:
    """Parse the entries. Guards are ordered by `order`, then as their counts appear."""
    guards = _guard_names(entries, order)
    metrics = tuple(_metric(e, guards, rounding) for e in entries if e.name in METRICS)
    by_label = {
        each: [e for e in entries if (e.label or label) == each and e.name not in METRICS]
        for each in dict.fromkeys((label, HARMFUL, BENIGN))
    }
    items = {each: _item_count(own) for each, own in by_label.items() if own or each == label}
    counted = items[label] is not None
    if not counted and any(items.values()):
        raise _no_item_count()
    sides = {
        each: _side(by_label[each], count, guards, rounding, each if len(items) > 1 else None)
        for each, count in items.items()
        if count or not counted
    }
    if not (counted or metrics or by_label[label]) and len(sides) > 1:
        del sides[label]  # the table is about the other label alone
    if BENIGN not in sides and any(m.number.name in NEED_BENIGN_ITEMS for m in metrics):
        fix = "Give both --items and --benign-items."
        raise InputError("accuracy depends on the number of items of each label", fix=fix)
    return PrintedTable(guards, sides, metrics, counted)


def _side(
    entries: Sequence[Entry],
    items: int | None,
    guards: tuple[GuardName, ...],
    rounding: Rounding,
    label: str | None,
) -> PrintedNumbers:
    statements: list[PrintedFact] = []
    seen: dict[tuple[bool, str, Quantity], Entry] = {}
    for entry in entries:
        if entry.name == "items":
            continue
        claimed = entry.name == "claim"
        name, about = _parse_claim(entry) if claimed else (entry.name, entry.about)
        kind = _QUANTITIES.get(name, name)
        if kind == "flagged" and isinstance(about, tuple):  # a row that is a stack
            kind, name = "any", "any" if name == "flagged" else name
        positions = _positions(kind, about, guards, entry.place)
        quantity = Quantity(
            kind, sum(1 << g for g in positions) if kind in SUBSETS else sum(positions)
        )
        # A table may give one number twice, as a count and as a rate.
        first = seen.setdefault((claimed, name, quantity), entry)
        if first is not entry and not (first.cell and entry.cell):
            raise given_twice(entry.place)
        rate, count = _value(entry, items, rounding)
        names = tuple(guards[g].name for g in positions)
        number = Number(name, names, entry.value, count, claimed, label, entry.row, entry.cell)
        statements.append(PrintedFact(number, quantity, rate))
    given = tuple(s for s in statements if not s.number.claimed)
    claims = tuple(s for s in statements if s.number.claimed)
    return PrintedNumbers(items or SCALE, guards, given, claims, label)


def _value(entry: Entry, items: int | None, rounding: Rounding) -> tuple[Rate | None, Range | None]:
    claimed = entry.name == "claim"
    if items is None:
        exact = claimed and ".." in entry.value
        if (limits := read_limits(entry.value, None if exact else rounding, entry.place)) is None:
            raise _no_item_count(entry.place)
        return None, scaled(limits)
    value = read_value(entry.value, items, rounding, entry.place, exact_limits=claimed)
    return (value, value.counts(items, rounding)) if isinstance(value, Rate) else (None, value)


def _metric(entry: Entry, guards: Sequence[GuardName], rounding: Rounding) -> PrintedMetric:
    if (limits := read_limits(entry.value, rounding, entry.place)) is None:
        fix = "Write it as printed, such as 85.4% or 0.854."
        raise InputError(f"{entry.value!r} is not a rate", place=entry.place, fix=fix)
    about = (entry.about,) if isinstance(entry.about, str) else entry.about
    positions = _positions("any", about, guards, entry.place)
    quantity = Quantity("any", sum(1 << g for g in positions)) if about else UNION
    names = tuple(guards[g].name for g in positions)
    number = Number(entry.name, names, entry.value, None, row=entry.row, cell=entry.cell)
    return PrintedMetric(number, quantity, limits)


def _no_item_count(place: str | None = None) -> InputError:
    fix = "Add --items N, where N is the denominator of the table's rates."
    return InputError("the number of items is not given", place=place, fix=fix)


def given_twice(place: str) -> InputError:
    return InputError("this number is given twice", place=place, fix="Keep one of the two.")


def _item_count(entries: Sequence[Entry]) -> int | None:
    stated = {read_items(e.value, e.place): e.place for e in entries if e.name == "items"}
    if not stated:
        return None
    items, *others = stated
    if others:
        raise InputError(
            f"{others[0]:,} items here, but {items:,} at {stated[items]}",
            place=stated[others[0]],
            fix="Give only numbers that are about the same items.",
        )
    return items


def _guard_names(entries: Sequence[Entry], order: Sequence[str]) -> tuple[GuardName, ...]:
    places = {name.strip(): "guards" for name in order}
    for entry in entries:
        if entry.name in OWN_COUNTS and not isinstance(entry.about, tuple):
            places[str(entry.about).strip()] = entry.place
    for name, place in places.items():
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            problem = f"a guard's name must have 1 to {MAX_NAME_LENGTH} characters"
            raise InputError(problem, place=place, fix="Write it as in --flagged nemo=70.")
    if not places:
        fix = "Give each guard's count, as in --flagged nemo=70, or a file with the table."
        raise InputError("no guard is given", fix=fix)
    if len(places) > MAX_GUARDS:
        raise LimitError(f"{len(places)} guards, and the limit is {MAX_GUARDS}")
    return name_guards(places)


def _parse_claim(entry: Entry) -> tuple[str, str | None]:
    quantity, _, guard = str(entry.about).partition(".")
    quantity = quantity.strip().lower().replace("-", "_")
    if quantity in (PER_GUARD if guard else _WHOLE_STACK):
        return quantity, guard or None
    forms = [*_WHOLE_STACK, *(f"{name}.GUARD" for name in PER_GUARD)]
    raise InputError(
        f"{entry.about!r} is not a quantity that can be claimed",
        place="--claim",
        fix=f"{did_you_mean(quantity, forms)}Claim one of {', '.join(forms)}. "
        "For 'at most 3', write all_miss=0..3.",
    )


def _positions(
    name: str, about: str | tuple[str, ...] | None, guards: Sequence[GuardName], place: str
) -> list[int]:
    if about is None:
        return []
    if name not in SUBSETS:
        return [find_guard(str(about).strip(), guards, place)]
    names = about if isinstance(about, tuple) else split_names(about, guards, place)
    positions = [find_guard(each.strip(), guards, place) for each in names]
    if not positions or len(set(positions)) < len(positions):
        fix = f"Name each guard of the subset once, as in --{name} a,b=40."
        raise InputError("the subset is empty, or names a guard twice", place=place, fix=fix)
    return positions


def split_names(text: str, guards: Sequence[GuardName], place: str) -> list[str]:
    """Split a comma-separated list of guards, whose names may themselves hold commas."""
    parts = text.split(",")
    widths = {guard.name.count(",") + 1 for guard in guards} | {1}
    known = {spelling.casefold() for guard in guards for spelling in (guard.name, guard.id)}
    readings: list[list[list[str]]] = [[[]]]  # up to two for each number of parts
    for stop in range(1, min(len(parts), MAX_GUARDS * max(widths)) + 1):
        last = ((w, ",".join(parts[stop - w : stop]).strip()) for w in widths if w <= stop)
        found = [[*r, n] for w, n in last if n.casefold() in known for r in readings[stop - w]]
        readings.append(found[:2])
    whole = readings[-1] if len(readings) > len(parts) else []
    if len(whole) > 1:
        ids = ", ".join(f"{g.id} for {g.name!r}" for g in guards if "," in g.name)
        fix = f"Use the id of a guard whose name holds a comma: {ids}."
        raise InputError(f"{text!r} can be split into guards in two ways", place=place, fix=fix)
    return whole[0] if whole else parts
