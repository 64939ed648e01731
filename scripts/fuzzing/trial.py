"""One damaged input in a scratch folder, and the commands that are run on it."""

import json
import shutil
import traceback
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from click.testing import CliRunner, Result

from mjgd.cli import main
from scripts.fuzzing.mutations import nodes, role

ROOT = Path(__file__).parent.parent.parent
FIXTURES = ROOT / "fixtures"

Json = dict[str, Any]


class Fault(Exception):
    """mjgd crashed, or gave an answer that is wrong."""


@cache
def sound_cases() -> list[Json]:
    cases = json.loads((FIXTURES / "index.json").read_bytes())["cases"]
    return [
        case
        for case in cases
        if case["verdict"] in ("valid", "hold")
        and _is_plain(disclosure_path(FIXTURES / case["packet"]))
    ]


def _is_plain(path: Path) -> bool:
    return path.suffix == ".json" and path.is_file() and path.read_bytes().startswith(b"{")


def disclosure_path(packet: Path) -> Path:
    return packet / "disclosure.json" if packet.is_dir() else packet


def document_of(case: Json) -> Any:
    return json.loads(disclosure_path(FIXTURES / case["packet"]).read_bytes())


@cache
def donors() -> dict[tuple[Any, ...], list[Any]]:
    """Every value that a sound packet has, by its role."""
    found: dict[tuple[Any, ...], dict[str, Any]] = defaultdict(dict)
    for case in sound_cases():
        for path, value in nodes(document_of(case)):
            found[role(path)][json.dumps(value)] = value
    return {place: list(values.values()) for place, values in found.items()}


@dataclass
class Trial:
    random: Random
    folder: Path
    exits: Counter[tuple[str, int]] = field(default_factory=Counter)

    def copy(self, case: Json) -> Path:
        source = FIXTURES / case["packet"]
        copier = shutil.copytree if source.is_dir() else shutil.copy
        return Path(copier(source, self.folder / f"packet{source.suffix}"))

    def run(self, *arguments: object) -> Result:
        words = [str(argument) for argument in arguments]
        result = CliRunner().invoke(main, words, env={"MJGD_TRACEBACK": None})
        if result.exit_code == 4 or not isinstance(result.exception, SystemExit | None):
            again = CliRunner().invoke(main, words, env={"MJGD_TRACEBACK": "1"})
            cause = "".join(traceback.format_exception(again.exception, limit=-3))
            raise Fault(f"mjgd {' '.join(words)}\n{cause}")
        if result.exit_code == 2 and not result.output.strip():
            raise Fault(f"mjgd {' '.join(words)} refused without a word")
        if "\x1b" in result.output:
            raise Fault(f"mjgd {' '.join(words)} passed a terminal escape through")
        self.exits[words[0], result.exit_code] += 1
        return result

    def through_commands(self, packet: Path, case: Json) -> str | None:
        """The packet's verdict. A sound one goes through every command, and others through one."""
        opened = [w for path in case["identities"] for w in ("--identity", FIXTURES / path)]
        opened += [w for path in case["keys"] for w in ("--key", FIXTURES / path)]
        rows = ["--controlled", FIXTURES / case["controlled"]] if case["controlled"] else []
        dated = [*opened, *rows, "--as-of", case["as_of"]]
        printed = self.run("validate", packet, *dated, "--format", "json").stdout
        verdict: str | None = json.loads(printed)["packets"][0]["verdict"] if printed else None
        pick = self.random.choice
        shape = ("--format", pick(("text", "json")))
        extra = pick(([], [], ["--pairs", "--subsets"], ["--without", "a"], ["--order", "b,a"]))
        pair = pick(
            (
                (packet, FIXTURES / case["packet"]),
                (FIXTURES / case["packet"], packet),
                (packet, packet),
            )
        )
        limits = pick(
            (["--max-all-miss", "50%", "--max-benign", "50%"], ["--max-unsafe", "9%"], [])
        )
        # Drawing a figure takes longer than all of the rest.
        page = "html" if self.random.random() < 0.1 else pick(("markdown", "latex", "csv", "json"))
        commands = [
            ("validate", packet, *dated, "--format", pick(("text", "sarif", "junit", "github"))),
            ("derive", packet, *opened, *rows, *extra, *shape),
            ("gate", packet, *dated, *limits, "--allow-hold", *shape),
            ("compare", *pair, *pick(([], ["--shared-items"])), *shape),
            ("report", packet, *dated, "--format", page),
        ]
        for command in commands if verdict in ("valid", "hold") else [pick(commands)]:
            self.run(*command)
        return verdict
