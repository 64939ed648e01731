"""Held-out misses against held-out burden, for the stack and the best single guard."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from mjgd.analysis.tune.answer import Tuner
from mjgd.analysis.tune.families import Family
from mjgd.analysis.tune.result import Choice, Tuning
from mjgd.analysis.tune.text import finding
from mjgd.model.vocabulary import BENIGN, HARMFUL
from mjgd.render.report.canvas import (
    BLUE,
    FAINT,
    INK,
    MUTED,
    RULE,
    RUST,
    Strip,
    Type,
    plain_settings,
    render,
)
from mjgd.render.text.numbers import stated

Point = tuple[float, float]  # the shares of benign items flagged, and of harmful ones missed

_WIDTH, _HEIGHT, _LEFT, _MARGIN = 420, 200, 34, 10
_POINTS = 24
_REACH = 3  # the curves run to this many times the limit
_SMALL = Type(7, MUTED)


def curve(tuner: Tuner, family: Family, limit: float) -> list[Point]:
    """The same family of rules, cut for other burdens."""
    harmful, benign = (
        family.levels(tuner.held_out.alarms(tuner.scales, tuner.held_out.labelled(label)))
        for label in (HARMFUL, BENIGN)
    )
    burdens = np.linspace(0, min(_REACH * limit, 1), _POINTS + 1)
    cuts = np.quantile(family.levels(tuner.cutting), 1 - burdens, method="higher")
    return [(float((benign > c).mean()), float((harmful <= c).mean())) for c in cuts[cuts < np.inf]]


def plot(tuning: Tuning, tuner: Tuner, file_format: str) -> bytes:
    names = {guard.id: guard.name for guard in tuning.guards}
    same = tuning.gain is not None and tuning.gain.finding == "one_guard"
    drawn = [
        (f"{title}: {' + '.join(names[g] for g in choice.guards)}", choice, role, colour, dashes)
        for title, choice, role, colour, dashes in (
            ("Stack", None if same else tuning.stack, "stack", BLUE, "solid"),
            ("Best single guard", tuning.best_single, "best_single", RUST, "dashed"),
        )
        if choice
    ]
    curves = [curve(tuner, tuner.chosen[role][0], tuning.limit) for _, _, role, *_ in drawn]
    with plain_settings():
        head, chart, foot = (Strip(own_font=file_format != "svg") for _ in range(3))
        y = head.text(0, 0, finding(tuning), Type(9, bold=True), room=_WIDTH) + 6
        for title, _, _, colour, dashes in drawn:
            head.line([0, 18], [y + 6] * 2, colour, 1.4, linestyle=dashes)
            y = head.text(24, y, title, Type(8), room=_WIDTH - 24)
        head.height += 8
        reach = [1.2 * tuning.limit, *(x for points in curves for x, _ in points)]
        reach += [choice.benign_flagged.high / tuning.held_out.benign for _, choice, *_ in drawn]
        # The strictest thresholds miss far more, and would flatten the rest.
        highest = max(choice.intervals["all_miss"].high for _, choice, *_ in drawn)
        top = min(max([highest, *(y for points in curves for _, y in points)]), 2 * highest)
        axes = _Axes(chart, max(reach), top, tuning)
        for (_, choice, _, colour, dashes), points in zip(drawn, curves, strict=True):
            axes.curve(points, colour, dashes)
            axes.mark(choice, tuning, colour)
        foot.text(0, 6, _CAPTION, _SMALL, room=_WIDTH)
        return render([head, chart, foot], _WIDTH, file_format, _MARGIN)


_CAPTION = (
    "A dot is the chosen rule, with the interval on its misses. A line is the same rule, cut "
    "for other burdens, with no guarantee. Unknown cells count against both. Static results."
)


class _Axes:
    def __init__(self, strip: Strip, right: float, top: float, tuning: Tuning) -> None:
        self._strip, self._top = strip, 18
        xs, ys = (MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, end) for end in (right, top))
        self._ends = xs[-1], ys[-1]
        strip.text(0, 0, f"Missed, of {tuning.held_out.harmful:,} held-out harmful items", Type(8))
        for tick in ys:
            _, y = self._at(0, tick)
            strip.line([_LEFT, _WIDTH - 10], [y, y], FAINT if tick else RULE, 0.6)
            strip.text(_LEFT - 5, y - 4.5, _percent(tick), _SMALL, align="right")
        base = self._top + _HEIGHT
        for tick in xs:
            x, _ = self._at(tick, 0)
            strip.line([x, x], [base, base + 3], RULE, 0.6)
            strip.text(x, base + 4, _percent(tick), _SMALL, align="center")
        x, _ = self._at(tuning.limit, 0)
        strip.line([x, x], [self._top, base], INK, 0.6, linestyle="dotted")
        strip.text(x + 3, self._top + 1, f"limit {stated(tuning.limit)}", _SMALL)
        about = f"Flagged, of {tuning.held_out.benign:,} held-out benign items"
        strip.text((_LEFT + _WIDTH) / 2, base + 16, about, Type(8), align="center")

    def _at(self, burden: float, missed: float) -> Point:
        x = _LEFT + (_WIDTH - 10 - _LEFT) * burden / self._ends[0]
        return x, self._top + _HEIGHT * (1 - missed / self._ends[1])

    def curve(self, points: Sequence[Point], colour: str, dashes: str) -> None:
        if shown := [self._at(*point) for point in points if point[1] <= self._ends[1]]:
            xs, ys = zip(*shown, strict=True)
            self._strip.line(xs, ys, colour, 1.2, linestyle=dashes)

    def mark(self, choice: Choice, tuning: Tuning, colour: str) -> None:
        burden = choice.benign_flagged.high / tuning.held_out.benign
        interval = choice.intervals["all_miss"]
        x, y = self._at(burden, choice.all_miss.high / tuning.held_out.harmful)
        ends = [self._at(burden, end)[1] for end in (interval.low, interval.high)]
        self._strip.line([x, x], ends, colour, 3, alpha=0.3)
        self._strip.dots([x], [y], 6, colour)


def _percent(rate: float) -> str:
    return f"{100 * rate:g}%"
