"""Verdicts inside longer replies, found by the regular expression `extract`."""

from collections.abc import Callable
from functools import partial
from itertools import chain

import numpy as np

from mjgd.ingest.cells import Array, Cells, first
from mjgd.ingest.doubts import keeps_old_reading, make_unknown
from mjgd.ingest.mapping.source_rows import SourceRows
from mjgd.ingest.values import counted, is_missing, quoted
from mjgd.model.errors import InputError
from mjgd.model.limits import MatchTimer
from mjgd.model.source import UntunedSource
from mjgd.model.vocabulary import ERROR, NOT_RECORDED

_TIMED_AT_ONCE = 256

# The decisions and any scores of some texts, given the rows that they are on.
Decide = Callable[[Cells, Array | slice], tuple[Array, Array | None]]


def decide_extracted(
    rows: SourceRows, field: str, cells: Cells, chosen: Array | slice, decide: Decide
) -> tuple[Array, Array | None]:
    """Decide each reply by its matches, or by the one chosen. One with no match is an error."""
    source = rows.source
    matches = _matches(cells.values(), source.extract or "")
    end = -1 if source.extract_match == "last" else 0
    parts = Cells.of([found[end] if found else "" for found in matches])
    decisions, scores = decide(parts.take(cells.codes), chosen)
    decisions[np.array([not found for found in matches])[cells.codes]] = ERROR
    several = np.array([len({*found}) > 1 for found in matches])[cells.codes] & (decisions >= 0)
    if several.any() and not source.extract_match:
        each = [{*matches[code]} for code in cells.codes[several]]
        at = np.repeat(np.flatnonzero(several), [*map(len, each)])
        on_row = np.arange(rows.count)[chosen]
        meant, numbers = decide(Cells.of([*chain.from_iterable(each)]), on_row[at])
        differ = np.zeros(len(decisions), bool)
        differ[at[meant != decisions[at]]] = True
        if scores is not None and numbers is not None and not keeps_old_reading():
            # Scores on one side of the threshold agree on the verdict, unless it is to be tuned.
            unsure = at[(numbers != scores[at]) & ~np.isnan(scores[at])]
            scores[unsure] = np.nan
            differ[unsure] |= isinstance(source, UntunedSource)
        if (row := first(differ)) is not None:
            count = counted(rows.total(on_row[differ]), "row")
            problem = f"`extract` finds different verdicts in {quoted(field)} ({count})"
            fix = 'Choose with extract_match = "first" or "last" (--extract-match).'
            problem = f"{rows.place(row, chosen)}: {problem}"
            make_unknown(rows.notes, decisions, differ, NOT_RECORDED, problem, fix=fix)
    return decisions, scores


def _matches(texts: list[str], pattern: str) -> list[list[str]]:
    """The first group of every match in each text. A missing value stands for itself."""
    import regex  # unlike `re`, it can be given a time limit

    try:
        search = regex.compile(pattern).finditer
    except regex.error as error:
        raise InputError(f"this is not a regular expression: {error}", place="extract") from None
    found, advice = [], "Simplify the expression: nest no repeats. "
    for texts_now in (
        texts[at : at + _TIMED_AT_ONCE] for at in range(0, len(texts), _TIMED_AT_ONCE)
    ):
        with MatchTimer(
            len(texts_now), partial(sum, map(len, texts_now)), "extract", advice
        ) as timer:
            for text in texts_now:
                timer.check()
                seconds = timer.limits.match_seconds * (1 + len(text) // 10**6)
                try:
                    # A pattern that can match nothing does so again after each true match.
                    each = enumerate(search(text, timeout=seconds))
                    found.append([match[1] for n, match in each if match[0] or not n])
                except TimeoutError:
                    timer.refuse("match_seconds")
    return [
        [part for part in parts if part is not None] or ([text] if is_missing(text) else [])
        for text, parts in zip(texts, found, strict=True)
    ]
