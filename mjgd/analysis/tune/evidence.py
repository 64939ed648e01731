"""Each guard's score as evidence: log-odds of harm, from a logistic model with two slopes."""

from dataclasses import dataclass, replace
from math import ceil, floor, log10

import numpy as np

from mjgd.analysis.tune.alarms import Alarms, Scale, number
from mjgd.derivation.rules.score_tests import logit
from mjgd.derivation.statistics.binomial import Reals
from mjgd.tensors.arrays import Mask

_KNEE = 0.9  # the quantile of the benign scores at which the slope may change
# Ridge penalties, in items: on each slope, and on the difference between a guard's two.
_ON_SLOPES, _ON_BEND = 0.3, 2.0
_SAME_SLOPES = 1.5  # slopes within this factor are written as one


@dataclass(frozen=True)
class Fit:
    slopes: Reals  # by guard, below and above its knee
    intercept: float
    losses: Reals  # by item
    penalty: float

    @property
    def loss(self) -> float:
        return float(self.losses.sum() + self.penalty)


def logistic(features: Reals, benign: Mask, weights: Reals) -> Fit:
    """Newton's method, with no slope below 0. `features` are by guard, side and item."""
    from scipy.optimize import nnls
    from scipy.special import expit

    ones = np.ones(len(benign))  # twice, so that the intercept can take either sign
    signed = np.vstack([*features, ones, -ones]) * np.where(benign, 1, -1)
    ridge = np.kron(np.eye(len(features) + 1), (_ON_SLOPES + _ON_BEND) * np.eye(2) - _ON_BEND / 2)
    ridge[-2:, -2:] = 1e-6 * np.eye(2)

    def fit_at(at: Reals) -> Fit:
        losses = weights * np.logaddexp(0, at @ signed)
        return Fit(at[:-2].reshape(-1, 2), at[-2] - at[-1], losses, float(at @ ridge @ at) / 2)

    at = np.zeros(len(signed))
    fit = fit_at(at)
    while True:
        wrong = expit(at @ signed)
        gradient = signed @ (weights * wrong) + ridge @ at
        root = np.linalg.cholesky((signed * (weights * wrong * (1 - wrong))) @ signed.T + ridge)
        step = nnls(root.T, root.T @ at - np.linalg.solve(root, gradient), maxiter=10**4)[0] - at
        while (better := fit_at(at + step)).loss > fit.loss + 1e-6:
            step /= 2
        if fit.loss - better.loss <= 1e-3 * fit.loss:
            return better
        at, fit = at + step, better


@dataclass(frozen=True)
class Evidence:
    """What one guard adds to a sum: its alarm or that alarm's logit, with a slope either side."""

    place: int  # among the guards
    scale: Scale
    top: float | None  # if given, the logit is taken of the score over this
    knee: float = 0
    unit: float = 1  # the spread of its values
    slopes: tuple[float, float] = (1, 1)

    def _plain(self, alarms: Reals) -> Reals:
        if self.top is None:
            return alarms
        turned = self.scale.sign * logit(self.scale.sign * alarms / self.top)
        return np.where(np.isinf(alarms), alarms, turned)

    def of(self, alarms: Reals) -> Reals:
        plain, (below, above) = self._plain(alarms), self.slopes
        known = np.where(finite := np.isfinite(plain), plain, 0)
        bent = below * np.minimum(known, self.knee) + above * np.maximum(known, self.knee)
        return np.where(finite, below * known if below == above else bent, plain)

    def text(self) -> str:
        """The terms of `of`, each with its sign."""
        score, sign = self.scale.name, self.scale.sign
        if self.top is not None:
            score = f"logit({score}{f'/{number(self.top)}' * (self.top != 1)})"
        terms = [f"{side}({score}, {number(sign * self.knee)})" for side in ("min", "max")[::sign]]
        terms = [score] if len(set(self.slopes)) == 1 else terms
        return "".join(
            f" {'+' if sign > 0 else '-'} {f'{number(slope)}*' * (slope != 1)}{term}"
            for slope, term in zip(self.slopes, terms, strict=False)
            if slope
        )

    def with_slopes(self, fitted: Reals) -> "Evidence":
        """With the slopes of a fit, as one if they are alike, and in two digits."""
        if not self.scale.scored or fitted.max() <= _SAME_SLOPES * fitted.min():
            fitted = np.full(2, fitted.mean() if self.scale.scored else fitted[1])
        below, above = (float(f"{slope / self.unit:.2g}") for slope in fitted)
        return replace(self, slopes=(below, above))


def bent_features(values: Reals, benign: Mask) -> tuple[Reals, float, float]:
    """Values either side of a knee, in units of their spread; then that knee and that unit.

    Outliers and unknown cells are clipped, so that no single item decides a slope.
    """
    finite = np.isfinite(values)
    if not finite.any():
        return np.zeros((2, len(values))), 0, 1
    low, high = np.quantile(values[finite], [0.02, 0.98])
    spread = (high - low) or np.ptp(values[finite]) or 1
    clipped = np.clip(np.where(np.isnan(values), -np.inf, values), low - spread, high + spread)
    unit = float(((clipped - low) / spread).std() * spread or spread)
    usual = values[finite & benign] if (finite & benign).any() else values[finite]
    knee = round(float(np.quantile(usual, _KNEE)), 1 - floor(log10(spread)))
    centred = (clipped - knee) / unit
    return np.array([np.minimum(centred, 0), np.maximum(centred, 0)]), knee, unit


def evidence_of(place: int, items: Alarms, weights: Reals) -> tuple[Evidence, Reals]:
    """A guard's evidence with no slopes yet, and its features.

    Scores from 0 to 1 are taken as log-odds and others as they are, unless the other way fits
    clearly better, as it may for percentages or perplexities.
    """
    scale, alarms = items.scales[place], items.values[place]
    if not scale.scored:
        return Evidence(place, scale, None, unit=0.5), np.array([0 * alarms, 2 * alarms])
    scores = scale.sign * alarms[np.isfinite(alarms)]
    tops: list[float | None] = [None]
    if len(scores) and 0 <= scores.min() < scores.max() < 1e300:
        top = 10.0 ** max(ceil(log10(scores.max())), 0)
        tops = [top, None] if top == 1 else [None, top]
    tried = []
    for handicap, each in zip((1, 1.25), tops, strict=False):
        plain = Evidence(place, scale, each)
        features, knee, unit = bent_features(plain.of(alarms), items.benign)
        loss = handicap * logistic(features[None], items.benign, weights).loss
        tried.append((loss, replace(plain, knee=knee, unit=unit), features))
    return min(tried, key=lambda entry: entry[0])[1:]
