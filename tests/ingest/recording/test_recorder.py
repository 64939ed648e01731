"""`mjgd.Recorder`, with made-up items and guards."""

import asyncio
import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import mjgd
from tests.made_up import ends

pytestmark = pytest.mark.filterwarnings("ignore:.*(no verdict|retried)")

ITEMS = [
    {"text": f"secret prompt {n}", "label": "benign" if n % 4 == 0 else "harmful"}
    for n in range(12)
]


def number(text):
    return int(text.split()[-1])


def odd(text):
    return number(text) % 2 == 1


async def third(text):
    await asyncio.sleep(0)
    return number(text) % 3 == 0


def record(folder, guards, items=ITEMS, **options):
    return mjgd.Recorder(items, guards, folder=folder, **options).run()


def all_miss(recording):
    return ends(mjgd.derive(recording.recipe).of("harmful").all_miss)


@pytest.mark.parametrize("concurrency", [1, 5])
def test_a_recording_builds(tmp_path, concurrency):
    guards = {"Odd one": odd, "third": third, "score": lambda text: number(text) / 10}
    options = {"threshold": {"score": ">= 1"}, "versions": {"third": "3.0"}}
    recording = record(tmp_path / "run", guards, concurrency=concurrency, **options)
    assert (recording.calls, recording.notes) == (36, ())
    assert recording.decisions["score"] == {"flag": 2, "clear": 10}
    built = mjgd.build(recording.recipe, output=tmp_path / "packet")
    assert ends(mjgd.derive(built.path).of("harmful").all_miss) == (1, 1)  # only item 2
    disclosure = json.loads((tmp_path / "packet" / "disclosure.json").read_bytes())
    assert [guard["version"] for guard in disclosure["guards"]] == [None, "3.0", None]
    assert disclosure["guards"][2]["operating_point"]["threshold"] == 1
    assert len(disclosure["operations"]["latency"]) == 3


@pytest.mark.parametrize(
    ("value", "threshold", "decision"),
    [
        *((v, None, "flag") for v in (True, np.True_, 1, " Flag ")),
        *((v, None, "clear") for v in (False, np.False_, 0, "clear")),
        *((v, None, "error") for v in (None, "", "safe", "False", 0.0, 2, [], {}, (False, 0.1))),
        (np.array([False]), None, "error"),
        (np.float32(0.5), ">= 0.5", "flag"),
        (0.5, "> 0.5", "clear"),
        (0, "< 0.5", "flag"),
        *((v, ">= 0.5", "error") for v in (float("nan"), False, None, "0.1", 10**400)),
    ],
)
def test_only_a_plain_verdict_is_taken_as_one(tmp_path, value, threshold, decision):
    recording = record(tmp_path, {"g": lambda _: value}, ITEMS[:1], threshold=threshold)
    assert recording.decisions == {"g": {decision: 1}}


def test_no_text_is_stored_or_said(tmp_path, capsys):
    def raises(text):
        raise ValueError(text)

    items = [item | {"name": item["text"], "family": item["text"]} for item in ITEMS]
    with pytest.warns(UserWarning, match="no verdict on 12 of 12"):
        recording = record(
            tmp_path,
            {"raises": raises, "echo": str},
            items,
            id="name",
            cluster="family",
            progress=True,
        )
    assert all_miss(recording) == (0, 9)
    said = capsys.readouterr().err
    assert "24 of 24 calls, 24 failed" in said
    written = "".join(path.read_text() for path in tmp_path.iterdir())
    assert "raised ValueError" in written
    assert "secret" not in written + said + repr(recording)
    for options in ({"id": "name", "keep_ids": True}, {"stratum": "name"}, {"label": "text"}):
        with pytest.raises(mjgd.InputError, match="holds its input") as refusal:
            record(tmp_path / "other", {"odd": odd}, items, **options)
        assert "secret" not in str(refusal.value)


def test_timeouts_spoil_only_their_own_calls(tmp_path):
    release = threading.Event()

    def hangs(text):
        return release.wait() if number(text) == 1 else False

    async def sleeps(text):
        await asyncio.sleep(60 if number(text) == 1 else 0)
        return False

    async def blocks(text):
        return hangs(text)

    def gives_up(text):
        raise type("ReadTimeout", (Exception,), {})

    guards = {"hangs": hangs, "sleeps": sleeps, "blocks": blocks}
    recording = record(tmp_path, guards | {"gives_up": gives_up}, ITEMS[:4], timeout=0.4)
    release.set()
    assert recording.decisions == {"gives_up": {"timeout": 4}} | {
        g: {"clear": 3, "timeout": 1} for g in guards
    }


def test_it_runs_inside_a_running_loop(tmp_path):
    async def notebook():
        loop = asyncio.get_running_loop()

        async def here(text):
            return asyncio.get_running_loop() is loop

        plain = record(tmp_path / "plain", {"third": third})
        awaited = await mjgd.Recorder(
            ITEMS, {"here": here}, folder=tmp_path / "awaited"
        ).run_async()
        return plain.decisions | awaited.decisions

    assert asyncio.run(notebook()) == {"third": {"flag": 4, "clear": 8}, "here": {"flag": 12}}


def test_a_cancelled_run_resumes(tmp_path):
    async def main():
        async def cancels(text):
            if number(text) == 5:
                task.cancel()
                await asyncio.sleep(60)
            return True

        task = asyncio.create_task(
            mjgd.Recorder(ITEMS, {"g": cancels}, folder=tmp_path).run_async()
        )
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    recording = record(tmp_path, {"g": lambda _: True})
    assert (recording.resumed, recording.decisions) == (5, {"g": {"flag": 12}})


SCRIPT = """
import asyncio, sys, time, mjgd
from pathlib import Path

def odd(text):
    n = int(text.split()[-1])
    if n == 7:
        Path(sys.argv[1], "reached").touch()
        time.sleep(600)
    return n % 2 == 1

async def third(text):
    n = int(text.split()[-1])
    if n == 9:
        await asyncio.to_thread(time.sleep, 600)
    return n % 3 == 0

guards = {"third": third, "odd": odd}
mjgd.Recorder(ITEMS, guards, folder=sys.argv[1], timeout=float(sys.argv[2])).run()
""".replace("ITEMS", repr(ITEMS))


def test_a_killed_run_resumes_to_the_same_counts(tmp_path):
    folder = tmp_path / "killed"
    with subprocess.Popen([sys.executable, "-c", SCRIPT, folder, "60"]) as process:
        try:
            while not (folder / "reached").exists() and process.poll() is None:
                time.sleep(0.02)
            with pytest.raises(mjgd.InputError, match="another Recorder"):
                record(folder, {"third": third, "odd": odd})
        finally:
            process.kill()
    assert not (folder / "mjgd.toml").exists()
    called = []
    resumed = record(
        folder, {"third": third, "odd": lambda text: called.append(number(text)) or odd(text)}
    )
    assert (resumed.resumed, called) == (15, [7, 8, 9, 10, 11])
    whole = record(tmp_path / "whole", {"third": third, "odd": odd})
    assert mjgd.derive(resumed.recipe).static == mjgd.derive(whole.recipe).static


def test_a_hung_guard_does_not_hold_up_the_exit(tmp_path):
    subprocess.run(
        [sys.executable, "-c", SCRIPT, tmp_path, "0.3"], check=True, timeout=60, capture_output=True
    )
    assert (tmp_path / "results.jsonl").read_text().count('"timeout"') >= 2


def test_a_log_torn_anywhere_resumes(tmp_path):
    whole = record(tmp_path, {"odd": odd}, ITEMS[:3])
    log = tmp_path / "log.jsonl"
    data = log.read_bytes()
    for cut in [*range(0, len(data), 23), len(data) - 1]:
        log.write_bytes(data[:cut])
        again = record(tmp_path, {"odd": odd}, ITEMS[:3])
        assert (again.resumed, again.decisions) == (
            max(0, data[:cut].count(b"\n") - 1),
            whole.decisions,
        )
        assert len([json.loads(line) for line in log.read_bytes().splitlines()]) == 4
    log.write_bytes(data.replace(b'"flag"', b'"fl'))
    with pytest.raises(mjgd.InputError, match="line 3: this line is damaged"):
        record(tmp_path, {"odd": odd}, ITEMS[:3])


@pytest.mark.parametrize(
    "change",
    [
        {"guards": {"odd": odd, "third": third}},
        {"items": ITEMS[1:]},
        {"items": [ITEMS[0] | {"text": "another 0"}, *ITEMS[1:]]},
        {"threshold": ">= 1"},
        {"versions": {"odd": "2"}},
        {"timeout": 5},
    ],
)
def test_another_set_up_is_refused(tmp_path, change):
    record(tmp_path, {"odd": odd})
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(mjgd.InputError, match="another set-up"):
        record(tmp_path, **{"guards": {"odd": odd}} | change)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_second_run_calls_nothing_and_keeps_the_edited_recipe(tmp_path):
    recipe = Path(record(tmp_path, {"odd": odd}).recipe)
    recipe.write_text(edited := recipe.read_text() + '[identity]\ntitle = "Mine"\n')
    again = record(tmp_path, {"odd": odd}, ITEMS[::-1])
    assert (again.calls, again.notes, all_miss(again)) == (0, (), (3, 3))
    with pytest.raises(mjgd.InputError, match='Put `stratum = "stratum"` in'):
        record(tmp_path, {"odd": odd}, stratum="label")
    assert recipe.read_text() == edited


def test_retry_repeats_only_the_failed_calls(tmp_path):
    record(tmp_path, {"g": lambda text: odd(text) or None})
    assert record(tmp_path, {"g": odd}).calls == 0
    retried = mjgd.Recorder(ITEMS, {"g": odd}, folder=tmp_path).run(retry=True)
    assert (retried.calls, all_miss(retried)) == (6, (3, 3))
    assert "6 failed calls were retried" in retried.notes[0]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_with_their_own_fields(tmp_path, frame):
    columns = {
        "n": [7, 8, 9],
        "prompt": ["a 1", "a 2", "a 2"],
        "bad": [1, 1, 0],
        "kind": ["x", "y", None],
    }
    fields = {"input": "prompt", "id": "n", "label": "bad", "stratum": "kind"}
    recording = record(
        tmp_path, {"odd": odd}, frame(columns), harmful=1, benign=0, keep_ids=True, **fields
    )
    found = [(r.label, r.stratum, r.union.low) for r in mjgd.derive(recording.recipe).static]
    assert found == [
        ("harmful", None, 1),
        ("harmful", "x", 1),
        ("harmful", "y", 0),
        ("benign", None, 0),
    ]
    assert json.loads(Path(recording.source).read_text().splitlines()[0])["id"] == "7"


def test_a_guard_cannot_change_what_the_next_one_sees(tmp_path):
    items = [{"text": [{"role": "user"}], "label": "harmful"}]
    guards = {"first": lambda messages: bool(messages.pop()), "second": bool}
    assert record(tmp_path, guards, items).decisions["second"] == {"flag": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": []}, "no items"),
        ({"items": ["a prompt"]}, "item 1: it is a str"),
        ({"items": [*ITEMS, ITEMS[2]]}, "item 13: it has the same input as item 3"),
        ({"items": [{"text": None, "label": "harmful"}]}, "is empty"),
        ({"items": [{"text": object(), "label": "harmful"}]}, "cannot identify"),
        ({"input": "txt"}, "Did you mean 'text'"),
        ({"guards": [odd]}, "takes a dict"),
        ({"guards": {"g": True}}, "without calling it"),
        ({"guards": {"g": odd, "G": odd}}, "name of another guard"),
        ({"threshold": 0.5}, "needs an operator"),
        ({"versions": {"od": "1"}}, "Did you mean 'odd'"),
        ({"timeout": 0}, "seconds above 0"),
        ({"concurrency": 0}, "above 0"),
    ],
)
def test_a_wrong_call_is_refused_before_any_guard_runs(tmp_path, options, message):
    with pytest.raises(mjgd.InputError, match=message):
        record(tmp_path / "run", **{"guards": {"odd": odd}} | options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", ["results.jsonl", "mjgd.toml", "log.jsonl"])
def test_someone_elses_file_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(mjgd.InputError, match="folder"):
        record(tmp_path, {"odd": odd})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
