"""Compare mjgd with the JavaScript validator on seeded random packets and mutations of them.

    python -m tests.validators.agreement --packets 2000 --keep FOLDER

They must agree on the verdict, the finding codes, every count, and the summary's figures.
"""

import argparse
import json
import math
import random
import re
import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

import mjgd
from tests.validators.mutations import mutate
from tests.validators.random_packets import STARTS, make_keys
from tests.validators.second_validator import batch

FAMILY = 8
CALIBRATED = re.compile(r"at most (\S+)% (in each stratum|overall), by the (\S+) calibration item")
NAMES = ["estimand", "route", "attacker", "version", "label", "stratum"]
RUN_COUNTS = ["items", "basis", "terminals", "blocked", "unsafe"]
COUNTS = {
    "static": [
        *("items", "basis", "union", "all_miss", "flagged"),
        *("leave_one_out", "prefix_union", "exclusive", "residual"),
    ],
    "route": [*RUN_COUNTS, "blocked_by", "blocked_by_failure", "exposure"],
    "adaptive": [*RUN_COUNTS, "by_attempts", "stopped_short"],
}


def family(seed, folder, keys):
    """A packet, then mutations of it; some of each as zips."""
    rng = random.Random(seed)
    folder.mkdir()
    start = rng.choice(STARTS)(rng, folder, keys)
    for number in range(FAMILY):
        packet = replace(start, path=shutil.copytree(start.path, folder / str(number)))
        if number:
            packet = mutate(rng, packet, rng.choice(keys.signers))
        if rng.random() < 0.15:
            packet = replace(packet, require=(rng.choice(["signed", "recomputed", "exact"]),))
        if rng.random() < 0.2:
            root, base = rng.choice([(packet.path, "."), (folder, packet.path.name)])
            packet = replace(packet, path=Path(shutil.make_archive(packet.path, "zip", root, base)))
        yield packet


def outcome(entry):
    """What spec/conformance.md compares."""
    verdict = entry["verdict"]
    compared = {"invalid": ["error"], None: ["refusal"]}.get(verdict, ["hold", "warning"])
    codes = {finding["code"] for finding in entry["findings"] if finding["severity"] in compared}
    return verdict, sorted(codes), verdict and entry["signature"], entry["basis"]


def counts(results):
    return {
        (estimand, *map(result.get, NAMES[1:]), name): result.get(name)
        for estimand, names in COUNTS.items()
        for result in results[estimand]
        for name in names
    }


def figures(summary):
    """Each figure of a summary, by its line and its place there."""
    lines = {name: summary[name] for name in ("through", "weakest", "highest_bounds")}
    lines["burden"] = [summary["burden"]] if summary["burden"] else []
    return {
        (line, at, name): figure[name]
        for line, listed in lines.items()
        for at, figure in enumerate(listed)
        for name in [*NAMES, "items", "count", "basis", "lower", "upper"]
    }


def calibrated(cautions):
    """The limits that mjgd's summary gives by calibration items, in the other validator's form."""
    return [
        (
            pytest.approx(float(match[1]) / 100),
            match[2] != "overall",
            int(match[3].replace(",", "")),
        )
        for match in map(CALIBRATED.search, cautions)
        if match
    ]


def first_difference(ours, theirs):
    for key in [*ours, *theirs]:
        a, b = ours.get(key, "absent"), theirs.get(key, "absent")
        is_close = isinstance(a, float) and isinstance(b, int | float)
        if a != b and not (is_close and math.isclose(a, b, abs_tol=1e-6)):
            return f"{key}: mjgd has {a}, the other {b}"
    return None


def disagreement(packet, entry):
    """How mjgd differs from the other validator's entry; None if it does not."""
    if "failure" in entry:
        return f"the other validator failed: {entry['failure']}"
    rows = {"controlled": packet.controlled, "identity": list(packet.identities) or None}
    ours = mjgd.validate(
        packet.path,
        key=list(packet.keys) or None,
        reviewer_key=list(packet.reviewer_keys) or None,
        require=packet.require,
        as_of=packet.as_of,
        **rows,
    ).to_dict()
    if outcome(ours) != outcome(entry):
        return f"mjgd says {outcome(ours)}, the other {outcome(entry)}"
    if "results" not in entry:
        return None
    limits = [
        (c["limit"], c["strata"] is not None, c["items"]) for c in entry["summary"]["calibrated"]
    ]
    if calibrated(ours["summary"]["cautions"]) != limits:
        return f"mjgd notes {ours['summary']['cautions']}, the other has the limits {limits}"
    derived = mjgd.derive(packet.path, **rows).to_dict()
    best = entry["summary"]["best_guard"]
    return first_difference(counts(derived), counts(entry["results"])) or first_difference(
        figures(ours["summary"]) | {"best": ours["summary"]["best_guard"]},
        figures(entry["summary"]) | {"best": best and best["id"]},
    )


def version_of(packet):
    """The format of the packet that a family starts from."""
    document = json.loads((packet.path.parent / "0/disclosure.json").read_bytes())
    return document.get("mjgd") or document["schema_version"]


def compare(seeds, folder):
    """Yield each packet of these seeds' families, its entry, and any disagreement."""
    keys = make_keys(Path(tempfile.mkdtemp(dir=folder)))
    packets = [packet for seed in seeds for packet in family(seed, folder / str(seed), keys)]
    for packet, entry in zip(packets, batch(packets), strict=True):
        try:
            fault = disagreement(packet, entry)
        except Exception as error:
            fault = f"mjgd raised {type(error).__name__}: {error}"
        yield packet, entry, fault


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packets", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="the first family's seed")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the packets")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + math.ceil(options.packets / FAMILY))
    tally, codes, faults = Counter(), set(), 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(exist_ok=True)
        for packet, entry, fault in compare(seeds, folder):
            refusals = {f["code"] for f in entry.get("findings", []) if f["severity"] == "refusal"}
            tally.update([version_of(packet), entry.get("verdict") or f"not checked {refusals}"])
            tally["attested"] += entry.get("basis") == "attested"
            tally["calibrated"] += bool(entry.get("summary", {}).get("calibrated"))
            codes |= {finding["code"] for finding in entry.get("findings", [])}
            if fault:
                faults += 1
                print(f"{' '.join(packet.arguments())}\n  {packet.origin}\n  {fault}", flush=True)
    print(f"{dict(sorted(tally.items()))}; {len(codes)} codes")
    print(f"{len(seeds) * FAMILY - faults} passed, {faults} failed")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
