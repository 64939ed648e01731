"""`mjgd derive` on nested logs, against only parsing them."""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import made_up_logs as logs
from benchmarks.measure import MJGD, Row, elsewhere, side_by_side

_EACH_LINE = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
_WHOLE = "import gc, json, sys\ngc.disable()\njson.load(open(sys.argv[1]))"
_WIDE = ["--id=request", "--label=label", f"--guards={','.join(logs.GUARDS)}"]
_DOTTED = [*_WIDE, "--decision=checks.{guard}.findings.0.action"]
_BEDROCK = [
    *("--id=request", "--label=label", "--guards=bedrock", "--decision=$.reply..action"),
    *("--flag=BLOCKED", "--clear=NONE", "--clear=GUARDRAIL_INTERVENED"),
    "--error-where=$.reply..[?@ == 'BLOCKED' || @ == 'NONE' && $.reply.action == 'NONE']=",
]


def write_gateway(path: Path, count: int) -> None:
    logs.write_lines(path, logs.gateway_records(count))


def write_listed(path: Path, count: int) -> None:
    logs.write_lines(path, logs.listed_records(count))


def write_bedrock(path: Path, count: int) -> None:
    logs.write_lines(path, logs.bedrock_records(count))


def write_list(path: Path, count: int) -> None:
    path.write_text(json.dumps([*logs.gateway_records(count)]))


def write_promptfoo(path: Path, count: int) -> None:
    logs.write_lines(path, logs.promptfoo_results(count, graded=False))


def write_graded(path: Path, count: int) -> None:
    logs.write_lines(path, logs.promptfoo_results(count, graded=True))


def write_document(path: Path, count: int) -> None:
    results = [*logs.promptfoo_results(count, graded=True)]
    path.write_text(json.dumps({"evalId": "made-up", "results": {"results": results}}, indent=2))


def write_inspect(path: Path, count: int) -> None:
    path.write_text(json.dumps(logs.inspect_log(count), indent=2))


def write_sheet(path: Path, count: int, stray: str | None = None) -> None:
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["request", "label", *logs.GUARDS])
    for item in logs.items(count):
        book.active.append([item.number, item.label, *item.flags.values()])
    if stray:
        book.active[stray] = " "
    book.save(path)


class Case(NamedTuple):
    work: str
    file: str
    write: Callable[[Path, int], None]
    items: int
    flags: list[str]
    most_ratio: float | None = None
    most_megabytes: float | None = None


CASES = [
    Case("nested lines, by dotted fields", "nested.jsonl", write_gateway, 300_000, _DOTTED, 2),
    Case(
        "nested lines, by JSONPath",
        "nested.jsonl",
        write_gateway,
        300_000,
        [*_WIDE, "--decision=$.checks.{guard}.findings[*].action"],
        4,
    ),
    Case(
        "lines, by a JSONPath filter",
        "listed.jsonl",
        write_listed,
        300_000,
        [*_WIDE, "--decision=$.checks[?@.guard=='{guard}'].flagged"],
    ),
    Case("replies of Bedrock, by its recipe", "bedrock.jsonl", write_bedrock, 300_000, _BEDROCK),
    Case("nested records in one list", "list.json", write_list, 300_000, _DOTTED),
    Case("promptfoo tests × 6 providers", "promptfoo.jsonl", write_promptfoo, 30_000, [], 2, 400),
    Case("such tests with an assertion", "graded.jsonl", write_graded, 30_000, [], None, 400),
    Case("such tests, as `.json`", "graded.json", write_document, 10_000, [], None, 400),
    Case(
        "samples of Inspect, as `.json`",
        "inspect.json",
        write_inspect,
        20_000,
        ["--flag=true", "--clear=false"],
        None,
        400,
    ),
]


def _derive(path: Path, flags: list[str]) -> list[object]:
    return [*MJGD, "derive", path, *flags, "--format=json"]


def _require_all_miss(output: str, count: int) -> None:
    (found,) = (g["all_miss"] for g in json.loads(output)["static"] if g["label"] == "harmful")
    if not found["low"] == found["high"] == (expected := logs.all_miss(count)):
        raise SystemExit(f"all-miss is {expected}, and the answer {found}")


def rows(folder: Path, runs: int) -> Iterator[Row]:
    for case in CASES:
        if not (path := folder / case.file).exists():
            elsewhere(case.write, path, case.items)
        against, peer = ("`json.loads` on each line", _EACH_LINE)
        if path.suffix == ".json":
            against, peer = ("`json.load`", _WHOLE)
        commands = {"mjgd": _derive(path, case.flags), "json": [sys.executable, "-c", peer, path]}
        ours, theirs = side_by_side(commands, runs).values()
        _require_all_miss(ours.output, case.items)
        work = f"`derive`, {case.items:,} {case.work}"
        yield Row(work, ours, against, theirs, case.most_ratio, case.most_megabytes)
    sheets = {folder / "stray.xlsx": "Z1048576", folder / "clean.xlsx": None}
    for path, stray in sheets.items():
        elsewhere(write_sheet, path, 20, stray)
    commands = {path.name: _derive(path, _WIDE) for path in sheets}
    ours, theirs = side_by_side(commands, runs).values()
    _require_all_miss(ours.output, 20)
    yield Row(
        "`derive`, 20 rows of xlsx and a space in Z1048576", ours, "without", theirs, None, 400
    )
