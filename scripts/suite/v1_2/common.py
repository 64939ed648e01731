"""A packet of 1.2, and a case that needs the spec of 1.2."""

from typing import Any

from scripts.suite.frame import Case, Packet


def newer(packet: Packet) -> Packet:
    return packet.set("/mjgd", "1.2")


def case(
    name: str, tests: str, rule: str, packet: Any, verdict: str, codes: str = "", **more: Any
) -> Case:
    """An invalid case needs `differs_from`."""
    return Case(name, tests, rule, packet, verdict, codes, since="1.2", **more)
