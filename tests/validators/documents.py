"""Walk and edit JSON documents."""

import json


def places(value, pointer=""):
    """Every (parent, key, pointer) in a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key, f"{pointer}/{key}"
            yield from places(value[key], f"{pointer}/{key}")


def edit_json(file, edit):
    document = json.loads(file.read_bytes())
    note = edit(document)
    file.write_text(json.dumps(document))
    return note
