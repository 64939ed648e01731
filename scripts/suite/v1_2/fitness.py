"""What a reader needs to tell whether evidence is fit: dropped outcomes, and attacks cut short."""

from collections.abc import Iterator

from scripts.suite.adaptive import BASE, FIRST, episodes_of
from scripts.suite.base import released
from scripts.suite.frame import Case, Json, Packet
from scripts.suite.routing import counted, finished
from scripts.suite.v1_2.common import case, newer

_ROWS = episodes_of("unsafe:2 blocked:5 blocked:2 safe:4 safe:5 blocked:", "stack", "fuzzer", "v1")


def _range(low: int, high: int) -> Json:
    return {"low": low, "high": high}


@finished
def cases() -> Iterator[Case]:
    yield from _dropped()
    yield from _stopped_short()


def _dropped() -> Iterator[Case]:
    def dropping(low: int, high: int) -> Packet:
        entry = {"estimand": "static", "route": "stack", "label": "harmful", "items": 30}
        entry["blocked"] = _range(low, high)
        return newer(released()).set("/population/dropped_outcomes", [entry])

    valid = "fitness/dropped"
    yield case(valid, "A route blocks some dropped items.", "DEC-3", dropping(5, 9), "valid")
    tests, code = "It blocks more than were dropped.", "declarations-contradict"
    yield case(
        f"{valid}-too-many", tests, "DEC-3", dropping(5, 31), "invalid", code, differs_from=valid
    )


def _stopped_short() -> Iterator[Case]:
    def attacked(low: int, high: int, *, withheld: bool = False) -> Packet:
        packet = newer(counted(BASE, episodes=_ROWS, controlled=withheld))
        return packet.set(f"{FIRST}/stopped_short", _range(low, high))

    def banned(low: int, high: int) -> Packet:
        return attacked(low, high).set("/attackers/0/stops_at_block", True)

    valid, wrong = "fitness/short", "reported-count-mismatch"
    for name, tests, packet, verdict, code in (
        ("", "Two attacks failed early, and a third may have.", attacked(2, 3), "valid", ""),
        ("-hidden", "None is reported.", attacked(0, 0), "invalid", wrong),
        (
            "-banned",
            "A block ends an attack, so only a safe one counts.",
            banned(1, 1),
            "valid",
            "",
        ),
        (
            "-banned-counted",
            "The blocked ones are counted even so.",
            banned(2, 3),
            "invalid",
            wrong,
        ),
        (
            "-withheld",
            "Every withheld attack that failed did so early.",
            attacked(5, 5, withheld=True),
            "valid",
            "",
        ),
        (
            "-withheld-too-many",
            "More stopped short than failed.",
            attacked(5, 6, withheld=True),
            "invalid",
            "reported-counts-impossible",
        ),
    ):
        more = {"differs_from": valid} if verdict == "invalid" else {}
        more |= {"basis": "attested"} if name == "-withheld" else {}
        yield case(valid + name, tests, "RTE-19", packet, verdict, code, **more)
