import os
import re
import shutil
import sys

import pytest

from mjgd.render.blocks import Items, Table
from mjgd.render.writers.terminal import show

HEAD = ["guard", "flagged", "only this\nguard", "union\nwithout it", "share", "interval"]
ROWS = [
    [
        "prompt_injection_classifier",
        "3,000-3,003",
        "1,234,567",
        "10,000-12,000",
        "1.5%",
        "1.0%-2.5%",
    ],
    ["守卫 with a long name of many words", "7", "0-1", "9,007,199,254,740,991", "0.003%", "-"],
]


@pytest.fixture
def shown(width, monkeypatch, capsys):
    def on_a_terminal(block):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        monkeypatch.setattr(shutil, "get_terminal_size", lambda: os.terminal_size((width, 24)))
        monkeypatch.setenv("TERM", "dumb")
        show([block])
        return capsys.readouterr().out

    return on_a_terminal


@pytest.mark.parametrize("width", [20, 27, 33, 40, 55, 64, 80])
def test_a_table_keeps_every_number_whole_at_any_width(width, shown):
    text = shown(Table(HEAD, ROWS))
    words = text.split()
    assert all(words.count(number) == 1 for row in ROWS for number in row[1:])
    if width >= 40:
        assert max(map(len, text.splitlines())) <= width


@pytest.mark.parametrize("width", range(30, 60, 3))
def test_a_sentence_keeps_a_count_on_one_line(width, shown):
    sentence = "Of these, 3,000 to 3,003 of 10,000 items (30.0% to 30.1%) pass " + "x" * 70
    text = shown(Items([sentence]))
    assert "3,000 to 3,003 of 10,000" in text and "(30.0% to 30.1%)" in text
    assert re.sub(r"\s", "", text) == sentence.replace(" ", "")
    assert max(map(len, text.splitlines())) <= width
