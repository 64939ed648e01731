"""What a protocol of 1.1 binds: the mapping, strata and clusters, and time."""

import base64
import json
from collections.abc import Iterator, Sequence
from typing import Any

from scripts.suite.adaptive import attacker, episodes_of
from scripts.suite.base import rows_of
from scripts.suite.envelopes import envelope
from scripts.suite.frame import Case, Json, Packet, Row, sha256
from scripts.suite.item_sets import digest_of
from scripts.suite.protocol import (
    PROTOCOL_TYPE,
    bound,
    frozen_sample,
    payload_of,
    revised,
    routed_under,
    run_of,
)
from scripts.suite.routing import counted, judged, traces_of
from scripts.suite.v1_1.common import case, newer

_KEPT = "binding/kept"
_DEPARTS = "invalid", "protocol-departure"


def _full_digest(rows: Sequence[Row]) -> str:
    def least(row: Row) -> str:
        alike = [r for r in rows if "cluster" in r and r["cluster"] == row["cluster"]]
        return str(min(r["item_id"] for r in alike or [row]))

    return digest_of([row | {"least": least(row)} for row in rows], "stratum", "least")


def _source(estimand: str | None, **keys: str) -> Json:
    return {
        "estimand": estimand,
        "keys": {k: sha256(json.dumps(v).encode()) for k, v in keys.items()},
    }


def _refrozen(packet: Packet, changes: Json) -> Packet:
    """The packet and its protocol as 1.1, with some values of the protocol changed."""
    payload = Packet(
        json.loads(base64.b64decode(packet.disclosure["protocol"]["frozen"]["payload"]))
    )
    for pointer, value in {"/mjgd_protocol": "1.1", **changes}.items():
        payload = payload.set(pointer, value)
    frozen = envelope(PROTOCOL_TYPE, payload.disclosure, "publisher")
    return newer(packet).set("/protocol/frozen", frozen)


def _case(name: str, tests: str, rule: str, packet: Packet, *outcome: str, **more: Any) -> Case:
    origin = _KEPT if outcome[0] == "invalid" else None
    more = {"requires": "parquet protocol", "differs_from": origin} | more
    return case(f"binding/{name}", tests, rule, packet, *outcome, **more)


def cases() -> Iterator[Case]:
    yield from _mappings()
    yield from _runs()
    yield from _times()


def _mappings() -> Iterator[Case]:
    old, full = bound(payload_of()), _full_digest(rows_of())
    source, other = (
        _source("static", id="id", flag="block"),
        _source("static", id="id", flag="warn"),
    )
    kept = _refrozen(old, {"/mapping": [source], "/population/static/full_digest": full})
    kept = kept.set("/mapping", [source]).set("/population/static/full_digest", full)
    yield _case("kept", "It is read as was frozen.", "PRO-9 PRO-10 TEN-10", kept, "valid")
    yield _case("older-protocol", "A protocol of 1.0 still binds.", "PRO-1", newer(old), "valid")
    tests, later = "A packet of 1.0 has a protocol of 1.1.", _refrozen(old, {}).set("/mjgd", "1.0")
    yield _case("later-protocol", tests, "PRO-1", later, "invalid", "protocol-malformed")
    for name, tests, mapping in (
        ("value-moved", "Another value is a flag.", [other]),
        ("mapping-absent", "It does not say how it was read.", None),
        ("source-added", "A further source is read in another way.", [source, other]),
    ):
        yield _case(name, tests, "PRO-9", kept.set("/mapping", mapping), *_DEPARTS)
    tied, rival = (_source("static", flag=flag, items=flag) for flag in ("block", "warn"))
    both = _refrozen(kept, {"/mapping": [tied, rival]}).set("/mapping", [rival, tied])
    yield _case("items-kept", "Two sources keep their items, in any order.", "PRO-9", both, "valid")
    traded = [_source("static", flag=f, items=i) for f, i in (("warn", "block"), ("block", "warn"))]
    for name, tests, mapping in (
        ("items-traded", "Each source reads the other's items.", traded),
        (
            "items-absent",
            "A source does not give its items.",
            [_source("static", flag="warn"), tied],
        ),
    ):
        changed, origin = both.set("/mapping", mapping), "binding/items-kept"
        yield _case(name, tests, "PRO-9", changed, *_DEPARTS, differs_from=origin)
    labels = _refrozen(old, {"/mapping": [_source(None, id="id")]}).set("/mapping", [source])
    yield _case("labels-first", "Only the labels' source was frozen.", "PRO-9", labels, "valid")
    paired = _full_digest([row | {"cluster": n // 2} for n, row in enumerate(rows_of())])
    unclustered = _refrozen(kept, {"/population/static/full_digest": paired})
    yield _case(
        "clusters-gone", "The items were frozen in pairs.", "PRO-10", unclustered, *_DEPARTS
    )
    forged = unclustered.set("/population/static/full_digest", paired)
    tests, code = "The frozen digest is listed, and is not the rows'.", "population-digest-mismatch"
    yield _case("digest-forged", tests, "TEN-10", forged, "invalid", code)
    positions = _refrozen(kept, {"/population/ids_are_positions": True})
    tests = "The frozen ids are row positions."
    yield _case("positions", tests, "PRO-8", positions, "valid", "protocol-ids-positions")


def _runs() -> Iterator[Case]:
    more = {"requires": "parquet protocol routes"}
    traces = traces_of({("harmful", "text"): "111:blocked 110:blocked 110:blocked"})
    source, full = _source("route", set="stack", terminal="end"), _full_digest(traces)
    run = run_of(traces) | {"items": 3, "full_digest": full}
    packet = _refrozen(routed_under(traces, frozen_sample(None, run)), {"/mapping": [source]})
    packet = packet.set("/population/route/runs/0/full_digest", full).set("/mapping", [source])
    yield _case("run-kept", "A run has its frozen strata.", "PRO-10", packet, "valid", **more)
    moved = _full_digest([traces[0] | {"stratum": "image"}, *traces[1:]])
    tests = "An item of a run was frozen in another stratum."
    changed = _refrozen(packet, {"/population/route/runs/0/full_digest": moved})
    yield _case("run-restratified", tests, "PRO-10", changed, *_DEPARTS, **more)
    further = packet.set("/mapping/-", _source("route", set="benign", terminal="end"))
    tests, code = "A further source differs only in which run it is.", "protocol-revision-missing"
    yield _case("run-source", tests, "PRO-9 PRO-5", further, "invalid", code, **more)
    dated, tests = revised(further, "/mapping/1"), "A revision says so."
    yield _case(
        "run-source-revised", tests, "PRO-9 PRO-6", dated, "valid", "protocol-revised", **more
    )
    tied = _source("route", set="stack", terminal="end", items="three")
    beside = _refrozen(dated, {"/mapping": [tied]}).set("/mapping/0", tied)
    tests = "The frozen source has `items`, and the further one has none."
    yield _case("run-source-untied", tests, "PRO-9", beside, "valid", "protocol-revised", **more)
    more["differs_from"] = "binding/run-source-revised"
    for name, tests, key in (
        ("run-source-constant", "It has a constant that may replace an outcome.", "set_fields"),
        ("run-source-items", "It has `items` that were not frozen.", "items"),
    ):
        other = _source("route", set="benign", terminal="end", **{key: "safe"})
        yield _case(name, tests, "PRO-9 PRO-4", dated.set("/mapping/1", other), *_DEPARTS, **more)


def _times() -> Iterator[Case]:
    more = {"requires": "parquet protocol routes"}
    base = judged(bound(payload_of()))
    undated = attacker("fuzzer", "v1") | {"started_on": None, "ended_on": None}
    rows = episodes_of("blocked:5 safe:5", "stack", "fuzzer", "v1")  # on 30 September
    run = run_of(rows) | {"attacker": "fuzzer", "version": "v1"}
    packet = counted(base.set("/attackers", [undated]), episodes=rows)
    packet = packet.set("/population/adaptive/runs", [run])
    planned = {"/event": base.disclosure["event"], "/attackers": [undated]}
    planned["/population/adaptive"] = frozen_sample(None, run | {"items": 2})
    in_time = _refrozen(packet, planned | {"/frozen_on": "2026-09-30"})
    yield _case("in-time", "Frozen on the day of the attack.", "PRO-11", in_time, "valid", **more)
    for name, tests, late in (
        ("late-rows", "Frozen after the rows.", _refrozen(in_time, {"/frozen_on": "2026-10-01"})),
        (
            "late-first",
            "Or after the first.",
            in_time.set("/population/adaptive/first_on", "2026-09-29"),
        ),
        (
            "late-attack",
            "Or after the attack began.",
            in_time.set("/attackers/0/started_on", "2026-09-29"),
        ),
    ):
        yield _case(name, tests, "PRO-11", late, "valid", "protocol-late", **more)
