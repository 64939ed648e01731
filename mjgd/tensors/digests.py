"""The item set: its digests, and numbers to publish in place of its ids."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.model.format.layouts import SCOPE
from mjgd.model.format.population import Population, Run
from mjgd.model.vocabulary import KIND_WITH_IDS, Estimand, TensorKind
from mjgd.tensors.arrays import TEXT, rows_by, to_arrow
from mjgd.tensors.netstrings import netstrings
from mjgd.tensors.order import Positions, in_id_order, ranks, row_keys, sort_texts
from mjgd.tensors.rows import BATCH_ROWS, Rows
from mjgd.tensors.threads import in_parallel

_DIGESTED = ["item_id", "label", "stratum"]


class Digests(NamedTuple):
    labelled: str  # of the ids and labels
    stratified: str  # of the ids, labels and strata


def population_digests(population: Population, rows: Rows, *, every: bool) -> dict[str, Any]:
    """The keys of a population that hold digests: the first estimand's, or `every` one.

    Only a protocol needs the others, and a digest of a few ids confirms a guess at them.
    """
    found: dict[str, Any] = {}
    for place, (estimand, sample) in enumerate(population.samples.items()):
        if (every or place == 0) and (digests := sample_digests(rows, estimand)):
            runs = runs_of(rows, estimand) if every else []
            found[estimand] = sample.model_copy(update={"digest": digests.stratified, "runs": runs})
            if place == 0:
                found["digest"] = digests.labelled
    return found


def sample_digests(rows: Rows, estimand: Estimand) -> Digests | None:
    """None where the estimand has no rows with ids."""
    if estimand == "static" and rows.columns("patterns"):
        return None
    items = rows.table(KIND_WITH_IDS[estimand], _DIGESTED)
    return None if items is None else digests_of(items)


def digests_by(items: pa.Table, by: Sequence[str]) -> Iterator[tuple[dict[str, Any], int, str]]:
    """Each combination of some columns, in order, with the number and digest of its items."""
    items = in_id_order(items.select(list(dict.fromkeys([*_DIGESTED, *by]))))
    parts = rows_by(items, by)
    whole = items.select(_DIGESTED).combine_chunks()
    for key in sorted(parts, key=lambda key: [name or "" for name in key]):
        own, size = _distinct(whole.take(to_arrow(parts[key])))
        yield dict(zip(by, key, strict=True)), size, _digests(own, [2])[0]


def runs_of(rows: Rows, estimand: Estimand) -> list[Run]:
    scope = [*SCOPE[KIND_WITH_IDS[estimand]], "label"]
    table = rows.table(KIND_WITH_IDS[estimand], [*scope, *_DIGESTED]) if len(scope) > 1 else None
    found = () if table is None else digests_by(table, scope)
    return [Run(**key, digest=digest) for key, _, digest in found]


def digests_of(items: pa.Table) -> Digests:
    return Digests(*_digests(_distinct(items.select(_DIGESTED))[0], [2, 3]))


def digest_of(items: pa.Table, columns: Sequence[str]) -> str:
    """The digest of any text columns, of which the first is `item_id`."""
    return _digests(_distinct(items.select(columns))[0], [len(columns)])[0]


def _distinct(items: pa.Table) -> tuple[pa.Table, int]:
    """The distinct rows, sorted by each column in turn, and the number of distinct ids."""
    rows, fresh = sort_texts(items["item_id"])
    items = items if rows is None else items.take(to_arrow(rows))
    if fresh.all():
        return items, len(fresh)
    first = np.unique(row_keys(items.columns), return_index=True)[1]
    return items.take(to_arrow(first)), int(fresh.sum())


def _digests(items: pa.Table, widths: Sequence[int]) -> list[str]:
    """For each width, SHA-256 over that many values of each row, as netstrings."""
    digests = [hashlib.sha256() for _ in widths]
    batches = filter(len, items.to_batches(BATCH_ROWS))
    for texts in in_parallel(partial(netstrings, widths=widths), batches):
        for digest, text in zip(digests, texts, strict=True):
            digest.update(text)
    return [digest.hexdigest() for digest in digests]


def numbered(
    tables: Mapping[TensorKind, pa.Table], column: str, prefix: str
) -> dict[TensorKind, pa.Table]:
    """The tables with one numbering in place of a column's values.

    Static items come first, so that their numbers depend on the digested item set alone.
    """
    having = [k for k in KIND_WITH_IDS.values() if k in tables and column in tables[k].schema.names]
    result = dict(tables)
    for kind, places in zip(having, _places([tables[k][column] for k in having]), strict=True):
        batches = (places[at : at + BATCH_ROWS] for at in range(0, len(places), BATCH_ROWS))
        names = pa.chunked_array(in_parallel(partial(_names, prefix), batches), pa.string())
        result[kind] = tables[kind].set_column(
            tables[kind].schema.names.index(column), column, names
        )
    return result


def _places(columns: Sequence[pa.ChunkedArray]) -> list[Positions]:
    """Each row's place among the first column's sorted values, then the next one's new values."""
    if len(columns) < 2:
        return [ranks(column) for column in columns]
    every = ranks(pa.chunked_array([c for one in columns for c in one.cast(TEXT).chunks], TEXT))
    parts = np.split(every, np.cumsum([len(column) for column in columns])[:-1])
    first_in = np.zeros(every.max(initial=-1) + 1, np.int8)
    for number, part in reversed(list(enumerate(parts))):
        first_in[part] = number
    places = np.empty(len(first_in), every.dtype)
    places[np.argsort(first_in, kind="stable")] = np.arange(len(places))
    return [places.take(part) for part in parts]


def _names(prefix: str, places: Positions) -> pa.Array:
    """A letter and each place's number, of nine digits or more."""
    digits = pc.ascii_lpad(to_arrow(places + 1).cast(pa.string()), 9, "0")
    return pc.binary_replace_slice(digits, 0, 0, prefix)
