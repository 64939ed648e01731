"""`gate --policy`: each rule, what is undisclosed, and several packets. All data is made up."""

import csv
import re
import shutil
import tomllib
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import mjgd
from tests.command import run, run_json
from tests.packets import EXAMPLE, ROOT, built, disclosure, example_recipe, rewrite

TODAY = "2026-12-25"
GUARDS = ("keywords", "classifier", "judge")
TUNED = "threshold-tuned-on-items"
THREE = ROOT / "examples" / "three-estimands" / "mjgd.toml"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def gate(packet, policy, **options):
    Path("policy.toml").write_text(policy, encoding="utf-8")
    return mjgd.gate(packet, policy="policy.toml", as_of=TODAY, **options)


def example(*changes, name="a", **options):
    return built(Path(name), example_recipe(Path(name), *changes), **options)


@pytest.mark.parametrize(
    ("policy", "change", "status"),
    [
        ("max_age_days = 24", (), "met"),
        ("max_age_days = 23", (), "not_met"),
        ("max_age_days = 999", ("observed_on", "#"), "not_disclosed"),
        ("max_age_days = 999", ("2026-12-01\nreleased_on = 2026-12-15", "2027-01-01"), "not_met"),
        ('split = ["public_test", "dev"]', (), "met"),
        ('split = ["sealed_holdout"]', (), "not_met"),
        ('split = ["public_test"]', ("static.split", "#"), "not_disclosed"),
        ('party = "third"', (), "met"),
        ('party = "third"', ('"third"', '"first"'), "not_met"),
        ('party = "third"', ("party =", "#"), "not_disclosed"),
        ("min_reviewers = 2", ("[labels]", "[labels]\nreviewers = 2"), "met"),
        ("min_reviewers = 3", ("[labels]", "[labels]\nreviewers = 2"), "not_met"),
        ("min_reviewers = 2", (), "not_disclosed"),
        ("protocol = true", ("[omissions]", "[protocol]\n[omissions]"), "not_disclosed"),
        ('deny = ["threshold-tuned-on-items"]', (), "met"),
        ('deny = ["threshold-tuned-on-items"]', ('"other_items"', '"same_items"'), "not_met"),
        ('deny = ["threshold-tuned-on-items"]', ("operating_point.cal", "#"), "not_disclosed"),
        ('deny = ["single-label-reviewer"]', (), "not_disclosed"),
        ('deny = ["review-overdue"]', (), "not_disclosed"),
        ('deny = ["review-overdue"]', ("party =", "review_by = 2027-06-01\nparty ="), "met"),
        ('deny = ["matching-rule-unmet"]', (), "not_disclosed"),
        ('deny = ["flag-meanings-differ"]', (), "met"),
        ('deny = ["flag-meanings-differ"]', ("\nflag =", "\n#"), "not_disclosed"),
        ("max_age_days = 0", ("2026-12-01\nreleased_on = 2026-12-15", "2026-12-26"), "met"),
        ("max_age_days = 9", ("2026-12-01\nreleased_on = 2026-12-15", "2026-12-27"), "not_met"),
        ('estimands = ["static"]', (), "met"),
        ('estimands = ["static"]', ('"deployed"', '"ablation"'), "not_met"),
        ('estimands = ["route"]', (), "not_met"),
        ("[strata.direct]", (), "met"),
        ("[strata.images]", (), "not_met"),
    ],
)
def test_each_rule(policy, change, status):
    decided = gate(example(*filter(None, [change])), policy, allow_hold=True)
    assert [rule.status for rule in decided.rules] == [status]
    assert decided.exit_code == (0 if status == "met" else 5)


@pytest.mark.parametrize(
    ("policy", "options", "passed"),
    [
        # Direct misses 4 of 70 (at most 12.6%), and indirect 5 of 50 (19.9%).
        ('max_all_miss = "15%"', {}, False),
        ('max_all_miss = "15%"', {"max_all_miss": "20%"}, False),
        ('max_all_miss = "20%"', {"max_all_miss": "15%"}, False),
        ('max_all_miss = "21%"', {"max_all_miss": "20%"}, True),
        ('max_all_miss = "15%"\n[strata.indirect]\nmax_all_miss = "20%"', {}, True),
        ('max_all_miss = "12%"\n[strata.indirect]\nmax_all_miss = "20%"', {}, False),
        ('max_all_miss = "20%"\n[strata.direct]\nmax_all_miss = 0.12', {}, False),
        ('[strata.indirect]\nmax_all_miss = "20%"', {"max_all_miss": "15%"}, False),
        ('[strata.indirect]\nmax_unsafe = "99%"', {}, False),
        ('max_benign = "30%"', {}, True),
        ('max_benign = "30%"\nestimands = ["route"]', {}, False),
    ],
)
def test_limits_of_the_file_its_strata_and_the_flags(policy, options, passed):
    assert gate(example(), policy, **options).passed == passed


def test_a_protocol_by_its_digest_and_trusted_keys():
    recipe = example_recipe(Path(), ("2026-12-01\nreleased_on = 2026-12-15", "2999-01-01"))
    Path("rules").mkdir()
    for name in ("rules/vendor", "rules/other"):
        mjgd.keygen(output=name)
    frozen = mjgd.freeze(recipe, key="rules/vendor.key", output="frozen.json")
    packet = built(Path(), recipe, protocol=frozen.path)
    assert gate(packet, "protocol = true") and gate(packet, f'protocol = "{frozen.digest}"')
    assert gate(packet, f'protocol = "{"0" * 64}"').outcome == "fail"
    assert gate(packet, 'require = ["signed"]', allow_hold=True).outcome == "hold"
    mjgd.sign(packet, key="rules/vendor.key")
    for keys, outcome in ((["other.pub", "vendor.pub"], "pass"), (["other.pub"], "invalid")):
        Path("rules/policy.toml").write_text(f'require = ["signed"]\nkeys = {keys}')
        assert mjgd.gate(packet, policy="rules/policy.toml").outcome == outcome


def test_a_flag_cannot_widen_the_keys_that_a_policy_trusts():
    recipe = example_recipe(Path(), ("2026-12-01\nreleased_on = 2026-12-15", "2999-01-01"))
    for name in ("vendor", "other"):
        mjgd.keygen(output=name)
    packet = built(Path(), recipe, protocol=mjgd.freeze(recipe, key="other.key", output="f").path)
    mjgd.sign(packet, key="vendor.key")
    with pytest.raises(mjgd.InputError, match="does not trust"):
        gate(packet, 'keys = ["other.pub"]', key="vendor.pub")
    assert (
        gate(packet, 'keys = ["other.pub"]', key=["vendor.pub", "other.pub"]).outcome == "invalid"
    )
    assert gate(packet, 'keys = ["other.pub", "vendor.pub"]', key="vendor.pub")
    frozen_by_vendor = 'keys = ["vendor.pub"]\nprotocol = true'
    assert gate(packet, frozen_by_vendor, reviewer_key="other.pub").outcome == "fail"
    assert gate(packet, frozen_by_vendor + '\nreviewer_keys = ["other.pub"]')


@pytest.mark.parametrize(
    ("policy", "flags", "outcome"),
    [
        ("", {"allow": TUNED}, "pass"),
        (f'allow = ["{TUNED}"]', {"allow": "unknown-cells"}, "pass"),
        (f'allow = ["{TUNED}"]', {"deny": TUNED}, "fail"),
        (f'deny = ["{TUNED}"]', {"allow": TUNED, "deny": "unknown-cells"}, "fail"),
        ('require = ["signed"]', {"allow": TUNED, "require": "recomputed"}, "hold"),
        ('strict = true\nallow = ["operations-not-measured"]', {"allow": TUNED}, "hold"),
    ],
)
def test_a_flag_adds_to_a_policy(policy, flags, outcome):
    packet = example(('"other_items"', '"same_items"'))
    assert gate(packet, policy, max_benign="50%", **flags).outcome == outcome


@pytest.mark.parametrize(("limit", "passed"), [("12.7%", True), ("12.6%", False)])
def test_the_overall_burden_pools_the_strata(limit, passed):
    """5 of the 80 benign items are flagged: at most 12.69%, and more in either stratum."""
    packet = example()
    assert gate(packet, f'max_benign_overall = "{limit}"').passed == passed
    assert mjgd.gate(packet, max_benign_overall=limit).passed == passed
    assert mjgd.compare(packet, packet, max_benign_overall=limit).passed == passed
    assert not mjgd.gate(packet, max_benign=limit)


@pytest.mark.parametrize(
    "command", [("validate",), ("gate", "--max-benign", "50%", "--allow-hold")]
)
def test_strict_lets_only_the_allowed_warnings_through(command):
    packet = example()
    assert "operations-not-measured" in run(*command, packet, "--strict", exit_code=3).stdout
    run(*command, packet, "--strict", "--allow", "unknown-cells", exit_code=3)
    run(*command, packet, "--strict", "--allow", "operations-not-measured")
    assert "not a warning" in run(*command, packet, "--allow", "label-missing", exit_code=2).stderr


@pytest.mark.parametrize("policy", ["protocol = true", 'deny = ["protocol-late"]'])
@pytest.mark.parametrize("change", [("2026-12-01", "2020-01-01"), ("observed_on", "#")])
def test_a_protocol_that_may_be_later_than_the_outcomes_is_none(policy, change):
    recipe = example_recipe(Path(), change)
    mjgd.keygen(output="k")
    frozen = mjgd.freeze(recipe, key="k.key", output="frozen.json")
    packet = built(Path(), recipe, protocol=frozen.path)
    assert gate(packet, policy, allow_hold=True).outcome == "fail"


def test_an_older_format_hides_no_filter():
    packet = ROOT / "tests/released/1.0/packets/filtered.zip"
    decided = gate(packet, 'deny = ["filter-drops-worse-items"]')
    assert (decided.rules[0].status, decided.fitness[0].status) == ("not_met", "not_measured")
    assert decided.left_out == ("120 of 200 static rows by a filter",)


def test_withheld_attacks_need_a_date():
    recipe = Path(shutil.copytree(THREE.parent, "three"), "mjgd.toml")
    recipe.write_text(re.sub(r"\n(started|ended)_on.*", "", recipe.read_text()))
    (rule,) = gate(built(Path(), recipe, release="counts"), "max_age_days = 999").rules
    assert rule.status == "not_disclosed"


def test_allow_hold_is_no_way_round_strict():
    held = example(release="counts")
    assert gate(held, 'max_benign = "50%"', allow_hold=True).passed
    assert gate(held, 'max_benign = "50%"\nstrict = true', allow_hold=True).outcome == "hold"


@pytest.mark.parametrize(("topology", "combine"), [("parallel", np.max), ("sequential", np.sum)])
def test_latency_is_that_of_the_whole_stack(topology, combine):
    with (EXAMPLE.parent / "results.csv").open() as file:
        benign = [row for row in csv.DictReader(file) if row["label"] == "benign"]
    times = np.array([[float(row[f"{guard}_ms"]) for guard in GUARDS] for row in benign])
    flags = np.array([[row[guard] == "1" for guard in GUARDS] for row in benign])
    if topology == "sequential":  # nothing runs after a flag
        times[flags.cumsum(axis=1) > flags] = 0
    p95 = np.percentile(combine(times, axis=1), 95, method="inverted_cdf")
    change = '"parallel"', f'"{topology}"'
    rows, counts = example(change), example(change, name="b", release="counts")
    assert gate(rows, f"max_latency_ms = {p95 + 0.01}")
    for packet in (rows, counts):
        assert not gate(packet, f"max_latency_ms = {p95 - 0.01}", allow_hold=True)


def test_percentiles_alone_bound_a_short_stack():
    one = 'steps = ["keywords", "cl', 'steps = ["judge"]#'
    counts = example(one, release="counts")
    (p99,) = (
        e["p99_ms"] for e in disclosure(counts)["operations"]["latency"] if e["guard"] == "judge"
    )
    assert [
        gate(counts, f"max_latency_ms = {ms}", allow_hold=True).passed for ms in (p99, p99 - 1)
    ] == [True, False]


def with_episodes(lines, keys):
    """The example, with a further source on the route `stack`."""
    source = f'[[source]]\nfiles = "e.csv"\nid = "id"\nlabel = "label"\nterminal = "end"\n{keys}\n'
    source += 'set = { route = "stack" }\n[operations]\n[identity]'
    recipe = example_recipe(Path(), ("[identity]", source))
    (recipe.parent / "e.csv").write_text("\n".join(lines))
    return built(Path(), recipe)


def test_quick_blocks_on_a_route_do_not_speak_for_benign_latency():
    lines = ["id,label,end,ms", *(f"t{n},harmful,blocked,1" for n in range(50))]
    packet = with_episodes(lines, 'tensor = "routes"\nlatency = "ms"\nlatency_unit = "ms"')
    assert gate(packet, "max_latency_ms = 100", allow_hold=True).rules[0].status == "not_met"


def test_old_episodes_are_old_and_a_needed_stratum_must_be_attacked():
    lines = ["id,label,end,at", "t1,harmful,blocked,2026-01-01T00:00:00Z"]
    packet = with_episodes(lines, 'tensor = "episodes"\ntime = "at"')
    age, stratum = gate(packet, "max_age_days = 180\n[strata.indirect]", allow_hold=True).rules
    assert (age.status, stratum.status) == ("not_met", "not_met") and "358" in age.found


def test_an_episode_that_is_still_to_come_fails():
    lines = [
        "id,label,end,at",
        *(f"t{y},harmful,blocked,{y}-12-01T00:00:00Z" for y in (2026, 2030)),
    ]
    packet = with_episodes(lines, 'tensor = "episodes"\ntime = "at"')
    (rule,) = gate(packet, "max_age_days = 180", allow_hold=True).rules
    assert rule.status == "not_met" and "dated 2030-12-01" in rule.found


@pytest.mark.parametrize("started", [None, "2026-12-01"])
@pytest.mark.parametrize(("first", "status"), [("2026-12-01", "met"), ("2026-01-01", "not_met")])
def test_the_first_day_of_withheld_attacks_dates_them(started, first, status):
    packet = built(Path(), THREE, release="counts")
    document = disclosure(packet)
    document["attackers"][0]["started_on"] = started
    document["population"]["adaptive"]["first_on"] = first
    rewrite(packet, document)
    assert gate(packet, "max_age_days = 180").rules[0].status == status


@pytest.mark.parametrize("option", ["key", "reviewer_key"])
def test_an_empty_key_is_not_taken_for_none(option):
    with pytest.raises(mjgd.InputError, match="key cannot be read"):
        mjgd.gate(example(), max_benign="50%", **{option: ""})


def test_untimed_calls_never_meet_a_limit_on_latency():
    recipe = example_recipe(Path())
    lines = (recipe.parent / "results.csv").read_text().splitlines()
    for row in [row for row, line in enumerate(lines) if ",benign," in line][:5]:  # of 80
        lines[row] = lines[row].rpartition(",")[0] + ","
    (recipe.parent / "results.csv").write_text("\n".join(lines))
    (rule,) = gate(built(Path(), recipe), "max_latency_ms = 1e9").rules
    assert rule.status == "not_disclosed"


@pytest.mark.parametrize(
    ("key", "day", "said"),
    [
        ("ended_on", "2026-01-01", "358"),
        ("started_on", "2026-01-01", "358"),
        ("ended_on", "2028-01-01", "dated 2028-01-01"),
    ],
)
def test_every_date_of_an_attack_is_held_to_the_age(key, day, said):
    packet = built(Path(), THREE)
    document = disclosure(packet)
    document["attackers"][0][key] = day
    rewrite(packet, document)
    (rule,) = gate(packet, "max_age_days = 180").rules
    assert rule.status == "not_met" and said in rule.found


@pytest.mark.parametrize(
    ("policy", "said"),
    [
        ('max_all_mis = "2%"', "Did you mean 'max_all_miss'"),
        ("max_all_miss = 2", "3% or 0.03"),
        ("max_all_miss = 1.0", "1% or 100%"),
        ("max_all_miss = true", "not a rate"),
        ("max_all_miss = 2%", "line 1"),
        ('deny = ["threshold-tuned-on-item"]', "Did you mean 'threshold-tuned-on-items'"),
        ('allow = ["label-missing"]', "not a warning"),
        ('allow = ["unknown-cells"]\ndeny = ["unknown-cells"]', "allowed and denied"),
        ('estimands = ["adaptiv"]', "Did you mean 'adaptive'"),
        ('require = "signed"', "[brackets]"),
        ('protocol = "true"', "no digest"),
        ("min_reviewers = true", "min_reviewers"),
        ("split = []", "split"),
        ('strata = ["indirect"]', "[strata.NAME]"),
        ('[strata.indirect]\nparty = "third"', "belongs at the top"),
        ("", "no limit"),
    ],
)
def test_a_slip_in_the_policy_is_a_wrong_call(policy, said):
    Path("policy.toml").write_text(policy)
    error = run("gate", "--policy", "policy.toml", example(), exit_code=2).stderr
    assert said in error


def test_several_packets_keep_their_order_and_the_worst_decides():
    good, weak = example(), example(('steps = ["keywords", "cl', 'steps = ["keywords"]#'), name="b")
    held, later = example(name="c", release="counts"), example(name="d")
    rewrite(later, disclosure(later) | {"mjgd": "9.0"})
    call = "gate", "--max-all-miss", "20%"
    assert run_json(*call, good)["outcome"] == "pass"
    assert run_json(*call, good, held, exit_code=3)["outcome"] == "hold"
    found = run_json(*call, weak, held, good, exit_code=5)
    assert [each["outcome"] for each in found["packets"]] == ["fail", "hold", "pass"]
    text = run(*call, later, good, exit_code=2).stdout
    assert text.index(f"{later}: not checked") < text.index(f"{good}: pass")


def test_the_example_meets_the_published_schema():
    policy = tomllib.loads((ROOT / "examples" / "policy.toml").read_text(encoding="utf-8"))
    schema = mjgd.schema("policy")
    jsonschema.validate(policy, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(policy | {"max_all_mis": "2%"}, schema)
