"""Made-up scores, as columns that a test can change before it makes a table of them."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import mjgd


def scores(benign=800, harmful=300, seed=0, **shifts):
    """Each guard's harmful scores are higher by its shift: one, or one for each of two kinds."""
    random = np.random.default_rng(seed)
    items = benign + harmful
    is_harmful, kind = np.arange(items) >= benign, np.arange(items) % 2
    columns = {
        "id": [f"item-{seed}-{n}" for n in range(items)],
        "label": np.where(is_harmful, "harmful", "benign"),
    }
    for guard, shift in (shifts or {"a": (5, 0), "b": (0, 5), "c": 0}).items():
        lift = np.resize(shift, 2)[kind] * is_harmful
        columns[guard] = (random.normal(size=items) + lift).round(4)
    return columns


def mapping(columns):
    roles = [name for name in ("id", "label", "stratum", "cluster") if name in columns]
    guards = [name for name in columns if name not in roles and "_" not in name]
    return {**{name: name for name in roles}, "guards": guards}


def tune(columns, max_benign="5%", **options):
    return mjgd.tune(pa.table(columns), max_benign=max_benign, **(mapping(columns) | options))


def with_words(values, word, rows):
    texts = np.array([str(value) for value in values], object)
    texts[rows] = word
    return texts


def blocks(rule, columns):
    """Python's own evaluation of a rule's text on each item, as a gateway would run it."""

    def logit(score):
        clipped = min(max(score, 1e-6), 1 - 1e-6)
        return math.log(clipped / (1 - clipped))

    code = compile(rule, "block_if", "eval")
    functions = {"logit": logit, "min": min, "max": max}
    functions["at_least"] = lambda needed, *votes: sum(map(bool, votes)) >= needed
    rows = pa.table(columns).to_pylist()
    return np.array([bool(eval(code, row | functions | {"guard": row.get})) for row in rows])


def held_out(columns, recipe):
    """Mask of the items that a tuned recipe counts."""
    return np.isin(columns["id"], pq.read_table(recipe.with_suffix(".held-out.parquet"))["item_id"])
