"""Each limit against everything that it obliges a study to show."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from math import inf

from mjgd.derivation.deployed.calibration import BY_CUT, Calibrated, best_evidence
from mjgd.derivation.deployed.owed import NO_STACK, Owed, protocol_limits
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.deployed.selection import Selection
from mjgd.derivation.statistics.binomial import exact_upper
from mjgd.derivation.statistics.sample_size import items_for
from mjgd.model.allowed_rate import GivenRate, read_rate
from mjgd.model.decisions.check import Status, worst_status
from mjgd.model.decisions.limits import (
    CAPS,
    BoundedCount,
    Limit,
    LimitCheck,
    LimitName,
    Located,
    RateCheck,
    worst_of,
)
from mjgd.model.format.disclosure import Declarations
from mjgd.model.limits import MAX_COUNT
from mjgd.model.result_key import ResultKey
from mjgd.model.statistics import CONFIDENCE
from mjgd.model.vocabulary import BENIGN, EPISODE_KINDS, HARMFUL, Estimand
from mjgd.render.text.checklists import where
from mjgd.render.text.numbers import beside, stated

_NO_BOOTSTRAP = (
    "the items come in clusters, their rows are not at hand, and the packet lists no bootstrap "
    "interval on this count at a level of 90% or more"
)


def check_limit(
    deployed: Deployed,
    limit: Limit,
    *,
    estimands: Collection[Estimand] = (),
    critical: Collection[str] = (),
) -> LimitCheck:
    """Hold a limit against its obligations. The reader may need more `estimands` and strata."""
    _, label, quantity, _, pooled = CAPS[limit.name]
    owed, selection = Owed(deployed, critical), Selection(deployed)
    keys = _owed_keys(deployed, owed, limit.name, estimands)
    if limit.stratum is not None:
        keys = list(dict.fromkeys(key._replace(stratum=limit.stratum) for key in keys))
    calibrated = Calibrated.standing(deployed) if label == BENIGN else None
    if pooled:  # a total stands for its strata, but not for one that has no results
        lacking = {
            key for key in keys if owed.gap(key) and not (calibrated and calibrated.has(key))
        }
        keys = list(dict.fromkeys(key if key in lacking else key.total for key in keys))
    obligations, counted = [], dict[RateCheck, None]()
    bounded = deployed.all_bounded(keys, quantity)
    for key in (key for key in keys if limit.covers(key.stratum)):
        evidence = best_evidence(bounded.get(key), calibrated, key, limit)
        status = _status(evidence, limit.rate)
        why = (owed.gap(key) or _NO_BOOTSTRAP) if status == "not_measured" else None
        if status == "met" and (why := selection.doubt(key)):
            status = "not_measured"
        short = status == "too_few_items" and key.estimand not in deployed.clustered
        needed = _items_needed(evidence.count.high, limit.rate) if evidence and short else None
        obligations.append(_rate_check(limit, key, status, why, evidence, needed))
        if evidence:
            counted[_rate_check(limit, _shown(deployed, key), status, why, evidence, needed)] = None
    if not keys:
        estimand: Estimand = "route" if quantity == "unsafe" else "static"
        key = ResultKey(estimand, None, None, None, label, limit.stratum)
        obligations.append(_rate_check(limit, key, "not_measured", NO_STACK))
    status = worst_status(obligations)  # `met` if every stratum has a limit of its own
    why = next((each.why for each in obligations if each.status == status), None)
    weakest = max(counted, key=RateCheck.weakness, default=None)
    return LimitCheck(
        limit.name,
        _asked(limit),
        status,
        why or _found(weakest, list(counted)),
        rate=limit.rate,
        source=limit.source,
        why=why,
        weakest=weakest,
        strata=tuple(counted),
        stratum=limit.stratum,
        obligations=tuple(obligations),
    )


def _found(weakest: RateCheck | None, counted: Sequence[RateCheck]) -> str:
    """The obligation that decides, then those that the summary shows, if they are others."""
    if weakest is None:
        return ""
    by_evidence = {check.evidence: check for check in reversed(counted) if check.evidence}
    worst = worst_of(list(reversed(by_evidence)))
    titles = ["rate", "bound"] if len(worst) > 1 else ["rate and bound"]
    others = (
        f"The highest {title}: {by_evidence[count].found}"
        for title, count in zip(titles, worst, strict=True)
        if count != weakest.evidence
    )
    return "at its weakest, " * (len(counted) > 1) + ". ".join([weakest.found, *others])


def _owed_keys(
    deployed: Deployed, owed: Owed, name: LimitName, required: Collection[Estimand]
) -> list[ResultKey]:
    if name == "max_all_miss":
        return owed.keys("static", HARMFUL)
    if name == "max_unsafe":
        estimands = [e for e in EPISODE_KINDS if e in (*owed.episode_estimands(), *required)]
        return [key for e in estimands or ["route"] for key in owed.keys(e, HARMFUL)]
    # A static count can speak for the burden of a route that lists its guards, unless burdens
    # were measured on routes: then no route may leave its own out.
    shadowed = owed.has("static", BENIGN) or "static" in required or None in deployed.static
    static = deployed.static if shadowed else {}
    on_routes = owed.has("route", BENIGN) or "route" in required
    return [
        *(key for key in owed.keys("static", BENIGN) if key.route in static),
        *(key for key in owed.keys("route", BENIGN) if on_routes or key.route not in static),
    ]


def _status(evidence: BoundedCount | None, limit: float) -> Status:
    if evidence is None or evidence.lower is None or evidence.upper is None:
        return "not_measured"
    if evidence.upper <= limit:
        return "met"
    if evidence.lower > limit:
        return "too_high"
    count = evidence.count
    if not count.exact and exact_upper(count.low, evidence.items, CONFIDENCE) <= limit:
        return "too_many_unknown"
    return "too_few_items"


def _shown(deployed: Deployed, key: ResultKey) -> ResultKey:
    """The key without its route, if the count is that of all the measured guards."""
    if key.estimand == "static" and deployed.is_union(key):
        return key._replace(route=None)
    return key


def _asked(limit: Limit) -> str:
    within = f" in {limit.stratum}" if limit.stratum is not None else ""
    return f"{CAPS[limit.name].words}{within} at most {stated(limit.rate)}"


def _rate_check(
    limit: Limit,
    key: ResultKey,
    status: Status,
    why: str | None,
    evidence: BoundedCount | None = None,
    needed: int | None = None,
) -> RateCheck:
    found = why or ""
    if evidence and evidence.lower is not None and evidence.upper is not None and not why:
        least = f"at least {beside(evidence.lower, limit.rate)} and " * (status == "too_high")
        which = " calibration items" * (evidence.method == BY_CUT)
        found = f"{evidence.count} of {evidence.items:,}{which} in {where(Located(*key))}"
        found += f", so {least}up to {beside(evidence.upper, limit.rate)}"
        found += f"; {needed:,} items in all would do, with no further failure" if needed else ""
    return RateCheck(
        *key,
        limit.name,
        _asked(limit),
        status,
        found,
        rate=limit.rate,
        why=why,
        evidence=evidence,
        items_needed=needed,
        **(vars(evidence) if evidence else {}),
    )


@lru_cache(maxsize=1024)
def _items_needed(failures: int, limit: float) -> int | None:
    items = int(items_for(failures, limit))
    return items if items <= MAX_COUNT else None


def limits_in_force(
    declarations: Declarations, options: Collection[Limit], policy: Collection[Limit] = ()
) -> list[Limit]:
    """The reader's limits, and the protocol's for the rates that the reader leaves open.

    An option adds to the policy's limit, and replaces it only by being as strict.
    """
    own = [limit for limit in policy if limit.stratum is not None]
    given = {limit.name: limit.rate for limit in options}
    whole = [limit for limit in policy if limit not in own]
    stated = {*given, *(limit.name for limit in whole)}
    whole = [limit for limit in whole if limit.rate < given.get(limit.name, inf)]
    whole += (limit for limit in protocol_limits(declarations) if limit.name not in stated)
    whole = [
        replace(limit, besides=frozenset(o.stratum or "" for o in own if o.name == limit.name))
        for limit in whole
    ]
    return [*sorted([*whole, *options], key=lambda limit: [*CAPS].index(limit.name)), *own]


def option_limits(**rates: GivenRate | None) -> list[Limit]:
    """The limits that a caller gave, by their names."""
    return [
        Limit(name, read_rate(rate, f"--{name.replace('_', '-')}"), "option")
        for name in CAPS
        if (rate := rates.get(name)) is not None
    ]
