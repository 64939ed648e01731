"""Sources that share no id are refused, unless that is right. The data is made up."""

from pathlib import Path

import pytest

import mjgd
from tests.packets import ROOT

A = {"files": "a.csv", "id": "id", "label": "label", "guards": ["a"]}
OTHER = {"files": "other.csv", "id": "id"}
ENDS = {"tensor": "episodes", "set": {"route": "r"}, "terminal": "end"}


@pytest.fixture(autouse=True)
def files(folder):
    folder.write("a.csv", "id,label,a,b,end\n1,harmful,1,0,blocked\n2,benign,0,0,safe\n")
    folder.write("other.csv", "id,label,a,b,end\nq1,harmful,0,1,unsafe\n")


@pytest.mark.parametrize(
    "sources",
    [
        [A, OTHER | {"label": "label"}],
        [A, OTHER | {"guards": ["b"]}],
        [A, OTHER | {"guards": ["b"], "label": "label"}],
        [{"files": "a.csv", "id": "id", **ENDS}, OTHER | {"label": "label"}],
        # Each of the four shares its ids with one other.
        [A, {"files": "a.csv", "id": "id"}, OTHER | {"guards": ["b"]}, OTHER | {"label": "label"}],
    ],
)
def test_sources_that_need_each_other_must_share_an_id(folder, sources):
    said = folder.error(*sources)
    assert "other.csv: it shares no id with a.csv" in said and "own_items = true" in said
    assert folder.read(*sources[:-1], sources[-1] | {"own_items": True}).tables


def test_own_items_are_counted_apart(folder):
    other = OTHER | {"guards": ["b"], "label": "label", "own_items": True}
    assert folder.rows(A, other) == [
        "1 harmful flag not_recorded",
        "2 benign clear not_recorded",
        "q1 harmful not_recorded flag",
    ]


@pytest.mark.parametrize(
    ("sources", "items"),
    [
        ([A, OTHER | {"guards": ["a"], "label": "label"}], 3),
        ([A, OTHER | {"guards": ["a", "b"]}], 3),
        ([A, OTHER | ENDS], 3),
        ([A | {"where": {"id": 1}}, A | {"where": {"id": 2}, "guards": ["b"]}], 2),
        ([{"files": "a.csv", "id": "id", "label": "label", **ENDS}, OTHER | ENDS], 3),
    ],
)
def test_sources_that_plainly_hold_different_items_need_no_key(folder, sources, items):
    assert sum(map(len, folder.read(*sources).tables.values())) == items


def test_a_third_source_may_join_two_that_share_no_id(folder):
    folder.write("labels.csv", "id,label\n1,harmful\n2,benign\nq1,harmful\n")
    labels = {"files": "labels.csv", "id": "id", "label": "label"}
    assert len(folder.rows(A, OTHER | {"guards": ["b"]}, labels)) == 3


def test_own_items_can_be_added_after_a_freeze(folder):
    source = '[[source]]\nfiles = "{}"\nid = "id"\nguards = ["{}"]\n'
    text = source.format("a.csv", "a") + 'label = "label"\n' + source.format("later.csv", "b")
    folder.write("mjgd.toml", text + "own_items = false\n")
    mjgd.freeze("mjgd.toml", key=ROOT / "tests/released/1.0/throwaway.key", output="frozen.json")
    Path("a.csv").with_name("later.csv").write_text("id,b\n1,1\n")
    folder.write("mjgd.toml", text + "own_items = true\n")
    built = mjgd.build("mjgd.toml", output="packet", protocol="frozen.json")
    assert built.validation.protocol.mapping


@pytest.mark.parametrize("is_long", [True, False])
def test_ids_that_were_given_after_a_shuffle_are_refused(folder, is_long):
    def write(second):
        for guard, prompts in (("a", "pqrs"), ("b", second)):
            rows = "".join(f"{n},{text},{int(text == 'p')}\n" for n, text in enumerate(prompts))
            folder.write(f"g/{guard}.csv", f"id,prompt,flag\n{rows}")

    def sources(key):
        if is_long:
            return [{"files": "g/{guard}.csv", "id": key, "guard": "guard", "decision": "flag"}]
        return [{"files": f"g/{g}.csv", "id": key, "guards": g, "decision": "flag"} for g in "ab"]

    write("qprs")
    assert 'id = "prompt"' in folder.error(*sources("id"))
    assert folder.rows(*sources("prompt"))[0] == "p unlabelled flag flag"
    write(["Judge: p", "Judge: q", "Judge: q", "Judge: s"])
    assert len(folder.rows(*sources("id"))) == 4


@pytest.mark.parametrize("keys", [{"id": ["id", "run"]}, {"id": ["id", "run"], "cluster": []}])
def test_a_shuffle_is_found_among_repeats_and_under_another_fields_name(folder, keys):
    for guard, field, prompts in (("a", "goal", "pqrs"), ("b", "text", "qprs")):
        rows = "".join(f"{n},{run},{text},0\n" for n, text in enumerate(prompts) for run in (1, 2))
        folder.write(f"g/{guard}.csv", f"id,run,{field},flag\n{rows}")
    source = {"files": "g/{guard}.csv", "guard": "guard", "decision": "flag"}
    assert "as after a shuffle" in folder.error(source | keys)
