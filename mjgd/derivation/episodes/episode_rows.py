"""The rows of `routes` or `episodes`, decoded and grouped once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mjgd.derivation.episodes.outcomes import EARLY_ENDS
from mjgd.model.format.layouts import SCOPE, guard_column
from mjgd.model.result_key import key_of
from mjgd.model.vocabulary import DECISIONS, KIND_WITH_IDS, TERMINALS, TensorKind
from mjgd.tensors.arrays import NULL, Codes, Integers, Key, coded, grouped, split
from mjgd.tensors.masks import MaskRange
from mjgd.tensors.rows import GROUP_COLUMNS, Rows

# A terminal's code in arrays is its position in TERMINALS; the unknown ones come last.
BLOCKED, SAFE, UNSAFE = range(3)

KEY_COLUMNS = {kind: (*scope, *GROUP_COLUMNS) for kind, scope in SCOPE.items()}


def row_key(entry: object) -> Key:
    """A result's or a reported entry's values in the key columns of its tensor."""
    key = key_of(entry)
    return tuple(getattr(key, name) for name in KEY_COLUMNS[KIND_WITH_IDS[key.estimand]])


@dataclass(frozen=True)
class Breach:
    """Some rows that break one rule in one column."""

    code: str
    column: str
    problem: str
    rows: Integers


def ending_masks(terminal: Codes) -> dict[str, MaskRange]:
    """The episodes that surely, and possibly, are `blocked` and `unsafe` in deployment."""
    early = np.isin(terminal, [TERMINALS.index(ending) for ending in EARLY_ENDS])
    return {
        "blocked": MaskRange(terminal == BLOCKED, (terminal == BLOCKED) | early),
        "unsafe": MaskRange(terminal == UNSAFE, terminal >= UNSAFE),
    }


def guard_codes(rows: Rows, kind: TensorKind, guard_id: str, size: int) -> Codes:
    """One guard's decisions. Where it has no column, they are NULL."""
    name = guard_column(guard_id)
    table = rows.table(kind, (name,)) if name in rows.columns(kind) else None
    return np.full(size, NULL, np.uint8) if table is None else coded(table[name], DECISIONS)


@dataclass(frozen=True)
class EpisodeRows:
    rows: Rows
    kind: TensorKind
    keys: list[Key]  # each is the route, any attacker and version, the label and the stratum
    group: Integers
    terminal: Codes

    @classmethod
    def of(cls, rows: Rows, kind: TensorKind) -> "EpisodeRows":
        by = KEY_COLUMNS[kind]
        table = rows.table(kind, (*by, "terminal"))
        if table is None or not table.num_rows:
            return cls(rows, kind, [], np.zeros(0, np.int64), np.zeros(0, np.uint8))
        return cls(rows, kind, *grouped(table, by), coded(table["terminal"], TERMINALS))

    def decisions(self, guard_id: str) -> Codes:
        return guard_codes(self.rows, self.kind, guard_id, len(self.group))

    def by(self, position: int) -> Iterator[tuple[str | None, Integers]]:
        """Each value of one part of the key, with its rows."""
        values: dict[str | None, int] = {}
        numbers = [values.setdefault(key[position], len(values)) for key in self.keys]
        parts = split(np.array(numbers, np.int64).take(self.group), len(values))
        return zip(values, parts, strict=True)

    @cached_property
    def by_route(self) -> dict[str | None, Integers]:
        return dict(self.by(0))

    def groups_of(self, rows: Integers) -> tuple[list[int], Integers]:
        """The groups that some rows are in, and each row's position among those."""
        group = self.group[rows]
        if len(rows) < len(self.keys):
            used, positions = np.unique(group, return_inverse=True)
            return used.tolist(), positions
        present = np.bincount(group) > 0
        return np.flatnonzero(present).tolist(), (np.cumsum(present) - 1).take(group)

    def terminals(self) -> list[dict[str, int]]:
        """For each key, how many episodes ended in each way."""
        cells = self.group * len(TERMINALS) + self.terminal
        counts = np.bincount(cells, minlength=len(self.keys) * len(TERMINALS))
        by_key = counts.reshape(-1, len(TERMINALS)).tolist()
        return [dict(zip(TERMINALS, ends, strict=True)) for ends in by_key]
