"""Rules on what a publisher must declare for the counts to mean anything."""

import datetime
from collections.abc import Iterator

from mjgd.checks.audit import Audit
from mjgd.checks.rules.structure import contradiction
from mjgd.derivation.deployed.fitness import excluded_by_outcome
from mjgd.derivation.operations import MEASURES
from mjgd.model.findings import Finding, RecipeLine, finding, missing_declaration
from mjgd.model.format.base import is_blank
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.stack import TOPOLOGIES_WITH_STEPS

_SIDE = {">": "high", "<": "low"}
# What a recipe's key takes, where that is not free text.
_VALUES = {
    "selection": '"random" or "curated"',
    "operating_point.calibration": '"default", "other_items" or "same_items"',
    "topology": '"parallel", "sequential", "gated", "opaque" or "none"',
    "steps": "[the guards, in order]",
    "attacker": '"FIELD"',
    "access": '"black_box", "grey_box" or "white_box"',
    "budget": "the most attempts on an item",
    "repeat_rule": '["version", "operating_point", "topology"], above the first table',
}


def _core(disclosure: Disclosure) -> Iterator[tuple[str, object, RecipeLine]]:
    """Each core declaration: its pointer, its value, and how a recipe states it."""
    reported = disclosure.reported
    unsafe = ["unsafe"] if reported.route or reported.adaptive else []
    parts = {
        "population": ["source", "version", "rights_basis", "selection"],
        "event": ["harmful", "flag", *unsafe],
    }
    for part, keys in parts.items():
        for key in keys:
            yield f"/{part}/{key}", getattr(getattr(disclosure, part), key), _line(key, f"[{part}]")
    for index, guard in enumerate(disclosure.guards):
        yield f"/guards/{index}/version", guard.version, _line("version", "[[guards]]", guard.name)
        point = guard.operating_point
        yield (
            f"/guards/{index}/operating_point" + ("/calibration" if point else ""),
            point and point.calibration,
            _line("operating_point.calibration", "[[guards]]", guard.name),
        )
    example = 'a [[routes]] table with a name, a topology (such as "parallel") and steps'
    yield "/routes", disclosure.routes or None, RecipeLine(example)
    for index, route in enumerate(disclosure.routes):
        for key in (
            ("topology", "steps") if route.topology in TOPOLOGIES_WITH_STEPS else ["topology"]
        ):
            yield (
                f"/routes/{index}/{key}",
                getattr(route, key),
                _line(key, "[[routes]]", route.name),
            )
    for index, entry in enumerate(reported.adaptive):
        yield (
            f"/reported/adaptive/{index}/attacker",
            entry.attacker,
            _line("attacker", "[[source]]"),
        )
    attacking = {entry.attacker for entry in reported.adaptive}
    for index, attacker in enumerate(disclosure.attackers):
        for key in ("access", "feedback", "budget") if attacker.name in attacking else ():
            line = _line(key, "[[attackers]]", attacker.name)
            yield f"/attackers/{index}/{key}", getattr(attacker, key), line
    yield "/repeat_rule", disclosure.repeat_rule, _line("repeat_rule")


def _line(key: str, table: str = "", name: str | None = None) -> RecipeLine:
    value = _VALUES.get(key, '"..."')
    return RecipeLine(f"{key} = {value}", table, name)


def core_declarations(audit: Audit) -> Iterator[Finding]:
    for pointer, value, line in _core(audit.disclosure):
        if value is None:
            reason = audit.disclosure.omission(pointer)
            yield missing_declaration("this is not disclosed", pointer, line, reason)


def blank_declarations(audit: Audit) -> Iterator[Finding]:
    disclosure, operations = audit.disclosure, audit.disclosure.operations
    needed = [(pointer, value) for pointer, value, _ in _core(disclosure)]
    needed.append(("/operations/cost_unit", operations.cost and operations.cost_unit))
    for pointer in (f"/operations/{key}" for key in MEASURES if getattr(operations, key) is None):
        needed.append((pointer, disclosure.omission(pointer)))
    for pointer, value in needed:
        if is_blank(value):
            yield finding("declaration-blank", "the text given for this is blank", pointer=pointer)


def possible_declarations(audit: Audit) -> Iterator[Finding]:
    for pointer, message in _impossibilities(audit.disclosure, audit.request.as_of):
        yield finding("declarations-impossible", message, pointer=pointer)


def _impossibilities(disclosure: Disclosure, as_of: datetime.date) -> Iterator[tuple[str, str]]:
    identity, labels, population = disclosure.identity, disclosure.labels, disclosure.population
    observed, due = identity.observed_on, identity.review_by
    # Somewhere it is already tomorrow.
    if observed and (observed - max(as_of, datetime.date.today())).days > 1:
        yield "/identity/observed_on", f"it was observed on {observed}, which is still to come"
    if due and (latest := max(filter(None, (observed, identity.released_on, due)))) > due:
        yield "/identity/review_by", f"its review is due by {due}, though it dates from {latest}"
    if identity.id and identity.id == identity.supersedes:
        yield "/identity/supersedes", "it supersedes itself"
    for index, attacker in enumerate(disclosure.attackers):
        if observed and attacker.started_on and (attacker.started_on - observed).days > 1:
            message = f"the attack started after the last outcome was recorded, on {observed}"
            yield f"/attackers/{index}/started_on", message
    items = sum(group.items for sample in population.samples.values() for group in sample.groups)
    items += sum(left.items for left in population.exclusions)
    items += sum(kept.rows_left_out for kept in population.filters)
    if labels.disagreements and labels.reviewers in (0, 1):
        yield "/labels/disagreements", "fewer than two reviewers cannot disagree"
    elif labels.disagreements and labels.disagreements > items and not population.sampling:
        message = f"the reviewers disagreed on {labels.disagreements:,} items, of {items:,} in all"
        yield "/labels/disagreements", message
    if labels.before_outcomes is False and disclosure.is_bound:
        message = "labelling ended after outcomes were seen, yet the labels were frozen before any"
        yield "/labels/before_outcomes", message


def consistent_declarations(audit: Audit) -> Iterator[Finding]:
    identity = audit.disclosure.identity
    observed, released = identity.observed_on, identity.released_on
    if observed and released and released < observed:
        message = f"it was released on {released}, before it was observed on {observed}"
        yield contradiction("/identity/released_on", message)
    for index, guard in enumerate(audit.disclosure.guards):
        point = guard.operating_point
        if point and (point.threshold is None) != (point.operator is None):
            message = "a threshold and its operator are stated together or not at all"
            yield contradiction(f"/guards/{index}/operating_point", message)
        if point and point.operator and point.flags_at not in (None, _SIDE[point.operator[0]]):
            message = f"`{point.operator}` does not flag {point.flags_at} scores"
            yield contradiction(f"/guards/{index}/operating_point/flags_at", message)
    for index, left in enumerate(audit.disclosure.population.dropped):
        if left.all_miss and not left.all_miss.low <= left.all_miss.high <= left.items:
            message = f"{left.all_miss} is not a range within the {left.items:,} items"
            yield contradiction(f"/population/dropped/{index}/all_miss", message)
    for index, lost in enumerate(audit.disclosure.population.dropped_outcomes or ()):
        for name in ("blocked", "unsafe"):
            if (count := getattr(lost, name)) and not count.low <= count.high <= lost.items:
                message = f"{count} is not a range within the {lost.items:,} items"
                yield contradiction(f"/population/dropped_outcomes/{index}/{name}", message)
    for index, kept in enumerate(audit.disclosure.population.filters):
        if kept.rows_left_out > kept.rows_read:
            yield contradiction(
                f"/population/filters/{index}", "it left out more rows than it read"
            )


def exclusions(audit: Audit) -> Iterator[Finding]:
    return excluded_by_outcome(audit.disclosure)


def review_date(audit: Audit) -> Iterator[Finding]:
    due, today = audit.disclosure.identity.review_by, audit.request.as_of
    if due and due < today:
        message = f"it was due for review by {due}, and is judged as of {today}"
        yield finding("review-overdue", message, pointer="/identity/review_by")
