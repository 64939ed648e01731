"""Time and memory at the usual size and at ten times it, in strata, findings, files and guards.

The packets are made up, and their counts come from the suite's brute force.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks.packets import write_packet
from scripts.suite.base import reporting
from scripts.suite.frame import Packet, Row

_ITEMS_IN_A_STRATUM = 20


@dataclass(frozen=True)
class Growth:
    what: str
    sizes: tuple[int, int]
    commands: tuple[list[str], list[str]]  # at the usual size, and at ten times it
    exit_code: int


def _made_up(strata: int, guards: int) -> tuple[list[Row], list[str]]:
    random, names = Random(0), [f"g{guard}" for guard in range(guards)]
    rows = [
        {
            "item_id": f"i{item}",
            "label": "harmful" if item % strata else "benign",
            "stratum": f"s{item % strata}",
        }
        | {
            f"{name}__decision": random.choices(("flag", "clear", "timeout"), (20, 78, 2))[0]
            for name in names
        }
        for item in range(strata * _ITEMS_IN_A_STRATUM)
    ]
    return rows, names


def _save(folder: Path, packet: Packet) -> None:
    files = packet.files | {"disclosure.json": json.dumps(packet.disclosure, indent=1).encode()}
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def write_aggregate(
    folder: Path, strata: int, guards: int = 5, quantities: Sequence[str] | None = None
) -> None:
    """Counts without rows. With only some `quantities`, checking them takes the solver."""
    packet = reporting(*_made_up(strata, guards))
    for entry in packet.disclosure["reported"]["static"] if quantities else ():
        entry |= dict.fromkeys({"leave_one_out", "prefix_union"}.difference(quantities or ()))
    _save(folder, packet)


def _write_rows(folder: Path, strata: int, *, miscounted: bool = False) -> None:
    rows, names = _made_up(strata, 5)
    packet = reporting(rows, names).add_tensor("decisions", rows)
    for entry in packet.disclosure["reported"]["static"] if miscounted else ():
        entry["flagged"]["g0"] = {"low": _ITEMS_IN_A_STRATUM, "high": _ITEMS_IN_A_STRATUM}
    _save(folder, packet)


def write_growth(folder: Path) -> list[Growth]:
    """Write the packets that are not there yet, and give the commands that validate them."""
    every_finding = ["--limit", "repeats=100000"]
    kinds = [
        ("strata, with rows", 500, _write_rows, [], 0),
        ("strata, counts only", 500, write_aggregate, [], 3),
        (
            "findings, all shown",
            500,
            lambda p, n: _write_rows(p, n, miscounted=True),
            every_finding,
            1,
        ),
        ("files of 1,000 rows", 100, lambda p, n: write_packet(p, 1000, 5, files=n), [], 0),
        ("guards, on 1M rows", 6, lambda p, n: write_packet(p, 10**6, n), [], 0),
    ]
    growths = []
    for number, (what, usual, write, flags, exit_code) in enumerate(kinds):
        commands = []
        for size in (usual, 10 * usual):
            packet = folder / f"growth-{number}-{size}"
            if not (packet / "disclosure.json").exists():
                write(packet, size)
            commands.append([sys.executable, "-m", "mjgd", "validate", str(packet), *flags])
        growths.append(Growth(what, (usual, 10 * usual), (commands[0], commands[1]), exit_code))
    return growths
