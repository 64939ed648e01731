"""The wheel, made from the sdist and installed outside the checkout, does the main job."""

import json
import os
import shutil
import subprocess
import sys
import venv

import pytest

from tests.packets import EXAMPLE, FIXTURES, ROOT


@pytest.mark.slow
def test_the_wheel_does_the_main_job_with_a_plain_install(tmp_path):
    def run(*command):
        done = subprocess.run(list(map(str, command)), cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "build", "--outdir", "dist", ROOT)
    venv.create(tmp_path / "env", with_pip=True)
    programs = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    run(programs / "python", "-m", "pip", "install", *tmp_path.glob("dist/*.whl"))
    shutil.copytree(EXAMPLE.parent, tmp_path / "example")
    for command in (
        "derive example/results.csv --label label --guards keywords,classifier,judge",
        "keygen -o vendor",
        "keygen -o auditor --type age",
        "build example/mjgd.toml -o packet.zip --release counts --seal-to auditor.pub",
        "sign packet.zip --key vendor.key",
        "validate packet.zip --key vendor.pub --identity auditor.key --require signed,recomputed",
        "report packet.zip -o report.html",
        "bounds --items 82 --flagged a=52 --flagged b=85.4%",
    ):
        run(programs / "mjgd", *command.split())
    suite = json.loads(run(programs / "mjgd", "conformance", "--format", "json"))
    assert len(suite["cases"]) == len(json.loads((FIXTURES / "index.json").read_bytes())["cases"])
    assert list((tmp_path / "env").rglob("mjgd/py.typed"))
