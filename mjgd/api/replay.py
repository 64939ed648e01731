"""Count a packet's sources again under the packet's own declarations, and compare."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from mjgd.analysis.reproduce.differences import Comparison
from mjgd.analysis.reproduce.result import Difference
from mjgd.api.disclose import Counted, count_recipe
from mjgd.api.keys import number_key_at_hand
from mjgd.checks.signatures.protocol import open_protocol
from mjgd.derivation.study import Study
from mjgd.ingest.encoding import EncodingError
from mjgd.ingest.fields import FILE
from mjgd.ingest.mapped_items import built_mapping
from mjgd.ingest.mapping.source_rows import ExactValues, Input
from mjgd.ingest.replay.file_digests import sha256_of
from mjgd.ingest.replay.publish import LABEL_FROM_PATH, STAND_IN
from mjgd.ingest.replay.restore import restored_sources
from mjgd.ingest.stored_reading import stored_reading
from mjgd.ingest.values import find_field, some_quoted
from mjgd.model.decisions.check import Check
from mjgd.model.errors import InputError, LimitError
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.frozen_protocol import FrozenProtocol
from mjgd.model.format.reading import PublishedSource, differing, without_items
from mjgd.model.limits import Limits
from mjgd.model.recipe import Recipe, Settings
from mjgd.model.source import MappingError, Source
from mjgd.model.vocabulary import KIND_WITH_IDS, TensorKind
from mjgd.tensors.numbering import NumberKey, numbered_by_id

_FILE_NAME = re.compile(r"(?<=[0-9a-f]{64}[/\\])file-\d+[.a-z]*")  # in the folder of its digest


@dataclass
class Replay:
    """One replay of one packet, whose study is that of a Disclosure."""

    study: Study
    disclosure: Disclosure
    limits: Limits
    salt: str = ""  # of the frozen filters, if the protocol's own file is at hand
    key: NumberKey | None = None  # that the packet is numbered with, if the recipe has its secret
    files: int = 0
    comparison: Comparison = field(default_factory=Comparison)
    not_compared: list[str] = field(default_factory=list)
    untested: list[Check] = field(default_factory=list)  # what no waiver can stand in for
    counted: Study | None = None  # what the sources give, if they could be counted

    @cached_property
    def _protocol(self) -> FrozenProtocol | None:
        frozen = self.disclosure.protocol and self.disclosure.protocol.frozen
        return open_protocol(frozen, self.limits)[0] if frozen else None

    def from_recipe(self, recipe: Recipe) -> None:
        self.key = number_key_at_hand(recipe, self.disclosure.population.number_key)
        counted = self._count([(source, None) for source in recipe.sources], recipe.path)
        if counted and self.disclosure.sources:
            found = {sha256_of(f.path): f.path for own in counted.sources.files for f in own}
            self.comparison.differences[:0] = _absent(self.disclosure.sources, found)

    def from_files(self, found: Mapping[str, Path], encodings: Mapping[str, str]) -> None:
        """Replay the published sources. `found` has the files at hand, by their digest."""
        published = self.disclosure.sources or []
        self.comparison.differences += _absent(published, found)
        if self.comparison.differences:
            return
        if any(map(_has_hidden_ids, published)):
            self.comparison.ids_known = False
            self.not_compared.append("the digests of the items, whose ids hold unpublished paths")
        named = (name for source in published for file in source.files for name in file.fields)
        if fields := sorted(set(named) - {FILE}):
            self.not_compared.append(f"what the publisher's paths gave as {some_quoted(fields, 5)}")
        with TemporaryDirectory(prefix="mjgd-") as scratch:
            try:
                frozen = self._protocol.mjgd_protocol if self._protocol else None
                with self.limits.applied(), stored_reading(self.disclosure.mjgd, frozen):
                    sources = restored_sources(published, found, Path(scratch), encodings)
            except InputError as error:
                self._unreadable(error)
            else:
                self._count(sources, Path("disclosure.json"))

    def _unreadable(self, error: InputError) -> None:
        # mjgd 1.0 and 1.1 detected encodings, so their packets may not state one.
        if isinstance(error, EncodingError) and (name := _FILE_NAME.search(error.place or "")):
            error.place = (error.place or "")[name.start() :]
            error.fix = f"Give its encoding, such as --encoding {name[0]}={error.example}"
        if isinstance(error, LimitError | EncodingError):
            raise error
        place = f"{error.place}: " if error.place else ""
        message = f"the sources cannot be counted as the packet declares: {place}{error.problem}"
        self.comparison.differences.append(Difference("/reported", message))

    def _count(
        self, given: Sequence[tuple[Source, Sequence[Input] | None]], path: Path
    ) -> Counted | None:
        """Count each source from its inputs, or else from its `files`."""
        disclosure, (sources, inputs) = self.disclosure, zip(*given, strict=True)
        recipe = Recipe(path, "", sources, Settings(), disclosure.as_stated())
        protocol = self._protocol
        try:
            counted = count_recipe(recipe, inputs, self.limits, protocol, disclosure)
        except InputError as error:
            if isinstance(error, MappingError) and not all(inputs):
                raise  # the recipe needs mending, which says nothing against the packet
            self._unreadable(error)
            return None
        self.counted = counted.study
        self.files = len({file.path for own in counted.sources.files for file in own})
        self.comparison.counts(disclosure, counted.disclosure)
        if protocol and disclosure.mapping is not None:
            self.comparison.differences[:0] = self._mapping_differences(counted, protocol)
        if set(disclosure.guard_ids) == set(counted.disclosure.guard_ids):
            self._compare_rows(counted.tables)
        else:
            message = "the sources do not have the packet's guards"
            self.comparison.differences.insert(0, Difference("/guards", message))
        if any(tensor.access == "controlled" for tensor in disclosure.tensors):
            self.not_compared.append("the controlled files, whose digests are salted")
        return counted

    def _compare_rows(self, tables: Mapping[TensorKind, pa.Table]) -> None:
        """By id where the packet's ids can be worked out again, and else by what the items hold."""
        numbering, released = self.study.numbering, self.study.rows
        if self.key:
            tables = {kind: self.key.numbered(table) for kind, table in tables.items()}
        elif numbering == "rank":
            tables = numbered_by_id(numbered_by_id(tables), "cluster")
        elif numbering == "keyed" and any(map(released.columns, KIND_WITH_IDS.values())):
            self.not_compared.append(
                "which item each number stands for (that needs the secret of `number_with`)"
            )
        by_id = bool(self.key) or numbering in ("source", "rank")
        self.comparison.tensors(released, tables, self.disclosure.cell_ids, by_id=by_id)

    def _mapping_differences(
        self, counted: Counted, frozen: FrozenProtocol
    ) -> Iterator[Difference]:
        """A packet's word on its mapping is what binds it to a protocol, so it is tested too."""
        claimed, sources = self.disclosure.mapping or [], counted.recipe.sources
        if len(claimed) != len(sources):
            yield Difference("/mapping", f"it lists {len(claimed)} sources, not {len(sources)}")
            return
        applied = counted.mapping(self.salt, frozen)
        # Sources are alike by the packet's digests, as some of ours cannot equal those.
        pairs = zip(applied, map(without_items, claimed), strict=True)
        entries = [ours.model_copy(update={"keys": theirs.keys}) for ours, theirs in pairs]
        built = built_mapping(entries, counted.sources.frozen_rows, frozen)
        for index, (told, source) in enumerate(zip(claimed, sources, strict=True)):
            wrong = differing(without_items(told), applied[index])
            if self.comparison.ids_known:
                wrong |= differing(told, built[index])
            if told.estimand != built[index].estimand:
                wrong.add("estimand")
            if "where" in told.keys and "where" in applied[index].keys:
                wrong -= self._untested_filter(f"source {index + 1}", source, wrong)
            if source.label == LABEL_FROM_PATH:
                wrong -= {"label", "harmful", "benign"}
                self.not_compared.append(f"source {index + 1}'s frozen benign, harmful, label")
            self.comparison.values += len(told.keys)
            if wrong:
                message = (
                    f"the source is not read as the packet says, in {', '.join(sorted(wrong))}"
                )
                yield Difference(f"/mapping/{index}", message)

    def _untested_filter(self, name: str, source: Source, wrong: set[str]) -> set[str]:
        """A filter's digest is salted, and is of its values as the recipe wrote them."""
        if not self.salt:
            found = f"nothing here can test the values of {name}'s frozen filter: give --protocol"
            self.untested.append(
                Check("protocol", "the frozen filter is tested", "not_measured", found)
            )
            return {"where"}
        if wrong == {"where"} and any(isinstance(v, ExactValues) for v in source.where.values()):
            raise InputError(
                f"the values that {name}'s filter keeps are not the frozen ones, unless those hold "
                "a pattern, a path or a value that no row has",
                fix="Only the publisher's recipe can tell. Ask for it, and give --recipe.",
            )
        return set()


def _has_hidden_ids(source: PublishedSource) -> bool:
    """Whether a stand-in is part of an id: a stated one, or that of a harness's mapping."""
    hidden = {k for f in source.files for k, v in f.fields.items() if v.startswith(STAND_IN)}
    if isinstance(ids := source.mapping.get("id"), list):
        return any(find_field(name, list(map(str, ids))) for name in hidden)
    return bool(hidden - source.where_rows.keys())


def _absent(sources: Sequence[PublishedSource], found: Mapping[str, Path]) -> Iterator[Difference]:
    for index, source in enumerate(sources):
        for place, file in enumerate(source.files):
            if file.sha256 not in found:
                url = f" The packet says that it is at {file.url}" if file.url else ""
                message = (
                    f"{file.name} is missing or changed: no file has its {file.size:,} bytes and "
                    f"the SHA-256 {file.sha256}.{url}"
                )
                yield Difference(f"/sources/{index}/files/{place}", message, file.sha256)
