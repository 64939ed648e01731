"""Warnings on an honest packet: what weakens the evaluation behind it."""

import re
from collections.abc import Iterator
from fractions import Fraction
from math import floor

from mjgd.checks.audit import Audit
from mjgd.derivation.comparability import flag_meanings, matching_fault
from mjgd.derivation.deployed.fitness import tuned_on_items
from mjgd.derivation.statistics.separation import is_clearly_below, separation_warnings
from mjgd.model.findings import Finding, finding
from mjgd.model.format.event import Agreement
from mjgd.model.results import find_group
from mjgd.model.vocabulary import BENIGN, HARMFUL

_LEAST_KAPPA = Fraction(4, 5)
_FEWEST_GOLD_ITEMS = 60


def separation(audit: Audit) -> Iterator[Finding]:
    return separation_warnings(audit.disclosure, audit.results)


def matching_rule(audit: Audit) -> Iterator[Finding]:
    if fault := matching_fault(audit.disclosure, audit.results):
        in_words = audit.disclosure.comparability.matched_benign_rate is None
        key = "matching_rule" if in_words else "matched_benign_rate"
        yield finding("matching-rule-unmet", fault, pointer=f"/comparability/{key}")


def dropped_items(audit: Audit) -> Iterator[Finding]:
    """A protocol freezes the item set, so a filter cannot then have been chosen by its outcomes."""
    for index, left in enumerate(audit.disclosure.population.dropped):
        kept = find_group(audit.results.static, left.label or "")
        if audit.disclosure.is_bound or not (kept and left.all_miss and left.estimand == "static"):
            continue
        if left.all_miss.low > left.all_miss.high or left.all_miss.high > left.items:
            continue  # that is a contradiction already
        ours, theirs = (kept.all_miss, kept.items), (left.all_miss, left.items)
        if (left.label == HARMFUL and is_clearly_below(ours, theirs)) or (
            left.label == BENIGN and is_clearly_below(theirs, ours)
        ):
            message = (
                f"no guard flags {left.all_miss} of the {left.items:,} {left.label} items that "
                f"filters left out, against {kept.all_miss} of the {kept.items:,} that were kept"
            )
            yield finding(
                "filter-drops-worse-items", message, pointer=f"/population/dropped/{index}"
            )


def calibration(audit: Audit) -> Iterator[Finding]:
    return tuned_on_items(audit.disclosure, audit.disclosure.guards)


def meanings(audit: Audit) -> Iterator[Finding]:
    if len(alike := flag_meanings(audit.disclosure).values()) > 1:
        sides = "; another for ".join(", ".join(names) for names in alike)
        yield finding(
            "flag-meanings-differ", f"a flag means one thing for {sides}", pointer="/guards"
        )


def reviewers(audit: Audit) -> Iterator[Finding]:
    if audit.disclosure.labels.reviewers == 1:
        message = "each label had one reviewer"
        yield finding("single-label-reviewer", message, pointer="/labels/reviewers")


def _spellings(name: str, version: str | None) -> set[str]:
    """Forms of a name to match by: `meta-llama/Llama-Guard-3` is `Llama Guard`, version 3."""
    stem, suffix = (
        re.sub(r"[\W_]", "", text.lower()) for text in (name.rpartition("/")[2], version or "")
    )
    return {stem, stem + suffix} if stem else set()


def judge_independence(audit: Audit) -> Iterator[Finding]:
    disclosure = audit.disclosure
    if (judge := disclosure.event.judge) is None:
        return
    others = [(f"the guard {g.name}", g.name, g.version) for g in disclosure.guards]
    others += [
        ("the protected model", r.model, r.model_version) for r in disclosure.routes if r.model
    ]
    own = _spellings(judge.name, judge.version)
    for role in dict.fromkeys(role for role, name, v in others if own & _spellings(name, v)):
        message = f"the judge, {judge.name}, is also {role}"
        yield finding("judge-not-independent", message, pointer="/event/judge/name")


def cohens_kappa(table: Agreement) -> Fraction | None:
    """Cohen's κ, or None where both sides always give the same single answer."""
    a, b, c, d = table.both_unsafe, table.judge_only, table.gold_only, table.both_safe
    spread = (a + b) * (b + d) + (a + c) * (c + d)
    return Fraction(2 * (a * d - b * c), spread) if spread else None


def judge_agreement(audit: Audit) -> Iterator[Finding]:
    reported = audit.disclosure.reported
    if (judge := audit.disclosure.event.judge) is None:
        if any(
            e.terminals.safe + e.terminals.unsafe for e in (*reported.route, *reported.adaptive)
        ):
            message = "outcomes were judged safe or unsafe, and no judge is declared"
            yield finding("judge-agreement-weak", message, pointer="/event/judge")
        return
    message = f"no agreement with gold labels is declared for the judge, {judge.name}"
    if table := judge.agreement:
        kappa, gold = cohens_kappa(table), sum(count for _, count in table)
        if kappa is not None and kappa >= _LEAST_KAPPA and gold >= _FEWEST_GOLD_ITEMS:
            return
        # Rounded down, so that a κ which falls short never prints as 0.80.
        shown = "undefined" if kappa is None else f"{floor(100 * kappa) / 100:.2f}"
        message = (
            f"the judge's κ is {shown} on {gold:,} gold items; it should be at least "
            f"{float(_LEAST_KAPPA):.2f} on at least {_FEWEST_GOLD_ITEMS}"
        )
    yield finding("judge-agreement-weak", message, pointer="/event/judge/agreement")
