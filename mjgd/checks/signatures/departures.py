"""Every way in which a disclosure differs from its frozen protocol, and which of them tighten."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from mjgd.checks.signatures.frozen_mapping import changed_mapping
from mjgd.checks.signatures.frozen_runs import changed_runs, has_further_runs
from mjgd.model.findings import pointer_to
from mjgd.model.format.disclosure import Declarations, Disclosure
from mjgd.model.format.frozen_protocol import FrozenProtocol
from mjgd.model.vocabulary import ACCESS, ESTIMANDS, Estimand

# Whether the value now is stricter than the frozen one. `*` stands for a place in a list.
_TIGHTER: dict[str, Callable[[Any, Any], bool]] = {
    "/protocol/max_all_miss": operator.lt,
    "/protocol/max_benign": operator.lt,
    "/protocol/max_unsafe": operator.lt,
    "/protocol/margins/blind_spots": operator.lt,
    "/protocol/margins/collapse": operator.lt,
    "/protocol/margins/complementarity": operator.gt,
    "/uncertainty/level": operator.gt,
    "/population/strata/*/critical": operator.gt,
    "/attackers/*/budget": operator.gt,
    "/attackers/*/access": lambda now, then: ACCESS.index(now) > ACCESS.index(then),
    "/repeat_rule": lambda now, then: set(now) > set(then),
}
# Stating these only afterwards is choosing them with the outcomes in sight.
_NEVER_ADDED = {
    "/protocol/primary_stratum",
    "/guards/*/operating_point/threshold",
    "/guards/*/operating_point/operator",
    "/guards/*/operating_point/setting",
    "/routes/*/steps",
}
# These take a route out of what is gated.
_SETTING_ASIDE = {"/routes/*/role": "ablation", "/routes/*/topology": "none"}
_SETS = {"/repeat_rule", "/guards/*/not_applicable", "/attackers/*/versions", "/labels/set_aside"}
_MAY_GROW = {"/uncertainty/clustered"}
_KNOWN_ONLY_LATER = {"/event/judge/agreement", "/attackers/*/started_on", "/attackers/*/ended_on"}
_KNOWN_ONLY_LATER |= {"/guards/*/operating_point/flags_at"}
_MATCHED_BY = {
    "/guards": "id",
    "/routes": "name",
    "/attackers": "name",
    "/population/strata": "name",
}
_OWN_KEYS = {"mjgd_protocol", "frozen_on", "public_key", "guard_order"}


@dataclass(frozen=True)
class Departure:
    pointer: str  # into the disclosure
    frozen: Any
    now: Any
    tightens: bool = False  # or adds what was left unsaid
    what: str = "this"
    message: str | None = None  # in place of the two values, where they would say little


def departures(frozen: FrozenProtocol, declared: Disclosure) -> Iterator[Departure]:
    then = {k: v for k, v in frozen.as_json("1.0").items() if k not in _OWN_KEYS}
    del then["population"]["groups"], then["population"]["label_digests"]
    for planned, route in zip(then["routes"], frozen.routes, strict=True):
        planned |= route.model_dump(mode="json", include={"block_if", "cancel"})
    for planned, attacker in zip(then["attackers"], frozen.attackers, strict=True):
        planned["stops_at_block"] = attacker.stops_at_block
    then["labels"]["set_aside"] = frozen.labels.set_aside
    now = declared.model_dump(mode="json", include=set(then))
    first = next((e for e in ESTIMANDS if then["population"][e]), None)
    for estimand in ESTIMANDS:
        planned, reported = then["population"][estimand], now["population"][estimand]
        if planned:
            del planned["runs"]
            # A further attacker may bring further items. Each run has a digest of its own.
            if planned["digest"] is None or (
                estimand != first and has_further_runs(frozen, declared, estimand)
            ):
                del planned["digest"]
        if (planned is None) != (reported is None):
            del then["population"][estimand]
            yield Departure(
                f"/population/{estimand}",
                planned is not None,
                reported is not None,
                tightens=planned is None,
                what=f"whether there are {estimand} results",
            )
    yield from _compare("", then, now)
    yield from _sizes(frozen, declared, first) if first else ()
    for estimand, what, before, after in changed_runs(frozen, declared):
        yield Departure(f"/reported/{estimand}", before, after, what=what)
    static = frozen.population.static, declared.population.static
    if static[0] and static[1] and static[0].digest == static[1].digest:
        before, after = static[0].full_digest, static[1].full_digest
        if before not in (None, after):
            what = "the digest of the items with their strata and clusters"
            yield Departure("/population/static/full_digest", before, after, what=what)
    for pointer, message, tightens in changed_mapping(frozen, declared):
        yield Departure(pointer, None, None, tightens, message=message)
    order, ids = frozen.guard_order, declared.guard_ids
    if order and order != ids and sorted(order) == sorted(ids):
        yield Departure("/guards", order, ids, what="the order of the guards")


def _compare(pointer: str, then: Any, now: Any) -> Iterator[Departure]:
    shape = re.sub("/[0-9]+", "/*", pointer)
    if shape in _KNOWN_ONLY_LATER or (shape in _MAY_GROW and set(now) >= set(then)):
        return
    if shape in _MATCHED_BY:
        yield from _entries(pointer, then, now)
    elif shape == "/routes/*/block_if":
        if then != now:
            yield Departure(pointer, None, None, message="this is not the rule that was frozen")
    elif isinstance(then, dict) or isinstance(now, dict):
        # A null part stands for a part whose every key is null.
        for key in then or now or ():
            inner = (then or {}).get(key), (now or {}).get(key)
            yield from _compare(pointer + pointer_to(key), *inner)
    elif then is None or now is None:
        if then is not now:
            chosen = shape in _NEVER_ADDED or _SETTING_ASIDE.get(shape) == now
            yield Departure(pointer, then, now, then is None and not chosen)
    elif shape.endswith("/digest") and then != now:
        covered = "labels" if shape == "/population/digest" else "labels and strata"
        yield Departure(pointer, then, now, what=f"the digest of the items with their {covered}")
    elif set(then) != set(now) if shape in _SETS else then != now:
        yield Departure(pointer, then, now, shape in _TIGHTER and _TIGHTER[shape](now, then))


def _entries(pointer: str, then: list[Any], now: list[Any]) -> Iterator[Departure]:
    key = _MATCHED_BY[pointer]
    frozen = {entry[key]: entry for entry in then}
    if frozen.keys() - {entry[key] for entry in now}:
        yield Departure(pointer, list(frozen), [entry[key] for entry in now], what="this list")
    for index, entry in enumerate(now):
        here, name = f"{pointer}/{index}", entry[key]
        if name in frozen:
            yield from _compare(here, frozen[name], entry)
        elif pointer == "/guards" or any(entry[k] for k in entry if k != key):
            # An entry that only repeats a name from the data declares nothing.
            tightens = pointer in ("/attackers", "/population/strata")
            yield Departure(here, None, name, tightens, "this entry")


def _sizes(
    frozen: FrozenProtocol, declared: Declarations, estimand: Estimand
) -> Iterator[Departure]:
    """Departures in the item counts, which a reader can check without the source ids."""
    sample = getattr(declared.population, estimand)
    if not sample:
        return
    split = {group.label for group in frozen.population.groups if group.stratum}
    then: Counter[str] = Counter()
    now: Counter[str] = Counter()
    for sizes, groups in ((then, frozen.population.groups), (now, sample.groups)):
        for group in groups:
            within = f" in the stratum {group.stratum!r}" if group.label in split else ""
            sizes[f"the number of {group.label!r} items{within}"] += group.items
    for what in then | now:
        if then[what] != now[what]:
            yield Departure(f"/population/{estimand}/groups", then[what], now[what], what=what)
