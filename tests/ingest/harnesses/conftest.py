import math

import pytest

from mjgd.ingest import json_split
from mjgd.ingest.json_split import ListParser


@pytest.fixture(params=["whole", "split"])
def both_parsers(request, monkeypatch):
    """Read a small log as it is, and again as the later entries of a large one are."""
    parse = ListParser.__call__

    def split_after_the_first(parser, text):
        is_first, values = not parser._keys, parse(parser, text)
        if is_first or parser.whole == math.inf:
            return values
        return json_split._split(text, tuple(parser._keys)) or values

    if request.param == "split":
        monkeypatch.setattr(ListParser, "__call__", split_after_the_first)
        size = property(lambda parser: 2**20 if parser._keys else 0)
        monkeypatch.setattr(ListParser, "chunk_bytes", size)
