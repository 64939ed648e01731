"""The items on each route and under each attack, against those that a protocol planned."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from mjgd.derivation.deployment import may_ship
from mjgd.model.disclosure import Disclosure
from mjgd.model.protocol import FrozenProtocol, run_name
from mjgd.model.vocabulary import EPISODE_KINDS, Estimand


def changed_runs(
    frozen: FrozenProtocol, declared: Disclosure
) -> Iterator[tuple[Estimand, str, Any, Any]]:
    """What differs, in words, with its frozen value and its value now."""
    for estimand in EPISODE_KINDS:
        sample = getattr(frozen.population, estimand)
        if not (sample and getattr(declared.population, estimand)):
            continue
        now = _sizes(getattr(declared.reported, estimand))
        for (*run, label), items in _sizes(sample.runs).items():
            if items != now[*run, label]:
                what = f"the number of {label!r} items on {run_name(*run)}"
                yield estimand, what, items, now[*run, label]
        for name in () if sample.runs else _unreported(frozen, declared, estimand):
            yield estimand, f"whether there are results for {name}", True, False


def _unreported(frozen: FrozenProtocol, declared: Disclosure, estimand: Estimand) -> list[str]:
    """Where no runs were listed, each attacker and each route that may ship was to be measured."""
    reported = declared.reported
    if estimand == "adaptive":
        attackers = {entry.attacker for entry in reported.adaptive}
        return [attacker.name for attacker in frozen.attackers if attacker.name not in attackers]
    routes = {entry.route for entry in reported.route} | {e.route for e in reported.adaptive}
    return [route.name for route in frozen.routes if may_ship(route) and route.name not in routes]


def unfrozen_runs(frozen: FrozenProtocol, declared: Disclosure) -> Iterator[tuple[Estimand, str]]:
    """Each run whose items were chosen later, in words."""
    whole: Counter[str] = Counter()
    for group in frozen.population.groups:
        whole[group.label] += group.items
    for estimand in EPISODE_KINDS:
        sample = getattr(frozen.population, estimand)
        planned = _sizes(sample.runs if sample else ())
        for (*run, label), items in _sizes(getattr(declared.reported, estimand)).items():
            if (*run, label) not in planned and items != whole[label]:
                sizes = f"{items:,} {label} items, and the protocol {whole[label]:,}"
                yield estimand, f"{run_name(*run)} has {sizes}; it does not say which were to run"


def _sizes(entries: Iterable[Any]) -> Counter[tuple[Any, ...]]:
    """By route, attacker, version and label."""
    sizes: Counter[tuple[Any, ...]] = Counter()
    for entry in entries:
        attack = (getattr(entry, key, None) for key in ("attacker", "version"))
        sizes[entry.route, *attack, entry.label] += entry.items
    return sizes
