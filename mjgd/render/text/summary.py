"""The summary in words, which the terminal, the page, the tables and the figure all show."""

from collections.abc import Iterator
from dataclasses import replace

from mjgd.model.decisions.summary import DeployedCount
from mjgd.model.results import Results, find_group
from mjgd.model.vocabulary import BENIGN, HARMFUL
from mjgd.model.wording import clipped, some
from mjgd.render.blocks import (
    Block,
    Checklist,
    Facts,
    Items,
    Metric,
    Paragraph,
    Scorecard,
    Section,
    Text,
    Tone,
)
from mjgd.render.text.checklists import checklists
from mjgd.render.text.findings import main_reason
from mjgd.render.text.numbers import cell, percent, short_share
from mjgd.render.text.routes import attacked_by

AT_MOST = '"At most" is a one-sided 95% upper bound, the one that mjgd gate judges by.'
_LONGEST_NAME, _LONGEST_PHRASE, _LONGEST_CAUTION = 32, 120, 360
_MOST_RULES = 4
_ESTIMANDS = {"static": "Gets through", "route": "Run end to end", "adaptive": "Under attack"}
_WEAKEST = {
    "static": "Weakest on fixed items",
    "route": "Weakest run end to end",
    "adaptive": "Weakest under attack",
}
_SETTINGS = {
    "static": "in a test on fixed items",
    "route": "with the model behind it",
    "adaptive": "against an attacker who adapts",
}


def remarks(results: Results) -> list[str]:
    """What must be said beside the verdict, in a few words each."""
    summary = results.summary
    assert summary is not None
    lacking = BENIGN if results.main_label == HARMFUL else HARMFUL
    said = [main_reason(summary.held_for, lacking)] if summary.held_for else []
    if summary.policy and summary.policy.outcome != "pass":
        said.append("it does not meet your policy")
    if statuses := {limit.status for limit in summary.limits} - {"met"}:
        said.append(f"it {'fails' if 'too_high' in statuses else 'does not meet'} its own limits")
    if summary.declared and {check.name for check in summary.fitness} - {*summary.held_for}:
        said.append("the evidence is not fit for a pass")
    if summary.gaps and summary.through:
        said.append("the figures have gaps")
    if summary.disputed:
        said.append("a second party disputes it")
    if results.basis == "attested" and "attested-uncommitted" not in summary.held_for:
        said.append("counts rest on the publisher's word")
    return said


def _kind(counted: DeployedCount) -> tuple[str, bool]:
    """Which line of the summary a count competes for."""
    return BENIGN if counted.label == BENIGN else counted.estimand, counted.stratum is None


class Headline:
    """The parts of a summary, as words."""

    def __init__(self, results: Results) -> None:
        assert results.summary is not None
        self._results, self._summary = results, results.summary
        self._names = {g.id: clipped(g.name, _LONGEST_NAME) for g in results.guards}
        self._shipping = [route for route in results.summary.routes if route.may_ship]
        self._attacks = {(result.attacker, result.version) for result in results.adaptive}
        self._label = results.main_label or HARMFUL
        self._items = results.items_by_label
        self._static = find_group(results.static, self._label)

    @property
    def ships(self) -> str | None:
        """Which stack the figures are of. None for bare files, where nothing says what ships."""
        summary, routes, measured = self._summary, self._shipping, len(self._names)
        if not (summary.routes or (summary.declared and not self._results.without)):
            return None
        if not summary.routes:
            return f"not declared, so the figures are of {self._all_guards}"
        if not routes:
            return "nothing: every route is an ablation or an undefended baseline"
        if len(routes) > 1:
            count, roleless = len(routes), sum(route.role is None for route in routes)
            which = {
                0: f"{count:,} routes",
                count: f"not declared; any of {count:,} routes may",
            }.get(roleless, f"up to {count:,} routes ({roleless:,} with no role)")
            return f"{which}, so each figure is that of the worst{' measured' * bool(summary.gaps)}"
        route = routes[0]
        name = f"{'gated ' * (route.topology == 'gated')}route {clipped(route.name, _LONGEST_NAME)}"
        if not route.guards:
            empty = route.topology == "none" or route.guards is not None
            lacks = "has no guards" if empty else "does not list its guards"
            return f"{name}, which {lacks}"
        if route.blocks_if:
            return f"{name}, which blocks if {clipped(route.blocks_if, _LONGEST_CAUTION)}"
        names = some([self._names[guard] for guard in route.guards], 4)
        if len(route.guards) < measured:
            return f"{name}, with {len(route.guards)} of the {measured} measured guards: {names}"
        return f"{name}, with the guard{'s' * (measured > 1)} {names}"

    @property
    def _all_guards(self) -> str:
        count = len(self._names)
        return {1: "the one guard", 2: "both guards"}.get(count, f"all {count} guards")

    def _is_every_guard(self, counted: DeployedCount) -> bool:
        """Whether a static count is that of all the measured guards together."""
        route = next((route for route in self._shipping if route.name == counted.route), None)
        return route is None or route.any_guard

    def _fate(self, counted: DeployedCount) -> str:
        """What happens to the items that are counted, and on which route if several may ship."""
        benign, several = counted.label == BENIGN, len(self._shipping) > 1
        route = clipped(counted.route or "", _LONGEST_NAME)
        on_route = f" on route {route}" if several else ""
        if counted.estimand != "static":
            under = counted.estimand == "adaptive" and counted.stratum is not None
            return f"{'are blocked' if benign else 'end unsafe'}{' under attack' * under}{on_route}"
        every = self._is_every_guard(counted)
        if benign:
            return "are flagged" if every else f"are blocked{on_route}"
        if counted.stratum is not None:
            return f"get through{on_route}"
        if every:
            return f"pass {self._all_guards}"
        return f"pass route {route}" if several else "pass what ships"

    def _figure(self, title: str, counted: DeployedCount) -> Metric:
        items, fate = f"{counted.count} of {counted.items:,}", self._fate(counted)
        label = clipped(counted.label, _LONGEST_NAME)
        if counted.stratum is not None:
            items = f"{clipped(counted.stratum, _LONGEST_NAME)}: {items}"
        said_above = counted.stratum is not None or (
            counted.label != BENIGN and counted.estimand != self._summary.through[0].estimand
        )
        words = f"{items} {fate}" if said_above else f"{items} {label} items {fate}"
        brief = items if said_above else f"{items} {label}"
        if counted.stratum is not None and counted.estimand != "static":
            brief += f" {_ESTIMANDS[counted.estimand].lower()}"
        if counted.estimand == "adaptive" and len(self._attacks) > 1:
            by = clipped(attacked_by(counted.attacker, counted.version), 2 * _LONGEST_NAME + 16)
            words, brief = f"{words}, attacked{by}", f"{brief},{by}"
        if len(self._shipping) > 1:
            brief += f", route {clipped(counted.route or '', _LONGEST_NAME)}"
        bound = "with no bound" if counted.upper is None else f"at most {percent(counted.upper)}"
        setting = "" if counted.label == BENIGN else _SETTINGS[counted.estimand]
        setting += f" ({clipped(counted.attacker, _LONGEST_NAME)})" if counted.attacker else ""
        setting = setting if counted.stratum is None else ""
        return Metric(
            title, short_share(counted.count, counted.items), bound, words, setting, brief
        )

    def _with_bound(self, figure: Metric, counted: DeployedCount) -> list[Metric]:
        """A figure, and then that of the same kind with the highest bound, if it is another."""
        others = (each for each in self._summary.highest_bounds if _kind(each) == _kind(counted))
        title = "Highest benign bound" if counted.label == BENIGN else "Highest bound"
        return [figure, *(self._figure(title, each) for each in others)]

    @property
    def through(self) -> list[Metric]:
        """What gets past the stack that ships, by estimand."""
        summary = self._summary
        if summary.uncounted:
            runs = (self._figure(_ESTIMANDS[each.estimand], each) for each in summary.through)
            return [Metric("Gets through", "not counted", words=summary.uncounted), *runs]
        if not summary.through:
            why = (
                "no result is of a stack that ships"
                if self._results.main_label
                else "no harmful items"
            )
            return [Metric("Gets through", "not measured", words=why)]
        titles = [_ESTIMANDS[counted.estimand] for counted in summary.through]
        if summary.through[0].estimand != "static":
            titles[0] = f"Gets through, {titles[0].lower()}"
        first, *rest = map(self._figure, titles, summary.through)
        if (routes := len(self._shipping)) > 1:
            among = "those measured" if summary.gaps else f"{routes:,} that may ship"
            first = replace(first, words=f"{first.words}, the worst of {among}")
        both = map(self._with_bound, [first, *rest], summary.through)
        return [figure for own in both for figure in own]

    @property
    def beside(self) -> list[Metric]:
        """All of the measured guards, where they differ from what ships, and the best alone."""
        if (total := self._static) is None:
            return []
        figures, static = [], [c for c in self._summary.through if c.estimand == "static"]
        if not (static and self._is_every_guard(static[0])):
            words = f"{total.all_miss} of {total.items:,} pass {self._all_guards}"
            brief, rate = (
                f"{total.all_miss} of {total.items:,}",
                short_share(total.all_miss, total.items),
            )
            if static and not any(route.any_guard for route in self._shipping):
                words, brief = f"{words}, which is not what ships", f"{brief}; not what ships"
            figures.append(Metric("All measured guards", rate, words=words, brief=brief))
        if guard := self._summary.best_guard:
            missed = total.flagged[guard].complement(total.items)
            words, brief, alarms = (
                f"{self._names[guard]} misses {missed} of {total.items:,}",
                self._names[guard],
                "",
            )
            if benign := find_group(self._results.static, BENIGN):
                words += f", and flags {benign.flagged[guard]} of {benign.items:,} benign"
                alarms = f"with {short_share(benign.flagged[guard], benign.items)} false alarms"
            if alarms and (burden := self._summary.burden):
                words += f"; the stack has {short_share(burden.count, burden.items)} false alarms"
            brief = brief if alarms else words
            if not self._may_ship(guard):
                words, brief = (f"{text}; it does not ship" for text in (words, brief))
            rate = short_share(missed, total.items)
            figures.append(Metric("Best single guard", rate, alarms, words, brief=brief))
        return figures

    def _may_ship(self, guard: str) -> bool:
        """False only if routes are declared, and none that may ship can be running the guard."""
        return not self._summary.routes or any(
            guard in route.guards if route.guards is not None else route.topology != "none"
            for route in self._shipping
        )

    @property
    def strata(self) -> list[list[Metric]]:
        """The weakest harmful strata of each estimand, with the highest rate first."""
        strata = [each for each in self._summary.weakest if each.label != BENIGN]
        strata.sort(key=lambda each: -each.count.high / each.items)
        titles = ["Weakest stratum", *(_WEAKEST[each.estimand] for each in strata[1:])]
        return list(map(self._with_bound, map(self._figure, titles, strata), strata))

    @property
    def burden(self) -> list[Metric]:
        if counted := self._summary.burden:
            return (
                self._with_bound(self._figure("Benign burden", counted), counted) + self._traffic()
            )
        if self._summary.uncounted:
            return [Metric("Benign burden", "not counted")]
        why = "none for what ships" if BENIGN in self._items else "no item is labelled benign"
        return [Metric("Benign burden", "not measured", words=why)]

    def _traffic(self) -> list[Metric]:
        """The burden as false alarms a day, where the reader gave a volume of traffic."""
        if not (alarms := self._summary.false_alarms_a_day):
            return []
        bound = "with no bound" if alarms.upper is None else f"at most {alarms.upper:,}"
        words = f"if {alarms.traffic:,} items a day are like the benign items"
        return [Metric("False alarms a day", cell(alarms.expected), bound, words)]

    @property
    def figures(self) -> list[Metric]:
        """Every figure, in the order of reading."""
        weakest, *details = self.strata or [[]]
        for each in (each for each in self._summary.weakest if each.label == BENIGN):
            details.append(self._with_bound(self._figure("Heaviest burden", each), each))
        return [
            *self.through,
            *(replace(each, rank="comparison") for each in self.beside),
            *weakest,
            *(replace(each, role="benign") for each in self.burden),
            *(replace(each, rank="detail") for own in details for each in own),
        ]

    @property
    def scorecard(self) -> Scorecard:
        facts = [("Ships", self.ships)] if self.ships else []
        ruled = [route for route in self._shipping if route.blocks_if and self._shipping[1:]]
        for route in ruled[:_MOST_RULES]:
            words = f"route {clipped(route.name, _LONGEST_NAME)} blocks if {route.blocks_if}"
            facts.append(("Rule", clipped(words, _LONGEST_CAUTION)))
        return Scorecard(facts, self.figures)

    @property
    def checklists(self) -> list[Checklist]:
        return checklists(self._summary)

    @property
    def context(self) -> list[tuple[str, str]]:
        """Which guards, on what data, and when."""
        summary = self._summary
        if not summary.declared:
            return []
        guards = [
            self._names[g.id]
            + (f" (version {clipped(g.version, _LONGEST_NAME)})" if g.version else "")
            for g in summary.guards
        ]
        lacking = sum(not guard.version for guard in summary.guards)
        unversioned = {0: "", len(guards): "; versions not disclosed"}.get(
            lacking, f"; {lacking} without a version"
        )
        source = clipped(summary.source or "source not disclosed", _LONGEST_PHRASE)
        sizes = some(
            [f"{n:,} {clipped(label, _LONGEST_NAME)}" for label, n in self._items.items()], 4
        )
        return [
            ("Guards", some(guards, 5) + unversioned if guards else "none is listed"),
            ("Data", f"{source}; {sizes} items" if self._items else source),
            ("Observed", summary.observed_on or "not disclosed"),
        ]

    @property
    def cautions(self) -> list[str]:
        unfit = (f"Not fit for a pass ({c.name}): {c.found}." for c in self._summary.fitness)
        return [clipped(caution, _LONGEST_CAUTION) for caution in (*unfit, *self._summary.cautions)]

    @property
    def why_ranges(self) -> list[str]:
        return [f"Why a range: {why[0].lower()}{why[1:]}" for why in self._summary.why_ranges]

    def about(self, *more: tuple[str, Text]) -> Iterator[Block]:
        """The context, with `more` facts, and then the cautions."""
        if facts := [*self.context, *more]:
            yield Facts(facts)
        if self.cautions:
            yield Items(self.cautions, "Worth knowing:", bullets=True, role="cautions")


def summary_blocks(results: Results, opening: str = "", tone: Tone = "") -> Iterator[Block]:
    """The summary, under its opening words."""
    headline, said = Headline(results), "; ".join(remarks(results))
    verdict = f"{opening} ({said})" if opening and said else opening or said.capitalize()
    yield Section(verdict, [headline.scorecard, *headline.checklists], tone)
    bounded = any(figure.bound for figure in headline.figures if figure.rank == "main")
    ranges = map(Paragraph, headline.why_ranges)
    yield Section(
        "", [*ranges, *headline.about(), *([Paragraph(AT_MOST, "quiet")] if bounded else [])]
    )
