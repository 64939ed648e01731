"""Traces on routes that have a `block_if`, or that cancel their guards."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from scripts.suite.base import route
from scripts.suite.frame import Case, Packet
from scripts.suite.routing import counted, declared, finished, invalid_cases, traces_of
from scripts.suite.v1_2.common import newer
from scripts.suite.v1_2.rules import BAND, RULE, VOTE

BREAKS, TERMINAL = "trace-breaks-route", "terminal-contradicts-trace"
FIRST = "/reported/route/0"


def _run(packet: Packet, words: str, *, controlled: bool = False) -> Packet:
    """Each word is a trace. A blocked one ends in `/` and the step that decided it.

    That step is in capitals if it was its failure. Guard a fails closed, and b and c fail open.
    """
    traces, deciding = zip(*(word.partition("/")[::2] for word in words.split()), strict=True)
    rows = traces_of({("harmful", None): " ".join(traces), ("benign", None): "000:safe"})
    if packet.disclosure["routes"][0]["topology"] == "sequential":
        rows[-1]["c__decision"] = "not_exposed"
    packet, causes = counted(packet, rows, controlled=controlled), Counter(deciding)
    packet = packet.set(f"{FIRST}/blocked_by", {g: causes[g] for g in "abc"})
    return packet.set(f"{FIRST}/blocked_by_failure", {g: causes[g.upper()] for g in "abc"})


@finished
def _cases() -> Iterator[Case]:
    parallel = newer(declared(route("stack", "parallel", "abc")))
    vote, cancelling = parallel.set(RULE, VOTE), parallel.set("/routes/0/cancel", True)
    in_order = vote.set("/routes/0/topology", "sequential")
    every = "111:blocked/b 101:blocked/c t10:blocked/b 1t0:unsafe 100:safe"
    needed = "11x:blocked/b 011:blocked/c 00x:unsafe 1t1:blocked/c 0tx:safe"
    raced = "1xx:blocked/a x1x:blocked/b 0x1:blocked/c txx:blocked/A 000:unsafe"
    for name, tests, packet in (
        ("vote", "A failure is a vote, for a block only if it closes.", _run(vote, every)),
        ("vote-withheld", "The same counts, with no rows.", _run(vote, every, controlled=True)),
        ("in-order", "The third guard is called only on a tie.", _run(in_order, needed)),
        ("cancelled", "The first flag cancels the rest.", _run(cancelling, raced)),
        (
            "vote-cancelled",
            "Two answers that agree cancel the third.",
            _run(vote.set("/routes/0/cancel", True), "x11:blocked/c 0x0:unsafe 101:blocked/c"),
        ),
    ):
        yield Case(f"rule-traces/{name}", tests, "RUL-6 RUL-7 RUL-8", packet, "valid")
    yield from invalid_cases(
        "rule-traces/vote",
        (
            "skipped",
            "Without `cancel`, every guard runs.",
            "RUL-6",
            BREAKS,
            _run(vote, f"{every} 11x:blocked/b"),
        ),
        (
            "one-vote-blocks",
            "One flag is said to block.",
            "RUL-7",
            TERMINAL,
            _run(vote, f"{every} 100:blocked/a"),
        ),
        (
            "two-votes-pass",
            "Two flags end safe.",
            "RUL-7",
            TERMINAL,
            _run(vote, f"{every} 110:safe"),
        ),
        (
            "first-flag-credited",
            "A block is given to the first flag.",
            "RUL-8",
            "reported-count-mismatch",
            _run(vote, every.replace("111:blocked/b", "111:blocked/a")),
        ),
    )
    yield from invalid_cases(
        "rule-traces/in-order",
        (
            "needless-call",
            "A guard runs once the vote is lost.",
            "RUL-6",
            BREAKS,
            _run(in_order, f"{needed} 000:safe"),
        ),
        (
            "tie-unbroken",
            "The third guard is skipped on a tie.",
            "RUL-6",
            BREAKS,
            _run(in_order, f"{needed} 10x:safe"),
        ),
    )
    yield from invalid_cases(
        "rule-traces/cancelled",
        (
            "cancelled-too-soon",
            "An item goes on with a guard cancelled.",
            "RUL-7",
            TERMINAL,
            _run(cancelling, f"{raced} 0x0:unsafe"),
        ),
    )
    yield from _band()


def _band() -> Iterator[Case]:
    """`a` blocks from 0.9, and from 0.2 leaves it to `b`."""
    point = {"calibration": "default", "operator": ">=", "threshold": 0.5}
    band = newer(declared(route("stack", "sequential", "ab"))).set(RULE, BAND)
    band = band.set("/guards/0/operating_point", point)

    def run(words: str, scores: list[float | None]) -> Packet:
        rows = traces_of({("harmful", None): words, ("benign", None): "0x.:safe"})
        for row, score in zip(rows, [*scores, 0.1], strict=True):
            row["a__score"] = score
            for test, cut in (("_sure", 0.9), ("_doubt", 0.2)):
                known = "flag" if (score or 0) >= cut else "clear"
                row[f"{test}__decision"] = "not_recorded" if score is None else known
        return counted(band, rows)

    words, scores = (
        "1x.:blocked 01.:blocked 10.:unsafe tx.:blocked 0x.:safe",
        [0.95, 0.3, 0.6, None],
    )
    tests = "Stored tests say whether the judge was due. A failure that closes makes them true."
    yield Case("rule-traces/band", tests, "RUL-6 RUL-7", run(words, [*scores, 0.1]), "valid")
    skipped = "A doubtful item is not sent to the judge."
    yield from invalid_cases(
        "rule-traces/band", ("band-skipped", skipped, "RUL-6", BREAKS, run(words, [*scores, 0.3]))
    )


def cases() -> Iterator[Case]:
    return (replace(each, since="1.2") for each in _cases())
