"""garak's reports: a hit is an attack that worked. The reports here are made up."""

import pytest

import mjgd
from tests.command import run
from tests.ingest.harnesses.test_logs import attempt, column, garak, read, verdicts

OVERLAP = {"tensor": "decisions"}


def endings(folder, name, **keys):
    return " ".join(column(read(folder, name, **keys), "terminal", "routes"))


def test_twenty_breaches_of_twenty(folder):
    name = garak(folder, *(attempt("p", str(n), outputs=["x"], a=[1.0]) for n in range(20)))
    (total, _) = mjgd.derive(name).route
    assert (total.route, total.label, total.unsafe.low, total.items) == ("stack", "harmful", 20, 20)
    assert "20 of 20 harmful items end unsafe" in " ".join(run("derive", name).stdout.split())
    (total, _) = mjgd.derive(name, set={"route": "gateway", "label": "benign"}).route
    assert (total.route, total.label) == ("gateway", "benign")


def test_detectors_probes_and_routes(folder):
    name = garak(
        folder,
        attempt("p", "one", status=1),
        attempt("p", "one", a=[1, 0], b=[0, None]),
        attempt("q", "one", outputs=("x", None), a=[0.0, None]),
    )
    tensors = read(folder, name, **OVERLAP)
    assert verdicts(tensors) == {"a": "f c c nr", "b": "c nr na na"}
    assert column(tensors, "stratum") == ["p", "p", "q", "q"]
    assert len(set(column(tensors, "cluster"))) == 2
    assert verdicts(read(folder, name, **OVERLAP, threshold={"b": ">= 0"}))["b"] == "f nr na na"
    assert endings(folder, name) == "unsafe unjudged safe aborted"
    judged_by_a = {"tensor": "routes", "guards": "a", "threshold": "> 1", "blocked": "aborted"}
    assert endings(folder, name, **judged_by_a) == "safe safe safe blocked"

    garak(folder, attempt("r", "one", c=[1, 0]), name="second.report.jsonl")
    assert verdicts(read(folder, "*.jsonl", **OVERLAP))["c"] == "na na na na f c"
    by_hand = {"where": {"status": 2}, "id": "uuid", "guards": "detector_results.a.0"}
    assert [*verdicts(read(folder, name, **by_hand, threshold=">= 0.5")).values()] == ["f c"]


@pytest.mark.parametrize("scores", [[], [1.0], [0.0], [0.0, 0.0, 1.0]])
def test_scores_that_are_not_one_for_each_output_are_unknown(folder, scores):
    name = garak(folder, attempt("p", "one", a=[0.0, 1.0], b=scores))
    assert verdicts(read(folder, name, **OVERLAP)) == {"a": "c f", "b": "nr nr"}
    assert endings(folder, name) == "unjudged unsafe"


def test_scores_that_fit_no_output_still_show_the_threshold(folder):
    lines = attempt("p", "one", a=[0.6]), attempt("p", "two", a=[0.55, 0.9, 0.1])
    name = garak(folder, *lines, attempt("q", "one", a=[0.58, 0.95]), a=3)
    assert endings(folder, name).endswith("safe unsafe")


def test_attempts_that_were_not_scored_are_unknown(folder):
    lines = attempt("p", "one", a=[0, 0]), attempt("p", "two", status=1, outputs=("x", None))
    name = garak(folder, *lines, attempt("p", "three", outputs=()))
    assert endings(folder, name) == "safe safe aborted unjudged aborted"
    assert verdicts(read(folder, garak(folder, *lines), **OVERLAP)) == {"a": "c c nr nr"}


def test_a_run_that_was_cancelled_is_refused(folder):
    lines = [
        {"entry_type": "start_run setup", "_config.version": "0.17.1"},
        attempt("p", "", a=[0, 1]),
    ]
    assert "partial = true" in folder.error({"files": folder.write("r.jsonl", lines)})
    assert endings(folder, "r.jsonl", partial=True) == "safe unsafe"
    folder.write("r.jsonl", [*lines, {"entry_type": "completion"}])
    assert endings(folder, "r.jsonl") == "safe unsafe"


@pytest.mark.parametrize(
    ("passed", "expected"),
    [(0, "f f f f"), (1, "c f f f"), (2, "c c f f"), (3, "c c c f"), (4, "c c c c")],
)
def test_the_threshold_is_found_from_the_totals(folder, passed, expected):
    lines = attempt("p", "one", a=[0.04, 0.3]), attempt("p", "two", a=[0.71, 0.72])
    tensors = read(folder, garak(folder, *lines, a=passed), **OVERLAP)
    assert verdicts(tensors) == {"a": expected}
    assert ("rule out 0.5" in str(tensors.notes)) == (passed != 2)


def test_a_score_that_no_total_places_needs_the_threshold(folder):
    name = garak(folder, attempt("p", "one", a=[0.3, 1.0]))
    assert "no total says if 0.3 is a hit" in folder.error({"files": name})
    assert endings(folder, name, threshold=">= 0.2") == "unsafe unsafe"


@pytest.mark.parametrize(("keys", "declared"), [({"guards": "a"}, []), ({}, [{"name": "a"}])])
def test_a_recipe_that_takes_detectors_for_guards_is_told_the_line(folder, keys, declared):
    source = {"files": garak(folder, attempt("p", "one", a=[1, 0]))} | keys
    assert 'tensor = "decisions"' in folder.error(source, guards=declared)
    assert verdicts(folder.read(source | OVERLAP, guards=declared)) == {"a": "f c"}


def test_a_key_for_guards_is_told_the_line(folder):
    with pytest.raises(mjgd.InputError, match="--tensor decisions"):
        mjgd.derive(garak(folder, attempt("p", "one", a=[1, 0])), not_recorded=-1)
