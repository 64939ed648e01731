"""`mjgd.schema` and `mjgd.explain`."""

import copy
from typing import Any

from mjgd.model.catalogue import every_code
from mjgd.model.catalogue.entry import Code
from mjgd.model.errors import InputError
from mjgd.model.format.version import FORMAT_VERSION, FormatVersion, known_version
from mjgd.model.names import did_you_mean
from mjgd.packet.bundled import published_schema, schema_files


def schema(
    name: str = "disclosure", *, format_version: FormatVersion = FORMAT_VERSION
) -> dict[str, Any]:
    """A published JSON Schema, or the layout of a kind of tensor such as `decisions`."""
    if name == "policy":
        from mjgd.model.decisions.policy import Policy

        dialect = "https://json-schema.org/draft/2020-12/schema"
        return {"$schema": dialect, **Policy.model_json_schema()}
    if name not in (known := [*schema_files(), "policy"]):
        fix = f"{did_you_mean(name, known)}The names are {', '.join(known)}."
        raise InputError(f"there is no schema {name!r}", fix=fix)
    return copy.deepcopy(published_schema(name, known_version(format_version)))


def explain(code: str) -> Code:
    """What a finding code means, and how to mend it."""
    if code not in every_code():
        fix = f"{did_you_mean(code, every_code())}`mjgd explain` lists the codes."
        raise InputError(f"there is no finding code {code!r}", fix=fix)
    return every_code()[code]
