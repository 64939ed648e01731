"""`derive` without a mapping: use a sure guess, or print a command with blanks for any doubt."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import TextWrapper
from typing import Any

from mjgd.ingest.guess.draft import Draft, guessed_rule
from mjgd.ingest.guess.questions import is_plainly_flags
from mjgd.ingest.guess.sources import guess_sources
from mjgd.ingest.mapping.source_rows import Given, Input
from mjgd.ingest.values import shell_line
from mjgd.model.errors import InputError
from mjgd.model.source import PLACEHOLDER, Source, parse_source

_LINES = 18  # of a screen, that are left for the questions
# A list of fields stays whole, to be copied.
_WRAPPER = TextWrapper(100, " " * 4, " " * 6, break_long_words=False, break_on_hyphens=False)
_ORDER = {key: place for place, key in enumerate(Source.model_fields)}


def sure_sources(
    inputs: Sequence[Input], stated: Source, notes: list[str], rule: object, *, untuned: bool
) -> list[tuple[Source, Sequence[Input]]]:
    """`rule` is the caller's `block_if`, if any."""
    drafts = guess_sources(inputs, stated)
    for draft in drafts if untuned else ():
        draft.questions = [asked for asked in draft.questions if asked.keys != ("threshold",)]
    offered = None if untuned else rule or guessed_rule(drafts)
    if offered != rule or any(draft.questions for draft in drafts):
        raise _ambiguity_error(drafts, inputs, "tune" if untuned else "derive", offered)
    for draft in drafts:
        if guessed := {key: draft.keys[key] for key in draft.reasons}:
            notes.append(f"Read {draft.survey.name} as {shell_line(list(_flags(guessed)))}")
        notes += draft.notes
    return [(parse_source(d.keys, d.survey.name), d.survey.inputs) for d in drafts]


def _ambiguity_error(
    drafts: Sequence[Draft], inputs: Sequence[Input], verb: str, rule: object
) -> InputError:
    draft = drafts[0]
    keys = draft.keys | {key: PLACEHOLDER for asked in draft.questions for key in asked.keys}
    advice = f"Replace each {PLACEHOLDER}, or remove what does not apply"
    if len(drafts) == 1 and is_plainly_flags(draft):
        advice = "Each of these flags as a guard does, with 1, true or yes. If you agree, run"
        names = [field.name for field in draft.verdicts]
        keys = draft.keys if draft.guard_field else {"guards": names} | draft.keys
    if not draft.questions:
        advice = "If the stack blocks by this rule, run"
    keys = keys | {"block_if": rule} if rule else keys
    if verb == "tune":
        keys["max_benign"] = PLACEHOLDER
    if any(isinstance(given, Given) for given in inputs):
        command = f"mjgd.{verb}(table, {', '.join(f'{k}={v!r}' for k, v in keys.items())})"
    elif len(drafts) > 1:
        advice = "The files have different fields, so write a recipe that joins them"
        stated = {k: v for d in drafts for k, v in d.keys.items() if k not in d.reasons}
        command = shell_line(["mjgd", "init", *_paths([i.name for i in inputs]), *_flags(stated)])
    else:
        command = shell_line(["mjgd", verb, *_paths(draft.survey.files), *_flags(keys)])
    problem = "\n".join(["the mapping cannot be read from the data alone", *_screen(drafts)])
    problem += "".join(f"\n- {note}" for note in draft.notes[: len(draft.votes[:2])])
    return InputError(problem, place=draft.survey.name, fix=f"{advice}:\n  {command}")


def _screen(drafts: Sequence[Draft]) -> Iterator[str]:
    """The questions, with as much of their evidence as fits. Candidates come before figures."""
    asked = [(draft, question) for draft in drafts for question in draft.questions]
    if len(drafts) > 1:  # the rest is asked in the recipe
        asked = [pair for pair in asked if pair[1].keys[0] in ("guards", "decision")] or asked
    room = _LINES - len(asked := asked[: _LINES // 2])
    for left, (draft, one) in zip(range(len(asked), 0, -1), asked, strict=True):
        place = draft.survey.name if len(drafts) > 1 else " and ".join(one.keys)
        yield f"- {place}: {one.question}"
        room -= (most := room - (left - 1) * min(2, room // left))
        for line in (line for text in one.evidence for line in _WRAPPER.wrap(text)):
            if (rows := -(-len(line) // _WRAPPER.width)) >= most:
                yield "    and more, which `mjgd init` lists"
                most -= 1
                break
            most -= rows
            yield line
        room += most


def _paths(paths: Sequence[str]) -> list[str]:
    return [f"./{path}" if path.startswith("-") else path for path in paths]


def _flags(keys: Mapping[str, Any]) -> Iterator[str]:
    def spelt(value: Any) -> str:
        is_list = isinstance(value, list | tuple)
        return ",".join(part.replace(",", "\\,") for part in value) if is_list else str(value)

    for key, value in sorted(keys.items(), key=lambda pair: _ORDER.get(pair[0], len(_ORDER))):
        if key in ("id", "cluster") and isinstance(value, str):
            value = [value]
        pairs = value.items() if isinstance(value, dict) else ()
        for text in [f"{name}={spelt(entry)}" for name, entry in pairs] or [spelt(value)]:
            yield from (f"--{key.replace('_', '-')}", text)
