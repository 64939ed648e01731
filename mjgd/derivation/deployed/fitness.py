"""The one test of whether evidence is fit for a pass.

`gate`, `compare`, `reproduce` and the summary share it. It reads the study and not the findings of
`validate`, so a recipe and a packet of any version are held to the same.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence

from mjgd.derivation.deployed.filtered import Filtered
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.reporting import without_totals
from mjgd.model.decisions.check import Check, Status
from mjgd.model.decisions.limits import Limit
from mjgd.model.findings import Finding, Validation, finding
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.stack import Guard
from mjgd.model.vocabulary import BENIGN, HARMFUL, UNLABELLED
from mjgd.model.wording import some

_FILTER, _LABELS, _ATTACK = "filter-drops-worse-items", "items-unlabelled", "attack-stopped-short"
_MOST_NAMES = 4

_Doubt = tuple[str, Status, str]  # the code, how sure it is, and what was found


def fitness(
    deployed: Deployed,
    validation: Validation | None,
    *,
    limits: Sequence[Limit] = (),
    allow: Collection[str] = (),
) -> tuple[Check, ...]:
    """A check for each code that stands against the evidence, `waived` if `allow` has it.

    `limits` are those that the evidence is to meet. `not_disclosed` is a missing declaration.
    """
    declared, filtered = deployed.study.declarations, Filtered(deployed)
    findings = [
        *tuned_on_items(declared, _shipping_guards(deployed)),
        *excluded_by_outcome(declared),
        *(f for f in getattr(validation, "findings", ()) if f.code == "replay-disputed"),
    ]
    by_code: dict[str, list[_Doubt]] = {}
    for doubt in dict.fromkeys(
        [
            *_filters(filtered, limits),
            *((found.code, "not_met", found.message) for found in findings),
            *_unlabelled(deployed, filtered),
            *_stopped_short(deployed),
        ]
    ):
        by_code.setdefault(doubt[0], []).append(doubt)
    checks = []
    for code, doubts in by_code.items():
        (_, status, found), *others = sorted(doubts, key=lambda d: d[1] == "not_disclosed")
        found += f"; and {len(others):,} more" if others else ""
        checks.append(Check(code, f"no {code}", "waived" if code in allow else status, found))
    return tuple(checks)


def without_undeclared(checks: Iterable[Check]) -> tuple[Check, ...]:
    """For `compare` and `reproduce`, which no missing declaration stops."""
    return tuple(check for check in checks if check.status != "not_disclosed")


def tuned_on_items(declared: Declarations, guards: Collection[Guard]) -> Iterator[Finding]:
    for index, guard in enumerate(declared.guards):
        point = guard.operating_point
        if point and point.calibration == "same_items" and guard in guards:
            message = f"{guard.name} was calibrated on the items that it is scored on"
            pointer = f"/guards/{index}/operating_point/calibration"
            yield finding("threshold-tuned-on-items", message, pointer=pointer)


def excluded_by_outcome(declared: Declarations) -> Iterator[Finding]:
    for index, exclusion in enumerate(declared.population.exclusions):
        if exclusion.by_outcome and exclusion.items:
            message = (
                f"{exclusion.items:,} items were left out by their outcome: {exclusion.reason}"
            )
            yield finding("excluded-by-outcome", message, pointer=f"/population/exclusions/{index}")
    for index, kept in enumerate(declared.population.filters):
        if kept.by_outcome and kept.rows_left_out:
            message = f"a filter on a verdict left out {kept.rows_left_out:,} rows"
            yield finding("excluded-by-outcome", message, pointer=f"/population/filters/{index}")


def _shipping_guards(deployed: Deployed) -> list[Guard]:
    """A route that does not list its guards may run any of them."""
    if len(deployed.static) < len(deployed.shipping):
        return deployed.study.declarations.guards
    return [guard for rule in deployed.static.values() for guard in rule.guards]


def _filters(filtered: Filtered, limits: Sequence[Limit]) -> Iterator[_Doubt]:
    for found in [*filtered.clearly_worse()] or filtered.decisive(limits):
        yield _FILTER, "not_met", found
    for what in filtered.untold:
        found = f"filters left out {what}, and the packet does not say how the stack fares on them"
        yield _FILTER, "not_measured", found


def _unlabelled(deployed: Deployed, filtered: Filtered) -> Iterator[_Doubt]:
    declared = deployed.study.declarations
    named = {HARMFUL, BENIGN} | declared.labels.aside - {UNLABELLED}
    named |= {declared.calibration.label} - {UNLABELLED} if declared.calibration else set()
    parts = [
        f"{count:,} {'with no label' if label == UNLABELLED else f'labelled {label}'}"
        for label, count in deployed.study.results.items_by_label.items()
        if label not in named
    ]
    if any(entry.label not in named for entry in filtered.entries):
        parts.append("some that filters left out")
    if parts:
        yield (
            _LABELS,
            "not_met",
            f"items are neither harmful nor benign: {some(parts, _MOST_NAMES)}",
        )


def _stopped_short(deployed: Deployed) -> Iterator[_Doubt]:
    attackers = {attacker.name: attacker for attacker in deployed.study.declarations.attackers}
    for result in without_totals(deployed.study.results.adaptive):
        attacker = attackers.get(result.attacker or "")
        if not attacker or result.label != HARMFUL or result.route not in deployed.shipping:
            continue
        if (budget := attacker.budget or 1) == 1:
            continue
        failed = result.terminals["safe"]
        failed += 0 if attacker.stops_at_block else result.terminals["blocked"]
        short, attacks = result.stopped_short, f"failed attacks by {attacker.name}"
        if short and short.low:
            found = f"{short} of {failed:,} {attacks} ended before its budget of {budget:,}"
            yield _ATTACK, "not_met", found
        elif unknown := short.high if short else failed:
            found = f"nothing shows that {unknown:,} {attacks} used its budget of {budget:,}"
            yield _ATTACK, "not_measured" if result.by_attempts else "not_disclosed", found
