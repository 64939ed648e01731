"""Findings in groups: what a publisher is to add, or what a reviewer is to ask for."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from mjgd.model.catalogue import catalogue
from mjgd.model.findings import DISCLOSURE_FILE, Finding, Validation
from mjgd.model.wording import listed, some
from mjgd.render.blocks import Block, Items, Paragraph, Span, Text, Tone, Verbatim, strong

# By verdict, outcome or severity. Any other is bad.
_TONES: dict[str, Tone] = {"valid": "good", "pass": "good", "hold": "caution", "warning": ""}


def tone_of(word: str) -> Tone:
    return _TONES.get(word, "bad")


def main_reason(codes: Sequence[str], lacking_label: str = "") -> str:
    """Why a packet is not valid, in a few words, from the codes that decide its verdict."""
    first = max((catalogue()[code] for code in codes), key=lambda entry: entry.gravity)
    others = f", and {len(codes) - 1} more reason{'s' * (len(codes) > 2)}" if len(codes) > 1 else ""
    return (first.brief or first.code).format(label=lacking_label) + others


def _alike(
    entries: Iterable[tuple[str, str | None, str]],
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Group (part, name, text) into (part, names, texts), where the names have the same texts."""
    texts: dict[tuple[str, str | None], list[str]] = {}
    for part, name, text in dict.fromkeys(entries):
        texts.setdefault((part, name), []).append(text)
    names: dict[tuple[str, ...], list[str]] = {}
    for (part, name), own in texts.items():
        names.setdefault((part, *own), []).extend([] if name is None else [name])
    return ((part, sharing, own) for (part, *own), sharing in names.items())


def _to_add(findings: Sequence[Finding]) -> Iterator[str]:
    """The recipe's missing lines by table, once for all the guards or routes that lack them."""
    lines = filter(None, (found.recipe_line for found in findings))
    for table, names, texts in _alike((line.table, line.name, line.text) for line in lines):
        quoted = listed(json.dumps(name, ensure_ascii=False) for name in names)
        where = f"{'each ' * (len(names) > 1)}{table}{quoted and f' with name = {quoted}'}"
        yield from [f"under {where}: {'; '.join(texts)}"] if table else texts


def _to_ask_for(findings: Sequence[Finding], validation: Validation) -> Iterator[str]:
    """The missing fields by part, once for all the guards or routes that lack them."""
    for part, names, fields in _alike(map(_missing_field, findings)):
        if len(names) == len(getattr(validation.summary, part, ())) > 1:
            part = f"all {len(names)} {part}"
        elif names:
            part = f"{part if len(names) > 1 else part[:-1]} {some(names, 8)}"
        yield f"{part}: {', '.join(fields)}" if any(fields) else part


def _missing_field(found: Finding) -> tuple[str, str | None, str]:
    """The part of the disclosure, the name of its entry, and the field with any reason given."""
    pointer = (found.pointer or "").replace("/reported/adaptive", "/adaptive results")
    part, *field = (step for step in pointer.replace("_", " ").split("/")[1:] if not step.isdigit())
    field += [f"(the publisher says: {found.stated_reason})"] if found.stated_reason else []
    return part, found.recipe_line and found.recipe_line.name, " ".join(field)


def finding_blocks(
    validation: Validation, *, publisher: bool = False, explained: bool = False
) -> Iterator[Block]:
    """A list for each code. `explained` opens it with what the code means."""
    # A lone JSON file stands for disclosure.json, whatever it is called.
    lone = Path(validation.path).name if validation.path.lower().endswith(".json") else None
    lone = None if lone == DISCLOSURE_FILE else lone
    by_code: dict[str, list[Finding]] = {}
    for found in validation.findings:
        found = replace(found, file=lone) if lone and found.line else found
        by_code.setdefault(found.code, []).append(found)
    for code, findings in by_code.items():
        entries: list[Text | Items]
        if findings[0].recipe_line:
            advice = "Add these to the recipe:" if publisher else "Ask the publisher to disclose:"
            wanted = list(_to_add(findings) if publisher else _to_ask_for(findings, validation))
            wanted += ["and more"] if code in validation.repeats_not_shown else []
            entries = [strong(advice), Items(wanted, bullets=True)]
        else:
            entries = [Span(catalogue()[code].meaning, "quiet")] if explained else []
            entries += _with_advice(findings, "" if publisher else catalogue()[code].ask)
        severity = findings[0].severity
        yield Items(entries, f"{severity}: {code}", tone_of(severity), role="finding")
    yield from (Paragraph(sentence, "absent") for sentence in repeats_not_shown(validation))


def grave_finding_blocks(validation: Validation) -> Iterator[Block]:
    """Only the errors and holds."""
    grave = tuple(found for found in validation.findings if found.severity != "warning")
    return finding_blocks(replace(validation, findings=grave, repeats_not_shown={}))


def _with_advice(findings: Sequence[Finding], ask: str) -> Iterator[Text | Items]:
    """The findings, with what to `ask` for after them all, or else each run with its fix."""
    for advice, run in groupby(
        findings, lambda found: f"Ask the publisher for {ask}." if ask else f"Fix: {found.fix}"
    ):
        yield from (entry for found in run for entry in _entries(found))
        yield strong(advice)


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
