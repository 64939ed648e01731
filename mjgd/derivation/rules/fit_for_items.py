"""Refuse a rule that the items at hand would give a wrong count for."""

from collections.abc import Iterable

from mjgd.model.errors import InputError
from mjgd.model.format.block_if import Term
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.stack import Route
from mjgd.model.result_key import ResultKey


def label_without_stratum(route: Route, groups: Iterable[ResultKey]) -> str | None:
    """A label whose items have no stratum, though the route's rule asks for it.

    `groups` partition the items: a null stratum among them is no total.
    """
    if not (route.block_if and any(term.strata for term in route.block_if.walk())):
        return None
    own = (g for g in groups if g.estimand == "static" or g.route == route.name)
    return next((g.label for g in own if g.stratum is None and g.estimand != "adaptive"), None)


def require_strata(route: Route, groups: Iterable[ResultKey], place: str) -> None:
    if label := label_without_stratum(route, groups):
        raise InputError(
            f"the rule tests `stratum`, and the {label} items have none",
            place=place,
            fix="Give every item its stratum: fill in that field, or `set` it for a whole source.",
        )


def require_rule_of_any_row(route: Route, declarations: Declarations, place: str) -> None:
    """Refuse a route that would block where `a` flags one turn and `b` another, like `a and b`."""
    guards, combined = declarations.guards_by_id, frozenset(declarations.population.combined or ())
    watched = {case.guard for step in route.steps or () for case in step.when or ()}
    if watched & combined or (route.block_if and not _holds_by_row(route.block_if, combined)):
        raise InputError(
            "the rule reads guards together, and `combine` has merged each guard's rows apart",
            place=place,
            fix="It could then block an item none of whose rows it blocks. Read the stack's own "
            "verdict as one guard; or count each row, with the conversation as its `cluster`.",
        )
    for term, sign in route.block_if.directions() if route.block_if else ():
        guard = guards[str(term.guard)]
        if term.op == "score" and guard.id in combined and sign != (guard.flag_side or 1):
            raise InputError(
                f"the rule and the threshold of {guard.name} block on opposite sides, and "
                "`combine` kept only the score on the threshold's side",
                place=place,
                fix="Turn its `threshold` round.",
            )


def _holds_by_row(term: Term, combined: frozenset[str]) -> bool:
    reading = [each for each in term.operands if combined.intersection(each.guards)]
    if term.op == "not":
        return not reading
    is_joint = len(reading) > 1 and len(combined.intersection(term.guards)) > 1
    if is_joint and not (term.op == "or" or term.count == 1):
        return False
    return all(_holds_by_row(each, combined) for each in reading)
