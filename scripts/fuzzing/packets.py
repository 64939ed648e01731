"""Damage to packets, and what shows that a `valid` is wrong."""

import base64
import io
import json
import shutil
import zipfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from mjgd.packet.files import belongs
from scripts.fuzzing.mutations import change, change_table, change_within, damage, nodes
from scripts.fuzzing.trial import (
    FIXTURES,
    Fault,
    Json,
    Trial,
    disclosure_path,
    document_of,
    donors,
    sound_cases,
)
from scripts.suite import envelopes
from scripts.suite.brute_force import by_group, count
from scripts.suite.frame import parquet, sha256

_SOUND = ("valid", "hold")
_SCOPE = ("route", "attacker", "version", "label", "stratum")


def some_case(trial: Trial, wanted: Callable[[Path], object]) -> Json:
    """A family first, so that the small ones get their share."""
    cases = [case for case in sound_cases() if wanted(FIXTURES / case["packet"])]
    family = trial.random.choice(sorted({case["id"].partition("/")[0] for case in cases}))
    return trial.random.choice([case for case in cases if case["id"].startswith(f"{family}/")])


def _unsigned(trial: Trial, case: Json) -> tuple[Path, Json]:
    """A copy without its signatures, which would stop every change before the rules saw it."""
    packet = trial.copy(case)
    if packet.is_dir():
        (packet / "manifest.dsse.json").unlink(missing_ok=True)
        shutil.rmtree(packet / "statements", ignore_errors=True)
    return packet, case | {"keys": []}


def _reported(document: Json) -> dict[Any, Any]:
    return {
        (estimand, *map(entry.get, _SCOPE), *path): value
        for estimand, entries in document["reported"].items()
        for entry in entries
        for path, value in nodes(entry)
        if type(value) is int and "by_attempts" not in path
    }


def disclosures(trial: Trial) -> None:
    packet, case = _unsigned(trial, some_case(trial, lambda _: True))
    changed = original = document_of(case)
    for _ in range(trial.random.choice((1, 1, 2, 3))):
        if "mjgd" in original and trial.random.random() < 0.92:
            changed = change_within(trial.random, changed, donors(), "disclosure")
        else:
            changed = change(trial.random, changed, donors())
    data = json.dumps(changed).encode()
    raw = trial.random.random() < 0.05
    disclosure_path(packet).write_bytes(damage(trial.random, data) if raw else data)
    if trial.through_commands(packet, case) != "valid" or raw or not original.get("tensors"):
        return
    if changed["tensors"] == original["tensors"] and _all_public(packet, original):
        before = _reported(original)
        kinds = {
            place[0]
            for place in before
            if any(_ESTIMANDS[t["kind"]] == place[0] for t in original["tensors"])
        }
        for place, value in _reported(changed).items():
            if place[0] in kinds and before.get(place, value) != value:
                raise Fault(f"valid, though {place} is now {value} and the rows are the same")


_ESTIMANDS = {
    "decisions": "static",
    "patterns": "static",
    "routes": "route",
    "episodes": "adaptive",
}


def _all_public(packet: Path, document: Json) -> bool:
    return all((packet / tensor["path"]).is_file() for tensor in document["tensors"])


def tensors(trial: Trial) -> None:
    random = trial.random
    packet, case = _unsigned(
        trial, some_case(trial, lambda path: any(path.glob("tensors/*.parquet")))
    )
    document = document_of(case)
    listed = random.choice([t for t in document["tensors"] if (packet / t["path"]).is_file()])
    table = pq.ParquetFile(packet / listed["path"]).read()
    if random.random() < 0.4:
        table = change_table(random, table)
        data = parquet(table)
    else:
        texts = [field.name for field in table.schema if field.type == pa.string()]
        encoding = random.choice(
            (None, None, "PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY")
        )
        options = {
            "compression": random.choice(("none", "none", "snappy", "zstd", "gzip")),
            "data_page_version": random.choice(("1.0", "2.0")),
            "row_group_size": random.choice((None, 7)),
            "use_dictionary": not encoding,
            "column_encoding": encoding and dict.fromkeys(texts, encoding),
        }
        data = damage(random, parquet(table, **options))
    (packet / listed["path"]).write_bytes(data)
    listed |= {"sha256": sha256(data), "rows": table.num_rows}
    disclosure_path(packet).write_text(json.dumps(document))
    if trial.through_commands(packet, case) == "valid" and _all_public(packet, document):
        _recount(packet, document)


def _recount(packet: Path, document: Json) -> None:
    """By brute force, from the rows as a plain reader gives them."""
    rows, guards = [], [guard["id"] for guard in document["guards"]]
    for tensor in document["tensors"]:
        try:
            table = pq.ParquetFile(packet / tensor["path"]).read()
            table.validate(full=True)
        except (pa.ArrowException, OSError) as error:
            raise Fault(f"valid, though a plain reader fails: {error}") from None
        if tensor["kind"] in ("decisions", "patterns"):
            rows += table.to_pylist()
    for pattern in document.get("patterns") or ():
        rows.append(pattern | {f"{g}__decision": cell for g, cell in pattern["decisions"].items()})
    if not rows:
        return
    ids = [row["item_id"] for row in rows if "item_id" in row]
    if len(set(ids)) < len(ids):
        raise Fault("valid, though an id is repeated")
    groups = by_group(rows, "label", "stratum")
    for entry in document["reported"]["static"]:
        counted = count(groups.pop((entry["label"], entry["stratum"]), []), guards)
        if any(entry[q] not in (None, counted[q]) for q in entry.keys() & counted.keys()):
            raise Fault(f"valid, though the rows of {entry['label']} give other counts")
    if groups:
        raise Fault("valid, though some rows are not reported")


def signatures(trial: Trial) -> None:
    random = trial.random
    in_protocol = random.random() < 0.4
    case = some_case(trial, _has_protocol if in_protocol else lambda p: any(p.glob("manifest.*")))
    if in_protocol:
        packet, case = _unsigned(trial, case)
        path, document = disclosure_path(packet), document_of(case)
        envelope = document["protocol"]["frozen"]
    else:
        packet = trial.copy(case)
        path = random.choice(sorted(packet.rglob("*.dsse.json")))
        envelope = json.loads(path.read_bytes())
    payload = json.loads(_payload(envelope))
    signed_again = random.random() < 0.6
    if signed_again:
        new = (
            change_within(random, payload, {}, "protocol")
            if in_protocol
            else change(random, payload, {})
        )
        signer = Path(case["keys"][0]).stem if case["keys"] else "publisher"
        changed = envelopes.envelope(envelope["payloadType"], new, signer)
    elif random.random() < 0.5:
        body = json.dumps(change(random, payload, {})).encode()
        changed = envelope | {"payload": base64.b64encode(damage(random, body)).decode()}
    else:
        changed = change(random, envelope, {})
    if in_protocol:
        document["protocol"]["frozen"] = changed
    path.write_text(json.dumps(document if in_protocol else changed))
    verdict = trial.through_commands(packet, case)
    checked = case["keys"] and path.name.startswith("manifest") and not signed_again
    if verdict in _SOUND and checked and _payload(changed) != _payload(envelope):
        raise Fault("it verifies, though nobody signed this payload")


def _payload(envelope: Json) -> bytes:
    return base64.urlsafe_b64decode(envelope["payload"] + "==")


@cache
def _has_protocol(packet: Path) -> bool:
    return bool(
        (json.loads(disclosure_path(packet).read_bytes()).get("protocol") or {}).get("frozen")
    )


def zips(trial: Trial) -> None:
    case = some_case(trial, Path.is_dir)
    source, sink = FIXTURES / case["packet"], io.BytesIO()
    files = {
        p.relative_to(source).as_posix(): p.read_bytes()
        for p in sorted(source.rglob("*"))
        if p.is_file()
    }
    method = trial.random.choice((zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED))
    with zipfile.ZipFile(sink, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    whole = sink.getvalue()
    start = trial.random.choice((0, whole.index(b"PK\x01\x02"), whole.index(b"PK\x01\x02")))
    end = trial.random.choice((len(whole), start + 60))
    packet = trial.folder / "packet.zip"
    packet.write_bytes(whole[:start] + damage(trial.random, whole[start:end]) + whole[end:])
    if trial.through_commands(packet, case) == "valid":
        with zipfile.ZipFile(packet) as archive:
            for name in filter(belongs, files.keys() & {*archive.namelist()}):
                if archive.read(name) != files[name]:
                    raise Fault(f"valid, though {name} is not as it was")
