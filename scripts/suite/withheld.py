"""Packets that release some rows, or none."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, product

from scripts.suite.base import GUARDS, ITEMS, counts_of, patterns_of, reporting, rows_of
from scripts.suite.brute_force import count, widest
from scripts.suite.frame import Case, Json, Packet, Row
from scripts.suite.signed import signed

_SOLVED = "parquet signature solver"
_TEXT = ("harmful", "text")


def _exactly(*counts: int) -> Json:
    return {guard: {"low": n, "high": n} for guard, n in zip(GUARDS, counts, strict=False)}


def _split(rows: Sequence[Row], public: Sequence[Row]) -> Packet:
    packet = reporting(rows)
    if public:
        packet.add_tensor("decisions", public)
    return packet.add_tensor(
        "decisions", [r for r in rows if r not in public], name="kept", controlled=True
    )


def _allowed(entry: Json, public: Sequence[Row], letters: str) -> Json:
    """What a reported entry establishes, by trying every table of its withheld items."""
    group = {key: entry[key] for key in ("label", "stratum")}
    seen = [row for row in public if group.items() <= row.items()]
    told = {key: value for key, value in entry.items() if value is not None and key not in group}
    words = map("".join, product(letters, repeat=len(GUARDS)))
    tables = combinations_with_replacement(words, entry["items"] - len(seen))
    counts = (count([*seen, *rows_of({_TEXT: " ".join(table)})], GUARDS) for table in tables)
    fitting = [found for found in counts if told.items() <= found.items()]
    return {"static": [group | {"basis": "attested"} | widest(fitting)]}


def _only(packet: Packet, *kept: str) -> Packet:
    """The packet with no other joint counts for its first group."""
    for quantity in {"union", "all_miss", "leave_one_out", "prefix_union"}.difference(kept):
        packet = packet.set(f"/reported/static/0/{quantity}", None)
    return packet


def cases() -> Iterator[Case]:
    yield from _partial()
    yield from _aggregate()
    yield from _summarised()


def _partial() -> Iterator[Case]:
    rows = rows_of()
    public = [*rows[:4], *rows[8:]]
    packet = _split(rows, public)
    valid = "partial/valid"
    yield Case(
        valid,
        "Four harmful items are withheld, and signed for.",
        "CNT-5 CNT-12",
        signed(packet),
        "valid",
        "",
        _SOLVED,
        counts=counts_of(rows),
        basis="attested",
    )
    yield Case(
        "partial/audited",
        "The reader has the withheld rows.",
        "CNT-4",
        packet,
        "valid",
        counts=counts_of(rows),
        basis="recomputed",
        controlled=True,
    )
    yield Case(
        "partial/unsigned",
        "Nobody signed for the withheld rows.",
        "CNT-12",
        packet,
        "hold",
        "attested-uncommitted",
        "parquet solver",
        basis="attested",
    )
    lost = packet.copy()
    lost.controlled = {"other.parquet": lost.controlled["kept.parquet"]}
    yield Case(
        "partial/audited-file-absent",
        "The controlled folder lacks the listed file.",
        "TEN-1",
        signed(lost),
        "hold",
        "tensor-absent",
        _SOLVED,
        controlled=True,
    )
    marginals = _only(packet)
    counts = _allowed(marginals.disclosure["reported"]["static"][0], public, "01")
    yield Case(
        "partial/marginals",
        "The released rows narrow what marginals allow.",
        "CNT-5 CNT-9",
        signed(marginals),
        "hold",
        "joint-counts-missing",
        _SOLVED,
        counts=counts,
    )
    for name, tests, rule, pointer, value, code in (
        (
            "fewer-than-released",
            "Fewer flags are reported than were released.",
            "CNT-5",
            "/reported/static/0/flagged/a",
            {"low": 3, "high": 3},
            "reported-counts-impossible",
        ),
        (
            "withheld-rows",
            "The controlled tensor lists too few rows.",
            "CNT-6",
            "/tensors/1/rows",
            3,
            "reported-count-mismatch",
        ),
        (
            "nothing-committed",
            "Items are left over, and no tensor holds them.",
            "CNT-4",
            "/tensors/1",
            ...,
            "reported-count-mismatch",
        ),
    ):
        yield Case(
            f"partial/{name}",
            tests,
            rule,
            signed(packet.set(pointer, value)),
            "invalid",
            code,
            _SOLVED,
            valid,
        )
    other = packet.copy().add_tensor(
        "decisions", [rows[4] | {"a__decision": "clear"}, *rows[5:8]], name="kept", controlled=True
    )
    yield Case(
        "partial/audited-mismatch",
        "The withheld rows do not give the reported counts.",
        "CNT-4",
        other,
        "invalid",
        "reported-count-mismatch",
        differs_from="partial/audited",
        controlled=True,
    )


def _aggregate() -> Iterator[Case]:
    rows = rows_of(ITEMS | {_TEXT: "100 100 010 010 001 001 110 101 011 000 000 000"})
    packet = _split(rows, [])
    valid = "aggregate-only/valid"

    def bad(
        name: str, tests: str, rule: str, changed: Packet, code: str, like: str = valid
    ) -> Case:
        return Case(
            f"aggregate-only/{name}", tests, rule, signed(changed), "invalid", code, _SOLVED, like
        )

    yield Case(
        valid,
        "Counts alone, signed, with the rows listed by digest.",
        "CNT-5 CNT-12",
        signed(packet),
        "valid",
        "",
        _SOLVED,
        counts=counts_of(rows),
        basis="attested",
    )
    yield Case(
        "aggregate-only/no-commitment",
        "Counts alone, with no tensor listed.",
        "CNT-12",
        signed(reporting(rows)),
        "hold",
        "attested-uncommitted",
        _SOLVED,
    )
    lone = reporting(rows).contents()["disclosure.json"]
    yield Case(
        "aggregate-only/lone-file",
        "A lone disclosure is a packet.",
        "PKT-1 CNT-12",
        lone,
        "hold",
        "attested-uncommitted",
        "",
        basis="attested",
        signature="absent",
    )
    pairwise = _only(packet, "union", "leave_one_out").set(
        "/reported/static/0/union", {"low": 10, "high": 10}
    )
    pairwise = pairwise.set("/reported/static/0/leave_one_out", _exactly(8, 8, 8))
    yield bad(
        "jointly-impossible",
        "Flags 4/4/4, union 10 and leave-one-out 8/8/8 of 12 pass every pairwise check.",
        "CNT-5",
        pairwise,
        "reported-counts-impossible",
    )
    yield bad(
        "all-miss",
        "All-miss is not the items less the union.",
        "CNT-4",
        packet.set("/reported/static/0/all_miss", {"low": 2, "high": 2}),
        "reported-count-mismatch",
    )
    yield bad(
        "not-applicable",
        "A guard flags where it does not apply.",
        "TEN-8",
        packet.set("/guards/0/not_applicable", ["image"]),
        "applicability-mismatch",
    )
    small = _split(rows_of(ITEMS | {_TEXT: "110 100 011 000 000"}), [])
    for name, kept in (("marginals", ()), ("union", ("union",))):
        held = _only(small, *kept)
        counts = _allowed(held.disclosure["reported"]["static"][0], [], "01")
        yield Case(
            f"aggregate-only/{name}",
            "Too few joint counts; the rest are tight ranges.",
            "CNT-5 CNT-9",
            signed(held),
            "hold",
            "joint-counts-missing",
            _SOLVED,
            counts=counts,
        )
    unknown = _split(rows_of(ITEMS | {_TEXT: "1t0 01e"}), [])
    counts = _allowed(unknown.disclosure["reported"]["static"][0], [], "01t")
    like = "aggregate-only/unknown-cells"
    yield Case(
        like,
        "Withheld items with unknown cells.",
        "CNT-5 CNT-8",
        signed(unknown),
        "valid",
        "unknown-cells",
        _SOLVED,
        counts=counts,
    )
    yield bad(
        "unknown-cells-hidden",
        "`missingness` has fewer cells than the ranges span.",
        "CNT-8",
        unknown.set("/missingness/static/c", ...),
        "reported-count-mismatch",
        like,
    )
    apart = _only(_split(rows_of(ITEMS | {_TEXT: "100 010"}), []), "union")
    apart = apart.set("/reported/static/0/union", {"low": 1, "high": 2})
    yield bad(
        "ends-apart",
        "Each end of the union is possible, and no table gives both.",
        "CNT-5",
        apart,
        "reported-counts-impossible",
    )


def _summarised() -> Iterator[Case]:
    rows = rows_of(ITEMS | {_TEXT: "110 001 111"})
    packet = reporting(rows).add_tensor("patterns", patterns_of(rows))
    packet.add_tensor("decisions", rows, controlled=True, summarised=True)
    valid = "partial/summarised"
    yield Case(
        valid,
        "Public patterns, and the rows behind them: no item counts twice.",
        "CNT-6",
        packet,
        "valid",
        counts=counts_of(rows),
        basis="recomputed",
        controlled=True,
    )
    other = packet.copy().add_tensor(
        "decisions", rows_of(ITEMS | {_TEXT: "101 010 111"}), controlled=True, summarised=True
    )
    for name, tests, rule, changed, code, controlled in (
        (
            "other-rows",
            "The rows behind the patterns are other rows.",
            "CNT-6",
            other,
            "reported-count-mismatch",
            True,
        ),
        (
            "too-few-rows",
            "Fewer rows are listed than the patterns count.",
            "CNT-6",
            packet.set("/tensors/1/rows", 3),
            "reported-count-mismatch",
            False,
        ),
        (
            "wrong-kind",
            "Only `decisions` can be summarised.",
            "DEC-3",
            packet.set("/tensors/1/kind", "patterns"),
            "declarations-contradict",
            False,
        ),
    ):
        yield Case(
            f"{valid}-{name}",
            tests,
            rule,
            changed,
            "invalid",
            code,
            differs_from=valid,
            controlled=controlled,
        )
