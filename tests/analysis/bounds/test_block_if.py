"""What a rule could block is what it does block, at its least and most, over every small table."""

import random
from itertools import combinations_with_replacement, product

import pytest

import mjgd
from tests.made_up import ends
from tests.rule_oracle import GUARDS, RandomRule

ITEMS = 4
TABLES = list(combinations_with_replacement(product((False, True), repeat=len(GUARDS)), ITEMS))


@pytest.mark.parametrize("seed", range(20))
def test_the_ends_are_those_of_every_table(seed):
    draw = random.Random(seed)
    rule = RandomRule(draw, scores=False, strata=False)

    def numbers(table):
        extra = [
            {},
            {"union": sum(map(any, table))},
            {"all": {("a", "c"): sum(r[0] & r[2] for r in table)}},
        ]
        return {
            "flagged": dict(zip(GUARDS, map(sum, zip(*table, strict=True)), strict=True))
        } | extra[seed % 3]

    def blocked(table):
        return sum(rule.holds([row[GUARDS.index(a)] for a in rule.atoms], None) for row in table)

    printed = numbers(draw.choice(TABLES))
    each = [blocked(table) for table in TABLES if numbers(table) == printed]
    (stack,) = mjgd.bounds(items=ITEMS, block_if=rule.text, **printed).stacks
    assert ends(stack.blocked) == (min(each), max(each))


def test_rates_with_no_item_count_give_rates():
    (found,) = mjgd.bounds(flagged={"a": "90.0%", "b": "80.0%"}, block_if="a and b").rates
    assert (found.blocked.low, found.blocked.high) == pytest.approx((0.699, 0.8005))


def test_scores_and_a_row_of_the_whole_stack_are_refused(tmp_path):
    with pytest.raises(mjgd.InputError, match="nothing of scores"):
        mjgd.bounds(items=9, flagged={"a": 5, "b": 6}, block_if="a + b > 1")
    (tmp_path / "t.csv").write_text("guard,tp\na,5\nb,6\nboth,3")
    with pytest.raises(mjgd.InputError, match="'both' may count what the rule blocks"):
        mjgd.bounds(tmp_path / "t.csv", items=9, stack="both", block_if="a and b")


def test_a_claim_about_the_union_is_not_judged_beside_a_rule():
    with pytest.raises(mjgd.InputError, match="not about the rule"):
        mjgd.bounds(items=9, flagged={"a": 7, "b": 6}, block_if="a and b", claim={"all_miss": 2})
