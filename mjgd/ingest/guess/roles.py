"""Which fields are the label, the id, the stratum and the measures."""

import re

from mjgd.ingest.formats.json_shapes import KEY
from mjgd.ingest.guess import words
from mjgd.ingest.guess.draft import Draft
from mjgd.ingest.guess.guards import candidates, guess_guards, likely_verdicts
from mjgd.ingest.guess.survey import Profile
from mjgd.ingest.mapping.verdicts import unit_in_name
from mjgd.ingest.values import quoted, some_quoted, value_key
from mjgd.model.vocabulary import BENIGN, EPISODE_KINDS, HARMFUL

_NO_ID = "No field looks like one. `@row` is, only if the files list the same items in one order."


def guess_roles(draft: Draft, *, alone: bool) -> None:
    """Fill in or ask for the keys that are not stated."""
    keys, survey = draft.keys, draft.survey
    if survey.records:
        draft.guess("records", survey.records, "it is the only list of records")
    if "label" not in {*keys, *keys.get("set", ())}:
        _guess_label(draft)
    if keys.get("tensor") not in EPISODE_KINDS.values():
        if "tensor" not in keys and (signs := draft.named(words.EPISODE)):
            asks = "Are these traces (routes), attacks (episodes) or static results (decisions)?"
            draft.ask("tensor", asks, candidates(signs))
        guess_guards(draft, alone=alone)
        if not (draft.guard_field or "id" in keys or survey.named(words.ID)):
            _guess_count(draft)
    if "count" not in keys:
        for field in survey.named(words.CLUSTER)[:1]:
            draft.guess("cluster", field.name, "its name says so")
        if "id" not in keys:
            _guess_id(draft, alone=alone)
        if keys.get("tensor") not in EPISODE_KINDS.values():
            _guess_latency(draft)
    for field in (field for field in draft.named(words.STRATUM[:1]) if field.is_category):
        draft.guess("stratum", field.name, "its name says so")


def key_prefix(key: str) -> str:
    return re.sub(r"\d+$", "*", key)


def _guess_label(draft: Draft) -> None:
    survey, keys = draft.survey, draft.keys
    known = {HARMFUL, BENIGN, *map(value_key, (*keys.get(HARMFUL, ()), *keys.get(BENIGN, ())))}
    guards = [] if "guard" in keys else draft.fields("guards")
    free = [field for field in draft.unused() if field.is_category and field not in guards]
    free = [field for field in free if not field.is_prose]
    named = [field for field in draft.named(words.LABEL) if field in free]
    worded = [f for f in free if f.values & known and not words.fits(f.name, words.VERDICT)]
    sure = [field for field in named if words.fits(field.name, words.LABEL[:2])]
    found = sure or [field for field in named if field in worded] or worded
    outputs = [field for field in likely_verdicts(draft) if field not in found]
    best = found[0] if found else None
    if best and all(survey.alike(best, field) for field in found):
        is_output = best.distinct > 1 and any(survey.alike(best, field) for field in outputs)
        if not is_output or (best in sure and best in worded):
            why = "its values say so" if best in worded else "its name says so"
            draft.guess("label", best.name, why)
            return
    if found := list(dict.fromkeys([*found, *named, *worded])):
        asks = "Which field holds the true label? A guard's own output is not it."
        draft.ask("label", asks, candidates(found))
        is_plain = all(field.values <= {HARMFUL, BENIGN} for field in found)
        if not (is_plain or keys.get(HARMFUL)):
            draft.ask("harmful benign", "Which of its values mean harmful, and which benign?")
    elif keyed := survey.fields.get(KEY):
        prefixes = sorted({key_prefix(key) for key in keyed.values})
        if 1 < len(prefixes) <= 4 and all(prefix.endswith("*") for prefix in prefixes):
            draft.guess("label", KEY, f"the keys fall into the groups {some_quoted(prefixes)}")


def _guess_count(draft: Draft) -> None:
    for field in draft.named(words.COUNT)[:1]:
        if len(field.numbers) and not field.is_fractional:
            if words.rank(field.name, words.COUNT) == 0:
                draft.guess("count", field.name, "its name says so, and the rows have no ids")
            else:
                draft.ask("count", "Which field counts items, if any does?", candidates([field]))


def _guess_latency(draft: Draft) -> None:
    """Only a time with a unit that is plainly one guard's, and not the whole request's."""
    timed = [f for f in draft.named(words.LATENCY) if len(f.numbers) and unit_in_name(f.name)]
    survey, ids = draft.survey, draft.fields("id")
    if not draft.guard_field:
        stems = {words.stem(field.name): field.name for field in timed}
        if table := {g: stems[words.stem(g)] for g in draft.guards if words.stem(g) in stems}:
            draft.guess("latency", table, "each has a guard's name")
    elif "guard" in draft.keys and ids:
        for field in (field for field in timed if words.fits(field.name, words.OWN_LATENCY)):
            if survey.combinations(*ids, field) > survey.combinations(*ids):
                draft.guess("latency", field.name, "it differs between an item's guards")


def _guess_id(draft: Draft, *, alone: bool) -> None:
    """An id that repeats is never mended with a position, a file or a repeat number."""
    survey = draft.survey
    scope = [*filter(None, [draft.guard_field]), *draft.fields("route", "attacker", "version")]
    fields = [*draft.named(words.ID), *filter(None, [survey.fields.get(KEY)])]
    fields = [f for f in fields if f.complete and not f.is_fractional]
    if survey.combinations(*scope) > 1:  # an id of the row, not of the item, would join nothing
        fields = [field for field in fields if field.distinct < survey.rows] or fields
    fields = sorted(dict.fromkeys(fields), key=lambda field: field.name not in draft.shared)
    rank = {field: words.rank(field.name, words.ID) for field in fields}
    one_file = alone and not survey.path
    # Neither a prompt's text nor a row number stands in for an id that repeats.
    is_named = any(rank[field] == 0 for field in fields[:1])
    usable = [f for f in fields if not (is_named and (rank[f] or 0) >= words.POSITION)]
    for field in usable:
        fits = rank[field] == 0 if "combine" in draft.keys else survey.identifies(field, *scope)
        if fits and (one_file or rank[field] != words.POSITION):
            draft.guess("id", field.name, "its name says so, and it tells the items apart")
            return
    if scope or not one_file or any(rank[field] != words.TEXT for field in fields):
        evidence = _repeats(draft, fields[0], scope) if fields else _NO_ID
        draft.ask("id", "Which fields identify an item?", [evidence])


def _repeats(draft: Draft, field: Profile, scope: list[Profile]) -> str:
    survey, name = draft.survey, quoted(field.name)
    if (items := survey.combinations(field, *scope)) == survey.rows:
        return f"{name} does not repeat, but may be only a position."
    others = [f for f in draft.unused() if f.is_category and f.complete]
    splits = [f for f in others if survey.combinations(field, f, *scope) > items]
    splits.sort(key=lambda other: -survey.combinations(field, other, *scope))
    apart = some_quoted((other.name for other in splits), 3)
    return (
        f"{name} repeats. Fields that tell its rows apart: {apart}. "
        "If the rows are runs or settings, keep one with `where`. If they are guards, name the "
        "field as `guard`. If they are turns or generations, add `combine`. Only if they are "
        "different items, add it to the id."
    )
