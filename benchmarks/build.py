"""`mjgd build` on a large Parquet file, and how it, `freeze` and `reproduce` grow with the rows."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import MJGD, Row, elsewhere, run_once, side_by_side

ITEMS, GUARDS = 5 * 10**6, 16

_RECIPE = f"""
[[source]]
files = "results.parquet"
id = "item_id"
label = "label"
stratum = "stratum"
guards = {json.dumps([f"g{guard}" for guard in range(GUARDS)])}
decision = "{{guard}}__decision"
"""
_MEASURES = """
score = "{guard}__score"
latency = "{guard}__latency_ms"
cost = "{guard}__cost"

[operations]
cost_unit = "USD"
"""


def write_source(folder: Path, items: int, *, measured: bool = False) -> int:
    """A results file and its recipe. Returns the bytes of its columns in Arrow."""
    from benchmarks.packets import write_results

    folder.mkdir()
    (folder / "mjgd.toml").write_text(_RECIPE + (_MEASURES if measured else ""))
    return write_results(folder / "results.parquet", items, GUARDS, measured=measured)


def _build(folder: Path) -> list[object]:
    flags = ["-o", folder / "packet", "--force", "--publish-scores"]
    return [*MJGD, "build", folder / "mjgd.toml", *flags]


def against_polars(folder: Path, runs: int) -> Iterator[Row]:
    elsewhere(write_source, folder := folder / "plain", ITEMS)
    peer = [sys.executable, Path(__file__).with_name("peers.py"), "build", GUARDS]
    theirs = folder / "polars.parquet"
    ran = side_by_side(
        {"mjgd": _build(folder), "polars": [*peer, folder / "results.parquet", theirs]}, runs
    )
    if not elsewhere(_same_rows, folder / "packet" / "tensors", theirs):
        raise SystemExit("mjgd and Polars wrote different rows")
    yield Row("`build`, 5M items × 16 guards", ran["mjgd"], "Polars", ran["polars"], 1.0, 900)


def _same_rows(tensors: Path, other: Path) -> bool:
    import polars as pl

    ours, theirs = pl.scan_parquet(sorted(tensors.iterdir())), pl.scan_parquet(other)
    cells = pl.exclude("item_id").cast(pl.String)
    hashes = (side.select(cells).collect().hash_rows().sort() for side in (ours, theirs))
    return bool(pl.Series.equals(*hashes))


def measured(folder: Path, runs: int) -> Iterator[Row]:
    run_once([*MJGD, "keygen", "-o", folder / "vendor"])
    commands = {}
    for items in (ITEMS // 10, ITEMS):
        size = elsewhere(write_source, own := folder / str(items), items, measured=True)
        signed = ["--key", folder / "vendor.key", "-o", own / "protocol.json", "--force"]
        commands |= {
            f"build {items}": _build(own),
            f"freeze {items}": [*MJGD, "freeze", own / "mjgd.toml", *signed],
            f"reproduce {items}": [
                *MJGD,
                "reproduce",
                own / "packet",
                "--recipe",
                own / "mjgd.toml",
            ],
        }
    ran = side_by_side(commands, runs)  # `reproduce` exits 0 only if it finds no difference
    for name, work in (
        ("build", "`build`, 5M × 16 with scores, latency and cost"),
        ("freeze", "`freeze` on that file"),
        ("reproduce", "`reproduce` on that packet"),
    ):
        large, small = ran[f"{name} {ITEMS}"], ran[f"{name} {ITEMS // 10}"]
        yield Row(work, large, "itself at 500,000", small, 12, 2.5 * size / 1e6)
