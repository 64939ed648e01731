"""Find a column that is the stack's own verdict: an OR or a vote of other columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, product
from typing import Any

import numpy as np

from mjgd.derivation.rules.wording import rule_text
from mjgd.model.format.block_if import Term
from mjgd.tensors.arrays import Codes, Integers, Mask
from mjgd.tensors.masks import MaskRange

_MOST_ROWS = 20_000  # of users' rows, that are enough to look at
_FIRST_ROWS, _ALL_SUBSETS_UP_TO = 256, 7
_NAME = re.compile(
    r"((is|was)[\W_]?)?(flag|flagged|blocked|verdict|decision)|(.*[\W_])?(any|all|ensemble|combined"
    r"|overall|final|stack|union|vote|majority|aggregate|pipeline)([\W_].*)?",
    re.IGNORECASE,
)
# Without such a name, a match must be this unlikely by chance, and no near copy of one member.
_LEAST_BITS, _LEAST_DIFFERENCES = 10, 3


@dataclass(frozen=True)
class OwnVerdict:
    name: str
    members: tuple[str, ...]
    votes: int  # how many of the members must flag

    @property
    def rule(self) -> str:
        """As `block_if` takes it."""
        flags = [Term.model_construct(op="flag", guard=member) for member in self.members]
        op: Any = {len(flags): "and", 1: "or"}.get(self.votes, "at_least")
        count = self.votes if op == "at_least" else None
        return rule_text(Term.model_construct(op=op, of=flags, count=count))

    @property
    def note(self) -> str:
        return (
            f"The guard {self.name!r} follows `{self.rule}`. If it is the stack's own verdict, it "
            "can replace no guard: take it out of `guards`, name its field as `blocked` "
            "(--blocked), and give that rule as `block_if` (--block-if)."
        )


def spread(rows: int, most: int = _MOST_ROWS) -> Integers:
    """The numbers of at most so many rows, from all over. No fixed step meets a file's period."""
    return np.arange(rows) if rows <= most else np.random.default_rng(0).choice(rows, most, False)


def own_verdicts(
    names: Sequence[str], codes: Codes, labels: Integers, items: Integers | None = None
) -> list[OwnVerdict]:
    """`codes` are decisions by column and row. `items` are how many each row stands for."""
    flags, weights = MaskRange.flags(codes), np.ones(len(labels)) if items is None else items
    is_named = np.array([bool(_NAME.fullmatch(name)) for name in names])
    found = {}
    for column in range(len(names)):
        found[column] = [
            (members, votes)
            for members, votes in _votes(flags, column)
            if _is_telling(flags, column, members, votes, labels, weights, is_named)
        ]
    own = [column for column, rules in found.items() if rules]
    verdicts = []
    for column in own:
        plain = [(members, votes) for members, votes in found[column] if not members[own].any()]
        for members, votes in sorted(plain, key=lambda rule: (-rule[0].sum(), rule[1]))[:1]:
            chosen = tuple(compress(names, members))
            verdicts.append(OwnVerdict(names[column], chosen, votes))
    return verdicts


def _votes(flags: MaskRange, column: int) -> Iterator[tuple[Mask, int]]:
    """The sets of other columns, each with a number of votes, that no row contradicts."""
    flagged, cleared = flags.sure[column], ~flags.possible[column]
    others = np.arange(len(flags.sure)) != column
    if others.sum() <= _ALL_SUBSETS_UP_TO:
        sets = np.array([*product(*((False, True) if other else (False,) for other in others))])
    else:  # all of them, and those that flag nothing more
        sets = np.array([others, others & ~flags.sure[:, cleared].any(axis=1)])
    for rows in (spread(len(flagged), _FIRST_ROWS), np.arange(len(flagged))):
        if not len(sets):
            return
        counting = sets.astype(np.float32)
        least = 1 + (counting @ flags.sure[:, rows[cleared[rows]]]).max(axis=1, initial=0)
        most = (counting @ flags.possible[:, rows[flagged[rows]]]).min(axis=1, initial=np.inf)
        fits = least <= np.minimum(most, sets.sum(axis=1))
        sets, least = sets[fits], least[fits]
    yield from zip(sets, least.astype(int).tolist(), strict=True)


def _is_telling(
    flags: MaskRange,
    column: int,
    members: Mask,
    votes: int,
    labels: Integers,
    weights: Any,
    is_named: Mask,
) -> bool:
    """Whether the rows that settle a vote show that the column is that vote, and no real guard."""
    blocks = flags.sure[column] & (flags.sure[members].sum(axis=0) >= votes)
    passes = ~flags.possible[column] & (flags.possible[members].sum(axis=0) < votes)
    if not (blocks.any() and passes.any()):
        return False
    if is_named[column] and not is_named[members].any():
        return True
    differences = (blocks & ~flags.possible[members]) | (passes & flags.sure[members])
    counts = np.array([np.bincount(labels, weights * rows) for rows in (blocks, passes)])
    shares = np.divide(counts, counts.sum(axis=0), out=np.ones_like(counts), where=counts > 0)
    bits = -(counts * np.log2(shares)).sum()
    return bool(bits >= _LEAST_BITS and (differences @ weights).min() >= _LEAST_DIFFERENCES)
