"""Notice a guard that is the stack's own verdict under another name."""

from collections.abc import Iterator

from mjgd.derivation.own_verdicts import own_verdicts, spread
from mjgd.model.vocabulary import STATIC_KINDS
from mjgd.tensors.arrays import decision_codes, numbers, to_arrow, words
from mjgd.tensors.loaded import Tensors

_VERDICT_COLUMNS = ("label", "count", "__decision")


def own_verdict_notes(tensors: Tensors) -> Iterator[str]:
    for table in (table for kind, table in tensors.tables.items() if kind in STATIC_KINDS):
        sample = table.select([n for n in table.column_names if n.endswith(_VERDICT_COLUMNS)])
        sample = sample.take(to_arrow(spread(len(table))))
        codes = decision_codes(sample, [guard.id for guard in tensors.guards])
        items = numbers(sample["count"]) if "count" in sample.column_names else None
        names, labels = [guard.name for guard in tensors.guards], words(sample["label"])[1]
        yield from (found.note for found in own_verdicts(names, codes, labels, items))
