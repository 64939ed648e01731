"""Rules that keep static, route and adaptive results from standing in for each other."""

from collections.abc import Iterator

from mjgd.checks.audit import Audit
from mjgd.checks.mismatch import group_name
from mjgd.checks.rules.structure import contradiction
from mjgd.derivation.episodes.topology import traced_steps
from mjgd.model.findings import Finding, RecipeLine, finding, missing_declaration


def static_has_its_own_rows(audit: Audit) -> Iterator[Finding]:
    """Static counts need static rows, not only route traces or attack episodes."""
    reported, listed = audit.disclosure.reported, audit.evidence.listed
    if not reported.static or listed("static") or not (listed("route") or listed("adaptive")):
        return
    if listed("route"):
        code, evidence = "static-from-routes", "route traces"
    else:
        code, evidence = "static-from-attacks", "adaptive episodes"
    message = f"static counts are reported, and the only rows behind them are {evidence}"
    yield finding(code, message, pointer="/reported/static")


def unexposed_is_not_clear(audit: Audit) -> Iterator[Finding]:
    """Static counts that are narrower than the `not_exposed` cells at hand allow."""
    tally, guard_ids = audit.evidence.tally, audit.disclosure.guard_ids
    unknown = tally.unknown_cells()
    unexposed = {guard for guard, cells in unknown.items() if "not_exposed" in cells}
    if not unexposed:
        return
    # On a route the first guard sees every item. Guards attacked apart each miss some.
    code = "static-from-attacks" if len(unexposed) == len(guard_ids) else "static-from-routes"
    released = tally.groups()
    for index, entry in enumerate(audit.disclosure.reported.static):
        if (seen := released.get((entry.label, entry.stratum))) is None:
            continue
        pairs = [
            (entry.flagged[guard], counted)
            for guard, counted in zip(guard_ids, seen.flagged, strict=True)
            if guard in unexposed
        ]
        if all(cells.keys() == {"not_exposed"} for cells in unknown.values()) and entry.union:
            pairs.append((entry.union, seen.union))
        if any(told.exact and not counted.exact for told, counted in pairs):
            message = (
                f"exact counts are reported for {group_name(entry.label, entry.stratum)}, although "
                f"{', '.join(sorted(unexposed))} did not see every item: not_exposed is not clear"
            )
            yield finding(code, message, pointer=f"/reported/static/{index}")


def attack_declarations(audit: Audit) -> Iterator[Finding]:
    disclosure = audit.disclosure
    several = set()
    for index, attacker in enumerate(disclosure.attackers):
        started, ended = attacker.started_on, attacker.ended_on
        if started and ended and ended < started:
            message = f"the attack ended on {ended}, before it started on {started}"
            yield contradiction(f"/attackers/{index}/ended_on", message)
        if len(set(attacker.versions or ())) > 1:
            several.add(attacker.name)
    for index, entry in enumerate(disclosure.reported.adaptive):
        if entry.version is None and entry.attacker in several:
            message = f"{entry.attacker} attacked several versions, and these counts may pool them"
            line = RecipeLine('version = "FIELD"', "[[source]]")
            yield missing_declaration(message, f"/reported/adaptive/{index}/version", line)
    sample = disclosure.population.adaptive
    if disclosure.reported.adaptive and sample and sample.split == "public_test":
        message = "the attacked items are public, so the guards may have been tuned on them"
        yield finding("public-split-attacked", message, pointer="/population/adaptive/split")


def recorded_members(audit: Audit) -> Iterator[Finding]:
    unrecorded = {result.route for result in audit.results.route if result.exposure is None}
    for index, route in enumerate(audit.disclosure.routes):
        if route.name in unrecorded and traced_steps(route):
            message = f"what the steps of {route.name} decided is not recorded for every item"
            yield finding("members-unrecorded", message, pointer=f"/routes/{index}")
