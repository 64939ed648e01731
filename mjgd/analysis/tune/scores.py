"""Each guard's scores on a study's items, and the decisions that a threshold makes of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Decimal

import numpy as np
import pyarrow as pa

from mjgd.derivation.choosing.without import require_static
from mjgd.derivation.reporting import without_totals
from mjgd.derivation.statistics.binomial import Reals
from mjgd.derivation.study import Study, count_all
from mjgd.model.errors import InputError
from mjgd.model.format.layouts import guard_column
from mjgd.model.format.stack import Guard
from mjgd.model.source import parse_threshold
from mjgd.model.vocabulary import (
    BENIGN,
    CLEAR,
    COMPARE,
    DECISIONS,
    FIRST_UNKNOWN,
    FLAG,
    HARMFUL,
    NOT_RECORDED,
)
from mjgd.tensors.arrays import Codes, Integers, coded, numbers, text_array, to_arrow, whole
from mjgd.tensors.rows import RowsInMemory

# Guards by id, each with its threshold as recipes write it, or None if it has only verdicts.
Rules = Mapping[str, str | None]

_WORDS = text_array(DECISIONS).cast(pa.string())


@dataclass(frozen=True)
class Scores:
    study: Study
    table: pa.Table  # of decisions
    # True where a score replaces the verdict, so that a word in its place holds at any threshold.
    words_stand: bool

    @classmethod
    def of(cls, study: Study, place: str, *, words_stand: bool) -> "Scores":
        require_static(study, place)
        table = study.rows.table("decisions")
        items = sum(result.items for result in without_totals(study.results.static))
        if table is None or table.num_rows < items:
            raise InputError(
                f"{items - (table.num_rows if table else 0):,} of the {items:,} items are known "
                "only by counts or patterns, and tuning needs a row of scores for each",
                place=place,
                fix="Give the files of scores, or a packet's rows with --controlled or --identity.",
            )
        listed = getattr(study.declarations, "tensors", ())
        left_out = (name for t in listed if t.kind == "decisions" for name in t.columns_withheld)
        if any(name.endswith("__score") for name in left_out):
            raise InputError(
                "the packet's public rows were built without their scores",
                place=place,
                fix="Give the recipe or the files of scores. Or give a packet that was built with "
                "--publish-scores, or one of --release counts with --controlled or --identity.",
            )
        for label in (HARMFUL, BENIGN):
            if not any(result.label == label for result in study.results.static):
                fix = f"Name the label field with --label, and its {label} values with --{label}."
                raise InputError(f"no item is labelled {label}", place=place, fix=fix)
        return cls(study, table.combine_chunks(), words_stand)

    @property
    def guards(self) -> Sequence[Guard]:
        return self.study.declarations.guards

    def take(self, rows: Integers) -> "Scores":
        return replace(self, table=self.table.take(to_arrow(rows)))

    def labelled(self, label: str) -> Integers:
        return np.flatnonzero(coded(self.table["label"], [label]) == 0)

    def has_scores(self, guard: str) -> bool:
        name = guard_column(guard, "score")
        return name in self.table.schema.names and self.table[name].null_count < len(self.table)

    def cells(self, guard: str, *, scored: bool) -> tuple[Codes, Reals]:
        """The decisions, and the score of each that a threshold decides; NaN for the others."""
        codes = coded(self.table[guard_column(guard)], DECISIONS)
        values = np.full(len(codes), np.nan)
        if scored and self.has_scores(guard):
            column = whole(self.table[guard_column(guard, "score")])
            if pa.types.is_float32(column.type):
                column = column.cast(pa.string())  # as its decimals read, like a source's
            stored = numbers(column.cast(pa.float64(), safe=False), null=np.nan)
            values = np.where(codes <= CLEAR, stored, np.nan)
        if scored and not self.words_stand:
            codes[(codes <= CLEAR) & np.isnan(values)] = NOT_RECORDED
        return codes, values

    def alarm(self, guard: Guard, rows: Integers, label: str, *, scored: bool) -> Reals:
        """Scores turned so that higher flags first. A cell that no threshold moves is infinite.

        An unknown cell counts against the guard: it flags a benign item, and no harmful one.
        """
        codes, values = (part[rows] for part in self.cells(guard.id, scored=scored))
        flags = (codes == FLAG) | ((codes >= FIRST_UNKNOWN) & (label == BENIGN))
        return np.where(np.isnan(values), np.where(flags, np.inf, -np.inf), sign(guard) * values)

    def decisions(self, guard: str, rule: str | None) -> Codes:
        codes, values = self.cells(guard, scored=rule is not None)
        if rule:
            operator, threshold = parse_threshold(rule)
            known = ~np.isnan(values)
            codes[known] = np.where(COMPARE[operator](values[known], float(threshold)), FLAG, CLEAR)
        return codes

    def under(self, rules: Rules) -> Study:
        """The study of these guards at these thresholds, counted as `derive` counts."""
        kept = ["item_id", "label", "stratum", "cluster"]
        kept += [guard_column(g, measure) for g in rules for measure in ("latency_ms", "cost")]
        table = self.table.select([name for name in kept if name in self.table.schema.names])
        for guard, rule in rules.items():
            codes = to_arrow(self.decisions(guard, rule).astype(np.int32))
            column = pa.DictionaryArray.from_arrays(codes, _WORDS)
            table = table.append_column(guard_column(guard), column)
        guards = [guard for guard in self.guards if guard.id in rules]
        declarations = self.study.declarations.model_copy(
            update={"guards": guards, "routes": [], "attackers": []}
        )
        rows = RowsInMemory({"decisions": table})
        return Study(declarations, rows, count_all(declarations, rows))


def stated_sign(guard: Guard) -> int | None:
    point = guard.operating_point
    if point and point.operator:
        return -1 if point.operator.startswith("<") else 1
    return {"high": 1, "low": -1}[point.flags_at] if point and point.flags_at else None


def sign(guard: Guard) -> int:
    """1 if higher scores flag, as they do unless it is stated otherwise."""
    return stated_sign(guard) or 1


def rule_above(guard: Guard, cut: float, seen: Reals) -> str:
    """The shortest rule that flags the alarms in `seen` that are above the cut, and no others.

    It lies a little above the cut, so that a score tied with it is clear however many digits a
    file spells it with.
    """
    finite = seen[np.isfinite(seen)]
    above, below = finite[finite > cut], finite[finite < cut]
    nearest = above.min() if len(above) else below.max() if len(below) else cut - (abs(cut) or 1)
    low = Decimal(repr(cut))
    gap = abs(Decimal(repr(float(nearest))) - low)
    step = Decimal(1).scaleb((gap / 10).adjusted())
    threshold = low
    for coarse in (step * 1000, step * 100, step * 10, step):
        threshold = ((low / coarse).to_integral_value(ROUND_FLOOR) + 1) * coarse
        if threshold - low <= gap / 10:
            break
    value = sign(guard) * float(threshold) + 0.0  # never -0.0
    return f"{'>' if sign(guard) > 0 else '<'} {str(value).removesuffix('.0')}"
