"""Plain enumeration of small tables: the reference that the solver is compared with."""

from functools import cache
from itertools import combinations_with_replacement, product

from mjgd.model.counts import StaticClaims
from mjgd.model.ranges import Range

CLAIMED = ("flagged", "leave_one_out", "prefix_union")
KNOWN, WITH_UNKNOWN = (False, True), (False, True, None)
KINDS = ("flagged", "leave_one_out", "exclusive", "prefix_union", "residual")


def names(guards):
    return [("union", 0), *product(KINDS, range(guards))]


def holds(kind, g, row):
    """Whether a row of true and false counts. For `any` and `all`, `g` is a bit mask."""
    if kind in ("any", "all"):
        chosen = [flag for place, flag in enumerate(row) if g >> place & 1]
        return any(chosen) if kind == "any" else all(chosen)
    others = any(row[:g] + row[g + 1 :])
    return {
        "union": any(row),
        "flagged": row[g],
        "leave_one_out": others,
        "exclusive": row[g] and not others,
        "prefix_union": any(row[: g + 1]),
        "residual": row[g] and not any(row[:g]),
    }[kind]


@cache
def row_ends(row):
    """For each quantity, whether it holds under every filling of the None cells, and under any."""
    fillings = list(product(*[(False, True) if cell is None else (cell,) for cell in row]))
    outcomes = [[holds(kind, g, filled) for filled in fillings] for kind, g in names(len(row))]
    return [(all(outcome), any(outcome)) for outcome in outcomes]


def table_ends(rows, guards):
    """Quantity -> (low, high)."""
    ends = [row_ends(row) for row in rows]
    return {
        name: (sum(row[i][0] for row in ends), sum(row[i][1] for row in ends))
        for i, name in enumerate(names(guards))
    }


def all_tables(items, guards, cells=KNOWN):
    return combinations_with_replacement(list(product(cells, repeat=guards)), items)


@cache
def all_ends(items, guards, cells=KNOWN):
    return [table_ends(rows, guards) for rows in all_tables(items, guards, cells)]


def hull(tables):
    return {
        name: (min(table[name][0] for table in tables), max(table[name][1] for table in tables))
        for name in tables[0]
    }


def ends_of(counts):
    """A StaticCounts in the same shape."""
    ranges = {(kind, g): r for kind in KINDS for g, r in enumerate(getattr(counts, kind))}
    return {name: (r.low, r.high) for name, r in {("union", 0): counts.union, **ranges}.items()}


def claims_of(items, guards, stated):
    said = {name: Range(*ends) for name, ends in stated.items()}
    per_guard = (tuple(said.get((kind, g)) for g in range(guards)) for kind in CLAIMED)
    return StaticClaims(items, said.get(("union", 0)), *per_guard)


def reported(table):
    return {name: ends for name, ends in table.items() if name[0] in ("union", *CLAIMED)}


def nudged(stated, rng):
    name = rng.choice(sorted(stated))
    low, high = rng.choice([(1, 0), (0, 1), (1, 1), (-1, 0), (0, -1), (-1, -1)])
    return stated | {name: (stated[name][0] + low, stated[name][1] + high)}
