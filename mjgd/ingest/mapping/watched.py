"""Unmapped fields that are read all the same, since they may show failed calls or repeats."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import filterfalse

from mjgd.ingest.fields import (
    failure_fields,
)
from mjgd.ingest.formats.base import Batch
from mjgd.ingest.id_fields import (
    unmapped_id_fields,
)
from mjgd.ingest.json_path import is_json_path
from mjgd.ingest.mapping.error_fields import (
    errors_beside_paths,
    errors_in_log,
    owners_of,
    unmapped_error_fields,
)
from mjgd.ingest.mapping.opening import OpenSource
from mjgd.ingest.mapping.source_rows import OpenedFile, SourceRows
from mjgd.ingest.values import (
    FALSE,
    TRUE,
    matcher,
    value_key,
)
from mjgd.model.source import Source


def watched_fields(source: Source, fields: Sequence[str]) -> list[str]:
    """Unmapped fields that may show failed calls or repeated items."""
    stated = "error_where" in source.model_fields_set
    # A JSONPath that selects nothing may be misspelt, so it does not replace the default.
    errors = [*unmapped_error_fields(source, fields), *errors_beside_paths(source, fields)]
    if stated and not any(map(is_json_path, source.error_where)):
        errors = []
    return [*errors, *unmapped_id_fields(source, fields)]


def errors_in_opened_log(opened: OpenSource) -> dict[str, set[str]]:
    """A harness's own verdicts already mark its failed calls. A `decision` may name others."""
    file = opened.inputs[0]
    if not (isinstance(file, OpenedFile) and opened.stated.decision):
        return {}
    return errors_in_log(opened.source, file.reader.harness.user_fields, file.reader.fields())


def find_error_fields(
    rows: SourceRows, guards: Collection[str], in_log: Mapping[str, set[str]]
) -> None:
    source = rows.source
    stated = failure_fields(source.model_copy(update={"timeout_where": {}}))
    is_idle = stated and all(is_json_path(f) and rows.cells[f].blank().all() for f in stated)
    if "error_where" in source.model_fields_set and not is_idle:
        return
    beside = in_log
    if not rows.files[0].reader.harness:
        fields, has_verdicts = rows.fields(), partial(_has_verdicts, rows)
        for name in unmapped_error_fields(source, filterfalse(is_json_path, rows.cells)):
            rows.error_fields[name] = owners_of(name, source, guards, fields, has_verdicts)
        beside = errors_beside_paths(source, fields)
    for name, owners in beside.items():
        if name in rows.cells and name != "error":  # which is about the whole row
            rows.error_fields[name] = {*guards} if source.guard else owners


def _has_verdicts(rows: SourceRows, name: str) -> bool:
    """Whether an unmapped field has a score or a verdict, as that of a guard left out would."""
    if rows.weights() is not None:
        return True  # an engine gave only the mapped fields
    source = rows.source
    listed = matcher([*TRUE, *FALSE, *source.flag, *source.clear]).listed
    cells = Batch.concat(file.reader.read([name]) for file in rows.files).cells.get(name)
    keys = map(value_key, cells.values()) if cells else ()
    return any(key in listed or re.fullmatch(r"-?[\d.]+", key) for key in keys)
