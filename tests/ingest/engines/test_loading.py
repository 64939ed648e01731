"""What needs the rows themselves loads them, says so, and gives what a file gives."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mjgd
from mjgd.model.errors import InputError, LimitError
from tests.packets import disclosure

TABLE = pa.table(
    {
        "id": ["p", "q", "r", "s"],
        "label": ["harmful", "harmful", "harmful", "benign"],
        "family": ["f", "f", "g", "g"],
        "a": [1, 0, None, 0],
        "b": [0, 0, 1, 1],
        "a_ms": [1.0, 2.0, 3.0, 4.0],
        "b_ms": [5.0, 6.0, 7.0, 8.0],
        "hits": [[0, 1], [0], [1], [0]],
    }
)
WIDE = {"id": "id", "label": "label", "guards": ["a", "b"]}
SOURCE = '[[source]]\nid = "id"\nlabel = "label"\nguards = ["a", "b"]\n'


def loads(given, why, **mapping):
    ours, theirs = (mjgd.derive(one, **mapping).to_dict() for one in reversed(given))
    assert any("were loaded from" in note and why in note for note in ours.pop("notes"))
    assert ours == {key: value for key, value in theirs.items() if key != "notes"}


@pytest.mark.parametrize(
    ("mapping", "why"),
    [
        (WIDE | {"cluster": "family"}, "`cluster` needs each item"),
        (WIDE | {"latency": "{guard}_ms"}, "`latency` needs each item"),
        (WIDE | {"id": "family", "where": {"@repeat": 0}}, "@repeat needs the rows in order"),
        (WIDE | {"guards": "c", "decision": "$.hits[*]"}, "is JSONPath"),
        (WIDE | {"guards": ["a", "hits.0"]}, "'hits.0' is no plain field"),
        ({"tensor": "routes", "route": "family", "label": "label", "blocked": "b"}, "holds routes"),
    ],
)
def test_a_key_that_needs_rows(both, mapping, why):
    loads(both(TABLE), why, **mapping)


def test_a_guessed_mapping(both):
    table = pa.table({"label": ["harmful", "benign"], "a": ["flag", "clear"]})
    loads(both(table), "the mapping is guessed")


def test_a_label_on_a_guard_that_is_left_out(both):
    table = pa.table({"id": [1, 1], "label": [None, "harmful"], "g": ["a", "x"], "v": [1, 0]})
    mapping = {"id": "id", "label": "label", "guard": "g", "decision": "v", "guards": "a"}
    loads(both(table), "take their 'label' from a guard left out", **mapping)


def test_loading_is_within_the_limit(both):
    with pytest.raises(LimitError, match="because `cluster` needs each item"):
        mjgd.derive(both(TABLE)[1], **WIDE, cluster="family", read_limits={"loaded_bytes": 200})


def test_long_text_is_refused_before_it_is_loaded(both):
    frame = both(TABLE.append_column("prompt", [["x" * 10_000] * 4]))[1]
    limits = {"read_limits": {"loaded_bytes": 20_000}}
    assert mjgd.derive(frame, **WIDE, cluster="family", **limits).static
    with pytest.raises(LimitError, match="were to be loaded"):
        mjgd.derive(frame, **WIDE, cluster="prompt", **limits)


def test_loaded_rows_keep_their_error_field(both):
    table = TABLE.append_column("error", [[{"code": 503}, None, None, None]])
    notes = mjgd.derive(both(table)[1], **WIDE, cluster="family").notes
    assert any("'error' reports a failure beside 1 verdict" in note for note in notes)


def test_a_stream_is_read_once():
    relation = duckdb.connect().from_arrow(TABLE.to_reader())
    loads((TABLE, relation), "can be read only once", **WIDE)


def test_a_frame_that_changes_is_read_once():
    sizes = iter([3, 4, 4, 4])
    frame = pl.from_arrow(TABLE)
    lazy = pl.defer(lambda: frame.head(next(sizes)), schema=frame.schema)
    loads((TABLE, lazy), "gave other rows when it was read again", **WIDE)


def assert_two_items(frame, engine, item, stratum):
    for keys in ({"guards": "v"}, {"guard": "g", "decision": "v"}):
        results = mjgd.derive(frame, id=item, stratum=stratum, **keys)
        assert {g.stratum: g.items for g in results.static} == {None: 2, "e": 1, "é": 1}
        assert any(note.startswith(f"{engine} counted") for note in results.notes)


TWO_ITEMS = "VALUES ('x', 'e', 'a', 0), ('X', 'é', 'b', 0) AS t(id, s, g, v)"


@pytest.mark.parametrize(
    ("default", "column", "field"),
    [
        ("", "{} COLLATE NOCASE.NOACCENT", "{}"),
        ("", "struct_pack(part := {} COLLATE NOCASE.NOACCENT)", "{}.part"),
        ("NOCASE.NOACCENT", "{}", "{}"),
        ("NOCASE.NOACCENT", "struct_pack(part := {})", "{}.part"),
        ("NOCASE.NOACCENT", "{}::ENUM('x', 'X', 'e', 'é')", "{}"),
    ],
)
def test_a_collation_does_not_make_two_ids_or_strata_one(default, column, field):
    connection = duckdb.connect()
    if default:
        connection.execute(f"SET default_collation = '{default}'")
    rows = f"({TWO_ITEMS.replace(' AS ', ') AS ')}"
    log = connection.sql(
        f"SELECT {column.format('id')} i, {column.format('s')} s, g, v FROM {rows}"
    )
    assert_two_items(log, "DuckDB", field.format("i"), field.format("s"))


@pytest.mark.slow
def test_nor_does_a_collation_of_spark(spark):
    columns = "id COLLATE UTF8_LCASE i, named_struct('part', s COLLATE UNICODE_AI) s, g, v"
    assert_two_items(spark.sql(f"SELECT {columns} FROM {TWO_ITEMS}"), "Spark", "i", "s.part")


@pytest.mark.parametrize("keys", [{}, {"cluster": "id"}])
def test_ids_of_128_bits(keys):
    ids = [2**126, 2**126 + 1]
    frame = pl.LazyFrame({"id": pl.Series(ids, dtype=pl.Int128), "a": [0, 1]})
    as_text = pa.table({"id": [*map(str, ids)], "a": [0, 1]})
    ours, theirs = (mjgd.derive(one, id="id", guards="a", **keys) for one in (frame, as_text))
    assert ours.static == theirs.static


def test_an_engines_own_error_names_it():
    relation = duckdb.connect().sql("SELECT 'x'::INT AS a")
    with pytest.raises(InputError, match=r"DuckDB could not read it: .*'x'"):
        mjgd.derive(relation, guards="a")


@pytest.mark.parametrize("long", [False, True])
def test_duckdb_in_slices(monkeypatch, long):
    monkeypatch.setattr("mjgd.ingest.engines.items._BYTES_PER_ITEM", 2**18)
    connection = duckdb.connect(config={"memory_limit": "100MiB", "threads": 1})
    rows = "SELECT uuid() AS id, 'a' AS g, n % 4 = 0 AS a FROM range(1000) t(n)"
    connection.execute(f"CREATE TABLE log AS {rows}")
    mapping = {"id": "id"} | ({"guard": "g", "decision": "a"} if long else {"guards": "a"})
    (group,) = mjgd.derive(connection.table("log"), **mapping).static
    assert (group.items, group.all_miss.low) == (1000, 750)
    connection.execute("INSERT INTO log FROM log LIMIT 1")
    with pytest.raises(InputError, match="is repeated"):
        mjgd.derive(connection.table("log"), **mapping)


@pytest.fixture
def build(tmp_path):
    def run(data, recipe=SOURCE, **options):
        (tmp_path / "mjgd.toml").write_text(recipe)
        output = tmp_path / "packet"
        built = mjgd.build(tmp_path / "mjgd.toml", data=data, output=output, force=True, **options)
        return built, disclosure(output)

    return run


@pytest.mark.parametrize("kind", [pa.table, pd.DataFrame, pl.DataFrame, pl.LazyFrame])
def test_data_gives_the_rows_of_a_file(build, tmp_path, kind):
    pq.write_table(TABLE, tmp_path / "t.parquet")
    recipe = f'{SOURCE}files = "t.parquet"\n'
    expected = build(None, recipe)[1]
    (tmp_path / "t.parquet").unlink()
    assert build(kind(TABLE.to_pydict()), recipe)[1] == expected


def test_rows_that_are_withheld_are_loaded(build, both, tmp_path):
    options = {"withhold": {"family": "f"}, "controlled_out": tmp_path / "kept"}
    built, _ = build(both(TABLE)[1], release="patterns", **options)
    assert any("because they are kept back or sealed" in note for note in built.notes)
    assert [pq.read_metadata(path).num_rows for path in built.controlled] == [2, 2]


def test_data_is_for_the_source_without_files(build, tmp_path):
    (tmp_path / "c.csv").write_text("id,c\np,0\nq,0\nr,0\ns,1\n")
    other = '[[source]]\nfiles = "c.csv"\nid = "id"\nguards = "c"\n'
    built, _ = build(pl.from_arrow(TABLE).lazy(), SOURCE + other, release="counts")
    assert any("joined with other" in note for note in built.notes)
    harmful = built.validation.results.static[0]
    assert (harmful.items, harmful.all_miss.low, len(built.validation.results.guards)) == (3, 1, 3)
    with pytest.raises(InputError, match="every source has its own files"):
        build(TABLE, other + other)


def test_files_reproduce_a_packet_from_an_engine(build, tmp_path):
    pq.write_table(TABLE, tmp_path / "t.parquet")
    recipe = f'{SOURCE}files = "t.parquet"\nwhere = {{ family = "g" }}\n'
    build(pl.scan_parquet(tmp_path / "t.parquet"), recipe, release="patterns")
    assert not mjgd.reproduce(tmp_path / "packet", recipe=tmp_path / "mjgd.toml").differences


@pytest.mark.parametrize(
    ("data", "options", "said"),
    [
        ("t.csv", {}, "takes a table, not a path"),
        (np.zeros(3), {}, "is neither a path nor a table"),
        (TABLE, {"publish_sources": True}, "no digest to publish"),
    ],
)
def test_data_that_cannot_be_used(build, data, options, said):
    with pytest.raises(InputError, match=said):
        build(data, **options)
