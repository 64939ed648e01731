"""Whatever stops a command, the old packet or the new one is there, whole."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import mjgd
from mjgd.model.errors import InputError
from mjgd.packet import atomic
from mjgd.packet.write import write_packet
from tests.packets import BELLS, EXAMPLE, FIXTURES, ROOT, codes, contents
from tests.robustness.processes import linux_only, slow

pytestmark = linux_only

EXIT = {"kill": -signal.SIGKILL, "ctrl-c": 130, "term": 143, "full-disk": 2}


def each_step(how, before, *words):
    """The folders as each fault left them, and last as the command leaves them without one."""
    out = before.with_name("after")
    command = [sys.executable, "-m", "tests.robustness.interrupt", how, before, out, *words]
    environment = os.environ | {"MJGD_TRACEBACK": ""}
    done = subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=600
    )
    assert "Traceback" not in done.stderr
    exits = json.loads(done.stdout)
    assert len(exits) >= 3
    assert set(exits) == {EXIT[how]}
    return [out / str(step) for step in range(len(exits) + 1)]


def held(packet):
    if packet.is_file():
        return packet.read_bytes()
    return {path.relative_to(packet): data for path, data in contents(packet).items()}


def assert_old_or_new(how, before, folders, name):
    old, new = held(before / name), held(folders[-1] / name)
    assert old != new
    assert held(folders[0] / name) == old
    for folder in folders:
        assert held(folder / name) in (
            (old, new) if how != "full-disk" or folder == folders[-1] else (old,)
        )
        if how != "kill":
            assert not list(folder.rglob(".mjgd-*"))


@pytest.mark.parametrize("how", ["kill", "term", *slow("ctrl-c", "full-disk")])
@pytest.mark.parametrize("name", [*slow("packet"), "packet.zip"])
def test_build_with_force(tmp_path, how, name):
    before = tmp_path / "before"
    mjgd.build(EXAMPLE, output=before / name)
    folders = each_step(how, before, "build", BELLS, "-o", name, "--force")
    assert_old_or_new(how, before, folders, name)
    # What a kill left does not stand in the way of the next run.
    mjgd.build(BELLS, output=folders[len(folders) // 2] / name, force=True)


@pytest.mark.parametrize("how", EXIT)
@pytest.mark.parametrize("name", ["packet", "packet.zip"])
@pytest.mark.slow
def test_sign(tmp_path, how, name):
    before = tmp_path / "before"
    mjgd.build(EXAMPLE, output=before / name)
    mjgd.keygen(output=tmp_path / "vendor")
    folders = each_step(how, before, "sign", name, "--key", tmp_path / "vendor.key")
    assert_old_or_new(how, before, folders, name)


@pytest.mark.parametrize("how", ["kill", "ctrl-c"])
@pytest.mark.slow
def test_no_packet_commits_to_rows_that_were_lost(tmp_path, how):
    before = tmp_path / "before"
    mjgd.build(EXAMPLE, output=before / "p.zip", release="counts", controlled_out=before / "rows")
    flags = ("-o", "p.zip", "--force", "--release", "patterns", "--controlled-out", "rows")
    for folder in each_step(how, before, "build", EXAMPLE, *flags):
        validation = mjgd.validate(folder / "p.zip", controlled=folder / "rows")
        assert validation.basis == "recomputed"
        assert "tensor-absent" not in codes(validation)


def test_a_write_that_the_system_cuts_short(tmp_path):
    import resource

    old = held(mjgd.build(BELLS, output=tmp_path / "packet") and tmp_path / "packet")
    done = subprocess.run(
        [
            sys.executable,
            "-B",
            "-m",
            "mjgd",
            "build",
            EXAMPLE,
            "-o",
            tmp_path / "packet",
            "--force",
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "Nothing was changed" in done.stderr
    assert [held(path) for path in tmp_path.iterdir()] == [old]


def test_results_that_cannot_be_printed_are_not_a_verdict():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        command = [sys.executable, "-m", "mjgd", "validate", FIXTURES / "parallel" / "valid"]
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONUNBUFFERED"}
        done = subprocess.run(
            command, stdout=full, stderr=subprocess.PIPE, text=True, env=environment
        )
    assert (done.returncode, done.stderr) == (2, "Error: No space left on device\n")


@pytest.mark.parametrize("words", ["schema", "report --format=csv {}", "derive {}", "--help"])
def test_output_that_is_cut_short_is_exit_2_when_unbuffered(tmp_path, words):
    import resource

    with (tmp_path / "out").open("w") as out:
        done = subprocess.run(
            [sys.executable, "-uBm", "mjgd", *(word.format(EXAMPLE) for word in words.split())],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
            stdout=out,
            stderr=subprocess.PIPE,
        )
    assert (done.returncode, (tmp_path / "out").stat().st_size) == (2, 100)


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("name", ["packet", "packet.zip"])
def test_writers_that_race_for_one_path(tmp_path, name, force):
    packets = [{"disclosure.json": b"%d" % n, f"tensors/{n}.parquet": b""} for n in range(4)]
    alone = []
    for number, packet in enumerate(packets):
        write_packet(tmp_path / f"alone-{number}" / name, packet, replace=False)
        alone.append(held(tmp_path / f"alone-{number}" / name))
    together = threading.Barrier(len(packets))

    def wrote(path, packet):
        together.wait()
        try:
            write_packet(path, packet, replace=force)
        except InputError as error:
            assert error.problem == "this already exists"
            return False
        return True

    with ThreadPoolExecutor(len(packets)) as pool:
        for race in range(20):
            path = tmp_path / str(race) / name
            winners = list(pool.map(wrote, [path] * len(packets), packets))
            assert sum(winners) == (len(packets) if force else 1)
            assert winners[alone.index(held(path))]
            assert list(path.parent.iterdir()) == [path]


def test_two_builds_to_one_path(tmp_path):
    command = [sys.executable, "-m", "mjgd", "build", "-o", tmp_path / "packet"]
    builds = [subprocess.Popen([*command, r], stdout=subprocess.DEVNULL) for r in (EXAMPLE, BELLS)]
    exits = [build.wait() for build in builds]
    assert sorted(exits) == [0, 2]
    assert mjgd.validate(tmp_path / "packet").verdict == ("valid", "hold")[exits.index(0)]


def test_where_folders_cannot_be_exchanged_the_old_one_comes_back(tmp_path, monkeypatch):
    path = tmp_path / "packet"
    write_packet(path, {"disclosure.json": b"old"}, replace=False)
    rename = os.rename

    def interrupted(source, target):
        if str(source).endswith(".draft") and not path.exists():
            raise KeyboardInterrupt
        rename(source, target)

    monkeypatch.setattr(atomic, "_exchange", lambda *paths: False)
    monkeypatch.setattr(os, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_packet(path, {"disclosure.json": b"new"}, replace=True)
    assert list(contents(tmp_path).values()) == [b"old"]
    assert list(tmp_path.iterdir()) == [path]
