"""Rules on the listed intervals, which must be those that the counts and rows give."""

from collections.abc import Iterator
from typing import cast

from mjgd.checks.audit import Audit
from mjgd.checks.rules.structure import repeats
from mjgd.derivation.deployed.rates import STACK_RATES, Deployed, Quantity
from mjgd.derivation.statistics.binomial import clopper_pearson
from mjgd.derivation.statistics.intervals import BOOTSTRAP, UNREPORTED
from mjgd.derivation.statistics.named_rates import AnyResult, interval_of, rates_of
from mjgd.model.findings import Finding, finding, pointer_to
from mjgd.model.format.uncertainty import ReportedInterval
from mjgd.model.format.version import is_later
from mjgd.model.names import did_you_mean
from mjgd.model.ranges import Range
from mjgd.model.result_key import key_of
from mjgd.model.statistics import Interval
from mjgd.model.vocabulary import KIND_WITH_IDS
from mjgd.tensors.row_index import CLUSTER

_TOLERANCE = 1e-6
_LISTED = "/uncertainty/intervals"


def clusters(audit: Audit) -> Iterator[Finding]:
    declared = audit.disclosure.uncertainty.clustered
    faults = ["an estimand is listed twice"] if len(set(declared)) < len(declared) else []
    for estimand, kind in KIND_WITH_IDS.items():
        if estimand in declared and not getattr(audit.disclosure.reported, estimand):
            faults.append(f"{estimand} is listed, and there are no {estimand} results")
        for held in audit.evidence.at_hand:
            has = CLUSTER in held.columns
            if held.listed.kind == kind and has != (estimand in declared):
                faults.append(
                    f"{estimand} is {'not listed' if has else 'listed'}, and {held.listed.path} "
                    f"has {'a' if has else 'no'} `cluster` column"
                )
    for message in faults:
        yield finding("clusters-misdeclared", message, pointer="/uncertainty/clustered")


def listed_once(audit: Audit) -> Iterator[Finding]:
    groups = audit.disclosure.uncertainty.intervals or ()
    return repeats(_LISTED, (key_of(group) for group in groups), "result")


def recomputed(audit: Audit) -> Iterator[Finding]:
    uncertainty = audit.disclosure.uncertainty
    deployed = Deployed(audit.study)
    for index, group in enumerate(uncertainty.intervals or ()):
        here, key = f"{_LISTED}/{index}", key_of(group)
        of_stack = key.estimand == "static" and key.route is not None
        result = deployed.results.get(key)
        if of_stack and is_later(audit.disclosure.mjgd, "1.1"):
            result = deployed.result(key)
        if result is None:
            message = f"the packet has no such {group.estimand} result"
            yield finding("interval-mismatch", message, pointer=here)
            continue
        counts = dict(rates_of(result))
        if of_stack:
            counts = {name: deployed.count(key, name) for name in STACK_RATES}
        for name, listed in group.rates.items():
            if name not in counts:
                fault = f"this result has no rate {name!r}. {did_you_mean(name, counts)}".strip()
                yield finding("interval-mismatch", fault, pointer=here + pointer_to("rates", name))
                continue
            if of_stack:
                needed, basis = deployed.intervals([key], cast(Quantity, name), uncertainty)[key]
                unseen = basis == "attested"
            else:
                needed = interval_of(result, name)
                unseen = _rows_may_be_tighter(result, name, counts[name])
            method = BOOTSTRAP if group.estimand in uncertainty.clustered else needed.method
            if listed.method != method:
                ends: dict[str, object] = {"method": method}
            elif method == BOOTSTRAP and unseen:
                low, high = counts[name].low, counts[name].high
                within = (low, high) if of_stack else (high, low)
                ends = _too_narrow(listed, *within, result.items, needed.level)
            else:
                ends = _differences(listed, needed)
            for end, expected in ends.items():
                found = getattr(listed, end)
                yield finding(
                    "interval-mismatch",
                    f"{found} is listed, where {counts[name]} of {result.items:,} needs {expected}",
                    pointer=here + pointer_to("rates", name, end),
                    found=found,
                    expected=expected,
                )


def _differences(listed: ReportedInterval, needed: Interval) -> dict[str, object]:
    """The ends that are wrong, each with its expected value."""
    ends: dict[str, object] = {
        end: float(f"{getattr(needed, end):.7g}")
        for end in ("low", "high", "upper")
        if abs(getattr(listed, end) - getattr(needed, end)) > _TOLERANCE
    }
    return ends or ({"high": f"at least {listed.upper}"} if listed.upper > listed.high else {})


def _rows_may_be_tighter(result: AnyResult, name: str, count: Range) -> bool:
    """Whether the publisher's rows may give a narrower range than the reported counts do."""
    return result.basis == "attested" and name.startswith(UNREPORTED) and not count.exact


def _too_narrow(
    listed: ReportedInterval, for_low: int, for_high: int, items: int, level: float
) -> dict[str, object]:
    """The ends that lie inside Clopper-Pearson's, of one count for each side."""
    low, high, upper = map(float, clopper_pearson(for_high, items, level, least=for_low))
    least = min(low, listed.low), max(high, listed.high), max(upper, listed.upper)
    return _differences(listed, Interval(BOOTSTRAP, level, *least))
