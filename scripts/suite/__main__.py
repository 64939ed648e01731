"""Write `fixtures/` and its index: `python -m scripts.suite [TOPIC...]`."""

import json
import shutil
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from scripts.suite.frame import Case, Json, Packet

FIXTURES = Path(__file__).parents[2] / "fixtures"
UNMEASURED = "operations-not-measured"


def write(folder: str, files: Mapping[str, bytes]) -> list[str]:
    for name, data in files.items():
        path = FIXTURES / folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return [f"{folder}/{name}" for name in files]


def written(case: Case) -> Json:
    """Write one case's files, and give its entry in the index."""
    family, _, name = case.name.partition("/")
    packet, path, controlled = case.packet, case.name, None
    if isinstance(packet, bytes):
        (path,) = write(family, {name + (".zip" if packet[:2] == b"PK" else ".json"): packet})
    else:
        write(path, packet.contents() if isinstance(packet, Packet) else packet)
    if case.controlled and isinstance(packet, Packet):
        write(controlled := f"{case.name}.controlled", packet.controlled)
    standing = [UNMEASURED] if case.unmeasured and case.verdict in ("valid", "hold") else []
    return {
        "id": case.name,
        "tests": case.tests,
        "requirements": case.requirements.split(),
        "requires": case.requires.split(),
        "packet": path,
        "as_of": case.as_of,
        "keys": write(f"{family}/keys", case.keys),
        "identities": write(f"{family}/keys", case.identities),
        "controlled": controlled,
        "require": case.require.split(),
        "verdict": case.verdict,
        "codes": sorted({*case.codes.split(), *standing}),
        "basis": case.basis,
        "signature": case.signature,
        "differs_from": case.differs_from,
        "counts": case.counts,
    } | ({} if case.since == "1.0" else {"since": case.since})


def main(topics: list[str]) -> None:
    here = Path(__file__).parent
    paths = (path.relative_to(here).with_suffix("") for path in here.rglob("[a-z]*.py"))
    names = topics or sorted(".".join(path.parts) for path in paths)
    modules = [import_module(f"scripts.suite.{name}") for name in names]
    cases = [case for module in modules for case in getattr(module, "cases", tuple)()]
    families = {case.name.partition("/")[0] for case in cases}
    for family in families:
        shutil.rmtree(FIXTURES / family, ignore_errors=True)
    entries = [written(case) for case in cases]
    index = FIXTURES / "index.json"
    if topics and index.exists():
        earlier = json.loads(index.read_bytes())["cases"]
        entries += [entry for entry in earlier if entry["id"].partition("/")[0] not in families]
    entries.sort(key=lambda entry: entry["id"].partition("/")[0])
    lines = ",\n".join(json.dumps(entry, ensure_ascii=False) for entry in entries)
    index.write_bytes(f'{{"format": "1.2", "cases": [\n{lines}\n]}}\n'.encode())
    print(f"Wrote {len(cases)} cases")


main(sys.argv[1:])
