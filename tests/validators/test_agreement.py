"""Both validators agree on random packets and on mutations of them.

MJGD_AGREEMENT_SEEDS=200 makes a long run.
"""

import os
import random
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pytest

import mjgd
from tests.command import run_json
from tests.validators.mutations import mutate
from tests.validators.random_packets import random_packet
from tests.validators.second_validator import NEEDS_NODE, VERSIONS, entries

pytestmark = NEEDS_NODE

SEEDS = int(os.environ.get("MJGD_AGREEMENT_SEEDS", "2"))
PACKETS, MUTATIONS = 10, 15
AS_OF = "2026-12-01"
# STA-7, STA-13 and STA-14, which only warn, and which the second validator leaves out.
LEFT_OUT = {
    "guard-inverted",
    "guard-flags-nearly-all",
    "guard-flags-nearly-none",
    "guard-does-not-separate",
    "guard-equals-label",
    "matching-rule-unmet",
    "filter-drops-worse-items",
}
COUNTS = ["items", "union", "all_miss", "flagged", "leave_one_out", "prefix_union"]
COUNTS += ["exclusive", "residual"]


@pytest.fixture(scope="module")
def key_pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for kind in ("ed25519", "p256"):
        mjgd.keygen(output=folder / kind, type=kind)
    return [(folder / f"{kind}.key", folder / f"{kind}.pub") for kind in ("ed25519", "p256")]


def family(rng, folder, key_pairs, version):
    """A random packet, then mutations of it; some of each as zips."""
    original = random_packet(rng, folder, key_pairs, version)
    for number in range(1 + MUTATIONS):
        packet = replace(original, path=shutil.copytree(original.path, folder / str(number)))
        if number:
            packet.change = mutate(rng, packet)
        if rng.random() < 0.3:
            root, base = rng.choice([(packet.path, "."), (folder, packet.path.name)])
            packet.path = Path(shutil.make_archive(packet.path, "zip", root, base))
        yield packet


def flags(**options):
    return [part for name, value in options.items() if value for part in (f"--{name}", value)]


def second_opinions(packets):
    """Each packet's entry by its path, in one call for each set of flags."""
    calls = defaultdict(list)
    for p in packets:
        options = flags(key=p.key, controlled=p.controlled, require=",".join(p.require))
        calls[tuple(options)].append(p.path)
    return {
        Path(entry["path"]): entry
        for options, paths in calls.items()
        for entry in entries(*paths, "--as-of", AS_OF, *options)
    }


def summary(verdict, signature, basis, findings):
    compared = {"invalid": ["error"], None: ["refusal"]}.get(verdict, ["hold", "warning"])
    codes = {code for code, severity in findings if severity in compared} - LEFT_OUT
    return verdict, sorted(codes), verdict and signature, basis


def counts(results):
    return {(r["label"], r["stratum"]): [r[name] for name in COUNTS] for r in results["static"]}


def disagreement(packet, entry):
    ours = mjgd.validate(
        packet.path,
        key=packet.key,
        controlled=packet.controlled,
        require=packet.require,
        as_of=AS_OF,
    )
    findings = [(finding.code, finding.severity) for finding in ours.findings]
    first = summary(ours.verdict, ours.signature, ours.basis, findings)
    findings = [(finding["code"], finding["severity"]) for finding in entry["findings"]]
    second = summary(entry["verdict"], entry["signature"], entry["basis"], findings)
    if entry["unchecked"]:
        # Whatever it left unchecked may hold an error that it did not see.
        possible = {None: [ours.verdict], "hold": ["hold", "invalid"], "invalid": ["invalid"]}
        agree = ours.verdict in possible.get(entry["verdict"], [])
    else:
        agree = first == second
    if not agree:
        return f"mjgd says {first}, the other {second}"
    if "results" in entry:
        derived = run_json("derive", packet.path, *flags(controlled=packet.controlled))
        if counts(derived) != counts(entry["results"]):
            return "the counts differ"
    return None


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("seed", range(SEEDS))
def test_both_validators_agree(seed, version, tmp_path, key_pairs, record_property):
    rng = random.Random(f"{version}/{seed}")
    folders = [tmp_path / str(number) for number in range(PACKETS)]
    packets = [p for folder in folders for p in family(rng, folder, key_pairs, version)]
    opinions = second_opinions(packets)
    faults = [
        f"{packet.path} ({packet.change}): {fault}"
        for packet in packets
        if (fault := disagreement(packet, opinions[packet.path]))
    ]
    checked = [entry for entry in opinions.values() if entry["verdict"] and not entry["unchecked"]]
    recounted = [entry for entry in checked if "results" in entry]
    record_property("packets", [len(packets), len(checked), len(recounted)])
    assert not faults, "\n".join(faults)
    assert len(checked) > len(packets) * 0.6
    assert len(recounted) > len(packets) * 0.1
