"""The split of the items: to choose a rule on, to set its cut on, and to report on.

A hash of the seed and of an item's cluster, or else its id, orders the items. The lowest are held
out, so the same ones are when others are added. Neither scores nor the order of rows matter.
"""

from bisect import bisect_left
from dataclasses import dataclass
from math import ceil

import numpy as np
import pyarrow as pa

from mjgd.analysis.tune.cutting import Pool, trimmed
from mjgd.derivation.statistics.bootstrap import scrambled, splitmix64
from mjgd.derivation.statistics.sample_size import items_for
from mjgd.model.errors import InputError
from mjgd.model.limits import MAX_COUNT
from mjgd.model.vocabulary import BENIGN, HARMFUL
from mjgd.render.text.numbers import stated
from mjgd.tensors.arrays import Integers, Mask, grouped, split, whole
from mjgd.tensors.id_hash import Hashes, hash_text
from mjgd.tensors.rows import GROUP_COLUMNS

_CHOOSE, _CUT, _HOLD = range(3)
_BENIGN_HELD, _OTHERS_HELD, _BENIGN_CUT = 0.1, 0.5, 0.75
_MOST_CHOSEN_ON = 20_000  # of each label; more would not change the choice


@dataclass(frozen=True)
class Burden:
    """The limits on the benign rate: in every stratum, and with the strata pooled."""

    each: float | None
    overall: float | None


@dataclass(frozen=True)
class Parts:
    """Rows. No cluster is in two of the three parts."""

    choosing: Integers  # harmful and benign
    cutting: Integers  # benign, and independent within each pool
    held_out: Integers  # of every label
    pools: list[Pool]


@dataclass(frozen=True)
class _Need:
    """The benign items that one limit is for. Only their number decides how they are shared out."""

    stratum: str | None  # None for all
    rows: Mask
    limit: float
    largest_cluster: int
    hold_out: bool

    @property
    def least_held(self) -> int:
        """Fewer held-out items could not bear out a declared `matched_benign_rate`."""
        return ceil(1 / self.limit) * self.hold_out

    def cut_on(self, benign: int) -> int:
        left = benign - max(self.least_held, benign // 10 * self.hold_out) - ceil(benign / 10)
        return max(min(max(int(_BENIGN_CUT * benign), self._least_cut), left), 0)

    @property
    def _least_cut(self) -> int:
        return int(items_for(0, self.limit)) * self.largest_cluster

    def share(self) -> float:
        cut = self.cut_on(benign := int(self.rows.sum()))
        return (trimmed(cut, self.limit) if self.largest_cluster == 1 else cut) / benign

    def require(self, drawn: int, *, pooling_helps: bool) -> None:
        benign, least = int(self.rows.sum()), int(items_for(0, self.limit))
        if drawn >= least and self.cut_on(benign) >= self._least_cut:
            return
        needed = bisect_left(range(MAX_COUNT), self._least_cut, key=self.cut_on)
        if benign >= needed:  # the draw from the clusters fell short by chance
            needed = benign + needed * (least - drawn) // least + 1
        clusters, limit = self.largest_cluster > 1, stated(self.limit)
        problem = (
            f"{benign:,} benign items{f' in {self.stratum}' * bool(self.stratum)} are too few to "
            f"hold a limit of {limit} with 95% confidence: {'about ' * clusters}{needed:,} are "
            "needed"
        )
        fix = f"Add {needed - benign:,} benign items, or raise the limit."
        if clusters:
            problem += (
                f", since they come in clusters of up to {self.largest_cluster:,}, and so give "
                f"{drawn:,} independent items to set the cut on, of the {least:,} needed"
            )
            fix = "Add benign clusters, keep fewer items of the largest ones, or raise the limit."
        if pooling_helps:
            fix += f" To limit all strata together instead, use --max-benign-overall {limit}."
        raise InputError(problem, fix=fix)


def _hashes(column: pa.ChunkedArray, seed: int, use: int) -> Hashes:
    return scrambled(hash_text(whole(column.cast(pa.large_string())), splitmix64(seed, 2 * use, 2)))


def split_items(
    table: pa.Table, seed: int, burden: Burden, *, hold_out: bool, matched: bool = False
) -> Parts:
    """`matched` holds out enough benign items for a `matched_benign_rate`, whatever their hash."""
    keys, group = grouped(table, GROUP_COLUMNS)
    benign, harmful = (
        np.array([k[0] == label for k in keys])[group] for label in (BENIGN, HARMFUL)
    )
    named_by = table["cluster" if "cluster" in table.schema.names else "item_id"]
    hashes, unit = np.unique(_hashes(named_by, seed, 0), return_inverse=True)  # units in that order

    def need(stratum: str | None, rows: Mask, limit: float) -> _Need:
        # A pooled sample may have one item of a cluster, and otherwise each stratum's may.
        largest = np.bincount(unit[benign if burden.overall else rows]).max()
        return _Need(stratum, rows, limit, int(largest), hold_out)

    strata = sorted((key[1], at) for at, key in enumerate(keys) if key[0] == BENIGN)
    each = [need(name, group == at, burden.each) for name, at in strata] if burden.each else []
    needs = each + ([need(None, benign, burden.overall)] if burden.overall else [])
    shares = [own.share() for own in needs]
    if burden.overall or np.bincount(unit[benign]).max() > 1:  # every item needs the same chance
        shares = [max(shares)] * len(shares)

    part, dealt = np.full(len(hashes), _CHOOSE), np.zeros(len(hashes), bool)

    def deal(rows: Mask | Integers, held_share: float, cut_share: float, least: float) -> None:
        """Deal the clusters that no earlier rows had: the last to the cut, the first held out."""
        units = np.unique(unit[rows])
        units = units[~dealt[units]]
        dealt[units] = True
        rest = len(units) - ceil(len(units) * cut_share - 1e-9)
        part[units[rest:]] = _CUT
        held = max((hashes[units] < held_share * 2.0**64).sum(), ceil(least * len(units) - 1e-9))
        part[units[: min(held, rest * 3 // 4) * hold_out]] = _HOLD

    for own, share in zip(each or needs, shares, strict=False):
        deal(own.rows, _BENIGN_HELD, share, matched * own.least_held / own.rows.sum())
    groups = [rows for _, rows in sorted(zip(keys, split(group, len(keys)), strict=True), key=str)]
    for rows in groups:
        deal(rows, _OTHERS_HELD, 0, 0)
    for rows in groups if hold_out else ():  # every stratum is measured, if it can be
        free = unit[rows][~benign[rows] | (part[unit[rows]] != _CUT)]
        if len(free) and not (part[free] == _HOLD).any():
            part[free[np.lexsort((free, part[free] == _CUT))[0]]] = _HOLD

    order = np.argsort(_hashes(table["item_id"], seed, 1))
    parts = part[unit[order]]
    slots = scrambled(hashes)
    drawn = [
        _one_per_cluster(order[(parts == _CUT) & own.rows[order]], unit, slots, own.largest_cluster)
        for own in (needs[-1:] if burden.overall else needs)
    ]
    cutting = np.sort(np.concatenate(drawn))
    choosing = np.concatenate(
        [order[(parts == _CHOOSE) & label[order]][:_MOST_CHOSEN_ON] for label in (harmful, benign)]
    )
    pools = [
        Pool(own.limit, *(np.flatnonzero(own.rows[rows]) for rows in (choosing, cutting)))
        for own in needs
    ]
    for own, pool in sorted(zip(needs, pools, strict=True), key=lambda pair: pair[0].rows.sum()):
        own.require(len(pool.cutting), pooling_helps=bool(own.stratum) and len(strata) > 1)
    held_out = np.flatnonzero(part[unit] == _HOLD)
    for label, rows in ((HARMFUL, harmful), (BENIGN, benign)):
        if not rows[choosing].any() or (hold_out and not rows[held_out].any()):
            raise InputError(
                f"there are too few {label} items to choose on some and measure on others",
                fix=f"Add {label} items, in more clusters if they come in clusters.",
            )
    return Parts(choosing, cutting, held_out, pools)


def _one_per_cluster(rows: Integers, unit: Integers, hashes: Hashes, largest: int) -> Integers:
    """The row that fills its cluster's slot, where the cluster is large enough to have one.

    Slots are uniform up to the largest size, so every item has the same chance, and what is drawn
    is an independent sample of items, however alike those of a cluster are.
    """
    rows = rows[np.argsort(unit[rows], kind="stable")]
    position = np.arange(len(rows)) - np.searchsorted(unit[rows], unit[rows])
    drawn: Integers = rows[position == hashes[unit[rows]] % np.uint64(largest)]
    return drawn
