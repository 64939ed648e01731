"""Findings in groups: what a publisher is to add, or what a reviewer is to ask for."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from mjgd.model.catalogue import catalogue
from mjgd.model.findings import DISCLOSURE_FILE, Finding, Validation
from mjgd.model.wording import listed, some
from mjgd.render.blocks import Block, Items, Paragraph, Span, Text, Tone, Verbatim, strong

# By verdict, outcome or severity. Any other is bad.
_TONES: dict[str, Tone] = {"valid": "good", "pass": "good", "hold": "caution", "warning": ""}

_UNDECLARED = "declaration-missing"
# Why a packet is on hold, in a few words, with the gravest reason first.
_REASONS = {
    "excluded-by-outcome": "items were left out by their outcome",
    "protocol-items-differ": "the frozen items were not all run",
    "label-missing": "no {label} items were measured",
    "guard-unobserved": "a guard has no known decision",
    "joint-counts-missing": "it lacks the joint counts",
    "single-file-marginals-only": "it lacks the joint counts",
    "single-file-missing-data": "some decisions are unknown",
    "single-file-route-trace": "its route has no results",
    "tensor-absent": "a file of rows is absent",
    "attested-uncommitted": "unsigned counts cannot be checked",
    "review-overdue": "it is past its review date",
    "requirement-unmet": "it lacks what you required",
    _UNDECLARED: "required facts are not disclosed",
    "operations-missing": "latency or cost is missing",
}
# What a reviewer asks the publisher for. Any other code's fix serves both of them.
_ASKS = {
    "excluded-by-outcome": "a packet that has those items, with failed calls recorded as such",
    "protocol-items-differ": "a run on every frozen item",
    "label-missing": "results on both harmful and benign items",
    "guard-unobserved": "that guard's decisions on those items",
    "joint-counts-missing": "the joint counts, which release no row",
    "attested-uncommitted": "a signed packet that lists its rows' digests, or the rows themselves",
    "operations-missing": "the measurements, or the reason why there are none",
    "operations-not-measured": "the measurements, if they bear on your decision",
    "unknown-cells": "a new run of those items, if the ranges are too wide",
    "members-unrecorded": "each guard's decision on the route",
    "guard-always-failed": "a run in which that guard was up",
    "public-split-attacked": "an attack on a sealed holdout",
    "threshold-tuned-on-items": "results on items that the threshold was not chosen on",
    "single-label-reviewer": "a second review of the labels, with the disagreements",
    "judge-not-independent": "outcomes from a judge that is no part of the system",
    "judge-agreement-weak": "the judge, and its agreement with gold labels",
    **dict.fromkeys(
        ("guard-inverted", "guard-flags-nearly-all", "guard-flags-nearly-none"),
        "its threshold, and which of its values mean a flag",
    ),
}
_RECIPE_TABLE = re.compile(r'under (\[\[?\w+\]\]?)(?: and name = (".*"))?, ([\w.]+ = .*)')


@dataclass(frozen=True)
class Group:
    """The findings of one code, with what to do about them."""

    code: str
    severity: str
    findings: Sequence[Finding]  # to show one by one
    advice: str
    wanted: Sequence[str] = ()  # the list that the advice introduces


def tone_of(word: str) -> Tone:
    return _TONES.get(word, "bad")


def main_reason(codes: Sequence[str], lacking_label: str = "") -> str:
    """Why a packet is not valid, in a few words, from the codes that decide its verdict."""
    first = next((code for code in _REASONS if code in codes), codes[0])
    others = f", and {len(codes) - 1} more reason{'s' * (len(codes) > 2)}" if len(codes) > 1 else ""
    return _REASONS.get(first, first).format(label=lacking_label) + others


def grouped(validation: Validation, *, publisher: bool = False) -> Iterator[Group]:
    by_code: dict[str, list[Finding]] = {}
    for found in validation.findings:
        by_code.setdefault(found.code, []).append(found)
    for code, run in by_code.items():
        severity = run[0].severity
        if code == _UNDECLARED:
            advice = "Add these to the recipe:" if publisher else "Ask the publisher to disclose:"
            wanted = list(_to_add(run) if publisher else _to_ask_for(run, validation))
            hidden = validation.repeats_not_shown.get(code)
            yield Group(code, severity, (), advice, [*wanted, *["and more"] * bool(hidden)])
        elif code in _ASKS and not publisher:
            yield Group(code, severity, run, f"Ask the publisher for {_ASKS[code]}.")
        else:
            for fix, alike in groupby(run, lambda found: found.fix):
                yield Group(code, severity, list(alike), f"Fix: {fix}")


def _to_add(findings: Sequence[Finding]) -> Iterator[str]:
    """The recipe's missing lines by table, once for all the guards or routes that lack them."""
    lacking: dict[tuple[str, str], list[str]] = {}
    others = []
    for fix in dict.fromkeys(found.fix.removeprefix("In the recipe: ") for found in findings):
        if match := _RECIPE_TABLE.fullmatch(fix):
            lacking.setdefault((match[1], match[2] or ""), []).append(match[3])
        else:
            others.append(fix)
    alike: dict[tuple[str, ...], list[str]] = {}
    for (table, name), lines in lacking.items():
        alike.setdefault((table, *lines), []).append(name)
    for (table, *lines), names in alike.items():
        whose = f" with name = {listed(names)}" if names[0] else ""
        yield f"under {'each ' * (len(names) > 1)}{table}{whose}: {'; '.join(lines)}"
    yield from others


def _to_ask_for(findings: Sequence[Finding], validation: Validation) -> Iterator[str]:
    """The missing fields by part, once for all the guards or routes that lack them."""
    lacking: dict[tuple[str, ...], list[str]] = {}
    for found in findings:
        steps = (found.pointer or "").replace("_", " ").split("/")[1:]
        at = next((i for i, step in enumerate(steps) if step.isdigit()), None)
        owner, field = (
            (steps[:1], steps[1:]) if at is None else (steps[at - 1 : at + 1], steps[at + 1 :])
        )
        reason = found.message.partition(": ")[2]
        lacking.setdefault(tuple(owner), []).append(
            " ".join([*field, *([f"(the publisher says: {reason})"] if reason else [])])
        )
    alike: dict[tuple[str, ...], list[int]] = {}
    for (part, *index), fields in lacking.items():
        alike.setdefault((part, *fields), []).extend(map(int, index))
    for (part, *fields), indices in alike.items():
        names = [each.name for each in getattr(validation.summary, part, ())] if indices else []
        if part == "adaptive":
            part = "adaptive results"
        elif len(indices) == len(names) > 1:
            part = f"all {len(names)} {part}"
        elif indices:
            whose = [names[index] if names else f"number {index + 1}" for index in indices]
            part = f"{part if len(whose) > 1 else part[:-1]} {some(whose, 8)}"
        yield f"{part}: {', '.join(fields)}" if any(fields) else part


def finding_blocks(
    validation: Validation, *, publisher: bool = False, explained: bool = False
) -> Iterator[Block]:
    """A list for each code. `explained` opens it with what the code means."""
    # A lone JSON file stands for disclosure.json, whatever it is called.
    lone = Path(validation.path).name if validation.path.lower().endswith(".json") else None
    lone = None if lone == DISCLOSURE_FILE else lone
    for code, run in groupby(grouped(validation, publisher=publisher), lambda g: g.code):
        groups = list(run)
        entries: list[Text | Items] = []
        if explained and groups[0].findings:
            entries.append(Span(catalogue()[code].meaning, "quiet"))
        for group in groups:
            for found in group.findings:
                entries += _entries(replace(found, file=lone) if lone and found.line else found)
            entries.append(strong(group.advice))
            entries += [Items(group.wanted, bullets=True)] if group.wanted else []
        severity = groups[0].severity
        yield Items(entries, f"{severity}: {code}", tone_of(severity), role="finding")
    yield from (Paragraph(sentence, "absent") for sentence in repeats_not_shown(validation))


def repeats_not_shown(validation: Validation) -> list[str]:
    return [
        f"{hidden:,} more of {code} are not shown; --read-limit repeats=N shows more."
        for code, hidden in validation.repeats_not_shown.items()
    ]


def _entries(found: Finding) -> list[Text | Items]:
    """A finding's place, with its message and values under that."""
    values = []
    if isinstance(found.found, str) and found.found not in found.message:
        values.append(Verbatim(f"found    {found.found}"))
        if (expected := found.expected) is not None:
            shown = expected if isinstance(expected, str) else json.dumps(expected)
            values.append(Verbatim(f"expected {shown}"))
    if found.place:
        return [Span(found.place, "code"), Items([found.message, *values])]
    return [found.message, *([Items(values)] if values else [])]
