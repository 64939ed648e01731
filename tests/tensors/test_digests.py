"""Item digests and numbers, against the specification's steps in plain Python."""

import hashlib
import json
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mjgd
from mjgd.tensors import digests, numbering
from mjgd.tensors.digests import digest_of, digests_by, digests_of
from mjgd.tensors.numbering import numbered_by_id
from tests.tensors.test_order import SHAPES

COLUMNS = ("item_id", "label", "stratum", "cluster")


def expected_digest(rows, width=None):
    """Rows are distinct and sorted by all of their values, and the first `width` are hashed."""
    ordered = sorted(set(rows), key=lambda row: [(v is None, (v or "").encode()) for v in row])
    values = ((value or "").encode() for row in ordered for value in row[:width])
    return hashlib.sha256(b"".join(b"%d:%b," % (len(v), v) for v in values)).hexdigest()


def made_up(shape, size, seed=0):
    random = Random(f"{shape} {seed}")
    return [
        (
            "k" + SHAPES[shape](random),
            random.choice(["harmful", "benign"]),
            random.choice(["web", "c\xf4te", None]),
            str(random.randrange(size)),
        )
        for _ in range(size)
    ]


def table_of(rows, *, encoded=False):
    columns = [pa.array([row[at] for row in rows], pa.string()) for at in range(len(COLUMNS))]
    rest = [column.dictionary_encode() if encoded else column for column in columns[1:]]
    return pa.table([columns[0], *rest], names=COLUMNS)


@pytest.mark.parametrize("encoded", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_digests_are_of_the_distinct_rows_in_order(shape, encoded, monkeypatch):
    monkeypatch.setattr(digests, "BATCH_ROWS", 700)
    for size in (0, 1, 2000):
        rows = made_up(shape, size)
        table, items = table_of(rows, encoded=encoded), [row[:3] for row in rows]
        assert digests_of(table) == (expected_digest(items, 2), expected_digest(items))
        assert digest_of(table, COLUMNS) == expected_digest(rows)
        labels = sorted({item[1] for item in items})
        parts = {label: [item for item in items if item[1] == label] for label in labels}
        assert list(digests_by(table, ["label"])) == [
            ({"label": label}, len({item[0] for item in own}), expected_digest(own, 2))
            for label, own in parts.items()
        ]


@pytest.mark.parametrize("kinds", [("routes",), ("decisions", "routes", "episodes")])
@pytest.mark.parametrize("shape", SHAPES)
def test_numbers_follow_the_sorted_ids_of_each_kind_in_turn(shape, kinds):
    rows, number = {kind: made_up(shape, 1500, kind) for kind in kinds}, {}
    for own in rows.values():
        for item in sorted({row[0] for row in own}, key=str.encode):
            number.setdefault(item, f"i{len(number) + 1:09}")
    found = numbered_by_id({kind: table_of(rows[kind]) for kind in reversed(kinds)})
    for kind, own in rows.items():
        assert found[kind].equals(table_of([(number[row[0]], *row[1:]) for row in own]))


@pytest.mark.parametrize("shape", ["hex", "numbers", "paths", "not ascii"])
def test_a_built_packet_has_those_digests_and_rows(shape, tmp_path):
    items = {row[0]: (*row[:2], row[2] or "mail", row[1] + row[3]) for row in made_up(shape, 3000)}
    rows, random = list(items.values()), Random(1)
    scores = {item: random.random() for item in items}
    source = table_of(rows).append_column("a", pa.array(scores.values()))
    pq.write_table(source, tmp_path / "results.parquet", row_group_size=500)
    (tmp_path / "mjgd.toml").write_text(
        '[[source]]\nfiles = "results.parquet"\nid = "item_id"\nlabel = "label"\n'
        'stratum = "stratum"\ncluster = "cluster"\nguards = ["a"]\nthreshold = ">= 0.5"\n'
    )
    mjgd.build(tmp_path / "mjgd.toml", output=tmp_path / "packet", publish_scores=True)
    population = json.loads((tmp_path / "packet/disclosure.json").read_text())["population"]
    assert population["digest"] == expected_digest([row[:3] for row in rows], 2)
    assert population["static"]["digest"] == expected_digest([row[:3] for row in rows])
    found = pq.read_table(tmp_path / "packet/tensors/decisions.parquet").to_pylist()
    assert [row["item_id"] for row in found] == [f"i{n:09}" for n in range(1, len(items) + 1)]
    by_score, clusters = {row["a__score"]: row for row in found}, set()
    for item, label, stratum, cluster in rows:
        row = by_score[scores[item]]
        assert (row["label"], row["stratum"]) == (label, stratum)
        assert row["a__decision"] == ("flag" if scores[item] >= 0.5 else "clear")
        clusters.add((cluster, row["cluster"]))
    assert {len(set(side)) for side in zip(*clusters, strict=True)} == {len(clusters)}


@pytest.mark.parametrize("kind", [np.int32, np.int64])
@pytest.mark.parametrize("most", [10**5, 10**9 - 1, 10**9, 2**31 - 1])
def test_numbers_of_every_size_have_nine_digits_or_more(most, kind):
    counted = [1, 9999, 10_000, most, *Random(most).sample(range(1, most), 500)]
    names = numbering._names("cluster", np.array(counted, kind) - 1)
    assert names.to_pylist() == ["c" + str(number).zfill(9) for number in counted]
