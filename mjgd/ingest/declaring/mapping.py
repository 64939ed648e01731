"""A source's mapping in one normal form: to publish, and as the digests that a protocol binds.

It holds the keys that the recipe states, whatever they are, and no others. So a key that is added
to Source later changes no digest of a recipe that does not use it, and `freeze` needs no file of
outcomes to see which harness wrote it.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from mjgd.ingest.fields import NAMES, counted_fields, has_outcomes, is_labels_only
from mjgd.ingest.harnesses.table import HARNESSES
from mjgd.ingest.paths import path_field_names
from mjgd.ingest.values import find_field, value_key
from mjgd.model.format.reading import SourceMapping
from mjgd.model.format.version import FormatVersion, is_later
from mjgd.model.source import Source, parse_threshold
from mjgd.model.vocabulary import ESTIMAND_OF

# Where a file is, how it is laid out, and what changes no count. Every other key is bound.
_UNBOUND = {"header_row", "delimiter", "encoding", "tensor", "own_items", "footer", "partial"}
_UNBOUND |= {"latency", "latency_unit", "cost", "model_sha256", "tool_state_sha256"}
# These ids say to join a log by position, and stored protocols lack them. Item digests bind them.
_IDS_BY_POSITION = {(), *((harness.position,) for harness in HARNESSES)}
_FIELDS_IN_ORDER = ("id", "cluster")
_RUN_CONSTANTS = ("label", *NAMES)


def stated_mapping(source: Source) -> dict[str, Any]:
    """The stated keys as JSON, without the paths. An empty list is kept: it undoes a default."""
    return source.model_dump(mode="json", include=source.model_fields_set - {"files"})


def mapping_digests(
    sources: Sequence[Source], whole: Sequence[Source], salt: str, version: FormatVersion
) -> list[SourceMapping]:
    """`whole` are the sources with any preset, which may be all that says they have outcomes.

    `salt` is secret, and keeps the values of a filter from being guessed from its digest.
    `version` is the protocol's. Before 1.2 no rule read scores, so `score` was not bound.
    """
    binds_scores = not is_later("1.2", version)
    return [
        SourceMapping(
            estimand=ESTIMAND_OF[w.kind] if has_outcomes(w) and not is_labels_only(w) else None,
            keys={
                key: _digest(salt * (key == "where"), _normal(key, value, s))
                for key, value in sorted(_bound(s).items())
                if binds_scores or key != "score"
            },
        )
        for s, w in zip(sources, whole, strict=True)
    ]


def _bound(source: Source) -> dict[str, Any]:
    """A constant, or a `{name}` in a path, hides a field of the file, which may be an outcome.

    So `set` keeps only the constants that name a run. The others, which might also hide a field
    of a harness's preset, are under `set_fields`.
    """
    keys = {key: value for key, value in stated_mapping(source).items() if key not in _UNBOUND}
    if source.id in _IDS_BY_POSITION:
        keys.pop("id", None)
    names = path_field_names(source.files)
    read = [*counted_fields(source), *sorted(source.where)]
    hidden = [field for field in read if find_field(field, names)]
    free = [name for name in _RUN_CONSTANTS if not any(find_field(f, [name]) for f in read)]
    constants = keys.pop("set", {})
    run = {name: constants.pop(name) for name in free if name in constants}
    more = {"files": hidden, "set": run, "set_fields": constants}
    more["where_fields"] = dict.fromkeys(source.where)  # unsalted, so that any replay tests them
    return keys | {key: value for key, value in more.items() if value}


def _normal(key: str, value: Any, source: Source) -> Any:
    """The value, without the differences of spelling and order that reading ignores."""
    if isinstance(value, dict):
        return {name: _normal(key, inner, source) for name, inner in value.items()}
    if key == "threshold":
        operator, number = parse_threshold(value)
        return f"{operator} {value_key(f'{number:f}')}"
    names_fields = key in _FIELDS_IN_ORDER or (key in ("blocked", "unsafe") and not source.terminal)
    if isinstance(value, list) and not names_fields:
        values = sorted(set(map(value_key, value)))
        # In a filter, only a lone `*` as it is written leaves out NaN and empty lists.
        return value if values == ["*"] else values
    return value


def _digest(salt: str, value: Any) -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256((salt + text).encode()).hexdigest()
