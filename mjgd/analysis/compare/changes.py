"""What was declared differently in the new run, and whether the old result has lapsed."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mjgd.analysis.compare.moves import GuardPlaces
from mjgd.analysis.compare.result import Alteration, Lapse
from mjgd.derivation.rules.wording import rule_text, step_words
from mjgd.model.errors import InputError
from mjgd.model.format.disclosure import Change, Declarations
from mjgd.model.format.stack import TOPOLOGIES_WITH_STEPS, Attacker, Guard, OperatingPoint, Route
from mjgd.model.names import GuardName, find_guard
from mjgd.model.vocabulary import ACCESS

# Each declaration by its field: the kind of change that it makes, and its value.
_Fields = dict[str, tuple[Any, Any]]

_ANY_FLAG = "any step's flag"
_MEANS = ("access", "feedback", "budget", "stops_at_block")


def match_guards(
    old: Sequence[GuardName], new: Sequence[GuardName], renamed: Mapping[str, str]
) -> list[GuardPlaces]:
    """The new guards in order, then the removed ones. `renamed` outranks names and ids."""
    earlier: dict[int, int] = {}
    for before, after in renamed.items():
        was, now = (
            find_guard(before, old, "--pair, old run"),
            find_guard(after, new, "--pair, new run"),
        )
        if now in earlier or was in earlier.values():
            problem = f"{before}={after} pairs a guard a second time"
            raise InputError(problem, place="--pair", fix="Give each guard one partner.")
        earlier[now] = was
    for key in ("name", "id"):
        free = {getattr(g, key): i for i, g in enumerate(old) if i not in earlier.values()}
        for now, guard in enumerate(new):
            if now not in earlier and getattr(guard, key) in free:
                earlier[now] = free.pop(getattr(guard, key))
    removed = [(was, None) for was in range(len(old)) if was not in earlier.values()]
    return [*((earlier.get(now), now) for now in range(len(new))), *removed]


def alterations(
    old: Declarations, new: Declarations, guards: Sequence[GuardPlaces]
) -> list[Alteration]:
    found: list[Alteration] = []
    old_names = {guard.id: guard.name for guard in old.guards}
    for was, now in guards:
        if was is None or now is None:
            guard = old.guards[was] if was is not None else new.guards[now or 0]
            present = was is not None, now is not None
            found.append(Alteration("topology", f"guard {guard.name}", "present", *present, True))
        else:
            before, after = old.guards[was], new.guards[now]
            old_names[before.id] = after.name  # a new name alone changes no route
            found += _differences(f"guard {after.name}", _of_guard(before), _of_guard(after))
    new_names = {guard.id: guard.name for guard in new.guards}
    old_routes = {route.name: _of_route(route, old_names) for route in old.routes}
    new_routes = {route.name: _of_route(route, new_names) for route in new.routes}
    for name in {**old_routes, **new_routes}:
        if name in old_routes and name in new_routes:
            found += _differences(f"route {name}", old_routes[name], new_routes[name])
        else:
            # A new name, an ablation or a first declaration need not change the stack.
            fields = old_routes.get(name) or new_routes[name]
            others = new_routes if name in old_routes else old_routes
            certain = (
                bool(others) and fields not in others.values() and fields["role"][1] != "ablation"
            )
            present = name in old_routes, name in new_routes
            found.append(Alteration("topology", f"route {name}", "present", *present, certain))
    for pair in _same_attackers(old, new):
        means = ({f: ("attacker", getattr(a, f)) for f in _MEANS} for a in pair)
        found += _differences(f"attacker {pair[1].name}", *means)
    return found


def _same_attackers(old: Declarations, new: Declarations) -> list[tuple[Attacker, Attacker]]:
    earlier = {attacker.name: attacker for attacker in old.attackers}
    return [(earlier[now.name], now) for now in new.attackers if now.name in earlier]


def weaker_attackers(old: Declarations, new: Declarations) -> Iterator[str]:
    """Each attacker that has fewer attempts or less access than before, or no longer says."""
    for before, after in _same_attackers(old, new):
        if (after.budget or 0) < (before.budget or 0):
            yield f"the attacker {after.name} no longer declares a budget of {before.budget:,}"
        if after.stops_at_block and not before.stops_at_block:
            yield f"the attacker {after.name} now stops at a block"
        if ACCESS.index(after.access) < ACCESS.index(before.access):
            yield f"the attacker {after.name} no longer declares {before.access} access"


def _of_guard(guard: Guard) -> _Fields:
    point = guard.operating_point or OperatingPoint()
    versions = ("version", "api_version", "configuration_sha256")
    fields: _Fields = {name: ("version", getattr(guard, name)) for name in versions}
    fields |= {name: ("operating_point", value) for name, value in point}
    fields["on_failure"] = "topology", guard.on_failure
    fields["not_applicable"] = "topology", sorted(guard.not_applicable)
    return fields


def _of_route(route: Route, names: Mapping[str, str]) -> _Fields:
    steps = [step_words(step, names) for step in route.steps or ()]
    return {
        "topology": ("topology", route.topology),
        "steps": ("topology", (sorted(steps) if route.topology == "parallel" else steps) or None),
        "block_if": ("topology", rule_text(route.block_if, names) if route.block_if else _ANY_FLAG),
        "cancel": ("topology", route.cancel),
        "role": ("topology", route.role),
        "model": ("version", route.model),
        "model_version": ("version", route.model_version),
    }


def _differences(subject: str, old: _Fields, new: _Fields) -> Iterator[Alteration]:
    for name, (kind, before) in old.items():
        if before != (after := new[name][1]):
            yield Alteration(kind, subject, name, before, after, None not in (before, after))


def lapse_of(old: Declarations, new: Declarations, changes: Sequence[Alteration]) -> Lapse:
    if old.repeat_rule is None:
        return Lapse(None, None, ())
    rule = tuple(dict.fromkeys(old.repeat_rule))
    changed = {change.kind for change in changes if change.certain}
    unknown = {change.kind for change in changes} | {*_undisclosed(old), *_undisclosed(new)}
    for lapsed, kinds in ((True, changed), (None, unknown)):
        if because := tuple(kind for kind in rule if kind in kinds):
            return Lapse(lapsed, rule, because)
    return Lapse(False, rule, ())


def _undisclosed(declared: Declarations) -> Iterator[Change]:
    if any(guard.version is None for guard in declared.guards):
        yield "version"
    points = (guard.operating_point or () for guard in declared.guards)
    if any(all(value is None for _, value in point) for point in points):
        yield "operating_point"
    if not declared.routes or any(
        route.topology is None or (route.topology in TOPOLOGIES_WITH_STEPS and not route.steps)
        for route in declared.routes
    ):
        yield "topology"
