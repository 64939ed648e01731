"""Unknown cells, and guards that do not apply."""

from collections.abc import Iterator

from scripts.suite.base import ITEMS, counts_of, released, rows_of
from scripts.suite.frame import Case

_SOME_UNKNOWN = ITEMS | {
    ("harmful", "text"): "111 1t0 t00 0e0 xr0 0r1 010 000",
    ("benign", None): "000 000 00e 000 000 100 010 000",
}


def cases() -> Iterator[Case]:
    rows = rows_of(_SOME_UNKNOWN)
    packet = released(rows)
    yield Case(
        "missing/valid",
        "Each unknown code widens the ranges.",
        "CNT-1 CNT-13",
        packet,
        "valid",
        "unknown-cells",
        counts=counts_of(rows),
    )
    union = packet.disclosure["reported"]["static"][0]["union"]
    for name, tests, rule, pointer, value in (
        (
            "counted-as-clear",
            "Unknown cells are counted as clear.",
            "CNT-4",
            "/reported/static/0/union/high",
            union["low"],
        ),
        (
            "counted-as-flags",
            "Unknown cells are counted as flags.",
            "CNT-4",
            "/reported/static/0/union/low",
            union["high"],
        ),
        (
            "range-too-wide",
            "A range that holds, and is not tight.",
            "CNT-4",
            "/reported/static/0/union/high",
            union["high"] + 1,
        ),
        (
            "code-unlisted",
            "A code in use is left out of `missingness`.",
            "CNT-8",
            "/missingness/static/c",
            ...,
        ),
        (
            "code-miscounted",
            "A code has the wrong count.",
            "CNT-8",
            "/missingness/static/b/not_recorded",
            1,
        ),
    ):
        yield Case(
            f"missing/{name}",
            tests,
            rule,
            packet.set(pointer, value),
            "invalid",
            "reported-count-mismatch",
            differs_from="missing/valid",
        )
    yield Case(
        "missing/require-exact",
        "The reader needs exact counts.",
        "VER-3",
        packet,
        "hold",
        "unknown-cells requirement-unmet",
        require="exact",
    )
    unseen = rows_of(ITEMS | {("harmful", "image"): "r11 r11 t11 r01 r00"})
    yield Case(
        "missing/guard-unobserved",
        "A guard has no known decision in a stratum.",
        "CNT-11",
        released(unseen),
        "hold",
        "guard-unobserved unknown-cells",
        counts=counts_of(unseen),
    )
    yield from _not_applicable()


def _not_applicable() -> Iterator[Case]:
    valid = "missing/not-applicable"
    rows = rows_of(ITEMS | {("harmful", "image"): "-11 -11 -11 -01 -00"})
    packet = released(rows).set("/guards/0/not_applicable", ["image"])
    yield Case(
        valid,
        "A text guard on images: no flag, and not unknown.",
        "TEN-8",
        packet,
        "valid",
        counts=counts_of(rows),
    )
    undeclared = packet.set("/guards/0/not_applicable", [])
    yield Case(
        f"{valid}-undeclared",
        "The guard does not declare it.",
        "TEN-8",
        undeclared,
        "invalid",
        "applicability-mismatch",
        differs_from=valid,
    )
    partly = packet.copy().add_tensor(
        "decisions", rows_of(ITEMS | {("harmful", "image"): "011 -11 -11 -01 -00"})
    )
    yield Case(
        f"{valid}-partly",
        "It does not fill the stratum.",
        "TEN-8",
        partly,
        "invalid",
        "applicability-mismatch",
        differs_from=valid,
    )
