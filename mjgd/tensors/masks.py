"""A yes or no for each row, where some are unknown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mjgd.model.ranges import Range
from mjgd.model.vocabulary import FIRST_UNKNOWN, FLAG
from mjgd.tensors.arrays import Codes, Integers, Key, Mask


@dataclass(frozen=True)
class MaskRange:
    """The rows of which something surely holds, and those of which it may.

    `&` is tight only for two masks whose unknown rows can be filled independently.
    """

    sure: NDArray[Any]  # booleans, or for `~` and `&` also bits packed into bytes
    possible: NDArray[Any]

    @classmethod
    def exact(cls, mask: Mask) -> "MaskRange":
        return cls(mask, mask)

    @classmethod
    def flags(cls, codes: Codes) -> "MaskRange":
        """The cells that are flags, in an array of decisions of any shape."""
        sure = codes == FLAG
        return cls(sure, sure | (codes >= FIRST_UNKNOWN))

    @property
    def unknown(self) -> Mask:
        unknown: Mask = self.possible & ~self.sure
        return unknown

    def __invert__(self) -> "MaskRange":
        return MaskRange(~self.possible, ~self.sure)

    def __and__(self, other: "MaskRange") -> "MaskRange":
        return MaskRange(self.sure & other.sure, self.possible & other.possible)

    def __getitem__(self, rows: Any) -> "MaskRange":
        return MaskRange(self.sure[rows], self.possible[rows])

    def any(self) -> "MaskRange":
        """The union over the first axis, such as the guards of a matrix of flags."""
        return MaskRange(np.logical_or.reduce(self.sure), np.logical_or.reduce(self.possible))

    def count(self) -> Range:
        return Range(int(np.count_nonzero(self.sure)), int(np.count_nonzero(self.possible)))

    def counts(self, keys: Sequence[Key], group: Integers) -> dict[Key, Range]:
        """The count of each label and stratum, and each label's total. `group` indexes `keys`."""
        ends = (np.bincount(group[end], minlength=len(keys)) for end in (self.sure, self.possible))
        return with_label_totals(
            zip(keys, map(Range, *(end.tolist() for end in ends)), strict=True)
        )


def with_label_totals(counts: Iterable[tuple[Key, Range]]) -> dict[Key, Range]:
    """Counts by label and stratum, with each label's total under the stratum None."""
    summed: dict[Key, Range] = {}
    for (label, stratum), count in counts:
        for key in {(label, stratum), (label, None)}:
            summed[key] = summed.get(key, Range.of(0)) + count
    return summed
