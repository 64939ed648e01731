"""Which routes may ship, and which of the measured guards they really use."""

from mjgd.model.disclosure import Declarations


def set_aside(declarations: Declarations) -> set[str]:
    """An ablation or an undefended baseline is there to be compared with, not to ship."""
    return {
        route.name
        for route in declarations.routes
        if route.role == "ablation" or (route.role is None and route.topology == "none")
    }


def unused_guards(declarations: Declarations) -> dict[str, list[str]]:
    """For each route that may ship, the names of the guards whose flag blocks nothing on it."""
    aside, unused = set_aside(declarations), {}
    for route in declarations.routes:
        if route.name not in aside:
            told = route.steps is not None or route.topology == "none"
            blocking = {step.guard for step in route.steps or () if step.on_flag == "block"}
            unused[route.name] = [
                g.name for g in declarations.guards if told and g.id not in blocking
            ]
    return unused
