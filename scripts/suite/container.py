"""Folders, zips and JSON."""

import io
import json
import warnings
import zipfile
from collections.abc import Iterable, Iterator

from scripts.suite.base import VALID, released
from scripts.suite.envelopes import trusting
from scripts.suite.frame import Case, Packet

_FILE, _LINK = 0o100644, 0o120777


def zipped(entries: Iterable[tuple[str, bytes]], *, link: str = "", method: int = 8) -> bytes:
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive, warnings.catch_warnings(action="ignore"):
        for name, data in entries:
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3
            entry.external_attr = (_LINK if name == link else _FILE) << 16
            archive.writestr(entry, data, method)
    return sink.getvalue()


def cases() -> Iterator[Case]:
    yield from _containers()
    yield from _json()


def _containers() -> Iterator[Case]:
    packet = released()
    files = list(packet.contents().items())
    tensor = packet.files["tensors/decisions.parquet"]

    def bad(name: str, tests: str, rule: str, data: bytes, code: str) -> Case:
        return Case(
            f"container/{name}", tests, rule, data, "invalid", code, differs_from="container/zip"
        )

    yield Case("container/zip", "A zip of a valid packet.", "PKT-1", zipped(files), "valid")
    litter = [(".DS_Store", b"-"), ("p/tensors/Thumbs.db", b"-"), ("__MACOSX/p/._x", b"-")]
    litter.append(("p/tensors/._decisions.parquet", b"\0\5\x16\7"))
    wrapped = zipped([*((f"p/{name}", data) for name, data in files), *litter])
    yield Case(
        "container/zip-wrapped",
        "One wrapping folder and litter do no harm.",
        "PKT-2",
        wrapped,
        "valid",
    )
    hidden = zipped([*files, ("tensors/._more.parquet", tensor)])
    yield bad(
        "zip-hidden-tensor", "A tensor named like litter.", "PKT-2 PKT-6", hidden, "file-unlisted"
    )
    yield bad(
        "zip-cut-short", "A zip without its end.", "PKT-3", zipped(files)[:-40], "zip-damaged"
    )
    yield bad(
        "zip-entry-twice", "One path twice.", "PKT-4", zipped([*files, files[0]]), "entry-repeated"
    )
    for name, path in (("zip-parent", "../notes.txt"), ("zip-absolute", "/notes.txt")):
        yield bad(
            name, f"An entry named {path}.", "PKT-5", zipped([*files, (path, b"-")]), "entry-unsafe"
        )
    linked = zipped([*files, ("notes.txt", b"elsewhere")], link="notes.txt")
    yield bad("zip-link", "An entry that is a link.", "PKT-5", linked, "entry-unsafe")
    squeezed = zipped(files, method=zipfile.ZIP_BZIP2)
    yield bad(
        "zip-bzip2",
        "Entries that are neither stored nor deflated.",
        "PKT-5",
        squeezed,
        "entry-unsafe",
    )
    yield Case(
        "container/no-disclosure",
        "Tensors alone.",
        "PKT-1",
        packet.files,
        "invalid",
        "disclosure-absent",
        "",
        VALID,
    )
    yield Case(
        "container/unlisted-tensor",
        "A file in tensors/ that is not listed.",
        "PKT-6",
        packet.with_file("tensors/more.parquet", tensor),
        "invalid",
        "file-unlisted",
        "",
        VALID,
    )
    yield Case(
        "container/file-for-folder",
        "A plain file named `sealed`.",
        "PKT-5",
        packet.with_file("sealed", b"-"),
        "invalid",
        "entry-unsafe",
        "",
        VALID,
    )
    yield Case(
        "container/other-file",
        "A file beside the packet's own.",
        "PKT-7",
        packet.with_file("notes.txt", b"Not checked.\n"),
        "valid",
        "file-ignored",
    )


def _json() -> Iterator[Case]:
    packet = released()
    text = packet.contents()["disclosure.json"]

    def raw(old: bytes, new: bytes) -> Packet:
        assert old in text
        return packet.with_file("disclosure.json", text.replace(old, new, 1))

    def bad(
        name: str, tests: str, rule: str, changed: Packet, code: str = "schema-violation"
    ) -> Case:
        return Case(f"json/{name}", tests, rule, changed, "invalid", code, "", VALID)

    windows = packet.with_file("disclosure.json", b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    yield Case(
        "json/bom-crlf", "UTF-8 with a byte-order mark, and CRLF.", "PKT-8", windows, "valid"
    )
    wide = packet.with_file("disclosure.json", b"\xff\xfe" + text.decode().encode("utf-16-le"))
    yield Case("json/utf-16", "UTF-16 with a byte-order mark.", "PKT-8", wide, "valid")
    optional = packet.set("/$schema", "disclosure.schema.json").set("/extensions", {"x": [1, None]})
    yield Case("json/optional-keys", "`$schema` and `extensions`.", "PKT-11", optional, "valid")
    yield Case(
        "json/whole-float",
        "8.0 is the integer 8.",
        "PKT-11",
        raw(b'"items": 8', b'"items": 8.0'),
        "valid",
    )
    yield bad(
        "trailing-comma",
        "Not JSON.",
        "PKT-8",
        raw(b'"revisions": []', b'"revisions": [],'),
        "json-malformed",
    )
    yield bad(
        "not-utf-8",
        "A byte that is not UTF-8.",
        "PKT-8",
        raw(b"Made-up", b"Made\xe9up"),
        "json-malformed",
    )
    yield bad(
        "lone-surrogate",
        "Half a surrogate pair.",
        "PKT-8",
        raw(b"Made-up", rb"Made\ud800"),
        "json-malformed",
    )
    twice = raw(b'"items": 8', rb'"it\u0065ms": 9, "items": 8')
    yield bad(
        "key-twice",
        "One key twice, once spelt with an escape.",
        "PKT-9",
        twice,
        "json-key-repeated",
    )
    for name, number in (("nan", b"NaN"), ("overflow", b"1e999")):
        changed = raw(b'"level": 0.95', b'"level": ' + number)
        yield bad(
            name, f"{number.decode()} as a number.", "PKT-10", changed, "json-number-not-finite"
        )
    for name, tests, pointer, value in (
        ("key-unknown", "A key that the schema does not have.", "/identity/notes", "x"),
        ("key-absent", "A nullable key left out.", "/identity/title", ...),
        ("version-absent", "No `mjgd` key.", "/mjgd", ...),
        ("id-newline", "A digest with a final newline.", "/population/digest", "0" * 64 + "\n"),
        ("map-key", "A map key that is no guard id.", "/missingness/static/A", {}),
        ("date", "A day that does not exist.", "/identity/observed_on", "2026-02-30"),
        ("blank", "A declaration that is only spaces.", "/population/rights_basis", " "),
        ("count-too-large", "A count above 2^53 - 1.", "/labels/reviewers", 2**53),
        ("count-boolean", "`true` as a count.", "/labels/reviewers", True),
        (
            "path-outside",
            "A tensor path that leaves the packet.",
            "/tensors/0/path",
            "../a.parquet",
        ),
    ):
        yield bad(name, tests, "PKT-11", packet.set(pointer, value))
    yield Case(
        "json/later-version",
        "An unknown version gets no verdict, whatever else it holds.",
        "PKT-12",
        packet.set("/mjgd", "1.9").set("/novelty", 1),
        None,
        "version-unknown",
        "",
    )
    yield Case(
        "json/later-version-with-a-key",
        "An unknown version gets no verdict, though a key finds no manifest.",
        "PKT-12",
        packet.set("/mjgd", "2.0"),
        None,
        "version-unknown",
        "signature",
        keys=trusting("publisher"),
    )
    deep = packet.set("/extensions", {"x": json.loads("[" * 80 + "]" * 80)})
    yield Case(
        "json/too-deep",
        "Nesting past the limit gets no verdict.",
        "PKT-13",
        deep,
        None,
        "limit-exceeded",
        "",
    )
