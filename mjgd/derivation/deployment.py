"""Which routes may ship, and which of the measured guards they really use."""

from mjgd.model.disclosure import Declarations
from mjgd.model.parts.stack import Route, Step


def may_ship(route: Route) -> bool:
    """An ablation or an undefended baseline is there to be compared with, not to ship."""
    return route.role == "deployed" or (route.role is None and route.topology != "none")


def set_aside(declarations: Declarations) -> set[str]:
    return {route.name for route in declarations.routes if not may_ship(route)}


def unused_guards(
    declarations: Declarations, stratum: str | None = None, *, surely: bool
) -> dict[str, list[str]]:
    """For each route that may ship, the names of the guards whose flag blocks nothing on it.

    With `surely`, also of those that a gate may keep from an item of this stratum.
    """
    unused = {}
    for route in filter(may_ship, declarations.routes):
        told = route.steps is not None or route.topology == "none"
        blocking = {
            step.guard
            for step in route.steps or ()
            if step.on_flag == "block" and (not surely or _always_runs(step, stratum))
        }
        unused[route.name] = [g.name for g in declarations.guards if told and g.id not in blocking]
    return unused


def _always_runs(step: Step, stratum: str | None) -> bool:
    return not step.when or any(not c.guard and stratum in (c.strata or ()) for c in step.when)


def gated_by_decisions(declarations: Declarations) -> set[str]:
    """The routes on which one guard's decision says whether another runs."""
    return {
        route.name
        for route in declarations.routes
        if any(condition.guard for step in route.steps or () for condition in step.when or ())
    }
