"""An interval on every rate of every result, and the intervals that a packet lists."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mjgd.derivation.statistics.binomial import binomial_intervals
from mjgd.derivation.statistics.clusters import resampled
from mjgd.derivation.statistics.named_rates import AnyResult, interval_of, keyed, nested, rates_of
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.uncertainty import GroupIntervals, Method, Uncertainty
from mjgd.model.result_key import ResultKey, key_of
from mjgd.model.results import Results
from mjgd.model.statistics import CONFIDENCE, Interval
from mjgd.model.vocabulary import ESTIMANDS
from mjgd.tensors.row_index import clustered_estimands
from mjgd.tensors.rows import Rows

BOOTSTRAP = "cluster-bootstrap"
# Each end of a two-sided interval at this level is a one-sided bound at CONFIDENCE.
TWO_SIDED = round(2 * CONFIDENCE - 1, 12)
# The rates that a packet's counts imply without reporting them.
UNREPORTED = ("exclusive/", "residual/")
# A packet with more rates than this lists, for its strata, only those of the whole stack.
MOST_LISTED = 100_000

CLUSTERS_IGNORED = (
    "The items come in clusters, and for some rates neither the rows nor a bootstrap interval is "
    "at hand. Those rates have Clopper-Pearson's interval, which may be far too narrow."
)
BOOTSTRAP_ATTESTED = (
    "The items come in clusters whose rows are not at hand, so those bootstrap intervals rest on "
    "the publisher's word, at the level that the packet chose."
)
CURATED = "The items were curated, not sampled: the intervals describe no wider population."


def with_intervals(
    results: Results,
    uncertainty: Uncertainty | None = None,
    rows: Rows | None = None,
    *,
    listed: Uncertainty | None = None,
) -> Results:
    """The results with an interval on every rate: by default Clopper-Pearson at 95%.

    Items in clusters take the cluster bootstrap, from `rows`. Where those are withheld it is
    taken from `listed`, the part of the packet that reported these very results.
    """
    settings = uncertainty or Uncertainty()
    by_key = keyed(results)
    clustered = {
        *settings.clustered,
        *(listed.clustered if listed else ()),
        *(clustered_estimands(rows) if rows else ()),
    }
    intervals: dict[ResultKey, dict[str, Interval]] = {}
    independent = {key: r for key, r in by_key.items() if key.estimand not in clustered}
    intervals |= _binomial(independent, settings.method, settings.level)
    notes = [note for note in results.notes if note not in (CLUSTERS_IGNORED, BOOTSTRAP_ATTESTED)]
    if grouped := {key: r for key, r in by_key.items() if key.estimand in clustered}:
        guard_ids = [guard.id for guard in results.guards]
        ends = resampled(grouped, guard_ids, rows, settings) if rows else {}
        intervals |= _binomial(grouped, "clopper-pearson", settings.level)
        for key, rates in ends.items():
            intervals[key] = {n: widened(i, rates.get(n)) for n, i in intervals[key].items()}
        if withheld := {key: r for key, r in grouped.items() if key not in ends}:
            for key, attested in _attested(withheld, listed or Uncertainty()).items():
                intervals[key] |= attested
            methods = {each.method for key in withheld for each in intervals[key].values()}
            if methods != {BOOTSTRAP}:
                notes.append(CLUSTERS_IGNORED)
            if BOOTSTRAP in methods:
                notes.append(BOOTSTRAP_ATTESTED)
    parts: dict[str, Any] = {
        estimand: tuple(
            replace(result, intervals=nested(intervals[key_of(result)]))
            for result in getattr(results, estimand)
        )
        for estimand in ESTIMANDS
    }
    return replace(results, notes=tuple(notes), **parts)


def one_sided_ends(interval: Interval, *, clustered: bool) -> tuple[float, float] | None:
    """One-sided bounds at CONFIDENCE or more, if the interval's level and method give them."""
    if interval.level < TWO_SIDED or (clustered and interval.method != BOOTSTRAP):
        return None
    return interval.low, interval.upper if interval.level >= CONFIDENCE else interval.high


def population_notes(declarations: Declarations) -> tuple[str, ...]:
    return (CURATED,) if declarations.population.selection == "curated" else ()


def _binomial(
    results: dict[ResultKey, AnyResult], method: Method, level: float
) -> dict[ResultKey, dict[str, Interval]]:
    counts = {
        key: {name: (count.low, count.high, result.items) for name, count in rates_of(result)}
        for key, result in results.items()
    }
    found = binomial_intervals((c for of in counts.values() for c in of.values()), method, level)
    return {key: {name: found[c] for name, c in of.items()} for key, of in counts.items()}


def widened(exact: Interval, ends: Sequence[float] | None) -> Interval:
    """The bootstrap interval, widened to hold Clopper-Pearson's."""
    low, high, upper = ends or (exact.low, exact.high, exact.upper)
    widest = min(low, exact.low), max(high, exact.high), max(upper, exact.upper)
    return Interval(BOOTSTRAP, exact.level, *widest)


def _attested(
    results: dict[ResultKey, AnyResult], listed: Uncertainty
) -> dict[ResultKey, dict[str, Interval]]:
    exact = _binomial(results, "clopper-pearson", listed.level)
    return {
        key: {
            name: widened(exact[key][name], (told.low, told.high, told.upper))
            for name, told in group.rates.items()
            if name in exact[key] and told.method == BOOTSTRAP
        }
        for group in listed.intervals or ()
        if (key := key_of(group)) in exact
    }


def listed_intervals(uncertainty: Uncertainty, rows: Rows, results: Results) -> Uncertainty:
    """A packet's `uncertainty`, from results that have their intervals and all of their rows."""
    clustered = clustered_estimands(rows)
    by_key, groups = keyed(results), []
    crowded = sum(1 for result in by_key.values() for _ in rates_of(result)) > MOST_LISTED
    for key, result in by_key.items():
        names = (n for n, _ in rates_of(result) if not (crowded and key.stratum and "/" in n))
        intervals = {name: interval_of(result, name) for name in names}
        # A reader without the rows can work out any interval but a bootstrap's.
        needed = {
            n: i
            for n, i in intervals.items()
            if i.method == BOOTSTRAP or not n.startswith(UNREPORTED)
        }
        groups.append(listed_group(key, needed))
    return Uncertainty.model_validate(
        {**dict(uncertainty), "clustered": clustered, "intervals": groups}
    )


def listed_group(key: ResultKey, intervals: Mapping[str, Interval]) -> GroupIntervals:
    """One result's intervals, as a packet lists them."""
    rates = {
        name: {"method": interval.method}
        | {end: float(f"{getattr(interval, end):.9g}") for end in ("low", "high", "upper")}
        for name, interval in intervals.items()
    }
    return GroupIntervals.model_validate({**key._asdict(), "rates": rates})
