"""Rules on items: no id repeats, and summaries and item digests match the rows."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mjgd.checks.audit import Audit
from mjgd.checks.evidence.packet_rows import AtHand, Evidence
from mjgd.checks.evidence.scan import scoped_hashes
from mjgd.model.findings import Finding, finding
from mjgd.model.format.layouts import SCOPE
from mjgd.model.format.population import Sample
from mjgd.model.limits import MAX_ROWS_DIGESTED
from mjgd.model.vocabulary import KIND_WITH_IDS, Estimand, TensorKind
from mjgd.tensors.arrays import Key, grouped
from mjgd.tensors.id_hash import Hashes, repeated
from mjgd.tensors.patterns import pattern_table
from mjgd.tensors.rows import GROUP_COLUMNS, RowsInMemory

_SUSPECTS_AT_ONCE = 1000
_REPEATS_NAMED = 5


def unique_items(audit: Audit) -> Iterator[Finding]:
    evidence = audit.evidence
    if not evidence.ascent.holds:
        batches = _hashed_batches(evidence, "decisions")
        evidence.hashes["decisions"] = np.concatenate([batch.hashes for batch in batches])
    while evidence.hashes:
        kind, hashes = evidence.hashes.popitem()
        suspects = repeated(hashes)
        # Equal hashes prove nothing, so the ids behind them are read again and compared.
        for start in range(0, len(suspects), _SUSPECTS_AT_ONCE):
            some = suspects[start : start + _SUSPECTS_AT_ONCE]
            if found := list(islice(_repeats(evidence, kind, some), _REPEATS_NAMED)):
                yield from found
                break


class _HashedBatch(NamedTuple):
    held: AtHand
    start: int  # its first row in that file
    data: pa.RecordBatch
    hashes: Hashes


def _hashed_batches(evidence: Evidence, kind: TensorKind) -> Iterator[_HashedBatch]:
    by = (*SCOPE[kind], *GROUP_COLUMNS)
    for held in (held for held in evidence.at_hand if held.listed.kind == kind):
        start = 0
        for data in evidence.file_of(held).batches(columns=("item_id", *by)):
            yield _HashedBatch(held, start, data, scoped_hashes(data, *grouped(data, by)))
            start += data.num_rows


def _repeats(evidence: Evidence, kind: TensorKind, suspects: Hashes) -> Iterator[Finding]:
    first: dict[Key, tuple[AtHand, int]] = {}
    for held, start, data, hashes in _hashed_batches(evidence, kind):
        for row in np.flatnonzero(np.isin(hashes, suspects, kind="sort")).tolist():
            identity = tuple(data[name][row].as_py() for name in ("item_id", *SCOPE[kind]))
            if identity in first:
                other, other_row = first[identity]
                where = "" if other.listed.sealed else f"row {other_row + 1} of "
                problem = f"this item is also in {where}{other.listed.path}"
                yield evidence.row_finding(held, "item-repeated", "item_id", problem, start + row)
            first.setdefault(identity, (held, start + row))


def summarised_rows(audit: Audit) -> Iterator[Finding]:
    evidence = audit.evidence
    public = [t for t in audit.disclosure.tensors if (t.kind, t.access) == ("patterns", "public")]
    summary = [held for held in evidence.at_hand if held.listed in public]
    if not public or len(summary) < len(public) or not evidence.summarised_at_hand:
        return
    rows = [held for held in evidence.at_hand if held.listed.summarised]
    told, counted = (
        pattern_table(
            RowsInMemory({held[0].listed.kind: evidence.table_of(held, None)}),
            audit.disclosure.cell_ids,
        )
        for held in (summary, rows)
    )
    if told != counted:
        message = "these patterns are not those of the controlled rows that they summarise"
        yield finding("reported-count-mismatch", message, file=public[0].path)


def is_digestible(audit: Audit, estimand: Estimand) -> bool:
    """Whether this estimand's digests are worked out again, and not taken on trust."""
    disclosure, evidence = audit.disclosure, audit.evidence
    if disclosure.population.item_ids != "source" or not evidence.complete(estimand):
        return False
    if estimand == "static" and evidence.columns("patterns"):
        return False
    return "recomputed" in audit.request.require or _is_always_digested(audit, estimand)


def _is_always_digested(audit: Audit, estimand: Estimand) -> bool:
    rows = sum(held.listed.rows for held in audit.evidence.of_kind(KIND_WITH_IDS[estimand]))
    return audit.disclosure.is_bound or rows <= MAX_ROWS_DIGESTED


def item_digests(audit: Audit) -> Iterator[Finding]:
    population = audit.disclosure.population
    for place, (estimand, sample) in enumerate(population.samples.items()):
        labelled = None if place else population.digest
        listed = labelled or sample.digest or sample.full_digest or sample.runs
        if listed and is_digestible(audit, estimand):
            since = "1.0" if _is_always_digested(audit, estimand) else "1.1"
            for message, details in _digest_faults(audit.evidence, estimand, sample, labelled):
                yield finding("population-digest-mismatch", message, since=since, **details)


def _digest_faults(
    evidence: Evidence, estimand: Estimand, sample: Sample, labelled: str | None
) -> Iterator[tuple[str, dict[str, Any]]]:
    from mjgd.derivation.full_digests import with_full_digests
    from mjgd.tensors.digests import runs_of, sample_digests

    here = f"/population/{estimand}"
    counted = Sample(runs=runs_of(evidence, estimand) if sample.runs else [])
    if sample.full_digest or any(run.full_digest for run in sample.runs):
        counted = with_full_digests(counted, evidence, estimand)
    pointers = "/population/digest", f"{here}/digest", f"{here}/full_digest"
    listed = labelled, sample.digest, sample.full_digest
    digests = *(sample_digests(evidence, estimand) or listed[:2]), counted.full_digest
    for pointer, found, expected in zip(pointers, listed, digests, strict=True):
        if found not in (None, expected):
            details = {"pointer": pointer, "found": found, "expected": expected}
            yield "the items in the rows give another digest", details
            break
    runs = {*counted.runs, *(run.model_copy(update={"full_digest": None}) for run in counted.runs)}
    for index in [index for index, run in enumerate(sample.runs) if run not in runs][:1]:
        yield "the rows have no such run, or other items in it", {"pointer": f"{here}/runs/{index}"}
