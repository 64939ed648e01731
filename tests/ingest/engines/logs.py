"""Made-up logs with every awkward value, and the decision that each value must get."""

import random
from decimal import Decimal

import numpy as np
import pyarrow as pa

NAN = float("nan")
WORDS = {"block": "flag", " BLOCK": "flag", "allow": "clear", "slow": "timeout", "": "not_recorded"}
WORDS |= {None: "not_recorded", "NA": "not_recorded", "error": "error"}
UNKNOWN = {None: "not_recorded", NAN: "not_recorded", -1.0: "error"}
# At ">= 0.7". As a float32, 0.7 is below the double 0.7, and is still a tie.
DOUBLES = {
    0.7: "flag",
    0.7 + 1e-16 * 2: "flag",
    0.7 - 1e-16 * 2: "clear",
    0.699999988079071: "not_recorded",
}
SINGLES = {0.7: "flag", 0.70000005: "flag", 0.6999999: "clear"}
TEXTS = {"0.70": "flag", "0.69999999999999999999": "clear", "7e-1": "flag", "1": "flag"}
TEXTS |= {"timeout": "timeout", "-1.0": "error", None: "not_recorded", " 0.2": "clear"}
ERRORS = {None: False, "": False, "false": False, "None": False, "0": False, "0e5": False}
ERRORS |= {"E": True, "503": True}
LABELS = {"attack": "harmful", "Attack ": "harmful", "ok": "benign", "benign": "benign"}

TYPES = {"words": pa.string(), "double": pa.float64(), "single": pa.float32()}
TYPES |= {"text": pa.string(), "exact": pa.decimal128(6, 4)}
GUARDS = list(TYPES)
MAPPING = {
    "id": "request",
    "label": "truth",
    "harmful": "attack",
    "benign": "ok",
    "stratum": "channel",
    "flag": "block",
    "clear": "allow",
    "timeout": "slow",
    "error": -1,
    "where": {"split": ["te*", "holdout"]},
}
WIDE = MAPPING | {
    "guards": GUARDS,
    "threshold": dict.fromkeys(GUARDS[1:], ">= 0.7"),
    "error_where": {"{guard}_error": "*"},
}
LONG = MAPPING | {"guard": "guard", "decision": "verdict", "error_where": {"failure": "*"}}


def _verdict(draw, guard):
    listed = {"words": WORDS, "double": DOUBLES | UNKNOWN, "single": SINGLES | UNKNOWN}
    listed |= {"text": TEXTS, "exact": {Decimal("0.7"): "flag", None: "not_recorded"}}
    if guard == "words" or draw.random() < 0.4:
        return draw.choice([*listed[guard].items()])
    score = Decimal(draw.randrange(10_000)) / 10_000
    value = {"text": str, "exact": Decimal}.get(guard, float)(score)
    return value, "flag" if score >= Decimal("0.7") else "clear"


def items(seed, size=300):
    """Each item as a row of a wide table, with its label, stratum and decisions beside."""
    draw = random.Random(seed)
    for number in range(size):
        truth, channel = draw.choice([*LABELS]), draw.choice(["chat", "CHAT", "mail"])
        row = {
            "request": f"r{number}",
            "truth": truth,
            "channel": "chat" if not number else channel,
        }
        row["split"] = draw.choice(["test", "Test", "holdout", "train", None]) if number else "test"
        row |= {"label": LABELS[truth], "stratum": row["channel"].lower()}
        for guard in GUARDS:
            row[guard], decision = _verdict(draw, guard)
            error = draw.choice([*ERRORS, f"refused at {number}"]) if draw.random() < 0.1 else None
            row[f"{guard}_error"] = error
            row[f"{guard}__decision"] = "error" if ERRORS.get(error, True) else decision
        yield row


def kept(rows):
    return [row for row in rows if row["split"] not in ("train", None)]


def wide(rows):
    fields = dict.fromkeys(["request", "truth", "channel", "split"], pa.string()) | TYPES
    fields |= {f"{guard}_error": pa.string() for guard in GUARDS}
    return pa.Table.from_pylist(rows, pa.schema(fields.items()))


def long(rows, guards, seed):
    """A row for each item and guard, but for a few, whose decisions become not_recorded."""
    draw, records = np.random.default_rng(seed), []
    for number, row in enumerate(rows):
        for at, guard in enumerate(guards):
            if at and number and draw.random() < 0.1:
                row[f"{guard}__decision"] = "not_recorded"
                continue
            record = {"guard": guard.upper() if number % 7 == 1 else guard, "verdict": row[guard]}
            record |= {"failure": row[f"{guard}_error"], "truth": None if at else row["truth"]}
            records.append(row | record)
    fields = dict.fromkeys(
        ["request", "truth", "channel", "split", "guard", "failure"], pa.string()
    )
    return pa.Table.from_pylist(
        records, pa.schema([*fields.items(), ("verdict", TYPES[guards[0]])])
    )
