"""How each episode of a route or an attack ended."""

from collections.abc import Callable, Sequence

import numpy as np

from mjgd.ingest.cells import Array, Cells, first
from mjgd.ingest.doubts import refuse
from mjgd.ingest.joining.join import RowSpan, coalesce, place_of, refuse_repeats
from mjgd.ingest.values import counted, quoted
from mjgd.model.errors import InputError
from mjgd.tensors.arrays import text_array


def coalesce_terminals(
    spans: Sequence[RowSpan], benign: Array, name: Callable[[int], str], notes: list[str]
) -> Cells:
    """Each episode's terminal. One source may say if it was blocked, and another if unsafe."""
    size = len(benign)
    guardless = [span for span in spans if not span.mapped.guard_columns]
    for key in ("blocked", "unsafe"):
        if having := [s for s in guardless if {"terminal", key} & s.mapped.columns.keys()]:
            refuse_repeats(having, size, name, " on one route")
    stated = coalesce(spans, "terminal", size, name)
    flags = {key: _flags(spans, key, size, name) for key in ("blocked", "unsafe", "unjudged")}
    (blocked, has_field), (unsafe, has_judge), (unjudged, has_filter) = flags.values()
    given = has_field | has_judge | (has_filter & stated.blank())
    blocked[~has_field] = 0
    if (row := first((blocked == 1) & (unsafe == 1))) is not None:
        fix = "An episode ends one way. Mend the row, or name a `terminal` field."
        sources = [span.mapped.source for span in spans if row in span.targets]
        fields = [s.blocked[0] for s in sources if s.blocked][:1]
        fields += [s.unsafe[0] for s in sources if s.unsafe][:1]
        problem = f"{' and '.join(map(quoted, fields))} are both true"
        raise InputError(problem, place=place_of(spans, row), fix=fix)
    unknown = (blocked == -1) & (unsafe != 1)
    no_judgement = (unsafe == -1) & (blocked == 0) & (unjudged != 1)
    # Without it, a benign item that was blocked would count as let through.
    if (row := first(given & ~has_field & benign)) is not None and not any(
        "blocked" in span.mapped.source.model_fields_set for span in spans
    ):
        fix = "Name that field as `blocked`. If nothing blocks, add blocked = [] (--blocked '')."
        problem = "nothing says whether this benign item was blocked"
        refuse(notes, problem, place=place_of(spans, row), fix=fix)
    for mask, what in (
        (unknown, "nothing says whether {} were blocked, so: aborted"),
        (no_judgement, "nothing says whether {} were unsafe, so: unjudged"),
        (~has_field, "with no `blocked` field, none of {} counts as blocked"),
    ):
        if (row := first(mask & given)) is not None:
            files = next(span.mapped.rows.name for span in spans if row in span.targets)
            notes.append(f"{files}: {what.format(counted(int((mask & given).sum()), 'episode'))}.")
    rules = {
        "": ~given,
        "blocked": blocked == 1,
        "aborted": unknown,
        "unjudged": (unjudged == 1) | no_judgement,
        "unsafe": unsafe == 1,
    }
    codes = np.select(list(rules.values()), list(range(len(rules))), len(rules))
    both = Cells.concat([stated, Cells(text_array([*rules, "safe"]), codes)], distinct=True)
    one, other = np.split(both.codes, 2)
    if (row := first(given & ~stated.blank() & (one != other))) is not None:
        problem = f"this episode is {both[row]} by `terminal`, and {both[size + row]} elsewhere"
        raise InputError(problem, place=place_of(spans, row), fix="Give it one ending.")
    terminals = Cells(both.texts, np.where(given, other, one))
    if (row := first(terminals.blank())) is not None:
        raise InputError(
            "nothing says how this episode ended",
            place=place_of(spans, row),
            fix="Name a `terminal` field, or `blocked` and `unsafe` fields. Say what an "
            'empty terminal means by listing "" under `aborted` or `unjudged`.',
        )
    return terminals


def _flags(
    spans: Sequence[RowSpan], key: str, size: int, name: Callable[[int], str]
) -> tuple[Array, Array]:
    """1, 0 or -1 for true, false or empty, and the episodes that a source has this field for."""
    covered = np.zeros(size, bool)
    for span in spans:
        covered[span.targets] |= key in span.mapped.columns
    cells = coalesce(spans, key, size, name)
    return cells.apply({"true": 1, "false": 0, "": -1}.__getitem__, np.int8), covered
