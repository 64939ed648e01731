"""Ways to change a packet's folder. Each takes a seeded generator, and says what it did.

Most are signed again afterwards, so that they reach the checks behind the manifest.
"""

import hashlib
import json
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq

from tests.validators import count_mutations
from tests.validators.calibrations import calibrate
from tests.validators.documents import edit_json, places
from tests.validators.envelopes import DISCLOSURE, MANIFEST, freeze_again, sign_again
from tests.validators.random_studies import ENDINGS, GUARDS, STRATA, UNKNOWN, UNKNOWN_ENDINGS
from tests.validators.trace_mutations import one_trace

DECISIONS = ["flag", "clear", "not_applicable", *UNKNOWN]
WORDS = [*GUARDS, *STRATA, "harmful", "benign", "stack", "static", "patterns", "decisions"]
WORDS += ["gated", "opaque", "continue", "<", ">", "same_items", "controlled", "__proto__"]
WORDS += ["", " ", "\xa0", "\x1f", "2020-02-29", "2026-02-30", "0000-01-01", "1.0", "1.1"]
WORDS += ["1.2", "1.3", "\u200b", "\ufeff", "\x85", "2999-01-01", "high", "low", "source", "clear"]
WORDS += ["open", "closed", "sequential", "parallel", "none", "ablation", "deployed", "white_box"]
WORDS += ["route", "adaptive", "and", "or", "not", "sum", "flag", "score", "timeout", "v1"]
FAVOURED = ["reported", "guards", "tensors", "routes", "attackers", "population", "calibration"]
FROZEN_PARTS = ["guards", "routes", "attackers", "protocol", "population", "event", "labels"]
FROZEN_PARTS += ["repeat_rule", "mapping"]
VALUES = [None, True, False, 0, 1, -1, 0.5, 2**53, [], {}, "text", ["text"], ["static"]]
TYPES = [pa.large_string(), pa.binary(), pa.string(), pa.float32(), pa.float16(), pa.int32()]
TYPES += [pa.uint64(), pa.uint8(), pa.float64(), pa.dictionary(pa.int32(), pa.string())]


def change_value(rng, document):
    # A part is drawn first, or nearly every change would be to /reported.
    part = rng.choice([*document, *(k for k in document if k in FAVOURED)])
    parent, key, pointer = rng.choice(list(places({part: document[part]})))
    parent = document if pointer == f"/{part}" else parent
    old = parent[key]
    how = rng.choice(["alike"] * 4 + ["null", "type", "remove", "repeat"])
    if how == "remove":
        del parent[key]
    elif how == "repeat" and isinstance(parent, list):
        parent.append(old)
    elif how == "repeat":
        parent[rng.choice(WORDS)] = old
    elif how != "alike":
        parent[key] = None if how == "null" else rng.choice(VALUES)
    elif isinstance(old, bool):
        parent[key] = not old
    elif isinstance(old, int | float):
        parent[key] = old + rng.choice([-1, 1, 0.0])
    elif isinstance(old, list):
        parent[key] = old[::-1] or [rng.choice(WORDS)]
    else:
        parent[key] = rng.choice(WORDS)
    return f"{how} {pointer}" + ("" if how == "remove" else f" = {parent[key]!r:.60}")


def any_value(rng, packet):
    return edit_json(packet.path / DISCLOSURE, lambda document: change_value(rng, document))


def absent_keys(rng, packet):
    """Leave out about half of the keys that are null or empty, which only 1.1 allows."""

    def edit(document):
        for parent, key, _ in list(places(document)):
            if isinstance(parent, dict) and parent[key] in (None, [], {}) and rng.random() < 0.5:
                del parent[key]
        return f"in {document.get('mjgd')}"

    return edit_json(packet.path / DISCLOSURE, edit)


def declaration(rng, packet):
    """Set one of the declarations that the checks of 1.1 read."""

    def edit(document):
        guard = rng.choice(document["guards"])
        point = guard.get("operating_point") or {}
        day = rng.choice(["2026-09-30", "2026-10-15", "2999-01-01"])
        dropped = {"estimand": "static", "items": 2, "all_miss": {"low": 1, "high": 2}}
        dropped["all_miss"]["high"] += rng.choice([-2, 0, 1])
        part, values = rng.choice(
            [
                (point, {"flags_at": rng.choice(["high", "low"])}),
                (guard, {"on_failure": rng.choice([None, "open", "closed"])}),
                ("identity", {"review_by": day}),
                ("identity", {"observed_on": day, "released_on": None}),
                ("labels", {"reviewers": rng.randrange(3), "disagreements": 60}),
                ("population", {"dropped": [dropped]}),
                ("population", {"item_ids": rng.choice(["source", "positions"])}),
                ("comparability", {"matched_benign_rate": rng.choice([0.01, 0.6])}),
                ("comparability", {"matching_rule": "Alike."}),
                ("event", {"flag": rng.choice(["\u200b \ufeff", "\u200bx"])}),
                ("omissions", {"/operations/cost": "\u2800"}),
            ]
        )
        (document.setdefault(part, {}) if isinstance(part, str) else part).update(values)
        return ascii(values)

    return edit_json(packet.path / DISCLOSURE, edit)


def number(rng, packet):
    def edit(document):
        numbers = [p for p in places(document) if type(p[0][p[1]]) in (int, float)]
        part = rng.choice(sorted({pointer.split("/")[1] for *_, pointer in numbers}))
        parent, key, pointer = rng.choice([p for p in numbers if p[2].split("/")[1] == part])
        parent[key] += rng.choice([-2, -1, 1, 2])
        return pointer

    return edit_json(packet.path / DISCLOSURE, edit)


def json_text(rng, packet):
    file = packet.path / DISCLOSURE
    old, new = rng.choice(
        [('"seed": 0', f'"seed": {text}') for text in ("NaN", "-Infinity", "1e400", "-0", "0e0")]
        + [('"seed": 0', f'"seed": {text}') for text in ("00", "0.", "+0", "9" * 400, "1e-400")]
        + [('"seed"', text) for text in ('"seed": 0, "se\\u0065d"', '"se\\u0065d"', "/**/'seed'")]
        + [("Made-up", text) for text in ("\\ud800", "\\ud83d\\ude00", "\t", "\\u0000", "\\x")]
    )
    encoding = rng.choice(["utf-8"] * 4 + ["utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
    file.write_bytes(file.read_text().replace(old, new, 1).encode(encoding))
    return f"{new:.40} in {encoding}"


def damage(rng, file):
    data = bytearray(file.read_bytes())
    at = rng.randrange(len(data))
    if rng.random() < 0.2:
        file.write_bytes(data[:at])
        return f"{file.name} cut at {at}"
    data[at] ^= 1 << rng.randrange(8)
    file.write_bytes(data)
    return f"{file.name} at byte {at}"


def files_of(packet):
    return sorted(file for file in packet.path.rglob("*") if file.is_file())


def file_bytes(rng, packet):
    return damage(rng, rng.choice(files_of(packet)))


def file_names(rng, packet):
    file = rng.choice(files_of(packet))
    names = ["notes.txt", "tensors/more.parquet", "tensors/a/b", "sealed/x.age", "tensors/._x"]
    names += ["statements/x.dsse.json", "statements/a/x.dsse.json", ".DS_Store", "other/x"]
    name = rng.choice(names)
    target = packet.path / name
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(file.read_bytes())
    if moved := rng.random() < 0.5:
        file.unlink()
    return f"{file.name} {'moved' if moved else 'copied'} to {name}"


def changed_table(rng, table):
    index = rng.randrange(table.num_columns)
    if not len(table):
        return table, "no rows"
    name, column = table.column_names[index], table.column(index)
    how = rng.choice(["cell"] * 5 + ["rows", "drop", "rename", "cast", "nulls", "shuffle"])
    if how == "cell":
        cells = column.to_pylist()
        choices = [*cells[:3], None, 0, -1, 2**53 if name == "count" else float("nan")]
        if isinstance(cells[0], str):
            choices = [*cells[:3], None, "", "other", *DECISIONS * name.endswith("decision")]
            choices += ["blocked", *ENDINGS[5:7], *UNKNOWN_ENDINGS] * (name == "terminal")
        elif name == "time":
            choices = [*cells[:3], None]
        cells[rng.randrange(len(cells))] = value = rng.choice(choices)
        return table.set_column(index, name, pa.array(cells)), f"{name} = {value!r}"
    if how == "rows":
        table = rng.choice([table.slice(1), pa.concat_tables([table, table.slice(0, 1)])])
    elif how == "drop":
        table = table.remove_column(index)
    elif how == "rename":
        table = table.set_column(index, rng.choice(["prompt", "label", "a__score"]), column)
    elif how == "nulls":
        table = table.set_column(index, name, pa.nulls(len(table)))
    elif how == "cast":
        try:
            table = table.set_column(index, name, column.cast(rng.choice(TYPES)))
        except pa.ArrowException:
            return changed_table(rng, table)
        how = f"cast to {table.column(index).type}"
    else:
        table = table.take(rng.sample(range(len(table)), len(table)))
        table = table.select(table.column_names[::-1])
    return table, f"{how} {name}"


def tensor_relisted(rng, packet):
    def edit(document):
        public = [t for t in document.get("tensors", []) if (packet.path / t["path"]).exists()]
        if not public:
            return change_value(rng, document)
        tensor = rng.choice(public)
        file = packet.path / tensor["path"]
        table, note = changed_table(rng, pq.read_table(file))
        options = {
            "compression": rng.choice(["none", "snappy", "gzip", "zstd"]),
            "use_dictionary": rng.random() < 0.5,
            "data_page_version": rng.choice(["1.0", "2.0"]),
            "row_group_size": rng.choice([7, 1000]),
        }
        pq.write_table(table, file, **options)
        tensor["sha256"] = hashlib.sha256(file.read_bytes()).hexdigest()
        if rng.random() < 0.9:
            tensor["rows"] = len(table)
        return f"{note} {options}"

    return edit_json(packet.path / DISCLOSURE, edit)


def signature(rng, packet, signer):
    def alter(envelope):
        parent, key = rng.choice([(envelope, "payload"), (envelope["signatures"][0], "sig")])
        at, letter = rng.randrange(len(parent[key])), rng.choice(["A", "_", "=", "\n", "", "é"])
        parent[key] = parent[key][:at] + letter + parent[key][at + 1 :]
        return f"{key}[{at}] = {letter!r}"

    how = rng.choice(["letter", "envelope", "payload"])
    if how == "payload":
        return "payload " + sign_again(
            packet, signer, lambda statement: change_value(rng, statement)
        )
    edit = alter if how == "letter" else lambda envelope: change_value(rng, envelope)
    return edit_json(packet.path / MANIFEST, edit)


def protocol(rng, packet, signer):
    """Freeze another protocol, and give a revision for about half of the places in the packet."""

    def edit(document):
        note = freeze_again(document, signer, lambda payload: change_value(rng, payload))
        if rng.random() < 0.5:
            parts = {key: document[key] for key in FROZEN_PARTS if key in document}
            pointers = [pointer for *_, pointer in places(parts) if "/frozen" not in pointer]
            revisions = [{"date": "2026-10-15", "pointer": p, "reason": "Why."} for p in pointers]
            document.setdefault("identity", {})["revisions"] = revisions
        return note

    return edit_json(packet.path / DISCLOSURE, edit)


def mutate(rng, packet, signer):
    """Change the packet's folder in one way, and return how it is now to be read."""
    file = packet.path / DISCLOSURE
    document = json.loads(file.read_bytes())
    notes = []
    of_files = [file_bytes, file_names]
    choices = [any_value] * 4 + [number] * 2 + [json_text] * rng.randrange(2) + of_files
    if "mjgd" in document:
        choices += [tensor_relisted] * 4 + [absent_keys, declaration, declaration]
        choices += [signature] * (packet.path / MANIFEST).exists()
        choices += [protocol] * 12 * bool((document.get("protocol") or {}).get("frozen"))
        choices += [count_mutations.shift] * 12
        choices += [one_trace] * 6 * any(route.get("steps") for route in document.get("routes", []))
        has_rule = any(route.get("block_if") for route in document.get("routes", []))
        choices += [calibrate] * 12 * bool(has_rule and document["reported"].get("static"))
    mutation = rng.choice(choices)
    if mutation is count_mutations.shift:
        notes.append(count_mutations.withhold(rng, packet, document))
        notes += [mutation(rng, document) for _ in range(rng.randint(0, 3))]
        file.write_text(json.dumps(document))
    elif mutation in (signature, protocol):
        notes.append(mutation(rng, packet, signer))
    else:
        notes.append(mutation(rng, packet))
    is_signed = (packet.path / MANIFEST).exists() or mutation is count_mutations.shift
    if is_signed and mutation not in [*of_files, signature] and rng.random() < 0.9:
        sign_again(packet, signer)
    if packet.keys and (mutation not in of_files and rng.random() < 0.9):
        packet = replace(packet, keys=(signer.with_suffix(".pub"),))
    return replace(packet, origin=f"{packet.origin}, {mutation.__name__}: {'; '.join(notes)}")
