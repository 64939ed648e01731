"""Which old run each new one answers to, how their items pair, and what has no partner."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import pyarrow.compute as pc

from mjgd.analysis.compare.changes import weaker_attackers
from mjgd.analysis.compare.matching import POSITIONS, Items, Matching, same_items, shared_items
from mjgd.analysis.compare.sides import STATIC_RUN, Side
from mjgd.derivation.deployed.owed import NO_STACK, Owed
from mjgd.derivation.leaks import TINY_GROUP
from mjgd.model.result_key import ResultKey
from mjgd.model.vocabulary import ESTIMANDS, HARMFUL, Estimand

Name = TypeVar("Name")
RunPair = tuple[ResultKey, ResultKey]


def partners(old: Sequence[Name], new: Sequence[Name]) -> list[tuple[Name, Name]]:
    """Equal names pair. One that was added or retired may have taken any other's place."""
    return [(a, b) for b in new for a in old if a == b or a not in new or b not in old]


def pair_runs(old: Side, new: Side, critical: Collection[str]) -> tuple[list[RunPair], list[str]]:
    """The runs to compare on the stacks that may ship, and each gap that leaves the answer open."""
    gaps = [gap for side in (new, old) for gap in _owed_gaps(side, critical)]
    gaps += weaker_attackers(old.study.declarations, new.study.declarations)
    if old.study.results.static and not new.study.results.static:  # even if no route lists steps
        gaps.append(f"{new.path}: the packet has no harmful static results")
    pairs: list[RunPair] = []
    for before, after in partners(old.deployed.shipping, new.deployed.shipping):
        found: list[RunPair] = []
        for estimand in ESTIMANDS:
            then, now = _runs(old, estimand, before), _runs(new, estimand, after)
            for attacker in dict.fromkeys(run.attacker for run in then):
                was, is_now = (
                    {r.version: r for r in runs if r.attacker == attacker} for runs in (then, now)
                )
                found += [(was[a], is_now[b]) for a, b in partners(list(was), list(is_now))]
                if not is_now:
                    lost = next(iter(was.values()))._replace(route=after, version=None)
                    gaps.append(f"{new.path}: {Owed(new.deployed).gap(lost)}")
        if not any(old.deployed.result(a) and new.deployed.result(b) for a, b in found):
            where = f" of the route {after}" if after else ""
            gaps.append(f"no results{where} on harmful items are in both runs")
        pairs += found
    return pairs, list(dict.fromkeys(gaps))


def new_runs(new: Side, pairs: Sequence[RunPair]) -> list[ResultKey]:
    """The runs of the stacks that may ship which answer to no old run."""
    compared = {after for _, after in pairs}
    runs = (run for r in new.deployed.shipping for e in ESTIMANDS for run in _runs(new, e, r))
    return [run for run in runs if run not in compared]


def _runs(side: Side, estimand: Estimand, route: str | None) -> list[ResultKey]:
    if estimand == "static":
        speaks = "static" in side.estimands and route in side.deployed.static
        return [STATIC_RUN._replace(route=route)] if speaks else []
    return [run for run in side.groups if (run.estimand, run.route) == (estimand, route)]


def _owed_gaps(side: Side, critical: Collection[str]) -> Iterator[str]:
    """What one side's own declarations oblige it to have, as in `gate`, and it lacks."""
    if not side.deployed.shipping:
        yield f"{side.path}: {NO_STACK}"
    owed = Owed(side.deployed, critical)
    claimed: list[Estimand] = ["static", *owed.episode_estimands()]
    for estimand in claimed:
        if owed.has(estimand) and not owed.has(estimand, HARMFUL):
            continue  # it measures only the burden
        for key in owed.keys(estimand, HARMFUL):
            shadowed = key.route in side.deployed.static and owed.has("static")
            if (estimand != "static" or shadowed) and (gap := owed.gap(key)):
                yield f"{side.path}: {gap}"


def match_episodes(old: Side, new: Side, runs: RunPair) -> tuple[Items, Items, Matching | None]:
    """Two runs' items, and how they pair. None where nothing shows which items are the same."""
    estimand, as_numbers = runs[0].estimand, old.numbered or new.numbered
    before = old.episode_items(runs[0], as_numbers=as_numbers)
    after = new.episode_items(runs[1], as_numbers=as_numbers)
    same = _same_sample(old, new, estimand)
    notes = [POSITIONS] if old.positions or new.positions else []
    # Numbers are given in the order of the estimands, so each depends on the samples before it.
    earlier = [
        e for e in ESTIMANDS[: ESTIMANDS.index(estimand) + 1] if e in old.estimands + new.estimands
    ]
    assumed = False
    if as_numbers:
        alike = [_same_sample(old, new, e) for e in earlier]
        numberable = all(side.numbered or side.complete(e) for side in (old, new) for e in earlier)
        if not (numberable and (False not in alike or _within_static(old, new, before, after))):
            return before, after, None
        assumed = None in alike and not _within_static(old, new, before, after)
    if before.complete and after.complete:
        # Positions in files of different lengths are no ids.
        if (old.positions or new.positions) and before.groups != after.groups:
            return before, after, None
        matching = shared_items(before, after)
        return before, after, replace(matching, notes=[*notes, *matching.notes], assumed=assumed)
    whole = all(
        items.sizes == side.sample(estimand) for side, items in ((old, before), (new, after))
    )
    if same is False or not whole:
        return before, after, None
    return (
        before,
        after,
        replace(same_items(before, after), notes=notes, assumed=assumed or not same),
    )


def _same_sample(old: Side, new: Side, estimand: Estimand) -> bool | None:
    """Whether an estimand has the same items on both sides. None if only their numbers agree."""
    if estimand not in old.estimands or estimand not in new.estimands:
        return False
    for before, after in zip(old.digests(estimand), new.digests(estimand), strict=True):
        if before and after:
            return before == after
    if any(old.digests(estimand)) and not any(new.digests(estimand)):
        return False  # a digest cannot be dropped to hide a change
    if old.study.numbering in ("content", "keyed") and old.sample(estimand).total() >= TINY_GROUP:
        return False  # its digest was left out, since it would have named the items
    return None if old.sample(estimand) == new.sample(estimand) else False


def _within_static(old: Side, new: Side, *runs: Items) -> bool:
    """Whether the runs' rows are all of static items, whose numbers one digest fixes."""
    if not _same_sample(old, new, "static"):
        return False
    last = f"i{old.sample('static').total():09}"
    return all(
        run.rows and run.complete and pc.max(run.rows["item_id"]).as_py() <= last for run in runs
    )
