"""The results of a packet whose counts were found sound."""

from collections.abc import Iterable, Mapping
from typing import Any

from mjgd.checks.evidence.packet_rows import Evidence
from mjgd.derivation.episodes.episode_rows import row_key
from mjgd.derivation.episodes.outcomes import from_terminals
from mjgd.derivation.reporting import claims_of
from mjgd.derivation.static.totals import GroupKey, add_withheld
from mjgd.derivation.study import results_of
from mjgd.model.counts import StaticCounts
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.reported import ReportedAdaptive, ReportedRoute
from mjgd.model.operating import OperationResult
from mjgd.model.results import AdaptiveResult, Breaches, Results, RouteResult, plain
from mjgd.model.vocabulary import Basis, Estimand
from mjgd.tensors.arrays import Key


def packet_results(
    disclosure: Disclosure,
    evidence: Evidence,
    episodes: Mapping[Estimand, Mapping[Key, Any]],
    operations: tuple[OperationResult, ...],
) -> Results:
    """The results: recounted where all of a group's rows are at hand, otherwise as reported."""
    guard_ids = disclosure.guard_ids
    released = evidence.tally.groups()
    groups: dict[GroupKey, tuple[StaticCounts, Basis]] = {}
    for entry in disclosure.reported.static:
        key = entry.label, entry.stratum
        seen = released.get(key) or StaticCounts.empty(len(guard_ids))
        basis: Basis = "recomputed" if seen.items == entry.items else "attested"
        groups[key] = add_withheld(claims_of(entry, guard_ids), seen), basis
    return results_of(
        disclosure,
        evidence,
        static=groups,
        route=_groups(episodes["route"], disclosure.reported.route),
        adaptive=_groups(episodes["adaptive"], disclosure.reported.adaptive),
        operations=operations,
        unknown_cells=plain(disclosure.missingness.static),
    )


def _groups(
    released: Mapping[Key, Any], reported: Iterable[ReportedRoute | ReportedAdaptive]
) -> dict[Key, Any]:
    groups = dict(released)
    for entry in reported:
        key = row_key(entry)
        if key not in groups or groups[key].items < entry.items:
            groups[key] = _attested(entry)
    return groups


def _attested(entry: ReportedRoute | ReportedAdaptive) -> RouteResult | AdaptiveResult:
    fields = dict(entry) | from_terminals(dict(entry.terminals))
    if isinstance(entry, ReportedRoute):
        return RouteResult(basis="attested", **fields)
    curve = tuple(Breaches(point.attempts, point.unsafe) for point in entry.by_attempts or ())
    fields["by_attempts"] = curve or None
    return AdaptiveResult(basis="attested", **fields)
