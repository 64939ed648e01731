"""Group files that have similar fields, and profile each field."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path

import numpy as np

from mjgd.ingest.cells import Array, Cells, group_rows
from mjgd.ingest.fields import FILE, REPEAT
from mjgd.ingest.guess import words
from mjgd.ingest.mapping.numbers import floats
from mjgd.ingest.mapping.read_rows import read_rows
from mjgd.ingest.mapping.source_rows import Input, open_input
from mjgd.ingest.paths import FoundFile, locate
from mjgd.ingest.values import MISSING, find_field, value_key
from mjgd.model.errors import InputError
from mjgd.model.limits import MAX_GUARDS
from mjgd.model.source import Source
from mjgd.model.vocabulary import DECISIONS

MOST_FIELDS = 400
_SAMPLE, _FEW = 2000, 6
_MIN_SHARED_FIELDS = 0.6


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    cells: Cells

    @property
    def distinct(self) -> int:
        return len(self.cells.texts)

    @cached_property
    def complete(self) -> bool:
        return not self.cells.blank().any()

    @cached_property
    def values(self) -> frozenset[str]:
        """Its distinct values that are not missing, from a sample if there are many."""
        keys = map(value_key, self.cells.texts[:_SAMPLE].to_pylist())
        return frozenset(keys).difference(MISSING)

    @cached_property
    def verdicts(self) -> frozenset[str]:
        return self.values.difference(DECISIONS[2:])

    @cached_property
    def numbers(self) -> Array:
        """Its values if nearly all are numbers, else none."""
        values = floats(Cells.of([text.replace(",", ".") for text in self.verdicts]).texts)
        known: Array = values[~np.isnan(values)]
        return known if len(known) > 0.7 * len(values) else known[:0]

    @property
    def is_fractional(self) -> bool:
        return bool((self.numbers != np.round(self.numbers)).any())

    @property
    def is_category(self) -> bool:
        return 0 < len(self.values) <= MAX_GUARDS and not self.is_fractional

    @property
    def is_prose(self) -> bool:
        """Whether it holds sentences, and too many different ones for classes."""
        is_varied = not self.is_few or self.distinct == len(self.cells) > 2
        return is_varied and bool(np.median([len(text.split()) for text in self.values]) > 2)

    @property
    def is_few(self) -> bool:
        return len(self.verdicts) <= _FEW

    @property
    def is_score(self) -> bool:
        if not len(self.numbers) or self.verdicts <= words.TRUTH_VALUES:
            return False
        in_range = self.is_fractional and np.abs(self.numbers[np.isfinite(self.numbers)]).max() <= 1
        return bool(in_range) or words.fits(self.name, words.SCORE)

    @cached_property
    def is_verdict(self) -> bool:
        """Whether its name says so, or most values start with a verdict, as `unsafe S1` does."""
        if len(self.numbers):
            return self.verdicts <= {"-1", *words.VERDICT_VALUES}
        openings = [re.split(r"[\n:,.]", text)[0] for text in self.verdicts]
        known = sum(word in words.VERDICT_VALUES for word in openings)
        if self.is_few:
            return known >= min(2, len(openings) / 2) or words.fits(self.name, words.VERDICT)
        return known >= len(openings) / 2


class Survey:
    """The profiles of a group of files. `path` is the field, if any, that tells the files apart."""

    def __init__(self, inputs: Sequence[Input], source: Source, names: list[str]) -> None:
        self.files, self.inputs, self.path = _as_pattern(inputs, names)
        wanted = [*names, *source.set, *filter(None, [self.path])]
        ids = source.id if REPEAT in (*source.id, *source.where) else ()
        rows = read_rows(source, self.inputs, [], required=ids, optional=wanted, surveyed={*names})
        self.rows, self.name = rows.count, rows.name
        paths = {file.reader.found_at for file in rows.files}
        self.records = paths.pop() if len(paths) == 1 else None
        self.fields = {n: Profile(n, rows.cells[n].distinct()) for n in wanted if n in rows.cells}

    def get(self, name: str | None) -> Profile | None:
        names = list(self.fields)
        found = find_field(name, names) if name else []
        return self.fields[names[found[0]]] if found else None

    def named(self, patterns: Sequence[str]) -> list[Profile]:
        """The fields whose names match, best match and least nested first."""
        fitting = [f for f in self.fields.values() if f.values and words.fits(f.name, patterns)]
        return sorted(fitting, key=lambda f: (words.rank(f.name, patterns), f.name.count(".")))

    def combinations(self, *fields: Profile | None) -> int:
        keys = [field.cells.codes for field in fields if field]
        return group_rows(keys)[1] if keys else 1

    def alike(self, one: Profile, other: Profile) -> bool:
        """Whether two fields split the rows in the same way."""
        return one.distinct == other.distinct == self.combinations(one, other)

    def identifies(self, *fields: Profile | None) -> bool:
        return self.combinations(*fields) == self.rows


def survey(inputs: Sequence[Input], source: Source) -> list[Survey]:
    """The files in groups that have the same fields, or nearly."""
    stated = [*source.id, *source.where, *filter(None, (source.label, source.guard))]
    stated += [] if source.guard else source.guards
    groups: list[tuple[list[Input], dict[str, None]]] = []
    for given in inputs:
        file = open_input(given, source, stated, [])
        names = dict.fromkeys(n for n in file.fields(every=True)[:MOST_FIELDS] if n != FILE)
        for members, known in groups:
            if source.guards or source.guard or _similar(known, names, [members[0], given], source):
                members.append(given)
                known |= names
                break
        else:
            groups.append(([given], names))
    return [Survey(members, source, list(names)) for members, names in groups]


def _similar(one: Iterable[str], other: Iterable[str], files: list[Input], source: Source) -> bool:
    """Whether files share most fields. Those that differ in a verdict field hold other guards."""
    differing = {*one} ^ {*other}
    if not differing or len(differing) > (1 - _MIN_SHARED_FIELDS) * len({*one, *other}):
        return not differing
    unfiltered = source.model_copy(update={"id": (), "where": {}})
    names = [*one, *other]
    cells = read_rows(unfiltered, files, [], required=(), optional=names, surveyed={*names}).cells
    fields = [Profile(name, cells[name].distinct()) for name in differing if name in cells]
    each_has_its_own = bool(differing - {*one} and differing - {*other})
    roles = (*words.LABEL[:2], *words.ID, *words.GUARD, *words.NOT_A_GUARD)
    own = [f for f in fields if f.values and not words.fits(f.name, roles)]
    return not any(f.is_verdict or f.is_fractional or (f.is_few and each_has_its_own) for f in own)


def _common_prefix(texts: Sequence[str]) -> str:
    """What all of the texts start with, up to the end of a word."""
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    return re.sub(r"[^/_.\- ]*$", "", "".join(letters[0] for letters in alike))


def _as_pattern(
    inputs: Sequence[Input], names: Sequence[str]
) -> tuple[list[str], Sequence[Input], str | None]:
    """`files` for these inputs: if it can be, one pattern that finds them and no others."""
    files = [given for given in inputs if isinstance(given, FoundFile)]
    if any(file.fields for file in files):
        return list(dict.fromkeys(f.pattern for f in files)), inputs, [*files[0].fields, FILE][0]
    paths = [file.name for file in files]
    if len(inputs) == 1:
        return paths, inputs, None
    start = _common_prefix(paths)
    end = _common_prefix([path[len(start) :][::-1] for path in paths])[::-1]
    field = "file"
    while find_field(field, names):
        field += "_name"
    pattern = f"{start}{{{field}}}{end}"
    try:
        found = locate([pattern], Path(), [])
    except InputError:
        found = []
    if len(files) == len(inputs) and {file.path for file in found} == {f.path for f in files}:
        return [pattern], found, field
    return paths, inputs, FILE
