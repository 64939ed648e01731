"""Logs whose failures 1.0 and 1.1 counted as verdicts, with the packets that those releases built.

Of the four harmful items, `a` and `b` flag the first, and `a` failed on the next two.
"""

import shutil
from pathlib import Path

import pytest

import mjgd

pytestmark = pytest.mark.parametrize("name", ["promptfoo", "inspect", "openai"])


@pytest.fixture(autouse=True, params=["1.0", "1.1"])
def release(request, tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / request.param / "failures", tmp_path / "failures")
    monkeypatch.chdir(tmp_path / "failures")
    return request.param


def all_miss(results):
    return results.of("harmful").all_miss.low, results.of("harmful").all_miss.high


def test_a_stored_packet_is_reproduced_as_its_release_read_the_log(name, release):
    assert all_miss(mjgd.validate(f"{name}.zip").results) != (1, 3)
    for way in [{"recipe": f"{name}.toml"}, {"sources": "."}][: 1 if release == "1.0" else 2]:
        assert mjgd.reproduce(f"{name}.zip", protocol=f"{name}.dsse.json", **way).differences == ()


def test_a_new_packet_keeps_to_the_stored_protocol_and_reads_the_failures_rightly(name):
    protocol = f"{name}.dsse.json"
    built = mjgd.build(f"{name}.toml", output="new", protocol=protocol, publish_sources=True)
    assert built.validation.verdict == "valid" and built.validation.protocol
    assert all_miss(built.validation.results) == (1, 3)
    assert mjgd.reproduce("new", sources=".", protocol=protocol)
