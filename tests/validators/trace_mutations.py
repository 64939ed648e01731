"""A random trace, so that every path through a route's walk is met sooner or later."""

import hashlib

import pyarrow as pa
import pyarrow.parquet as pq

from tests.validators.documents import edit_json, places
from tests.validators.envelopes import DISCLOSURE
from tests.validators.random_studies import UNKNOWN, UNKNOWN_ENDINGS


def one_trace(rng, packet):
    """Replace the routes' rows with one of random cells, which its route may or may not allow."""

    def edit(document):
        route = rng.choice([route for route in document["routes"] if route.get("steps")])
        strata = [stratum["name"] for stratum in document["population"].get("strata", [])]
        group = {"label": "harmful", "stratum": rng.choice(strata or [None])}
        terminal = rng.choice(["blocked"] * 4 + ["safe"] * 3 + ["aborted"])
        row = {"item_id": "extra", **group, "route": route["name"], "terminal": terminal}
        exempt = {guard["id"]: guard.get("not_applicable", []) for guard in document["guards"]}
        for step in route["steps"]:
            codes = ["flag", "clear"] * 3 + ["not_exposed"] * 2 + UNKNOWN
            if group["stratum"] in exempt[step["guard"]]:
                codes = ["not_applicable", "not_exposed"]
            if rng.random() < 0.95:
                row[f"{step['guard']}__decision"] = rng.choice(codes)
        for term, key, _ in places(route.get("block_if")):
            if key == "test" and term[key] and rng.random() < 0.9:
                row[f"{term[key]}__decision"] = rng.choice(["flag", "clear", "not_recorded"])
        for file in packet.path.glob("*/routes*"):
            file.unlink()
        file = packet.path / "tensors/routes.parquet"
        file.parent.mkdir(exist_ok=True)
        pq.write_table(pa.Table.from_pylist([row]), file)
        tensor = {"path": "tensors/routes.parquet", "kind": "routes", "access": "public", "rows": 1}
        tensor |= {"sha256": hashlib.sha256(file.read_bytes()).hexdigest()}
        others = [t for t in document.get("tensors", []) if t["kind"] != "routes"]
        document["tensors"] = [*others, tensor | {"summarised": False, "sealed": None}]
        report_one_trace(document, row, group)
        return str(row)

    return edit_json(packet.path / DISCLOSURE, edit)


def report_one_trace(document, row, group):
    terminal = row["terminal"]
    names = ["blocked", "safe", "unsafe", *UNKNOWN_ENDINGS]
    entry = {**group, "items": 1, "route": row["route"]}
    entry["terminals"] = {name: int(name == terminal) for name in names}
    entry["blocked"] = dict.fromkeys(["low", "high"], int(terminal == "blocked"))
    entry["unsafe"] = {"low": 0, "high": int(terminal == "aborted")}
    entry |= dict.fromkeys(["blocked_by", "blocked_by_failure", "exposure"])
    sample = {"split": None, "digest": None, "groups": [group | {"items": 1}], "runs": []}
    document["reported"]["route"] = [entry]
    document["population"].update(route=sample, item_ids=None)
    document["protocol"] = None
    unknown = {"aborted": 1} if terminal == "aborted" else {}
    document.setdefault("missingness", {})["route"] = unknown
    document.get("operations", {}).update(calls=[], latency=None, cost=None)
    uncertainty = document.get("uncertainty", {})
    clustered = [name for name in uncertainty.get("clustered", []) if name != "route"]
    uncertainty.update(intervals=None, clustered=clustered)
