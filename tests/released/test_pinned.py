"""The released schemas and the stored files never change."""

import hashlib
from pathlib import Path

import pytest

from mjgd.model.format.version import FORMAT_VERSIONS
from tests.packets import ROOT

HERE = Path(__file__).parent


@pytest.mark.parametrize("version", FORMAT_VERSIONS)
def test_the_released_schemas_and_the_stored_files_are_unchanged(version):
    lines = (HERE / f"{version}.sha256").read_text().splitlines()
    folders = ROOT / "schema" / version, HERE / version
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    found = {
        p.relative_to(ROOT).as_posix(): hashlib.sha256(p.read_bytes()).hexdigest() for p in files
    }
    assert found == dict(line.split()[::-1] for line in lines)
