"""A JSON document against its published schema, so that what is published is what is enforced."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import jsonschema_rs
import pydantic

from mjgd.model.findings import Finding, finding, pointer_to
from mjgd.model.names import did_you_mean
from mjgd.packet.bundled import published_schema
from mjgd.packet.faults import Malformed
from mjgd.packet.strict_json import Document

if TYPE_CHECKING:
    from jsonschema import ValidationError

Model = TypeVar("Model", bound=pydantic.BaseModel)


def parse_as(model: type[Model], document: Document, schema_name: str) -> Model:
    """The document as a model. Raises Malformed with every breach of the named schema."""
    faults = []
    if not _quick_validator(schema_name).is_valid(document.value):
        faults = list(_breaches(document.value, schema_name))
    try:
        if not faults:
            return model.model_validate(document.value)
    except pydantic.ValidationError as error:
        faults = [(pointer_to(*e["loc"]), e["msg"], None) for e in error.errors()]
    raise Malformed(*(_violation(document.file, *fault) for fault in faults))


def _violation(file: str, pointer: str, message: str, fix: str | None) -> Finding:
    return finding("schema-violation", message, fix=fix, file=file, pointer=pointer)


@cache
def _quick_validator(name: str) -> jsonschema_rs.Draft202012Validator:
    """Passes a sound document some fifty times faster than jsonschema, which words the faults."""
    return jsonschema_rs.Draft202012Validator(published_schema(name), validate_formats=True)


def _breaches(value: Any, name: str) -> Iterator[tuple[str, str, str | None]]:
    from jsonschema import Draft202012Validator as Validator

    validator = Validator(published_schema(name), format_checker=Validator.FORMAT_CHECKER)
    seen = set()
    for error in validator.iter_errors(value):
        for pointer, message, fix in _worded(error):
            if pointer not in seen:
                seen.add(pointer)
                yield pointer, message, fix


def _worded(error: ValidationError) -> Iterator[tuple[str, str, str | None]]:
    pointer = pointer_to(*error.absolute_path)
    schema: Any = error.schema
    value: Any = error.instance
    if error.validator == "required":
        for key in schema["required"]:
            if key not in value:
                fix = "Add it. Every key is always present; null means not disclosed."
                yield pointer + pointer_to(key), f"the key {key!r} is missing", fix
    elif error.validator == "additionalProperties":
        known = schema["properties"]
        for key in value:
            if key not in known:
                fix = f"{did_you_mean(key, known)}Keys of your own go under `extensions`."
                yield pointer + pointer_to(key), f"there is no key {_short(key)}", fix
    elif error.validator == "enum":
        near = did_you_mean(value, schema["enum"]) if isinstance(value, str) else ""
        yield pointer, f"{_short(value)} is not allowed", f"{near}Use one of {schema['enum']}."
    elif error.validator == "pattern" and "format" in schema:
        yield pointer, f"{_short(value)} is not a date", "Write it as YYYY-MM-DD."
    else:
        yield pointer, error.message.replace(repr(value), _short(value), 1), None


def _short(value: Any) -> str:
    text = "null" if value is None else repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
