"""The results of a packet whose counts were found sound."""

from mjgd.checks.audit import Audit
from mjgd.checks.route_results import episode_results
from mjgd.derivation.intervals import with_intervals
from mjgd.derivation.reporting import claims_of
from mjgd.derivation.static import GroupKey, add_withheld, static_results
from mjgd.model.counts import StaticCounts
from mjgd.model.results import Results, plain
from mjgd.model.vocabulary import Basis


def packet_results(audit: Audit) -> Results:
    disclosure = audit.disclosure
    guard_ids = disclosure.guard_ids
    released = audit.evidence.tally.groups()
    groups: dict[GroupKey, tuple[StaticCounts, Basis]] = {}
    for entry in disclosure.reported.static:
        key = entry.label, entry.stratum
        seen = released.get(key) or StaticCounts.empty(len(guard_ids))
        basis: Basis = "recomputed" if seen.items == entry.items else "attested"
        groups[key] = add_withheld(claims_of(entry, guard_ids), seen), basis
    results = Results(
        guards=disclosure.guard_names,
        static=static_results(guard_ids, groups),
        **episode_results(audit),
        unknown_cells=plain(disclosure.missingness.static),
    )
    uncertainty = disclosure.uncertainty
    return with_intervals(results, uncertainty, audit.evidence, listed=uncertainty)
