"""What a route's declaration says, and whether it can be followed."""

from collections.abc import Iterator

from mjgd.model.format.stack import TOPOLOGIES_WITH_STEPS, Route, Step

TOPOLOGIES_WITHOUT_STEPS = ("opaque", "none")


def traced_steps(route: Route | None) -> list[Step]:
    """The steps that a trace must follow. There are none unless the topology is declared too."""
    return (route.steps or []) if route and route.topology in TOPOLOGIES_WITH_STEPS else []


def has_own_rule(route: Route) -> bool:
    """Whether a route does other than block at a flag, or wait for every guard that it started."""
    return route.block_if is not None or route.cancel


def route_contradictions(route: Route) -> Iterator[tuple[str, str]]:
    """Each way in which a route contradicts itself, with its pointer within the route."""
    if route.steps and route.topology in TOPOLOGIES_WITHOUT_STEPS:
        yield "/steps", f"a route whose topology is {route.topology} has no steps"
    if route.cancel and route.topology != "parallel":
        yield "/cancel", "only a parallel route cancels its guards"
    if route.block_if and route.topology not in ("parallel", "sequential", None):
        yield "/block_if", "only a parallel or a sequential route has `block_if`"
    members = {step.guard for step in route.steps or ()}
    for guard in (g for g in (route.block_if.guards if route.block_if else ()) if g not in members):
        yield "/steps", f"`block_if` reads {guard}, which is not a step"
    earlier: set[str] = set()
    for index, step in enumerate(route.steps or ()):
        here = f"/steps/{index}"
        if step.guard in earlier:
            yield here, f"{step.guard} is a step twice, and a trace has one cell for it"
        may_be_gated = route.topology in ("gated", None) and not route.block_if
        if (step.when or step.on_flag != "block") and not may_be_gated:
            yield here, "only a gated route has `when` or `on_flag`"
        for place, condition in enumerate(step.when or ()):
            if (condition.guard is None) != (condition.decisions is None):
                yield f"{here}/when/{place}", "`guard` and `decisions` are stated together"
            elif condition.guard is None and condition.strata is None:
                yield f"{here}/when/{place}", "this condition tests nothing"
            elif condition.guard is not None and condition.guard not in earlier:
                yield f"{here}/when/{place}", f"{condition.guard} is not an earlier step"
            elif "not_recorded" in (condition.decisions or ()):
                yield f"{here}/when/{place}", "a gate cannot test `not_recorded`: no guard gives it"
        earlier.add(step.guard)
