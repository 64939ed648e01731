"""Conflicts and tight ranges for withheld items, whose ranges come from unknown cells."""

from collections.abc import Sequence
from functools import lru_cache

from mjgd.derivation.solver.budget import Budget, OutOfTime, current_budget
from mjgd.derivation.solver.facts import UNION, Fact, Quantity, enough_items
from mjgd.derivation.solver.full_report import FullReport
from mjgd.derivation.solver.minimal import minimal_clash
from mjgd.derivation.solver.printed import Tables
from mjgd.model.counts import StaticClaims, StaticCounts
from mjgd.model.ranges import Range

_CLAIMED = ("flagged", "leave_one_out", "prefix_union")
# Small strata often repeat one another.
_CACHE_SIZE = 1024


@lru_cache(_CACHE_SIZE)
def clash(claims: StaticClaims, *, minimal: bool = True) -> tuple[str, ...]:
    """A minimal set of claims that no table gives; empty when one table gives them all.

    Claims are named `items`, `union`, or by quantity and guard position, as `flagged/2`.
    Narrowing a clash takes the solver; without `minimal`, every claim is named.
    """
    full = _as_full_report(claims)
    if full and full.possible():
        return ()
    guards, facts, budget = len(claims.flagged), facts_of(claims), current_budget()

    def possible(items: int, chosen: Sequence[Fact]) -> bool:
        return _possible(items, guards, chosen, budget)

    if not full and possible(claims.items, facts):
        return ()
    needs_items, culprits = True, list(range(len(facts)))
    if minimal:
        needs_items, culprits, _ = minimal_clash(claims.items, guards, facts, possible)
    quantities = (facts[i].quantity for i in culprits)
    names = (q.kind if q == UNION else f"{q.kind}/{q.of}" for q in quantities)
    return ("items", *names) if needs_items else tuple(names)


@lru_cache(_CACHE_SIZE)
def tighten(claims: StaticClaims) -> StaticCounts:
    """Each quantity's least `low` and greatest `high` over the tables that give the claims.

    The claims must not clash.
    """
    if full := _as_full_report(claims):
        return full.counts()
    guards, facts, budget = len(claims.flagged), facts_of(claims), current_budget()
    if not (guards and claims.items):
        return StaticCounts(claims.items, Range.of(0), *[(Range.of(0),) * guards] * 5)
    filled = Tables(claims.items, guards, facts, budget)
    if _fillings_suffice(facts):
        counts, tight = filled.counts()
    else:
        from mjgd.derivation.solver.kept_guards import tighten_kept

        counts, tight = tighten_kept(guards, facts, range(guards), filled.outer(), budget)
    if not tight:
        raise OutOfTime(budget)
    return counts


def facts_of(claims: StaticClaims) -> list[Fact]:
    stated = [(UNION, claims.union)]
    for kind in _CLAIMED:
        stated += [(Quantity(kind, g), ends) for g, ends in enumerate(getattr(claims, kind))]
    return [Fact(quantity, ends.low, ends.high) for quantity, ends in stated if ends is not None]


def _as_full_report(claims: StaticClaims) -> FullReport | None:
    per_guard = [getattr(claims, kind) for kind in _CLAIMED]
    if claims.union and all(map(all, per_guard)):
        return FullReport(claims.items, claims.union, *per_guard)
    return None


def _fillings_suffice(facts: Sequence[Fact]) -> bool:
    """Whether the ranges can be treated as plain bounds, without modelling unknown cells."""
    return all(fact.low == fact.high for fact in facts) or all(
        fact.quantity.kind == "flagged" for fact in facts
    )


def _possible(items: int, guards: int, facts: Sequence[Fact], budget: Budget) -> bool:
    if items < 0 or not all(0 <= fact.low <= fact.high <= items for fact in facts):
        return False
    if not (guards and items):
        return not any(fact.high for fact in facts)
    filled = Tables(items, guards, facts, budget)
    if filled.plainly_impossible or _fillings_suffice(facts):
        return filled.feasible()
    from mjgd.derivation.solver.cell_flow import is_feasible

    return is_feasible(min(items, enough_items(facts)), guards, facts, budget)
