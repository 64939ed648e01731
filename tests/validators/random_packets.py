"""Packets to start from: random ones that mjgd builds, the suite's, and those of past releases."""

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import mjgd
from tests.validators.calibrations import TunedStudy
from tests.validators.random_studies import Study
from tests.validators.second_validator import CASES, ROOT, Packet, case_packet

RELEASED = ROOT / "tests/released"


@dataclass(frozen=True)
class Keys:
    """Made-up key pairs, each without its ending `.key` or `.pub`."""

    signers: tuple[Path, ...]
    seal: Path


def make_keys(folder):
    for kind in ("ed25519", "p256", "age"):
        mjgd.keygen(output=folder / kind, type=kind)
    return Keys((folder / "ed25519", folder / "p256"), folder / "age")


def build(rng, folder, keys, study):
    """Build and sign a random study. Raises mjgd's error for one that it refuses."""
    recipe = study.write(folder)
    packet = Packet(folder / "packet", origin="random")
    signer = rng.choice(keys.signers)
    options = {"release": rng.choice(["rows"] * 3 + ["patterns"] * 2 + ["counts"] * 3)}
    if options["release"] != "counts" and rng.random() < 0.4:
        options["withhold"] = {"part": "y"}
        if isinstance(study, TunedStudy):
            options["withhold"] = {"label": rng.choice(["harmful", "benign", "calibration"])}
    if options != {"release": "rows"} and rng.random() < 0.2:
        options["seal_to"] = keys.seal.with_suffix(".pub")
        packet = replace(packet, identities=(keys.seal.with_suffix(".key"),) * rng.randrange(2))
    elif options != {"release": "rows"} and rng.random() < 0.9:
        options["controlled_out"] = folder / "kept"
        packet = replace(packet, controlled=folder / "kept" if rng.random() < 0.3 else None)
    if options["release"] == "patterns" and rng.random() < 0.4:
        options["inline"] = True
    if rng.random() < 0.25:
        options["protocol"] = folder / "protocol.dsse.json"
        mjgd.freeze(recipe, key=signer.with_suffix(".key"), output=options["protocol"])
    mjgd.build(recipe, output=packet.path, **options)
    if rng.random() < 0.8:
        mjgd.sign(packet.path, key=signer.with_suffix(".key"))
        packet = replace(packet, keys=(signer.with_suffix(".pub"),) * rng.randrange(2))
    return packet


def built_packet(rng, folder, keys, make_study=Study):
    for attempt in range(20):
        (folder / f"study-{attempt}").mkdir()
        try:
            return build(rng, folder / f"study-{attempt}", keys, make_study(rng))
        except mjgd.MjgdError as error:
            refusal = error
    raise refusal


def tuned_packet(rng, folder, keys):
    return built_packet(rng, folder, keys, TunedStudy)


def released_packet(rng, folder, _keys):
    stored = rng.choice(sorted(RELEASED.glob("*/*/*.zip")))
    shutil.unpack_archive(stored, folder / "packet")
    beside = [stored.with_name(f"{stored.stem}-kept"), stored.parents[1] / "controlled"]
    kept = next((place for place in beside if place.is_dir()), None)
    origin = str(stored.relative_to(ROOT))
    return Packet(folder / "packet", origin, controlled=kept if rng.random() < 0.3 else None)


def suite_packet(rng, folder, _keys):
    """A sound case of the suite, as a folder. Each family of cases is as likely."""
    sound = [c for c in CASES if c["verdict"] in ("valid", "hold") and c["packet"][-4:] != ".zip"]
    family = rng.choice(sorted({case["id"].split("/")[0] for case in sound}))
    packet = case_packet(rng.choice([c for c in sound if c["id"].startswith(f"{family}/")]))
    if packet.path.is_dir():
        shutil.copytree(packet.path, folder / "packet")
    else:
        (folder / "packet").mkdir()
        document = json.loads(packet.path.read_bytes())
        (folder / "packet/disclosure.json").write_text(json.dumps(document))
    return replace(packet, path=folder / "packet")


STARTS = [built_packet] * 4 + [suite_packet] * 5 + [released_packet, tuned_packet]
