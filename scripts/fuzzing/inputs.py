"""Damage to recipes, to users' own files and to the values of `bounds`."""

import datetime
import gzip
import io
import json
import shutil
import tomllib
import zipfile
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from scripts.fuzzing.mutations import change, change_table, damage, nodes, role
from scripts.fuzzing.packets import some_case
from scripts.fuzzing.trial import (
    ROOT,
    Fault,
    Trial,
    document_of,
    donors,
)
from scripts.suite.frame import parquet


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items() if v is not None)
            + "}"
        )
    if isinstance(value, list):
        return "[" + ", ".join(_toml(inner) for inner in value if inner is not None) + "]"
    return str(value) if isinstance(value, datetime.date | float) else json.dumps(value)


_SOURCE_KEYS = {
    "threshold": [">= 0.5", "> 1e999", {"judge": "< 0"}],
    "extract": ["(.)", "(x)?", "(?i)([[:a:]]{e})"],
    "where": [{"label": "*"}, {"label": "none"}, {"@row": 1}],
    "set": [{"label": ""}, {"id": 1}],
    **{
        key: ["id", "label", "@row", "@file"]
        for key in (
            "id",
            "stratum",
            "cluster",
            "count",
            "guard",
            "decision",
            "score",
            "cost",
            "route",
            "attempts",
            "time",
            "records",
        )
    },
    **{
        key: ["*", "1", ["0", "1"]]
        for key in ("flag", "clear", "not_applicable", "not_exposed", "harmful")
    },
    "tensor": ["routes", "episodes", "patterns"],
    "encoding": ["utf-16", "hex", "idna", "unicode_escape"],
    "header_row": [0, 2, 10**12],
    "delimiter": ['"', "\n", "é"],
}


def _example(trial: Trial) -> Path:
    source = ROOT / "examples" / trial.random.choice(("support-bot", "three-estimands", "bells"))
    return Path(shutil.copytree(source, trial.folder / "example")) / "mjgd.toml"


def _derive_and_build(trial: Trial, recipe: Path) -> None:
    trial.run("derive", recipe, "--format", trial.random.choice(("text", "json")))
    release, packet = trial.random.choice(("rows", "patterns", "counts")), trial.folder / "built"
    built = trial.run("build", recipe, "-o", packet, "--release", release)
    if built.exit_code == 0 and trial.run("validate", packet).exit_code not in (0, 3):
        raise Fault("build wrote a packet that is not sound")
    if built.exit_code != 0 and packet.exists():
        raise Fault("build failed, and left a packet")


def recipes(trial: Trial) -> None:
    random, recipe = trial.random, _example(trial)
    table = tomllib.loads(recipe.read_text(encoding="utf-8"))
    roll = random.random()
    if roll < 0.3:
        for key in random.sample(sorted(_SOURCE_KEYS), random.choice((1, 1, 2))):
            random.choice(table["source"])[key] = random.choice(_SOURCE_KEYS[key])
    elif roll < 0.45:
        path, value = random.choice(list(nodes(document_of(some_case(trial, Path.is_dir))))[:150])
        if len(role(path)) == len(path) == 2 and isinstance(table.setdefault(path[0], {}), dict):
            table[path[0]][path[1]] = value
    else:
        table = change(random, table, donors())
    data = "".join(f"{_toml(k)} = {_toml(v)}\n" for k, v in table.items() if v is not None).encode()
    recipe.write_bytes(damage(random, recipe.read_bytes()) if random.random() < 0.1 else data)
    _derive_and_build(trial, recipe)


def results(trial: Trial) -> None:
    """Users' own files. Readers go by content, so each format can keep the name in the recipe."""
    random, recipe = trial.random, _example(trial)
    path = random.choice(sorted(recipe.parent.glob("*.csv")))
    table = pyarrow.csv.read_csv(path)
    for _ in range(random.randrange(3)):
        table = change_table(random, table)
    sink, form = io.BytesIO(), random.choice(("csv", "csv", "gzip", "lines", "parquet", "xlsx"))
    if form == "parquet":
        sink.write(parquet(table, compression="none"))
    elif form == "lines" and not any(pa.types.is_temporal(kind) for kind in table.schema.types):
        sink.write("".join(json.dumps(row) + "\n" for row in table.to_pylist()).encode())
    else:
        times = [
            pa.field(f.name, pa.int64()) if pa.types.is_timestamp(f.type) else f
            for f in table.schema
        ]
        pyarrow.csv.write_csv(table.cast(pa.schema(times)), sink)
    data = gzip.compress(sink.getvalue(), mtime=0) if form == "gzip" else sink.getvalue()
    if form == "xlsx":
        data = _damaged_workbook(trial, path)
    path.write_bytes(damage(random, data) if random.random() < 0.6 else data)
    _derive_and_build(trial, recipe)
    trial.run("init", path, "-o", trial.folder / "guessed.toml")


def _damaged_workbook(trial: Trial, path: Path) -> bytes:
    import openpyxl

    book, whole, sink = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for line in path.read_text(encoding="utf-8").splitlines()[:12]:
        book.active.append(line.split(","))
    book.save(whole)
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(sink, "w") as new:
        for name in sorted(name for name in old.namelist() if name != "docProps/core.xml"):
            data = damage(trial.random, old.read(name)) if "sheet1" in name else old.read(name)
            new.writestr(zipfile.ZipInfo(name), data)
    return sink.getvalue()


def bounds(trial: Trial) -> None:
    random = trial.random
    items = random.choice((0, 1, 5, 82, 82, 82, 1000, 10**8, 10**8 + 1, 2**53 - 1, 2**53))
    odd = (
        "",
        "-1",
        "1e400",
        "nan",
        "inf%",
        "5..2",
        "..",
        "1..",
        "٣",
        "1_0",
        "0x1",
        "101%",
        "1,000",
        "1/0",
        "1/3",
        "²",
        "9" * 5000,
        "0." + "0" * 400 + "1",
        "1e-999999999",
        "50 %",
        "<1%",
        "1.0",
    )

    def value() -> str:
        low, high = sorted(random.randint(0, items) for _ in "ab")
        rate = random.random()
        sane = (f"{low}", f"{high}", f"{low}..{high}", f"{rate:.1%}", f"{rate:.0%}", f"{rate:.3f}")
        return random.choice(odd if random.random() < 0.06 else sane)

    names = ["a", "b", "c", "d"][: random.randint(1, 4)]
    words = ["--items", random.choice(odd) if random.random() < 0.05 else items]
    for name in names:
        words += [random.choice(("--flagged", "--flagged", "--missed")), f"{name}={value()}"]
    for _ in range(random.randrange(3)):
        one = random.choice((*names, *names, "", "z"))
        some = ",".join(random.choices((*names, *names, one), k=random.randint(1, 3)))
        words += random.choice(
            [
                ["--union", value()],
                ["--all-miss", value()],
                ["--without", f"{one}={value()}"],
                [random.choice(("--any", "--all")), f"{some}={value()}"],
                [
                    "--claim",
                    f"{random.choice(('all_miss', 'union', f'exclusive.{one}'))}={value()}",
                ],
                ["--witness"],
                ["--rounding", "any"],
            ]
        )
    trial.run(
        "bounds", *words, "--time-limit", 5, "--format", random.choice(("text", "json", "csv"))
    )
