"""Guess a source for each group of similar files."""

import re
from collections.abc import Sequence

from mjgd.ingest.fields import field_for
from mjgd.ingest.guess.draft import Draft
from mjgd.ingest.guess.guards import guess_guards
from mjgd.ingest.guess.questions import ask_meanings
from mjgd.ingest.guess.roles import guess_roles
from mjgd.ingest.guess.survey import Profile, Survey, survey
from mjgd.ingest.mapping.presets import label_field, open_logs, stated_keys, with_preset
from mjgd.ingest.mapping.source_rows import Input, OpenedFile
from mjgd.model.source import VERDICT_KEYS, Source


def guess_sources(
    inputs: Sequence[Input], stated: Source, *, is_recipe: bool = False
) -> list[Draft]:
    """A draft for each group of like files, which keeps every key that the user stated."""
    if logs := open_logs(stated, inputs):
        return [_harness_draft(logs, stated)]
    surveys, keys = survey(inputs, stated), stated_keys(stated)
    shared = frozenset(surveys[0].fields if surveys[1:] else ())
    shared = shared.intersection(*(found.fields for found in surveys))
    drafts = [Draft(found, dict(keys), is_recipe, shared) for found in surveys]
    # A stated field belongs to the sources that have it.
    for own in (("label", "harmful", "benign"), ("stratum",), ("cluster",)):
        lacking = [draft for draft in drafts if not draft.fields(own[0])]
        for draft in lacking if len(lacking) < len(drafts) else ():
            draft.keys = {key: value for key, value in draft.keys.items() if key not in own}
    for draft in drafts:
        guess_roles(draft, alone=len(drafts) == 1)
    if not stated.records and len(drafts) == 1 and (inner := _inner_records(drafts[0])):
        stated = stated.model_copy(update={"records": inner})
        drafts = guess_sources(inputs, stated, is_recipe=is_recipe)
        drafts[0].reasons["records"] = "each item holds a list with an entry for each guard"
        return drafts
    if not any(draft.verdicts or draft.questions or stated.tensor for draft in drafts):
        guess_guards(drafts[0], alone=True)
    for draft in drafts:
        ask_meanings(draft)
        if len(drafts) > 1 and not (draft.verdicts or stated.guards or stated.guard):
            draft.keys = {k: v for k, v in draft.keys.items() if k not in VERDICT_KEYS}
    if not any("label" in {*d.keys, *d.keys.get("set", ())} for d in drafts):
        drafts[0].notes.append("No field is a label. If all are harmful, add --set label=harmful.")
    return drafts


def _harness_draft(logs: Sequence[OpenedFile], stated: Source) -> Draft:
    """Find the label, and ask what verdicts mean unless the harness's preset says."""
    label = None if stated.label or "label" in stated.set else label_field(logs)
    whole = with_preset(stated, logs, [])
    names = [*filter(None, [label or stated.label, whole.guard])]
    is_open = "flag" in whole.model_fields_set and not (whole.flag or whole.guard)
    fields = {guard: field_for(whole, "decision", guard) for guard in whole.guards if is_open}
    names += filter(None, fields.values())
    draft = Draft(Survey(logs, whole, names), stated_keys(stated), is_recipe=True)
    if whole.tensor:
        draft.guess("tensor", whole.tensor, "the log says how each attack ended")
    if label:
        draft.guess("label", label, "its name or its values say so")
    draft.verdicts = [Profile(g, f.cells) for g in fields if (f := draft.survey.get(fields[g]))]
    found = draft.survey.get(whole.guard)
    draft.guards = list(whole.guards or (found.cells.in_order() if found else ()))
    draft.notes.append(f"The other keys come from the preset for {logs[0].reader.harness.name}.")
    ask_meanings(draft)
    return draft


def _inner_records(draft: Draft) -> str | None:
    """The list whose first entry was taken to name the guard, where it has further entries."""
    match = re.fullmatch(r"(.+)\.0\.(.+)", draft.keys.get("guard", ""))
    listed = match and "guard" in draft.reasons and draft.survey.get(f"{match[1]}.1.{match[2]}")
    return match[1] if match and listed and not draft.survey.records else None
