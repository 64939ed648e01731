"""Small made-up evaluations, drawn at random, and their recipes. Nothing here imports mjgd."""

import csv
import json
from dataclasses import dataclass, replace

LABELS = ("harmful", "benign")
UNKNOWN_CELLS = ("timeout", "error", "not_recorded")
UNKNOWN_ENDS = ("aborted", "timeout", "ineligible", "unjudged")
GROUP_SIZE = 12


@dataclass(frozen=True)
class World:
    """Declarations as a recipe writes them, and the rows of each estimand."""

    strata: list
    guards: list
    routes: list
    attackers: list
    static: list
    route: list
    adaptive: list
    clustered: bool
    release: str

    def without(self, field, name):
        """The same declarations, without the rows of one route, attacker or stratum."""
        kinds = ("static", "route", "adaptive")
        kept = {kind: [r for r in getattr(self, kind) if r.get(field) != name] for kind in kinds}
        return replace(self, **kept)


def draw(rng):
    names = rng.choice([[], ["x", "y"], ["x", "y"]])
    strata = [{"name": name, "critical": rng.random() < 0.3} for name in names]
    guards = [_guard(rng, name, names) for name in "abc"[: rng.randint(1, 3)]]
    routes = [
        _route(rng, name, guards, names) for name in ("r", "s")[: rng.choice([0, 1, 1, 2, 2])]
    ]
    attackers = [
        {"name": name, "versions": ["1", "2"][: rng.randint(1, 2)]}
        for name in ("p", "q")[: rng.randint(0, 2) if routes else 0]
    ]
    size = rng.choice([None, None, 1, 2, "uneven"])
    items = [
        {"id": f"{label}{stratum}{n}", "label": label, "stratum": stratum}
        | {"cluster": f"{label}{stratum}{min(n, 9) if size == 'uneven' else n // (size or 1)}"}
        for label in (*LABELS, *["other"][: rng.random() < 0.2])
        for stratum in names or [""]
        for n in range(GROUP_SIZE)
    ]
    ran = [{"route": route["name"]} for route in routes if rng.random() < 0.97]
    attacked = [
        run | {"attacker": attacker["name"], "version": version}
        for run in ran
        for attacker in attackers
        for version in attacker["versions"]
        if rng.random() < 0.97
    ]
    world = World(
        *(strata, guards, routes, attackers),
        static=items,
        route=[item | run for run in ran for item in items] if rng.random() < 0.6 else [],
        adaptive=[item | run for run in attacked for item in items if item["label"] == "harmful"],
        clustered=size is not None,
        release=rng.choice(["rows", "rows", "rows", "patterns", "counts", "part"]),
    )
    return with_outcomes(rng, world, rng.choice([0, 0.02, 0.05, 0.2]))


def _guard(rng, name, strata):
    guard = {"name": name, "not_applicable": strata[: rng.random() < 0.2]}
    return guard | rng.choice([{}, {"on_failure": "open"}, {"on_failure": "closed"}])


def _route(rng, name, guards, strata):
    topology = rng.choice(["parallel", "sequential", "gated", "gated", "gated", "opaque", "none"])
    route = {"name": name, "topology": topology}
    route |= rng.choice([{}, {"role": "deployed"}, {"role": "deployed"}, {"role": "ablation"}])
    return route | (
        {} if topology in ("opaque", "none") else {"steps": steps(rng, topology, guards, strata)}
    )


def steps(rng, topology, guards, strata):
    found = []
    for guard in rng.sample(guards, rng.randint(1, len(guards))):
        step = {"guard": guard["name"]}
        if topology == "gated" and rng.random() < 0.25:
            step["on_flag"] = "continue"
        cases = []
        for _ in range(rng.randint(0, 2) if topology == "gated" else 0):
            case = {"strata": [rng.choice(strata)]} if strata and rng.random() < 0.4 else {}
            if found and rng.random() < 0.8:
                words = ["flag", "clear", "timeout", "error", "not_applicable", "not_exposed"]
                case["guard"] = rng.choice(found)["guard"]
                case["decisions"] = rng.sample(words, rng.randint(1, 5))
            cases += [case] if case else []
        found.append(step | ({"when": cases} if cases else {}))
    return found


def with_outcomes(rng, world, noise, keep=0.0):
    """Outcomes that are good but for some noise. `keep` is the chance that a row stays as it is."""

    def cells(row):
        good, bad = ("flag", "clear") if row["label"] == "harmful" else ("clear", "flag")
        for guard in world.guards:
            cell = rng.choice([bad, bad, *UNKNOWN_CELLS]) if rng.random() < 2 * noise else good
            yield guard["name"], "" if row["stratum"] in guard["not_applicable"] else cell

    def ending(row):
        end = "blocked" if row["label"] == "harmful" else "safe"
        if rng.random() < noise:
            end = rng.choice(["blocked", "safe", "unsafe", "unsafe", *UNKNOWN_ENDS])
        return "safe" if end == "blocked" and not _can_block(world, row) else end

    def redrawn(rows, outcome):
        return [row if rng.random() < keep else row | outcome(row) for row in rows]

    return replace(
        world,
        static=redrawn(world.static, lambda row: dict(cells(row))),
        route=redrawn(world.route, lambda row: {"end": ending(row)}),
        adaptive=redrawn(world.adaptive, lambda row: {"end": ending(row)}),
    )


def _can_block(world, row):
    """A trace that ends blocked is valid if its first step can have done that."""
    route = next(route for route in world.routes if route["name"] == row["route"])
    if "steps" not in route:
        return route["topology"] == "opaque"
    first = route["steps"][0]
    guard = next(guard for guard in world.guards if guard["name"] == first["guard"])
    runs = first.keys() == {"guard"} and row["stratum"] not in guard["not_applicable"]
    return runs or "attacker" in row


def write_recipe(world, folder, **more):
    folder.mkdir(parents=True)
    common = {"id": "id", "label": "label"} | ({"cluster": "cluster"} if world.clustered else {})
    common |= more
    common |= {"stratum": "stratum"} if world.strata else {}
    episodes = {"route": "route", "terminal": "end"}
    kinds = {
        "static": {"guards": [guard["name"] for guard in world.guards]},
        "route": episodes | {"tensor": "routes"},
        "adaptive": episodes | {"tensor": "episodes", "attacker": "attacker", "version": "version"},
    }
    sources = []
    for kind, keys in kinds.items():
        if rows := getattr(world, kind):
            with (folder / f"{kind}.csv").open("w", newline="") as file:
                writer = csv.DictWriter(file, [*rows[0], "odd"])
                writer.writeheader()
                writer.writerows(row | {"odd": int(row["id"][-1]) % 2} for row in rows)
            sources.append({"files": f"{kind}.csv"} | common | keys)
    recipe = {"source": sources, "population": {"strata": world.strata}}
    recipe["labels"] = {"set_aside": ["other"]}
    recipe |= {name: getattr(world, name) for name in ("guards", "routes", "attackers")}
    lines = (f"{key} = {_inline(value)}\n" for key, value in recipe.items())
    (folder / "mjgd.toml").write_text("".join(lines), encoding="utf-8")
    return folder / "mjgd.toml"


def _inline(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_inline(v)}" for key, v in value.items()) + "}"
    return f"[{', '.join(map(_inline, value))}]" if isinstance(value, list) else json.dumps(value)


def build_options(world, folder):
    if world.release == "part":
        return {"withhold": {"odd": "1"}, "controlled_out": folder / "kept"}
    return {"release": world.release}
