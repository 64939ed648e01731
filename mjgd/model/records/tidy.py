"""Results as tidy rows, one for each count: for `Results.to_arrow` and the CSV report."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from mjgd.model.ranges import Range
from mjgd.model.result_key import ResultKey, key_of
from mjgd.model.statistics import CONFIDENCE
from mjgd.model.vocabulary import PER_GUARD

if TYPE_CHECKING:
    import pyarrow as pa

_INTERVAL = ("method", "level", "low", "high", "upper")
# Each column, with its Arrow type.
COLUMNS = {
    **dict.fromkeys((*ResultKey._fields, "quantity", "guard"), "string"),
    **dict.fromkeys(("low", "high", "items"), "int64"),
    "basis": "string",
    **{f"interval_{part}": "string" if part == "method" else "float64" for part in _INTERVAL},
}


def tidy_rows(results: Any) -> Iterator[list[object]]:
    """The rows of a `Results`, in the order of COLUMNS."""
    names = {guard.id: guard.name for guard in results.guards}
    for counts_of, own in (
        (_static_counts, results.static),
        (_stack_counts, [result for result in results.stacks or () if result.route]),
        (_episode_counts, (*results.route, *results.adaptive)),
    ):
        for result in own:
            for quantity, guard, count in counts_of(result):
                interval = result.intervals.get(quantity)
                if isinstance(interval, Mapping):
                    interval = interval.get(guard or "")
                yield [
                    *(*key_of(result), quantity, guard and names[guard], count.low, count.high),
                    *(result.items, result.basis),
                    *(getattr(interval, part, None) for part in _INTERVAL),
                ]
    summary = results.summary
    for part in ("through", "weakest", "burden", "highest_bounds") if summary else ():
        counts = getattr(summary, part)
        for each in filter(None, counts if isinstance(counts, tuple) else [counts]):
            yield [
                *(*key_of(each), f"summary.{part}", None, each.count.low, each.count.high),
                *(each.items, each.basis, each.method, CONFIDENCE, None, None, each.upper),
            ]


def tidy_table(results: Any) -> "pa.Table":
    import pyarrow as pa

    rows = [dict(zip(COLUMNS, row, strict=True)) for row in tidy_rows(results)]
    return pa.Table.from_pylist(rows, pa.schema(list(COLUMNS.items())))


def _static_counts(result: Any) -> Iterator[tuple[str, str | None, Range]]:
    yield "all_miss", None, result.all_miss
    yield "union", None, result.union
    yield "marginal_only.all_miss", None, result.marginal_only.all_miss
    for quantity in PER_GUARD:
        yield from ((quantity, g, count) for g, count in getattr(result, quantity).items())


def _stack_counts(result: Any) -> Iterator[tuple[str, str | None, Range]]:
    yield "missed", None, result.missed
    yield "blocked", None, result.blocked
    for quantity in ("blocked_without", "blocked_by", "calls"):
        yield from ((quantity, g, count) for g, count in (getattr(result, quantity) or {}).items())


def _episode_counts(result: Any) -> Iterator[tuple[str, str | None, Range]]:
    yield "unsafe", None, result.unsafe
    yield "blocked", None, result.blocked
    yield from ((f"terminals.{end}", None, Range.of(n)) for end, n in result.terminals.items())
    for quantity in ("blocked_by", "blocked_by_failure", "exposure"):
        counts = getattr(result, quantity, None) or {}
        yield from ((quantity, guard, Range.of(count)) for guard, count in counts.items())
    for within in getattr(result, "by_attempts", None) or ():
        yield f"by_attempts.{within.attempts}", None, within.unsafe
