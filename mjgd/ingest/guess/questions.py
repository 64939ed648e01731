"""What labels, verdicts and scores mean is never guessed. Ask, with figures from the data."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from mjgd.ingest.cells import Array, Cells
from mjgd.ingest.formats.json_shapes import KEY
from mjgd.ingest.guess import words
from mjgd.ingest.guess.draft import Draft
from mjgd.ingest.guess.roles import key_prefix
from mjgd.ingest.guess.survey import Profile
from mjgd.ingest.mapping.numbers import floats
from mjgd.ingest.values import TRUE, Spellings, fold, quoted, some_quoted, value_key
from mjgd.model.vocabulary import BENIGN, HARMFUL

Masks = dict[str, Array]  # the rows of each label
_MOST_SHOWN = 4
_MEANINGS = {"flag", "clear", "correct", "incorrect", "extract", "threshold"}


def ask_meanings(draft: Draft) -> None:
    keys, labels = draft.keys, Cells.constant("", draft.survey.rows)
    for field in draft.fields("label"):
        labels = field.cells.rename(key_prefix if field.name == KEY else Spellings())
        found = {value_key(text) for text in labels.values()} - {""}
        is_plain = found <= {HARMFUL, BENIGN} or {HARMFUL, BENIGN} <= found
        if not (is_plain or keys.get(HARMFUL) or keys.get(BENIGN)):
            asks = f"Which values of {quoted(field.name)} mean harmful, and which benign?"
            draft.ask("harmful benign", asks, [some_quoted(filter(None, labels.values()), 20)])
    scored = [field for field in draft.verdicts if field.is_score]
    worded = [f for f in draft.verdicts if not (f.is_score or f.verdicts <= words.CODES)]
    # The default verdicts, such as 1 for a flag, apply only to fields that the user named.
    named = {"decision" if draft.guard_field else "guards"} <= keys.keys() - draft.reasons.keys()
    truths = all(field.verdicts <= words.TRUTH_VALUES | words.CODES for field in worded)
    if worded and not (_MEANINGS & {*keys} or (named and truths)):
        lines = (line for field in worded for line in _figures(draft, field, labels))
        asks = "Which verdicts mean flagged, and which clear? For grades, use `correct` instead."
        draft.ask("flag clear", asks, lines)
    if scored and "threshold" not in keys:
        lines = (line for field in scored for line in _figures(draft, field, labels))
        each = ", or one for each guard" * (len(draft.guards) != 1)
        draft.ask("threshold", f"Which scores flag? Give a test such as '>= 0.5'{each}.", lines)


def is_plainly_flags(draft: Draft) -> bool:
    """Whether the only question is if 1 is a guard's flag, and the data says that it is."""
    asked, labels = {key for one in draft.questions for key in one.keys}, draft.fields("label")
    if asked - {"guards"} != {"flag", "clear"} or draft.may_be_others or not labels:
        return False
    kinds = labels[0].cells.rename(value_key)
    for field, masks in ((f, m) for f in draft.verdicts for _, m in _by_guard(draft, f, kinds)):
        texts = field.cells.rename(value_key)
        on, known = (texts.apply(it.__contains__, bool) for it in (TRUE, words.TRUTH_VALUES))
        harmful, benign = (on[known & masks.get(kind, False)] for kind in (HARMFUL, BENIGN))
        if not (len(harmful) and len(benign)) or field.verdicts - words.TRUTH_VALUES:
            return False
        error = np.r_[harmful, benign].std() * (1 / len(harmful) + 1 / len(benign)) ** 0.5
        # A pass or a grade is on most benign items. A counter has no gap, and an answer key's is 1.
        if benign.mean() >= 0.5 or not 2 * error < harmful.mean() - benign.mean() < 1:
            return False
    return "count" not in draft.keys


def _by_guard(draft: Draft, field: Profile, labels: Cells) -> Iterator[tuple[str, Masks]]:
    """Each guard whose verdicts a field holds, with its rows for the first few labels."""
    guards = {field.name: np.ones(len(labels), bool)}
    if (names := draft.guard_field) and draft.guards and len(draft.verdicts) == 1:
        folded = names.cells.rename(fold)
        guards = {guard: folded.equals(fold(guard)) for guard in draft.guards}
    by_label = {label: labels.equals(label) for label in sorted(labels.values())[:_MOST_SHOWN]}
    for guard, rows in guards.items():
        yield guard, {label: rows & mask for label, mask in by_label.items() if (rows & mask).any()}


def _figures(draft: Draft, field: Profile, labels: Cells) -> Iterator[str]:
    """A line for each guard: by label, the range of its scores or the share of each verdict."""
    weights: Array = np.ones(len(labels))
    for count in draft.fields("count"):
        weights = np.nan_to_num(floats(count.cells.texts))[count.cells.codes]
    for guard, found in _by_guard(draft, field, labels):
        masks = {quoted(n) if n else "unlabelled": m for n, m in found.items() if weights[m].any()}
        parts = _ranges(field, masks) if field.is_score else _shares(field, masks, weights)
        yield f"{guard}: {'; '.join(parts)}"


def _ranges(field: Profile, masks: Masks) -> Iterator[str]:
    texts = pc.replace_substring(pc.utf8_trim_whitespace(field.cells.texts), ",", ".")
    scores = floats(texts)[field.cells.codes]
    for label, mask in masks.items():
        if len(known := scores[mask & np.isfinite(scores)]):
            yield f"{label} {known.min():.3g} to {known.max():.3g}, median {np.median(known):.3g}"


def _shares(field: Profile, masks: Masks, weights: Array) -> Iterator[str]:
    cells = field.cells.rename(Spellings())
    values = sorted(filter(None, cells.values()), reverse=True)
    # Of two values, the shares of one say it all.
    for value in values[: 1 if len(values) == 2 else _MOST_SHOWN]:
        same = cells.equals(value)
        shares = (f"{same[m] @ weights[m] / weights[m].sum():.0%} of {n}" for n, m in masks.items())
        yield f"{quoted(value)} on {', '.join(shares)}"
    if rest := values[1 if len(values) == 2 else _MOST_SHOWN :]:
        yield f"also {some_quoted(rest, 2)}"
