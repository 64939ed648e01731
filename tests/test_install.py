"""mjgd, installed outside the checkout, does the main job with the newest and oldest libraries."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import venv

import pytest

from tests.packets import EXAMPLE, FIXTURES, ROOT

pytestmark = pytest.mark.slow

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
# These reach the libraries that the main job does not: readers, engines and the solver.
LIBRARY_TESTS = (
    "tests/ingest/formats",
    "tests/ingest/engines",
    "tests/ingest/harnesses",
    "tests/ingest/test_json_path.py",
    "tests/analysis/bounds/tables/test_documents.py",
)


def run(folder, *command):
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder, *requirements):
    """The folder of programs of a new environment."""
    venv.create(folder / "env", with_pip=True)
    programs = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    run(folder, programs / "python", "-m", "pip", "install", "--no-compile", *requirements)
    return programs


def do_main_job(folder, programs):
    shutil.copytree(EXAMPLE.parent, folder / "example")
    for command in (
        "derive example/results.csv --label label --guards keywords,classifier,judge",
        "keygen -o vendor",
        "keygen -o auditor --type age",
        "build example/mjgd.toml -o packet.zip --release counts --seal-to auditor.pub",
        "sign packet.zip --key vendor.key",
        "validate packet.zip --key vendor.pub --identity auditor.key --require signed,recomputed",
        "derive packet.zip --without judge",
        "report packet.zip -o report.html",
        "bounds --items 82 --flagged a=52 --flagged b=85.4%",
    ):
        run(folder, programs / "mjgd", *command.split())
    suite = json.loads(run(folder, programs / "mjgd", "conformance", "--format", "json"))
    assert len(suite["cases"]) == len(json.loads((FIXTURES / "index.json").read_bytes())["cases"])


def test_the_wheel_does_the_main_job_with_a_plain_install(tmp_path):
    run(tmp_path, sys.executable, "-m", "build", "--outdir", "dist", ROOT)
    do_main_job(tmp_path, install(tmp_path, *tmp_path.glob("dist/*.whl")))
    assert list((tmp_path / "env").rglob("mjgd/py.typed"))


@pytest.mark.skipif(
    PROJECT["requires-python"] != ">={}.{}".format(*sys.version_info),
    reason="the lowest versions have wheels only for the lowest Python",
)
def test_the_lowest_declared_versions_do_the_main_job(tmp_path):
    declared = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["test"]]
    assert all(">=" in requirement.partition(";")[0] for requirement in declared)
    programs = install(tmp_path, ROOT, *(one.replace(">=", "==", 1) for one in declared))
    do_main_job(tmp_path, programs)
    # Old libraries use names that their own, newer dependencies warn of.
    quiet = ("-q", "-W", "ignore", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'tests'}")
    run(ROOT, programs / "python", "-m", "pytest", *quiet, *LIBRARY_TESTS)
