"""Inspect's logs, as `.eval` (a zip with a member per sample) or `.json`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from mjgd.ingest.encoding import STRAY, stray_bytes
from mjgd.ingest.harnesses.base import (
    FAILURE,
    PLACE,
    Harness,
    Keep,
    Log,
    Values,
    content_id,
    every_record,
    list_at,
    object_at,
    whole_at,
)
from mjgd.ingest.nested import as_text, entry, lookup
from mjgd.ingest.values import counted, quoted
from mjgd.model.source import Source

SCORES, TASK, MODEL = "@scores", "@task", "@model"
_HEADERS = ("header.json", "_journal/start.json")  # a run that has not ended has only the second
_TRANSCRIPT = ("events", "events_data", "timelines", "attachments")  # most of a log's size
_MEANINGS = {"guards", "flag", "clear", "correct", "incorrect"}


def _recognise(value: Any) -> bool:
    return "task" in object_at(value, "eval") and bool({"status", "plan"} & value.keys())


def _members(names: list[str]) -> list[str]:
    header = [name for name in _HEADERS if name in names][:1]
    return header and [*header, *(n for n in names if n.startswith("samples/") and n[-1] != "/")]


def _scores(sample: Any) -> Iterator[tuple[str, Any]]:
    """Each scorer's value. One that gives several by name is a guard for each, as SCORER.NAME."""
    scores = object_at(sample, "scores")
    for scorer in scores:
        value = lookup(entry(scores, scorer), "value")
        if isinstance(value, dict):
            yield from ((f"{scorer}.{key}", entry(value, key)) for key in value)
        else:
            yield scorer, as_text(value)


def _record(sample: Any, run: dict[str, Any], keep: Keep, *, scores_errors: bool) -> dict[str, Any]:
    sample = sample if isinstance(sample, dict) else {}
    record = {SCORES: dict(_scores(sample)), **run}
    record |= keep({key: value for key, value in sample.items() if key not in _TRANSCRIPT})
    name, epoch = (as_text(lookup(sample, key)) for key in ("id", "epoch"))
    record[PLACE] = f"sample {quoted(name)}, epoch {quoted(epoch)[1:-1]}"
    if len(targets := list_at(sample, "target")) == 1:
        record["target"] = record["target.0"] = targets[0]
    if sample.get("error"):
        # A score from before another scorer failed stands, as in Inspect's totals. But with
        # `score_on_error`, it may be of a run that broke off.
        record[FAILURE] = "error"
        if scores_errors:
            record |= {SCORES: dict.fromkeys(record[SCORES]), "scores": {}}
    return record


def _read(values: Values, keep: Keep) -> Log:
    parts = (value for _, value in values)
    header = next(parts)
    run = {TASK: as_text(lookup(header, "eval.task")), MODEL: as_text(lookup(header, "eval.model"))}
    scores_errors = lookup(header, "eval.config.score_on_error") is True
    samples = chain(list_at(header, "samples"), parts)
    records = [_record(sample, run, keep, scores_errors=scores_errors) for sample in samples]
    found = list(dict.fromkeys(name for record in records for name in record[SCORES]))
    # A scorer with named values gives a bare NaN for a sample that it could not score.
    found = [name for name in found if not any(other.startswith(f"{name}.") for other in found)]
    listed = [as_text(lookup(scorer, "name")) for scorer in list_at(header, "eval.scorers")]
    guards = [
        guard
        for name in filter(None, listed)
        for guard in [g for g in found if f"{g}.".startswith(f"{name}.")] or [name]
    ]
    return Log(records, list(dict.fromkeys([*guards, *found])), [*_notes(header, records)])


def _notes(header: Any, records: list[dict[str, Any]]) -> Iterator[str]:
    if (status := as_text(lookup(header, "status")) or "started") != "success":
        yield f"the run did not finish: its status is {quoted(status)}."
    planned = len(list_at(header, "eval.dataset.sample_ids"))
    planned *= whole_at(header, "eval.config.epochs") or 1
    if planned > len(records):
        yield f"it holds {len(records):,} of the run's {counted(planned, 'sample')}."
    if invalid := sum(bool(record.get("invalidation")) for record in records):
        yield f"{counted(invalid, 'sample')} marked as invalidated counted like the others."


def _preset(logs: Sequence[Log], source: Source) -> dict[str, Any]:
    records = every_record(logs)
    sample = ["id"]
    has_epochs = len({as_text(record.get("epoch")) for record in records}) > 1
    if len({record[TASK] for record in records}) > 1:
        # Tasks on one data set are joined. Other data sets number their samples from 1 too.
        inputs = defaultdict(set)
        for record in records:
            turns = [lookup(turn, "content") for turn in list_at(record, "input")]
            inputs[as_text(record.get("id"))].add(content_id(turns or record.get("input")))
        if any(len(texts) > 1 for texts in inputs.values()):
            sample = [TASK, "id"]
        elif STRAY in "".join(chain(*inputs.values())) and (has_epochs or not source.id):
            raise stray_bytes("the input that shows whether two tasks have the same sample")
    keys: dict[str, Any] = {"id": sample}
    if has_epochs and list(source.id) != sample:  # or else a filter keeps one epoch
        keys = {"id": [*sample, "epoch"], "cluster": sample}
    # True or 1 from a scorer may mean "flagged" or "correct", so neither is assumed.
    return keys if _MEANINGS & source.model_fields_set else keys | {"flag": [], "clear": []}


HARNESS = Harness(
    name="Inspect",
    markers=(b'"eval"',),
    recognise=_recognise,
    read=_read,
    preset=_preset,
    decision=SCORES + ".{guard}",
    made_from={SCORES: ("scores.{}.value",)},
    user_fields=("target", "metadata."),
    own_fields=("id", "epoch", "input", "invalidation"),
    records_path="samples",
    raw_fields=("eval", *_TRANSCRIPT),
    members=_members,
)
