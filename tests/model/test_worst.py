from itertools import permutations

from mjgd.model.decisions.limits import BoundedCount, worst_of
from mjgd.model.ranges import Range


def counted(count, items, upper):
    return BoundedCount(items, Range.of(count), "recomputed", "clopper-pearson", 0, upper)


def test_of_equal_rates_the_most_failures_are_worst_in_any_order():
    few, many, lower = counted(1, 10, 0.39), counted(10, 100, 0.16), counted(1, 100, 0.05)
    for counts in permutations([few, many, lower]):
        assert worst_of(counts) == [many, few]


def test_of_no_failures_the_highest_bound_stands_alone():
    small, large = counted(0, 10, 0.26), counted(0, 100, 0.03)
    assert worst_of([small, large]) == worst_of([large, small]) == [small]
