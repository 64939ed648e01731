"""The figure and the UpSet plot."""

import re
from collections import Counter
from xml.etree import ElementTree

import matplotlib
import pytest

import mjgd
from mjgd.api.inputs import request_of
from mjgd.api.load import load
from mjgd.render.report.canvas import BAND, BLUE, Type, wrap
from mjgd.render.report.upset import patterns_by_label
from tests.packets import ROOT
from tests.render.report import packets

SVG = "{http://www.w3.org/2000/svg}"


def figure(source, **options):
    return ElementTree.fromstring(mjgd.report(source, format="svg", **options).content)


def texts(root):
    return [element.text for element in root.iter(f"{SVG}text")]


def test_bells_has_the_published_counts_and_says_what_was_not_measured():
    drawn = texts(figure(packets.BELLS))
    assert {"9 of 82 (11.0%)", "5.1% to 19.8%", "0 to 12", "Versions and drift"} <= set(drawn)
    assert "2.9" in drawn
    assert {"On the route", "Under adaptive attack"}.isdisjoint(drawn)
    assert "an attacker who adapts" in " ".join(drawn).partition("Not measured:")[2]


def test_marks_stand_where_the_axis_puts_their_rates():
    root = figure(packets.BELLS)
    at = {text.text: float(text.get("x")) for text in root.iter(f"{SVG}text")}

    def rate(x):
        return 0.2 * (float(x) - at["0%"]) / (at["20%"] - at["0%"])

    def ends(style):
        path = next(
            p for p in root.iter(f"{SVG}path") if style in p.get("style", "") and not p.get("id")
        )
        rates = [rate(x) for x in re.findall(r"[ML] (\S+)", path.get("d"))]
        return min(rates), max(rates)

    assert rate(next(root.iter(f"{SVG}use")).get("x")) == pytest.approx(9 / 82, abs=1e-4)
    assert ends(f"fill: {BAND}") == pytest.approx((0, 12 / 82), abs=1e-4)
    assert ends(f"stroke: {BLUE}") == pytest.approx((0.0514, 0.1982), abs=1e-4)


def test_the_figure_in_the_docs_is_current():
    kept = ElementTree.parse(ROOT / "docs" / "bells.svg").getroot()
    assert texts(kept) == texts(figure(packets.BELLS))


@pytest.mark.parametrize(
    ("name", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")]
)
def test_bytes_depend_on_neither_the_run_nor_the_callers_settings(name, start):
    first = mjgd.report(packets.BELLS, format=name).content
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight", "font.size": 30}):
        assert mjgd.report(packets.BELLS, format=name, as_of="2030-01-01").content == first
        assert matplotlib.rcParams["font.size"] == 30
    assert first.startswith(start)


def test_an_attested_count_differs_in_shape_and_in_words(tmp_path):
    kept = tmp_path / "kept"
    packet, _ = packets.random_packet(tmp_path, release="counts", controlled_out=kept)
    attested, recounted = figure(packet), figure(packet, controlled=kept)

    def hollows(root):
        return sum("fill: #ffffff" in use.get("style") for use in root.iter(f"{SVG}use"))

    assert (hollows(attested), hollows(recounted)) == (3, 0)  # one is in the key
    assert texts(attested).count("All items (attested)") == 2
    assert "All items (attested)" not in texts(recounted)


@pytest.mark.parametrize(
    ("label", "lacking"), [("harmful", "benign"), ("benign", "harmful"), ("odd", "harmful")]
)
def test_a_missing_label_is_named_as_not_measured(tmp_path, label, lacking):
    packet, _ = packets.random_packet(tmp_path, labels=[label])
    assert f"Not measured: {lacking} items;" in " ".join(texts(figure(packet)))


def test_a_figure_for_one_column_has_the_chosen_panels_and_no_header():
    drawn = figure(packets.BELLS, width="column", panels="benign", header=False)
    assert texts(drawn)[:2] == ["A", "Benign burden"]
    assert {"Static all-miss", "Versions and drift"}.isdisjoint(texts(drawn))
    assert float(drawn.get("width").removesuffix("pt")) <= 3.4 * 72
    with pytest.raises(mjgd.InputError, match="static and benign"):
        figure(packets.BELLS, panels="route")
    with pytest.raises(mjgd.InputError, match="for the figure alone"):
        mjgd.report(packets.BELLS, format="markdown", width="column")


def test_a_stratum_without_benign_items_is_drawn_as_not_measured(tmp_path):
    rows = [["harmful", "a", 1], ["harmful", "b", 0], ["benign", "a", 0]]
    packets.write_csv(tmp_path / "rows.csv", ["label", "kind", "g"], rows)
    source = {"files": "rows.csv", "label": "label", "stratum": "kind", "guards": ["g"]}
    drawn = texts(figure(packets.build(tmp_path, {"source": [source]})))
    benign = drawn[drawn.index("Benign burden") :]
    assert benign[benign.index("b") + 1] == "not measured"


def test_of_many_strata_the_worst_are_drawn_and_the_rest_counted(tmp_path):
    packet, rows = packets.random_packet(tmp_path, strata=60, labels=["harmful"], items=600)
    missed = Counter({stratum: 0 for _, stratum, *_ in rows})
    missed.update(stratum for _, stratum, *decisions in rows if "flag" not in decisions)
    drawn = texts(figure(packet))
    shown = set(missed) & set(drawn)
    assert min(missed[s] for s in shown) >= max(missed[s] for s in set(missed) - shown)
    assert any(f"have {60 - len(shown)} more rows" in text for text in drawn)
    table = mjgd.report(packet, format="markdown").content.decode()
    assert all(f"| {stratum} | {count} of 10 |" in table for stratum, count in missed.items())


@pytest.mark.filterwarnings("error:.*[Gg]lyph")
def test_glyphs_that_the_font_lacks_are_spelt_out_with_a_note(tmp_path):
    packet, _ = packets.hostile_packet(tmp_path)
    assert any("spelt out" in note for note in mjgd.report(packet, format="pdf").notes)
    kept = mjgd.report(packet, format="svg")
    assert "日本" in kept.content.decode()
    assert not any("spelt out" in note for note in kept.notes)


@pytest.mark.parametrize("text", ["W" * 256, "a_b-c/d " * 30, "日本語" * 40, "a  b"])
def test_wrapping_loses_nothing(text):
    lines = wrap(text, 60, Type())
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert max(map(Type().width, lines)) <= 60


def test_patterns_are_those_of_the_rows(tmp_path):
    packet, rows = packets.random_packet(tmp_path, guards=4, strata=3, unknown=0.1, items=400)
    found = patterns_by_label(load(packet, {}, request_of()).study)
    for label in ("harmful", "benign"):
        expected = Counter(
            bytes(["clear", "flag", "timeout"].index(decision) for decision in row[2:])
            for row in rows
            if row[0] == label
        )
        patterns = found[label]
        assert (patterns.items, patterns.distinct) == (200, len(expected))
        assert all(expected[pattern] == count for pattern, count in patterns.commonest)
        assert [n for _, n in patterns.commonest] == [n for _, n in expected.most_common(14)]


def test_the_pattern_with_no_flag_is_drawn_however_rare(tmp_path):
    rows = [
        ["harmful", 1, 1, 50],
        ["harmful", 1, 0, 40],
        ["harmful", 0, 1, 30],
        ["harmful", 0, 0, 1],
    ]
    packets.write_csv(tmp_path / "rows.csv", ["label", "a", "b", "n"], rows)
    source = {"files": "rows.csv", "label": "label", "count": "n", "guards": ["a", "b"]}
    study = load(packets.build(tmp_path, {"source": [source]}), {}, request_of()).study
    assert patterns_by_label(study)["harmful"].first(2) == [(b"\1\1", 50), (b"\0\0", 1)]
