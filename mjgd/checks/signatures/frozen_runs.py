"""The items on each route and under each attack, against those that a protocol planned."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from mjgd.derivation.rules.rule import may_ship
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.frozen_protocol import FrozenProtocol, run_name
from mjgd.model.result_key import key_of
from mjgd.model.vocabulary import BENIGN, EPISODE_KINDS, HARMFUL, Estimand

# A run's route, attacker, version and label.
_Key = tuple[Any, ...]


def changed_runs(
    frozen: FrozenProtocol, declared: Disclosure
) -> Iterator[tuple[Estimand, str, Any, Any]]:
    """What differs, in words, with its frozen value and its value now."""
    for estimand in EPISODE_KINDS:
        sample = getattr(frozen.population, estimand)
        if not (sample and getattr(declared.population, estimand)):
            continue
        sizes, digests = _sizes(declared, estimand), _digests(declared, estimand)
        full = _digests(declared, estimand, "full_digest")
        for run in sample.runs:
            which, now = f"{run.label!r} items on {run.name}", sorted(digests[_key(run)])
            if run.items != sizes[_key(run)]:
                yield estimand, f"the number of {which}", run.items, sizes[_key(run)]
            elif now != [run.digest]:
                yield estimand, f"the digest of the {which}", run.digest, " and ".join(now) or None
            elif run.full_digest and full[_key(run)] != {run.full_digest}:
                what = f"the digest of the strata and clusters of the {which}"
                yield estimand, what, run.full_digest, " and ".join(sorted(full[_key(run)])) or None
        for name in () if sample.runs else _unreported(frozen, declared, estimand):
            yield estimand, f"whether there are results for {name}", True, False


def _unreported(frozen: FrozenProtocol, declared: Disclosure, estimand: Estimand) -> list[str]:
    """The frozen attackers, or routes that may ship, that have no results."""
    if estimand == "adaptive":
        attackers = {entry.attacker for entry in declared.reported.adaptive}
        return [attacker.name for attacker in frozen.attackers if attacker.name not in attackers]
    routes = {entry.route for entry in declared.reported.route}
    return [route.name for route in frozen.routes if may_ship(route) and route.name not in routes]


def has_further_runs(frozen: FrozenProtocol, declared: Disclosure, estimand: Estimand) -> bool:
    listed = set(map(_key, getattr(frozen.population, estimand).runs))
    return bool(listed) and not listed.issuperset(_sizes(declared, estimand))


def unfrozen_runs(frozen: FrozenProtocol, declared: Disclosure) -> Iterator[tuple[Estimand, str]]:
    """Each run that was chosen or left out later, in words."""
    whole: Counter[str] = Counter()
    for group in frozen.population.groups:
        whole[group.label] += group.items
    for estimand in EPISODE_KINDS:
        sample = getattr(frozen.population, estimand)
        listed = set(map(_key, sample.runs if sample else ()))
        sizes, digests = _sizes(declared, estimand), _digests(declared, estimand)
        full = _digests(declared, estimand, "full_digest")
        for key in (key for key in sizes if key not in listed):
            *run, label = key
            digest = frozen.population.label_digests.get(label)
            bound = frozen.population.label_full_digests.get(label)
            if (sizes[key], digests[key]) != (whole[label], {digest}):
                which = f"{sizes[key]:,} {label} items are not the {whole[label]:,} frozen ones"
            elif bound and full[key] != {bound}:
                which = f"{label} items do not have the frozen strata and clusters"
            else:
                continue
            yield estimand, f"the protocol lists no run of {run_name(*run)}, and its {which}"
        if sample and not listed and sizes:
            for *run, label in _left_out(frozen, estimand, whole, sizes):
                yield estimand, f"{run_name(*run)} has no results on the frozen {label} items"


def _left_out(
    frozen: FrozenProtocol, estimand: Estimand, labels: Iterable[str], reported: Iterable[_Key]
) -> list[_Key]:
    """The runs that a protocol with none listed stands for, and that are not reported."""
    attacks: list[tuple[str | None, str | None]] = []
    for attacker in frozen.attackers if estimand == "adaptive" else ():
        versions = attacker.versions or []
        attacks += (
            [(attacker.name, v) for v in versions] if versions[1:] else [(attacker.name, None)]
        )
    wanted = (HARMFUL,) if estimand == "adaptive" else (HARMFUL, BENIGN)
    routes = (route.name for route in frozen.routes if may_ship(route))
    # An attacker or a version that the protocol does not name stands for any.
    seen = {
        (route, *named, label)
        for route, attacker, version, label in reported
        for named in ((attacker, version), (attacker, None), (None, None))
    }
    planned = product(
        routes, attacks or [(None, None)], (label for label in wanted if label in labels)
    )
    return [(r, *attack, label) for r, attack, label in planned if (r, *attack, label) not in seen]


def _key(entry: Any) -> _Key:
    return key_of(entry)[1:-1]


def _sizes(declared: Disclosure, estimand: Estimand) -> Counter[_Key]:
    sizes: Counter[_Key] = Counter()
    for entry in getattr(declared.reported, estimand):
        sizes[_key(entry)] += entry.items
    return sizes


def _digests(
    declared: Disclosure, estimand: Estimand, key: str = "digest"
) -> defaultdict[_Key, set[str]]:
    digests, sample = defaultdict(set), getattr(declared.population, estimand)
    for run in sample.runs if sample else ():
        digests[_key(run)].add(getattr(run, key) or "")
    return digests
