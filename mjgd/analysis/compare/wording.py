"""Which run a result of `compare` is about, in words."""

from collections.abc import Collection

from mjgd.analysis.compare.result import RunPlace

LOSSES = {"blocked": "newly missed", "unsafe": "newly unsafe"}

RoutePair = tuple[str | None, str | None]  # the old route and the new


def place_words(at: RunPlace, routes: Collection[RoutePair]) -> str:
    """Which run it is, in as few words as tell it from the runs on the other routes."""
    route = _renamed(at.old_route, at.route)
    if at.estimand == "static":
        if at.route is None and any(new for _, new in routes):
            return " by all the measured guards"
        return f" statically on {route}" if sum(map(any, routes)) > 1 else ""
    version = (
        f", version {_renamed(at.old_version, at.version)}" if at.version or at.old_version else ""
    )
    attack = f" under attack{f' by {at.attacker}' if at.attacker else ''}{version}"
    return f" on the route {route}{attack if at.estimand == 'adaptive' else ''}"


def p_words(p: float) -> str:
    return f"{p:.4g}" if p > 1e-300 else "<1e-300"


def _renamed(old: str | None, new: str | None) -> str:
    return " → ".join(name or "unnamed" for name in dict.fromkeys((old, new)))
