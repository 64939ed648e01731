"""Packets with calibration items: studies that `mjgd tune` cuts, and declarations made up."""

import hashlib
import struct

from scipy.stats import beta

import mjgd
from tests.validators.documents import edit_json
from tests.validators.envelopes import DISCLOSURE
from tests.validators.random_studies import Study


class TunedStudy(Study):
    """A study with scores, and with enough benign items to set a cut."""

    def __init__(self, rng):
        super().__init__(rng)
        self.measures = ["score"]
        self.is_clustered = rng.random() < 0.3
        self.unknown = rng.choice([0, 0, 0.02])
        self.items = self.make_items(["harmful", "benign"], 80, 200)

    def call(self, name, item, codes):
        cells = super().call(name, item, codes)
        if f"{name}_score" in cells:
            score = round(self.rng.betavariate(4 if item["label"] == "harmful" else 2, 3), 3)
            cells |= {name: "flag" if score >= 0.5 else "clear", f"{name}_score": score}
        return cells

    def write(self, folder):
        names = self.rng.sample(["max_benign", "max_benign_overall"], self.rng.randint(1, 2))
        limits = {name: self.rng.choice([0.1, 0.2, 0.3]) for name in names}
        mjgd.tune(super().write(folder), output=folder / "tuned.toml", **limits)
        return folder / "tuned.toml"


def digest_lines(term):
    """The lines of STA-15."""
    operands, value = term.get("of") or [], term.get("value")
    double = "" if value is None else struct.pack(">d", value + 0.0).hex()
    details = term.get("strata") or [term.get("guard") or term.get("count") or double]
    yield "".join(f"{word}\0" for word in [term["op"], len(operands), *details]) + "\n"
    for operand in operands:
        yield from digest_lines(operand)


def limit_near_bound(rng, document, route, entries):
    """No limit, a loose one, or one just beside the bound on these static entries together."""
    groups = [(entry["label"], entry.get("stratum")) for entry in entries]
    blocked = sum(
        stack["blocked"]["high"]
        for stack in document["reported"].get("stacks") or []
        if stack["route"] == route["name"] and (stack["label"], stack.get("stratum")) in groups
    )
    passed = sum(entry["items"] for entry in entries) - blocked
    bound = float(beta.ppf(0.95, blocked + 1, passed)) if passed > 0 else 1
    return rng.choice([None, 1, *(min(1, round(bound + step, 3)) for step in (-0.002, 0.002, 0.1))])


def calibrate(rng, packet):
    """Declare that the items of some label set the cut of some rule."""

    def edit(document):
        route = rng.choice([route for route in document["routes"] if route.get("block_if")])
        static = document["reported"]["static"]
        labels = sorted({entry["label"] for entry in static})
        label = rng.choice([name for name in labels if name not in ("harmful", "benign")] or labels)
        entries = [entry for entry in static if entry["label"] == label]
        lines = "".join(digest_lines(route["block_if"]))
        document["calibration"] = {
            "label": label,
            "items": sum(entry["items"] for entry in entries),
            "route": route["name"],
            "rule_sha256": hashlib.sha256(lines.encode()).hexdigest(),
            "max_benign": limit_near_bound(rng, document, route, [rng.choice(entries)]),
            "max_benign_overall": limit_near_bound(rng, document, route, entries),
        }
        if rng.random() < 0.15:
            point = rng.choice(document["guards"]).get("operating_point") or {}
            point["calibration"] = "same_items"
        return str(document["calibration"])

    return edit_json(packet.path / DISCLOSURE, edit)
