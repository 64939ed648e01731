"""Markdown, LaTeX and CSV: the numbers, and that a stranger's text stays text."""

import csv
import hashlib
import io
import math
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from scipy.stats import beta

import mjgd
from mjgd.render import escaping
from tests.render.report import packets

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>|!#~&$@:-+=. 1aé", "www.", "https://", "&amp;", "<b>", "1. "]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    return packets.hostile_packet(tmp_path_factory.mktemp("hostile"))[0]


def table(source, name):
    return mjgd.report(source, format=name).content.decode()


def inlines(markdown):
    return [token.children for token in GITHUB.parse(markdown) if token.type == "inline"]


def test_markdown_has_the_published_counts():
    text = table(packets.BELLS, "markdown")
    assert "| All items | 9 of 82 | 11.0% | 5.1% to 19.8% | 0 to 12 | 2.9 | recomputed |" in text
    assert "| nemo | 70 (85.4%) | 10 (20.0%) | 18 | 55 | 18 | 5 |" in text
    assert text.count("Not measured:") == 1


@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join).filter(str.strip))
def test_any_text_is_itself_in_markdown(text):
    for frame in ("{}", "- {}", "### {}", "| {} |\n| - |"):
        [parts] = inlines(frame.format(escaping.markdown(text)))
        assert {part.type for part in parts} <= {"text", "code_inline"}
        assert "".join(part.content for part in parts) == text.strip()
        prose = (part.content for part in parts if part.type == "text")
        assert not any(re.search(r"[@$]|://|www\.|#\d", words) for words in prose)


def test_a_hostile_packet_adds_no_markup_to_markdown(hostile):
    cells = inlines(table(hostile, "markdown"))
    kinds = {part.type for parts in cells for part in parts}
    assert kinds == {"text", "code_inline", "strong_open", "strong_close"}
    shown = {"".join(part.content for part in parts) for parts in cells}
    assert {packets.hostile(field) for field in ("identity title", "guard one", "stratum")} <= shown


@given(st.text())
def test_any_text_in_latex_calls_only_the_commands_that_print_it(text):
    printing = r"\\(text(backslash|asciitilde|asciicircum|less|greater|bar|brace(left|right))"
    printing += r"|allowbreak|kern0pt)\{\}"
    rest = re.sub(
        printing + r"|\\texttt\{\\char\d+\}|\\[#$%&_{}]|\{[][*]\}", "", escaping.latex(text)
    )
    assert not re.search(r"[\\#$%&_{}~^\x00-\x1f]", rest)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdfLaTeX is not installed")
def test_latex_compiles_and_fits_its_page(hostile, tmp_path):
    crowded, _ = packets.random_packet(tmp_path, guards=64, strata=30, items=240)
    letters = escaping.latex(" ".join(map(chr, range(0x2100))))
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage[margin=1in]{geometry}\usepackage{booktabs}"
        rf"\begin{{document}}{table(hostile, 'latex')}{table(crowded, 'latex')}"
        rf"\raggedright {letters.replace(' ', chr(10))}\end{{document}}",
        "utf-8",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log
    assert not re.search("Overfull|Float too large", log)


def test_csv_has_every_count_of_the_rows(tmp_path):
    packet, rows = packets.random_packet(tmp_path, strata=2, unknown=0.2)
    found = {
        (line["label"], line["stratum"], line["quantity"], line["guard"]): line
        for line in csv.DictReader(io.StringIO(table(packet, "csv")))
    }
    for label in ("harmful", "benign"):
        for stratum in ("", "stratum 0", "stratum 1"):
            group = [row[2:] for row in rows if row[0] == label and stratum in ("", row[1])]
            missed = found[label, stratum, "all_miss", ""]
            assert int(missed["items"]) == len(group)
            assert int(missed["low"]) == sum(set(row) == {"clear"} for row in group)
            assert int(missed["high"]) == sum("flag" not in row for row in group)
            flagged = found[label, stratum, "flagged", "guard 1"]
            assert int(flagged["low"]) == sum(row[1] == "flag" for row in group)
            assert float(flagged["interval_low"]) <= int(flagged["low"]) / len(group)
            assert (flagged["basis"], flagged["verdict"]) == ("recomputed", "hold")


def test_no_cell_of_a_hostile_csv_is_a_formula(hostile):
    cells = {cell for row in csv.reader(io.StringIO(table(hostile, "csv"))) for cell in row}
    assert not any(cell.startswith(tuple("=+-@\t\r")) for cell in cells)
    fields = ("guard one", "stratum", "route", "attacker", "attacked version")
    assert {"'" + packets.hostile(field) for field in fields} <= cells


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("+1", "'+1"),
        (" @a", "' @a"),
        ("＝1", "'＝1"),
        ("\t=1", r"\t=1"),
        ("a;=1", "a;'=1"),
        ("a-b", "a-b"),
    ],
)
def test_formulas_are_made_text(text, safe):
    assert escaping.spreadsheet(text) == safe


def test_latex_is_a_plain_labelled_table_of_guards_and_routes():
    lines = table(packets.BELLS.parents[1] / "three-estimands" / "mjgd.toml", "latex").splitlines()
    body = "\n".join(line for line in lines if not line.startswith("%"))
    assert r"judge & 50 (83.3\%) & 1 (2.5\%) \\" in body
    assert r"route no\_judge (ablation) & 40 (66.7\%)" in body
    assert len(set(re.findall(r"\\label\{tab:[a-z-]+\}", body))) == body.count("toprule") == 3
    assert not re.search("valid|verdict", body, re.IGNORECASE)


def test_bibtex_cites_a_packet_by_its_digest(tmp_path):
    packet, _ = packets.random_packet(tmp_path)
    entry = table(packet, "bibtex")
    assert (
        f"sha256 = {{{hashlib.sha256((packet / 'disclosure.json').read_bytes()).hexdigest()}}}"
        in entry
    )
    with pytest.raises(mjgd.InputError, match="only a packet"):
        table(packets.BELLS, "bibtex")


@pytest.mark.parametrize(
    ("traffic", "a_day"),
    [("100000/day", 100_000), ("2.5M", 2_500_000), ("1,000/hour", 24_000), (700, 700)],
)
def test_traffic_scales_the_burden_and_its_bound(traffic, a_day):
    found = mjgd.report(packets.BELLS, format="json", traffic=traffic).results.summary
    assert found.false_alarms_a_day.expected == a_day * 19 // 50
    assert found.false_alarms_a_day.upper == math.ceil(a_day * beta.ppf(0.95, 20, 31))


def test_traffic_is_refused_for_a_format_that_would_not_show_it():
    with pytest.raises(mjgd.InputError, match="latex has none"):
        mjgd.report(packets.BELLS, format="latex", traffic="9/day")


@pytest.mark.parametrize("traffic", ["0", "100.000/day", "5/month", "-3", "many"])
def test_traffic_that_is_in_doubt_is_refused(traffic):
    with pytest.raises(mjgd.InputError, match="no volume of traffic"):
        mjgd.report(packets.BELLS, traffic=traffic)
