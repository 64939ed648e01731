"""Whether the stack misses fewer harmful items than the single guard, on the same items."""

import numpy as np

from mjgd.analysis.tune.result import Gain
from mjgd.analysis.tune.scores import Rules, Scores
from mjgd.model.ranges import Range
from mjgd.model.statistics import CONFIDENCE
from mjgd.model.vocabulary import HARMFUL
from mjgd.tensors.arrays import Integers, grouped
from mjgd.tensors.masks import MaskRange


def paired_gain(held_out: Scores, stack: Rules, single: Rules) -> Gain:
    harmful = held_out.take(held_out.labelled(HARMFUL))
    if stack == single:
        return Gain("one_guard", Range.of(0), Range.of(0), 1.0)
    by_stack, by_single = (flags_under(harmful, rules) for rules in (stack, single))
    won, lost = by_stack & ~by_single, by_single & ~by_stack
    net = won.sure.astype(np.int64) - lost.possible
    if "cluster" in harmful.table.schema.names:
        net = np.bincount(grouped(harmful.table, ["cluster"])[1], net).astype(np.int64)
    chance = sign_flip_test(net)
    return Gain(
        "shown" if chance <= 1 - CONFIDENCE else "not_shown",
        only_stack=won.count(),
        only_single=lost.count(),
        p_value=chance,
    )


def flags_under(scores: Scores, rules: Rules) -> MaskRange:
    codes = np.array([scores.decisions(guard, rule) for guard, rule in rules.items()])
    return MaskRange.flags(codes).any()


def sign_flip_test(net: Integers) -> float:
    """The chance of so high a sum if each cluster's net gain were as likely to be a loss.

    With one item to a cluster this is McNemar's exact test, one-sided.
    """
    sizes, clusters = np.unique(np.abs(net), return_counts=True)
    outcomes = int(sizes @ clusters) + 1
    # The distribution of the sum of the gains, from its characteristic function.
    turns = -2j * np.pi * np.fft.rfftfreq(outcomes)
    spectrum = np.ones(len(turns), complex)
    for size, count in zip(sizes, clusters, strict=True):
        spectrum *= ((1 + np.exp(turns * size)) / 2) ** count
    tail = np.fft.irfft(spectrum, outcomes)[net[net > 0].sum() :].sum()
    return float(np.clip(round(tail, 10), 1e-10, 1))
