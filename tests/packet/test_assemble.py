"""The bytes of a published tensor depend on its own rows, and on nothing else in the source."""

import io

import pyarrow as pa
import pyarrow.parquet as pq

import mjgd
from mjgd.model.recipe import Settings
from mjgd.packet.assemble import assemble

AS_GIVEN = Settings(publish_ids=True, publish_scores=True)


def public_bytes(order, strata):
    """Three made-up items, of which `b` is withheld, in some order of rows and of words."""
    rows = {"a": ("web", False), "b": ("secret-stratum", True), "c": ("mail", False)}
    indices = pa.array([strata.index(rows[item][0]) for item in order], pa.int8())
    table = pa.table(
        {
            "item_id": list(order),
            "route": ["r"] * 3,
            "attacker": ["x"] * 3,
            "stratum": pa.DictionaryArray.from_arrays(indices, strata),
            "version": pa.DictionaryArray.from_arrays(pa.nulls(3, pa.int8()), ["unused"]),
            "withheld": [rows[item][1] for item in order],
        }
    )
    (data,) = assemble({"episodes": table}, [], AS_GIVEN, keep=False).public.values()
    return data


def test_a_public_tensor_shows_no_withheld_word_and_no_order_of_the_source():
    data = public_bytes("abc", ["web", "secret-stratum", "mail"])
    assert data == public_bytes("cba", ["mail", "web", "secret-stratum"])
    table = pq.read_table(io.BytesIO(data), read_dictionary=["stratum", "version"])
    assert table["stratum"].chunk(0).dictionary.to_pylist() == ["mail", "web"]
    assert table["version"].chunk(0).dictionary.to_pylist() == []
    assert table.drop_columns(["route", "attacker"]).to_pylist() == [
        {"item_id": "a", "stratum": "web", "version": None},
        {"item_id": "c", "stratum": "mail", "version": None},
    ]


def test_files_with_and_without_nulls_read_as_one_table(monkeypatch):
    monkeypatch.setattr("mjgd.packet.assemble._ROWS_IN_A_FILE", 1)
    rows = {
        "item_id": ["a", "b", "c"],
        "stratum": ["web", None, "web"],
        "g__score": [1.0, 1.0, None],
    }
    table = pa.table(rows | {"withheld": [False, False, True]})
    made = assemble({"decisions": table}, ["g"], AS_GIVEN, keep=True)
    files = [*made.public.values(), *made.controlled.values()]
    assert len(files) == 3
    assert pa.concat_tables(pq.read_table(io.BytesIO(data)) for data in files).to_pydict() == rows


def test_a_word_that_a_dictionary_repeats_is_written_once():
    def written(indices, strata):
        stratum = pa.DictionaryArray.from_arrays(pa.array(indices, pa.int8()), strata)
        table = pa.table({"item_id": ["a", "b", "c"], "stratum": stratum})
        return assemble({"decisions": table}, [], AS_GIVEN, keep=False).public

    assert written([0, 1, 2], ["web", "mail", "web"]) == written([0, 1, 0], ["web", "mail"])


def test_tiny_groups_are_named_among_both_the_public_and_the_withheld_patterns(tmp_path):
    rows = "label,s,a,n\nharmful,open,1,2\nharmful,kept,0,1\nharmful,kept,1,1\n"
    (tmp_path / "patterns.csv").write_text(rows)
    keys = 'files = "patterns.csv"\nlabel = "label"\nstratum = "s"\nguards = ["a"]\ncount = "n"'
    (tmp_path / "mjgd.toml").write_text(f"[[source]]\n{keys}")
    kept = {"withhold": {"stratum": "kept"}, "controlled_out": tmp_path / "kept"}
    built = mjgd.build(tmp_path / "mjgd.toml", output=tmp_path / "p", release="patterns", **kept)
    (note,) = (note for note in built.notes if "not anonymous" in note)
    assert "open" in note and "kept" in note
