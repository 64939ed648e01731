import json
from pathlib import Path

import pytest

from mjgd.ingest.sources import read_recipe_sources
from mjgd.model.errors import InputError
from mjgd.model.recipe import Recipe, Settings
from mjgd.model.source import parse_source


class Folder:
    """The working folder: write files into it, and read them as sources."""

    def write(self, name, content):
        if isinstance(content, list) and name.endswith(".jsonl"):
            content = "".join(json.dumps(record) + "\n" for record in content)
        elif isinstance(content, list | dict):
            content = json.dumps(content, indent=1)
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def read(self, *sources, guards=(), withhold=None):
        parsed = [parse_source(source, "test") for source in sources]
        recipe = Recipe(Path("mjgd.toml"), "", tuple(parsed), Settings(), {"guards": [*guards]})
        tensors = read_recipe_sources(recipe, withhold or {})
        for table in tensors.tables.values():
            table.validate(full=True)
        return tensors

    def rows(self, *sources, kind="decisions"):
        return self.of(self.read(*sources), kind)

    def of(self, tensors, kind="decisions"):
        """Each row as `id label decision...`."""
        names = ["item_id", "label", *(f"{guard.id}__decision" for guard in tensors.guards)]
        rows = tensors.tables[kind].to_pylist()
        return sorted(" ".join(str(row[name]) for name in names) for row in rows)

    def error(self, *sources, **options):
        with pytest.raises(InputError) as raised:
            self.read(*sources, **options)
        return str(raised.value)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Folder()
