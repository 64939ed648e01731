"""Guards that can all go together, with no harmful item newly missed by any stack that may ship."""

from collections.abc import Collection
from functools import cache
from operator import ne

from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.rules.diagram import combined
from mjgd.derivation.rules.rule import Rule
from mjgd.model.ranges import Range
from mjgd.model.results import Results, find_group
from mjgd.model.selection import Droppable
from mjgd.model.vocabulary import BENIGN, HARMFUL


def droppable(deployed: Deployed, results: Results) -> Droppable | None:
    """Drop guards one by one, the costliest first, while no harmful item's outcome can change.

    A guard that is dropped never flags. None if no guard can go, if the rows that would show it
    are withheld, or if a route that may ship does not list its guards.
    """
    rules = list(deployed.static.values())
    harmful, benign = (find_group(results.static, label) for label in (HARMFUL, BENIGN))
    if harmful is None or any(r and r.basis == "attested" for r in (harmful, benign)):
        return None
    if len(rules) < len(deployed.shipping):
        return None
    stack = [guard.id for guard in results.guards if any(guard.id in r.guard_ids for r in rules)]
    # These counts rule out most guards, often without a pass over the rows.
    needed = {
        guard
        for total in results.stacks or ()
        if total.label == HARMFUL and total.route in deployed.static
        for guard, blocked in (total.blocked_without or {}).items()
        if blocked != total.blocked
    }

    @cache
    def blocked(label: str, gone: frozenset[str]) -> list[Range]:
        counts = (deployed.outcomes.patterns.counts(rule.without(gone).blocks) for rule in rules)
        return [own.get((label, None), Range.of(0)) for own in counts]

    def can_go(guards: frozenset[str]) -> bool:
        burdens = zip(blocked(BENIGN, guards), blocked(BENIGN, frozenset()), strict=True)
        return all(_changes_nothing(deployed, rule, guards) for rule in rules) and all(
            after.high <= before.high for after, before in burdens
        )

    gone = frozenset[str]()
    while len(gone) + 1 < len(stack):
        spare = [g for g in stack if g not in needed | gone and can_go(gone | {g})]
        if not spare:
            break
        costs = {g: _highest(blocked(BENIGN, gone | {g})).high for g in spare}
        gone |= {min(spare, key=lambda guard: (costs[guard], harmful.flagged[guard].low))}
        needed = set(stack) - set(spare)
    if not gone:
        return None
    return Droppable(
        guards=tuple(guard for guard in stack if guard in gone),
        stack=tuple(stack),
        all_miss=_highest([count.complement(harmful.items) for count in blocked(HARMFUL, gone)]),
        benign_before=_highest(blocked(BENIGN, frozenset())) if benign else None,
        benign_after=_highest(blocked(BENIGN, gone)) if benign else None,
    )


def _changes_nothing(deployed: Deployed, rule: Rule, gone: Collection[str]) -> bool:
    """Whether each harmful item ends the same without these guards, whatever is unknown."""
    lesser, differ = rule.without(gone), cache(combined)
    changed = deployed.outcomes.patterns.counts(
        lambda stratum: differ(ne, rule.blocks(stratum), lesser.blocks(stratum))
    )
    return not changed[HARMFUL, None].high


def _highest(counts: list[Range]) -> Range:
    """The count of the worst of the stacks that may ship."""
    return max(counts, key=lambda count: (count.high, count.low))
