"""What real writers make is read, whatever its encodings and pages."""

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mjgd
from mjgd.packet.parquet import expansion
from scripts.suite.base import reporting, rows_of
from scripts.suite.frame import parquet, sha256, table_of
from tests.packets import codes, rewrite
from tests.robustness.bombs import packet_with

ROWS = [
    row | {"item_id": f"{copy} {row['item_id']}" + "é" * (copy % 3) * 200}
    for copy in range(30)
    for row in rows_of()
]
TABLE = table_of(ROWS)


def with_arrow(**options):
    return lambda path: pq.write_table(TABLE, path, **options)


def with_duckdb(options):
    return lambda path: duckdb.from_arrow(TABLE).query("t", f"COPY t TO '{path}' ({options})")


WRITERS = {
    "arrow": with_arrow(),
    "small-pages": with_arrow(max_rows_per_page=50, row_group_size=200, write_page_checksum=True),
    "version-2": with_arrow(data_page_version="2.0", write_page_index=True),
    "dictionary-given-up": with_arrow(dictionary_pagesize_limit=2000, write_batch_size=20),
    "prefixes": with_arrow(use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"),
    "lengths": with_arrow(use_dictionary=False, column_encoding="DELTA_LENGTH_BYTE_ARRAY"),
    **{
        f"prefixes-{codec}-{version}": with_arrow(
            use_dictionary=False,
            column_encoding="DELTA_BYTE_ARRAY",
            compression=codec,
            data_page_version=version,
            max_rows_per_page=161,
        )
        for codec in ("none", "gzip", "brotli", "lz4", "zstd")
        for version in ("1.0", "2.0")
    },
    "duckdb": with_duckdb("FORMAT parquet"),
    "duckdb-2": with_duckdb("FORMAT parquet, PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 1"),
    "polars": lambda path: polars.from_arrow(TABLE).write_parquet(path),
    "categories": lambda path: (
        polars.from_arrow(TABLE).cast(polars.Categorical).write_parquet(path)
    ),
}


def verdict_on(data, folder):
    packet_with(folder, data, len(ROWS))
    disclosure = reporting(ROWS).add_tensor("decisions", ROWS).disclosure
    disclosure["tensors"][0]["sha256"] = sha256(data)
    rewrite(folder, disclosure)
    return mjgd.validate(folder)


@pytest.mark.parametrize("writer", WRITERS)
def test_each_writer(tmp_path, monkeypatch, writer):
    path = tmp_path / "written.parquet"
    WRITERS[writer](path)
    data = path.read_bytes()
    assert verdict_on(data, tmp_path / "packet").verdict == "valid"
    flags = {"id": "item_id", "label": "label", "guards": ["a__decision"]}
    assert sum(result.items for result in mjgd.derive(path, **flags).static) == len(ROWS)

    # As if each batch could hold only a few rows.
    monkeypatch.setattr(expansion, "_BATCH_BYTES", 20_000)
    assert verdict_on(data, tmp_path / "again").verdict == "valid"


def test_a_row_that_points_outside_its_dictionary(tmp_path):
    strata = pa.array(["text", "image", "other"] * (len(ROWS) // 3))
    data = parquet(TABLE.set_column(2, "stratum", strata), compression="none")
    # Two bits a row: 0 1 2 0, 1 2 0 1, 2 0 1 2. The first becomes 3, which would read as null.
    assert b"\x24\x49\x92" in data
    damaged = data.replace(b"\x24\x49\x92", b"\x27\x49\x92", 1)
    assert "tensor-unreadable" in codes(verdict_on(damaged, tmp_path))


def test_column_metadata_on_which_pyarrow_ends_the_process(tmp_path):
    """A column that is said to be required has a histogram for two definition levels."""
    data = parquet(TABLE, compression="none")
    optional = b"\x25\x02\x18\x05label"
    assert optional in data
    damaged = data.replace(optional, b"\x25\x00\x18\x05label", 1)
    assert "tensor-unreadable" in codes(verdict_on(damaged, tmp_path))
