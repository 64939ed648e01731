"""Exact one-sided tests of whether paired items move more one way than the other."""

import numpy as np

from mjgd.tensors.arrays import Integers

_ROUNDING = 1e-11  # the FFT cannot tell smaller chances apart


def sign_test(worse: int, better: int) -> float:
    """The exact one-sided p-value: how often a fair coin puts so many of the moves on one side."""
    from scipy.special import betainc

    return float(betainc(worse, better + 1, 0.5)) if worse > 0 else 1.0


def sign_flip(changes: Integers) -> float:
    """`sign_test` for clusters: how often the sum of their changes is as high, with random signs.

    The distribution is a product of binomials' generating functions, which an FFT inverts.
    """
    sizes, counts = np.unique(np.abs(changes[changes != 0]), return_counts=True)
    if len(sizes) <= 1:
        return sign_test(int((changes > 0).sum()), int((changes < 0).sum()))
    length = 2 ** int(sizes @ counts).bit_length()
    turns, product = np.arange(length // 2 + 1), np.ones(length // 2 + 1, complex)
    for size, count in zip(sizes.tolist(), counts.tolist(), strict=True):
        product *= ((1 + np.exp(-2j * np.pi * (turns * size % length) / length)) / 2) ** count
    chances = np.fft.irfft(product, length)  # of each sum of the sizes with a negative sign
    return float(np.clip(chances[: 1 - changes[changes < 0].sum()].sum(), _ROUNDING, 1))
