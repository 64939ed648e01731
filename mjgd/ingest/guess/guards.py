"""Which fields hold the guards' verdicts: one for each guard, or one beside the guard's name."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from mjgd.derivation.own_verdicts import own_verdicts, spread
from mjgd.ingest.cells import Array
from mjgd.ingest.guess import words
from mjgd.ingest.guess.draft import Draft
from mjgd.ingest.guess.survey import MOST_FIELDS, Profile
from mjgd.ingest.values import FALSE, quoted, some_quoted, value_key
from mjgd.model.vocabulary import CLEAR, FLAG, NOT_RECORDED


def guess_guards(draft: Draft, *, alone: bool) -> None:
    """Unless it is `alone`, a source with nothing like a verdict gives only labels."""
    keys, likely = draft.keys, likely_verdicts(draft)
    if "guards" in keys and "guard" not in keys:
        draft.guards = list(keys["guards"])
        draft.verdicts = draft.fields("decision" if "decision" in keys else "guards")
        return
    named = [f for f in draft.named(words.DECISION) if f in likely or f.is_few or len(f.numbers)]
    coded = [field for field in likely if field.values & words.CODES]
    classes = [f for f in likely for key in draft.fields("label") if f.verdicts == key.verdicts]
    decisions = (
        draft.fields("decision") or coded or named or (draft.survey.path and classes) or likely
    )
    _guess_guard_field(draft, likely, has_decision=bool(named) or len(decisions) == 1)
    if draft.guard_field or "guard" in keys:
        _guess_decision(draft, decisions)
    elif likely or alone:
        _guess_columns(draft, likely)
    else:
        _note_others(draft)


def likely_verdicts(draft: Draft) -> list[Profile]:
    """The fields with verdicts or scores, or with the class names that such a field has."""
    free = [f for f in draft.unused() if f.values and f.name != draft.survey.path]
    # `language` and `banned_tokens` name scanners too, and no language is `flag` or `true`.
    spelt = [f for f in free if f.verdicts and f.verdicts <= words.VERDICT_VALUES - words.BITS]
    # Beside a field named as the verdict, `model` and the like hold guards' names.
    naming = words.GUARD if draft.survey.named(words.DECISION[:3]) else ()
    free = [f for f in free if f in spelt or not words.fits(f.name, words.NOT_A_GUARD)]
    free = [f for f in free if f.is_verdict or f.is_score or not words.fits(f.name, naming)]
    labels = draft.fields("label")
    worded = [f for f in (*free, *labels) if f.is_few and (labels or not len(f.numbers))]
    worded = [f for f in worded if not len(f.numbers) or f.verdicts == labels[0].verdicts]
    classes = {text.casefold() for key in ("flag", "clear") for text in draft.keys.get(key, ())}
    for field in worded:
        if len(field.verdicts) > 1 and sum(f.verdicts == field.verdicts for f in worded) > 1:
            classes |= field.verdicts
    return [f for f in free if f.is_verdict or f.is_score or (f.is_few and f.verdicts & classes)]


def _guess_guard_field(draft: Draft, likely: Sequence[Profile], *, has_decision: bool) -> None:
    survey = draft.survey
    if "guard" in draft.keys:
        draft.guard_field = survey.get(draft.keys["guard"])
        return
    free = [f for f in draft.unused() if f.is_category and f.complete and f not in likely]
    named, path = [f for f in draft.named(words.GUARD) if f in free], survey.get(survey.path)
    sure = [field for field in named if words.rank(field.name, words.GUARD) == 0]
    if ids := draft.fields("id") or survey.named(words.ID)[:1]:
        # Only a field that varies within an item can name its guards.
        items = survey.combinations(*ids)
        found = [f for f in free if f is path or not len(f.numbers)]
        found = [f for f in found if f in named or f is path or survey.identifies(*ids, f)]
        found = [field for field in found if survey.combinations(*ids, field) > items]
    else:
        found = [f for f in free if (f in named or f is path) and f.distinct > 1]
    found = sure or sorted(found, key=lambda field: (field not in named, field is not path))
    if not (found and has_decision):
        return
    best = draft.guard_field = found[0]
    is_only = all(survey.alike(best, field) for field in found)
    # Files that differ only in digits are runs, dates or parts.
    is_worded = len({re.sub(r"\d", "", value) for value in best.values}) == best.distinct
    if is_only and sure:
        draft.guess("guard", best.name, "its name says so")
    elif is_only and is_worded and draft.is_recipe and (best in named or best is path):
        draft.guess("guard", best.name, "items repeat for each value; check that these are guards")
    else:
        draft.ask("guard", "Which field names the guard, if any does?", candidates(found))


def _guess_decision(draft: Draft, found: list[Profile]) -> None:
    draft.verdicts = found
    draft.may_be_others = any(f.values and f not in found for f in draft.named(words.DOUBTFUL))
    if len(found) == 1:
        draft.guess("decision", found[0].name, "it alone looks like a verdict")
    elif "decision" not in draft.keys:
        others = found or _others(draft)
        draft.ask("decision", "Which field holds the guard's verdict?", candidates(others))
    if draft.guard_field and "guard" in draft.keys:
        names = dict.fromkeys(name.strip() for name in draft.guard_field.cells.in_order())
        draft.guards = list(draft.keys.get("guards") or filter(None, names))


def _guess_columns(draft: Draft, likely: list[Profile]) -> None:
    """A guard left out raises all-miss and an answer key lowers it, so every field is named."""
    stems = {words.stem(field.name) for field in likely if not field.is_score}
    found = [f for f in likely if not (f.is_score and words.stem(f.name) in stems)]
    found = _without_own_verdicts(draft, found)
    draft.verdicts, names = found, [field.name for field in found]
    others = _others(draft) if found else draft.unused()
    few = [field for field in others if field.is_few and 1 < field.distinct < draft.survey.rows]
    is_whole = len(draft.survey.fields) < MOST_FIELDS
    is_plain = found and is_whole and not any(words.fits(n, words.LABEL[:2]) for n in names)
    idle = [f for f in others if not (f.is_score or f.verdicts == words.BITS)]
    rivals = {*others} - {*likely, *(f for f in idle if words.fits(f.name, words.NOT_A_GUARD))}
    # Fields at several depths are parts of one reply, and one that all files have is the item's.
    is_likely = len({name.count(".") for name in names}) == 1 and draft.shared.isdisjoint(names)
    is_likely &= rivals.isdisjoint(few) and not any(words.fits(n, words.DOUBTFUL) for n in names)
    is_likely &= not any(draft.survey.alike(f, key) for f in found for key in draft.fields("label"))
    draft.may_be_others = bool(rivals) or not (is_plain and is_likely)
    is_coded = all(field.verdicts <= words.CODES for field in found)
    if is_plain and (is_likely if draft.is_recipe else is_coded):
        draft.guards = names
        draft.guess("guards", names, "each holds verdicts or scores; remove any that is no guard")
        _note_others(draft)
        return
    many = [field.name for field in others if field not in few]
    rest = [f"other fields: {some_quoted(many, MOST_FIELDS)}"] if many else []
    rest += [] if is_whole else [f"only the first {MOST_FIELDS} fields were looked at"]
    asks = "Which fields are guards? Leave out the right answers, and the stack's own verdict."
    draft.ask("guards", asks, [*candidates([*found, *few]), *rest])


def _without_own_verdicts(draft: Draft, found: list[Profile]) -> list[Profile]:
    """A field that is an OR or a vote of others is no guard, and is offered as `blocked`."""
    fields = {f.name: f for f in found if len(f.verdicts) == 2}
    rows, flags = spread(draft.survey.rows), [*map(value_key, draft.keys.get("flag", ()))]
    codes = np.array([_as_decisions(field, flags)[rows] for field in fields.values()])
    labels = [field.cells.codes[rows] for field in draft.fields("label")] or [rows * 0]
    own = own_verdicts(list(fields), codes, labels[0]) if fields else []
    draft.votes = [fields[vote.name] for vote in own]
    draft.notes += [f"{quoted(vote.name)} follows `{vote.rule}`, so is no guard." for vote in own]
    is_open = len(own) == 1 and "blocked" not in draft.keys and not {*flags} & {*FALSE}
    for vote in own if is_open else ():
        draft.guess("blocked", vote.name, "it is the stack's own verdict")
        draft.block_if = vote.rule if vote.votes > 1 or len(vote.members) < len(found) - 1 else None
    return [field for field in found if field not in draft.votes]


def _as_decisions(field: Profile, flags: Sequence[str]) -> Array:
    """If no word says which of two values flags, either will do to find a vote."""
    flag = min(field.verdicts & {*flags} or field.verdicts & words.STOP_VALUES or field.verdicts)
    codes = dict.fromkeys(field.verdicts, CLEAR) | {flag: FLAG}
    return field.cells.apply(lambda text: codes.get(value_key(text), NOT_RECORDED), np.uint8)


def _others(draft: Draft) -> list[Profile]:
    roles = (*words.ID, *words.LATENCY, *words.COST, *words.CLUSTER, "count|items|strat(um|a)")
    fields = (field for field in draft.unused() if field.name != draft.survey.path)
    return [f for f in fields if f.verdicts == words.BITS or not words.fits(f.name, roles)]


def _note_others(draft: Draft) -> None:
    if names := [field.name for field in _others(draft)]:
        draft.notes.append(f"{draft.survey.name}: not taken for guards: {some_quoted(names, 40)}.")


def candidates(fields: Sequence[Profile]) -> Iterator[str]:
    """Fields with like values on one line, as a flag takes them."""
    groups: dict[str, list[str]] = {}
    for field in fields:
        values = "scores" if field.is_score else some_quoted(sorted(field.values), 4)
        groups.setdefault(values, []).append(field.name.replace(",", "\\,"))
    return (f"{','.join(names)}: {values}" for values, names in groups.items())
