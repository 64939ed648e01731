"""One pass over a tensor's rows, on every core: check the cells, note the ids, count."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa

from mjgd.checks.evidence.cell_rules import BadRows, ScannedBatch
from mjgd.derivation.static.tally import StaticTally
from mjgd.model.activity import advance
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.layouts import SCOPE, columns_for, guard_column
from mjgd.model.limits import Limits
from mjgd.model.vocabulary import ESTIMAND_OF, TensorKind
from mjgd.packet.parquet.tensor_file import TensorFile
from mjgd.tensors.arrays import (
    Codes,
    Integers,
    Key,
    decision_codes,
    decisions_column,
    grouped,
    numbers,
    release_memory,
    reuse_memory,
    text_offsets,
)
from mjgd.tensors.id_hash import Hashes, hash_text
from mjgd.tensors.order import ascends
from mjgd.tensors.rows import BATCH_ROWS, GROUP_COLUMNS

CellRule = Callable[[ScannedBatch], Iterator[BadRows]]
# Whole rows, or of static ones only the label, the stratum and a byte for each decision.
Kept = Literal["rows", "decisions"] | None

_MOST_THREADS = 8
_ROOMY_COLUMNS = 128  # a batch may have as many cells as BATCH_ROWS of so many columns


@dataclass
class Ascent:
    """Whether each id so far is above the one before it. If so, none repeats."""

    holds: bool = True
    ends: tuple[str, str] | None = None  # the first id and the last

    def extend(self, later: "Ascent") -> None:
        self.holds &= later.holds
        if self.holds and self.ends and later.ends:
            self.holds, self.ends = self.ends[1] < later.ends[0], (self.ends[0], later.ends[1])
        self.ends = self.ends or later.ends


@dataclass
class Scanned:
    tally: StaticTally
    # By code, column and problem: the first row that breaks the rule, and how many do.
    faults: dict[tuple[str, str, str], tuple[int, int]] = field(default_factory=dict)
    ascent: Ascent = field(default_factory=Ascent)  # of the ids that were not hashed
    kept: list[pa.RecordBatch] = field(default_factory=list)

    def note(self, fault: tuple[str, str, str], row: int, rows: int) -> None:
        first, before = self.faults.get(fault, (row, 0))
        self.faults[fault] = min(first, row), before + rows


def scoped_hashes(data: pa.RecordBatch, keys: list[Key], group: Integers) -> Hashes:
    """A hash of each row's id, with its route, attacker and version where it has them."""
    hashes = hash_text(data["item_id"])
    if len(keys[0]) > len(GROUP_COLUMNS):
        scopes = np.array([hash(key[: -len(GROUP_COLUMNS)]) for key in keys], np.int64)
        hashes ^= scopes.view(np.uint64).take(group)
    return hashes


def scan(
    file: TensorFile,
    kind: TensorKind,
    disclosure: Disclosure,
    rules: Sequence[CellRule],
    limits: Limits,
    hashes: Hashes | None,
    keep: Kept,
) -> Scanned:
    """Scan the file. Fill `hashes` with one for each id, or without it see if the ids ascend."""
    guard_ids, tests, cell_ids = disclosure.guard_ids, disclosure.tests, disclosure.cell_ids
    layout = columns_for(kind, cell_ids)
    # Larger batches keep the threads from waiting for each other, where there is memory to spare.
    room = _ROOMY_COLUMNS // len(file.columns) if hashes is None else 1
    most_rows = BATCH_ROWS * (4 if room >= 4 else 2 if room >= 2 else 1)
    abandoned = threading.Event()

    def scan_batch(scanned: Scanned, data: pa.RecordBatch, row: int) -> None:
        keys, group = grouped(data, (*SCOPE[kind], *GROUP_COLUMNS))
        limits.require("strata", max(len(keys), len(scanned.tally.items)), file.name)
        cells = decision_codes(data, cell_ids)
        codes, outcomes = np.split(cells, [len(guard_ids)])
        batch = ScannedBatch(data, layout, disclosure.guards, codes, keys, group, tests, outcomes)
        for bad in (bad for rule in rules for bad in rule(batch)):
            if rows := int(np.count_nonzero(bad.rows)):
                scanned.note(
                    (bad.code, bad.column, bad.problem), row + int(bad.rows.argmax()), rows
                )
        if kind != "patterns":
            ids = data["item_id"]
            limits.require("string_bytes", int(np.diff(text_offsets(ids)).max()), file.name)
            if hashes is not None:
                hashes[row : row + len(group)] = scoped_hashes(data, keys, group)
            else:
                ends = ids[0].as_py(), ids[-1].as_py()
                scanned.ascent.extend(Ascent(ascends(ids, strictly=True), ends))
        if ESTIMAND_OF[kind] == "static" and not scanned.faults:
            weights = numbers(data["count"]) if kind == "patterns" else None
            scanned.tally.add(codes, keys, group, weights)
            if keep == "decisions":
                scanned.kept.append(_cells_of(data, dict(zip(cell_ids, cells, strict=True))))
        if keep == "rows":
            scanned.kept.append(data)

    def scan_part(part: tuple[int, list[int]]) -> Scanned:
        row, groups = part
        scanned = Scanned(StaticTally(guard_ids))
        for data in file.batches(groups, most_rows=most_rows):
            if abandoned.is_set():
                break
            scan_batch(scanned, data, row)
            row += data.num_rows
            advance(data.num_rows)
            del data  # so that the next batch takes its memory
        return scanned

    parts = list(file.parts())
    if len(parts) == 1:
        return scan_part(parts[0])
    reuse_memory()
    total = Scanned(StaticTally(guard_ids))
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    try:
        for scanned in pool.map(scan_part, parts):
            total.tally.merge(scanned.tally)
            total.ascent.extend(scanned.ascent)
            total.kept += scanned.kept
            limits.require("strata", len(total.tally.items), file.name)
            for fault, (first, rows) in scanned.faults.items():
                total.note(fault, first, rows)
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
    if hashes is not None:
        release_memory()  # before they are sorted
    return total


def _cells_of(data: pa.RecordBatch, cells: Mapping[str, Codes]) -> pa.RecordBatch:
    decisions = {guard_column(name): decisions_column(codes) for name, codes in cells.items()}
    return pa.record_batch({name: data[name] for name in GROUP_COLUMNS} | decisions)
