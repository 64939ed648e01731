"""The digests of a set of items."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mjgd.model.format.layouts import SCOPE
from mjgd.model.format.population import Population, Run
from mjgd.model.vocabulary import KIND_WITH_IDS, Estimand
from mjgd.tensors.arrays import rows_by, to_arrow
from mjgd.tensors.netstrings import netstrings
from mjgd.tensors.order import row_keys, sort_texts
from mjgd.tensors.reorder import in_id_order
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
