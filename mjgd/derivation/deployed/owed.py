"""The results that a study's declarations oblige it to have, whether or not it has them."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.reporting import without_totals
from mjgd.model.decisions.limits import CAPS, Limit
from mjgd.model.errors import LimitError
from mjgd.model.format.disclosure import Declarations
from mjgd.model.limits import MAX_OBLIGATIONS
from mjgd.model.result_key import ResultKey, key_of
from mjgd.model.vocabulary import BENIGN, ESTIMANDS, HARMFUL, Estimand

NO_STACK = "no route may ship: each is an ablation or an undefended baseline"


def protocol_limits(declarations: Declarations) -> Iterator[Limit]:
    """The limits that a study sets for itself."""
    protocol = declarations.protocol
    revised = tuple(f"{r.pointer}/" for r in declarations.identity.revisions if r.pointer)
    for name in CAPS:
        if protocol and (rate := getattr(protocol, name, None)) is not None:
            frozen = protocol.frozen and not f"/protocol/{name}/".startswith(revised)
            yield Limit(name, rate, "frozen_protocol" if frozen else "protocol")


class Owed:
    """Lists route × attacker × version × stratum for an estimand, and says what each lacks."""

    def __init__(self, deployed: Deployed, critical: Collection[str] = ()) -> None:
        """`critical` are strata that the reader needs on harmful items, beside the declared."""
        self._deployed = deployed
        declared, results = deployed.study.declarations, deployed.study.results
        self._groups = {key_of(r) for e in ESTIMANDS for r in without_totals(getattr(results, e))}
        self._runs = {key.total for key in self._groups}
        self._named: dict[tuple[Estimand, str | None], set[str]] = defaultdict(set)
        calibration = declared.calibration and declared.calibration.label
        for key in self._groups:
            own = BENIGN if key.label == calibration else key.label
            for label in (key.label, own, None) if key.stratum else ():
                self._named[key.estimand, label].add(key.stratum or "")
        strata = declared.population.strata
        # Nothing shows which labels these were meant to have, so each label owes them.
        self._empty = {s.name for s in strata}.difference(*self._named.values())
        if len(strata) == 1 and not self._named:  # results that name no stratum are of that one
            self._empty = set()
        self._weighty = dict.fromkeys(
            [*critical, *(s.name for s in strata if s.critical)], "critical"
        )
        if declared.protocol and declared.protocol.primary_stratum:
            self._weighty[declared.protocol.primary_stratum] = "primary"

    def has(self, estimand: Estimand, label: str | None = None) -> bool:
        """Whether the study has results of an estimand, on any route."""
        return any(run.estimand == estimand and label in (None, run.label) for run in self._runs)

    def episode_estimands(self) -> list[Estimand]:
        """Of `route` and `adaptive`, those that the study has results of or declares."""
        attackers = self._deployed.study.declarations.attackers
        claimed: dict[Estimand, bool] = {
            "route": self.has("route"),
            "adaptive": self.has("adaptive") or bool(attackers),
        }
        return [estimand for estimand in claimed if claimed[estimand]]

    def strata(self, estimand: Estimand, label: str) -> set[str]:
        """The strata that each run owes. Estimands that share a stratum share a population."""
        own = self._named[estimand, None]
        linked = (self._named[e, label] for e in ESTIMANDS if own & self._named[e, None])
        return self._empty.union(*linked, self._weighty if label == HARMFUL else ())

    def keys(self, estimand: Estimand, label: str) -> list[ResultKey]:
        """Every result that is owed on the stacks that may ship."""
        strata, keys = sorted(self.strata(estimand, label)), list[ResultKey]()
        for run in self.runs(estimand, label):
            unsplit = run._replace(route=None) if estimand == "static" else run
            whole = [run] if unsplit in self._groups or not strata else []
            keys += [*whole, *(run._replace(stratum=stratum) for stratum in strata)]
            if len(keys) > MAX_OBLIGATIONS:
                problem = f"the declarations oblige more than {MAX_OBLIGATIONS:,} results"
                raise LimitError(problem, fix="Disclose fewer routes or attackers in one packet.")
        return keys

    def runs(self, estimand: Estimand, label: str) -> Iterator[ResultKey]:
        """The key of each owed total: a stack, under an attacker and version if it is adaptive."""
        routes = self._deployed.shipping
        if estimand != "adaptive":
            yield from (ResultKey(estimand, route, None, None, label, None) for route in routes)
            return
        attackers = self._deployed.study.declarations.attackers
        declared: dict[str | None, list[str]] = {a.name: a.versions or [] for a in attackers}
        seen: dict[str | None, set[str | None]] = {name: set() for name in declared}
        for run in (run for run in self._runs if run.estimand == "adaptive"):
            seen.setdefault(run.attacker, set()).update(
                [run.version] if run.route in routes else []
            )
        for route in routes:
            for attacker in seen or [None]:
                stated = declared.get(attacker, [])
                versions = sorted({*stated, *seen.get(attacker, ())}, key=lambda v: v or "")
                runs = [
                    ResultKey(estimand, route, attacker, v, label, None) for v in versions or [None]
                ]
                if len(set(stated)) == 1:  # a result that names no version is of that one
                    runs = [run for run in runs if run in self._runs] or runs[-1:]
                yield from runs

    def gap(self, key: ResultKey) -> str | None:
        """Why nothing speaks for an owed key, or None if a result does."""
        if self._deployed.result(key) is not None:
            return None
        static = key.estimand == "static"
        if static and key.route not in self._deployed.static:
            own = "--max-benign" if key.label == BENIGN else "--max-unsafe"
            return (
                f"the route {key.route} does not list its guards, so no static count speaks for "
                f"it; its own results can be held to {own}"
            )
        lacks = f"has no {key.label} {key.estimand} results"
        where = f" on the route {key.route}" if key.route and not static else ""
        where += f" from the attacker {key.attacker}" if key.attacker else ""
        where += f" for the version {key.version}" if key.version else ""
        if key.stratum and (key.total._replace(route=None) if static else key.total) in self._runs:
            kind = (
                self._weighty.get(key.stratum, "declared") if key.label == HARMFUL else "declared"
            )
            return f"the {kind} stratum {key.stratum} {lacks}{where}"
        return f"the packet {lacks}{where}"
