"""The cap on newly missed harmful items, and the critical strata, which allow none."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import floor

from mjgd.analysis.compare.moves import Block, PairedRuns
from mjgd.analysis.compare.result import OUTCOMES, Loss, LossCheck
from mjgd.analysis.compare.sides import Side
from mjgd.analysis.compare.wording import LOSSES, RoutePair, place_words
from mjgd.model.decisions.check import Status
from mjgd.model.errors import InputError
from mjgd.model.names import did_you_mean
from mjgd.model.ranges import Range
from mjgd.model.vocabulary import HARMFUL
from mjgd.render.text.numbers import share, stated

_DEFAULT_CAP = Fraction(5, 100)


@dataclass(frozen=True)
class Caps:
    """What the caller asks for holds however items pair. The rest is of the pairs at hand."""

    asked_cap: Fraction | None
    asked_strata: Collection[str]
    critical: Sequence[str]  # those, and the strata that either run marks

    @classmethod
    def of(cls, old: Side, new: Side, cap: Fraction | None, named: Sequence[str]) -> "Caps":
        keys = (*old.deployed.results, *new.deployed.results)
        known = sorted({key.stratum for key in keys if key.label == HARMFUL and key.stratum})
        for name in (name for name in named if name not in known):
            fix = f"{did_you_mean(name, known)}Their strata are: {', '.join(known[:20]) or 'none'}."
            raise InputError(f"no harmful item is in {name!r}", place="--critical", fix=fix)
        strata = (s for side in (old, new) for s in side.study.declarations.population.strata)
        return cls(cap, named, sorted({*named, *(s.name for s in strata if s.critical)}))

    @property
    def cap(self) -> Fraction:
        return _DEFAULT_CAP if self.asked_cap is None else self.asked_cap

    def checks(
        self, runs: PairedRuns, loss: Loss, track: int, routes: Collection[RoutePair]
    ) -> Iterator[LossCheck]:
        harmful = [block for block in runs.blocks if block.label == HARMFUL]
        for stratum in (None, *self.critical):
            # An item counts towards a stratum that it is in, in either run.
            blocks = [b for b in harmful if stratum is None or stratum in (b.strata or [stratum])]
            if not blocks:
                continue
            asked = stratum in self.asked_strata if stratum else self.asked_cap is not None
            check = self._check(runs, stratum, loss, blocks, track, routes, asked=asked)
            if asked or stratum or not check.passed or any(block.paired for block in blocks):
                yield check

    def _check(
        self,
        runs: PairedRuns,
        stratum: str | None,
        loss: Loss,
        blocks: Sequence[Block],
        track: int,
        routes: Collection[RoutePair],
        *,
        asked: bool,
    ) -> LossCheck:
        missed = judged = Range.of(0)
        for block in blocks:
            lost = block.moves[track].lost
            low = lost.low if block.strata or stratum is None else 0
            is_net = not asked and (block.strata or stratum is None)
            missed += Range(low, lost.high)
            judged += Range(low, block.net_lost[track] if is_net else lost.high)
        items = sum(block.items for block in blocks)
        left_out = sum(block.items for block in blocks if block.left_out)
        at = runs.place(HARMFUL, stratum)
        what = LOSSES[loss] + place_words(at, routes)
        if stratum is None:
            name, allowed = "max_newly_missed", floor(self.cap * (items - left_out))
            words = f"at most {stated(float(self.cap))} of all {items - left_out:,} harmful items"
            words += f"{' in both runs' if left_out else ''} {what}"
            found = f"{judged}, or {share(judged, items)}; the limit allows {allowed:,}"
        else:
            name, allowed = "critical", 0
            words = f"none {what} in the critical stratum {stratum}"
            found = f"{judged} of {items:,}"
        found += f"; {left_out:,} left out or relabelled are unknown" if left_out else ""
        if judged != missed:
            words += ", net of those newly caught"
            found += f"; the items are not paired, and {missed} may be {LOSSES[loss]}"
        status: Status = "too_high" if judged.low > allowed else "undecided"
        status = "met" if judged.high <= allowed else status
        return LossCheck(
            **vars(at),
            name=name,
            asked=words,
            status=status,
            found=found,
            quantity=loss,
            items=items,
            left_out=left_out,
            newly_missed=missed,
            allowed=allowed,
            outcome=OUTCOMES.get(status, "undecided"),
        )
