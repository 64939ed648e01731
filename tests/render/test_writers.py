"""Every kind of block, in every writer: all of its text is shown, and none of it is markup."""

from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from mjgd.render.blocks import (
    Checklist,
    Facts,
    Items,
    Metric,
    Paragraph,
    Scorecard,
    Section,
    Span,
    Table,
    Verbatim,
    code,
    strong,
)
from mjgd.render.notebook import notebook_html
from mjgd.render.writers.markdown import markdown
from mjgd.render.writers.terminal import show

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PLACES = 27


def every_block(text):
    """Blocks with the text in each of its PLACES."""
    nested = Items([text, Verbatim(text)], bullets=True)
    inner = [
        Paragraph((strong(text), " ", code(text), " ", Span(text, "typed"), " ", text)),
        Verbatim(text),
        Items([text, nested], text),
        Facts([(text, text)], text),
        Table([text, text], [[text], [text, text]], text, notes=[text]),
        Scorecard([(text, text)], [Metric(text, "1%", "at most 2%", text)]),
        Checklist(text, [("met", text, text)]),
    ]
    return [Section(text, inner)]


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def as_markdown(blocks):
    return GITHUB.render(markdown(blocks))


@pytest.mark.parametrize("write", [notebook_html, as_markdown])
@pytest.mark.parametrize(
    "text", ["<img src=x>", "`[a](b)`", "**a** | _b_ \\", "# &amp;", "1. </p>"]
)
def test_hostile_text_gives_the_elements_that_plain_text_does(write, text):
    hostile, plain = (Parsed(write(every_block(each))) for each in (text, "Plain"))
    assert hostile.text.count(text) == plain.text.count("Plain") == PLACES
    assert set(hostile.tags) <= set(plain.tags)


def test_a_terminal_gets_every_text_and_no_control_code(capsys):
    show(every_block("\x1b[2J"))
    printed = capsys.readouterr().out
    assert printed.count(r"\x1b[2J") == PLACES and "\x1b" not in printed


LONG = [Section("Title", [Table(["n"] * 2, [[f"row{n}.", "x"] for n in range(500)])], folded=True)]


def test_long_markdown_is_cut_short_and_closes_its_fold():
    text = markdown(LONG, longest=1000)
    assert len(text) < 1100 and "Cut short" in text and text.endswith("</details>")
    assert "Cut short" not in markdown(LONG) and "row499." in markdown(LONG)


def test_a_notebook_gets_the_first_rows_and_says_where_the_rest_is():
    page = Parsed(notebook_html([*LONG, Paragraph("after")]))
    assert page.tags.count("tr") == 200 and "row198." in page.text
    assert "to_dict()" in page.text and "after" not in page.text
    assert "to_dict()" not in notebook_html([Paragraph("short")])
