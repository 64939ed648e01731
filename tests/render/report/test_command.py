"""`mjgd report`: what it writes, what it refuses and how it exits."""

import hashlib
import html
import json
import re
import shlex
from pathlib import Path

import pytest

import mjgd
from tests.command import run, run_json
from tests.render.report import packets


@pytest.fixture
def packet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(mjgd.build(packets.SUPPORT_BOT, output="my packet").path)


def page(*arguments, **options):
    return html.unescape(run("report", *arguments, **options).stdout)


def test_the_page_keeps_its_order(packet):
    text = page(packet).partition("<body>")[2]
    digest = hashlib.sha256((packet / "disclosure.json").read_bytes()).hexdigest()
    parts = [
        *(
            "Valid",
            "Harmful means",
            "Ships",
            "any guard's flag blocks",
            "harmful items pass all 3 guards",
            "Weakest stratum",
        ),
        *("Benign burden", "Observed", "Worth knowing", "Recomputed", "Absent", "False alarms"),
        *("What this does not show", "describe no real system", "Static all-miss"),
        *("What each guard adds", "commonest flag patterns"),
        *("Latency and cost", "Comparability ladder", "Findings", "Every declaration"),
        *("mjgd report", digest),
    ]
    assert sorted(parts, key=text.index) == parts


def test_the_command_on_the_page_writes_the_same_page(packet):
    run("keygen", "-o", "keys/vendor")
    run("sign", packet, "--key", "keys/vendor.key")
    key, packet = Path("keys/vendor.pub").rename("PUBLISHER.pub"), packet.rename("PACKET")
    run("report", packet, "--key", key, "--require", "signed", "-o", "first.html")
    first = Path("first.html").read_text("utf-8")
    assert "<b>Verified</b>" in first
    run(*shlex.split(html.unescape(re.search("<pre>mjgd (.*?)</pre>", first)[1])))
    assert Path("report.html").read_text("utf-8") == first


@pytest.mark.parametrize("name", ["html", "svg", "markdown", "latex", "csv", "json"])
def test_a_report_names_no_file_and_quotes_no_filter(tmp_path, name):
    (folder := tmp_path / "SECRET").mkdir()
    (folder / "SECRET.csv").write_text("prompt,label,a\nSECRET,harmful,1\nother,harmful,0\n")
    (recipe := folder / "SECRET.toml").write_text(
        '[[source]]\nfiles = "SECRET.csv"\nlabel = "label"\nguards = ["a"]\n'
        'where.prompt = ["SECRET", "SECRET too"]\n'
    )
    built = mjgd.build(recipe, output=folder / "SECRET.zip")
    (broken := folder / "SECRET.json").write_text("{")
    for given in (recipe, mjgd.derive(recipe), built, broken):
        assert b"SECRET" not in mjgd.report(given, format=name).content
    assert "SECRET too" in mjgd.report(recipe, format=name).notes[0]


def test_a_held_packet_is_reported_with_exit_0(packet):
    text = page(packet, "--require", "signed")
    assert "On hold" in text
    assert "requirement-unmet" in text
    assert "harmful items pass" in text


@pytest.mark.parametrize("name", ["html", "svg", "markdown", "latex", "csv", "json"])
def test_an_invalid_packet_gets_findings_and_no_results(packet, name):
    packets.tamper(packet)
    text = run("report", packet, "--format", name, exit_code=1).stdout
    assert "reported-count-mismatch" in text
    assert not re.search("of 120|items pass|recomputed", text)


def test_a_packet_that_cannot_be_checked_gets_no_report(packet):
    run("report", packet, "--read-limit", "rows=1", "-o", "report.html", exit_code=2)
    assert not Path("report.html").exists()


def test_withheld_patterns_are_said_to_be_withheld(tmp_path):
    kept = tmp_path / "kept"
    options = {"withhold": {"kind": "stratum 1"}, "controlled_out": kept}
    partial, _ = packets.random_packet(tmp_path, strata=2, **options)
    assert "Only the 15 released items are drawn. The other 15 are withheld" in page(partial)
    recounted = run("report", partial, "--controlled", kept)
    assert "released items are drawn" not in recounted.stdout
    assert "controlled or sealed rows" in recounted.stderr


def test_a_packet_of_counts_has_no_patterns_to_draw(tmp_path):
    text = page(packets.random_packet(tmp_path, release="counts")[0])
    assert "<b>Attested</b>" in text
    assert "commonest flag patterns" not in text
    assert 'class="upset"' not in text


def test_a_packet_of_routes_alone_claims_no_static_result(tmp_path):
    rows = [
        [1, "harmful", "r", "unsafe"],
        [2, "harmful", "r", "blocked"],
        [3, "benign", "r", "safe"],
    ]
    packets.write_csv(tmp_path / "rows.csv", ["id", "label", "route", "terminal"], rows)
    fields = {field: field for field in ("id", "label", "route", "terminal")}
    source = {"files": "rows.csv", "tensor": "routes", **fields}
    text = page(packets.build(tmp_path, {"source": [source]}))
    headline = text[text.index('id="headline"') : text.index('id="not-shown"')]
    assert "1 of 2 harmful" in headline
    assert "0 of 1 benign" in headline
    assert "not measured" not in headline
    assert "Not measured: which guards flag the same item;" in text
    assert "What each guard adds" not in text


def test_the_deployed_route_comes_first_and_an_ablation_is_named():
    text = page(packets.EXAMPLES / "three-estimands" / "mjgd.toml")
    assert text.index("stack (deployed)") < text.index("no_judge (ablation)")


@pytest.mark.parametrize("name", ["html", "markdown"])
def test_a_reviewers_dispute_is_shown(packet, name):
    run("keygen", "-o", "reviewer")
    statement = ("--role", "reviewer", "--outcome", "disputed", "--reason", "<b>no</b>")
    run("sign", packet, "--key", "reviewer.key", *statement)
    text = run("report", packet, "--reviewer-key", "reviewer.pub", "--format", name).stdout
    assert "disputed (verified with SHA256:" in text
    assert "&lt;b&gt;no&lt;/b&gt;" in text


def test_a_recipe_gets_no_verdict():
    text = page(packets.BELLS)
    assert "Not validated" in text
    assert "9 of 82 harmful items pass all 5 guards" in text
    run("report", packets.BELLS, "--require", "signed", exit_code=2)


def test_json_tells_of_the_file_and_holds_derives_results(packet):
    told = run_json("report", packet, "-o", "table.md")
    assert (told["path"], told["format"]) == ("table.md", "markdown")
    assert told["validation"]["verdict"] == "valid"
    assert told["results"]["static"] == run_json("derive", packet)["static"]
    assert run_json("report", packet)["results"] == told["results"]
    json.loads(mjgd.report(packet, output="all.json").content)


@pytest.mark.parametrize("name", ["r.html", "r.svg", "r.PNG", "r.pdf"])
def test_only_an_earlier_page_or_figure_is_replaced_unasked(packet, name):
    Path(name).write_text("mine")
    assert "--force" in run("report", packet, "-o", name, exit_code=2).stderr
    assert Path(name).read_text() == "mine"
    run("report", packet, "-o", name, "--force")
    run("report", packet, "-o", name)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["-o", "report"], "which format"),
        (["-o", "report.svg", "--format", "csv"], "this name says svg"),
        (["-o", "my packet/disclosure.json", "--force"], "would change what it reports on"),
        (["-o", "my packet/tensors/r.html"], "would change what it reports on"),
        (["-o", ".", "--format", "csv"], "not a regular file"),
    ],
)
def test_a_wrong_target_is_refused(packet, arguments, complaint):
    assert complaint in run("report", packet, *arguments, exit_code=2).stderr
    assert mjgd.validate(packet).verdict == "valid"


def test_a_results_file_is_sent_to_init():
    results = packets.SUPPORT_BOT.with_name("results.csv")
    assert "mjgd init" in run("report", results, exit_code=2).stderr


def test_a_misspelt_format_gets_the_nearest():
    with pytest.raises(mjgd.InputError, match="markdown"):
        mjgd.report(packets.BELLS, format="markdwon")
