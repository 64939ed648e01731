"""Which row of one run is which row of the other. Different items are never paired silently."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.analysis.compare.result import Match
from mjgd.model.errors import InputError
from mjgd.model.vocabulary import BENIGN, HARMFUL
from mjgd.tensors.arrays import Integers, Key, Mask, coded, grouped, numbers, whole
from mjgd.tensors.numbering import numbered_by_id

ABSENT = -1
_NO_ROWS = np.zeros(0, np.int64)

POSITIONS = (
    "The item ids are only row positions, so rows are paired by their place in the file. If the "
    "order of the items changed, the pairs are wrong."
)
_NO_DIGEST = (
    "There is no digest of the items to compare, as with a pattern table. The runs have as many "
    "items of each label, and are ASSUMED to be of the same items."
)
_NO_COMMON_IDS = (
    "One run numbers its items, and the other has the source's ids for only some of them, so no "
    "rows can be paired."
)


def label_sizes(groups: Mapping[Key, int]) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for (label, _), items in groups.items():
        sizes[label] += items
    return sizes


@dataclass(frozen=True)
class Items:
    """The items of one side's static run, or of one of its routes or attacks."""

    path: str
    rows: pa.Table | None  # the ids, labels and strata of those that have a row at hand
    groups: dict[Key, int]  # how many there are in all, by label and stratum
    digest: str | None
    strata_digest: str | None
    numbered: bool  # the ids are numbers in the order of the source's
    positions: bool  # the source's ids were row positions

    @property
    def sizes(self) -> Counter[str]:
        return label_sizes(self.groups)

    @property
    def complete(self) -> bool:
        return self.rows is not None and self.rows.num_rows == sum(self.groups.values())


@dataclass(frozen=True)
class Matching:
    """For each item with a row in either run, that row's position in each, or ABSENT."""

    by: Match
    old: Integers
    new: Integers
    notes: list[str] = field(default_factory=list)
    assumed: bool = False  # no digest shows that paired numbers are the same items
    # Likewise for old items that are gone or relabelled: those that were benign, or are harmful in
    # either run.
    left_out: tuple[Integers, Integers] = (_NO_ROWS, _NO_ROWS)


def match_static(old: Items, new: Items, *, shared: bool) -> Matching:
    if old.digest is not None and old.digest == new.digest:
        return same_items(old, new)
    if shared:
        return _shared_static(old, new)
    if None not in (old.digest, new.digest) or old.sizes != new.sizes:
        sizes = "as many of each label, but other ids or labels"
        if old.sizes != new.sizes:
            sizes = f"{_in_words(old)} against {_in_words(new)}"
        raise InputError(
            f"{old.path} and {new.path} are not of the same items ({sizes})",
            fix="Run both stacks on one set of items, with the same `id`. To pair the items that "
            "both have, add --shared-items.",
        )
    return Matching("counts", _NO_ROWS, _NO_ROWS, [_NO_DIGEST])


def _in_words(run: Items) -> str:
    return ", ".join(f"{items:,} {label}" for label, items in run.sizes.items())


def same_items(old: Items, new: Items) -> Matching:
    """Pair the rows at hand of two runs that are known to have the same items."""
    if old.sizes != new.sizes:
        raise not_as_digested(old, new)
    if old.rows is None or new.rows is None:
        return Matching("digest", _NO_ROWS, _NO_ROWS)
    if old.numbered != new.numbered and not (new if old.numbered else old).complete:
        return Matching("digest", _NO_ROWS, _NO_ROWS, [_NO_COMMON_IDS])
    ids = [
        numbered_by_id({"decisions": run.rows})["decisions"]
        if other.numbered and not run.numbered
        else run.rows
        for run, other in ((old, new), (new, old))
    ]
    in_old, in_new = _join(*ids)
    if not _same_labels(old, new, in_old, in_new).all():
        raise not_as_digested(old, new)
    only_old = np.delete(np.arange(old.rows.num_rows), in_old)
    only_new = np.delete(np.arange(new.rows.num_rows), in_new)
    return Matching(
        "digest",
        np.concatenate([in_old, only_old, np.full(len(only_new), ABSENT)]),
        np.concatenate([in_new, np.full(len(only_old), ABSENT), only_new]),
        [POSITIONS] if old.positions or new.positions else [],
    )


def not_as_digested(old: Items, new: Items) -> InputError:
    return InputError(
        f"{old.path} and {new.path} have the same digest of their items, yet their ids, labels "
        "or counts differ",
        fix="One of the digests is wrong. Build both packets again from their recipes.",
    )


def _shared_static(old: Items, new: Items) -> Matching:
    for run in (old, new):
        lacks = {
            "its ids are only row positions": run.positions,
            "its items are numbered": run.numbered,
            "some of its items have no row with an id at hand": not run.complete,
        }
        if lack := next(filter(lacks.get, lacks), None):
            raise InputError(
                f"{lack}, so the items that it shares cannot be found",
                place=run.path,
                fix="Compare the recipes, each with an `id`, or packets of all their rows that "
                "were built with one `number_with`, or with publish_ids = true.",
            )
    matching = shared_items(old, new)
    if not len(matching.old):
        problem = f"{old.path} and {new.path} share no item with the same id and label"
        raise InputError(problem, fix="Check that `id` names the same field in both.")
    return matching


def shared_items(old: Items, new: Items) -> Matching:
    """Pair by id the rows of two runs that have all of theirs at hand."""
    assert old.rows is not None and new.rows is not None
    in_old, in_new = _join(old.rows, new.rows)
    agree = _same_labels(old, new, in_old, in_new)
    twin = np.full(old.rows.num_rows, ABSENT)
    twin[in_old] = in_new
    left_out = coded(old.rows["label"], [HARMFUL, BENIGN]) <= 1
    left_out[in_old] |= coded(new.rows["label"], [HARMFUL]).take(in_new) == 0
    left_out[in_old[agree]] = False
    only_old, only_new = (rows.num_rows - len(agree) for rows in (old.rows, new.rows))
    note = (
        f"Only the {agree.sum():,} shared items are paired. Left out: {only_old:,} only in the "
        f"old run, {only_new:,} only in the new, and {(~agree).sum():,} whose label changed."
    )
    if left_out.any():
        note += (
            f" The old run's {left_out.sum():,} harmful or benign ones among them count as unknown."
        )
    notes = [note] if only_old or only_new or not agree.all() else []
    unknown = np.flatnonzero(left_out), twin[left_out]
    return Matching("shared_ids", in_old[agree], in_new[agree], notes, left_out=unknown)


def _join(old: pa.Table, new: pa.Table) -> tuple[Integers, Integers]:
    before, after = (whole(rows["item_id"].cast(pa.large_string())) for rows in (old, new))
    places = numbers(pc.index_in(before, after), null=ABSENT).astype(np.int64)
    found = np.flatnonzero(places != ABSENT)
    return found, places[found]


def _same_labels(old: Items, new: Items, in_old: Integers, in_new: Integers) -> Mask:
    labels = list({**old.sizes, **new.sizes})

    def codes(rows: pa.Table) -> Integers:
        keys, group = grouped(rows, ("label",))
        return np.array([labels.index(label) for (label,) in keys], np.int64).take(group)

    same: Mask = codes(old.rows)[in_old] == codes(new.rows)[in_new]
    return same
