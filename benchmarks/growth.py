"""Time and memory at the usual size and at ten times it, in strata, findings, files and guards.

The packets are made up, and their counts come from the suite's brute force.
"""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random

from benchmarks import measure
from benchmarks.packets import write_packet
from scripts.suite.base import reporting
from scripts.suite.frame import Packet, Row

_ITEMS_IN_A_STRATUM = 20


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


def _write_files(folder: Path, files: int) -> None:
    write_packet(folder, 1000, 5, files=files)


def _write_guards(folder: Path, guards: int) -> None:
    write_packet(folder, 10**6, guards)


def rows(folder: Path, runs: int) -> Iterator[measure.Row]:
    kinds = [
        ("strata, with rows", 500, _write_rows, 0),
        ("strata, counts only", 500, write_aggregate, 3),
        ("findings, all shown", 500, partial(_write_rows, miscounted=True), 1),
        ("files of 1,000 rows", 100, _write_files, 0),
        ("guards, on 1M rows", 6, _write_guards, 0),
    ]
    for number, (what, usual, write, exit_code) in enumerate(kinds):
        commands = {}
        for size in (usual, 10 * usual):
            measure.elsewhere(write, packet := folder / f"{number}-{size}", size)
            commands[f"{size:,}"] = [
                *measure.MJGD,
                "validate",
                packet,
                "--read-limit=repeats=100000",
            ]
        (few, less), (many, more) = measure.side_by_side(commands, runs, exit_code).items()
        yield measure.Row(f"`validate`, {many} {what}", more, few, less, 10)
