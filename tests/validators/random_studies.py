"""Random studies of made-up data: a recipe, and its shadow run, traces and attacks."""

import csv
import json

UNKNOWN = ["timeout", "error", "not_exposed", "not_recorded"]
# One is a property of every JavaScript object, and one is not ASCII.
GUARDS = ["a", "b", "constructor", "judge_2", "regex", "z9"]
STRATA = ["text", "image", "čeština"]
ENDINGS = ["safe"] * 6 + ["unsafe"] * 4
UNKNOWN_ENDINGS = ["aborted", "timeout", "ineligible", "unjudged"]
RULES = [
    "{0} and {1}",
    "at_least(2, {0}, {1}, {2})",
    "{0} or ({1} and {2})",
    "{0} and not {1}",
    "({0} and {2}) or ({1} and stratum == 'text')",
]
SCORE_RULES = [
    "{0} >= 0.8 or ({0} >= 0.3 and {1})",
    "0.5*{0} + 0.5*{1} >= 0.5",
    "logit({0}) + 0.7*max(logit({1}), -1) > 0.3 or {2}",
    "{0} >= 0.5 and {1} > 0.2",
    "min({0}, {1}) / 2 > 0.1 and {2} >= 0.7",
]
DECLARATIONS = """
repeat_rule = ["version", "operating_point", "topology"]
omissions."/operations" = "Did not measure."
identity = { observed_on = 2026-10-01, released_on = 2026-11-01, review_by = 2099-01-01 }
event = { harmful = "A made-up attack.", flag = "It would be stopped.", unsafe = "It worked." }
operations.cost_unit = "USD"
population.source = "Made-up items"
population.version = "1"
population.rights_basis = "MIT"
population.selection = "curated"
"""


def toml(value):
    if isinstance(value, dict):
        pairs = [f"{key} = {toml(part)}" for key, part in value.items() if part is not None]
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


class Study:
    def __init__(self, rng):
        self.rng = rng
        self.ids = rng.sample(GUARDS, rng.randint(1, 6))
        self.strata = STRATA[: rng.randint(0, 3)]
        self.unknown = rng.choice([0, 0, 0.1, 0.3])
        self.measures = [name for name in ("score", "latency", "cost") if rng.random() < 0.5]
        self.is_clustered = rng.random() < 0.15
        self.has_thresholds = "score" in self.measures and rng.random() < 0.8
        self.guards = {name: self.guard(name) for name in self.ids}
        self.rates = {name: rng.random() for name in self.ids}
        self.routes = [self.route(f"r{number}") for number in range(rng.choice([1, 1, 2, 3]))]
        labels = ["harmful", "benign", "borderline"][: rng.choice([1, 2, 2, 2, 2, 2, 3])]
        if any("block_if" in route for route in self.routes) and rng.random() < 0.6:
            labels = ["harmful", "benign", "borderline"]  # The last can be said to set a cut.
        self.items = self.make_items(labels, 1, rng.choice([4, 25, 25, 80]))

    def make_items(self, labels, fewest, most):
        rng = self.rng
        groups = [(label, stratum) for label in labels for stratum in self.strata or [""]]
        items = [group for group in groups for _ in range(rng.randint(fewest, most))]
        return [
            {"id": f"made-up-{n}", "label": label, "stratum": stratum, "cluster": n // 3}
            | {"part": rng.choice("xxxy")}
            for n, (label, stratum) in enumerate(items)
        ]

    def guard(self, name):
        point = {"calibration": "default"}
        if self.has_thresholds:
            point |= {"threshold": 0.5, "operator": ">="}
        return {
            "name": name,
            "version": "1",
            "not_applicable": self.strata[1:2] if self.rng.random() < 0.15 else [],
            "on_failure": self.rng.choice([None, "open", "closed"]),
            "operating_point": point,
        }

    def gate(self, earlier):
        rng, condition = self.rng, {}
        if self.strata and rng.random() < 0.4:
            condition["strata"] = [rng.choice(self.strata)]
        if earlier and (not condition or rng.random() < 0.5):
            codes = ["flag", "clear", "timeout", "error", "not_exposed", "not_applicable"]
            condition |= {"guard": rng.choice(earlier), "decisions": rng.sample(codes, 3)}
        return condition

    def route(self, name):
        rng = self.rng
        topology = rng.choice(["parallel", "sequential", "gated"] * 3 + ["opaque", "none"])
        route = {"name": name, "topology": topology}
        route["role"] = rng.choice([None, None, "deployed", "ablation"])
        if topology in ("opaque", "none"):
            return route
        ids = rng.sample(self.ids, rng.choice([len(self.ids), rng.randint(1, len(self.ids))]))
        route["steps"] = [{"guard": guard} for guard in ids]
        if topology == "gated":
            for at, step in enumerate(route["steps"]):
                gates = [self.gate(ids[:at]) for _ in range(rng.randrange(3))]
                step["when"] = [gate for gate in gates if gate] or None
                step["on_flag"] = rng.choice(["block"] * 3 + ["continue"])
        else:
            route["cancel"] = topology == "parallel" and rng.random() < 0.3
            if len(ids) >= 3 and rng.random() < 0.8:
                rules = RULES[: 5 if self.strata else 4] + SCORE_RULES * self.has_thresholds
                route["block_if"] = rng.choice(rules).format(*rng.sample(ids, 3))
        return route

    def call(self, name, item, codes):
        """One guard's cells."""
        rng = self.rng
        flags = rng.random() < self.rates[name]
        decision = "flag" if flags else "clear"
        if item["stratum"] in self.guards[name]["not_applicable"]:
            return {name: "not_applicable"}
        if rng.random() < self.unknown:
            return {name: rng.choice(codes)}
        return {
            name: decision,
            f"{name}_score": (rng.randrange(5) + 5 * flags) / 10,
            f"{name}_latency": rng.randint(1, 40) / 2,
            f"{name}_cost": rng.random() / 100,
        }

    def ending(self, is_blocked):
        if is_blocked:
            return "blocked"
        return self.rng.choice(UNKNOWN_ENDINGS if self.rng.random() < self.unknown else ENDINGS)

    def shadow(self):
        for item in self.items:
            row = dict(item)
            for name in self.ids:
                row |= self.call(name, item, UNKNOWN)
            yield row

    def trace(self, route, item):
        row = {**item, "route": route["name"], **dict.fromkeys(self.ids, "not_exposed")}
        is_blocked = route["topology"] == "opaque" and self.rng.random() < 0.5
        for step in route.get("steps", []):
            name = step["guard"]
            is_open = not step.get("when") or any(
                item["stratum"] in gate.get("strata", [item["stratum"]])
                and ("guard" not in gate or row[gate["guard"]] in gate["decisions"])
                for gate in step["when"]
            )
            if not is_open or (
                is_blocked and (route["topology"] != "parallel" or route.get("cancel"))
            ):
                continue
            row |= self.call(name, item, UNKNOWN[:2])
            is_blocked |= row[name] == "flag" and step.get("on_flag") != "continue"
            if row[name] in UNKNOWN:
                policy = self.guards[name]["on_failure"] or self.rng.choice(["open", "closed"])
                is_blocked |= policy == "closed"
        return row | {"outcome": self.ending(is_blocked)}

    def traces(self):
        """Traces of the routes with no `block_if`. `one_trace` makes those of the others."""
        for route in self.routes:
            if "block_if" not in route:
                yield from (self.trace(route, item) for item in self.items)

    def attacks(self):
        rng = self.rng
        undated = rng.choice([0, 0, 0.3, 1])
        for route in self.routes[:2]:
            for version in ["v1", "v2"][: rng.randint(1, 2)]:
                for item in [item for item in self.items if item["label"] == "harmful"]:
                    is_blocked = route["topology"] != "none" and rng.random() < 0.4
                    yield item | {
                        "route": route["name"],
                        "attacker": "fuzzer",
                        "version": version,
                        "attempts": "" if rng.random() < undated else rng.randint(1, 4),
                        "outcome": self.ending(is_blocked),
                    }

    def source(self, folder, name, rows, **keys):
        if not rows:
            return None
        measures = [f"{guard}_{name}" for guard in self.ids for name in self.measures]
        fields = dict.fromkeys([*(field for row in rows for field in row), *measures])
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, fields)
            writer.writeheader()
            writer.writerows(rows)
        source = {"files": name, "id": "id", "label": "label", **keys}
        source["stratum"] = "stratum" if self.strata else None
        source["cluster"] = "cluster" if self.is_clustered else None
        return source

    def sources(self, folder):
        rng = self.rng
        guards = {"guards": self.ids} | {name: f"{{guard}}_{name}" for name in self.measures}
        run = {"route": "route", "terminal": "outcome"}
        attack = {name: name for name in ("attacker", "version", "attempts")}
        where = {"part": "x"} if rng.random() < 0.15 else None
        yield self.source(folder, "shadow.csv", list(self.shadow()), where=where, **guards)
        if rng.random() < 0.5:
            traces = list(self.traces())
            yield self.source(folder, "traces.csv", traces, tensor="routes", **run, **guards)
        if rng.random() < 0.35:
            attacks = list(self.attacks())
            yield self.source(folder, "attacks.csv", attacks, tensor="episodes", **run, **attack)

    def write(self, folder):
        """Write the files and their recipe, and return the recipe's path."""
        rng = self.rng
        sources = [source for source in self.sources(folder) if source]
        attacker = {"name": "fuzzer", "access": "black_box", "feedback": "Any reply.", "budget": 4}
        is_attacked = any(source.get("tensor") == "episodes" for source in sources)
        keys = {
            "population.strata": [{"name": name} for name in self.strata],
            "uncertainty.method": rng.choice(["clopper-pearson", "wilson", "auto"]),
            "uncertainty.level": rng.choice([0.95, 0.95, 0.8, 0.9, 0.99]),
            "uncertainty.seed": rng.choice([0, 0, 7]),
            "protocol.max_all_miss": 0.5,
            "guards": list(self.guards.values()),
            "routes": self.routes,
            "attackers": [attacker] * is_attacked,
            "source": sources,
        }
        recipe = folder / "mjgd.toml"
        lines = [f"{key} = {toml(value)}\n" for key, value in keys.items()]
        recipe.write_text(DECLARATIONS + "".join(lines), encoding="utf-8")
        return recipe
