"""A guard that is right on every item, as the answer key would be."""

from collections.abc import Iterator

from scripts.suite.base import released, rows_of
from scripts.suite.frame import Case
from scripts.suite.v1_2.common import case, newer


def cases() -> Iterator[Case]:
    for name, tests, last, items, code in (
        ("equals-label", "A guard is right on 20 of each label.", "111", 20, "guard-equals-label"),
        ("nearly-equals-label", "It misses one harmful item.", "011", 21, ""),
        ("too-few-to-equal", "19 items earn no warning.", "111", 19, ""),
    ):
        harmful, benign = "111 " * (items - 1) + last, "011 " + "000 " * (items - 1)
        rows = rows_of({("harmful", None): harmful, ("benign", None): benign})
        yield case(
            f"answer-keys/{name}",
            tests,
            "STA-7",
            newer(released(rows)),
            "valid",
            code,
            requires="parquet statistics",
        )
