"""What each stack lets through and blocks, with its intervals and one-sided bounds."""

from collections.abc import Iterable
from functools import cache, cached_property
from typing import Literal

from mjgd.derivation.episodes.episode_rows import ending_masks
from mjgd.derivation.episodes.outcomes import unfinished
from mjgd.derivation.outcomes.static_outcomes import UNION, StaticOutcomes
from mjgd.derivation.rules.rule import Event, Rule, any_guard, declared_rules, may_ship
from mjgd.derivation.statistics.binomial import binomial_intervals
from mjgd.derivation.statistics.clusters import bootstrap_ends
from mjgd.derivation.statistics.intervals import BOOTSTRAP, TWO_SIDED, one_sided_ends, widened
from mjgd.derivation.statistics.named_rates import AnyResult, interval_of, keyed
from mjgd.derivation.study import Study
from mjgd.model.decisions.limits import BoundedCount
from mjgd.model.format.uncertainty import Uncertainty
from mjgd.model.ranges import Range
from mjgd.model.result_key import ResultKey, key_of
from mjgd.model.results import StaticResult
from mjgd.model.statistics import Interval
from mjgd.model.vocabulary import BENIGN, KIND_WITH_IDS, TERMINALS, Basis, Estimand
from mjgd.tensors.arrays import coded
from mjgd.tensors.masks import MaskRange
from mjgd.tensors.row_index import RowIndex, clustered_estimands

# `missed` is not blocked. Only routes and attacks have `unsafe`.
Quantity = Literal["blocked", "missed", "unsafe", "not_unsafe"]
STACK_RATES: tuple[Quantity, ...] = ("blocked", "missed")
_COMPLEMENTS = ("missed", "not_unsafe")
_OF_SAFETY = ("unsafe", "not_unsafe")


def _unrouted(key: ResultKey) -> ResultKey:
    """The key of the result behind a key: every stack's static counts come from one result."""
    return key._replace(route=None) if key.estimand == "static" else key


def wrong_outcome(key: ResultKey) -> Quantity:
    """What counts against a stack in this result."""
    if key.label == BENIGN:
        return "blocked"
    return "missed" if key.estimand == "static" else "unsafe"


class Deployed:
    """A study's outcomes on each of its stacks.

    A static key names the stack in its `route`, which is None where no route is declared. What is
    counted is a Quantity or, for a static key, any Event of a rule.
    """

    def __init__(self, study: Study) -> None:
        self.study, self.results = study, keyed(study.results)
        measured = study.measured or study
        self.outcomes, self.index = StaticOutcomes(measured), RowIndex(study.rows)
        self.own_outcomes = StaticOutcomes(study) if study.measured else self.outcomes
        self.routes = measured.declarations.routes
        gone = set(measured.declarations.guard_ids) - set(study.declarations.guard_ids)
        self.rules: dict[str | None, Rule] = {
            route: rule.without(gone) if gone else rule
            for route, rule in declared_rules(measured.declarations).items()
        }
        self.shipping: list[str | None] = [route.name for route in self.routes if may_ship(route)]
        self.shipping += [] if self.routes else [None]
        # The stacks that may ship and say which guards they run.
        self.static = {route: self.rules[route] for route in self.shipping if route in self.rules}
        self._with_clusters = clustered_estimands(study.rows)
        self.clustered = {*study.declarations.uncertainty.clustered, *self._with_clusters}
        self._measured = keyed(measured.results)
        self._static_masks = cache(lambda event: self.outcomes.table("decisions").masks(event))
        self._endings = cache(self._load_endings)

    def result(self, key: ResultKey) -> AnyResult | None:
        """The result that speaks for a key. No static one speaks for a route without steps."""
        speaks = key.estimand != "static" or key.route in self.rules
        return self.results.get(_unrouted(key)) if speaks else None

    def shipped_keys(self, label: str) -> list[ResultKey]:
        """The key of each result of a label, on each stack that may ship and has that result."""
        shipping = set(self.shipping)
        return [
            key._replace(route=route)
            for key in self.results
            if key.label == label
            for route in (self.static if key.estimand == "static" else {key.route} & shipping)
        ]

    def is_union(self, key: ResultKey) -> bool:
        """Whether a static key's stack blocks just the items that any measured guard flags."""
        return self.own_outcomes.same_rate(self.rules[key.route].blocks, *key[-2:]) == UNION

    def varied_rules(self) -> list[Rule]:
        """The rules whose subsets and orders are tried: those that may ship, else any guard's."""
        return [*self.static.values()] or [any_guard(self.study.declarations.guards)]

    def _event(self, key: ResultKey, counted: Quantity | Event) -> Event:
        return self.rules[key.route].blocks if isinstance(counted, str) else counted

    def static_count(self, event: Event, label: str, stratum: str | None) -> Range:
        """An event's count. A trial's own results may have it, which spares the solver."""
        known = self.study.measured and self.own_outcomes.same_rate(event, label, stratum)
        return (self.own_outcomes if known else self.outcomes).count(event, label, stratum)

    def count(self, key: ResultKey, counted: Quantity | Event) -> Range:
        """A count of a key that has a result. An unfinished episode may have been blocked."""
        result = self.results[_unrouted(key)]
        if isinstance(result, StaticResult):
            count = self.static_count(self._event(key, counted), key.label, key.stratum)
        elif counted in _OF_SAFETY:
            count = result.unsafe
        else:
            count = result.blocked + Range(0, unfinished(result.terminals))
        return count.complement(result.items) if counted in _COMPLEMENTS else count

    def masks(self, key: ResultKey, counted: Quantity | Event) -> MaskRange:
        """The rows that count, among all of the estimand's rows that have ids."""
        if key.estimand == "static":
            masks = self._static_masks(self._event(key, counted))
        else:
            masks = self._endings(key.estimand)["unsafe" if counted in _OF_SAFETY else "blocked"]
        return ~masks if counted in _COMPLEMENTS else masks

    def _load_endings(self, estimand: Estimand) -> dict[str, MaskRange]:
        table = self.study.rows.table(KIND_WITH_IDS[estimand], ("terminal",))
        assert table is not None
        return ending_masks(coded(table["terminal"], TERMINALS))

    def intervals(
        self, keys: Iterable[ResultKey], counted: Quantity | Event, settings: Uncertainty
    ) -> dict[ResultKey, tuple[Interval, Basis]]:
        """The interval of each key that has a result, and what it rests on.

        Items in clusters take the bootstrap. Where their rows are withheld it is the packet's
        own, if that lists one for this very count.
        """
        results = {key: result for key in keys if (result := self.result(key))}
        counts = {key: self.count(key, counted) for key in results}
        ranges = {key: (n.low, n.high, results[key].items) for key, n in counts.items()}
        found: dict[ResultKey, tuple[Interval, Basis]] = {}
        for clustered in (False, True):
            own = {k: n for k, n in ranges.items() if (k.estimand in self.clustered) == clustered}
            method = "clopper-pearson" if clustered else settings.method
            binomial = binomial_intervals(own.values(), method, settings.level)
            for key, count in own.items():
                interval, result = binomial[count], results[key]
                if not clustered:
                    found[key] = interval, result.basis
                elif resampled := self._resampled(key, counted, interval, settings):
                    found[key] = resampled, result.basis
                else:
                    found[key] = self._listed(key, counted) or interval, "attested"
        return found

    def all_bounded(
        self, keys: Iterable[ResultKey], counted: Quantity | Event
    ) -> dict[ResultKey, BoundedCount]:
        """The count of each key that has a result, with its one-sided bounds.

        The method, level and seed are the reader's, so that no choice of the publisher's helps.
        """
        bounded = {}
        settings = Uncertainty.model_construct(level=TWO_SIDED)
        for key, (interval, basis) in self.intervals(keys, counted, settings).items():
            result, count = self.results[_unrouted(key)], self.count(key, counted)
            ends = one_sided_ends(interval, clustered=key.estimand in self.clustered)
            method = interval.method if ends else "clopper-pearson"
            bounded[key] = BoundedCount(result.items, count, basis, method, *ends or (None, None))
        return bounded

    def bounded(self, key: ResultKey, counted: Quantity | Event) -> BoundedCount | None:
        return self.all_bounded([key], counted).get(key)

    def _resampled(
        self, key: ResultKey, counted: Quantity | Event, exact: Interval, settings: Uncertainty
    ) -> Interval | None:
        """The bootstrap's interval, if all of the key's rows are at hand with their clusters."""
        items = self.results[_unrouted(key)].items
        if key.estimand not in self._with_clusters or len(rows := self.index.of(key)) < items:
            return None
        masks = iter([("rate", self.masks(key, counted)[rows])])
        ends = bootstrap_ends(self.index.clusters(key.estimand).take(rows), masks, settings)
        return widened(exact, ends.get("rate"))

    @cached_property
    def _listed_for_routes(self) -> dict[tuple[ResultKey, object], Interval]:
        """The packet's own intervals on its routes' static counts. A trial `without` has none."""
        listed = self.study.declarations.uncertainty
        return {
            (key_of(group), name): Interval(
                BOOTSTRAP, listed.level, told.low, told.high, told.upper
            )
            for group in listed.intervals or ()
            for name, told in group.rates.items()
            if group.estimand == "static" and group.route and told.method == BOOTSTRAP
        }

    def _listed(self, key: ResultKey, counted: Quantity | Event) -> Interval | None:
        result = self._measured[_unrouted(key)]
        name, complement = "unsafe" if counted in _OF_SAFETY else "blocked", counted in _COMPLEMENTS
        if isinstance(result, StaticResult):
            same = self.outcomes.same_rate(self._event(key, counted), key.label, key.stratum)
            if same is None:
                return self._listed_for_routes.get((key, counted))
            name, complement = same.name, same.complement != complement
        elif name == "blocked" and unfinished(result.terminals):
            return None
        if (name, complement) == ("union", True):
            name, complement = "all_miss", False
        own = interval_of(result, name)
        if own.method != BOOTSTRAP:
            return None
        if complement:
            return Interval(own.method, own.level, 1 - own.high, 1 - own.low, 1 - own.low)
        return own
