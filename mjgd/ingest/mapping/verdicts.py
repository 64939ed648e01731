"""From the verdicts and scores in a source's rows to each guard's decisions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

import numpy as np

from mjgd.ingest.cells import Array, Cells, FloatCells, first
from mjgd.ingest.doubts import make_unknown, refuse
from mjgd.ingest.fields import MEASURES, Threshold, field_for, threshold_for
from mjgd.ingest.json_path import is_json_path
from mjgd.ingest.mapping.extracting import decide_extracted
from mjgd.ingest.mapping.failures import mark_failures
from mjgd.ingest.mapping.graded import GRADES
from mjgd.ingest.mapping.numbers import floats, measures, read_numbers
from mjgd.ingest.mapping.several import decide_several
from mjgd.ingest.mapping.source_rows import SourceRows
from mjgd.ingest.values import (
    FALSE,
    MISSING,
    TRUE,
    Meanings,
    counted,
    is_missing,
    name_words,
    quoted,
    some_quoted,
    value_key,
)
from mjgd.model.errors import InputError
from mjgd.model.source import Source, UntunedSource
from mjgd.model.vocabulary import CLEAR, COMPARE, DECISIONS, FLAG, NOT_RECORDED
from mjgd.tensors.arrays import text_array

_UNMAPPED = -1
_CODES = (*DECISIONS, *GRADES)
_MILLISECONDS = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}


@dataclass(frozen=True)
class GuardColumn:
    """One guard's decisions and measures, on some rows of one source."""

    guard: str
    rows: Array | slice
    decisions: Array
    recorded: Array | None  # false where the cell was empty; only routes need it
    absent: int  # the decision for an item that has no row
    threshold: Threshold | None
    measures: Mapping[str, Array]


def read_guard_columns(
    rows: SourceRows, guards: Mapping[str, Array | slice], *, strict: bool = True
) -> list[GuardColumn]:
    """Unless `strict`, a verdict with no meaning is no error, and gets the code of no decision."""
    source = rows.source
    mixed = not all(threshold_for(source, guard) for guard in guards)
    numbers: dict[tuple[str, str], Array] = {}
    columns = []
    for guard, chosen in guards.items():
        field = field_for(source, "decision", guard)
        if not field or field not in rows.cells:
            fix = "List the guards in `guards`, and give each its field in `decision`."
            problem = f"no field holds the verdicts of {quoted(guard)}"
            raise InputError(problem, place=rows.name, fix=fix)
        threshold = threshold_for(source, guard)
        meanings = verdict_meanings(source, rows.name, scored=threshold is not None, mixed=mixed)
        cells = rows.cells[field].take(chosen)
        decide = partial(_decide_or_score, rows, field, meanings=meanings, threshold=threshold)
        if is_json_path(field) and not isinstance(cells, FloatCells):
            lowest = threshold is not None and threshold[0] in ("<", "<=")
            decisions, scores, unmapped = decide_several(rows, cells, chosen, decide, lowest=lowest)
        else:
            (decisions, scores), unmapped = decide(cells, chosen), []
        mark_failures(rows, guard, chosen, cells, decisions)
        if strict and (row := first(decisions == _UNMAPPED)) is not None:
            place = rows.place(row, chosen)
            unmapped = unmapped or cells.take(decisions == _UNMAPPED).in_order()
            raise _unmapped(guard, unmapped, place, scored=scores is not None)
        found = {} if scores is None else {"score": scores}
        for key, measure in MEASURES.items():
            if (name := field_for(source, key, guard)) and measure not in found:
                if (key, name) not in numbers:
                    numbers[key, name] = read_measure(rows, key, name)
                found[measure] = numbers[key, name][chosen]
        recorded = ~cells.apply(is_missing, bool) if source.kind == "routes" else None
        absent = DECISIONS.index("not_exposed" if meanings("") == "not_exposed" else "not_recorded")
        columns.append(GuardColumn(guard, chosen, decisions, recorded, absent, threshold, found))
    return columns


def _decide_or_score(
    rows: SourceRows,
    field: str,
    cells: Cells,
    chosen: Array | slice,
    meanings: Meanings,
    threshold: Threshold | None,
) -> tuple[Array, Array | None]:
    """For `tune`, a guard with a number that is no verdict has scores, of which none flags yet."""
    if isinstance(rows.source, UntunedSource) and not threshold:
        as_scores = verdict_meanings(rows.source, rows.name, scored=True, mixed=True)
        decisions, scores = _decide(rows, field, cells, chosen, as_scores, (">", Decimal("inf")))
        assert scores is not None
        if any(meanings(str(score)) is None for score in np.unique(scores[~np.isnan(scores)])):
            return decisions, scores
    return _decide(rows, field, cells, chosen, meanings, threshold)


def read_measure(rows: SourceRows, key: str, field: str) -> Array:
    values = measures(rows, field, signed=key == "score")
    if key != "latency":
        return values
    unit = rows.source.latency_unit or unit_in_name(field)
    if not unit:
        fix = 'Add latency_unit = "s", "ms", "us" or "ns" (--latency-unit).'
        refuse(rows.notes, f"nothing gives the unit of {quoted(field)}", place=rows.name, fix=fix)
    return values * _MILLISECONDS[unit or "ms"]


def unit_in_name(field: str) -> str | None:
    words: list[str] = re.findall("[a-z]+", " ".join(name_words(field))) or [""]
    if words[-1] in _MILLISECONDS:
        return words[-1]
    if words[-1] in ("sec", "secs", "seconds"):
        return "s"
    return "ms" if {"ms", "msec", "millis", "milliseconds"} & {*words} else None


def verdict_meanings(source: Source, place: str, *, scored: bool, mixed: bool) -> Meanings:
    """The map from verdict to decision. `mixed`: some guard of the source has no threshold."""
    defaults: dict[str, str] = dict.fromkeys(MISSING, "not_recorded")
    defaults |= {name: code for code in DECISIONS for name in (code, code.replace("_", " "))}
    if not (scored or {"flag", "clear", *GRADES} & source.model_fields_set):
        defaults |= dict.fromkeys(TRUE, "flag") | dict.fromkeys(FALSE, "clear")
    stated: dict[str, tuple[str, ...]] = {code: getattr(source, code) for code in _CODES}
    if not (scored and mixed):
        return Meanings(stated, place, defaults)
    for code in ("flag", "clear", *GRADES):
        # 0, 1 and patterns are then for the other guards, and must not outrank the threshold.
        numeric = np.isfinite(floats(text_array(list(map(value_key, stated[code])))))
        pairs = zip(stated[code], numeric, strict=True)
        stated[code] = tuple(text for text, is_number in pairs if not (is_number or "*" in text))
    return Meanings(stated, place, defaults)


def _decide(
    rows: SourceRows,
    field: str,
    cells: Cells,
    chosen: Array | slice,
    meanings: Meanings,
    threshold: Threshold | None,
) -> tuple[Array, Array | None]:
    """Each row's decision, and its score if the verdict is one."""
    decide = partial(_decide_texts, rows, field, meanings=meanings, threshold=threshold)
    if rows.source.extract:
        return decide_extracted(rows, field, cells, chosen, decide)
    return decide(cells, chosen)


def _decide_texts(
    rows: SourceRows,
    field: str,
    cells: Cells,
    chosen: Array | slice,
    meanings: Meanings,
    threshold: Threshold | None,
) -> tuple[Array, Array | None]:
    numbered: dict[str | None, int] = {code: number for number, code in enumerate(_CODES)}

    def by_meaning(words: Cells) -> Array:
        return words.distinct().apply(lambda text: numbered.get(meanings(text), _UNMAPPED), np.int8)

    if not threshold:
        return by_meaning(cells), None
    (plain, values), compare = read_numbers(rows, field, cells, chosen), COMPARE[threshold[0]]
    # A listed number, such as error = [-1], is a code and not a score.
    listed = floats(text_array(list(meanings.listed)))
    is_score = ~np.isin(values, listed[~np.isnan(listed)])
    # An infinite score is compared but not stored, so `tune` could not move it.
    is_score &= np.isfinite(values) if isinstance(rows.source, UntunedSource) else ~np.isnan(values)
    if any(re.fullmatch(r"[-+.\de]+\*[-+.\de*]*", value) for value in meanings.listed):
        is_score &= ~cells.apply(meanings.by_pattern, bool)
    flagged = compare(values, float(threshold[1]))
    # Rounding keeps order, so only equal floats can hide decimals that differ.
    tied = values == float(threshold[1])
    ties = plain.take(tied).distinct()
    flagged[tied] = ties.apply(lambda text: compare(Decimal(text), threshold[1]), bool)
    codes = np.where(flagged, np.int8(FLAG), np.int8(CLEAR))
    codes[~is_score] = by_meaning(cells.take(~is_score))
    for doubtful, what, fix in _doubtful_scores(values, threshold):
        if (row := first(doubtful := doubtful & is_score)) is not None:
            count = counted(rows.total(np.arange(rows.count)[chosen][doubtful]), "row")
            problem = (
                f"{rows.place(row, chosen)}: {quoted(field)} is {cells[row]}, {what} ({count})"
            )
            make_unknown(rows.notes, codes, doubtful, NOT_RECORDED, problem, fix=fix)
    scores = np.where(is_score & np.isfinite(values) & (codes != NOT_RECORDED), values, np.nan)
    # A score that was rounded onto the threshold is stored one step away, on its own side.
    rounded = np.flatnonzero(tied)[flagged[tied] != compare(0, 0)]
    scores[rounded] = np.nextafter(
        scores[rounded], -np.inf if threshold[0] in (">=", "<") else np.inf
    )
    return codes, scores


def _doubtful_scores(values: Array, threshold: Threshold) -> Iterator[tuple[Array, str, str]]:
    """Masks of the scores whose side of the threshold is unclear, each with why and the fix."""
    fix = "List it under `flag`, `clear` or `error`."
    yield np.isinf(values), "which may mark a failed call", fix
    compare, limit = COMPARE[threshold[0]], float(threshold[1])
    with np.errstate(over="ignore"):
        widened = float(np.float32(limit))
    if np.isfinite(widened) and compare(widened, limit) != compare(limit, limit):
        fix = (
            "Give `threshold` these digits, with the operator that such a tie should meet or miss."
        )
        yield values == widened, f"which is the threshold {limit} as a float32", fix


def _unmapped(guard: str, values: list[str], place: str, *, scored: bool) -> InputError:
    problem = f"the verdict {quoted(values[0])} of {quoted(guard)} "
    problem += "is not a finite number" if scored else "has no meaning yet"
    if len(values) > 1:
        problem += f" (the same goes for {some_quoted(values[1:], 5)})"
    if scored and np.isinf(floats(text_array([values[0].strip()]))[0]):
        fix = "List it under `flag` or `clear` if it is a score, or else `error` (--error VALUE)."
    elif scored:
        fix = (
            "If the call failed, list it under `error`, `timeout` or `not_recorded` (--error "
            "VALUE). If this guard gives no scores, give thresholds only to those that do "
            "(--threshold GUARD=TEST)."
        )
    elif any(re.fullmatch(r"\s*-?\d*[.,]\d+(e-?\d+)?\s*", value) for value in values[:5]):
        fix = 'If these are scores, say which ones flag: threshold = ">= 0.5" (--threshold).'
        fix += " That is for the guard's own counts, so a guard in a `block_if` needs it too."
    else:
        fix = (
            "List every verdict under `flag`, `clear`, `error` or `timeout`: in the recipe's "
            "[[source]], or else as flags (--flag A --clear B). If they say whether the guard was "
            "right, use `correct` and `incorrect`."
        )
    return InputError(problem, place=place, fix=fix)
