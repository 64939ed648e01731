"""Run the JavaScript validator."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "validators"
SCRIPT = FOLDER / "validate.js"
VERSIONS = ["1.0", "1.1", "1.2"]
NEEDS_NODE = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("node") and (FOLDER / "node_modules").is_dir()),
        reason="needs node, and `npm install --prefix validators`",
    ),
]


def node(*arguments):
    command = ["node", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=FOLDER, timeout=600)


def entries(*arguments):
    result = node(SCRIPT, *arguments)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)["packets"]
