"""The listed items for a terminal, and as CSV and JSON."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mjgd.model.wording import clipped
from mjgd.render.blocks import Block, Paragraph, Table
from mjgd.render.escaping import spreadsheet
from mjgd.render.text.routes import attacked_by
from mjgd.tensors.arrays import TEXT, rows_by, text_array, to_arrow
from mjgd.tensors.rows import BATCH_ROWS

_MOST_ROWS, _LONGEST_CELL = 20, 120
_SETTINGS = {"static": "static", "route": "run end to end", "adaptive": "attacked"}
_RUN = ("estimand", "route", "attacker", "version", "label")
# What takes more than quotes. Other text is written by Arrow, without a pass through Python.
_NEEDS_ESCAPING = {"csv": r'[^ -~]|[",]|(^|;) *[=+\-@]', "json": r'[^ -~]|["\\]'}


def item_blocks(table: pa.Table, *, false_alarms: bool, new: bool) -> Iterator[Block]:
    """The first rows of each run."""
    if not table.num_rows:
        nothing = "benign item is blocked" if false_alarms else "harmful item gets through"
        yield Paragraph(f"No {'further ' * new}{nothing}.")
    names = [name for name in _RUN if name in table.column_names]
    for values, rows in sorted(rows_by(table, names).items(), key=lambda run: run[1][0]):
        run = dict(zip(names, values, strict=True))
        sure = pc.sum(table["sure"].take(to_arrow(rows))).as_py()
        fate = "end unsafe" if run["estimand"] != "static" else "get through"
        fate = "are blocked" if false_alarms else fate
        title = f"{'New: ' * new}{sure:,} {run['label']} items {fate}"
        title += f", and {len(rows) - sure:,} more may" * (sure < len(rows))
        where = [f"route {run['route']}"] if run["route"] else []
        where.append(
            _SETTINGS[run["estimand"]] + attacked_by(run.get("attacker"), run.get("version"))
        )
        more = len(rows) - _MOST_ROWS
        notes = [f"And {more:,} more. For all of them, add --format csv."] * (more > 0)
        shown = [_cells(row) for row in table.take(to_arrow(rows[:_MOST_ROWS])).to_pylist()]
        head = [name for name in shown[0] if any(row[name] for row in shown)]
        body = [[row[name] for name in head] for row in shown]
        yield Table(
            head, body, f"{title} ({', '.join(where)})", left=len(head), notes=notes, records=True
        )


def _cells(row: Mapping[str, Any]) -> dict[str, str]:
    """A row in words, with each guard's score beside its decision."""
    cells = {}
    for name, value in row.items():
        guard, _, part = name.rpartition("__")
        if name == "sure":
            cells[name] = "yes" if value else "may"
        elif part == "decision":
            score = row.get(f"{guard}__score")  # the space tells a guard from a column of its name
            cells[f"{guard} "] = (value or "") + ("" if score is None else f" {score:.4g}")
        elif name not in _RUN and part != "score":
            cells[name] = clipped(value or "", _LONGEST_CELL)
    return cells


def _written(column: pa.Array, pattern: str, escape: Callable[[str], str], quote: str) -> pa.Array:
    """Each value as its text in the file, or null."""
    if column.type != TEXT:
        return column.cast(TEXT)
    awkward = pc.match_substring_regex(column, pattern).fill_null(False)
    escaped = text_array([escape(text) for text in column.filter(awkward).to_pylist()])
    mark, nothing = text_array([quote, ""])
    return pc.replace_with_mask(
        pc.binary_join_element_wise(mark, column, mark, nothing), awkward, escaped
    )


def _csv_cell(text: str) -> str:
    return '"{}"'.format(spreadsheet(text).replace('"', '""'))


def csv_pieces(table: pa.Table) -> Iterator[str]:
    """CSV in which no cell is a formula or holds a control character."""
    yield (
        ",".join(
            name if name.isidentifier() and name.isascii() else _csv_cell(name)
            for name in table.column_names
        )
        + "\n"
    )
    comma, nothing = text_array([",", ""])
    for batch in table.to_batches(BATCH_ROWS):
        cells = (
            _written(c, _NEEDS_ESCAPING["csv"], _csv_cell, "").fill_null(nothing)
            for c in batch.columns
        )
        yield "".join(
            f"{line}\n" for line in pc.binary_join_element_wise(*cells, comma).to_pylist()
        )


def json_pieces(table: pa.Table) -> Iterator[str]:
    """A JSON list, with an object on a line for each row."""
    openings = text_array(
        [f"{', ' if n else '{'}{json.dumps(name)}: " for n, name in enumerate(table.column_names)]
    )
    null, closing, nothing = text_array(["null", "}", ""])
    before = "[\n"
    for batch in (batch for batch in table.to_batches(BATCH_ROWS) if batch.num_rows):
        cells = (
            _written(c, _NEEDS_ESCAPING["json"], json.dumps, '"').fill_null(null)
            for c in batch.columns
        )
        parts = (part for pair in zip(openings, cells, strict=True) for part in pair)
        yield before + ",\n".join(pc.binary_join_element_wise(*parts, closing, nothing).to_pylist())
        before = ",\n"
    yield "\n]\n" if table.num_rows else "[]\n"
