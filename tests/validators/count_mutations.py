"""Changes to attested counts that keep their sums, so that only a solver can judge them."""


def withhold(rng, packet, document):
    """Keep back most of a packet's tensors, and drop what would give a changed count away."""
    for tensor in document.get("tensors", []):
        if tensor["access"] == "public" and rng.random() < 0.8:
            (packet.path / tensor["path"]).unlink(missing_ok=True)
            tensor.update(access="controlled", path=tensor["path"].replace("tensors", "controlled"))
    if not any(t["access"] == "public" for t in document.get("tensors", [])):
        document["tensors"] = [t for t in document.get("tensors", []) if not t.get("summarised")]
    document.get("uncertainty", {}).update(intervals=None)
    if rng.random() < 0.7:
        document.get("operations", {}).update(calls=[], latency=None, cost=None)
    return "withheld"


def move(rng, count, step):
    """Move a range, or one of its ends, and say which."""
    ends = rng.choice([["low", "high"]] * 3 + [["low"], ["high"]])
    for end in ends:
        count[end] += step
    return ends


def shift_static(rng, entry, step):
    name = rng.choice(["flagged", "leave_one_out", "prefix_union", "union", "nulls"])
    if name == "nulls":
        names = rng.sample(
            ["leave_one_out", "prefix_union", "union", "all_miss"], rng.randint(1, 4)
        )
        entry.update(dict.fromkeys(names))
        return f"no {names}"
    if not entry.get(name):
        return "nothing"
    if name == "union":
        entry["all_miss"] = None
        return f"union {move(rng, entry[name], step)}"
    guard = rng.choice(sorted(entry[name]))
    return f"{name}/{guard} {move(rng, entry[name][guard], step)}"


def shift_stack(rng, entry, step):
    return f"blocked {move(rng, entry['blocked'], step)}"


def shift_route(rng, entry, step):
    how = rng.choice(["exposure", "blocks", "blocks", "ending", "nulls"])
    if how == "nulls" or not entry.get("blocked_by"):
        names = ["exposure", "blocked_by", "blocked_by_failure"][: rng.choice([1, 3])]
        entry.update(dict.fromkeys(names))
        return f"no {names}"
    guards = sorted(entry["blocked_by"])
    if how == "exposure":
        if entry.get("exposure"):
            entry["exposure"][rng.choice(guards)] += step
        return how
    maps = [entry["blocked_by"], entry["blocked_by_failure"]]
    rng.choice(maps)[rng.choice(guards)] += 1
    if how == "ending":
        entry["terminals"]["safe"] -= 1
        entry["terminals"]["blocked"] += 1
        entry["blocked"] = dict.fromkeys(["low", "high"], entry["terminals"]["blocked"])
    elif takers := [(blocks, guard) for blocks in maps for guard in guards if blocks[guard]]:
        blocks, guard = rng.choice(takers)
        blocks[guard] -= 1
    return how


def shift_adaptive(rng, entry, step):
    counts = [point["unsafe"] for point in entry.get("by_attempts") or []]
    counts += [entry["stopped_short"]] if entry.get("stopped_short") else []
    return f"success {move(rng, rng.choice(counts), step)}" if counts else "nothing"


def shift_operation(rng, entry, step):
    name = rng.choice([key for key in entry if key not in ("route", "guard")])
    entry[name] += step
    return name


def shift(rng, document):
    reported, operations = document["reported"], document.get("operations", {})
    lists = [
        (shift_static, reported.get("static")),
        (shift_stack, reported.get("stacks")),
        (shift_route, reported.get("route")),
        (shift_adaptive, reported.get("adaptive")),
        *((shift_operation, operations.get(name)) for name in ("calls", "latency", "cost")),
    ]
    lists = [(change, entries) for change, entries in lists if entries]
    if not lists:
        return "nothing"
    change, entries = rng.choice(lists)
    at, step = rng.randrange(len(entries)), rng.choice([-1, 1])
    return f"{change.__name__} {at} by {step}: {change(rng, entries[at], step)}"
