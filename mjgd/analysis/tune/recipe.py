"""The tuned recipe, and beside it the rows that it counts: held-out items, and calibration ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from mjgd.analysis.tune.alarms import number
from mjgd.analysis.tune.counting import Tuned
from mjgd.analysis.tune.scores import Scores
from mjgd.derivation.deployed.owed import Owed
from mjgd.derivation.deployed.rates import Deployed
from mjgd.ingest.recipe.toml_text import document, prose
from mjgd.model.errors import InputError
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.layouts import guard_column
from mjgd.model.format.stack import Guard
from mjgd.model.vocabulary import BENIGN, DECISIONS, HARMFUL
from mjgd.tensors.arrays import TEXT, grouped, numbers, text_array, to_arrow
from mjgd.tensors.loaded import WITHHELD
from mjgd.tensors.rows import GROUP_COLUMNS

# In the Parquet footer, so that no other file is ever replaced by these rows.
ROWS_MARK = {b"mjgd": b"held-out rows"}
CALIBRATION = "calibration"
_KEPT = "kept"  # false for the items that the source's filters left out

# What was measured, or promised, at other thresholds.
_LAPSED = ("routes", "calibration", "attackers", "comparability")


def item_rows(items: Scores, guards: Sequence[Guard], **constants: Any) -> pa.Table:
    """Items in the columns of the written files, but with scores and decisions still apart."""
    table, names = items.table, items.table.schema.names
    columns = {n: table[n].cast(TEXT) for n in ("item_id", *GROUP_COLUMNS, "cluster") if n in names}
    for guard in guards:
        scored = guard.operating_point is not None and guard.operating_point.threshold is not None
        codes, values = items.cells(guard.id, scored=scored)
        columns[guard_column(guard.id, "score")] = to_arrow(values, ~np.isnan(values))
        columns[guard_column(guard.id)] = text_array(DECISIONS).take(to_arrow(codes))
        for name in (guard_column(guard.id, measure) for measure in ("latency_ms", "cost")):
            if name in names:
                columns[name] = table[name].cast(pa.float64())
    columns[WITHHELD] = table[WITHHELD] if WITHHELD in names else pa.repeat(False, len(table))
    constants = {_KEPT: True, **constants}
    return pa.table(columns | {n: pa.repeat(value, len(table)) for n, value in constants.items()})


def renamed(rows: pa.Table, prefix: str) -> pa.Table:
    """The rows as items of their own, each under a new id and in a cluster by itself."""
    ids = text_array([f"{prefix} {number}" for number in range(1, len(rows) + 1)]).cast(TEXT)
    others = [name for name in rows.schema.names if name not in ("item_id", "cluster")]
    return rows.select(others).append_column("item_id", ids).append_column("cluster", ids)


def left_out_rows(sides: Sequence[Scores], guards: Sequence[Guard]) -> Iterator[pa.Table]:
    """The items that filters left out, so that the new rule is held to them as the old one was."""
    for side, whose in zip(sides, ("left out", "left out of the holdout"), strict=False):
        if table := (side.study.dropped_rows or {}).get("patterns"):
            each = np.repeat(np.arange(len(table)), numbers(table["count"]))
            rows = item_rows(replace(side, table=table).take(each), guards, kept=False)
            yield renamed(rows, whose)


def wide_rows(held_out: Scores, parts: Sequence[pa.Table], guards: Sequence[Guard]) -> pa.Table:
    """One table. A guard's column has its scores, and the decision where there is none."""
    rows = pa.concat_tables(parts, promote_options="permissive")
    study, columns = held_out.study, {name: rows[name] for name in rows.schema.names}
    for guard in guards:
        scores, said = (columns.pop(guard_column(guard.id, part)) for part in ("score", "decision"))
        mixed = pc.coalesce(scores.cast(TEXT), said.cast(TEXT)) if scores.null_count else scores
        columns[guard_column(guard.id, "result")] = mixed
    idle = {
        # A packet's numbers name nothing outside that packet.
        "item_id": study.lacks_ids
        or study.declarations.population.item_ids not in (None, "source"),
        "cluster": "cluster" not in held_out.table.schema.names,
        WITHHELD: not numbers(rows[WITHHELD]).any(),
        _KEPT: numbers(rows[_KEPT]).all(),
    }
    used = {n: own for n, own in columns.items() if not idle.get(n) and own.null_count < len(own)}
    return pa.table(used, metadata=ROWS_MARK)


def calibration_label(held_out: Scores) -> str:
    """The label for the benign items that set the cut, which no held-out item has."""
    taken = {key[0] for key in grouped(held_out.table, ["label"])[0]}
    return next(label for n in count() if (label := CALIBRATION + "_" * n) not in taken)


def require_a_change(source: Scores, tuned: Tuned) -> None:
    """Refuse the verdicts that ship already: a gate could pass a lucky half of the same items."""
    if any(source.has_scores(guard.id) for guard in tuned.guards):
        return
    old, new = Deployed(source.study), source.deployed(tuned.guards, [tuned.route])
    keys = [key for label in (HARMFUL, BENIGN) for key in new.shipped_keys(label)]
    for route, rule in old.static.items():
        if any(map(source.has_scores, rule.guard_ids)):
            continue
        if all(
            old.count(k._replace(route=route), "blocked") == new.count(k, "blocked") for k in keys
        ):
            raise InputError(
                "the rule blocks what the source's stack does, so its recipe would only lose items",
                place="--output",
                fix="Keep the source as it is, and run without -o.",
            )


def require_every_stratum(source: Scores, parts: Sequence[pa.Table], calibration: str) -> None:
    """Refuse rows that lack a stratum which the source owes: no gate would then ask for it."""
    groups = {key for rows in parts for key in grouped(rows, GROUP_COLUMNS)[0]}
    groups |= {(BENIGN, stratum) for label, stratum in groups if label == calibration}
    owed = Owed(Deployed(source.study))
    for label in (HARMFUL, BENIGN):
        for stratum in sorted(owed.strata("static", label)):
            if (label, stratum) not in groups:
                raise InputError(
                    f"the recipe would lose {stratum}: no {label} item of it is held out",
                    place="--output",
                    fix="Give it static items of that label, in the holdout of --check too, and "
                    "map that holdout's stratum. Or run without -o.",
                )


def recipe_text(
    declared: Declarations,
    block_if: str | None,
    fields: Sequence[str],
    files: Sequence[str],
    *,
    settings: Mapping[str, Any],
    about: str,
) -> str:
    """`fields` are those of the files, and `settings` the keys that steer `build`."""
    guards, stated = declared.guards, _stated(declared)

    def by_name(measure: str) -> dict[str, str]:
        columns = {guard.name: guard_column(guard.id, measure) for guard in guards}
        return {name: column for name, column in columns.items() if column in fields}

    thresholds = {}
    for guard in stated["guards"]:
        if "threshold" in (point := guard.get("operating_point", {})):  # the source states it
            thresholds[guard["name"]] = f"{point.pop('operator')} {number(point.pop('threshold'))}"
    source = {
        "files": files if files[1:] else files[0],
        "id": "item_id" if "item_id" in fields else files[1:] and ["@file", "@row"],
        **{key: key for key in (*GROUP_COLUMNS, "cluster") if key in fields},
        "where": _KEPT in fields and {_KEPT: True},
        "guards": [guard.name for guard in guards],
        "decision": by_name("result"),
        "threshold": thresholds,
        "latency": by_name("latency_ms"),
        "cost": by_name("cost"),
    }
    for route, own in zip(stated.get("routes", ()), declared.routes, strict=True):
        route |= {"steps": [step.guard for step in own.steps or ()], "block_if": block_if}
    settings = {key: value for key, value in settings.items() if key != "withhold"}
    if WITHHELD in fields:
        settings["withhold"] = {WITHHELD: True}
    elif settings.get("release", "rows") == "rows":  # nothing is left to keep back
        settings = {k: v for k, v in settings.items() if k not in ("controlled_out", "seal_to")}
    lines = document({**settings, "source": [{k: v for k, v in source.items() if v}], **stated})
    return "\n".join([*prose(about), "", *lines, ""]).replace("\n\n\n", "\n\n")


def still_declared(whole: Declarations, guards: Sequence[Guard], strata: set[str]) -> Declarations:
    """The declarations that still hold of these guards, at new thresholds, on static items."""
    population = whole.population.model_copy(
        update={
            "strata": [stratum for stratum in whole.population.strata if stratum.name in strata],
            "combined": [g.id for g in guards if g.id in (whole.population.combined or ())] or None,
            "route": None,
            "adaptive": None,
        }
    )
    kept = {name: getattr(whole, name) for name in Declarations.model_fields if name not in _LAPSED}
    changed = {
        "guards": [
            g.model_copy(update={"not_applicable": [s for s in g.not_applicable if s in strata]})
            for g in guards
        ],
        "population": population,
        "omissions": dict(_omissions(whole, [whole.guard_ids.index(g.id) for g in guards])),
    }
    return Declarations().model_copy(update=kept | changed)


def _omissions(whole: Declarations, kept: list[int]) -> Iterator[tuple[str, str]]:
    moved = {str(old): str(new) for new, old in enumerate(kept)}
    for pointer, reason in whole.omissions.items():
        _, part, *rest = pointer.split("/")
        if part == "guards" and rest:
            if rest[0] in moved:
                yield "/".join(["", part, moved[rest[0]], *rest[1:]]), reason
        elif not (part in _LAPSED and rest):
            yield pointer, reason


def _stated(part: Any) -> Any:
    """A model as a recipe types it: without what `build` computes, and without defaults."""
    if isinstance(part, list):
        return [_stated(entry) for entry in part]
    if not isinstance(part, BaseModel):
        return part
    return {
        name: _stated(value)
        for name, field in type(part).model_fields.items()
        if not field.json_schema_extra and (value := getattr(part, name)) != field.default
    }
