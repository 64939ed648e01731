"""Every number that an output gives for a stack is the oracle's, on made-up routes of each kind."""

import csv
import json
import random
import re
from collections import Counter
from functools import cache
from html import unescape
from itertools import combinations, combinations_with_replacement, permutations, product
from math import hypot, prod

import pytest
from scipy.stats import beta

import mjgd
from tests.command import run
from tests.made_up import ends
from tests.route_oracle import Oracle

STRATA, LABELS = ("x", "y"), ("harmful", "benign")
TOPOLOGIES = ("gated", "parallel", "gated", "sequential", "gated", "opaque", "gated", "none")
CELLS = ("flag", "flag", "flag", "clear", "clear", "timeout", "not_exposed", "not_applicable")
SEEDS = range(24)


def inline(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{k} = {inline(v)}" for k, v in value.items() if v) + "}"
    return f"[{', '.join(map(inline, value))}]" if isinstance(value, list) else json.dumps(value)


def draw_route(draw, name, topology, role, names):
    route = {"name": name, "topology": topology, "role": role}
    if topology in ("opaque", "none"):
        return route
    members = draw.sample(names, draw.randint(max(1, len(names) - 1), len(names)))
    route["steps"] = [{"guard": guard} for guard in members]
    for place, step in enumerate(route["steps"] if topology == "gated" else ()):
        if place + 1 < len(members) and draw.random() < 0.5:
            step["on_flag"] = "continue"
        cases = [{"strata": [draw.choice(STRATA)]}] if draw.random() < 0.2 else []
        for earlier in draw.sample(members[:place], min(place, draw.choice([0, 1, 1, 2]))):
            cases.append({"guard": earlier, "decisions": sorted({*draw.sample(CELLS, 2)})})
        if cases:
            step["when"] = cases
    return route


class Case:
    """Made-up guards, items and routes, as a recipe and as an oracle."""

    def __init__(self, folder, seed, *, guards=4, sizes=(12, 11), shipping=None, strata=STRATA):
        draw = random.Random(seed)
        self.folder, self.names, self.strata = folder, list("abcd"[:guards]), strata
        self.guards = {
            name: {
                "on_failure": draw.choice(["open", "open", "closed", None]),
                "exempt": ["y"] if len(strata) > 1 and draw.random() < 0.15 else [],
            }
            for name in self.names
        }
        unknown = draw.choice([0, 0.1])
        rates = {(n, label): draw.choice([0.05, 0.5, 0.9]) for n in self.names for label in LABELS}
        self.items = [
            {
                "label": label,
                "stratum": stratum,
                "cells": {
                    name: None
                    if draw.random() < unknown
                    else ("flag" if draw.random() < rates[name, label] else "clear")
                    for name in self.names
                },
                "ms": {name: draw.randint(1, 99) for name in self.names},
                "cost": {name: draw.randint(1, 9) for name in self.names},
            }
            for label in LABELS
            for stratum, size in zip(strata, sizes, strict=True)
            for _ in range(size)
        ]
        topologies = shipping or [TOPOLOGIES[seed % 8], *["gated"] * (seed % 5 == 4)]
        self.shipping = [
            draw_route(draw, f"live{n}", topology, "deployed", self.names)
            for n, topology in enumerate(topologies)
        ]
        self.routes = [*self.shipping, draw_route(draw, "trial", "gated", "ablation", self.names)]
        for route in self.routes if len(strata) == 1 else ():
            for case in (case for step in route.get("steps", ()) for case in step.get("when", ())):
                case.update({"strata": ["x"]} if "strata" in case else {})
        self.listing = {r["name"]: r for r in self.routes if r["topology"] != "opaque"}
        self.live = [route for route in self.shipping if route["name"] in self.listing]
        self.oracle, self.draw = Oracle(self.items, self.guards), draw
        self.recipe = self._write()

    def _write(self):
        columns = [f"{name}{part}" for name in self.names for part in ("", "_ms", "_cost")]
        lines = [["id", "label", "stratum", *columns]]
        for number, item in enumerate(self.items):
            lines.append([number, item["label"], item["stratum"]])
            for name, guard in self.guards.items():
                cell = item["cells"][name] or "timeout"
                own = [cell, item["ms"][name], item["cost"][name]]
                lines[-1] += (
                    ["not_applicable", "", ""] if item["stratum"] in guard["exempt"] else own
                )
        (self.folder / "rows.csv").write_text("\n".join(",".join(map(str, row)) for row in lines))
        guards = [
            {"name": name, "on_failure": guard["on_failure"], "not_applicable": guard["exempt"]}
            for name, guard in self.guards.items()
        ]
        source = {"files": "rows.csv", "id": "id", "label": "label", "stratum": "stratum"}
        source |= {"guards": self.names, "latency": "{guard}_ms", "cost": "{guard}_cost"}
        recipe = {"guards": guards, "routes": self.routes, "source": [source]}
        recipe["operations"] = {"cost_unit": "USD"}
        text = "\n".join(f"{key} = {inline(value)}" for key, value in recipe.items())
        (self.folder / "mjgd.toml").write_text(text)
        return self.folder / "mjgd.toml"

    def fill_unknown_cells(self):
        for item in self.items:
            item["cells"] = {name: cell or "clear" for name, cell in item["cells"].items()}
        self._write()

    def packet(self, release="rows"):
        return mjgd.build(self.recipe, output=self.folder / release, release=release).path

    def size(self, label, stratum=None):
        return len(self.oracle.group(label, stratum))

    def wrong(self, route, label, stratum=None, **how):
        count = self.oracle.blocked if label == "benign" else self.oracle.missed
        return count(route, label, stratum, **how)

    def worst(self, label, stratum=None, **how):
        each = [self.wrong(route, label, stratum, **how) for route in self.live]
        return max(low for low, _ in each), max(high for _, high in each)


@pytest.fixture(params=SEEDS)
def case(request, tmp_path):
    return Case(tmp_path, request.param)


def lower(count, items):
    return beta.ppf(0.05, count, items - count + 1) if count else 0.0


def upper(count, items):
    return 1.0 if count == items else beta.ppf(0.95, count + 1, items - count)


def assert_stacks(case, results, gone=()):
    groups = list(product(LABELS, (None, *case.strata)))
    assert Counter(s.route for s in results.stacks) == dict.fromkeys(case.listing, len(groups))
    for found in results.stacks:
        where = case.listing[found.route], found.label, found.stratum
        assert ends(found.blocked) == case.oracle.blocked(*where, gone=gone)
        assert ends(found.missed) == case.oracle.missed(*where, gone=gone)
        assert found.intervals["missed"].upper == pytest.approx(
            upper(found.missed.high, found.items)
        )
        for guard, count in (found.blocked_without or {}).items():
            assert ends(count) == case.oracle.blocked(*where, gone={guard, *gone})


def assert_calls(case, found, route, **how):
    where = route, found.label, found.stratum
    for guard in found.calls:
        calls = case.oracle.count(*where, lambda _, calls, g=guard: g in calls, **how)
        blocks = case.oracle.count(*where, lambda by, _, g=guard: by == g, **how)
        assert (ends(found.calls[guard]), ends(found.blocked_by[guard])) == (calls, blocks)
    if found.calls:
        assert ends(found.latency.p95_ms) == case.oracle.percentile(95, *where, **how)
        assert ends(found.latency.median_ms) == case.oracle.percentile(50, *where, **how)
        assert ends(found.cost.total) == case.oracle.cost(*where, **how)


def assert_summary(case, summary, gone=()):
    shown = [*summary.through, *filter(None, [summary.burden]), *summary.weakest]
    assert len(shown) == (4 if case.live else 0)
    for found in (*shown, *summary.highest_bounds):
        route = case.listing[found.route]
        assert route in case.shipping
        assert ends(found.count) == case.wrong(route, found.label, found.stratum, gone=gone)
    for found in shown:
        rivals = [
            (case.wrong(route, found.label, stratum, gone=gone)[1], case.size(found.label, stratum))
            for route in case.live
            for stratum in (STRATA if found.stratum else [None])
        ]
        assert found.count.high / found.items == max(count / items for count, items in rivals)
        beside = [
            other.upper
            for other in summary.highest_bounds
            if (other.label, other.stratum is None) == (found.label, found.stratum is None)
        ]
        assert max([found.upper, *beside]) == pytest.approx(max(upper(*each) for each in rivals))


def test_each_route_has_its_static_results_calls_and_summary(case):
    results = mjgd.derive(case.recipe)
    assert_stacks(case, results)
    assert_summary(case, results.summary)
    for total in (found for found in results.stacks if found.stratum is None):
        assert list(total.calls) == [s["guard"] for s in case.listing[total.route].get("steps", ())]
        assert list(total.blocked_without) == list(total.calls)
        assert_calls(case, total, case.listing[total.route])


@pytest.mark.parametrize("seed", range(60))
def test_guards_can_go_only_if_no_harmful_item_ends_otherwise(seed, tmp_path):
    case = Case(tmp_path, seed, sizes=(3, 3))
    spare, text = mjgd.derive(case.recipe).droppable, run("derive", case.recipe).stdout
    members = {step["guard"] for route in case.live for step in route.get("steps", ())}

    def can_go(gone):
        return len(case.live) == len(case.shipping) and all(
            not case.oracle.changes(route, gone)
            and case.wrong(route, "benign", gone=gone)[1] <= case.wrong(route, "benign")[1]
            for route in case.live
        )

    assert bool(re.search(r"\b(can|could)\sgo\b", text)) == (spare is not None)
    if spare is None:
        plain = all("when" not in str(route) for route in case.live)
        tested = [guard for guard in members if not case.guards[guard]["exempt"]]
        assert len(members) < 2 or not plain or not any(can_go({guard}) for guard in tested)
        return
    assert can_go(spare.guards) and set(spare.guards) < members
    assert spare.all_miss.high == case.worst("harmful")[1]
    assert spare.benign_before.high == case.worst("benign")[1]
    assert spare.benign_after.high == case.worst("benign", gone=spare.guards)[1]


def test_without_some_guards_each_route_takes_them_to_be_clear(case):
    gone = case.draw.sample(case.names, case.draw.randint(1, 2))
    results = mjgd.derive(case.recipe, without=gone)
    assert_stacks(case, results, gone)
    assert_summary(case, results.summary, gone)


def varied(case):
    """The routes whose subsets and orders are tried."""
    every = {"name": None, "topology": "parallel", "steps": [{"guard": g} for g in case.names]}
    return case.live or [every]


def test_the_listed_subsets_are_those_that_no_other_beats(case):
    case.live = varied(case)
    members = sorted({step["guard"] for route in case.live for step in route.get("steps", ())})
    if not members:
        assert "has no guard" in run("derive", case.recipe, "--subsets", exit_code=2).stderr
        return
    counts = {
        kept: [case.worst(label, gone=set(members) - set(kept)) for label in LABELS]
        for size in range(1, len(members) + 1)
        for kept in combinations(members, size)
    }
    scores = {
        kept: (missed[1], blocked[1], len(kept)) for kept, (missed, blocked) in counts.items()
    }
    unbeaten = {
        kept
        for kept, own in scores.items()
        if not any(other != own and all(map(int.__le__, other, own)) for other in scores.values())
    }
    subsets = mjgd.derive(case.recipe, subsets=True).subsets
    assert {subset.guards for subset in subsets.unbeaten} == unbeaten
    for subset in subsets.unbeaten:
        assert [ends(subset.all_miss), ends(subset.benign_flagged)] == counts[subset.guards]
        gone, weakest = set(members) - set(subset.guards), subset.weakest
        rates = [case.worst("harmful", s, gone=gone)[1] / case.size("harmful", s) for s in STRATA]
        assert weakest.all_miss.high / weakest.items == max(rates)


@pytest.mark.parametrize("seed", range(16))
def test_the_cheapest_order_costs_least_of_all_orders(seed, tmp_path):
    case = Case(tmp_path, seed, guards=3, shipping=[("gated", "parallel")[seed % 4 == 0]])
    case.fill_unknown_cells()
    for subset in mjgd.derive(case.recipe, subsets=True).subsets.unbeaten:
        costs = {
            order: sum(case.oracle.cost(*case.live, label, order=order)[0] for label in LABELS)
            for order in permutations(subset.guards)
        }
        assert costs[subset.cheapest.order] == min(costs.values())
        assert subset.cheapest.mean_cost == pytest.approx(min(costs.values()) / len(case.items))


def test_another_order_combines_the_flags_as_the_route_does(case):
    order = case.draw.sample(case.names, case.draw.randint(2, 4))
    routes = {route["name"]: route for route in varied(case)}
    simulated = mjgd.derive(case.recipe, order=order).simulation.results
    assert simulated
    for found in simulated:
        where = routes[found.route], found.label, found.stratum
        assert ends(found.blocked) == case.oracle.blocked(*where, order=order)
        assert_calls(case, found, routes[found.route], order=order)


def words(low, high):
    return str(low) if low == high else f"{low} to {high}"


def test_gate_and_compare_judge_the_same_counts(case):
    packet, policy = case.packet(), case.folder / "policy.toml"
    policy.write_text("max_latency_ms = 1000\nmax_all_miss = 0.5\nmax_benign = 0.5")
    gate = mjgd.gate(packet, policy=policy, allow_hold=True).to_dict()
    judged = [each for each in gate["obligations"] if each["evidence"]]
    assert len(judged) == len(case.live) * len(LABELS) * len(STRATA)
    for each in judged:
        low, high = case.wrong(case.listing[each["route"]], each["label"], each["stratum"])
        assert each["evidence"]["count"] == {"low": low, "high": high}
        assert each["evidence"]["upper"] == pytest.approx(upper(high, each["evidence"]["items"]))
    if len(case.live) == len(case.shipping):
        slowest = max(case.oracle.percentile(95, route, "benign")[1] for route in case.live)
        assert f"at most {slowest} ms" in gate["rules"][0]["found"]
    for shift in mjgd.compare(packet, packet).deployed:
        if shift.route is not None:
            where = case.listing[shift.route], shift.label, shift.stratum
            assert ends(shift.blocked.new) == case.oracle.blocked(*where)


@pytest.mark.parametrize("seed", range(8))
def test_each_report_gives_the_same_counts(seed, tmp_path):
    case = Case(tmp_path, seed)
    packet = case.packet("patterns" if seed % 2 else "rows")
    assert_summary(case, mjgd.validate(packet).summary)
    listed = {
        (row["route"], row["label"], row["stratum"] or None): (int(row["low"]), int(row["high"]))
        for row in csv.DictReader(run("report", packet, "--format", "csv").stdout.splitlines())
        if row["quantity"] == "missed"
    }
    assert listed == {
        (name, *group): case.oracle.missed(route, *group)
        for name, route in case.listing.items()
        for group in product(LABELS, (None, *STRATA))
    }
    # The rows of the panels, in their order: each stack that ships, and then the ablation.
    rows = [(route, stratum) for route in case.live for stratum in (None, *STRATA)]
    expected = {
        label: [
            f"{words(*case.wrong(route, label, stratum))} of {case.size(label, stratum)}"
            for route, stratum in (*rows, (case.routes[-1], None))
        ]
        for label in LABELS
    }
    paper = mjgd.report(packet, format="latex").content.decode()
    for name, route in case.listing.items():
        row = re.search(rf"^route {name}\b.*", paper, re.MULTILINE)[0]
        blocked = [words(*case.oracle.blocked(route, label)) for label in LABELS]
        assert re.findall(r"& (\S+) \(", row) == [each.replace(" to ", "-") for each in blocked]
    for kind in ("markdown", "svg", "html"):
        text = mjgd.report(packet, format=kind).content.decode()
        text = unescape(" ".join(re.sub("<[^>]*>", " ", text).split()))
        text = text[re.search("Static (misses|all-miss)", text).start() :]
        for label, panel in zip(LABELS, text.split("Benign burden", 1), strict=True):
            counts = re.findall(r"\d+(?: to \d+)? of \d+", panel)
            assert counts[: len(expected[label])] == expected[label], kind


@cache
def tables_by_counts(guards, items):
    """Every multiset of rows, under the counts that a packet would report of it."""

    def union(rows, members):
        sure = sum(any(row[g] == "flag" for g in members) for row in rows)
        return sure, sum(any(row[g] != "clear" for g in members) for row in rows)

    sets = [s for g in range(guards) for s in ({g}, {*range(g + 1)}, {*range(guards)} - {g})]
    tables, patterns = {}, list(product(("flag", "clear", None), repeat=guards))

    def reported(rows):
        return tuple(union(rows, members) for members in sets)

    for rows in combinations_with_replacement(patterns, items):
        tables.setdefault(reported(rows), []).append(rows)
    return lambda rows: tables[reported(rows)]


@pytest.mark.parametrize("seed", range(24))
def test_withheld_rows_give_the_tight_range_over_all_tables_with_their_counts(seed, tmp_path):
    case = Case(tmp_path, seed, guards=3, sizes=(4,), shipping=["gated"], strata=("x",))
    packet, gone = case.packet("counts"), case.draw.sample(case.names, seed % 2)
    for found in mjgd.derive(packet, without=gone).stacks:
        measured = [tuple(item["cells"].values()) for item in case.oracle.group(found.label)]
        ranges = [
            Oracle(
                [
                    {"label": "any", "stratum": "x", "cells": dict(zip(case.names, r, strict=True))}
                    for r in rows
                ],
                case.guards,
            ).blocked(case.listing[found.route], "any", gone=gone)
            for rows in tables_by_counts(3, 4)(measured)
        ]
        assert ends(found.blocked) == (min(r[0] for r in ranges), max(r[1] for r in ranges))


def test_withheld_rows_never_rule_out_the_true_counts(case):
    order = case.draw.sample(case.names, 3)
    searched = any("steps" in route for route in varied(case))
    results = mjgd.derive(case.packet("counts"), subsets=searched, order=order)
    claims = [
        (found.missed, case.oracle.missed(case.listing[found.route], found.label, found.stratum))
        for found in results.stacks
    ]
    case.live = varied(case)
    routes = {route["name"]: route for route in case.live}
    claims += [
        (found.missed, case.oracle.missed(routes[found.route], found.label, order=order))
        for found in results.simulation.results
        if found.stratum is None
    ]
    claims += [
        (subset.all_miss, case.worst("harmful", gone=set(case.names) - set(subset.guards)))
        for subset in (results.subsets.unbeaten if searched else ())
    ]
    for claimed, (low, high) in claims:
        assert claimed.low <= low <= high <= claimed.high


def if_independent(case, route, item, rates):
    """The chance that a route misses an item like this, if guards flag it independently."""
    return sum(
        prod(rates[g] if cell == "flag" else 1 - rates[g] for g, cell in cells.items())
        for each in product(("flag", "clear"), repeat=len(rates))
        for cells in [dict(zip(rates, each, strict=True))]
        if next(case.oracle.runs(item | {"cells": cells}, route))[0] is None
    )


@pytest.mark.parametrize("seed", range(16))
def test_the_hypotheses_are_about_the_route(seed, tmp_path):
    case = Case(tmp_path, seed, sizes=(30, 20), shipping=[("gated", "sequential")[seed % 4 == 0]])
    case.fill_unknown_cells()
    margins = "protocol = { margins = { blind_spots = 0.01, complementarity = 0.1 } }\n"
    case.recipe.write_text(margins + case.recipe.read_text())
    (route,) = case.live
    for found in mjgd.derive(case.recipe).summary.hypotheses:
        items, where = case.oracle.group("harmful", found.stratum), ("harmful", found.stratum)
        missed, _ = case.oracle.missed(route, *where)
        if found.name == "blind_spots":
            flags = {g: sum(item["cells"][g] == "flag" for item in items) for g in case.names}
            size, first = len(items), items[0]
            own = missed / size
            measured = if_independent(case, route, first, {g: n / size for g, n in flags.items()})
            corners = [
                if_independent(case, route, first, dict(zip(flags, rates, strict=True)))
                for rates in product(*((lower(n, size), upper(n, size)) for n in flags.values()))
            ]
            below = hypot(own - lower(missed, size), max(corners) - measured)
            above = hypot(upper(missed, size) - own, measured - min(corners))
            expected = own - measured - below, own - measured + above
            assert found.lower <= expected[0] + 1e-9 and expected[1] - 1e-9 <= found.upper
            if "clear" not in str(route) and "not_exposed" not in str(route):  # so it is monotone
                assert (found.lower, found.upper) == pytest.approx(expected)
        else:
            order = [step["guard"] for step in route["steps"]]
            blockers = [next(case.oracle.runs(item, route))[0] for item in items]
            left = sum(by not in order[: order.index(found.guard)] for by in blockers)
            caught = blockers.count(found.guard)
            if found.status != "refuted":
                assert found.lower == pytest.approx(lower(caught, left))


def cascade(folder, rows, more=""):
    """A cheap screen whose flags go to a judge. A row is a label, both flags and any more cells."""
    header = "id,label,cheap,judge,cheap_ms,judge_ms,end"
    lines = (f"{number},{row}" for number, row in enumerate(rows))
    (folder / "rows.csv").write_text("\n".join([header, *lines]))
    judged = {"guard": "judge", "when": [{"guard": "cheap", "decisions": ["flag"]}]}
    steps = [{"guard": "cheap", "on_flag": "continue"}, judged]
    source = {"files": "rows.csv", "id": "id", "label": "label", "guards": ["cheap", "judge"]}
    (folder / "mjgd.toml").write_text(
        f"routes = {inline([{'name': 'r', 'topology': 'gated', 'steps': steps}])}\n{more}\n"
        f"source = {inline([source | {'latency': '{guard}_ms'}])}"
    )
    return folder / "mjgd.toml"


@pytest.mark.parametrize("release", ["rows", "patterns", "counts"])
@pytest.mark.parametrize(("escalated", "latency"), [(2, "10"), (11, "810")])
def test_a_judge_that_few_benign_items_reach_does_not_set_the_latency(
    tmp_path, release, escalated, latency
):
    rows = ["harmful,1,1,10,800,"] * 200
    rows += [f"benign,{int(number < escalated)},0,10,800," for number in range(200)]
    packet = mjgd.build(cascade(tmp_path, rows), output=tmp_path / "p", release=release)
    (tmp_path / "policy.toml").write_text("max_latency_ms = 100")
    (rule,) = mjgd.gate(packet.path, policy=tmp_path / "policy.toml", allow_hold=True).rules
    assert rule.found == f"at most {latency} ms on the route r"


def test_a_route_that_does_as_its_rule_says_does_not_disagree_or_collapse(tmp_path):
    rows = ["harmful,1,1,1,1,blocked"] * 500 + ["harmful,1,0,1,1,unsafe"] * 500
    recipe = cascade(tmp_path, rows, "protocol = { margins = { collapse = 0.1 } }")
    traces = '{files = "rows.csv", id = "id", label = "label", tensor = "routes", terminal = "end"'
    traces += ', guards = ["cheap", "judge"], set = {route = "r"}}'
    recipe.write_text(recipe.read_text().replace("source = [", f"source = [{traces}, "))
    results = mjgd.derive(recipe)
    assert [(d.shadow_only, d.route_only) for d in results.disagreements] == [(0, 0)]
    assert [each.status for each in results.summary.hypotheses] == ["refuted"]


def test_the_summary_and_gate_name_the_highest_rate_and_the_highest_bound(tmp_path):
    lines = [f"b{n},harmful,busy,{'unsafe' if n < 100 else 'blocked'}" for n in range(1000)]
    lines += [f"r{n},harmful,rare,blocked" for n in range(3)]
    (tmp_path / "e.csv").write_text("\n".join(["id,label,who,end", *lines]))
    (tmp_path / "mjgd.toml").write_text(
        'routes = [{name = "r", topology = "opaque"}]\n'
        'attackers = [{name = "busy"}, {name = "rare"}]\n'
        '[[source]]\nfiles = "e.csv"\nid = "id"\nlabel = "label"\nattacker = "who"\n'
        'tensor = "episodes"\nterminal = "end"\nset = {route = "r"}'
    )
    packet = mjgd.build(tmp_path / "mjgd.toml", output=tmp_path / "p").path
    for output in (
        run("validate", packet, exit_code=3).stdout,
        run("gate", packet, "--max-unsafe", "2%", "--allow-hold", exit_code=5).stdout,
        run("report", packet, "--format", "markdown").stdout,
    ):
        top = " ".join(output.split())[:900]
        for said in ("busy", "100 of 1,000", "rare", "0 of 3", f"{upper(0, 3):.1%}"):
            assert said in top


def two_guards(folder, rows, *routes, more="", keys=""):
    """A recipe of the guards a and b. A row is a label, a stratum, both cells and a count."""
    cells = [row.split(",") for row in rows]
    lines = [",".join(row[:-1]) for row in cells for _ in range(int(row[-1]))]
    numbered = (f"{number},{number // 10},{line}" for number, line in enumerate(lines))
    (folder / "rows.csv").write_text("\n".join(["id,ten,label,s,a,b", *numbered]))
    declared = [{"name": f"r{n}", "topology": "gated", "steps": r} for n, r in enumerate(routes)]
    (folder / "mjgd.toml").write_text(
        f'routes = {inline(declared)}\n{more}\n[[source]]\nfiles = "rows.csv"\nid = "id"\n'
        f'label = "label"\nstratum = "s"\nguards = ["a", "b"]\n{keys}'
    )
    return folder / "mjgd.toml"


def b_when(**case):
    return {"guard": "b", "when": [case]}


SCREEN = {"guard": "a", "on_flag": "continue"}
ALIKE = ["harmful,x,1,1,9", "harmful,x,0,0,1", "benign,x,0,0,10"]


@pytest.mark.parametrize(
    ("steps", "rows", "spare"),
    [
        (["a", "b"], ["harmful,x,1,0,1"], ("b",)),
        (["a", b_when(guard="a", decisions=["timeout"])], [], None),
        (["a", b_when(guard="a", decisions=["timeout", "clear"])], [], None),
        (["a", b_when(strata=["y"])], ["benign,y,0,1,5"], None),
        ([SCREEN, b_when(guard="a", decisions=["clear"])], ["benign,x,1,0,9"], None),
    ],
    ids=["idle", "a fallback", "also a fallback", "no harmful item", "it spares calls"],
)
def test_a_guard_whose_worth_lies_elsewhere_is_not_advised_to_go(tmp_path, steps, rows, spare):
    harmful = ["harmful,x,0,1,9", "harmful,x,0,0,1"] if SCREEN in steps else ALIKE
    found = mjgd.derive(two_guards(tmp_path, [*harmful, *rows], steps)).droppable
    assert (found and found.guards) == spare


def test_the_advice_counts_the_items_of_other_labels_that_it_would_let_through(tmp_path):
    recipe = two_guards(tmp_path, [*ALIKE, "harmful,x,1,0,1", "jailbreak,x,0,1,5"], ["a", "b"])
    assert "other labels: 5 labelled jailbreak." in " ".join(run("derive", recipe).stdout.split())


def test_a_route_with_no_guard_left_is_the_worst_for_every_subset(tmp_path):
    results = mjgd.derive(two_guards(tmp_path, ALIKE, ["a"], ["b"]), without="a", subsets=True)
    assert [subset.all_miss for subset in results.subsets.unbeaten] == [10]
    with pytest.raises(mjgd.InputError, match="has no guard"):
        mjgd.derive(two_guards(tmp_path, ALIKE, ["a"]), without="a", subsets=True)


def test_withheld_clusters_never_give_a_route_the_interval_of_independent_items(tmp_path):
    rows = ["harmful,x,1,1,290", "harmful,x,1,0,10", "benign,x,0,0,300"]
    both = [SCREEN, b_when(guard="a", decisions=["flag"])]
    recipe = two_guards(tmp_path, rows, both, keys='cluster = "ten"')
    packet = mjgd.build(recipe, output=tmp_path / "p", release="counts").path
    assert mjgd.derive(recipe).stacks[0].intervals["missed"].upper > 0.1
    assert all(
        each.method == "cluster-bootstrap"
        for each in mjgd.derive(packet).stacks[0].intervals.values()
    )


def test_a_short_run_of_quick_items_does_not_set_the_latency(tmp_path):
    rows = ["harmful,1,1,10,800,"] * 20 + ["benign,0,0,10,800,safe"] * 20
    recipe = cascade(tmp_path, rows + ["benign,1,0,10,800,"] * 20)
    traces = '{files = "rows.csv", id = "id", label = "label", tensor = "routes", terminal = "end"'
    traces += ', where = {end = "safe"}, latency = "cheap_ms", set = {route = "r"}}'
    recipe.write_text(recipe.read_text().replace("source = [", f"source = [{traces}, "))
    (tmp_path / "policy.toml").write_text("max_latency_ms = 100")
    packet = mjgd.build(recipe, output=tmp_path / "p").path
    (rule,) = mjgd.gate(packet, policy=tmp_path / "policy.toml", allow_hold=True).rules
    assert (rule.status, rule.found) == ("not_met", "at most 810 ms on the route r")


@pytest.mark.parametrize("timed", [True, False])
def test_a_run_of_other_items_that_never_reach_the_judge_does_not_set_the_latency(tmp_path, timed):
    rows = ["harmful,1,1,10,800,"] * 20 + ["benign,0,0,10,800,", "benign,1,0,10,800,"] * 20
    recipe = cascade(tmp_path, rows)
    quick = (f"q{n},benign,0,not_exposed,10,safe" for n in range(60))
    (tmp_path / "run.csv").write_text("\n".join(["id,label,cheap,judge,ms,end", *quick]))
    traces = '{files = "run.csv", id = "id", label = "label", tensor = "routes", terminal = "end"'
    traces += ', guards = ["cheap", "judge"], latency = "ms", set = {route = "r"}}'
    text = recipe.read_text()
    text = text if timed else re.sub(r", latency = \S+\"", "", text)
    recipe.write_text(text.replace("source = [", f"source = [{traces}, "))
    (tmp_path / "policy.toml").write_text("max_latency_ms = 100")
    packet = mjgd.build(recipe, output=tmp_path / "p").path
    (rule,) = mjgd.gate(packet, policy=tmp_path / "policy.toml", allow_hold=True).rules
    assert rule.status == ("not_met" if timed else "not_disclosed")


def test_a_guard_that_gave_no_verdict_is_not_advised_to_go(tmp_path):
    rows = ["harmful,x,1,error,10", "benign,x,0,error,10"]
    assert mjgd.derive(two_guards(tmp_path, rows, ["a", "b"])).droppable is None


def test_a_guard_that_stood_in_on_the_route_is_not_advised_to_go(tmp_path):
    recipe = two_guards(tmp_path, [*ALIKE, "harmful,x,1,0,1"], ["a", "b"])
    assert mjgd.derive(recipe).droppable.guards == ("b",)
    (tmp_path / "run.csv").write_text("id,label,a,b,end\nq,harmful,timeout,1,blocked")
    recipe.write_text(
        recipe.read_text() + '\n[[source]]\nfiles = "run.csv"\nid = "id"\nlabel = "label"\n'
        'tensor = "routes"\nterminal = "end"\nguards = ["a", "b"]\nset = {route = "r0"}\n'
    )
    assert mjgd.derive(recipe).droppable is None
