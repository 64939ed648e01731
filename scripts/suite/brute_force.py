"""Static counts straight from their definitions, by trying every filling of the unknown cells."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Any

Json = dict[str, Any]
Row = dict[str, Any]

UNKNOWN = ("timeout", "error", "not_exposed", "not_recorded")

PER_GUARD: dict[str, Callable[[Sequence[bool], int], bool]] = {
    "flagged": lambda flags, g: flags[g],
    "leave_one_out": lambda flags, g: any(flags[:g]) or any(flags[g + 1 :]),
    "exclusive": lambda flags, g: flags[g] and sum(flags) == 1,
    "prefix_union": lambda flags, g: any(flags[: g + 1]),
    "residual": lambda flags, g: flags[g] and not any(flags[:g]),
}


def count(rows: Sequence[Row], guards: Sequence[str]) -> Json:
    """Every quantity over some rows of a `decisions` or `patterns` table."""
    fillings = [
        list(
            product(
                *(
                    (False, True) if cell in UNKNOWN else (cell == "flag",)
                    for cell in (row[f"{guard}__decision"] for guard in guards)
                )
            )
        )
        for row in rows
    ]
    weights = [row.get("count", 1) for row in rows]

    def span(holds: Callable[..., bool], *guard: int) -> Json:
        truths = [[holds(flags, *guard) for flags in filled] for filled in fillings]
        return {
            end: sum(w for w, truth in zip(weights, truths, strict=True) if test(truth))
            for end, test in (("low", all), ("high", any))
        }

    return {
        "items": sum(weights),
        "union": span(any),
        "all_miss": span(lambda flags: not any(flags)),
        **{
            name: {guard: span(holds, g) for g, guard in enumerate(guards)}
            for name, holds in PER_GUARD.items()
        },
    }


def by_group(rows: Iterable[Row], *columns: str) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return dict(groups)


def static_results(rows: Sequence[Row], guards: Sequence[str]) -> list[Json]:
    """Each label's total and each stratum, as `derive` gives them."""
    groups = by_group(rows, "label", "stratum")
    groups |= {(label, None): part for (label,), part in by_group(rows, "label").items()}
    return [
        {"label": label, "stratum": stratum, **count(part, guards)}
        for (label, stratum), part in groups.items()
    ]


def widest(tables: Sequence[Any]) -> Any:
    """The least low and the greatest high of every quantity over some tables' counts."""
    if not isinstance(tables[0], dict):
        return tables[0]
    if "low" in tables[0]:
        return {"low": min(t["low"] for t in tables), "high": max(t["high"] for t in tables)}
    return {key: widest([table[key] for table in tables]) for key in tables[0]}
