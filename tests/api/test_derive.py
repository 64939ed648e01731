import csv

import pandas as pd
import polars as pl
import pyarrow.csv
import pytest

import mjgd
from tests.command import run, run_json
from tests.packets import BELLS, EXAMPLE, FIXTURES

RESULTS = EXAMPLE.parent / "results.csv"
GUARDS = ["keywords", "classifier", "judge"]


def test_bells_gives_its_published_counts():
    harmful, benign, _ = run_json("derive", BELLS)["static"]
    assert [count["low"] for count in harmful["flagged"].values()] == [52, 5, 25, 70, 0]
    assert (harmful["items"], harmful["all_miss"]) == (82, {"low": 9, "high": 9})
    assert harmful["marginal_only"] == {"all_miss": {"low": 0, "high": 12}}
    assert harmful["independence"]["all_miss"] == pytest.approx(82 * (30 * 77 * 57 * 12) / 82**4)
    assert (benign["items"], benign["union"]["low"]) == (50, 19)


def test_the_text_leads_with_the_headline_and_the_burden():
    text = run("derive", BELLS).stdout
    lines = text.splitlines()
    assert (
        lines[1] == "Gets through: 11.0%, at most 18.4% (9 of 82 harmful items pass all 5 guards)"
    )
    assert "19 of 50 benign items are flagged" in lines[4]
    assert "misses stay 9, and benign flags fall from 19 to 14" in " ".join(text.split())
    assert max(map(len, lines)) <= 80 and "\x1b" not in text


def test_long_and_hostile_names_stay_text_within_80_columns(tmp_path):
    names = ["[bold]x[/bold]:smile:", "\x1b[31mred\x07", "w" * 150]
    with (tmp_path / "r.csv").open("w", newline="") as file:
        csv.writer(file).writerows([names, [1, 0, ""]])
    text = run("derive", tmp_path / "r.csv", "--guards", ",".join(names)).stdout
    assert names[0] in text and r"\x1b[31mred\x07" in text
    assert "\x1b" not in text and max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("read", [str, pyarrow.csv.read_csv, pd.read_csv, pl.read_csv])
def test_files_tables_and_frames_give_the_same_counts(read):
    with RESULTS.open() as file:
        rows = [row for row in csv.DictReader(file) if row["label"] == "harmful"]
    missed = sum(all(row[guard] == "0" for guard in GUARDS) for row in rows)
    harmful = mjgd.derive(read(RESULTS), label="label", guards=GUARDS).of("harmful")
    assert (harmful.items, harmful.all_miss) == (len(rows), mjgd.Range(missed, missed))


def test_an_invalid_packet_gives_no_counts():
    packet = FIXTURES / "parallel" / "wrong-union"
    assert run("derive", packet, exit_code=1).stdout == ""
    with pytest.raises(mjgd.InvalidPacketError) as raised:
        mjgd.derive(packet)
    assert raised.value.validation.verdict == "invalid"


def test_mapping_flags_are_refused_beside_a_recipe():
    assert "`guards`" in run("derive", EXAMPLE, "--guards", "judge", exit_code=2).stderr
