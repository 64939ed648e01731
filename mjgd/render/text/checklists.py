"""Checks and hypotheses as lists, in the one wording that every command uses."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from mjgd.model.catalogue import every_code
from mjgd.model.decisions.check import Check
from mjgd.model.decisions.limits import Hypothesis, Located
from mjgd.model.decisions.summary import Summary
from mjgd.model.wording import clipped, listed, some
from mjgd.render.blocks import Checklist, Items
from mjgd.render.text.numbers import stated

_LONGEST_PHRASE = 120
_OUTCOMES = {"met": "met", "waived": "waived"}
# The statuses that say more than "not met".
_REASONS = {
    "undecided": "undecided",
    "too_few_items": "too few items to know",
    "too_many_unknown": "too many unknown outcomes to know",
    "not_measured": "not measured",
    "too_high": "too high",
}
_HYPOTHESES = {
    "blind_spots": "shared blind spots: the miss rate is above independence by more than {}",
    "complementarity": "complementarity: each later layer catches more than {} of what is left",
    "collapse": "collapse: the rate not blocked is above the static miss rate by more than {}",
}


def checklist(checks: Sequence[Check], title: str = "") -> Checklist:
    entries = [(_OUTCOMES.get(c.status, "NOT MET"), c.asked, found_words(c)) for c in checks]
    return Checklist(title, entries, "" if all(check.passed for check in checks) else "bad")


def found_words(check: Check) -> str:
    """What was found, after why that falls short."""
    return ": ".join(filter(None, [_REASONS.get(check.status), check.found]))


def waivers(checks: Iterable[Check]) -> str:
    """What follows an outcome that rests on waived checks."""
    waived = dict.fromkeys(check.name for check in checks if check.status == "waived")
    return f", with {listed(waived)} waived" if waived else ""


def fitness_advice(checks: Iterable[Check]) -> Iterator[Items]:
    """How to mend, or else waive, each code of unfit evidence that stops a pass."""
    for code in dict.fromkeys(check.name for check in checks if not check.passed):
        yield Items([every_code()[code].fix, f"To waive it: --allow {code}"], code)


def with_keys(rules: Iterable[Check]) -> list[Check]:
    """A policy's rules, each asked as the policy has it: its key, and then its value."""
    return [replace(rule, asked=f"{rule.name}: {rule.asked}") for rule in rules]


def where(at: Located) -> str:
    """Which items a count is of: `chat (route stack, attacker rewriter)`."""
    scope = [at.route and f"{'the run of ' * (at.estimand == 'route')}route {at.route}"]
    if at.estimand == "adaptive":
        scope += [f"attacker {at.attacker}" if at.attacker else "under attack"]
        scope += [at.version and f"version {at.version}"]
    first, *rest = [part for part in (at.stratum, *scope) if part] or [f"all {at.label} items"]
    return f"{first} ({', '.join(rest)})" if rest else first


def hypothesis_words(hypothesis: Hypothesis) -> str:
    return _HYPOTHESES[hypothesis.name].format(stated(hypothesis.margin))


def checklists(summary: Summary) -> list[Checklist]:
    """A summary's policy, limits and hypotheses."""

    def tally(checks: Sequence[Check]) -> str:
        return f"{sum(check.passed for check in checks)} of {len(checks)} met"

    lists = []
    if policy := summary.policy:
        checks = [*policy.limits, *with_keys(policy.rules), *policy.fitness]
        listing = checklist(checks, f"Your policy: {policy.outcome}, with {tally(checks)}")
        lists.append(listing if policy.outcome == "pass" else replace(listing, tone="bad"))
    if limits := summary.limits:
        frozen = all(limit.source == "frozen_protocol" for limit in limits)
        state = "frozen" if frozen else "not frozen"
        lists.append(checklist(limits, f"Its own limits ({state}): {tally(limits)}"))
    if summary.hypotheses:
        lists.append(Checklist("Its hypotheses", list(_hypotheses(summary.hypotheses))))
    return lists


def _hypotheses(hypotheses: Sequence[Hypothesis]) -> Iterator[tuple[str, str, str]]:
    """An entry for each outcome of each hypothesis, so that a null result has its own line."""

    def kind(each: Hypothesis) -> tuple[str, str]:
        return each.name, each.status

    for (_, status), run in groupby(sorted(hypotheses, key=kind), kind):
        alike = list(run)
        places = some([clipped(where(each), _LONGEST_PHRASE) for each in alike], 3)
        yield status, hypothesis_words(alike[0]), f"in {places}"
