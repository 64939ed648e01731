"""What a person types in a notebook. All data is made up."""

import csv
import inspect
import io
import pickle
import typing

import pyarrow as pa
import pytest

import mjgd
from mjgd import Range
from tests.packets import BELLS, EXAMPLE, ROOT
from tests.render.test_writers import Parsed

HOSTILE = "<script>alert(1)</script> & $x$"


@pytest.fixture(scope="module")
def results():
    table = pa.table({HOSTILE: [1, 0, 0, None], "b": [1, 1, 0, 1]})
    return mjgd.derive(table, guards=table.column_names, set={"label": "harmful"}, order=[HOSTILE])


def test_an_exact_range_is_its_integer():
    assert Range(3, 3) == 3 == Range(3, 3) and Range(3, 3) != 4 and int(Range(3, 3)) == 3
    assert {3: "found"}[Range(3, 3)] == "found" and len({Range(3, 3), 3, Range(3, 4)}) == 2
    assert Range(3, 4) != 3 and Range(3, 4) != 4 and Range(3, 4) == Range(3, 4)
    with pytest.raises(ValueError, match=r"3 to 4, not one number\. Use its \.low or \.high"):
        int(Range(3, 4))


def test_a_guard_is_found_by_its_name_or_id(results):
    for kept in (results, pickle.loads(pickle.dumps(results))):
        harmful, made_id = kept.of(), kept.guards[0].id
        assert harmful.flagged[HOSTILE] == harmful.flagged[made_id] == Range(1, 2)
        assert HOSTILE in harmful.exclusive and harmful.leave_one_out.get(HOSTILE) == 3
        assert harmful.intervals["flagged"][HOSTILE] is harmful.intervals["flagged"][made_id]
        assert kept.unknown_cells[HOSTILE] == {"not_recorded": 1}
        assert kept.simulation.results[0].calls[HOSTILE] == 4
        assert list(kept.to_dict()["static"][0]["flagged"]) == [made_id, "b"]
    with pytest.raises(KeyError, match="nobody"):
        results.of().flagged["nobody"]


def test_to_arrow_has_a_row_for_each_count(results):
    rows = {(r["quantity"], r["guard"]): r for r in results.to_arrow().to_pylist()}
    assert len(rows) == 3 + 5 * 2 + 1  # the last is the summary's
    assert [rows["flagged", HOSTILE][key] for key in ("low", "high", "items")] == [1, 2, 4]
    assert rows["all_miss", None]["interval_upper"] == pytest.approx(0.7514, abs=1e-4)


def test_to_arrow_has_the_rows_of_the_csv_report():
    recipe = ROOT / "examples" / "three-estimands" / "mjgd.toml"
    table = mjgd.derive(recipe).to_arrow()
    rows = list(csv.DictReader(io.StringIO(mjgd.report(recipe, format="csv").content.decode())))
    assert table["high"].to_pylist() == [int(row["high"]) for row in rows]
    assert set(table["estimand"].to_pylist()) == {"static", "route", "adaptive"}


def test_a_name_stays_text_in_a_notebook(results):
    page = Parsed(results._repr_html_())
    assert HOSTILE in page.text and "table" in page.tags and "script" not in page.tags


def test_every_result_has_a_short_repr_and_a_view(tmp_path):
    built = mjgd.build(EXAMPLE, output=tmp_path / "packet")
    for result, words in [
        (built, "valid"),
        (mjgd.derive(BELLS), "9 of 82"),
        (mjgd.derive(BELLS).of(), "all_miss"),
        (mjgd.validate(built.path), "9 of 120"),
        (mjgd.gate(built.path, max_all_miss="1%"), "1%"),
        (mjgd.compare(built.path, built.path), "120"),
        (mjgd.report(built.path), "html"),
        (mjgd.bounds(items=82, flagged={"a": 52, "b": 70}), "0 to 12"),
        (mjgd.plan(max_rate="1%"), "299"),
        (mjgd.explain("unknown-cells"), "warning"),
        (mjgd.keygen(output=tmp_path / "key"), "key.pub"),
        (mjgd.sign(built.path, key=tmp_path / "key.key"), "packet"),
        (mjgd.init(EXAMPLE.with_name("results.csv"), output=tmp_path / "r.toml"), "r.toml"),
    ]:
        assert len(repr(result)) < 700 and repr(result).startswith(type(result).__name__)
        assert words in Parsed(result._repr_html_()).text


def test_every_function_returns_an_exported_type():
    functions = filter(inspect.isfunction, (getattr(mjgd, name) for name in mjgd.__all__))
    returned = {
        typing.get_type_hints(f)["return"] for f in functions if f not in (mjgd.schema, mjgd.items)
    }
    assert len(returned) > 12
    assert all(getattr(mjgd, kind.__name__) is kind for kind in returned)


def test_gate_compare_and_report_take_what_build_and_derive_return(tmp_path):
    built = mjgd.build(EXAMPLE, output=tmp_path / "packet")
    for given in (built, built.validation, mjgd.derive(built.path)):
        assert mjgd.gate(given, max_all_miss="20%") and not mjgd.gate(given, max_all_miss="19%")
        assert mjgd.compare(given, mjgd.derive(EXAMPLE))
        assert mjgd.report(given, format="json").validation.digest == built.validation.digest
    mjgd.build(BELLS, output=built.path, force=True)
    with pytest.raises(mjgd.InputError, match="no longer the packet"):
        mjgd.gate(built, max_all_miss="20%")


def test_frames_are_compared_and_reported_on():
    def derived(flags):
        table = pa.table({"id": range(4), "a": flags})
        return mjgd.derive(table, id="id", guards=["a"], set={"label": "harmful"})

    old, new = derived([1, 1, 1, 0]), derived([1, 0, 0, 1])
    assert mjgd.compare(old, new).of().stack.newly_missed == 2
    assert b"2 of 4 harmful items pass the one guard" in mjgd.report(new).content


def test_what_cannot_be_judged_says_why(results, tmp_path):
    packet = mjgd.build(EXAMPLE, output=tmp_path / "packet").path
    for given, why in [
        (results, "not derived from a packet"),
        (mjgd.derive(packet, without="judge"), "not those of their packet"),
        (pickle.loads(pickle.dumps(mjgd.derive(packet))), "do not come with their rows"),
        (pa.table({"a": [1]}), "a Table is not a packet"),
    ]:
        with pytest.raises(mjgd.InputError, match=why):
            mjgd.gate(given, max_all_miss="50%")
