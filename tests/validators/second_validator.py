"""Run the JavaScript validator."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "validators"
FIXTURES = ROOT / "fixtures"
SCRIPT = FOLDER / "validate.js"
CASES = json.loads((FIXTURES / "index.json").read_bytes())["cases"]
NEEDS_NODE = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("node") and (FOLDER / "node_modules").is_dir()),
        reason="needs node, and `npm install --prefix validators`",
    ),
]


@dataclass(frozen=True)
class Packet:
    """A packet, how it is to be read, and how it was made."""

    path: Path
    origin: str = ""
    keys: tuple[Path, ...] = ()
    reviewer_keys: tuple[Path, ...] = ()
    identities: tuple[Path, ...] = ()
    controlled: Path | None = None
    require: tuple[str, ...] = ()
    as_of: str = "2026-12-01"

    def arguments(self):
        flags = {
            "--as-of": [self.as_of],
            "--key": self.keys,
            "--reviewer-key": self.reviewer_keys,
            "--identity": self.identities,
            "--controlled": [self.controlled] if self.controlled else [],
            "--require": self.require,
        }
        pairs = [(flag, value) for flag, values in flags.items() for value in values]
        return [str(self.path), *(str(part) for pair in pairs for part in pair)]


def case_packet(case):
    return Packet(
        FIXTURES / case["packet"],
        origin=case["id"],
        keys=tuple(FIXTURES / key for key in case["keys"]),
        identities=tuple(FIXTURES / identity for identity in case["identities"]),
        controlled=case["controlled"] and FIXTURES / case["controlled"],
        require=tuple(case["require"]),
        as_of=case["as_of"],
    )


def node(*arguments, given=None):
    command = ["node", *map(str, arguments)]
    return subprocess.run(
        command, input=given, capture_output=True, encoding="utf-8", cwd=FOLDER, timeout=1800
    )


def entries(*arguments):
    result = node(SCRIPT, *arguments)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)["packets"]


def batch(packets):
    """Each packet's entry, from one process."""
    result = node("tools/batch.js", given=json.dumps([packet.arguments() for packet in packets]))
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def errors(entry):
    return [finding["code"] for finding in entry["findings"] if finding["severity"] == "error"]
