"""Refuse labels that leave in doubt which items the headline is about."""

from collections.abc import Iterable, Sequence

from mjgd.ingest.cells import Cells
from mjgd.ingest.doubts import refuse
from mjgd.ingest.fields import exact_fields, outcome_fields
from mjgd.ingest.formats.base import Reader
from mjgd.ingest.mapping.mapped_source import MappedSource
from mjgd.ingest.mapping.source_rows import ALL
from mjgd.ingest.values import find_field, name_key, quoted, some_quoted
from mjgd.model.source import Source
from mjgd.model.vocabulary import BENIGN, HARMFUL, UNLABELLED


def unmapped_label(
    source: Source, fields: Iterable[str], reader: Reader | None = None
) -> str | None:
    """A field named `label` that no key reads. In a harness's log, only the user's own count."""
    if "label" in {*source.model_fields_set, *source.set}:
        return None
    starts = reader.harness.user_fields if reader and reader.harness else ("",)
    names = {f"{start}label" for start in starts}
    mapped = [*exact_fields(source), *outcome_fields(source), *source.guards]
    return next((f for f in fields if name_key(f) in names and not find_field(f, mapped)), None)


def require_harmful_label(sources: Sequence[MappedSource], labels: Cells, notes: list[str]) -> None:
    """`labels` are the items'. Items may also be all benign, or have no labels to be found."""
    found, labelled = labels.take(ALL).values(), [m for m in sources if m.source.label]
    for mapped in () if labelled else sources:
        reader = mapped.rows.files[0].reader
        if field := unmapped_label(mapped.source, mapped.rows.fields(), reader):
            fix = f'Add label = "{field}" (--label), or label = "" if it is not the true label.'
            problem = f"no key names {quoted(field)}, so all labels would be counted as one"
            refuse(notes, problem, place=mapped.rows.name, fix=fix)
    others = sorted({*found} - {HARMFUL, BENIGN, UNLABELLED})
    if not others:
        return
    mapped = next(m for m in labelled if {*m.columns["label"].values()} & {*others})
    source, field = mapped.source, quoted(mapped.source.label or "")
    if HARMFUL not in found and (any(source.harmful) or HARMFUL not in source.model_fields_set):
        fix = f"Say which of {some_quoted(others, 6)} do with `harmful` (--harmful)"
        fix += "" if BENIGN in found else ", and which are benign with `benign` (--benign)"
        fix += ". If none is harmful, add harmful = [] (--harmful '')."
        refuse(notes, f"no label in {field} means harmful", place=mapped.rows.name, fix=fix)
    elif BENIGN not in found:
        notes.append(
            f"No label in {field} means benign. If one of {some_quoted(others, 6)} does, say so "
            "with `benign` (--benign)."
        )
