"""A packet's available tensors: read, checked against their digests, and offered as rows."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from mjgd.checks.evidence.cell_rules import layout_faults
from mjgd.checks.evidence.scan import Ascent, CellRule, Kept, scan
from mjgd.checks.evidence.unseal import require_disclosed_names, unsealed
from mjgd.checks.request import Request
from mjgd.derivation.static.tally import CountOverflowError, StaticTally
from mjgd.derivation.statistics.binomial import preload_quantiles
from mjgd.model.activity import activity
from mjgd.model.catalogue import catalogue
from mjgd.model.findings import Finding, Malformed, finding
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.files import Tensor
from mjgd.model.format.layouts import columns_for
from mjgd.model.limits import WORKING_BYTES_PER_ROW
from mjgd.model.vocabulary import ESTIMAND_OF, Estimand, TensorKind
from mjgd.packet.files import PacketFiles
from mjgd.packet.parquet.tensor_file import TensorFile
from mjgd.tensors.id_hash import Hashes
from mjgd.tensors.rows import GROUP_COLUMNS, LARGE_BATCH_ROWS
from mjgd.tensors.threads import in_parallel

# Past this, a file's bytes are let go after its scan, and held to its digest again if needed.
# A file that is sure to be read again, once for each column, is kept up to `loaded_bytes`.
_BYTES_KEPT = 256 * 2**20
# The scan keeps what it decoded of a packet with so few rows, or else the decisions of one with a
# route and so few of them. Anything else is read again, as is a tensor with more text than this.
_ROWS_KEPT, _DECISIONS_KEPT, _TEXT_BYTES_KEPT = 2**14, 2**26, 2**26
_LOADED = ("__latency_ms", "__cost", "cluster")

_IN_MEMORY = {
    "STRING": pa.dictionary(pa.int32(), pa.string()),
    "INT": pa.int64(),
    "FLOAT": pa.float64(),
    "TIMESTAMP": pa.timestamp("us", "UTC"),
}


@dataclass
class AtHand:
    """A listed tensor that passed its own checks."""

    listed: Tensor
    columns: list[str]
    text_bytes: Counter[str]  # of each column, once loaded
    tally: StaticTally
    file: TensorFile | None  # None once its bytes are let go
    decoded: list[pa.RecordBatch]  # whatever the scan kept


class Evidence:
    """The rows of a packet. Implements `tensors.rows.Rows`."""

    def __init__(self, files: PacketFiles, disclosure: Disclosure, request: Request) -> None:
        self._files, self._disclosure, self._request = files, disclosure, request
        self._kept_bytes = 0
        self._used: Counter[str] = Counter()  # towards each limit on the whole packet
        self._hashed: dict[TensorKind, int] = {}
        self.hashes: dict[TensorKind, Hashes] = {}
        self.ascent = Ascent()  # of the static ids, where they have no hashes
        self.at_hand: list[AtHand] = []
        self.tally = StaticTally(disclosure.guard_ids)

    def read(self, rules: Sequence[CellRule]) -> Iterator[Finding]:
        """Read every tensor that can be had, once."""
        rows = 0
        preload_quantiles(sum(tensor.rows for tensor in self._disclosure.tensors))
        for index, listed in enumerate(self._disclosure.tensors):
            try:
                file = self._open(listed)
                if file is None:
                    if listed.access == "public" or self._request.controlled is not None:
                        message = "this file is listed, and is not here"
                        yield finding("tensor-absent", message, file=listed.path)
                    continue
                rows += file.rows
                self._request.limits.require("rows", rows, listed.path)
                self._check_and_count(index, listed, file, rules)
            except Malformed as error:
                yield from (self._redacted(listed, found) for found in error.findings)
            except CountOverflowError as error:
                yield finding("cell-invalid", str(error), file=listed.path, tensor_column="count")
        self.hashes = {kind: self.hashes[kind][:used] for kind, used in self._hashed.items()}

    def _hashed_bytes(self, listed: Tensor) -> tuple[bytes, str] | None:
        if listed.sealed and self._request.identities:
            data = unsealed(self._files, listed.sealed, self._request)
            return None if data is None else (data, hashlib.sha256(data).hexdigest())
        holder = self._files if listed.access == "public" else self._request.controlled
        return holder.read_hashed(listed.path) if holder and listed.path in holder else None

    def _open(self, listed: Tensor) -> TensorFile | None:
        if (found := self._hashed_bytes(listed)) is None:
            return None
        data, digest = found
        if digest != listed.sha256:
            message = "this is not the file that the disclosure lists"
            details: dict[str, Any] = {"found": digest, "expected": listed.sha256}
            raise Malformed(finding("tensor-digest-mismatch", message, file=listed.path, **details))
        self._kept_bytes += len(data)
        return TensorFile(data, listed.path, self._request.limits)

    def _check_and_count(
        self, index: int, listed: Tensor, file: TensorFile, rules: Sequence[CellRule]
    ) -> None:
        limits = self._request.limits
        faults = list(layout_faults(file, columns_for(listed.kind, self._disclosure.cell_ids)))
        if file.rows != listed.rows:
            message = f"{listed.rows:,} rows are listed, and {listed.path} has {file.rows:,}"
            details: dict[str, Any] = {"found": listed.rows, "expected": file.rows}
            pointer = f"/tensors/{index}/rows"
            faults.append(finding("tensor-rows-mismatch", message, pointer=pointer, **details))
        if faults:
            raise Malformed(*faults)
        columns, text_bytes = [c.name for c in file.columns], file.expansion(self._used).text_bytes
        loaded = ESTIMAND_OF[listed.kind] != "static" or any(n.endswith(_LOADED) for n in columns)
        if loaded:
            # These will be loaded, and a refusal should not wait for the scan.
            self._used[listed.kind] += file.rows * WORKING_BYTES_PER_ROW
            limits.require("loaded_bytes", self._used[listed.kind], listed.path)
        with activity(f"{listed.kind} {index + 1} of {len(self._disclosure.tensors)}", file.rows):
            # Between batches of long texts, what is kept would stop their memory from being reused.
            keep = self._kept if max(text_bytes.values(), default=0) <= _TEXT_BYTES_KEPT else None
            hashes = self._hash_buffer(listed)
            scanned = scan(file, listed.kind, self._disclosure, rules, limits, hashes, keep)
        if scanned.faults:
            raise Malformed(
                *(_row_finding(listed, *fault, *rows) for fault, rows in scanned.faults.items())
            )
        if listed.sealed:
            require_disclosed_names(file, self._disclosure)
        if not listed.summarised:
            self.tally.merge(scanned.tally)
            limits.require("strata", len(self.tally.items), listed.path)
        self.ascent.extend(scanned.ascent)
        if listed.kind in self.hashes:
            self._hashed[listed.kind] = self._hashed.get(listed.kind, 0) + listed.rows
        kept = (
            file if self._kept_bytes <= (limits.loaded_bytes if loaded else _BYTES_KEPT) else None
        )
        self.at_hand.append(AtHand(listed, columns, text_bytes, scanned.tally, kept, scanned.kept))

    @cached_property
    def _kept(self) -> Kept:
        declared = self._disclosure
        if (rows := sum(tensor.rows for tensor in declared.tensors)) <= _ROWS_KEPT:
            return "rows"
        are_few = rows * len(declared.cell_ids) <= _DECISIONS_KEPT
        return "decisions" if declared.routes and are_few else None

    @cached_property
    def _expects_order(self) -> bool:
        """Whether static ids should ascend through the files, as `build` writes them.

        This only chooses the quicker check: if they do not, they are read again and hashed.
        """
        analysis, tensors = self._disclosure.analysis, self._disclosure.tensors
        parts = {(t.access, t.summarised) for t in tensors if t.kind == "decisions"}
        return analysis is not None and analysis.tool == "mjgd" and len(parts) == 1

    def _hash_buffer(self, listed: Tensor) -> Hashes | None:
        """The buffer for this tensor's id hashes. Unwritten pages of it take no memory."""
        if listed.kind == "patterns" or (listed.kind == "decisions" and self._expects_order):
            return None
        if listed.kind not in self.hashes:
            rows = sum(t.rows for t in self._disclosure.tensors if t.kind == listed.kind)
            self.hashes[listed.kind] = np.empty(min(rows, self._request.limits.rows), np.uint64)
        return self.hashes[listed.kind][self._hashed.get(listed.kind, 0) :][: listed.rows]

    def _redacted(self, listed: Tensor, found: Finding) -> Finding:
        """The finding, without any detail of the rows if the tensor is sealed."""
        if not listed.sealed or found.code in ("tensor-digest-mismatch", "seal-unopened"):
            return found
        return finding(found.code, catalogue()[found.code].meaning, file=listed.path)

    def file_of(self, held: AtHand) -> TensorFile:
        file = held.file or self._open(held.listed)
        assert file is not None
        return file

    def listed(self, estimand: Estimand) -> list[Tensor]:
        """The tensors whose items add up to this estimand's."""
        tensors = self._disclosure.tensors
        return [t for t in tensors if ESTIMAND_OF[t.kind] == estimand and not t.summarised]

    def elsewhere(self, estimand: Estimand) -> list[Tensor]:
        here = {held.listed.path for held in self.at_hand}
        return [tensor for tensor in self.listed(estimand) if tensor.path not in here]

    def complete(self, estimand: Estimand) -> bool:
        """Whether every row of this estimand is at hand."""
        return bool(self.listed(estimand)) and not self.elsewhere(estimand)

    @property
    def summarised_at_hand(self) -> bool:
        listed = sum(tensor.summarised for tensor in self._disclosure.tensors)
        return 0 < listed == sum(held.listed.summarised for held in self.at_hand)

    def of_kind(self, kind: TensorKind) -> list[AtHand]:
        """The tensors that give the rows. Summarised rows stand in for the public patterns."""
        detailed = self.summarised_at_hand
        return [
            held
            for held in self.at_hand
            if held.listed.kind == kind
            and (detailed or not held.listed.summarised)
            and not (detailed and kind == "patterns" and held.listed.access == "public")
        ]

    def columns(self, kind: TensorKind) -> Collection[str]:
        return dict.fromkeys(name for held in self.of_kind(kind) for name in held.columns)

    def table(self, kind: TensorKind, columns: Collection[str] | None = None) -> pa.Table | None:
        return self.table_of(self.of_kind(kind), columns)

    def table_of(
        self, tensors: Sequence[AtHand], columns: Collection[str] | None
    ) -> pa.Table | None:
        """Some tensors of one kind as one table, null where a file lacks a column."""
        if not tensors:
            return None
        layout = columns_for(tensors[0].listed.kind, self._disclosure.cell_ids)
        stored = {name for held in tensors for name in held.columns}
        schema = pa.schema(
            (name, pa.string() if name == "item_id" else _IN_MEMORY[column.type])
            for name, column in layout.items()
            if name in stored and (columns is None or name in columns)
        )
        width = WORKING_BYTES_PER_ROW + sum(
            4 if layout[n].type == "STRING" else 8 for n in schema.names
        )
        text = sum(held.text_bytes[name] for held in tensors for name in schema.names)
        size = text + width * sum(held.listed.rows for held in tensors)
        self._request.limits.require("loaded_bytes", size, tensors[0].listed.path)
        wanted = {"label", *schema.names}  # which every file has, so that its rows are counted
        if all(held.decoded for held in tensors):
            kept = [batch for held in tensors for batch in held.decoded]
            if self._kept == "rows":
                return _table_of(kept, schema)
            if wanted <= {*(own := kept[0].schema).names}:
                fields = (f if f.name in GROUP_COLUMNS else own.field(f.name) for f in schema)
                return _table_of(kept, pa.schema(fields))

        def read(part: tuple[TensorFile, list[int]]) -> pa.Table:
            return _table_of(part[0].batches(part[1], wanted, most_rows=LARGE_BATCH_ROWS), schema)

        files = map(self.file_of, tensors)
        parts = ((file, groups) for file in files for _, groups in file.parts())
        batches = (batch for table in in_parallel(read, parts) for batch in table.to_batches())
        return pa.Table.from_batches(batches, schema)

    def row_finding(
        self, held: AtHand, code: str, column: str, problem: str, row: int, rows: int = 1
    ) -> Finding:
        return self._redacted(
            held.listed, _row_finding(held.listed, code, column, problem, row, rows)
        )


def _row_finding(
    listed: Tensor, code: str, column: str, problem: str, row: int, rows: int
) -> Finding:
    message = problem + (f" (in {rows:,} rows; this is the first)" if rows > 1 else "")
    return finding(code, message, file=listed.path, row=int(row) + 1, tensor_column=column)


def _table_of(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> pa.Table:
    typed = (
        pa.record_batch([_column(b, field) for field in schema], schema=schema) for b in batches
    )
    return pa.Table.from_batches(typed, schema)


def _column(batch: pa.RecordBatch, field: pa.Field) -> pa.Array:
    if field.name not in batch.schema.names or batch[field.name].null_count == batch.num_rows:
        return pa.nulls(batch.num_rows, field.type)
    array = batch[field.name]
    return array if array.type == field.type else array.cast(field.type, safe=False)
