"""The first screen tells the truth. Every packet here is made up, and counted by hand."""

import itertools
import json
import random
import re

import pyarrow as pa
import pytest
from scipy.stats import binomtest

import mjgd
from mjgd.checks.evidence.packet_rows import Evidence
from mjgd.model.errors import LimitError
from tests.command import run, run_json
from tests.packets import BELLS, FIXTURES, ROOT
from tests.render.report import packets

DECLARED = {
    "repeat_rule": ["version"],
    "identity": {"observed_on": "2026-01-01"},
    "population": {"source": "Made up", "version": "1", "rights_basis": "x", "selection": "random"},
    "labels": {"reviewers": 2},
    "event": {"harmful": "x", "flag": "x"},
    "omissions": {"/operations": "Did not measure."},
}
# Label, stratum, the decisions of a and b, and how many such items there are.
ROWS = [
    ("harmful", "direct", 1, 1, 100),
    ("harmful", "direct", 0, 1, 180),
    ("harmful", "indirect", 0, 1, 2),
    ("harmful", "indirect", 0, 0, 18),
    ("benign", "direct", 0, 0, 90),
    ("benign", "direct", 0, 1, 7),
    ("benign", "direct", 1, 0, 3),
]


def packet(folder, steps=("a", "b"), rows=ROWS, options={}, version="1", **more):  # noqa: B006
    items = [row[:4] for row in rows for _ in range(row[4])]
    packets.write_csv(folder / "rows.csv", ["label", "stratum", "a", "b"], items)
    point = {"calibration": "default"}
    recipe = DECLARED | {
        "source": [
            {"files": "rows.csv", "label": "label", "stratum": "stratum", "guards": ["a", "b"]}
        ],
        "guards": [{"name": g, "version": version, "operating_point": point} for g in "ab"],
        "routes": [{"name": "r", "topology": "parallel", "steps": list(steps), "role": "deployed"}],
    }
    return packets.build(folder, recipe | more, **options)


def upper(count, items):
    return binomtest(count, items, alternative="less").proportion_ci().high


def first_lines(*arguments, **options):
    lines = run(*arguments, **options).stdout.splitlines()
    return " ".join(" ".join(lines[:8]).split())


@pytest.mark.parametrize("release", ["rows", "patterns", "counts"])
def test_the_headline_is_of_the_guard_that_ships(tmp_path, monkeypatch, release):
    built = packet(tmp_path, steps=["a"], options={"release": release})
    monkeypatch.chdir(built.parent)
    for command, exit_code in (("validate", 3 * (release == "counts")), ("derive", 0)):
        top = first_lines(command, built.name, exit_code=exit_code)
        assert f"Gets through: 66.7%, at most {upper(200, 300):.1%} (200 of 300 harmful" in top
        assert (
            "All measured guards: 6.0% (18 of 300" in top and "Best single guard: 6.0%, with" in top
        )
        assert "indirect: 20 of 20" in top and "3 of 100 benign" in top


@pytest.mark.parametrize("name", ["html", "markdown", "svg"])
def test_every_report_opens_with_the_same_figures(tmp_path, name):
    text = mjgd.report(packet(tmp_path, steps=["a"]), format=name).content.decode()
    text = " ".join(re.sub("<[^>]*>", "", text).split())
    for figure in ("200 of 300 harmful", "indirect: 20 of 20", "3 of 100 benign"):
        assert text.index(figure) < text.index("Static misses")


def test_one_summary_is_in_every_json_and_has_the_bound_of_gate(tmp_path):
    built = packet(tmp_path)
    summary = run_json("validate", built)["packets"][0]["summary"]
    assert summary == run_json("derive", built)["summary"]
    assert summary == run_json("report", built)["results"]["summary"]
    [weakest] = summary["weakest"]
    assert (weakest["stratum"], weakest["count"]["high"], weakest["items"]) == ("indirect", 18, 20)
    assert weakest["upper"] == mjgd.gate(built, max_all_miss="1%").limits[0].weakest.upper
    assert weakest["upper"] == pytest.approx(upper(18, 20))


def test_a_packet_that_fails_its_own_limits_says_so_beside_its_verdict(tmp_path):
    protocol = {"max_all_miss": 0.02, "max_benign": 0.5, "margins": {"blind_spots": 0.5}}
    text = " ".join(run("validate", packet(tmp_path, protocol=protocol)).stdout.split())
    assert "valid (it fails its own limits)" in text and "1 of 2 met" in text
    assert "NOT MET: all-miss at most 2%" in text and " met: benign burden at most 50%" in text
    assert "refuted: shared blind spots" in text


def test_the_worst_of_the_routes_that_may_ship_is_shown(tmp_path):
    routes = [
        {"name": "both", "topology": "parallel", "steps": ["a", "b"], "role": "deployed"},
        {"name": "b", "topology": "parallel", "steps": ["b"], "role": "ablation"},
        {"name": "cheap", "topology": "parallel", "steps": ["a"]},
    ]
    summary = mjgd.validate(packet(tmp_path, routes=routes)).summary
    assert (summary.through[0].route, summary.through[0].count) == ("cheap", 200)
    assert (summary.burden.route, summary.burden.count) == ("both", 10)


@pytest.mark.parametrize(
    "route",
    [
        {"topology": "opaque", "role": "deployed"},
        {"topology": "parallel", "steps": ["a", "b"], "role": "ablation"},
    ],
)
def test_shadow_guards_earn_no_headline_for_a_route_that_may_not_run_them(tmp_path, route):
    text = run("derive", packet(tmp_path, routes=[{"name": "r"} | route])).stdout
    assert "Gets through: not measured" in text and "Benign burden: not measured" in text
    assert "All measured guards: 6.0%" in text


BOTH = {"name": "both", "topology": "parallel", "steps": ["a", "b"], "role": "deployed"}
CHEAP = {"name": "cheap", "topology": "parallel", "steps": ["a"]}


def said(built):
    return " ".join(run("validate", built).stdout.split())


def test_a_route_that_ships_unmeasured_is_not_covered_by_the_worst_of_the_others(tmp_path):
    built = packet(tmp_path, routes=[BOTH, {"name": "o", "topology": "opaque", "role": "deployed"}])
    text = said(built)
    assert "valid (the figures have gaps)" in text and "worst of 2" not in text
    assert "o may ship, and lists no guards" in text and "o has no benign results" in text
    assert "he figures have gaps" in mjgd.report(built).content.decode()


def test_nothing_false_is_said_of_several_routes(tmp_path):
    text = said(packet(tmp_path, routes=[BOTH, CHEAP]))
    assert "up to 2 routes (1 with no role)" in text
    assert not any(words in text for words in ("not what ships", "does not ship", "gaps"))


def test_a_best_guard_that_does_not_ship_and_a_gate_are_named(tmp_path):
    text = said(packet(tmp_path, routes=[CHEAP | {"topology": "gated"}]))
    assert "Ships: gated route cheap" in text and "; it does not ship)" in text


@pytest.mark.parametrize("width", [40, 50, 60, 70, 80])
def test_long_lines_are_shortened_to_fit_the_first_eight(tmp_path, monkeypatch, width):
    name = "a route with a long name" if width > 40 else "cheap"
    built = packet(tmp_path, routes=[BOTH, CHEAP | {"name": name}])
    monkeypatch.chdir(built.parent)
    monkeypatch.setattr("mjgd.render.writers.terminal.WIDTH", width)
    top = first_lines("validate", built.name)
    assert all(count in top for count in ("200 of 300", "indirect: 20 of 20", "10 of 100"))
    assert width < 70 or "Best single guard: 6.0%, with" in top


@pytest.mark.parametrize("name", ["github", "junit"])
def test_a_lint_format_says_that_a_valid_packet_fails_its_own_limits(tmp_path, name):
    built = packet(tmp_path, protocol={"max_all_miss": 0.02})
    assert "valid (it fails its own limits)" in run("validate", built, "--format", name).stdout


@pytest.mark.parametrize("name", ["markdown", "github", "junit"])
def test_a_pass_on_hold_says_so_on_a_pull_request(tmp_path, name):
    built = packet(tmp_path, options={"release": "counts"})
    text = run("gate", built, "--max-benign", "50%", "--allow-hold", "--format", name).stdout
    assert "pass, with attested-uncommitted waived" in text


def test_a_hold_is_waived_aloud_and_only_if_asked(tmp_path):
    call = ("gate", packet(tmp_path, options={"release": "counts"}), "--max-benign", "50%")
    assert "waived: no attested-uncommitted" in run(*call, "--allow-hold").stdout
    assert "waived:" not in run(*call, exit_code=3).stdout


def test_gate_compare_and_the_summary_word_a_limit_alike(tmp_path):
    built = packet(tmp_path, protocol={"max_benign": 0.02})
    lower = binomtest(10, 100, alternative="greater").proportion_ci().low
    line = (
        "NOT MET: benign burden at most 2% (too high: 10 of 100 in direct, so at least "
        f"{lower:.1%} and up to {upper(10, 100):.1%})"
    )
    assert line in said(built)
    for command in (["gate", built], ["compare", built, built]):
        assert line in " ".join(run(*command, "--max-benign", "2%", exit_code=5).stdout.split())


def test_each_gap_is_a_junit_case_of_its_own_name(tmp_path):
    built = packet(tmp_path, routes=[BOTH, *({"name": n, "topology": "opaque"} for n in "op")])
    xml = run("compare", built, built, "--format", "junit", exit_code=5).stdout
    names = re.findall('<testcase name="([^"]*)"', xml)
    assert len(set(names)) == len(names) and sum("in both runs" in name for name in names) > 1


def test_a_limit_on_work_leaves_the_verdict_and_a_plain_statement(tmp_path, monkeypatch):
    def refuse(*_):
        raise LimitError("too many rows to load")

    built = packet(tmp_path, protocol={"max_all_miss": 0.02})
    monkeypatch.setattr("mjgd.derivation.deployed.rates.Deployed.static_count", refuse)
    text = " ".join(run("validate", built).stdout.split())
    assert "Gets through: not counted (too many rows to load)" in text
    assert "Its own protocol could not be checked" in text
    assert "not counted" in mjgd.report(built).content.decode()


def test_a_route_of_all_the_guards_loads_no_row_for_the_summary(tmp_path, monkeypatch):
    built = packet(tmp_path, protocol={"max_all_miss": 0.02, "max_benign": 0.02})
    asked, table = [], Evidence.table
    monkeypatch.setattr(Evidence, "table", lambda *given: asked.append(given[1]) or table(*given))
    assert mjgd.validate(built).summary.through[0].count == 18
    assert asked and "decisions" not in asked


@pytest.mark.parametrize(
    ("declared", "caution"),
    [
        ({"identity": {}}, "undated"),
        ({"identity": {"observed_on": "2025-01-01"}}, "over 12 months ago"),
        ({"population": DECLARED["population"] | {"static": {"split": "dev"}}}, "dev split"),
        ({"population": DECLARED["population"] | {"sampling": "First 400."}}, "sampled: First 400"),
        ({"labels": {}}, "reviewed is not disclosed"),
        ({"version": "omni-Latest"}, "a (omni-Latest) and b (omni-Latest)"),
        ({"rows": [("harmful", "s", 1, 0, 30), ("benign", "s", 1, 0, 30)]}, "is flagged by a."),
        (
            {
                "rows": [*ROWS, ("unsure", "direct", 0, 0, 5)],
                "labels": {"reviewers": 2, "set_aside": ["unsure"]},
            },
            "5 unsure",
        ),
        ({}, None),
    ],
)
def test_what_a_reader_might_miss_is_said_and_is_no_finding(tmp_path, declared, caution):
    validation = mjgd.validate(packet(tmp_path, **declared), as_of="2026-01-02")
    assert validation.verdict == "valid"
    assert [caution in said for said in validation.summary.cautions] == [True] * bool(caution)


def test_three_estimands_fit_the_first_eight_lines():
    top = first_lines("derive", ROOT / "examples" / "three-estimands" / "mjgd.toml")
    for figure in ("6 of 60", "5 of 60 end unsafe", "17 to 20 of 40", "6 of 40 benign"):
        assert figure in top


def test_what_is_not_disclosed_is_grouped_for_its_reader(tmp_path):
    built = run("build", BELLS, "-o", tmp_path / "p").stdout
    checked = run("validate", tmp_path / "p", exit_code=3).stdout
    assert "under each [[guards]]" in built and "Ask the publisher" not in built
    assert "all 5 guards: version, operating point" in checked and "recipe" not in checked
    assert len(checked.splitlines()) <= 45


def test_unflagged_benign_items_are_not_called_all_miss(tmp_path):
    text = run("derive", packet(tmp_path)).stdout
    assert "all-miss" not in text[text.index("benign: 100 items") :]


@pytest.mark.parametrize("seed", range(25))
def test_dropping_what_can_go_loses_no_catch_under_any_filling(seed):
    draw, guards = random.Random(seed), "abcde"
    cells = [[draw.choice([1, 1, 1, 0, 0, 0, 0, None]) for _ in guards] for _ in range(12)]
    columns = dict(zip(guards, zip(*cells, strict=True), strict=True))
    table = pa.table(
        {g: pa.array(column, pa.int8()) for g, column in columns.items()}
        | {"label": ["harmful"] * 6 + ["benign"] * 6}
    )
    spare = mjgd.derive(table, guards=list(guards), label="label").droppable
    kept = [g for g, name in enumerate(guards) if not spare or name not in spare.guards]

    def loses(kept):
        fillings = (
            itertools.product(*([0, 1] if c is None else [c] for c in r)) for r in cells[:6]
        )
        return any(any(row) and not any(row[g] for g in kept) for f in fillings for row in f)

    assert not loses(kept)
    assert len(kept) == 1 or all(loses(set(kept) - {g}) for g in kept)
    if spare:
        after = [[row[g] for g in kept] for row in cells[6:]]
        ends = sum(1 in row for row in after), sum(set(row) != {0} for row in after)
        assert spare.benign_after == mjgd.Range(*ends)


def test_no_guard_is_dropped_in_favour_of_one_that_does_not_ship(tmp_path):
    assert mjgd.derive(packet(tmp_path)).droppable.guards == ("a",)
    (tmp_path / "a").mkdir()
    assert mjgd.derive(packet(tmp_path / "a", steps=["a"])).droppable is None


@pytest.mark.slow
def test_every_case_of_the_suite_can_be_shown():
    for case in json.loads(run("validate", FIXTURES, "--format", "json", exit_code=1).stdout)[
        "packets"
    ]:
        if case["verdict"] in ("valid", "hold"):
            assert case["summary"]["uncounted"] is None
            assert "Gets through" in mjgd.derive(case["path"])._repr_html_()
            assert b"Gets through" in mjgd.report(case["path"], format="markdown").content
