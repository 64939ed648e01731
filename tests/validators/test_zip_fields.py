"""The JavaScript validator on zips whose sizes lie (spec/packet.md, "Zip fields")."""

import struct
import zlib

import pytest

from tests.validators.second_validator import NEEDS_NODE, ROOT, entries, errors

pytestmark = NEEDS_NODE

STORED, DEFLATED = 0, 8
DISCLOSURE = (ROOT / "fixtures/inline/valid.json").read_bytes()


def deflate(data, flush=zlib.Z_FINISH):
    stream = zlib.compressobj(wbits=-15)
    return stream.compress(data) + stream.flush(flush)


def zip_bytes(method, data, overstated):
    """A zip that lists DISCLOSURE's size and CRC-32 for `data`, and then an empty file."""
    body = directory = b""
    for name, listed in [
        (b"disclosure.json", (zlib.crc32(DISCLOSURE), len(data) + overstated, len(DISCLOSURE))),
        (b".DS_Store", (0, 0, 0)),
    ]:
        fields = struct.pack("<5H3I2H", 20, 0, method, 0, 33, *listed, len(name), 0)
        directory += b"PK\1\2\x14\0" + fields + struct.pack("<10xI", len(body)) + name
        body += b"PK\3\4" + fields + name + data
        method, data = STORED, b""
    return body + directory + b"PK\5\6" + struct.pack("<4x2H2I2x", 2, 2, len(directory), len(body))


CASES = {
    "exact": (DEFLATED, deflate(DISCLOSURE), 0, []),
    "no-final-block": (DEFLATED, deflate(DISCLOSURE, zlib.Z_SYNC_FLUSH), 0, ["zip-size-mismatch"]),
    "longer": (DEFLATED, deflate(DISCLOSURE + b" " * 100_000), 0, ["zip-size-mismatch"]),
    "two-streams": (DEFLATED, deflate(DISCLOSURE) * 2, 0, ["zip-size-mismatch"]),
    "shorter": (DEFLATED, deflate(DISCLOSURE[:-1]), 0, ["zip-damaged"]),
    "stored-shorter": (STORED, DISCLOSURE[:-1], 0, ["zip-damaged"]),
    "overlap": (DEFLATED, deflate(DISCLOSURE), 1, ["zip-damaged"]),
}


@pytest.mark.parametrize(("method", "data", "overstated", "codes"), CASES.values(), ids=CASES)
def test_an_entry_is_held_to_its_listed_sizes(method, data, overstated, codes, tmp_path):
    file = tmp_path / "packet.zip"
    file.write_bytes(zip_bytes(method, data, overstated))
    [entry] = entries(file, "--as-of", "2026-12-01")
    assert errors(entry) == codes
    assert entry["verdict"] == ("invalid" if codes else "valid")
