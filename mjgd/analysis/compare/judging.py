"""The comparison of two runs, and whether it is a regression."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from mjgd.analysis.compare.caps import Caps
from mjgd.analysis.compare.changes import alterations, lapse_of, match_guards
from mjgd.analysis.compare.harm import Rise, rise_checks, rises
from mjgd.analysis.compare.matching import Items, Matching, label_sizes, match_static, same_items
from mjgd.analysis.compare.moves import (
    Block,
    GuardPlaces,
    Moves,
    PairedRuns,
    blocks_of,
    total_moves,
    unmoved,
    unpaired,
)
from mjgd.analysis.compare.result import (
    OUTCOMES,
    Compared,
    Comparison,
    GuardShift,
    Loss,
    LossCheck,
    Match,
    RiseCheck,
    RunShift,
    Shift,
)
from mjgd.analysis.compare.runs import RunPair, match_episodes, new_runs, pair_runs
from mjgd.analysis.compare.sides import STATIC_RUN, Side, Track
from mjgd.analysis.compare.significance import difference, mcnemar
from mjgd.model.decisions.check import Check, worst_status
from mjgd.model.decisions.limits import LimitCheck
from mjgd.model.result_key import ResultKey
from mjgd.model.vocabulary import BENIGN, HARMFUL, basis_of, group_order

_ASSUMED = (
    "there is no digest of its items. Both runs have as many of each label, and are ASSUMED to be "
    "of the same items."
)
_STRATA_LOST = "the strata differ between the runs, and without paired rows none can be compared"


class _Judge:
    """Collects the shifts and checks of each pair of runs."""

    def __init__(
        self, old: Side, new: Side, caps: Caps, pairs: Sequence[RunPair], *, same: bool
    ) -> None:
        self.routes = {(before.route, after.route) for before, after in pairs}
        self._old, self._new, self._caps, self._same = old, new, caps, same
        self.checks: list[LossCheck] = []
        self.rises: list[Rise] = []
        self.shifts: list[RunShift] = []
        self.static: list[Compared] = []
        self.matchings: list[Matching] = []
        self.notes: list[str] = []
        self.gaps: list[str] = []
        self.benign_left_out = self.harmful_added = self.benign_added = 0
        self._items_differ = False  # some run has items that are not shown to be in its partner

    def _blocks(
        self, old: Items, new: Items, matching: Matching, tracks: Sequence[tuple[Track, Track]]
    ) -> tuple[list[Block], list[str]]:
        self.matchings.append(matching)
        blocks, notes = blocks_of(old, new, matching, tracks)
        stratified = {label for label, stratum in old.groups if stratum} & {HARMFUL, BENIGN}
        if any(block.strata is None and block.label in stratified for block in blocks):
            self.gaps.append(_STRATA_LOST)
        return list(map(unmoved, blocks)) if self._same else blocks, [*matching.notes, *notes]

    def add_static(
        self, pairs: Sequence[RunPair], guards: Sequence[GuardPlaces], shared: bool
    ) -> None:
        old, new = self._old, self._new
        before, after = old.static_items(), new.static_items()
        matching = match_static(before, after, shared=shared)
        ids = old.study.declarations.guard_ids, new.study.declarations.guard_ids
        each = (
            [[] if place is None else [own[place]] for own, place in zip(ids, places, strict=True)]
            for places in guards
        )
        tracks = [(old.blocked(a), new.blocked(b)) for a, b in pairs]
        tracks += ((old.flagged(a), new.flagged(b)) for a, b in (ids, *each))
        blocks, notes = self._blocks(before, after, matching, tracks)
        self.notes += notes
        names = old.study.results.guards, new.study.results.guards
        for key, items, paired, moves in _by_group(blocks):
            stack, *alone = moves[len(pairs) :]
            shifts = []
            for own, places in zip(alone, guards, strict=True):
                was, now = (None if p is None else n[p] for n, p in zip(names, places, strict=True))
                shift = _shift(items, own, tested=bool(was and now))
                shifts.append(GuardShift(**vars(shift), old_guard=was, new_guard=now))
            self.static.append(Compared(*key, items, paired, _shift(items, stack), tuple(shifts)))
        for track, runs in enumerate(pairs):
            self._add(PairedRuns((old, new), runs, blocks, tracks), {"blocked": track})
        self._count_unpaired(before, after, blocks)
        # Guards earn no credit for a route that does not list them, yet may be what it runs.
        if any(len(side.deployed.static) < len(side.deployed.shipping) for side in (old, new)):
            every_guard = PairedRuns((old, new), (STATIC_RUN, STATIC_RUN), blocks, tracks)
            self._add(every_guard, {"blocked": len(pairs)}, [HARMFUL])

    def _count_unpaired(self, old: Items, new: Items, blocks: Sequence[Block]) -> None:
        both = label_sizes({(b.label, n): b.items for n, b in enumerate(blocks) if not b.left_out})
        self.benign_left_out = max(self.benign_left_out, old.sizes[BENIGN] - both[BENIGN])
        self.harmful_added = max(self.harmful_added, new.sizes[HARMFUL] - both[HARMFUL])
        self.benign_added = max(self.benign_added, new.sizes[BENIGN] - both[BENIGN])
        self._items_differ |= not old.sizes == both == new.sizes

    def add_new_run(self, run: ResultKey) -> None:
        self._items_differ = True
        if harmful := self._new.deployed.result(run):
            self.harmful_added = max(self.harmful_added, harmful.items)
        if benign := self._new.deployed.result(run._replace(label=BENIGN)):
            self.benign_added = max(self.benign_added, benign.items)

    def matched_by(self) -> Match:
        """What can be said of the items of every run, and not only of the first."""
        if self.matchings and self._items_differ:
            return "shared_ids"
        by = {"counts" if matching.assumed else matching.by for matching in self.matchings}
        return self.matchings[0].by if by and "counts" not in by else "counts"

    def add_episodes(self, runs: RunPair) -> None:
        old, new = self._old, self._new
        before, after, matching = match_episodes(old, new, runs)
        tracks = [
            (old.blocked(runs[0]), new.blocked(runs[1])),
            (old.not_unsafe(runs[0]), new.not_unsafe(runs[1])),
        ]
        if matching is None and self._same:
            matching = same_items(before, after)
        if matching is None:
            blocks = unpaired(before, [track for track, _ in tracks])
            notes = [
                "nothing shows which of its items are the old run's, so those count as unknown. "
                "Compare the recipes, or packets with all their rows and one `number_with`."
            ]
        else:
            blocks, notes = self._blocks(before, after, matching, tracks)
            notes += [_ASSUMED] if matching.assumed else []
        self.notes += (f"{runs[1].estimand} results on {runs[1].route}: {note}" for note in notes)
        self._add(PairedRuns((old, new), runs, blocks, tracks), {"blocked": 0, "unsafe": 1})
        self._count_unpaired(before, after, blocks)

    def _add(
        self,
        runs: PairedRuns,
        tracks: Mapping[Loss, int],
        labels: Sequence[str] = (HARMFUL, BENIGN),
    ) -> None:
        for group, items, paired, moves in _by_group(runs.blocks):
            shifts = [_shift(items, moves[track]) for track in tracks.values()]
            self.shifts.append(
                RunShift(
                    **vars(runs.place(*group)),
                    items=items,
                    paired=paired,
                    blocked=shifts[0],
                    not_unsafe=shifts[1] if "unsafe" in tracks else None,
                )
            )
        for quantity, track in tracks.items():
            self.checks += self._caps.checks(runs, quantity, track, self.routes)
            self.rises += rises(runs, quantity, track, labels)


def compare_runs(
    old: Side,
    new: Side,
    *,
    renamed: Mapping[str, str],
    caps: Caps,
    shared: bool,
    same: bool,
    burdens: Sequence[LimitCheck],
    own_burden: LimitCheck | None,
    unfit: Sequence[Check],
    unmet: Sequence[str],
) -> Comparison:
    """`same` says that the two are one evaluation, and `unmet` what either lacks of `--require`.

    `burdens` are the caller's limits on the new run's, and `own_burden` that of the protocols.
    """
    guards = match_guards(old.study.results.guards, new.study.results.guards, renamed)
    pairs, gaps = pair_runs(old, new, caps.critical)
    judge = _Judge(old, new, caps, pairs, same=same)
    if old.study.results.static and new.study.results.static:
        judge.add_static([runs for runs in pairs if runs[0].estimand == "static"], guards, shared)
    for runs in (runs for runs in pairs if runs[0].estimand != "static"):
        judge.add_episodes(runs)
    for run in (added := new_runs(new, pairs)):
        judge.add_new_run(run)
    tested = list(rise_checks(judge.rises, judge.routes))
    if any(check.label == BENIGN and not check.passed for check in tested):
        burdens = burdens or [check for check in [own_burden] if check and check.passed]
        if burdens and all(check.passed for check in burdens):
            tested = [_tolerated(c) if c.label == BENIGN and not c.passed else c for c in tested]
    gaps += dict.fromkeys(judge.gaps)
    if burdens and judge.benign_left_out:
        gaps.append(
            f"the burden on {judge.benign_left_out:,} benign items that only the old run has"
        )
    status = worst_status([*judge.checks, *tested, *burdens])
    if status == "met" and (gaps or all(check.label != HARMFUL for check in tested)):
        status = "undecided"
    changes = alterations(old.study.declarations, new.study.declarations, guards)
    held = unmet or (status == "met" and not all(check.passed for check in unfit))
    return Comparison(
        outcome="hold" if held else OUTCOMES.get(status, "undecided"),
        old=old.path,
        new=new.path,
        basis=basis_of(side.study.results.basis for side in (old, new)),
        matched_by="counts" if any(c.name == "ids-missing" for c in unfit) else judge.matched_by(),
        max_newly_missed=float(caps.cap),
        checks=tuple(judge.checks),
        rises=tuple(tested),
        static=tuple(judge.static),
        changes=tuple(changes),
        lapse=lapse_of(old.study.declarations, new.study.declarations, changes),
        notes=tuple(dict.fromkeys([*judge.notes, *_cautions(old, new, added)])),
        reading_notes=tuple(f"{s.path}: {n}" for s in (old, new) for n in s.study.reading_notes),
        deployed=tuple(judge.shifts),
        gaps=tuple(gaps),
        benign_left_out=judge.benign_left_out,
        harmful_added=judge.harmful_added,
        benign_added=judge.benign_added,
        burdens=tuple(burdens),
        fitness=tuple(unfit),
        unmet=tuple(unmet),
    )


def _tolerated(check: RiseCheck) -> RiseCheck:
    asked = f"{check.asked}, or a burden within its limit"
    return replace(check, asked=asked, status="met", outcome="pass")


def _by_group(
    blocks: Sequence[Block],
) -> Iterator[tuple[tuple[str, str | None], int, int, list[Moves]]]:
    """Each label and stratum, with the items in both runs, those paired, and each track's moves."""
    groups: dict[tuple[str, str | None], list[Block]] = defaultdict(list)
    for block in (block for block in blocks if not block.left_out):
        for stratum in {None, block.strata[1] if block.strata else None}:
            groups[block.label, stratum].append(block)
    for key in sorted(groups, key=lambda key: group_order(*key)):
        items, paired = (sum(getattr(b, name) for b in groups[key]) for name in ("items", "paired"))
        yield key, items, paired, total_moves(groups[key])


def _shift(items: int, moves: Moves, *, tested: bool = True) -> Shift:
    if not tested:
        return Shift(*moves, None, None)
    return Shift(*moves, mcnemar(moves.lost, moves.gained), difference(items, *moves))


def _cautions(old: Side, new: Side, added: Sequence[ResultKey]) -> Iterator[str]:
    if all(key.label != BENIGN for key in new.deployed.results):
        yield "No item is labelled benign, so the change in the burden is not known."
    for run in added:
        on = f" on {run.route}" if run.route else ""
        by = f" by {run.attacker}" if run.attacker else ""
        yield f"The {run.estimand} results{on}{by} are new, and are not compared."
    if old.deployed.clustered or new.deployed.clustered:
        yield (
            "The items come in clusters. The outcome allows for that, but the tables' p and "
            "change assume independent items, and may overstate the evidence."
        )
    for part in ("harmful", "flag", "unsafe"):
        before, after = (getattr(side.study.declarations.event, part) for side in (old, new))
        if before and after and before != after:
            yield f"The two runs define `event.{part}` in different words."
    for side in (old, new):
        if side.verdict is None:  # how a recipe's files were read
            yield from (f"{side.path}: {note}" for note in side.study.results.notes)
        if side.rows_unpaired:
            yield (
                f"The numbers in {side.path} name no item of the other run, so only counts are "
                "compared. To pair items, compare recipes, or packets with one `number_with`."
            )
        if side.verdict == "hold":
            yield f"{side.path} is on hold. `mjgd validate` says why."
