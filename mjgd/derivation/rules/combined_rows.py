"""The rules that mean the same on an item's combined rows as on each of those rows."""

from mjgd.model.errors import InputError
from mjgd.model.format.block_if import Term
from mjgd.model.format.stack import Route


def require_rule_of_any_row(route: Route, combined: frozenset[str], place: str) -> None:
    """Refuse a route that would block where `a` flags one turn and `b` another, as `a and b` would.

    `combined` are the ids of the guards whose verdicts are those of several rows.
    """
    watched = {case.guard for step in route.steps or () for case in step.when or ()}
    if watched & combined or (route.block_if and not _holds_by_row(route.block_if, combined)):
        raise InputError(
            "the rule reads guards together, and `combine` has merged each guard's rows apart",
            place=place,
            fix="It could then block an item none of whose rows it blocks. Read the stack's own "
            "verdict as one guard; or count each row, with the conversation as its `cluster`.",
        )


def _holds_by_row(term: Term, combined: frozenset[str]) -> bool:
    reading = [each for each in term.operands if combined.intersection(each.guards)]
    if term.op == "not":
        return not reading
    is_joint = len(reading) > 1 and len(combined.intersection(term.guards)) > 1
    if is_joint and not (term.op == "or" or term.count == 1):
        return False
    return all(_holds_by_row(each, combined) for each in reading)
