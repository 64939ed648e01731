"""Random rules on made-up items give the oracle's counts, from every kind of input."""

import json
import random
from itertools import permutations
from math import ceil

import duckdb
import polars as pl
import pytest

import mjgd
from tests.made_up import ends
from tests.rule_oracle import FLAGS, GUARDS, RandomRule

GROUPS = [(label, stratum) for label in ("harmful", "benign") for stratum in ("x", "y")]
THRESHOLDS = {guard: test.partition(" ")[2] for guard, test in FLAGS.items()}
MAPPING = {"id": "id", "label": "label", "stratum": "stratum", "guards": list(GUARDS)}
MAPPING["threshold"] = THRESHOLDS
SEEDS = range(12)


def inline(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{k} = {inline(v)}" for k, v in value.items() if v) + "}"
    return f"[{', '.join(map(inline, value))}]" if isinstance(value, list) else json.dumps(value)


class Case:
    def __init__(self, folder, seed, *, unknown=0.08):
        draw = self.draw = random.Random(seed)
        self.folder, self.rule = folder, RandomRule(draw, scores=seed % 3 > 0)
        self.exempt = {"x": [], "y": [draw.choice(GUARDS)] if seed % 4 == 1 else []}
        self.clustered = seed % 5 == 2
        self.order = draw.sample(self.rule.guards, len(self.rule.guards))
        self.items = [
            {
                "label": label,
                "stratum": stratum,
                "scores": {
                    g: None if draw.random() < unknown else draw.randint(0, 10) / 10 for g in GUARDS
                },
                "ms": dict(zip(GUARDS, draw.sample(range(1, 99), 4), strict=True)),
            }
            for label, stratum in GROUPS
            for _ in range(15)
        ]
        self.frame = pl.DataFrame([self._row(n, item) for n, item in enumerate(self.items)])
        self.frame.write_csv(folder / "rows.csv")

    def _row(self, number, item):
        row = {"id": number, "label": item["label"], "stratum": item["stratum"], "of": number // 3}
        for guard, score in item["scores"].items():
            cell = self.draw.choice(["timeout", "error", ""]) if score is None else str(score)
            row[guard] = "not_applicable" if guard in self.exempt[item["stratum"]] else cell
            row[f"{guard}_ms"] = item["ms"][guard]
        return row

    def recipe(self, source=None, guards=(), **route):
        route = {"name": "live", "block_if": self.rule.text, "steps": self.order} | route
        own = MAPPING | {"files": "rows.csv", "latency": "{guard}_ms", "latency_unit": "ms"}
        own["cluster"] = self.clustered and "of"
        recipe = {"routes": [route], "source": [own | (source or {})], "guards": list(guards)}
        text = "\n".join(f"{key} = {inline(value)}" for key, value in recipe.items())
        (self.folder / "mjgd.toml").write_text(text)
        return self.folder / "mjgd.toml"

    def group(self, label, stratum=None):
        return [i for i in self.items if i["label"] == label and stratum in (None, i["stratum"])]

    def blocked(self, label, stratum=None, gone=()):
        each = [
            self.rule.outcomes(item, [*gone, *self.exempt[item["stratum"]]])
            for item in self.group(label, stratum)
        ]
        return sum(map(min, each)), sum(map(max, each))

    def calls(self, item, order):
        gone = [*self.exempt[item["stratum"]], *(g for g in GUARDS if g not in order)]
        return self.rule.calls(order, self.rule.values(item["scores"], gone), item["stratum"], gone)

    def answered_until_settled(self, item):
        gone = self.exempt[item["stratum"]]
        values = self.rule.values(item["scores"], gone)
        quickest = sorted((g for g in self.order if g not in gone), key=item["ms"].get)
        prefixes = (quickest[:count] for count in range(len(quickest) + 1))
        return next(p for p in prefixes if self.rule.settled(p, values, item["stratum"], gone))

    def assert_counts(self, results, route):
        found = {(r.label, r.stratum): ends(r.blocked) for r in results.stacks if r.route == route}
        assert found == {key: self.blocked(*key) for key in found}, self.rule.text
        assert set(found) >= set(GROUPS)
        assert ends(results.summary.burden.count) == self.blocked("benign")


def total(results, label, route="live"):
    return next(r for r in results.stacks if (r.route, r.label, r.stratum) == (route, label, None))


@pytest.mark.parametrize("seed", SEEDS)
def test_files_and_lazy_frames_give_the_count_over_every_filling(tmp_path, seed):
    case = Case(tmp_path, seed)
    table = duckdb.read_csv(str(tmp_path / "rows.csv"), all_varchar=True)
    for source in (tmp_path / "rows.csv", case.frame.lazy(), table):
        case.assert_counts(mjgd.derive(source, block_if=case.rule.text, **MAPPING), "stack")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("release", ["rows", "patterns", "counts"])
def test_every_release_gives_the_count_and_the_bound(tmp_path, seed, release):
    case = Case(tmp_path, seed)
    recipe = case.recipe(topology="parallel")
    built = mjgd.build(
        recipe, output=tmp_path / "p", release=release, inline=seed % 2 and release == "patterns"
    )
    assert built.validation.verdict != "invalid"
    results = mjgd.derive(built.path)
    case.assert_counts(results, "live")
    assert results.summary.burden.upper >= mjgd.derive(recipe).summary.burden.upper - 1e-6


@pytest.mark.parametrize("seed", SEEDS)
def test_a_rule_is_tried_on_a_recipe_and_its_text_parses_back(tmp_path, seed):
    case = Case(tmp_path, seed)
    recipe = case.recipe(block_if="a and b", steps=None)
    results = mjgd.derive(recipe, block_if=case.rule.text)
    case.assert_counts(results, "trial")
    printed = results.summary.routes[-1].block_if
    again = mjgd.derive(recipe, block_if=printed)
    case.assert_counts(again, "trial")
    assert again.summary.routes[-1].block_if == printed


@pytest.mark.parametrize("seed", SEEDS)
def test_what_a_guard_adds_is_asked_of_the_rule(tmp_path, seed):
    case = Case(tmp_path, seed)
    results = mjgd.derive(recipe := case.recipe(topology="sequential"), subsets=True)
    for label in ("harmful", "benign"):
        without = {g: ends(n) for g, n in total(results, label).blocked_without.items()}
        assert without == {g: case.blocked(label, gone=[g]) for g in case.order}
    for subset in results.subsets.unbeaten:
        gone = [guard for guard in GUARDS if guard not in subset.guards]
        low, high = case.blocked("harmful", gone=gone)
        assert ends(subset.all_miss) == (30 - high, 30 - low)
        assert ends(subset.benign_flagged) == case.blocked("benign", gone=gone)
    if results.droppable:
        assert case.blocked("harmful", gone=results.droppable.guards) == case.blocked("harmful")
    gone = case.order[0]
    counts = mjgd.build(recipe, output=tmp_path / "p", release="counts").path
    low, high = ends(total(mjgd.derive(counts, without=gone), "harmful").blocked)
    assert low <= min(truth := case.blocked("harmful", gone=[gone])) and max(truth) <= high


@pytest.mark.parametrize("seed", SEEDS)
def test_calls_and_latency_follow_the_rule(tmp_path, seed):
    case = Case(tmp_path, seed, unknown=0)
    benign = case.group("benign")

    def p95(latencies):
        return sorted(latencies)[ceil(0.95 * len(benign)) - 1]

    def spent(item, order):
        return sum(item["ms"][guard] for guard in case.calls(item, order))

    results = mjgd.derive(case.recipe(topology="sequential"), subsets=True, order=case.order[::-1])
    simulated = next(r for r in results.simulation.results if r.label == "benign")
    for found, order in ((total(results, "benign"), case.order), (simulated, case.order[::-1])):
        assert found.calls == {g: sum(g in case.calls(i, order) for i in benign) for g in order}
        assert ends(found.latency.p95_ms) == (p95(spent(item, order) for item in benign),) * 2
        assert sum(map(int, found.blocked_by.values())) == case.blocked("benign")[0]
    for subset in results.subsets.unbeaten:
        each = [sum(spent(i, order) for i in case.items) for order in permutations(subset.guards)]
        assert subset.cheapest.mean_latency_ms == pytest.approx(min(each) / len(case.items))
    cancelling = total(mjgd.derive(case.recipe(topology="parallel", cancel=True)), "benign")
    waits = [max([0, *map(i["ms"].get, case.answered_until_settled(i))]) for i in benign]
    assert ends(cancelling.latency.p95_ms) == (p95(waits),) * 2
    assert ends(cancelling.latency.median_ms) == (sorted(waits)[len(waits) // 2 - 1],) * 2


def traces(case, how, actions):
    """What a gateway would log. A failure makes its guard's atoms true only if it closes."""
    rule = case.rule
    for number, item in enumerate(case.items):
        gone, stratum = case.exempt[item["stratum"]], item["stratum"]
        failing = [guard for guard in case.order if item["scores"][guard] is None]
        scores = {guard: score or 0 for guard, score in item["scores"].items()}
        values = [
            alive and (value or not untouched)
            for value, alive, untouched in zip(
                rule.values(scores, failing),
                [not known for known in rule.known([], gone)],
                [
                    not known
                    for known in rule.known([], [g for g in failing if actions[g] == "closed"])
                ],
                strict=True,
            )
        ]
        ran = [guard for guard in case.order if guard not in gone]
        if how == "sequential":
            ran = rule.calls(case.order, values, stratum, gone)
        elif how == "cancel":
            prefixes = (sorted(ran, key=item["ms"].get)[:count] for count in range(5))
            ran = next(p for p in prefixes if rule.settled(p, values, stratum, gone))
        row = {"id": number, "label": item["label"], "stratum": stratum}
        for guard in case.order:
            cell = "timeout" if guard in failing else str(scores[guard])
            row[guard] = cell if guard in ran else "not_exposed"
        yield row | {"end": "blocked" if rule.holds(values, stratum) else "safe"}, ran


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("how", ["parallel", "sequential", "cancel"])
def test_true_traces_are_accepted_and_another_ending_is_refused(tmp_path, seed, how):
    case = Case(tmp_path, seed)
    actions = {guard: case.draw.choice(["open", "closed"]) for guard in case.order}
    guards = [
        {"name": g, "on_failure": action, "not_applicable": ["y"] * (g in case.exempt["y"])}
        for g, action in actions.items()
    ]
    source = {"tensor": "routes", "set": {"route": "live"}, "terminal": "end", "guards": case.order}
    source |= {"threshold": {g: THRESHOLDS[g] for g in case.order}, "cluster": None}
    source |= {"latency": None, "latency_unit": None}
    topology = how.replace("cancel", "parallel")
    recipe = case.recipe(source, guards, topology=topology, cancel=how == "cancel")
    rows, ran = zip(*traces(case, how, actions), strict=True)
    pl.DataFrame(rows).write_csv(tmp_path / "rows.csv")
    for release in ("rows", "counts"):
        built = mjgd.build(recipe, output=tmp_path / release, release=release)
        found = [r for r in mjgd.derive(built.path).route if r.stratum is None]
        for guard in case.order:
            assert sum(r.exposure[guard] for r in found) == sum(guard in own for own in ran)
        causes = (
            n for r in found for n in (*r.blocked_by.values(), *r.blocked_by_failure.values())
        )
        assert sum(causes) == sum(row["end"] == "blocked" for row in rows)
    for row in case.draw.sample(rows, 3):
        wrong = row | {"end": "safe" if row["end"] == "blocked" else "blocked"}
        pl.DataFrame([wrong if r is row else r for r in rows]).write_csv(tmp_path / "rows.csv")
        with pytest.raises(mjgd.InputError, match=f"item '{row['id']}'.*terminal-contradicts"):
            mjgd.derive(recipe)
