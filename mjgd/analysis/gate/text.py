"""The answers of `gate` and `plan`, for a person."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice

from mjgd.analysis.gate.result import Gate, Gates, Plan, Unchecked
from mjgd.model.decisions.limits import Hypothesis, LimitCheck, RuleCheck, StratumCheck
from mjgd.model.wording import listed
from mjgd.render.blocks import Block, Items, Paragraph, Section, Table, note_items, strong
from mjgd.render.pull_request import Decision, Line, not_checked
from mjgd.render.text.findings import finding_blocks, tone_of
from mjgd.render.text.limits import STATUSES, beside, limit_title, stated, where
from mjgd.render.text.numbers import cell, percent

_ROWS_SHOWN = 20
_GAPS_SHOWN = 5
_SOURCES = {
    "option": "",
    "policy": "",
    "frozen_protocol": " (from the frozen protocol)",
    "protocol": " (from the protocol, not frozen)",
}
_HYPOTHESES = {
    "blind_spots": "Shared blind spots: all-miss is above independence by more than {}",
    "complementarity": "Complementarity: each later layer catches more than {} of what is left",
    "collapse": "Collapse: the rate not blocked is above static all-miss by more than {}",
}


def gates_blocks(gates: Gates) -> Iterator[Block]:
    """Each packet against each rule, in the order given."""
    for gate in gates.packets:
        if isinstance(gate, Unchecked):
            yield Items([gate.error.replace("\n", " ")], f"{gate.path}: not checked", "bad")
            continue
        lines = [
            _line(limit.status == "met", f"{_title(limit)}. {_detail(limit)}".strip())
            for limit in gate.limits
        ]
        lines += _rules(gate.rules)
        grave = (found for found in gate.validation.findings if found.severity != "warning")
        for found in islice(grave, _GAPS_SHOWN):
            lines.append(_line(gate.passed, f"{found.severity} {found.code}: {found.message}"))
        yield _outcome(gate, Items(lines), *note_items(gate.notes))
    passed = sum(gate.passed for gate in gates.packets)
    yield Paragraph(strong(f"{passed:,} of {len(gates.packets):,} packets pass."))


def _detail(limit: LimitCheck) -> str:
    if limit.weakest and limit.weakest.upper is not None and limit.status != "not_measured":
        return _weakest(limit.weakest, limit.rate)
    return f"It cannot pass: {limit.why}." if limit.why else ""


def decision_of(gate: Gate | Unchecked) -> Decision:
    """A packet's outcome for a pull request, with a line for each limit, rule and grave finding."""
    if isinstance(gate, Unchecked):
        return not_checked(gate.path, gate.error)
    lines = [
        Line(
            limit_title(limit) + _SOURCES[limit.source],
            limit.status == "met",
            f"{STATUSES[limit.status].capitalize()}. {_detail(limit)}".strip(),
        )
        for limit in gate.limits
    ]
    lines += [Line(f"{r.name}: {r.asked}", r.status == "met", r.found) for r in gate.rules]
    grave = (found for found in gate.validation.findings if found.severity != "warning")
    first = {found.code: found for found in reversed(list(grave))}
    for code, found in reversed(first.items()) if gate.outcome in ("invalid", "hold") else ():
        lines.append(Line(f"no {code}", False, f"{found.message} {found.pointer or ''}".strip()))
    notes = [*_not_judged(gate), *gate.notes]
    outcome: str = gate.outcome
    if gate.passed and gate.validation.verdict == "hold":
        outcome += f", although the packet is on hold ({', '.join(reversed(first))})"
    elif gate.passed and gate.validation.basis == "attested":
        outcome += ", on counts that rest on the publisher's word"
    return Decision(gate.validation.path, outcome, gate.passed, lines, notes)


def _line(met: bool, text: str) -> str:
    return f"{'yes' if met else 'NO '}  {text}"


def _rules(rules: Sequence[RuleCheck]) -> list[str]:
    return [_line(r.status == "met", f"{r.name} ({r.asked}): {r.found}") for r in rules]


def _not_judged(gate: Gate) -> Iterator[str]:
    if gate.other_labels:
        others = (f"{items:,} labelled {label}" for label, items in gate.other_labels.items())
        yield f"Not judged, as they are neither harmful nor benign: {listed(others)}."
    if gate.left_out:
        yield f"Left out before counting: {'; '.join(gate.left_out)}."


def _outcome(gate: Gate, *more: Block) -> Section:
    validation = gate.validation
    standing = (
        f"packet: {validation.verdict}; basis: {validation.basis}; signature: "
        f"{validation.signature}; bounds: one-sided, {stated(gate.level)}"
    )
    if gate.outcome == "invalid":
        standing = "An invalid packet never passes."
    lines = Items([*_not_judged(gate), standing])
    return Section(f"{validation.path}: {gate.outcome}", [lines, *more], tone_of(gate.outcome))


def gate_blocks(gate: Gate) -> Iterator[Block]:
    validation = gate.validation
    yield _outcome(gate)
    for limit in gate.limits:
        yield from _limit(limit)
    if gate.rules:
        yield Items(_rules(gate.rules), "The policy's rules")
    for _, run in groupby(sorted(gate.hypotheses, key=lambda h: h.name), lambda h: h.name):
        yield _hypothesis(list(run))
    grave = tuple(found for found in validation.findings if found.severity != "warning")
    if gate.outcome in ("invalid", "hold"):
        yield from finding_blocks(replace(validation, findings=grave, repeats_not_shown={}))
        grave = ()
    lesser = [f.code for f in validation.findings if f.severity == "warning" or f in grave]
    if lesser and gate.outcome != "invalid":
        codes = ", ".join(dict.fromkeys(lesser))
        yield Paragraph(f"`mjgd validate` explains these findings: {codes}.")


def _title(limit: LimitCheck) -> str:
    return f"{limit_title(limit)}{_SOURCES[limit.source]}: {STATUSES[limit.status]}"


def _limit(limit: LimitCheck) -> Iterator[Block]:
    gaps = list(dict.fromkeys(each.why for each in limit.obligations if each.why))
    lines = [f"It cannot pass: {gap}." for gap in gaps[:_GAPS_SHOWN]]
    if len(gaps) > _GAPS_SHOWN:
        lines.append(f"And {len(gaps) - _GAPS_SHOWN:,} more gaps, which --format json lists.")
    if limit.weakest and limit.weakest.upper is not None:
        lines.append(_weakest(limit.weakest, limit.rate))
    yield Items(lines, _title(limit))
    if len(limit.strata) > 1:
        worst_first = sorted(limit.strata, key=StratumCheck.weakness, reverse=True)
        more = len(worst_first[_ROWS_SHOWN:])
        yield Table(
            ["stratum", "status", "items", "count", "upper\nbound"],
            [
                [
                    *(where(s), s.status.replace("_", " "), f"{s.items:,}", cell(s.count)),
                    "none" if s.upper is None else beside(s.upper, limit.rate),
                ]
                for s in worst_first[:_ROWS_SHOWN]
            ],
            left=2,
            notes=[f"and {more:,} more, which --format json lists"] if more else [],
        )


def _weakest(check: StratumCheck, limit: float) -> str:
    assert check.lower is not None
    assert check.upper is not None
    bound = f"may be as high as {beside(check.upper, limit)}"
    if check.status == "too_high":
        bound = f"is at least {beside(check.lower, limit)}, and {bound}"
    text = f"Weakest: {where(check)}, with {check.count} of {check.items:,}. The rate {bound}."
    if check.items_needed:
        text += f" With no further failure, {check.items_needed:,} items in all would meet it."
    return text


def _hypothesis(strata: list[Hypothesis]) -> Items:
    lines = []
    for each in strata:
        effect = "it cannot be bounded from this packet"
        if each.lower is not None and each.upper is not None:
            effect = " to ".join(beside(end, each.margin) for end in (each.lower, each.upper))
        why = f": {each.why}" if each.why else ""
        layer = f"; weakest layer: {each.guard}" if each.guard else ""
        lines.append(f"{where(each)}: {each.status} ({effect}{layer}){why}")
    return Items(lines, _HYPOTHESES[strata[0].name].format(stated(strata[0].margin)))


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
