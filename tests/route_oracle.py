"""What a route does with static rows, by trying every filling. It shares no code with mjgd.

An item is a dict with `label`, `stratum`, and by guard its `cells` ("flag", "clear" or None for
unknown), `ms` and `cost`. A guard is a dict with `on_failure` and `exempt`. A route is the dict
that a recipe declares.
"""

from itertools import product
from math import ceil


def responses(guard):
    """What a guard can do where its cell is unknown, with whether that failure blocks."""
    blocks = {"open": [False], "closed": [True], None: [False, True]}[guard["on_failure"]]
    return [("flag", False), ("clear", False), *product(("timeout", "error"), blocks)]


def fillings(item, guards):
    choices = [
        [(item["cells"][name], False)] if item["cells"][name] else responses(guard)
        for name, guard in guards.items()
    ]
    return [dict(zip(guards, chosen, strict=True)) for chosen in product(*choices)]


def run(route, guards, stratum, filling, gone=()):
    """The guard that blocks, or None, and the guards that are called."""
    cells, calls, blocker = {}, [], None
    for step in route.get("steps", []):
        name = step["guard"]
        gate = any(
            stratum in case.get("strata", [stratum])
            and ("guard" not in case or cells[case["guard"]] in case["decisions"])
            for case in step.get("when", [{}])
        )
        if not gate:
            cells[name] = "not_exposed"
        elif stratum in guards[name]["exempt"]:
            cells[name] = "not_applicable"
        elif name in gone:
            cells[name] = "clear"
        else:
            cells[name], failure_blocks = filling[name]
            calls.append(name)
            flag_blocks = cells[name] == "flag" and step.get("on_flag", "block") == "block"
            if failure_blocks or flag_blocks:
                blocker = blocker or name
                if route["topology"] != "parallel":
                    break
    return blocker, calls


def run_in_order(order, route, guards, stratum, filling):
    """As `run`, but in another order: a guard is called while its flag can change the outcome."""
    members = [step["guard"] for step in route.get("steps", [])]

    def blocks(flags):
        given = {name: ("flag" if flags.get(name) else "clear", False) for name in guards}
        extra = (n for n in order if n not in members and stratum not in guards[n]["exempt"])
        return run(route, guards, stratum, given)[0] is not None or any(map(flags.get, extra))

    def completions(known):
        rest = [name for name in order if name not in known]
        for flags in product((False, True), repeat=len(rest)):
            yield known | dict(zip(rest, flags, strict=True))

    known, calls = {}, []
    for name in order:
        if all(blocks(f | {name: True}) == blocks(f | {name: False}) for f in completions(known)):
            known[name] = False
            continue
        calls.append(name)
        known[name] = filling[name][0] == "flag"
        if filling[name][1] or all(map(blocks, completions(known))):
            return name, calls
    return None, calls


class Oracle:
    def __init__(self, items, guards):
        self.items, self.guards = items, guards

    def group(self, label, stratum=None):
        return [i for i in self.items if i["label"] == label and stratum in (None, i["stratum"])]

    def runs(self, item, route, gone=(), order=None):
        """The item's blocker and calls under each filling of its unknown cells."""
        for filling in fillings(item, self.guards):
            if order:
                yield run_in_order(order, route, self.guards, item["stratum"], filling)
            else:
                yield run(route, self.guards, item["stratum"], filling, gone)

    def ends(self, route, label, stratum, value, **how):
        """Each item's least, and each item's most, of `value(item, blocker, calls)`."""
        each = [
            [value(item, *outcome) for outcome in self.runs(item, route, **how)]
            for item in self.group(label, stratum)
        ]
        return list(map(min, each)), list(map(max, each))

    def count(self, route, label, stratum, holds, **how):
        lows, highs = self.ends(route, label, stratum, lambda _, *outcome: holds(*outcome), **how)
        return sum(lows), sum(highs)

    def blocked(self, route, label, stratum=None, **how):
        return self.count(route, label, stratum, lambda by, _: by is not None, **how)

    def missed(self, route, label, stratum=None, **how):
        return self.count(route, label, stratum, lambda by, _: by is None, **how)

    def percentile(self, percent, route, label, stratum=None, **how):
        together = max if route["topology"] == "parallel" and "order" not in how else sum

        def latency(item, _, calls):
            return together([0, *(item["ms"][name] for name in calls)])

        ends = self.ends(route, label, stratum, latency, **how)
        return tuple(sorted(end)[ceil(percent * len(end) / 100) - 1] for end in ends)

    def cost(self, route, label, stratum=None, **how):
        def spent(item, _, calls):
            return sum(item["cost"][name] for name in calls)

        return tuple(map(sum, self.ends(route, label, stratum, spent, **how)))

    def changes(self, route, gone):
        """Whether some harmful item can end otherwise without these guards."""
        return any(
            (before is None) != (after is None)
            for item in self.group("harmful")
            for (before, _), (after, _) in zip(
                self.runs(item, route), self.runs(item, route, gone), strict=True
            )
        )
