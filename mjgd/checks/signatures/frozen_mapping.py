"""How a packet's sources were read, against how its protocol said that they would be."""

from collections.abc import Iterator

from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.frozen_protocol import FrozenProtocol
from mjgd.model.format.reading import ITEMS, WHICH_RUN, SourceMapping, differing, without_items


def changed_mapping(
    frozen: FrozenProtocol, declared: Disclosure
) -> Iterator[tuple[str, str, bool]]:
    """Each departure's pointer and message, and whether it only adds to the protocol."""
    then, now = frozen.mapping, declared.mapping or []
    for number, source in enumerate(then, 1):
        if not any(_keeps(entry, source) for entry in now):
            alike = [differing(source, e) for e in now if e.estimand == source.estimand]
            keys = ", ".join(f"`{key}`" for key in sorted(min(alike, key=len, default=())))
            how = f": it differs in {keys}" if keys else ""
            if keys == f"`{ITEMS}`":
                how += (
                    ", so its files have gained or lost rows (keep one that has no result, empty)"
                )
            yield "/mapping", f"source {number} is not read as it was frozen{how}", False
            return
    attackers = {attacker.name for attacker in frozen.attackers}
    new_attacker = any(entry.attacker not in attackers for entry in declared.reported.adaptive)
    for index, entry in enumerate(now):
        # A source of labels alone may bear on any estimand.
        rivals = [s for s in then if s.estimand and entry.estimand in (None, s.estimand)]
        if entry in then or not rivals:
            continue
        further = entry.estimand in ("route", "adaptive") and any(
            differing(without_items(source), entry) <= WHICH_RUN for source in rivals
        )
        if not (further and entry.estimand == "adaptive" and attackers and new_attacker):
            yield f"/mapping/{index}", f"source {index + 1} is not among the frozen ones", further


def _keeps(now: SourceMapping, then: SourceMapping) -> bool:
    """A source that gave only labels when it was frozen may since have gained its outcomes."""
    return now == then if then.estimand else then.keys.items() <= now.keys.items()
