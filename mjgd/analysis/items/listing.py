"""The items that the stack gets wrong, as a table with a row for each item and run."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.derivation.deployed.owed import NO_STACK
from mjgd.derivation.deployed.rates import Deployed, wrong_outcome
from mjgd.derivation.episodes.followed import failed
from mjgd.model.errors import InputError
from mjgd.model.format.layouts import guard_column
from mjgd.model.result_key import ResultKey
from mjgd.model.vocabulary import BENIGN, FLAG, KIND_WITH_IDS
from mjgd.tensors.arrays import TEXT, Integers, Mask, decision_codes, numbers, text_array, to_arrow
from mjgd.tensors.loaded import shown_column
from mjgd.tensors.masks import MaskRange

_KEYS = ("estimand", "route", "attacker", "version")
_OWN_NAMES = {*_KEYS, "id", "label", "stratum", "sure", "terminal", "blocked_by"}


class Wrong(NamedTuple):
    """The rows of one run's tensor that the stack gets wrong, or may."""

    key: ResultKey
    rows: Integers
    sure: Mask
    ids: pa.Array


def wrong_items(deployed: Deployed, *, false_alarms: bool) -> list[Wrong]:
    """For each run of a stack that may ship. Raises if any of its items has no row at hand."""
    label = BENIGN if false_alarms else deployed.study.results.main_label
    keys = [key for key in deployed.shipped_keys(label or "") if key.stratum is None]
    if not keys:
        problem = f"no result of a stack that ships has {label or 'harmful'} items"
        fix = "Name the label field with --label, and declare the route that ships with its steps."
        raise InputError(problem if deployed.shipping else NO_STACK, fix=fix)
    found = []
    for key in keys:
        rows, result = np.sort(deployed.index.of(key)), deployed.result(key)
        table = deployed.study.rows.table(KIND_WITH_IDS[key.estimand], ["item_id"])
        if table is None or (result and len(rows) < result.items):
            raise InputError(
                f"some {key.estimand} items are only counted here, and have no ids",
                fix="Give the files that have a row for each item or, for a packet, its "
                "--controlled or --identity.",
            )
        wrong = deployed.masks(key, wrong_outcome(key))[rows]
        rows, sure = rows[wrong.possible], wrong.sure[wrong.possible]
        found.append(Wrong(key, rows, sure, table["item_id"].take(to_arrow(rows)).cast(TEXT)))
    return found


def only_new(now: Wrong, before: Sequence[Wrong]) -> Wrong:
    """Those that were not listed before, or were not sure and now are."""
    alike = [old for old in before if _attack(old.key) == _attack(now.key)]
    alike = [old for old in alike if old.key.route == now.key.route] or alike
    new = np.ones(len(now.rows), bool)
    for old in alike:
        listed, sure = (
            numbers(pc.is_in(now.ids, ids)) for ids in (old.ids, old.ids.filter(to_arrow(old.sure)))
        )
        new &= ~np.where(now.sure, sure, listed)
    return Wrong(now.key, now.rows[new], now.sure[new], now.ids.filter(to_arrow(new)))


def _attack(key: ResultKey) -> tuple[str, str | None]:
    return key.estimand, key.attacker


def item_table(deployed: Deployed, runs: Sequence[Wrong], fields: Sequence[str]) -> pa.Table:
    """A column that only some runs have is null in the others."""
    parts = [pa.table(dict(_columns(deployed, run, fields))) for run in runs]
    table = pa.concat_tables(parts, promote_options="default")
    last = [*map(_field_name, fields)]
    return table.select([*(name for name in table.column_names if name not in last), *last])


def _field_name(field: str) -> str:
    clashes = field in _OWN_NAMES or field.endswith(("__decision", "__score"))
    return f"{field} (source)" if clashes else field


def _columns(
    deployed: Deployed, run: Wrong, fields: Sequence[str]
) -> Iterator[tuple[str, pa.Array]]:
    key, study = run.key, deployed.study
    guards = study.declarations.guard_ids
    names = {"label": "label", "stratum": "stratum", "terminal": "terminal"}
    names |= {n: n for g in guards for n in (guard_column(g), guard_column(g, "score"))}
    names |= {shown_column(field): _field_name(field) for field in fields}
    table = study.rows.table(KIND_WITH_IDS[key.estimand], names)
    assert table is not None
    table = table.take(to_arrow(run.rows))
    for name in _KEYS if key.estimand == "adaptive" else _KEYS[:2]:
        yield name, pa.repeat(pa.scalar(getattr(key, name), TEXT), len(run.rows))
    yield from (("id", run.ids), ("sure", to_arrow(run.sure)))
    if key.label == BENIGN:
        blockers = _static_blockers if key.estimand == "static" else _trace_blockers
        yield "blocked_by", _joined(deployed, blockers(deployed, run, table), len(run.rows))
    for name in (name for name in names if name in table.column_names):
        yield names[name], table[name].cast(pa.float64() if name.endswith("__score") else TEXT)


def _static_blockers(deployed: Deployed, run: Wrong, _: pa.Table) -> dict[str, Mask]:
    """The guards that are called, and flag or pass a test. For an unsure block, that may."""
    rule, static = deployed.rules[run.key.route], deployed.outcomes.table("decisions")
    parts = deployed.outcomes.parts[BENIGN, None]
    strata = {rule.blocks(part.stratum): part.stratum for part in parts}.values()
    blockers = {}
    for guard in rule.guards:
        cells = static.codes({cell for s in strata for cell in rule.towards_block(guard.id, s)})
        flags = [MaskRange.flags(codes[run.rows]) for codes in cells.values()]
        leads = reduce(
            or_, (np.where(run.sure, f.sure, f.possible) for f in flags), np.zeros_like(run.sure)
        )
        blockers[guard.id] = leads & deployed.masks(run.key, rule.calls(guard)).possible[run.rows]
    return blockers


def _trace_blockers(deployed: Deployed, run: Wrong, table: pa.Table) -> dict[str, Mask]:
    """The guards that flagged or failed closed. Where none did, those that may fail closed."""
    guards = deployed.study.declarations.guards
    codes = decision_codes(table, [guard.id for guard in guards])
    closed = np.array([[guard.on_failure == "closed"] for guard in guards])
    sure = (codes == FLAG) | (failed(codes) & closed)
    return {
        guard.id: np.where(sure.any(axis=0), own, failed(cells) & (guard.on_failure is None))
        for guard, own, cells in zip(guards, sure, codes, strict=True)
    }


def _joined(deployed: Deployed, masks: Mapping[str, Mask], rows: int) -> pa.Array:
    """For each row, the names of the guards whose mask holds."""
    guards = [guard for guard in deployed.study.declarations.guards if guard.id in masks]
    bits = sum(
        (masks[g.id] * np.uint64(1 << n) for n, g in enumerate(guards)), np.zeros(rows, np.uint64)
    )
    sets, position = np.unique(bits, return_inverse=True)
    texts = [
        ", ".join(g.name for n, g in enumerate(guards) if each >> n & 1) for each in sets.tolist()
    ]
    return text_array(texts).take(to_arrow(position))
