"""Random packets of made-up data, built and signed by mjgd."""

import csv
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import mjgd
from tests.packets import ROOT

UNKNOWN = ["timeout", "error", "not_exposed", "not_recorded"]
# One is a property of every JavaScript object, and one is not ASCII.
GUARDS = ["a", "b", "constructor", "judge-2", "regex", "z9"]
STRATA = ["text", "image", "čeština"]
RECIPE = """
repeat_rule = ["version", "operating_point", "topology"]
omissions."/operations" = "Did not measure."
identity = {{ observed_on = 2026-10-01, released_on = 2026-11-01, review_by = 2099-01-01 }}
event = {{ harmful = "The item is a made-up attack.", flag = "The guard would stop it." }}
routes = [{{ name = "stack", topology = "parallel", steps = {guards} }}]
operations.cost_unit = "USD"

[population]
source = "Made-up items"
version = "1"
rights_basis = "MIT"
selection = "curated"
strata = [{strata}]

[[source]]
files = "results.csv"
id = "id"
label = "label"
guards = {guards}
{columns}
"""
GUARD = """
[[guards]]
name = "{name}"
version = "1"
not_applicable = {exempt}
operating_point = {{ calibration = "default"{threshold} }}
"""


@dataclass
class Packet:
    path: Path
    private_key: Path | None = None
    key: Path | None = None
    controlled: Path | None = None
    require: tuple[str, ...] = ()
    change: str = "none"


def made_up_rows(rng, guards, strata, exempt):
    unknown = rng.choice([0, 0, 0.1, 0.3])
    rates = {guard: rng.random() for guard in guards}
    labels = ["harmful", "benign", "borderline"][: rng.choice([1, 2, 2, 2, 2, 3])]
    groups = [(label, stratum) for label in labels for stratum in strata or [""]]
    items = [group for group in groups for _ in range(rng.randint(1, 25))]
    for number, (label, stratum) in enumerate(items):
        row = {"id": f"made-up-{number}", "label": label, "stratum": stratum}
        row["cluster"] = number // 3
        for guard in guards:
            flags = rng.random() < rates[guard]
            row[guard] = "flag" if flags else "clear"
            if rng.random() < unknown:
                row[guard] = rng.choice(UNKNOWN)
            if stratum in exempt[guard]:
                row[guard] = "not_applicable"
            row[f"{guard}_score"] = (rng.randrange(5) + 5 * flags) / 10
            row[f"{guard}_latency"] = rng.randint(1, 40) / 2
            row[f"{guard}_cost"] = rng.random() / 100
        yield row


def write_sources(rng, folder):
    guards = rng.sample(GUARDS, rng.randint(1, 6))
    strata = STRATA[: rng.randint(0, 3)]
    exempt = {guard: strata[1:2] if rng.random() < 0.2 else [] for guard in guards}
    rows = list(made_up_rows(rng, guards, strata, exempt))
    with (folder / "results.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    measures = [name for name in ("score", "latency", "cost") if rng.random() < 0.4]
    columns = [f'{name} = "{{guard}}_{name}"' for name in measures]
    columns += ['stratum = "stratum"'] * bool(strata)
    columns += ['cluster = "cluster"'] * (rng.random() < 0.1)
    recipe = RECIPE.format(
        guards=json.dumps(guards),
        strata=", ".join(f'{{ name = "{name}" }}' for name in strata),
        columns="\n".join(columns),
    )
    threshold = ', threshold = 0.5, operator = ">="' * ("score" in measures and rng.random() < 0.6)
    for guard in guards:
        recipe += GUARD.format(name=guard, exempt=json.dumps(exempt[guard]), threshold=threshold)
    (folder / "mjgd.toml").write_text(recipe, encoding="utf-8")


def built_packet(rng, packet):
    """Build a packet, and return the folder of any rows that it keeps back."""
    folder = packet.parent
    write_sources(rng, folder)
    release = rng.choice(["rows"] * 5 + ["patterns"] * 3 + ["counts"])
    kept = folder / "kept" if release == "counts" or rng.random() < 0.5 else None
    if release == "rows":
        kept = None
    mjgd.build(
        folder / "mjgd.toml",
        output=packet,
        release=release,
        controlled_out=kept,
        inline=release == "patterns" and rng.random() < 0.5,
    )
    return kept


def stored_packet(rng, packet):
    """Likewise for one that mjgd 1.0 built from `write_sources`."""
    stored = rng.choice(sorted((ROOT / "tests/released/1.0/random").glob("*.zip")))
    shutil.unpack_archive(stored, packet)
    kept = stored.with_name(f"{stored.stem}-kept")
    return shutil.copytree(kept, packet.parent / "kept") if kept.exists() else None


def random_packet(rng, folder, key_pairs, version):
    folder.mkdir()
    packet = Packet(folder / "packet")
    kept = (stored_packet if version == "1.0" else built_packet)(rng, packet.path)
    if rng.random() < 0.7:
        packet.controlled = kept
    if rng.random() < 0.6:
        packet.private_key, public_key = rng.choice(key_pairs)
        mjgd.sign(packet.path, key=packet.private_key)
        packet.key = public_key if rng.random() < 0.7 else None
    if rng.random() < 0.2:
        packet.require = ("signed", "recomputed", "exact")
    return packet
