import itertools
import random
import subprocess
import sys

import pytest
from scipy.stats import beta

from mjgd.api.bounds import bounds
from mjgd.derivation.solver.budget import Budget, OutOfTime
from mjgd.derivation.solver.search import Search
from mjgd.model.errors import InputError
from mjgd.model.ranges import Range
from tests.command import run, run_json

# Catches on the 82 harmful items of the public BELLS 2025 subset, whose union is 73.
CATCHES = {"lakera": 52, "prompt_guard": 5, "langkit": 25, "nemo": 70, "llm_guard": 0}


def flagged(counts):
    return [f"--flagged={name}={count}" for name, count in counts.items()]


BELLS = ["bounds", "--items=82", *flagged(CATCHES)]


def ends(count):
    return count["low"], count["high"]


def test_catches_alone_show_no_gain():
    result = run_json(*BELLS)["static"][0]
    assert (result["label"], result["basis"]) == ("harmful", "attested")
    assert ends(result["all_miss"]) == (0, 12)
    # Clopper-Pearson for 12 of 82, which is the high end.
    assert result["intervals"]["all_miss"]["high"] == pytest.approx(beta.ppf(0.975, 13, 70))
    text = run(*BELLS).stdout
    assert "never worse than its best guard; no gain is shown" in text
    assert "(--union)" in text


def test_the_union_fixes_all_miss_but_not_who_catches_what():
    answer = run_json(*BELLS, "--union", "89.0%")
    exclusive = [ends(count) for count in answer["static"][0]["exclusive"].values()]
    assert exclusive == [(0, 3), (0, 3), (0, 3), (0, 21), (0, 0)]
    assert "The stack flags at least 3 more than its best guard." in answer["established"]
    questions = {question["guard"]: question["publish"] for question in answer["open_questions"]}
    assert questions["nemo"] == ["--without nemo"]
    assert "llm_guard" not in questions


def test_guards_keep_the_order_in_which_they_are_typed():
    typed = ["--missed=a=30", "--flagged=b=70", "--missed=c=30%", "--all-miss=9"]
    answer = run_json("bounds", "--items=82", *typed, "--label=benign")
    assert [guard["name"] for guard in answer["guards"]] == ["a", "b", "c"]
    (result,) = answer["static"]
    assert [count["low"] for count in result["flagged"].values()] == [52, 70, 57]
    assert (result["label"], ends(result["union"])) == ("benign", (73, 73))


def test_names_may_hold_equals_signs_and_commas():
    counts = {"guard (t=0.5, v2)": 5, "b": 4, "c": 3}
    answer = run_json("bounds", "--items=20", *flagged(counts), "--any=guard (t=0.5, v2),b=6")
    assert [guard["name"] for guard in answer["guards"]] == list(counts)
    assert ends(answer["static"][0]["leave_one_out"]["c"]) == (6, 6)
    counts = {"a": 1, "b": 1, "a,b": 1}
    refusal = run("bounds", "--items=9", *flagged(counts), "--any=a,b=2", exit_code=2)
    assert "two ways" in refusal.stderr


def test_a_conflict_names_only_the_numbers_that_clash():
    answer = run_json(*BELLS, "--union=69", exit_code=1)
    assert [(n["name"], n["guards"]) for n in answer["conflict"]] == [
        ("union", []),
        ("flagged", ["nemo"]),
    ]
    assert answer["static"] == []
    assert "At least 70 items are flagged by nemo" in answer["reason"]


@pytest.mark.parametrize(
    ("numbers", "why"),
    [
        ("--flagged=a=13", "13 is more than the 12 items"),
        ("--flagged=a=2 --flagged=b=3 --union=6", "reach only 5"),
        ("--flagged=a=8 --flagged=b=8 --all=a,b=2", "the others allow only 4 to 8"),
        ("--flagged=a=120%", "12 gives 100%"),
        (
            "--flagged=a=4 --flagged=b=4 --flagged=c=4 --union=10 "
            "--without=a=8 --without=b=8 --without=c=8",
            "14 flags, and the guards have 12",
        ),
    ],
)
def test_impossible_numbers_are_explained(numbers, why):
    text = run("bounds", "--items=12", *numbers.split(), exit_code=1).stdout
    assert why in " ".join(text.split())


def test_a_rate_that_no_count_gives_comes_with_counts_and_denominators():
    answer = run_json("bounds", "--items=330", *flagged({"a": 0.66463, "b": 0.85671}), exit_code=1)
    first, _ = answer["unreachable_rates"]
    assert first["nearest"] == {"0.66364": 219, "0.66667": 220}
    assert 328 in first["denominators"]
    assert "every rate given: 328." in answer["reason"]


def test_a_truncated_rate_needs_looser_rounding():
    table = ["bounds", "--items=3", "--flagged=a=66.6%"]
    assert "--rounding any" in run_json(*table, exit_code=1)["reason"]
    assert ends(run_json(*table, "--rounding=any")["static"][0]["union"]) == (2, 2)


@pytest.mark.parametrize(
    ("more", "status", "exit_code"),
    [
        ("--claim=all_miss=3", "not_established", 3),
        ("--claim=all_miss=0..12", "established", 0),
        ("--claim=all_miss=13", "impossible", 1),
        ("--claim=all_miss=11.0% --union=73", "established", 0),
        ("--claim=all_miss=11.1%", "impossible", 1),
        ("--claim=union=0..85%", "impossible", 1),
        ("--claim=exclusive.nemo=18 --union=73", "not_established", 3),
        ("--claim=exclusive.nemo=22 --union=73", "impossible", 1),
    ],
)
def test_claims(more, status, exit_code):
    answer = run_json(*BELLS, *more.split(), exit_code=exit_code)
    assert [claim["status"] for claim in answer["claims"]] == [status]
    assert bool(answer["conflict"]) == (status == "impossible")


@pytest.mark.parametrize("more", [[], ["--all=lakera,nemo=49", "--without=nemo=55..60"]])
def test_derive_recounts_the_witness(tmp_path, more):
    stated = run_json(*BELLS, *more)["static"][0]
    path = tmp_path / "witness.csv"
    path.write_text(run(*BELLS, *more, "--format=csv").stdout)
    mapping = ["--count=count", "--label=label", f"--guards={','.join(CATCHES)}"]
    for end in ("low", "high"):
        (counted,) = run_json("derive", path, *mapping, f"--where=end={end}")["static"]
        assert (counted["items"], counted["flagged"]) == (82, stated["flagged"])
        assert ends(counted["all_miss"]) == (stated["all_miss"][end],) * 2


def test_a_guard_named_like_a_column_of_the_witness_keeps_its_own():
    rows = bounds(items=5, flagged={"count": 2, "end": 1}, witness=True).witness
    assert sum(r["count"] for r in rows if (r["end"], r["count__decision"]) == ("low", "flag")) == 2


def test_past_the_time_limit_the_ranges_hold_and_say_that_they_are_not_tight(monkeypatch):
    numbers = {"items": 82, "flagged": CATCHES, "all": {"lakera,nemo": 49}}
    exact = bounds(**numbers).of()
    with pytest.raises(InputError, match="--time-limit"):
        bounds(**numbers, time_limit=1e-9)

    def too_late(*_):
        raise OutOfTime(Budget())

    monkeypatch.setattr(Search, "_raise_floors", too_late)
    late = bounds(**numbers)
    assert not late.tight
    assert late.of().exclusive != exact.exclusive
    for guard, count in exact.exclusive.items():
        assert late.of().exclusive[guard].low <= count.low
        assert count.high <= late.of().exclusive[guard].high


def test_the_limit_on_subsets_counts_only_the_guards_that_they_name():
    counts = {f"g{g}": 3 for g in range(14)}
    assert bounds(items=99, flagged=counts, all={"g3,g9": 3}).of().union == Range(3, 39)
    chain = dict.fromkeys(itertools.pairwise(counts), 1)
    with pytest.raises(InputError, match="the limit is 12"):
        bounds(items=99, flagged=counts, all=chain)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--flagged=a=1", "--items N"),
        ("--items=0 --flagged=a=0", "above 0"),
        ("--items=9", "no guard is given"),
        ("--items=9 --flagged=a", "NAME=VALUE"),
        ("--items=9 --flagged==1", "name must have"),
        ("--items=9 --flagged=a=1 --flagged=a=2", "given twice"),
        ("--items=9 --flagged=a=1 --union=1 --union=2", "--union is given more than once"),
        ("--items=9 --flagged=nemo=1 --without=nema=0", "Did you mean 'nemo'?"),
        ("--items=9 --flagged=a=1 --any=a,a=1", "names a guard twice"),
        ("--items=9 --flagged=a=1 --claim=allmiss=1", "Did you mean 'all_miss'?"),
        ("--items=9 --flagged=a=85.4", "Write 85.4%"),
        ("absent.csv", "absent.csv"),
    ],
)
def test_a_wrong_call_says_what_to_mend(arguments, complaint):
    result = run("bounds", *arguments.split(), exit_code=2)
    assert complaint in result.stderr
    assert not result.stdout


def test_any_value_gives_an_answer_or_a_clear_error():
    rng, answers = random.Random(0), 0
    pieces = ["0", "1", "5", "12", "99", ".", "..", ",", "%", "/", "e-", "-", " ", "=", "²", "\0"]
    for _ in range(1500):
        weights = [6] * 5 + [3, 3, 1, 3] + [0.4] * 7
        a, b, c = ("".join(rng.choices(pieces, weights, k=rng.randint(1, 4))) for _ in range(3))
        items, rounding = rng.choice([1, 12, 999, 2**53 - 1]), rng.choice(["nearest", "any"])
        numbers = {"flagged": {"a": a}, "missed": {"b": b}, "claim": {"all_miss": c}}
        try:
            answer = bounds(items=items, **numbers, rounding=rounding, witness=True)
        except InputError:
            continue
        answers += 1
        assert answer.conflict or 0 <= answer.of().union.low <= answer.of().union.high <= items
    assert answers > 100


def test_the_common_cases_never_load_the_solver():
    script = (
        "import sys; from mjgd.api.bounds import bounds\n"
        "bounds(items=939, flagged={'a': '42%', 'b': '8%'}, union='45%', witness=True)\n"
        "bounds(items=9, flagged=dict(a=4, b=4, c=4), union=9, without=dict(a=7, b=7, c=7))\n"
        "sys.exit('highspy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
