"""Packets that release every row, with every decision known."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from scripts.suite.base import ITEMS, VALID, counts_of, patterns_of, released, reporting, rows_of
from scripts.suite.frame import Case, Packet, Row, sha256, table_of

_PATH = "tensors/decisions.parquet"


def _bad(
    name: str,
    tests: str,
    rule: str,
    packet: Packet,
    code: str,
    like: str = VALID,
    requires: str = "parquet",
) -> Case:
    return Case(f"parallel/{name}", tests, rule, packet, "invalid", code, requires, like)


def _good(name: str, tests: str, rule: str, packet: Packet, rows: list[Row] | None = None) -> Case:
    return Case(
        f"parallel/{name}",
        tests,
        rule,
        packet,
        "valid",
        counts=counts_of(rows or rows_of()),
        basis="recomputed",
    )


def _first(rows: list[Row], **cells: Any) -> list[Row]:
    return [rows[0] | cells, *rows[1:]]


def cases() -> Iterator[Case]:
    yield Case(
        VALID,
        "Three guards, two strata and a benign burden.",
        "CNT-1 CNT-2 VER-1 VER-2",
        released(),
        "valid",
        counts=counts_of(rows_of()),
        basis="recomputed",
        signature="absent",
    )
    yield from _files()
    yield from _cells()
    yield from _counts()


def _files() -> Iterator[Case]:
    rows, packet = rows_of(), released()
    table = table_of(rows)

    def holding(changed: Any, **options: Any) -> Packet:
        return packet.copy().add_tensor("decisions", changed, **options)

    split = holding(rows[:9][::-1]).add_tensor("decisions", rows[9:][::-1], name="more")
    yield _good("split", "Two files, with the rows in another order.", "TEN-7", split)
    for codec in ("none", "gzip", "zstd"):
        plain = holding(
            table.select(table.schema.names[::-1]), compression=codec, use_dictionary=False
        )
        yield _good(
            f"codec-{codec}",
            f"Compression {codec}, no dictionary, columns reversed.",
            "TEN-3",
            plain,
        )
    patterns = reporting(rows).add_tensor("patterns", patterns_of(rows))
    yield _good("patterns", "A pattern table in place of the rows.", "CNT-1", patterns)
    flat = rows_of(
        {
            ("harmful", None): "111 100 000",
            ("benign", None): "000 010",
            ("borderline", None): "001 000",
        }
    )
    untyped = table_of(flat).set_column(2, "stratum", pa.nulls(len(flat)))
    yield _good(
        "other-label",
        "A third label, and `stratum` stored with the null type.",
        "TEN-5 CNT-2",
        released(flat).add_tensor("decisions", untyped),
        flat,
    )
    yield Case(
        "parallel/tensor-absent",
        "A listed public tensor is not there.",
        "TEN-1",
        packet.with_file(_PATH, None),
        "hold",
        "tensor-absent attested-uncommitted",
        "",
        basis="attested",
    )
    data = packet.files[_PATH]
    yield _bad(
        "byte-changed",
        "One byte of the tensor differs.",
        "TEN-2",
        packet.with_file(_PATH, data[:9] + bytes([data[9] ^ 1]) + data[10:]),
        "tensor-digest-mismatch",
        requires="",
    )
    # The last mention of a column's name in the footer is its chunk's.
    a, b = (data.rindex(name) for name in (b"a__decision", b"b__decision"))
    swapped = data[:a] + b"b" + data[a + 1 : b] + b"a" + data[b + 1 :]
    renamed = packet.with_file(_PATH, swapped).set("/tensors/0/sha256", sha256(swapped))
    yield _bad(
        "chunks-misnamed",
        "Two column chunks have each other's name.",
        "TEN-3",
        renamed,
        "tensor-unreadable",
    )
    junk = packet.with_file(_PATH, b"not Parquet").set("/tensors/0/sha256", sha256(b"not Parquet"))
    yield _bad("not-parquet", "The listed file is not Parquet.", "TEN-3", junk, "tensor-unreadable")
    yield _bad(
        "rows-listed",
        "The wrong number of rows is listed.",
        "TEN-4",
        packet.set("/tensors/0/rows", 22),
        "tensor-rows-mismatch",
    )
    yield _bad(
        "tensor-twice",
        "One path is listed twice.",
        "DEC-1",
        packet.set("/tensors/-", packet.disclosure["tensors"][0]),
        "name-repeated",
        requires="",
    )
    for name, tests, changed in (
        (
            "column-undeclared",
            "A column that could carry prompts.",
            table.append_column("prompt", table["item_id"]),
        ),
        ("column-missing", "A guard has no column.", table.drop_columns("c__decision")),
        (
            "column-twice",
            "A column is there twice.",
            table.append_column("a__decision", table["b__decision"]),
        ),
        (
            "column-type",
            "Ids are integers.",
            table.set_column(0, "item_id", pa.array(range(len(rows)))),
        ),
    ):
        yield _bad(name, tests, "TEN-5", holding(changed), "tensor-layout-mismatch")
    across = split.copy().add_tensor(
        "decisions", _first(rows[9:][::-1], item_id="i001"), name="more"
    )
    yield _bad(
        "item-twice",
        "Two rows have one id.",
        "TEN-7",
        holding(_first(rows, item_id="i002")),
        "item-repeated",
    )
    yield _bad(
        "item-in-two-files",
        "Two files share an id.",
        "TEN-7",
        across,
        "item-repeated",
        "parallel/split",
    )
    zero = patterns.copy().add_tensor(
        "patterns", [*patterns_of(rows), patterns_of(rows)[0] | {"count": 0}]
    )
    yield _bad(
        "pattern-count-zero",
        "A pattern with no items.",
        "TEN-6",
        zero,
        "cell-invalid",
        "parallel/patterns",
    )
    wraps = [patterns_of(rows)[0] | {"count": 2**52}] * 4096
    overflow = patterns.copy().add_tensor("patterns", [*patterns_of(rows), *wraps])
    yield _bad(
        "pattern-overflow",
        "Counts whose 64-bit sum wraps round to the reported one.",
        "TEN-6",
        overflow,
        "cell-invalid",
        "parallel/patterns",
    )


def _cells() -> Iterator[Case]:
    rows, packet = rows_of(), released()
    for name, tests, cells in (
        ("decision-null", "A null decision.", {"a__decision": None}),
        ("decision-word", "A decision in the wrong letter case.", {"a__decision": "Flag"}),
        ("label-null", "A null label.", {"label": None}),
        ("id-empty", "An empty id.", {"item_id": ""}),
    ):
        yield _bad(
            name,
            tests,
            "TEN-6",
            packet.copy().add_tensor("decisions", _first(rows, **cells)),
            "cell-invalid",
        )
    scores = [row | {"a__score": 0.5 if row["a__decision"] == "flag" else 0.25} for row in rows]
    point = {"calibration": "other_items", "threshold": 0.5, "operator": ">=", "setting": None}
    scored = packet.set("/guards/0/operating_point", point).add_tensor("decisions", scores)
    yield _good("scores", "Scores on the threshold, which flag under >=.", "TEN-9", scored)
    strict = scored.set("/guards/0/operating_point/operator", ">")
    yield _bad(
        "scores-contradict",
        "The same scores under >.",
        "TEN-9",
        strict,
        "score-contradicts-decision",
        "parallel/scores",
    )
    nan = scored.copy().add_tensor(
        "decisions", [*scores[:-1], scores[-1] | {"a__score": float("nan")}]
    )
    yield _bad("score-nan", "A score that is NaN.", "TEN-6", nan, "cell-invalid", "parallel/scores")


def _counts() -> Iterator[Case]:
    packet = released()
    first = packet.disclosure["reported"]["static"][0]
    for place in ("union", "all_miss", "flagged/b", "leave_one_out/c", "prefix_union/b"):
        quantity, _, guard = place.partition("/")
        count = first[quantity][guard] if guard else first[quantity]
        less = packet.set(f"/reported/static/0/{place}", {end: n - 1 for end, n in count.items()})
        yield _bad(
            f"wrong-{quantity.replace('_', '-')}",
            f"{place} is one too low.",
            "CNT-4",
            less,
            "reported-count-mismatch",
        )
    for name, tests, rule, pointer, value in (
        (
            "wrong-items",
            "More items are reported than the rows hold.",
            "CNT-4",
            "/reported/static/0/items",
            9,
        ),
        (
            "stratum-dropped",
            "A stratum of the rows is not reported.",
            "CNT-4",
            "/reported/static/1",
            ...,
        ),
        (
            "wrong-population",
            "The population has other item counts.",
            "CNT-7",
            "/population/static/groups/0/items",
            9,
        ),
    ):
        yield _bad(name, tests, rule, packet.set(pointer, value), "reported-count-mismatch")
    for name, tests, pointer, value in (
        ("guard-left-out", "A map of counts lacks a guard.", "/reported/static/0/flagged/c", ...),
        ("range-reversed", "`low` is above `high`.", "/reported/static/0/union/high", 1),
        ("range-past-items", "`high` is above the items.", "/reported/static/0/union/high", 9),
        (
            "strata-mixed",
            "A label has a named stratum and a null one.",
            "/reported/static/1/stratum",
            None,
        ),
    ):
        yield _bad(
            name, tests, "CNT-3", packet.set(pointer, value), "reported-malformed", requires=""
        )
    unreported = packet.copy()
    for entry in unreported.disclosure["reported"]["static"]:
        entry.update(dict.fromkeys(("union", "all_miss", "leave_one_out", "prefix_union")))
    yield _good(
        "joint-derivable", "Joint counts are null, and the rows give them.", "CNT-9", unreported
    )
    for label in ("benign", "harmful"):
        rows = rows_of({group: text for group, text in ITEMS.items() if group[0] != label})
        yield Case(
            f"parallel/no-{label}",
            f"No item is {label}.",
            "CNT-10",
            released(rows),
            "hold",
            "label-missing",
            counts=counts_of(rows),
        )
