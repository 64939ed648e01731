"""Compare what a packet says with what its sources give: counts and digests, then rows."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from mjgd.analysis.reproduce.result import Difference
from mjgd.analysis.reproduce.rows import row_faults
from mjgd.model.findings import pointer_to
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.layouts import LAYOUTS
from mjgd.model.result_key import KEY_FIELDS
from mjgd.model.vocabulary import TensorKind
from mjgd.tensors.rows import Rows

_COMPUTED = {"reported", "missingness", "population", "operations", "uncertainty"}
_NAMES = (*KEY_FIELDS, "estimand", "guard", "attempts")
# What the publisher states or chose how to show, and `positions`, which nothing reads.
_NOT_COUNTED = {"where", "item_ids", "number_key", "strata", "exclusions", "positions"}
# A packet may list as few of these as it likes.
_OPTIONAL_ENTRIES = {"runs", "stacks", "intervals", "rates", "calls", "latency", "cost"}
_DIGESTS = {"digest", "full_digest"}
_TOLERANCE = 1e-6


class Comparison:
    """The differences between a packet and its replay, and how much was compared."""

    def __init__(self) -> None:
        self.differences: list[Difference] = []
        self.values = self.rows = 0
        self.ids_known = True  # false where stand-ins replace part of each id

    def counts(self, published: Disclosure, replayed: Disclosure) -> None:
        ours, theirs = (d.model_dump(mode="json", include=_COMPUTED) for d in (published, replayed))
        if published.mjgd == "1.0":  # which reckoned fewer fields as outcomes
            for entry in ours["population"]["filters"]:
                entry["by_outcome"] = None
        for key in sorted(_COMPUTED, key=lambda key: (key != "reported", key)):
            self._compare(f"/{key}", key, ours[key], theirs[key], "")
        for pointer in _left_out(published, replayed):
            self._differ(pointer, "a warning rests on this value", None, "one")

    def _differ(self, pointer: str, about: str, published: Any, replayed: Any) -> None:
        message = (
            f"{about}: the packet has {_shown(published)}; the sources give {_shown(replayed)}"
        )
        self.differences.append(Difference(pointer, message.lstrip(), published, replayed))

    def _compare(self, pointer: str, key: str, published: Any, replayed: Any, about: str) -> None:
        if published is None or (key in _DIGESTS and not self.ids_known):
            return  # null is not disclosed, so it claims nothing
        if key == "clustered" and isinstance(published, list) and isinstance(replayed, list):
            published, replayed = sorted(set(published)), sorted(set(replayed))
        if _are_entries(published) and _are_entries(replayed):
            self._entries(pointer, key, published, replayed, about)
        elif (
            isinstance(published, dict) and isinstance(replayed, dict) and not _is_range(published)
        ):
            is_free = pointer.startswith(("/reported", "/missingness"))  # keyed by guards' ids
            names = published if key in _OPTIONAL_ENTRIES else published | replayed
            for name in (name for name in names if is_free or name not in _NOT_COUNTED):
                absent = None if name in published else 0
                inner = published.get(name, absent), replayed.get(name)
                self._compare(pointer + pointer_to(name), name, *inner, f"{about} {name}")
        else:
            self.values += key in _DIGESTS or not isinstance(published, str)
            if not _same(published, replayed):
                self._differ(pointer, about or key, published, replayed)

    def _entries(
        self, pointer: str, key: str, published: list[Any], replayed: list[Any], about: str
    ) -> None:
        """Entries are matched by what they are about, and filters by their place."""

        def keyed(entries: list[Any]) -> dict[Any, tuple[int, Any]]:
            return {
                n if key == "filters" else tuple(map(entry.get, _NAMES)): (n, entry)
                for n, entry in enumerate(entries)
            }

        def named(entry: Mapping[str, Any]) -> str:
            names = " / ".join(str(entry[name]) for name in _NAMES if entry.get(name))
            return f"{about} ({names})"

        left = keyed(replayed)
        for identity, (index, entry) in keyed(published).items():
            if identity in left:
                self._compare(f"{pointer}/{index}", "", entry, left.pop(identity)[1], named(entry))
            else:
                self._differ(f"{pointer}/{index}", named(entry), "this entry", None)
        for _, entry in () if key in _OPTIONAL_ENTRIES else left.values():
            self._differ(pointer, named(entry), None, "this entry")

    def tensors(
        self,
        released: Rows,
        replayed: Mapping[TensorKind, pa.Table],
        guard_ids: list[str],
        *,
        by_id: bool,
    ) -> None:
        """Each released row must be one of the sources'. The counts show if any is missing."""
        self.rows += sum(t.num_rows for kind in LAYOUTS if (t := released.table(kind, ["label"])))
        faults = row_faults(released, replayed, guard_ids, by_id=by_id)
        self.differences += (Difference("/tensors", fault) for fault in faults)


def _left_out(published: Disclosure, replayed: Disclosure) -> Iterator[str]:
    """The nulls that do claim something: that the sources give no such value."""
    ours, theirs = published.population, replayed.population
    readable = {(entry.estimand, entry.label) for entry in theirs.dropped if entry.all_miss}
    for index, entry in enumerate(ours.dropped):
        if entry.all_miss is None and (entry.estimand, entry.label) in readable:
            yield f"/population/dropped/{index}/all_miss"
    dated = published.is_bound and theirs.adaptive and theirs.adaptive.first_on
    if dated and ours.adaptive and not ours.adaptive.first_on:
        yield "/population/adaptive/first_on"


def _are_entries(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(entry, dict) for entry in value)


def _is_range(value: Mapping[str, Any]) -> bool:
    return value.keys() == {"low", "high"}


def _same(published: Any, replayed: Any) -> bool:
    if isinstance(published, float) and isinstance(replayed, float):
        return math.isclose(published, replayed, rel_tol=1e-9, abs_tol=_TOLERANCE)
    return bool(published == replayed)


def _shown(value: Any) -> str:
    if isinstance(value, dict) and _is_range(value):
        return " to ".join(f"{end:,}" for end in sorted(set(value.values())))
    if isinstance(value, dict) or _are_entries(value):
        return "some" if value else "none"
    text = "nothing" if value is None else str(value)
    return text if len(text) <= 20 else f"{text[:16]}..."
