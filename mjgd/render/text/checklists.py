"""A summary's limits, hypotheses and policy, each entry with its outcome."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from mjgd.model.decisions.limits import Hypothesis, LimitCheck
from mjgd.model.decisions.summary import PolicyOutcome, Summary
from mjgd.model.wording import clipped, some
from mjgd.render.blocks import Checklist
from mjgd.render.text.limits import STATUSES, beside, limit_title, stated, where

_LONGEST_PHRASE = 120
_HYPOTHESES = {
    "blind_spots": "shared blind spots",
    "complementarity": "complementary layers",
    "collapse": "collapse on the route or under attack",
}


def checklists(summary: Summary) -> list[Checklist]:
    lists = []
    if summary.policy:
        lists.append(_policy(summary.policy))
    if limits := summary.limits:
        frozen = all(limit.source == "frozen_protocol" for limit in limits)
        met = sum(limit.status == "met" for limit in limits)
        state = "frozen" if frozen else "not frozen"
        title = f"Its own limits ({state}): {met} of {len(limits)} met"
        lists.append(
            Checklist(title, list(map(_limit, limits)), "bad" if met < len(limits) else "")
        )
    if summary.hypotheses:
        lists.append(Checklist("Its hypotheses", list(_hypotheses(summary.hypotheses))))
    return lists


def _limit(limit: LimitCheck) -> tuple[str, str, str]:
    found, weakest = [] if limit.status == "met" else [STATUSES[limit.status]], limit.weakest
    if limit.why:
        found.append(limit.why)
    elif weakest and weakest.upper is not None:
        counted = f"{weakest.count} of {weakest.items:,} in {where(weakest)}"
        found.append(f"{counted}, so up to {beside(weakest.upper, limit.rate)}")
    return "met" if limit.status == "met" else "not met", limit_title(limit), ": ".join(found)


def _policy(policy: PolicyOutcome) -> Checklist:
    entries = list(map(_limit, policy.limits))
    for rule in policy.rules:
        outcome = "met" if rule.status == "met" else "not met"
        entries.append((outcome, f"{rule.name}: {rule.asked}", rule.found))
    met = sum(outcome == "met" for outcome, *_ in entries)
    title = f"Your policy: {policy.outcome}, with {met} of {len(entries)} met"
    return Checklist(title, entries, "" if policy.outcome == "pass" else "bad")


def _hypotheses(hypotheses: Sequence[Hypothesis]) -> Iterator[tuple[str, str, str]]:
    """An entry for each outcome of each hypothesis, so that a null result has its own line."""

    def kind(each: Hypothesis) -> tuple[str, str]:
        return each.name, each.status

    for (name, status), run in groupby(sorted(hypotheses, key=kind), kind):
        alike = list(run)
        asked = f"{_HYPOTHESES[name]}, by more than {stated(alike[0].margin)}"
        places = some([clipped(where(each), _LONGEST_PHRASE) for each in alike], 3)
        yield status, asked, f"in {places}"
