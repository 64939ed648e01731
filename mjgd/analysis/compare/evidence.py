"""Whether two runs are one and the same, and whether they are fit to be compared."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from mjgd.analysis.compare.sides import Side
from mjgd.derivation.deployed.filtered import FATES, Filtered
from mjgd.derivation.deployed.fitness import fitness, without_undeclared
from mjgd.derivation.deployed.owed import protocol_limits
from mjgd.ingest.replay.file_digests import sha256_of
from mjgd.model.decisions.check import Check
from mjgd.model.decisions.limits import CAPS, Limit
from mjgd.model.findings import Validation
from mjgd.model.format.layouts import LAYOUTS

Validations = Sequence[Validation | None]  # of the old run and the new


def is_same(old: Side, new: Side, validations: Validations) -> bool:
    """Whether they are one packet, or have the same declarations and rows."""
    before, after = validations
    if before is not None and after is not None:
        return before.digest == after.digest
    studies = old.study, new.study
    if any(each is not None for each in validations) or any(study.measured for study in studies):
        return False
    return old.study.declarations == new.study.declarations and all(
        old.study.rows.table(kind) == new.study.rows.table(kind) for kind in LAYOUTS
    )


def protocols_burden(old: Side, new: Side) -> Limit | None:
    """The stricter `max_benign` of the two protocols, so that an upgrade cannot loosen its own."""
    limits = (each for side in (old, new) for each in protocol_limits(side.study.declarations))
    burdens = (limit for limit in limits if limit.name == "max_benign")
    return min(burdens, key=lambda limit: limit.rate, default=None)


def unfit_checks(
    old: Side,
    new: Side,
    validations: Validations,
    limits: Sequence[Limit],
    allow: Collection[str],
    *,
    same: bool,
) -> list[Check]:
    """What stands against either run, and against the two together. `limits` are the new run's."""
    checks = [
        replace(check, asked=f"{check.asked} in the {age} run")
        for age, side, validation, own in zip(
            ("old", "new"), (old, new), validations, ((), limits), strict=True
        )
        for check in without_undeclared(fitness(side.deployed, validation, limits=own, allow=allow))
    ]
    doubts = [("filter-drops-worse-items", found) for found in _worse_where_dropped(old, new)]
    one_study = old.study is new.study or (same and validations[0] is not None)
    if not one_study and (lacking := [side.path for side in (old, new) if _lacks_ids(side)]):
        files = _file_digests(old)
        if not files or files != _file_digests(new):
            found = f"{lacking[0]} has no `id`, and the runs are not shown to be of the same files"
            doubts.append(("ids-missing", found))
    for code, found in dict(doubts).items():
        checks.append(Check(code, f"no {code}", "waived" if code in allow else "not_met", found))
    return checks


def _lacks_ids(side: Side) -> bool:
    """A packet does not say whether its publisher chose positions as the ids."""
    return side.study.lacks_ids or side.study.declarations.population.item_ids == "positions"


def _file_digests(side: Side) -> list[str]:
    """Of the source files, in the order of reading. A packet has them if it publishes them."""
    published = getattr(side.study.declarations, "sources", None) or ()
    read = (path for path in side.study.files if path.suffix.lower() != ".toml")
    return [*(file.sha256 for source in published for file in source.files), *map(sha256_of, read)]


def _worse_where_dropped(old: Side, new: Side) -> Iterator[str]:
    """A filter on both runs can hide a regression on items that are no harder than the rest."""
    filtered = [Filtered(side.deployed) for side in (old, new)]
    for label, quantity in dict.fromkeys((cap.label, cap.quantity) for cap in CAPS.values()):
        before, after = (own.by_route(label, quantity) for own in filtered)
        for (estimand, route), now in after.items():
            for (kind, earlier), then in before.items():
                paired = earlier == route or earlier not in new.deployed.shipping
                if kind == estimand and paired and then.is_clearly_below(now):
                    yield (
                        f"of the {estimand} {label} items that filters left out, {now.wrong} of "
                        f"{now.items:,} {FATES[quantity]} now, and "
                        f"{then.wrong} of {then.items:,} before"
                    )
