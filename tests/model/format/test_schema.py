import json

import jsonschema_rs
import pytest
from jsonschema import Draft202012Validator

from mjgd.model.format.json_schema import published
from mjgd.model.names import name_guards
from tests.packets import FIXTURES, ROOT

FOLDER = ROOT / "schema" / "1.2"
SCHEMAS = sorted(FOLDER.glob("*.schema.json"))


def fields(schema):
    for part in (schema, *schema["$defs"].values()):
        yield from part.get("properties", {}).items()


def test_the_published_files_are_those_of_the_models():
    on_disk = {
        p.relative_to(FOLDER).as_posix(): json.loads(p.read_bytes()) for p in FOLDER.rglob("*.json")
    }
    assert on_disk == published(), "run scripts/generate_schema.py"


@pytest.mark.parametrize("path", SCHEMAS, ids=lambda path: path.name)
def test_a_schema_passes_the_metaschema_and_describes_every_field(path):
    schema = json.loads(path.read_bytes())
    Draft202012Validator.check_schema(schema)
    assert [name for name, field in fields(schema) if not field.get("description")] == []
    assert not any(
        word in path.read_text("utf-8") for word in ("anyOf", "oneOf", "patternProperties")
    )


def test_the_quick_validator_and_jsonschema_agree_on_the_suite():
    schema = json.loads((ROOT / "schema/1.0/disclosure.schema.json").read_bytes())
    quick = jsonschema_rs.Draft202012Validator(schema, validate_formats=True)
    slow = Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)
    cases = json.loads((FIXTURES / "index.json").read_bytes())["cases"]
    for case in (
        case for case in cases if "PKT-11" in case["requirements"] and "since" not in case
    ):
        document = json.loads((FIXTURES / case["packet"] / "disclosure.json").read_bytes())
        assert quick.is_valid(document) == slow.is_valid(document) == (case["verdict"] == "valid")


def test_ids_are_made_from_names():
    ids = [
        guard.id for guard in name_guards(["Llama Guard (8B)", "llama-guard 8b!", "4o", "x" * 65])
    ]
    assert ids[0] == "llama_guard_8b_"
    assert all(len(made) == 10 and made.startswith("g_") for made in ids[1:])
