"""Links between the project's pages, and the paths of pages that the code names, lead somewhere."""

import re

import pytest

from tests.docs.test_pages import FENCE
from tests.packets import ROOT

PAGES = [
    *ROOT.glob("*.md"),
    *(page for top in ("docs", "spec", "scripts") for page in (ROOT / top).rglob("*.md")),
    ROOT / "benchmarks" / "README.md",
    ROOT / "validators" / "README.md",
]
PAGE_PATH = re.compile(r"\b(?:docs|spec)/[\w/-]+\.md")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_within_the_project_leads_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_page_that_a_message_or_docstring_names_exists():
    sources = (path.read_text("utf-8") for path in (ROOT / "mjgd").rglob("*.py"))
    named = {path for source in sources for path in PAGE_PATH.findall(source)}
    assert named and [path for path in named if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("index, folder", [("README.md", "docs"), ("spec/README.md", "spec/tool")])
def test_the_index_leads_to_every_page(index, folder):
    text, base = (ROOT / index).read_text("utf-8"), (ROOT / index).parent
    pages = [page.relative_to(base).as_posix() for page in (ROOT / folder).glob("*.md")]
    assert pages and [page for page in pages if f"({page}" not in text] == []
