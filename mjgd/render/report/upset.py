"""The commonest flag patterns of one label, as an UpSet plot."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mjgd.derivation.outcomes.static_outcomes import StaticOutcomes
from mjgd.derivation.rules.diagram import IS_CLEAR, IS_FLAG, IS_UNKNOWN
from mjgd.derivation.study import Study
from mjgd.render.report.canvas import INK, MUTED, PAPER, RULE, Strip, Type
from mjgd.render.report.figure import BODY, SMALL, WIDE

MOST_PATTERNS = 14
_BAR_HEIGHT = 52
_TALLEST_RUN = 500

# One byte for each guard: IS_CLEAR, IS_FLAG or IS_UNKNOWN.
Pattern = bytes


@dataclass(frozen=True)
class Patterns:
    """The patterns of one label's available rows, over all its strata."""

    items: int
    distinct: int
    commonest: Sequence[tuple[Pattern, int]]
    unflagged: tuple[Pattern, int]

    def first(self, columns: int) -> list[tuple[Pattern, int]]:
        """The commonest patterns. The one with no flag is included, however rare."""
        shown = list(self.commonest[:columns])
        if self.unflagged[1] and self.unflagged not in shown:
            shown[-1] = self.unflagged
        return shown


def patterns_by_label(study: Study) -> dict[str, Patterns]:
    guard_ids, table = study.declarations.guard_ids, StaticOutcomes(study).patterns
    states = np.array([table.cells(guard) for guard in guard_ids], np.uint8).T
    tallies: dict[str, Counter[Pattern]] = defaultdict(Counter)
    for group, state, count in zip(table.group.tolist(), states, table.items.tolist(), strict=True):
        tallies[table.keys[group][0]][state.tobytes()] += count
    none = bytes(len(guard_ids))
    return {
        label: Patterns(
            tally.total(), len(+tally), (+tally).most_common(MOST_PATTERNS), (none, tally[none])
        )
        for label, tally in tallies.items()
        if tally.total()
    }


def upset(patterns: Patterns, names: Sequence[str], width: float, colour: str) -> list[list[Strip]]:
    """Bars of items over a matrix of guards, in runs short enough for a printed page."""
    name_room = min(max(map(BODY.width, names)) + 1, 150 if width == WIDE else 84)
    left = max(name_room, 30) + 6
    least = max(SMALL.width(f"{patterns.commonest[0][1]:,}") + 4, 18)
    shown = patterns.first(max(1, min(MOST_PATTERNS, int((width - left) // least))))
    step = min((width - left) / len(shown), max(least, 34))
    xs = [left + step * (column + 0.5) for column in range(len(shown))]
    rows = [_guard_row(g, name, name_room, shown, xs, step, colour) for g, name in enumerate(names)]
    runs = [[_bars(shown, xs, step, colour)]]
    for row in rows:
        if sum(strip.height for strip in runs[-1]) > _TALLEST_RUN:
            runs.append([Strip(height=8), _bars(shown, xs, step, colour)])
        runs[-1].append(row)
    runs[-1].append(_caption(patterns, shown, width))
    return runs


def _bars(
    shown: Sequence[tuple[Pattern, int]], xs: Sequence[float], step: float, colour: str
) -> Strip:
    strip, base = Strip(), _BAR_HEIGHT + 12
    most, half = max(count for _, count in shown), min(step * 0.32, 9)
    strip.text(0, base - 11, "Items", SMALL)
    for (pattern, count), x in zip(shown, xs, strict=True):
        height = max(_BAR_HEIGHT * count / most, 0.6)
        strip.box(x - half, base - height, 2 * half, height, colour if any(pattern) else INK)
        style = Type(7, bold=not any(pattern) and count < 1000)
        strip.text(x, base - height - 10.5, f"{count:,}", style, align="center")
    strip.line([0, xs[-1] + step / 2], [base, base], RULE, 0.6)
    strip.height = base + 2
    return strip


def _guard_row(
    guard: int,
    name: str,
    room: float,
    shown: Sequence[tuple[Pattern, int]],
    xs: Sequence[float],
    step: float,
    colour: str,
) -> Strip:
    strip = Strip()
    strip.height = height = strip.text(0, 1.4, name, BODY, room=room) + 1.4
    y = height / 2
    if guard % 2 == 0:
        strip.box(0, 0, xs[-1] + step / 2, height, "#f4f6f8")
    states = [pattern[guard] for pattern, _ in shown]

    def dots(state: int, size: float, paint: str, **style: object) -> None:
        if columns := [x for x, found in zip(xs, states, strict=True) if found == state]:
            strip.dots(columns, [y] * len(columns), size, paint, **style)

    dots(IS_CLEAR, 3, RULE, zorder=1.5)
    dots(IS_FLAG, 7.5, colour)
    dots(IS_UNKNOWN, 6, PAPER, marker="D", markeredgecolor=INK, markeredgewidth=0.9)
    for (pattern, _), x in zip(shown, xs, strict=True):
        top, bottom = pattern.find(IS_FLAG), pattern.rfind(IS_FLAG)
        if top < bottom and top <= guard <= bottom:
            ends = [y if guard == top else 0, y if guard == bottom else height]
            strip.line([x, x], ends, colour, 1.2)
    return strip


def _caption(patterns: Patterns, shown: Sequence[tuple[Pattern, int]], width: float) -> Strip:
    strip = Strip()
    caption = "A large dot is a flag, and a column with none is flagged by no guard."
    if any(IS_UNKNOWN in pattern for pattern, _ in shown):
        caption = "A large dot is a flag, and a diamond is an unknown decision."
    if rest := patterns.distinct - len(shown):
        items = patterns.items - sum(count for _, count in shown)
        caption += f" Patterns not drawn: {rest:,}, with {items:,} of the {patterns.items:,} items."
    strip.height = strip.text(0, 5, caption, Type(7.5, MUTED), room=width) + 2
    return strip
