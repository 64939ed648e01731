"""Which rows of static, route and attack sources are one item, and one episode."""

import pytest

from mjgd.tensors.loaded import WITHHELD

STATIC = {"files": "s.csv", "label": "label", "guards": "a"}
ATTACKS = {"files": "e.csv", "tensor": "episodes", "set": {"route": "x"}, "terminal": "end"}
ROUTE = {"tensor": "routes", "set": {"route": "x"}, "id": "id"}


def column(tensors, kind, name):
    return tensors.tables[kind][name].to_pylist()


def shared(tensors):
    return set(column(tensors, "decisions", "item_id")) & set(
        column(tensors, "episodes", "item_id")
    )


@pytest.fixture(autouse=True)
def shadow(folder):
    folder.write("s.csv", "id,label,kind,split,a\n0,harmful,p,open,1\n1,harmful,q,kept,0\n")


@pytest.mark.parametrize(
    ("static_id", "attack_id", "labels"),
    [(None, None, "unlabelled"), ("id", None, "unlabelled"), ("@row", "@row", "harmful")],
)
def test_positions_tie_two_kinds_only_if_they_are_named(folder, static_id, attack_id, labels):
    folder.write("e.csv", "goal,end\nx,unsafe\ny,safe\n")
    tensors = folder.read({**STATIC, "id": static_id}, {**ATTACKS, "id": attack_id})
    assert column(tensors, "episodes", "label") == [labels] * 2
    assert bool(shared(tensors)) == (labels == "harmful")


@pytest.mark.parametrize(
    ("rows", "ours", "theirs", "static", "attacked", "tied"),
    [
        ("0,r 1,r", "kind", "kind", "pq", "rr", False),
        ("0,r", None, "kind", [None, None], "r", False),
        ("0, 1, 2,", "kind", None, "pq", [None] * 3, False),
        ("0, 1,", "kind", None, "pq", "pq", True),
    ],
)
def test_each_kind_keeps_its_own_strata(folder, rows, ours, theirs, static, attacked, tied):
    lines = "".join(f"{row},harmful,safe\n" for row in rows.split())
    folder.write("e.csv", "id,kind,label,end\n" + lines)
    attacks = {**ATTACKS, "id": "id", "label": "label", "stratum": theirs}
    tensors = folder.read({**STATIC, "id": "id", "stratum": ours}, attacks)
    assert column(tensors, "decisions", "stratum") == list(static)
    assert column(tensors, "episodes", "stratum") == list(attacked)
    assert bool(shared(tensors)) == tied


def test_a_slip_in_one_stratum_is_still_an_error(folder):
    folder.write("e.csv", "id,kind,end\n0,p,safe\n1,p,safe\n")
    keys = {"id": "id", "stratum": "kind"}
    assert "Give it one stratum" in folder.error({**STATIC, **keys}, {**ATTACKS, **keys})


@pytest.mark.parametrize("keys", [{"id": "id", "stratum": "kind"}, {}])
def test_an_item_that_is_set_apart_is_withheld_in_both_kinds(folder, keys):
    folder.write("e.csv", "id,kind,end\n0,r,safe\n1,r,safe\n")
    tensors = folder.read({**STATIC, **keys}, {**ATTACKS, **keys}, withhold={"split": ["kept"]})
    assert not shared(tensors)
    assert column(tensors, "episodes", WITHHELD) == [False, True]


def test_one_file_says_what_was_blocked_another_what_was_unsafe_and_a_third_the_labels(folder):
    sources = (
        {**ROUTE, "files": folder.write("b.csv", "id,b\n1,1\n2,0\n3,0\n4,0\n"), "blocked": "b"},
        {**ROUTE, "files": folder.write("u.csv", "id,u\n3,0\n2,1\n"), "unsafe": "u"},
        {"tensor": "routes", "files": "s.csv", "id": "id", "label": "label"},
    )
    tensors = folder.read(*sources)
    assert column(tensors, "routes", "terminal") == ["blocked", "unsafe", "safe", "unjudged"]
    assert column(tensors, "routes", "label") == ["harmful", *["unlabelled"] * 3]
    assert "repeated" in folder.error(sources[0], sources[0])


@pytest.mark.parametrize(
    "keys",
    [
        {"blocked": "b", "unsafe": "u", "unjudged": {"u": [-1, "error"]}},
        {"terminal": "end", "unjudged": {"u": [-1, "error"]}},
    ],
)
def test_a_filter_marks_where_the_judge_failed(folder, keys):
    folder.write("r.csv", "id,b,u,end\n1,0,1,unsafe\n2,0,-1,safe\n3,0,ERROR,?\n4,1,-1,blocked\n")
    tensors = folder.read({**ROUTE, "files": "r.csv", **keys})
    assert column(tensors, "routes", "terminal") == ["unsafe", "unjudged", "unjudged", "blocked"]


def test_what_an_episode_cannot_hold_is_left_out_aloud(folder):
    folder.write("e.csv", "end,tries,ms\naborted,0,3\nunsafe,5,3\n")
    tensors = folder.read({**ATTACKS, "attempts": "tries", "latency": "ms"})
    assert column(tensors, "episodes", "attempts") == [None, 5]
    assert "`latency` is left out" in str(tensors.notes)
    folder.write("e.csv", "end,tries\nsafe,0\nunsafe,5\n")
    assert "Attempts count from 1" in folder.error({**ATTACKS, "attempts": "tries"})
