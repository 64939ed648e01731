"""Run the `sh` and `python` blocks of the README, docs/ and spec/tool/, beside examples/.

The blocks of a page share a folder, shell variables and Python names. A command that fails on
purpose ends with a comment such as `# exit 3`. An `output` block quotes what the last `sh` block
printed, with a line of `...` for each part that it leaves out.

In the quick tests `mjgd` is forked from one process; the slow group runs each page again with the
installed command.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("spec/tool/*.md"))]

# A block that calls one of these is skipped where it is not installed.
OUTSIDE = ("age", "age-keygen", "cosign", "duckdb", "git", "java", "jq", "node", "openssl")

FENCE = re.compile(r"^ *(`{3,})(\w*)[^\n]*\n(.*?)^ *\1 *$", re.MULTILINE | re.DOTALL)
EXPECTED_EXIT = re.compile(r"[ \t]+# exit (\d+).*$", re.MULTILINE)
CALLED = re.compile(r"(?:^|[|;&(])[ \t]*([\w-]+)", re.MULTILINE)


def blocks(text):
    for match in FENCE.finditer(text):
        if match[2] in ("sh", "python", "output"):
            yield text.count("\n", 0, match.start()) + 2, match[2], textwrap.dedent(match[3])


class Reader:
    """Someone who types a page's blocks one after another."""

    def __init__(self, scratch, *commands):
        self.state, self.folder, self.names = scratch / "state", scratch / "work", {}
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        path = os.pathsep.join([*commands, sysconfig.get_path("scripts"), os.environ["PATH"]])
        self.environment = os.environ | {"PATH": path}
        self.printed = ""

    def sh(self, code, place):
        checked = EXPECTED_EXIT.sub(r' && got=0 || got=$?; test "$got" = \1', code)
        script = (
            "set -aeo pipefail\n"
            "trap 'echo \"failed: $BASH_COMMAND (got=${got-})\" >&2' ERR\n"
            f'{checked}\nenv -0 > "$1"'
        )
        run = subprocess.run(
            ["bash", "-c", script, "block", str(self.state)],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert run.returncode == 0, f"{place}\n{code}\n{run.stdout}\n{run.stderr}"
        self.printed = run.stdout
        entries = os.fsdecode(self.state.read_bytes()).split("\0")
        self.environment = dict(entry.split("=", 1) for entry in entries if entry)
        self.folder = Path(self.environment["PWD"])

    def python(self, code, place):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.folder)
            patch.setenv("PATH", self.environment["PATH"])
            exec(compile(code, place, "exec"), self.names)

    def output(self, quoted, place):
        rest = self.printed
        for part in quoted.split("...\n"):
            assert part in rest, f"{place} shows\n{part}\nbut mjgd printed\n{self.printed}"
            rest = rest.partition(part)[2] if part else rest

    def follow(self, text, name):
        """Gives the programs for want of which a block was skipped."""
        wanting = set()
        for line, language, code in blocks(text):
            called = set(CALLED.findall(code)) if language == "sh" else set()
            absent = {program for program in called & set(OUTSIDE) if not shutil.which(program)}
            wanting |= absent
            if not absent:
                getattr(self, language)(code, f"{name}:{line}")
        return wanting


pytestmark = pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs bash")


@pytest.fixture(scope="session")
def forked(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("commands"))
    command = [sys.executable, "-m", "tests.docs.fork_server", folder]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        assert server.stdout.readline() == b"ready\n"
        yield folder


@pytest.fixture
def installed():
    return sysconfig.get_path("scripts")


@pytest.mark.parametrize("command", ["forked", pytest.param("installed", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(blocks(page.read_text("utf-8")))],
    ids=lambda page: page.name,
)
def test_page_runs_as_written(page, command, tmp_path, request):
    reader = Reader(tmp_path, request.getfixturevalue(command))
    if wanting := reader.follow(page.read_text("utf-8"), page.name):
        pytest.skip(f"every block ran but those that need {', '.join(sorted(wanting))}")


@pytest.mark.parametrize(
    "code", ["false\ntrue", "true  # exit 3", "(exit 1)  # exit 3", "false | cat"]
)
def test_a_wrong_exit_code_fails_the_page(code, tmp_path):
    with pytest.raises(AssertionError, match=r"page:2"):
        Reader(tmp_path).follow(f"```sh\n{code}\n```\n", "page")


@pytest.mark.parametrize("quoted", ["four", "one\nthree", "three\n...\none"])
def test_output_that_was_not_printed_fails_the_page(quoted, tmp_path):
    page = f"```sh\nprintf 'one\\ntwo\\nthree\\n'\n```\n```output\n{quoted}\n```\n"
    with pytest.raises(AssertionError, match=r"page:5"):
        Reader(tmp_path).follow(page, "page")


def test_the_forked_command_has_its_callers_streams_and_exit_code(forked, tmp_path):
    page = (
        "```sh\nprintf 'a\\n1\\n0\\n' | mjgd derive /dev/stdin --guards a --format json > out\n"
        "mjgd validate nowhere 2> said  # exit 2\n```\n"
    )
    Reader(tmp_path, forked).follow(page, "page")
    assert json.loads((tmp_path / "work/out").read_text())["static"][0]["items"] == 2
    assert "nowhere" in (tmp_path / "work/said").read_text()


def test_blocks_share_their_folder_and_variables(tmp_path):
    page = (
        "```sh\ncd examples\nWORD=kept\n(exit 3)  # exit 3\n```\n```text\nfalse\n```\n"
        "```sh\necho $WORD > word\n```\n```python\nwith open('word') as f: word = f.read()\n```\n"
    )
    reader = Reader(tmp_path)
    reader.follow(page, "page")
    assert reader.names["word"] == "kept\n"
    assert (tmp_path / "work/examples/word").exists()
