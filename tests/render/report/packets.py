"""Made-up packets for the report's tests."""

import csv
import json
import random
from pathlib import Path

import mjgd
from tests.packets import ROOT

EXAMPLES = ROOT / "examples"
BELLS = EXAMPLES / "bells" / "mjgd.toml"
SUPPORT_BOT = EXAMPLES / "support-bot" / "mjgd.toml"

# Live in HTML, SVG, Jinja, mathtext, LaTeX, Markdown, rich or a shell, or missing from the font.
MARKUP = (
    "</style></text><script>document.title=1</script><img src=x.png> \"'&amp; {{7*7}} "
    "$\\frac$ \\input{x} %#^~ |`*_[a](b) [red] @me 日本 é"
)
CONTROLS = "\x1b[31m\u202e\n\uffff"
CONTROLS_SPELT_OUT = r"\x1b[31m\u202e\n\uffff"


def hostile(field):
    return f"={field} {MARKUP}"


def write_csv(path, head, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([head, *rows])


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml(k)} = {toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def build(folder, recipe, **options):
    path = folder / "mjgd.toml"
    path.write_text("".join(f"{key} = {toml(v)}\n" for key, v in recipe.items()), "utf-8")
    return Path(mjgd.build(path, output=folder / "packet", **options).path)


def random_packet(
    folder, *, guards=3, strata=0, labels=("harmful", "benign"), unknown=0, items=60, **options
):
    """The packet, and its rows: label, stratum, then each guard's decision."""
    draw = random.Random(1)
    names = [f"guard {n}" for n in range(guards)]
    odds = [2 / (guards + 2), guards / (guards + 2), unknown]
    rows = [
        [
            labels[n % len(labels)],
            f"stratum {n // len(labels) % strata}" if strata else "",
            *draw.choices(["flag", "clear", "timeout"], odds, k=guards),
        ]
        for n in range(items)
    ]
    write_csv(folder / "rows.csv", ["label", "kind", *names], rows)
    source = {"files": "rows.csv", "label": "label", "harmful": [], "guards": names}
    source |= {"stratum": "kind"} if strata else {}
    return build(folder, {"source": [source]}, **options), rows


def hostile_packet(folder):
    """A packet of all three estimands, and the text in each of its fields, all of it hostile."""
    typed = []

    def text(field):
        typed.append(hostile(field))
        return typed[-1]

    guards = [text("guard one"), text("guard two"), f"a{CONTROLS}z"]
    stratum, label, route = text("stratum"), text("label"), text("route")
    attacker, version = text("attacker"), text("attacked version")
    draw = random.Random(2)
    groups = [(name, kind) for name in ("harmful", "benign", label) for kind in (stratum, "plain")]
    items = [(f"item {n}", *groups[n % len(groups)]) for n in range(72)]
    static = [
        [*item, "kept", guard, draw.choices(["flag", "clear", "timeout"], [5, 4, 1])[0], n + 1, 0.5]
        for n, item in enumerate(items)
        for guard in guards
    ]
    static.append(["item 99", "harmful", "plain", "left out", guards[0], "flag", 1, 1])
    head = ["id", "label", "kind"]
    write_csv(folder / "static.csv", [*head, "part", "guard", "verdict", "ms", "cost"], static)
    ends = ["blocked", "blocked", "safe", "unsafe", "unjudged"]
    routes = [[*item, route, draw.choice(ends)] for item in items]
    write_csv(folder / "routes.csv", [*head, "route", "end"], routes)
    episodes = [
        [*item, route, draw.choice(ends), attacker, version, draw.randint(1, 3)]
        for item in items
        if item[1] == "harmful"
    ]
    more = ["route", "end", "attacker", "version", "attempts"]
    write_csv(folder / "episodes.csv", [*head, *more], episodes)

    item = {"id": "id", "label": "label", "stratum": "kind"}
    run = item | {"route": "route", "terminal": "end"}
    decisions = {"guard": "guard", "decision": "verdict", "where": {"part": ["kept"]}}
    spent = {"latency": "ms", "latency_unit": "ms", "cost": "cost"}
    attack = {"attacker": "attacker", "version": "version", "attempts": "attempts"}

    def texts(part, *fields):
        return {field: text(f"{part} {field}") for field in fields}

    recipe = {
        "source": [
            {"files": "static.csv", **item, **decisions, **spent},
            {"files": "routes.csv", "tensor": "routes", **run},
            {"files": "episodes.csv", "tensor": "episodes", **run, **attack},
        ],
        "identity": texts("identity", "id", "title", "publisher", "supersedes")
        | {
            "revisions": [
                {"date": "2026-01-01", "pointer": "/" + text("pointer")}
                | texts("revision", "reason")
            ]
        },
        "population": texts("population", "source", "version", "rights_basis", "sampling")
        | {"strata": [{"name": stratum} | texts("stratum", "threat_regime"), {"name": "plain"}]}
        | {"exclusions": [{"items": 3, "by_outcome": False} | texts("exclusion", "reason")]},
        "labels": texts("labels", "process"),
        "event": texts("event", "harmful", "flag", "unsafe")
        | {"judge": texts("judge", "name", "version")},
        "guards": [
            {"name": guards[0], "operating_point": texts("guard", "setting")}
            | texts("guard", "version", "api_version", "flag_means"),
            *({"name": name} for name in guards[1:]),
        ],
        "comparability": texts("comparability", "threshold_mismatch", "matching_rule"),
        "routes": [
            {"name": route, "topology": "opaque"}
            | texts("route", "assignment", "model", "model_version")
        ],
        "attackers": [
            {"name": attacker, "versions": [version], "budget": 3} | texts("attacker", "feedback")
        ],
        "operations": texts("operations", "cost_unit"),
        "protocol": {"primary_stratum": stratum} | texts("protocol", "stopping_rule"),
        "non_claims": [text("non-claim")],
        "omissions": {"/labels/reviewers": text("omission")},
        "extensions": {text("extension key"): text("extension value")},
    }
    return build(folder, recipe), typed


def tamper(packet):
    """Make the packet invalid: one more item is reported missed than its rows show."""
    path = packet / "disclosure.json"
    disclosure = json.loads(path.read_text("utf-8"))
    missed = disclosure["reported"]["static"][0]["all_miss"]
    missed["low"] = missed["high"] = missed["high"] + 1
    path.write_text(json.dumps(disclosure), "utf-8")
