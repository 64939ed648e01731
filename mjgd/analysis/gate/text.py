"""The answers of `gate` and `plan`, for a person."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from mjgd.analysis.gate.result import Gate, Plan, SeveralGates, Unchecked
from mjgd.derivation.deployed.calibration import BY_CUT
from mjgd.model.decisions.check import Check
from mjgd.model.decisions.limits import Hypothesis, LimitCheck, RateCheck
from mjgd.model.wording import listed
from mjgd.render.blocks import (
    Block,
    Checklist,
    Items,
    Paragraph,
    Section,
    Table,
    note_items,
    strong,
)
from mjgd.render.ci import CiResult, not_checked
from mjgd.render.text.checklists import (
    checklist,
    fitness_advice,
    hypothesis_words,
    waivers,
    where,
    with_keys,
)
from mjgd.render.text.findings import grave_finding_blocks, tone_of
from mjgd.render.text.numbers import beside, cell, percent, stated

_ROWS_SHOWN = 20
_GAPS_SHOWN = 5
_SOURCES = {
    "frozen_protocol": ", from the frozen protocol",
    "protocol": ", from the protocol, not frozen",
}


def gate_blocks(gate: Gate) -> Iterator[Block]:
    """The outcome with every check, and then each limit's strata, the hypotheses and findings."""
    validation = gate.validation
    stopped = not all(check.passed for check in gate.holds)
    yield _outcome(gate, [*_asked(gate), *gate.fitness] if stopped else _checks(gate))
    yield from fitness_advice(gate.fitness)
    for limit in gate.limits:
        yield from _details(limit)
    for _, run in groupby(sorted(gate.hypotheses, key=lambda h: h.name), lambda h: h.name):
        yield _hypothesis(list(run))
    if stopped:
        yield from grave_finding_blocks(validation)
    warnings = dict.fromkeys(f.code for f in validation.findings if f.severity == "warning")
    if warnings and gate.outcome != "invalid":
        yield Paragraph(f"`mjgd validate` explains these findings: {', '.join(warnings)}.")


def several_gates_blocks(gates: SeveralGates) -> Iterator[Block]:
    """Each packet against each rule, in the order given."""
    for gate in gates.packets:
        if isinstance(gate, Unchecked):
            yield Items([gate.error.replace("\n", " ")], f"{gate.path}: not checked", "bad")
        else:
            yield _outcome(gate, _checks(gate), gate.notes)
    passed = sum(gate.passed for gate in gates.packets)
    yield Paragraph(strong(f"{passed:,} of {len(gates.packets):,} packets pass."))


def ci_result(gate: Gate | Unchecked) -> CiResult:
    if isinstance(gate, Unchecked):
        return not_checked(gate.path, gate.error)
    checks = _checks(gate)
    outcome = gate.outcome + waivers(checks) * gate.passed
    if gate.passed and gate.validation.basis == "attested":
        outcome += ", on counts that rest on the publisher's word"
    notes = [*_not_judged(gate), *gate.notes]
    path = gate.validation.path
    return CiResult(path, "passed" if gate.passed else "failed", outcome, checks, notes=notes)


def _asked(gate: Gate) -> list[Check]:
    """The limits, each with where it comes from, and the policy's rules."""
    limits = (
        replace(each, asked=each.asked + _SOURCES.get(each.source, "")) for each in gate.limits
    )
    return [*limits, *with_keys(gate.rules)]


def _checks(gate: Gate) -> list[Check]:
    """What was asked, and then what stands against the packet."""
    return [*_asked(gate), *gate.fitness, *gate.holds]


def _not_judged(gate: Gate) -> Iterator[str]:
    if gate.other_labels:
        others = (f"{items:,} labelled {label}" for label, items in gate.other_labels.items())
        yield f"Not judged, as they are neither harmful nor benign: {listed(others)}."
    if gate.left_out:
        yield f"Left out before counting: {'; '.join(gate.left_out)}."


def _outcome(gate: Gate, checks: Sequence[Check], notes: Sequence[str] = ()) -> Section:
    validation = gate.validation
    standing = (
        f"packet: {validation.verdict}; basis: {validation.basis}; signature: "
        f"{validation.signature}; bounds: one-sided, {stated(gate.level)}"
    )
    if gate.outcome == "invalid":
        standing = "An invalid packet never passes."
    blocks: list[Block] = [Items([*_not_judged(gate), standing])]
    blocks += [checklist(checks)] if checks else []
    title = f"{validation.path}: {gate.outcome}{waivers(checks) * gate.passed}"
    return Section(title, [*blocks, *note_items(notes)], tone_of(gate.outcome))


def _details(limit: LimitCheck) -> Iterator[Block]:
    """A limit's gaps and counts, unless its one line has them all."""
    gaps = list(dict.fromkeys(each.why for each in limit.obligations if each.why))
    if gaps and gaps != [limit.found]:
        more = _more(gaps[_GAPS_SHOWN:])
        yield Items([*gaps[:_GAPS_SHOWN], *more], f"{limit.asked}: what is not measured")
    if len(limit.strata) > 1 or (limit.strata and limit.why):
        worst_first = sorted(limit.strata, key=RateCheck.weakness, reverse=True)
        rows = [
            [
                where(each) + ", calibration items" * (counted.method == BY_CUT),
                *(each.status.replace("_", " "), f"{counted.items:,}"),
                cell(counted.count),
                "none" if counted.upper is None else beside(counted.upper, limit.rate),
            ]
            for each in worst_first[:_ROWS_SHOWN]
            if (counted := each.evidence)
        ]
        head = ["stratum", "status", "items", "count", "upper\nbound"]
        yield Table(head, rows, limit.asked, left=2, notes=_more(worst_first[_ROWS_SHOWN:]))


def _more(hidden: Sequence[object]) -> list[str]:
    return [f"and {len(hidden):,} more, which --format json lists"] if hidden else []


def _hypothesis(strata: list[Hypothesis]) -> Checklist:
    entries = []
    for each in strata:
        effect = "it cannot be bounded from this packet"
        if each.lower is not None and each.upper is not None:
            effect = " to ".join(beside(end, each.margin) for end in (each.lower, each.upper))
        found = [effect, each.guard and f"weakest layer: {each.guard}", each.why]
        entries.append((str(each.status), where(each), "; ".join(filter(None, found))))
    return Checklist(hypothesis_words(strata[0]), entries)


def plan_blocks(plan: Plan) -> Iterator[Block]:
    failures = {0: "no failure", 1: "at most 1 failure"}.get(
        plan.failures, f"at most {plan.failures:,} failures"
    )
    sentences = [
        f"The one-sided {stated(plan.level)} upper bound is then "
        f"{beside(plan.upper, plan.max_rate)}, which meets the limit of {stated(plan.max_rate)}."
    ]
    if plan.expected_rate is not None and plan.power is not None:
        sentences.append(
            f"If the true rate is {stated(plan.expected_rate)}, the chance of that is "
            f"{percent(plan.power)}. Fix the number of items beforehand: a few more can lower it."
        )
    title = f"{plan.items:,} item{'s' * (plan.items > 1)}, with {failures}"
    yield Section(title, list(map(Paragraph, sentences)))
    yield Paragraph(
        "Every stratum needs that many independent items: harmful ones for a limit on all-miss "
        "or unsafe outcomes, benign ones for a limit on the burden."
    )
