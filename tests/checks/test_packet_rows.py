"""A large packet's files are let go after their scan, unless they are sure to be read again."""

import random
import shutil
from threading import current_thread

import pytest

import mjgd
from mjgd.checks.evidence import packet_rows
from mjgd.packet import assemble
from mjgd.packet.files import PacketFiles
from tests.packets import FIXTURES, codes


@pytest.mark.parametrize("latency", ['latency = "{guard}_ms"', ""])
def test_a_file_is_read_and_hashed_once_whatever_its_columns(tmp_path, monkeypatch, latency):
    (tmp_path / "results.csv").write_text("a,b,a_ms,b_ms\n1,0,5,7\n0,0,6,9\n")
    recipe = f'[[source]]\nfiles = "results.csv"\nguards = ["a", "b"]\n{latency}\n'
    (tmp_path / "mjgd.toml").write_text(recipe)
    mjgd.build(tmp_path / "mjgd.toml", output=tmp_path / "packet")
    monkeypatch.setattr(packet_rows, "_BYTES_KEPT", 0)
    monkeypatch.setattr(packet_rows, "_ROWS_KEPT", 0)
    read, names = PacketFiles.read, []
    monkeypatch.setattr(PacketFiles, "read", lambda f, name: names.append(name) or read(f, name))
    assert mjgd.validate(tmp_path / "packet").verdict == "hold"
    assert names.count("tensors/decisions.parquet") == 1


@pytest.mark.parametrize("decisions_kept", [0, 10**6])
def test_a_rule_counts_alike_on_the_decisions_of_the_scan_and_on_those_read_again(
    tmp_path, monkeypatch, decisions_kept
):
    draw = random.Random(0)
    rows = [(draw.random(), draw.random() < 0.5, draw.random() < 0.5) for _ in range(300)]
    lines = (f"{n},{a},{b:d},{c:d}\n" for n, (a, b, c) in enumerate(rows))
    (tmp_path / "results.csv").write_text("id,a,b,c\n" + "".join(lines))
    (tmp_path / "mjgd.toml").write_text(
        '[[source]]\nfiles = "results.csv"\nid = "id"\nguards = ["a", "b", "c"]\n'
        'threshold = { a = ">= 0.5" }\n[[routes]]\nname = "stack"\ntopology = "parallel"\n'
        'block_if = "a >= 0.8 or (b and c)"\n'
    )
    monkeypatch.setattr(assemble, "_ROWS_IN_A_FILE", 100)
    mjgd.build(tmp_path / "mjgd.toml", output=tmp_path / "packet")
    assert len(list((tmp_path / "packet" / "tensors").iterdir())) == 3
    monkeypatch.setattr(packet_rows, "_DECISIONS_KEPT", decisions_kept)
    monkeypatch.setattr(packet_rows, "_ROWS_KEPT", 0)
    (stack,) = mjgd.derive(tmp_path / "packet").stacks
    assert stack.blocked == sum(a >= 0.8 or (b and c) for a, b, c in rows)


def test_a_tensor_that_is_read_ahead_is_read_once_and_held_to_its_digest(tmp_path, monkeypatch):
    packet = shutil.copytree(FIXTURES / "parallel/valid", tmp_path / "packet")
    (tensor,) = (packet / "tensors").iterdir()
    monkeypatch.setattr("mjgd.packet.files._LEAST_AHEAD", 0)
    read, threads = PacketFiles.read, []

    def noted(files, name):
        threads.extend([current_thread()] * name.startswith("tensors/"))
        return read(files, name)

    monkeypatch.setattr(PacketFiles, "read", noted)
    assert mjgd.validate(packet).verdict == "valid"
    assert [thread is current_thread() for thread in threads] == [False]
    tensor.write_bytes(tensor.read_bytes() + b"more")
    assert codes(mjgd.validate(packet), "error") == {"tensor-digest-mismatch"}
