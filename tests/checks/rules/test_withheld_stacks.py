"""What a packet of counts may say that a rule blocks, against every table of two items."""

import random
from itertools import combinations_with_replacement, product

import pytest

import mjgd
from scripts.suite.base import GUARDS, rows_of
from scripts.suite.brute_force import count
from scripts.suite.v1_2.rules import FIRST, above, flag, ruled, score, term

WORDS = ["".join(letters) for letters in product("01t", repeat=3)]
SUM = above("_sum", term("sum", score("a"), score("c")), 1)
# `ruled` gives a the threshold 0.5, so a's flag makes this test true.
LOW = above("_low", score("a"), 0.2)
RULES = [
    (term("or", SUM, flag("b")), lambda b, total, low: total or b),
    (term("and", SUM, flag("b")), lambda b, total, low: total and b),
    (term("and", term("or", SUM, flag("b")), LOW), lambda b, total, low: (total or b) and low),
]
VALUES = {"0": [False], "1": [True], "t": [False, True]}


def rows(words):
    made = rows_of({("harmful", None): " ".join(words), ("benign", None): "000"})
    return [row | {"_sum__decision": "clear", "_low__decision": "clear"} for row in made]


def item_counts(word, holds):
    """Each (surely, possibly) that some stored outcomes of the tests give one item."""
    for total, low in product("01t", "1" if word[0] == "1" else "01t"):
        blocks = [holds(*each) for each in product(VALUES[word[1]], VALUES[total], VALUES[low])]
        yield all(blocks), any(blocks)


@pytest.fixture(scope="module")
def tables():
    return {pair: count(rows(pair)[:2], GUARDS) for pair in combinations_with_replacement(WORDS, 2)}


def write(packet, folder):
    folder.mkdir()
    (folder / "disclosure.json").write_bytes(packet.contents()["disclosure.json"])
    return folder


@pytest.mark.parametrize("seed", range(18))
def test_a_reported_count_is_refused_exactly_if_no_table_gives_it(tmp_path, tables, seed):
    words = random.Random(seed).choice(list(tables))
    rule, holds = RULES[seed % len(RULES)]
    possible = {
        (first[0] + second[0], first[1] + second[1])
        for pair, counts in tables.items()
        if counts == tables[words]
        for first, second in product(*(list(item_counts(word, holds)) for word in pair))
    }
    packet = ruled(rows(words), rule, lambda *_: False)
    for low, high in combinations_with_replacement(range(3), 2):
        claim = packet.set(f"{FIRST}/blocked", {"low": low, "high": high})
        found = mjgd.validate(write(claim, tmp_path / f"{low}-{high}")).findings
        errors = {finding.code for finding in found if finding.severity == "error"}
        assert errors == (set() if (low, high) in possible else {"reported-counts-impossible"})


def test_require_exact_holds_a_packet_whose_rule_gives_a_range(tmp_path):
    packet = ruled(rows(["000", "010"]), RULES[0][0], lambda _, atoms: atoms["b"])
    for high, unmet in ((1, False), (2, True)):
        claim = packet.set(f"{FIRST}/blocked", {"low": 1, "high": high})
        found = mjgd.validate(write(claim, tmp_path / str(high)), require=["exact"]).findings
        assert any(finding.code == "requirement-unmet" for finding in found) == unmet
