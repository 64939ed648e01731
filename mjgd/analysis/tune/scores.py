"""Each guard's scores on a study's items, and the decisions that a threshold makes of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from mjgd.analysis.tune.alarms import Alarms, Scale
from mjgd.derivation.choosing.without import require_static
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.operations import MEASURES
from mjgd.derivation.reporting import without_totals
from mjgd.derivation.rules.score_tests import with_test_columns
from mjgd.derivation.statistics.binomial import Reals
from mjgd.derivation.study import Study, count_all
from mjgd.model.errors import InputError
from mjgd.model.format.layouts import guard_column
from mjgd.model.format.stack import Guard, OperatingPoint, Route
from mjgd.model.vocabulary import (
    BENIGN,
    CLEAR,
    COMPARE,
    DECISIONS,
    FIRST_UNKNOWN,
    FLAG,
    HARMFUL,
    NOT_APPLICABLE,
    NOT_RECORDED,
)
from mjgd.tensors.arrays import (
    Codes,
    Integers,
    coded,
    decisions_column,
    numbers,
    to_arrow,
    whole,
)
from mjgd.tensors.rows import RowsInMemory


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
        scores, earlier = (
            cls(study, table.combine_chunks(), words_stand),
            study.declarations.calibration,
        )
        if earlier and earlier.label not in (HARMFUL, BENIGN):  # they set another rule's cut
            return scores.take(np.flatnonzero(coded(scores.table["label"], [earlier.label]) != 0))
        return scores

    @property
    def guards(self) -> Sequence[Guard]:
        return self.study.declarations.guards

    @property
    def scales(self) -> list[Scale]:
        """Higher scores flag, unless a threshold or a declared rule says otherwise."""
        rules = [route.block_if for route in self.study.declarations.routes if route.block_if]
        terms = (found for rule in rules for found in rule.directions())
        sides = {term.guard: sign for term, sign in terms if term.op == "score"}
        return [
            Scale(g.id, g.flag_side or sides.get(g.id, 1), self.has_scores(g.id))
            for g in self.guards
        ]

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

    def alarms(self, scales: Sequence[Scale], rows: Integers) -> Alarms:
        items = self.take(rows)
        benign, values = coded(items.table["label"], [BENIGN]) == 0, []
        for scale in scales:
            codes, scores = items.cells(scale.guard, scored=scale.scored)
            flags = (codes == FLAG) | ((codes >= FIRST_UNKNOWN) & benign)
            fixed = np.where(codes == NOT_APPLICABLE, np.nan, np.where(flags, np.inf, -np.inf))
            own = np.where(np.isnan(scores), fixed, scale.sign * scores)
            values.append(own if scale.scored else flags)
        return Alarms(scales, np.array(values, float), benign)

    def deployed(
        self, guards: Sequence[Guard], routes: Sequence[Route], *, stored: Collection[str] = ()
    ) -> Deployed:
        """These routes on these items, as `derive` counts them.

        A guard flags by its own threshold, unless it has none or its decisions are `stored`.
        """
        kept = ["item_id", "label", "stratum", "cluster"]
        kept += [guard_column(g.id, measure) for g in guards for measure in MEASURES.values()]
        table = self.table.select([name for name in kept if name in self.table.schema.names])
        for guard in guards:
            codes, values = self.cells(guard.id, scored=self.has_scores(guard.id))
            known, point = ~np.isnan(values), guard.operating_point or OperatingPoint()
            if point.operator and point.threshold is not None and guard.id not in stored:
                flags = COMPARE[point.operator](values[known], point.threshold)
                codes[known] = np.where(flags, FLAG, CLEAR)
            else:
                codes = self.cells(guard.id, scored=False)[0]
            table = table.append_column(guard_column(guard.id), decisions_column(codes))
            table = table.append_column(guard_column(guard.id, "score"), to_arrow(values, known))
        declared = self.study.declarations.model_copy(
            update={"guards": list(guards), "routes": list(routes), "attackers": []}
        )
        table = with_test_columns(table, declared.tests, declared.guards_by_id)
        rows = RowsInMemory({"decisions": table})
        return Deployed(Study(declared, rows, count_all(declared, rows)))
