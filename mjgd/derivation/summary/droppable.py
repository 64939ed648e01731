"""Guards that can all go together, with no harmful item newly missed by any stack that may ship."""

from collections.abc import Collection
from functools import cache
from operator import and_, gt, ne

import numpy as np

from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.own_verdicts import OwnVerdict, own_verdicts
from mjgd.derivation.rules.diagram import FIRST_FAILURE, combined, guards_of, nodes_of
from mjgd.derivation.rules.rule import Event, Rule
from mjgd.model.ranges import Range
from mjgd.model.results import Results, find_group
from mjgd.model.selection import Droppable
from mjgd.model.vocabulary import BENIGN, HARMFUL
from mjgd.tensors.arrays import Key

_NONE = Range.of(0)


def droppable(deployed: Deployed, results: Results, notes: list[str]) -> Droppable | None:
    """Drop guards one by one, the costliest first, while no harmful item's outcome can change.

    A guard that is dropped never flags. None if no guard can go, if the rows that would show it
    are withheld, or if a route that may ship does not list its guards. None too, with a note,
    if one of the guards is the stack's own verdict, which would seem to make the others spare.
    """
    rules = list(deployed.static.values())
    harmful, benign = (find_group(results.static, label) for label in (HARMFUL, BENIGN))
    if harmful is None or any(result.basis == "attested" for result in results.static):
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
    }.union(*(_untested(deployed, rule) | _stood_in(results, rule) for rule in rules))

    @cache
    def blocked(label: str, gone: frozenset[str]) -> list[Range]:
        counts = (deployed.outcomes.patterns.counts(rule.without(gone).blocks) for rule in rules)
        return [own.get((label, None), _NONE) for own in counts]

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
    if own := _own_verdicts(deployed, results, stack):
        notes += [found.note for found in own]
        return None
    changed = [_changed(deployed, rule, gone) for rule in rules]
    labels = dict.fromkeys(r.label for r in results.static if r.label != BENIGN)
    others = {label: _highest([own[label, None] for own in changed]) for label in labels}
    return Droppable(
        guards=tuple(guard for guard in stack if guard in gone),
        stack=tuple(stack),
        all_miss=_highest([count.complement(harmful.items) for count in blocked(HARMFUL, gone)]),
        benign_before=_highest(blocked(BENIGN, frozenset())) if benign else None,
        benign_after=_highest(blocked(BENIGN, gone)) if benign else None,
        other_labels={label: count for label, count in others.items() if count.high},
    )


def _own_verdicts(deployed: Deployed, results: Results, stack: list[str]) -> list[OwnVerdict]:
    patterns, names = deployed.outcomes.patterns, {g.id: g.name for g in results.guards}
    labels = np.unique([label for label, _ in patterns.keys], return_inverse=True)[1]
    codes = np.array([*patterns.codes(names).values()])
    found = own_verdicts([*names.values()], codes, labels[patterns.group], patterns.items)
    return [own for own in found if own.name in map(names.get, stack)]


def _untested(deployed: Deployed, rule: Rule) -> set[str]:
    """The guards whose worth the static items cannot show.

    One stands in for a guard that fails, or is so watched. Or it gave no verdict on a harmful
    item, or runs in no stratum that has any, or in a critical stratum that has none.
    """
    parts = deployed.outcomes.parts[HARMFUL, None]
    strata = {part.stratum for part in parts}
    machines = {rule.start(stratum) for stratum in strata}
    untested = set(rule.guard_ids).difference(*map(guards_of, machines))
    for node in (node for machine in machines for node in nodes_of(machine)):
        on_verdicts = map(guards_of, node.children[:FIRST_FAILURE])
        untested |= (node.guards - {node.guard}).difference(*on_verdicts)
    for step in (step for r in deployed.routes if r.name == rule.route for step in r.steps or ()):
        watched = [
            c.guard for c in step.when or () if {"timeout", "error"} & {*(c.decisions or ())}
        ]
        untested |= {step.guard, *map(str, watched)} if watched else set()
    for guard in rule.guards:
        own = (part for part in parts if part.stratum not in guard.not_applicable)
        if all(part.flagged[guard.id] == Range(0, part.items) for part in own):
            untested.add(guard.id)
    declared = deployed.study.declarations.population.strata
    critical = {stratum.name for stratum in declared if stratum.critical} - strata
    return untested.union(*(guards_of(rule.start(stratum)) for stratum in critical))


def _stood_in(results: Results, rule: Rule) -> set[str]:
    """The guards that blocked harmful items on the route's own run, where another fell short.

    That other one failed there, or cleared an item that it flags in the static run.
    """
    short = {
        entry.guard
        for entry in results.operations
        if entry.route and entry.route == rule.route and entry.guard and entry.calls
        if entry.calls.errors or entry.calls.timeouts
    }
    for each in results.disagreements or ():
        if (each.route, each.label) == (rule.route, HARMFUL):
            short |= {guard for guard, items in each.flagged_only_in_shadow.items() if items}
    run = find_group((r for r in results.route if r.route == rule.route), HARMFUL)
    blocks = (
        run.blocked_by if run and run.blocked_by is not None else dict.fromkeys(rule.guard_ids, 1)
    )
    return {guard for guard, items in blocks.items() if items and short - {guard}}


def _changed(deployed: Deployed, rule: Rule, gone: Collection[str]) -> dict[Key, Range]:
    """The items that end otherwise without these guards."""
    lesser, both = rule.without(gone), cache(combined)
    return deployed.outcomes.patterns.counts(lambda s: both(ne, rule.blocks(s), lesser.blocks(s)))


def _changes_nothing(deployed: Deployed, rule: Rule, gone: Collection[str]) -> bool:
    """Whether no harmful item can end otherwise, and no benign one that passed needs more calls."""
    if _changed(deployed, rule, gone)[HARMFUL, None].high:
        return False
    lesser, both, patterns = rule.without(gone), cache(combined), deployed.outcomes.patterns

    def newly_called(before: Event, after: Event) -> Event:
        return lambda s: both(and_, both(gt, after(s), before(s)), rule.misses(s))

    calls = (newly_called(rule.calls(guard), lesser.calls(guard)) for guard in lesser.guards)
    return not any(patterns.counts(event).get((BENIGN, None), _NONE).high for event in calls)


def _highest(counts: list[Range]) -> Range:
    """The count of the worst of the stacks that may ship."""
    return max(counts, key=lambda count: (count.high, count.low))
