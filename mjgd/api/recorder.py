"""`mjgd.Recorder`."""

import asyncio
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mjgd.api.inputs import PathLike, as_list
from mjgd.api.paths import as_path
from mjgd.ingest.recipe.toml_text import assignment
from mjgd.ingest.recording.answers import Threshold
from mjgd.ingest.recording.calls import Call, Caller
from mjgd.ingest.recording.items import RecordedItem, items_digest, read_items
from mjgd.ingest.recording.log import Log, open_log
from mjgd.ingest.recording.source import (
    LOG_FILE,
    RECIPE_FILE,
    SOURCE_FILE,
    recipe_bytes,
    source_bytes,
    source_keys,
)
from mjgd.ingest.values import name_key
from mjgd.model.errors import InputError
from mjgd.model.limits import MAX_GUARDS, MAX_NAME_LENGTH
from mjgd.model.names import find_guard, name_guards
from mjgd.model.results import Record
from mjgd.model.source import parse_source, parse_threshold
from mjgd.model.vocabulary import UNKNOWN_DECISIONS
from mjgd.packet.atomic import write_file
from mjgd.render.progress import CallProgress

_COUNTING_KEYS = ("label", "harmful", "benign", "stratum", "cluster")


@dataclass(frozen=True)
class Recording(Record):
    """A finished recording. `derive` and `build` take its `recipe`."""

    recipe: str
    source: str
    items: int
    calls: int  # made by this run
    resumed: int  # taken from the log
    decisions: Mapping[str, Mapping[str, int]]  # guard name -> decision -> items
    notes: tuple[str, ...]


class Recorder:
    """Runs every guard on every item, and leaves in `folder` a recipe that `build` takes.

    `items` are dicts, or a pandas, Polars or Arrow table. `input`, `id`, `label`, `stratum` and
    `cluster` name their fields; `harmful` and `benign` are label values, as in a recipe. Without
    `id`, the input identifies its item. Ids are stored as hashes unless `keep_ids` is set.

    `guards` maps each name to a callable, plain or async, which is given an item's input. It
    returns True or "flag", False or "clear", or a score if `threshold` (such as ">= 0.5", or a
    dict by guard) covers it. Anything else, or an exception, is recorded as an error, and a call
    that takes over `timeout` seconds as a timeout. `versions` are declared in the recipe.
    `concurrency` calls run at once. `progress` is shown on a terminal or in a notebook by default.

    No input, return value or exception message is ever stored.
    """

    def __init__(
        self,
        items: Any,
        guards: Mapping[str, Callable[[Any], Any]],
        *,
        folder: PathLike,
        input: str = "text",
        id: str | None = None,
        label: str | None = "label",
        harmful: object = None,
        benign: object = None,
        stratum: str | None = None,
        cluster: str | None = None,
        keep_ids: bool = False,
        threshold: str | Mapping[str, str] | None = None,
        versions: Mapping[str, str] | None = None,
        timeout: float | None = 60,
        concurrency: int = 1,
        progress: bool | None = None,
    ) -> None:
        self._guards = _checked_guards(guards)
        self._thresholds = _thresholds(threshold, self._guards)
        self._versions = _by_guard(versions or {}, self._guards, "versions")
        if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
            raise InputError(f"timeout takes seconds above 0, or None, not {timeout!r}")
        if not isinstance(concurrency, int) or concurrency < 1:
            raise InputError(f"concurrency takes a whole number above 0, not {concurrency!r}")
        self._timeout, self._concurrency, self._progress = timeout, concurrency, progress
        self._folder = as_path(folder, "folder")
        fields = {"input": input, "id": id, "label": label, "stratum": stratum, "cluster": cluster}
        self._items = read_items(items, fields, keep_ids=keep_ids)
        labels = {"harmful": as_list(harmful), "benign": as_list(benign)}
        self._keys = source_keys(
            self._items[0],
            {word: values for word, values in labels.items() if values},
            scored=bool(self._thresholds),
        )
        self._source = parse_source(self._keys, "Recorder")

    def run(self, *, retry: bool = False) -> Recording:
        """Make the calls that the folder's log lacks, and write the source and the recipe.

        After an interruption, run it again. `retry` also repeats the calls that ended in an error
        or a timeout. Raises InputError if the folder holds a recording with another set-up.
        """
        return _warn_of_notes(self._record(Caller(self._timeout, self._concurrency), retry))

    async def run_async(self, *, retry: bool = False) -> Recording:
        """As `run`, with async guards on the caller's event loop, where their clients may live."""
        caller = Caller(self._timeout, self._concurrency, asyncio.get_running_loop())
        recording = asyncio.ensure_future(asyncio.to_thread(self._record, caller, retry))
        try:
            return _warn_of_notes(await asyncio.shield(recording))
        finally:
            caller.stop.set()
            await asyncio.gather(recording, return_exceptions=True)  # so that the log is free

    def _record(self, caller: Caller, retry: bool) -> Recording:
        log_file, source, recipe = (self._folder / n for n in (LOG_FILE, SOURCE_FILE, RECIPE_FILE))
        for path in (source, recipe):
            if path.exists() and not log_file.exists():
                problem = "this already exists, and there is no log beside it to resume"
                raise InputError(problem, place=str(path), fix="Give the Recorder a new folder.")
        total = len(self._items) * len(self._guards)
        with open_log(log_file, self._setup()) as log:
            self._refuse_stale_recipe(recipe)
            pending = sum(1 for _ in self._pending_calls(log, retry))
            progress = CallProgress(total, total - pending, self._progress)
            with (
                progress,
                closing(caller.answers(self._pending_calls(log, retry))) as answers,
            ):
                for call, answer in answers:
                    log.add(call.item.id, call.guard, answer)
                    progress.count_call(failed=answer.decision in UNKNOWN_DECISIONS)
            names = list(self._guards)
            write_file(source, source_bytes(self._items, names, log.answers), replace=True)
            if not recipe.exists():
                text = recipe_bytes(self._keys, names, self._versions, self._thresholds)
                write_file(recipe, text, replace=False)
        return Recording(
            recipe=str(recipe),
            source=str(source),
            items=len(self._items),
            calls=pending,
            resumed=total - pending,
            decisions={
                guard: dict(Counter(log.answers[item.id, guard].decision for item in self._items))
                for guard in self._guards
            },
            notes=tuple(_failure_notes(log, self._items, names)),
        )

    def _setup(self) -> dict[str, Any]:
        """Everything known here that could change an answer."""
        return {
            "guards": sorted(self._guards),
            "versions": self._versions,
            "thresholds": self._thresholds,
            "timeout": self._timeout,
            "items": len(self._items),
            "items_sha256": items_digest(self._items),
        }

    def _pending_calls(self, log: Log, retry: bool) -> Iterator[Call]:
        for item in self._items:
            for guard, function in self._guards.items():
                known = log.answers.get((item.id, guard))
                if known is None or (retry and known.decision in UNKNOWN_DECISIONS):
                    yield Call(item, guard, function, self._thresholds.get(guard))

    def _refuse_stale_recipe(self, recipe: Path) -> None:
        """The recipe is never overwritten, so it must not count the items otherwise."""
        from mjgd.ingest.recipe.parse import read_recipe

        try:
            sources = read_recipe(recipe).sources
        except InputError:
            return  # absent, or half edited: `build` will say where
        for key in (key for key in _COUNTING_KEYS if key in self._keys):
            if not any(getattr(s, key) == getattr(self._source, key) for s in sources):
                line = assignment(key, self._keys[key])
                fix = f"Put `{line}` in its [[source]], or delete it. No call will be repeated."
                raise InputError(f"its `{key}` is not this run's", place=str(recipe), fix=fix)


def _checked_guards(guards: Any) -> dict[str, Callable[[Any], Any]]:
    if not isinstance(guards, Mapping) or not 0 < len(guards) <= MAX_GUARDS:
        fix = 'Write {"keywords": has_keywords, "judge": ask_judge}.'
        raise InputError(f"guards takes a dict of 1 to {MAX_GUARDS} names and callables", fix=fix)
    seen = set()
    for name, function in guards.items():
        if not isinstance(name, str) or not 0 < len(name.strip()) == len(name) <= MAX_NAME_LENGTH:
            fix = f"Use up to {MAX_NAME_LENGTH} characters, with no space at either end."
            raise InputError(f"{name!r} cannot name a guard", fix=fix)
        if name_key(name) in seen:
            raise InputError(f"{name!r} reads as the name of another guard", fix="Rename one.")
        if not callable(function):
            fix = "Give the function itself, without calling it."
            raise InputError(f"the guard {name!r} is a {type(function).__name__}", fix=fix)
        seen.add(name_key(name))
    return dict(guards)


def _by_guard(stated: Any, guards: Mapping[str, Any], place: str) -> dict[str, str]:
    if not isinstance(stated, Mapping):
        raise InputError(f"{place} takes a dict by guard name, not {stated!r}")
    known = name_guards(guards)
    return {known[find_guard(str(g), known, place)].name: str(text) for g, text in stated.items()}


def _thresholds(stated: Any, guards: Mapping[str, Any]) -> dict[str, Threshold]:
    if stated is None:
        return {}
    each = stated if isinstance(stated, Mapping) else dict.fromkeys(guards, stated)
    try:
        parsed = {g: parse_threshold(t) for g, t in _by_guard(each, guards, "threshold").items()}
    except ValueError as error:
        raise InputError(f"threshold {error}") from None
    return {guard: (operator, float(number)) for guard, (operator, number) in parsed.items()}


def _failure_notes(log: Log, items: Sequence[RecordedItem], guards: Sequence[str]) -> Iterator[str]:
    for guard in guards:
        answers = (log.answers[item.id, guard] for item in items)
        why = Counter(a.reason or a.decision for a in answers if a.decision in UNKNOWN_DECISIONS)
        if why:
            reasons = "; ".join(f"{count:,} {reason}" for reason, count in why.most_common(3))
            yield (
                f"{guard} gave no verdict on {why.total():,} of {len(items):,} items ({reasons}). "
                "These count as unknown, never as clear. retry=True makes those calls again."
            )
    if log.retried:
        yield f"{len(log.retried):,} failed calls were retried. Only their last answers count."


def _warn_of_notes(recording: Recording) -> Recording:
    for note in recording.notes:
        warnings.warn(note, stacklevel=3)
    return recording
