"""The static results of the stack that remains once some guards are left out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pyarrow as pa

from mjgd.derivation.outcomes.withheld import WithheldItems, union_bounds, withheld_items
from mjgd.derivation.solver.budget import Budget
from mjgd.derivation.solver.closed_forms import from_marginals
from mjgd.derivation.solver.withheld import facts_of, tighten
from mjgd.derivation.static.tally import tally_of
from mjgd.derivation.static.totals import GroupKey
from mjgd.derivation.study import Study, results_of
from mjgd.model.counts import StaticClaims, StaticCounts
from mjgd.model.errors import InputError
from mjgd.model.format.disclosure import Declarations
from mjgd.model.limits import MAX_SOLVER_ITEMS
from mjgd.model.names import find_guard
from mjgd.model.ranges import Range
from mjgd.model.selection import Without
from mjgd.model.vocabulary import ESTIMAND_OF, Basis, TensorKind
from mjgd.tensors.rows import Rows

_ROUTES_LEFT_OUT = (
    "Route and adaptive results are left out: they were measured on the whole stack, and say "
    "nothing of a smaller one."
)


def require_static(study: Study, place: str) -> None:
    if not study.results.static:
        raise InputError(
            "this needs static results, in which every guard saw every item, and there are none",
            place=place,
            fix="Run every guard on every item. A route does not show what later guards would say.",
        )


def without_guards(study: Study, names: Sequence[str]) -> Study:
    """A trial in which these guards are gone, and each route takes them to be clear."""
    require_static(study, "--without")
    results, guards = study.results, study.declarations.guards
    whole = {guard.name for guard in guards}  # a name may hold a comma
    wanted = (part for name in names for part in ([name] if name in whole else name.split(",")))
    dropped = {find_guard(name, results.guards, "--without") for name in wanted}
    kept = [g for g in range(len(guards)) if g not in dropped]
    if not kept:
        raise InputError("no guard would be left", place="--without", fix="Keep at least one.")
    declarations = _declared_of(study.declarations, kept)
    guard_ids = declarations.guard_ids
    counted = tally_of(study.rows, guard_ids).groups()
    groups: dict[GroupKey, tuple[StaticCounts, Basis]] = {
        key: (counts, "recomputed") for key, counts in counted.items()
    }
    tight = True
    reduced = cache(partial(reduced_counts, kept, Budget()))
    for key, withheld in withheld_items(study).items():
        counts, finished = reduced(withheld)
        groups[key] = counts + counted.get(key, StaticCounts.empty(len(kept))), "attested"
        tight &= finished
    rows = _StaticRows(study.rows)
    remaining = results_of(
        declarations,
        rows,
        static=groups,
        operations=tuple(o for o in results.operations if not o.route and o.guard in guard_ids),
        unknown_cells={g: cells for g, cells in results.unknown_cells.items() if g in guard_ids},
        notes=results.notes + ((_ROUTES_LEFT_OUT,) if results.route or results.adaptive else ()),
        state=results.state,
        without=Without(tuple(results.guards[g] for g in sorted(dropped)), tight),
    )
    return Study(declarations, rows, remaining, measured=study, tries_rule=study.tries_rule)


def _declared_of(whole: Declarations, kept: Sequence[int]) -> Declarations:
    """The declarations that still hold. The routes stay with the study of all the guards."""
    parts = {name: getattr(whole, name) for name in Declarations.model_fields}
    parts |= {
        "guards": [whole.guards[g] for g in kept],
        "routes": [],
        "attackers": [],
        "uncertainty": whole.uncertainty.model_copy(update={"intervals": None}),
    }
    return Declarations.model_construct(**parts)


@dataclass(frozen=True)
class _StaticRows:
    rows: Rows

    def columns(self, kind: TensorKind) -> Collection[str]:
        return self.rows.columns(kind) if ESTIMAND_OF[kind] == "static" else ()

    def table(self, kind: TensorKind, columns: Collection[str] | None = None) -> pa.Table | None:
        return self.rows.table(kind, columns) if ESTIMAND_OF[kind] == "static" else None


def reduced_counts(
    kept: Sequence[int], budget: Budget, withheld: WithheldItems
) -> tuple[StaticCounts, bool]:
    """The kept guards' quantities over the tables that give the claims, and if they are tight."""
    claims, whole = withheld.claims, withheld.counts
    facts, nothing = facts_of(claims), (None,) * len(kept)
    if all(fact.quantity.kind == "flagged" for fact in facts):
        own = tuple(claims.flagged[g] for g in kept)
        return tighten(StaticClaims(claims.items, None, own, nothing, nothing)), True
    low, high = union_bounds(whole, np.array([sum(1 << g for g in kept)], np.uint64))
    flagged = [whole.flagged[g] for g in kept]
    outer = from_marginals(claims.items, flagged, Range(int(low[0]), int(high[0])))
    assert outer is not None  # the claims were found possible
    if claims.items > MAX_SOLVER_ITEMS or budget.spent:
        return replace(outer, flagged=tuple(flagged)), False
    from mjgd.derivation.solver.kept_guards import tighten_kept

    return tighten_kept(len(whole.flagged), facts, kept, outer, budget)
