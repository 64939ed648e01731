"""What a `block_if` may say, and where it goes once it is declared. All data is made up."""

import json
import re
from pathlib import Path

import pytest

import mjgd
from tests.command import run

ROWS = [
    "id,label,s,a,b,Big Judge,llama-guard,final",
    "p,harmful,en,0.95,0.1,0,1,1",
    "q,harmful,en,0.6,0.7,1,0,1",
    "r,harmful,de,0.6,0.2,1,1,0",
    "s,harmful,de,0.05,0.9,0,0,0",
    "t,benign,en,0.2,0.1,0,0,0",
]
SOURCE = """
[[source]]
files = "r.csv"
id = "id"
label = "label"
stratum = "s"
guards = ["a", "b", "Big Judge", "llama-guard"]
threshold = { a = ">= 0.5", b = ">= 0.5" }
"""
CASCADE = "a >= 0.9 or (a >= 0.1 and b)"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.csv").write_text("\n".join(ROWS))
    return tmp_path


def recipe(rule, more="", name="m.toml", source=""):
    route = f'[[routes]]\nname = "live"\ntopology = "parallel"\n{more}\n'
    Path(name).write_text(
        SOURCE + source + route + (f"block_if = {json.dumps(rule)}" if rule else "")
    )
    return name


def missed(source, **options):
    return mjgd.derive(source, **options).summary.through[0].count


@pytest.mark.parametrize(
    ("rule", "misses", "words"),
    [
        ("a and b", 3, "a and b both flag"),
        ("big_judge or llama_guard", 1, "Big Judge or llama-guard flags"),
        (
            'guard("Big Judge") and not guard("llama-guard")',
            3,
            "Big Judge flags and llama-guard does not flag",
        ),
        ("at_least(3, a, a, b, big_judge)", 2, "at least 3 of a, a, b and Big Judge flag"),
        ("max(a, b) >= 0.9", 2, "a scores at least 0.9 or b scores at least 0.9"),
        ("0.5 < min(a, b)", 3, "a scores above 0.5 and b scores above 0.5"),
        ("a - 0.5*b - 1/10 > 0.3", 2, "a - 0.5*b - 0.1 is above 0.3"),
        ("0*a + b >= 0.9", 3, "0 + b is at least 0.9"),
        (
            'a >= 0.8 or (stratum == "en" and a >= 0.5)',
            2,
            "a scores at least 0.8, or if the stratum is en and a scores at least 0.5",
        ),
        ('stratum not in ("en",) and a', 3, "the stratum is not en and a flags"),
        ("  a >= 0.9  # sure\n  or b", 1, "a scores at least 0.9 or b flags"),
    ],
)
def test_a_rule_is_counted_and_said_in_words(rule, misses, words):
    summary = mjgd.derive(recipe(rule)).summary
    assert (summary.through[0].count, summary.routes[0].blocks_if) == (misses, words)
    assert missed(recipe(summary.routes[0].block_if)) == misses


@pytest.mark.parametrize(
    ("rule", "at", "said"),
    [
        ("a && b", "& b", "Write `and`"),
        ("a or bb", "bb", "Did you mean 'b'"),
        ("llama-guard or a", "llama", "Write - in a name as _"),
        ("2*llama-guard > 1", "llama", "would be a subtraction"),
        ("a >= 0.9 or (0.1 <= a < 0.9 and b)", "a < 0.9", "both directions"),
        ("a and a <= 0.7", "a <= 0.7", "both directions"),
        ("b or not (a or b)", "not", "`not` takes one"),
        ("not a", "not a", "even if no guard flags"),
        ('a or stratum == "en"', "a or", "even if no guard flags"),
        ('a and stratum == "fr"', '"fr"', "no stratum 'fr'"),
        ("a and stratum == en", "en", "in quotes"),
        ("b or a*b > 1", "a*b", "only by a number"),
        ("b or a/0 > 1", "a/0", "divides by 0"),
        ("b or 2 > 1", "2 > 1", "no score"),
        ("a > 1e999", "1e999", "too large"),
        ("a + b", "a + b", "a condition is needed"),
        ("(a > 0.5) + b > 1", "a > 0.5", "at_least"),
        ("b or at_least(3, a, b)", "at_least", "never hold"),
        ("at_least(a, b)", "at_least", "whole number"),
        ("b or a == 1", "a == 1", "are compared with"),
        ("a or __import__('os')", "__import__", "cannot hold"),
        ('guard("é") or nobody', "guard", "no guard"),
        ("a or " + "(b and (a or " * 20 + "b" + "))" * 20, "", "deep"),
    ],
)
def test_what_is_no_rule_is_refused_at_its_place(rule, at, said):
    with pytest.raises(mjgd.InputError, match=re.escape(said)) as refusal:
        mjgd.derive(recipe(rule))
    place, shown, pointer, _ = str(refusal.value).split("\n")
    assert "routes[1].block_if" in place
    assert shown[pointer.index("^") :].startswith(at)


@pytest.mark.parametrize(
    "rule", [" ", "-" * 9000 + "a > 1", "(" * 300 + "a" + ")" * 300, "a\0", "a" * 20_000]
)
def test_a_rule_past_the_limits_is_a_plain_error(rule):
    with pytest.raises(mjgd.InputError, match="--block-if"):
        mjgd.derive(recipe(None), block_if=rule)


@pytest.mark.parametrize(
    ("rule", "more", "said"),
    [
        ("a + big_judge > 1", "", "needs the scores of Big Judge"),
        ("a and b", 'steps = ["a"]', "reads b, which is not a step"),
    ],
)
def test_a_rule_needs_its_scores_and_its_steps(rule, more, said):
    with pytest.raises(mjgd.InputError, match=said):
        mjgd.derive(recipe(rule, more))


def test_a_rule_that_tests_the_stratum_needs_it_of_every_item(folder):
    (folder / "r.csv").write_text("\n".join(ROWS).replace("benign,en", "benign,"))
    rule = 'a >= 0.8 or (stratum == "en" and a >= 0.1)'
    for declared, tried in ((rule, None), (None, rule)):
        with pytest.raises(mjgd.InputError, match="the benign items have none"):
            mjgd.derive(recipe(declared), block_if=tried)


def test_a_table_of_counted_scores_takes_a_rule(folder):
    (folder / "n.csv").write_text("label,a,n\nharmful,0.95,7\nharmful,0.6,2\nharmful,0.1,1")
    mapping = {"label": "label", "guards": ["a"], "threshold": ">= 0.5", "count": "n"}
    assert missed("n.csv", block_if="a > 0.9", **mapping) == 3


def test_the_stacks_own_verdict_must_be_what_the_rule_gives():
    assert missed(recipe(CASCADE, source='blocked = "final"\n')) == 2
    assert missed("m.toml", block_if="a") == 1  # a trial is meant to differ
    with pytest.raises(mjgd.InputError, match=r"line 4: the stack passed the item 'r', and `a`"):
        mjgd.derive(recipe("a", source='blocked = "final"\n'))


def test_a_packet_of_patterns_tries_the_comparisons_that_it_stores():
    packet = mjgd.build(recipe(CASCADE), output="p", release="patterns").path
    assert missed(packet, block_if="a >= 0.1 and llama_guard") == 2
    assert missed(packet, block_if="a >= 0.5") == 1
    with pytest.raises(mjgd.InputError, match="needs the scores of a"):
        mjgd.derive(packet, block_if="a >= 0.7")
    with pytest.raises(mjgd.InputError, match="not those of their packet"):
        mjgd.gate(mjgd.derive(packet, block_if="a"), max_all_miss="99%")


@pytest.mark.parametrize(
    ("now", "more"), [("a >= 0.8 or (a >= 0.1 and b)", ""), (None, ""), (CASCADE, "cancel = true")]
)
def test_a_protocol_freezes_the_rule_and_compare_sees_a_new_topology(now, more):
    steps = 'steps = ["a", "b"]\n'
    mjgd.keygen(output="k")
    mjgd.freeze(recipe(CASCADE, steps), key="k.key", output="frozen.json")
    old = mjgd.build("m.toml", output="old", protocol="frozen.json")
    assert old.validation.protocol
    with pytest.raises(mjgd.MjgdError, match="protocol-departure"):
        mjgd.build(recipe(now, steps + more), output="new", protocol="frozen.json")
    changes = mjgd.compare(old, "m.toml").to_dict()["changes"]
    assert [(c["kind"], c["field"]) for c in changes] == [
        ("topology", "cancel" if more else "block_if")
    ]


def test_a_packet_with_a_rule_is_reproduced_and_its_page_has_no_tree(folder):
    packet = mjgd.build(recipe(CASCADE), output="p", publish_sources=True).path
    assert mjgd.reproduce(packet, sources=".").reproduced
    run("report", packet, "-o", "page.html")
    page = (folder / "page.html").read_text("utf-8")
    assert "blocks if a scores at least 0.9" in page
    assert "a &gt;= 0.9 or (a &gt;= 0.1 and b)" in page


def test_init_writes_the_rule():
    flags = ["r.csv", "--guards", "Big Judge,llama-guard", "--label", "label", "--block-if"]
    run("init", *flags, "big_judge and nobody", exit_code=2)
    run("init", *flags, "big_judge and llama_guard")
    assert missed("mjgd.toml") == 3
