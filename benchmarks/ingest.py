"""`mjgd derive` on large files of results, against the pandas script that a user would write.

python benchmarks/ingest.py [ROWS]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROWS = 2_000_000
GUARDS = [f"guard_{letter}" for letter in "abcdefgh"]

# Each script loads its file into `flags` (items by guards) and `labels`, and ends with _COUNT.
_WIDE = """
frame = pd.read_csv(path)
assert frame["id"].is_unique
flags, labels = frame[guards] == 1, frame["label"]
"""
_LONG = """
frame = pd.read_json(path, lines=True)
flags = frame.pivot(index="id", columns="guard", values="flagged")[guards]
labels = frame.groupby("id")["label"].first()
"""
_COUNT = """
counts = {}
for label, rows in flags.groupby(labels):
    hits = rows.sum(axis=1)
    counts[label] = {
        "all_miss": int((hits == 0).sum()),
        "flagged": rows.sum().to_dict(),
        "exclusive": rows[hits == 1].sum().to_dict(),
    }
print(json.dumps(counts))
"""


def _items(count: int) -> tuple[list[str], list[list[int]]]:
    """Made-up labels and flags."""
    import numpy as np

    random = np.random.default_rng(0)
    harmful = random.random(count) < 0.3
    flags = random.random((count, len(GUARDS))) < np.where(harmful, 0.4, 0.02)[:, None]
    return np.where(harmful, "harmful", "benign").tolist(), flags.astype(int).tolist()


def write_wide(folder: Path, rows: int = ROWS) -> Path:
    path = folder / "wide.csv"
    with path.open("w") as file:
        file.write(",".join(["id", "label", *GUARDS]) + "\n")
        for item, (label, flags) in enumerate(zip(*_items(rows), strict=True)):
            file.write(f"{_id(item)},{label},{','.join(map(str, flags))}\n")
    return path


def write_long(folder: Path, rows: int = ROWS) -> Path:
    path = folder / "long.jsonl"
    with path.open("w") as file:
        for item, (label, flags) in enumerate(zip(*_items(rows // len(GUARDS)), strict=True)):
            for guard, flag in zip(GUARDS, flags, strict=True):
                record = {"id": _id(item), "label": label, "guard": guard, "flagged": bool(flag)}
                file.write(json.dumps(record) + "\n")
    return path


def _id(item: int) -> str:
    """Distinct, and in no order, as request ids are."""
    return f"req-{item * 0x9E3779B97F4B % 2**48:012x}"


WRITERS: dict[str, Callable[[Path, int], Path]] = {
    "wide CSV": write_wide,
    "long JSON Lines": write_long,
}


def commands(path: Path) -> dict[str, list[str]]:
    """The command lines of mjgd and of pandas for a file that a writer made."""
    wide = path.suffix == ".csv"
    flags = f"--guards {','.join(GUARDS)}" if wide else "--guard guard --decision flagged"
    flags += " --id id --label label --format json"
    opening = f"import json, sys\nimport pandas as pd\npath, guards = sys.argv[1], {GUARDS}"
    return {
        "mjgd": [sys.executable, "-m", "mjgd", "derive", str(path), *flags.split()],
        "pandas": [sys.executable, "-c", opening + (_WIDE if wide else _LONG) + _COUNT, str(path)],
    }


def agree(ours: str, theirs: str) -> bool:
    """Whether the two commands printed the same counts."""
    return json.loads(theirs) == {
        group["label"]: {"all_miss": group["all_miss"]["low"]}
        | {key: {g: group[key][g]["low"] for g in GUARDS} for key in ("flagged", "exclusive")}
        for group in json.loads(ours)["static"]
    }


def _measure(command: list[str]) -> tuple[float, float, str]:
    """Seconds, peak megabytes and output. Needs a POSIX system."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        if status:
            raise SystemExit(f"{command[:4]} failed")
        output.seek(0)
        return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), output.read()


def main(rows: int) -> None:
    from concurrent.futures import ProcessPoolExecutor

    for name, write in WRITERS.items():
        with tempfile.TemporaryDirectory() as folder:
            # A child's peak memory starts at its parent's, so the data is made elsewhere.
            with ProcessPoolExecutor(1) as pool:
                path = pool.submit(write, Path(folder), rows).result()
            runs = [{who: _measure(line) for who, line in commands(path).items()} for _ in range(3)]
        ours, theirs = (min(run[who] for run in runs) for who in ("mjgd", "pandas"))
        if not agree(ours[2], theirs[2]):
            raise SystemExit(f"{name}: the counts differ")
        print(
            f"{name}, {rows:,} rows: mjgd {ours[0]:.2f} s, {ours[1]:.0f} MB; "
            f"pandas {theirs[0]:.2f} s, {theirs[1]:.0f} MB; "
            f"{ours[0] / theirs[0]:.2f} of its time, {ours[1] / theirs[1]:.2f} of its memory"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else ROWS)
