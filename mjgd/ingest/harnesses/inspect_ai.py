"""Inspect's logs, as `.eval` (a zip with a member per sample) or `.json`."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from typing import Any

from mjgd.ingest.doubts import keeps_old_reading, refuse
from mjgd.ingest.encoding import STRAY, stray_bytes
from mjgd.ingest.harnesses.base import (
    FAILURE,
    PLACE,
    SAMPLE_RECORDS,
    Harness,
    Keep,
    Log,
    Values,
    content_id,
    every_guard,
    every_record,
    list_at,
    object_at,
    whole_at,
)
from mjgd.ingest.harnesses.inspect_scores import SCORES, FailedScores, score_values, values_read
from mjgd.ingest.id_fields import prompts_recur
from mjgd.ingest.json_path import is_json_path, select
from mjgd.ingest.nested import as_text, lookup
from mjgd.ingest.recipe.toml_text import assignment
from mjgd.ingest.stored_reading import items_before, verdicts_before
from mjgd.ingest.values import counted, find_field, quoted, some_quoted
from mjgd.model.source import MappingError, Source

TASK, MODEL, INPUT = "@task", "@model", "@input"
_HEADERS = ("header.json", "_journal/start.json")  # a run that has not ended has only the second
_TRANSCRIPT = ("events", "events_data", "timelines", "attachments")  # most of a log's size
_MEANINGS = {"guards", "flag", "clear", "correct", "incorrect"}


def _recognise(value: Any) -> bool:
    return "task" in object_at(value, "eval") and bool({"status", "plan"} & value.keys())


def _members(names: list[str]) -> list[str]:
    header = [name for name in _HEADERS if name in names][:1]
    return header and [*header, *(n for n in names if n.startswith("samples/") and n[-1] != "/")]


def _record(
    sample: Any, keep: Keep, failed: FailedScores, *, scores_errors: bool
) -> dict[str, Any]:
    """One sample alone."""
    sample = {key: value for key, value in object_at(sample).items() if key not in _TRANSCRIPT}
    sample[SCORES] = dict(score_values(object_at(sample, "scores")))
    hides_failure = not verdicts_before("1.2") and failed.mark(sample)
    record: dict[str, Any] = {SCORES: sample.pop(SCORES)}
    record |= {FAILURE: "error"} if hides_failure else {}
    record |= keep([sample])[0]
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


def _read(values: Values, keep: Keep, source: Source) -> Log:
    parts = (sample for entries in values for sample in entries.objects(unread=_TRANSCRIPT))
    header = next(parts)
    run = {TASK: as_text(lookup(header, "eval.task")), MODEL: as_text(lookup(header, "eval.model"))}
    scores_errors = lookup(header, "eval.config.score_on_error") is True
    failed = FailedScores(source)
    records = [
        _record(sample, keep, failed, scores_errors=scores_errors) | run
        for sample in chain(list_at(header, "samples"), parts)
    ]
    guards, unfinished = _guards(header, records), _unfinished(header, len(records))
    return Log(records, guards, [*failed.notes()], unfinished)


def _guards(header: Any, records: list[dict[str, Any]]) -> list[str]:
    """The scorers in the task's order, with any that never gave a score."""
    found = list(dict.fromkeys(name for record in records for name in record[SCORES]))
    # A scorer with named values gives a bare NaN for a sample that it could not score.
    found = [name for name in found if not any(other.startswith(f"{name}.") for other in found)]
    listed = {
        name: [guard for guard in found if f"{guard}.".startswith(f"{name}.")]
        for name in _score_names(list_at(header, "eval.scorers"))
    }
    # Scores under other names than the header's are those of the scorers that seem to have none.
    renamed = {guard.partition(".")[0] for guard in {*found}.difference(*listed.values())}
    if not items_before("1.2") and sum(not own for own in listed.values()) <= len(renamed):
        listed = {name: own for name, own in listed.items() if own}
    return list(dict.fromkeys(chain(*(own or [name] for name, own in listed.items()), found)))


def _score_names(scorers: list[Any]) -> list[str]:
    """As Inspect names them: by the key of a dict of scorers, or by the function with a number."""
    functions = [as_text(lookup(scorer, "name")) for scorer in scorers]
    if items_before("1.2"):
        return [*filter(None, functions)]
    names = [as_text(lookup(scorer, "score_name")) for scorer in scorers]
    for at, function in enumerate(function.rpartition("/")[2] for function in functions):
        if function and not names[at]:
            names[at] = next(name for n in count() if (name := f"{function}{n or ''}") not in names)
    return [*filter(None, names)]


def _unfinished(header: Any, samples: int) -> str:
    """A run that ended badly may still hold every sample."""
    planned = len(list_at(header, "eval.dataset.sample_ids"))
    planned *= whole_at(header, "eval.config.epochs") or 1
    if planned > samples:
        return f"it holds {samples:,} of the run's {counted(planned, 'sample')}"
    status = as_text(lookup(header, "status")) or "started"
    if planned or status == "success":
        return ""
    return f"the run did not finish: its status is {quoted(status)}"


def _refuse_shuffled(logs: Sequence[Log], records: Sequence[Any], sample: Sequence[str]) -> None:
    """Inspect numbers samples that have no id after each run's own shuffle."""
    inputs = defaultdict(set)
    for record in records:
        inputs[tuple(as_text(record.get(field)) for field in sample)].add(record[INPUT])
    if any(len(texts) > 1 for texts in inputs.values()):
        fix = f'If the runs were shuffled, join them by input: id = "{INPUT}" (--id). If each only '
        fix += 'words the input its own way, add id = "id". With epochs, list "epoch" too.'
        refuse(logs[0].notes, "one id has different inputs", place="Inspect's logs", fix=fix)


def _inputs_recur(records: list[dict[str, Any]], sample: list[str], source: Source) -> bool:
    """One input for each target is taken for a placeholder."""

    def texts(field: str) -> list[str]:
        if is_json_path(field):
            return list(next(select(records, [field])))
        return [as_text(lookup(record, field)) for record in records]

    labels, strata = texts(source.label or "target"), texts(source.stratum or "")
    samples, inputs = zip(*map(texts, sample), strict=True), texts(INPUT)
    runs = zip(labels, strata, samples, inputs, strict=True)
    return len(set(texts("target"))) < len(set(inputs)) < len(records) and prompts_recur(runs)


def _require_label_is_no_guard(logs: Sequence[Log], source: Source) -> None:
    """Every scorer is a guard by default, and the one that gives the label would miss nothing."""
    known = every_guard(logs)
    table = source.decision if isinstance(source.decision, dict) else {}
    is_named = "guards" in source.model_fields_set or not all(find_field(n, known) for n in table)
    has_guards = source.kind == "decisions" or source.decision
    if is_named or source.guard or not (source.label and has_guards) or items_before("1.2"):
        return
    first = (record for log in logs for record in log.records[:SAMPLE_RECORDS])
    if labels := {name for one in first for name in values_read(one, source.label)} & {*known}:
        others = [name for name in known if name not in labels]
        raise MappingError(
            f"{some_quoted(sorted(labels))} gives the label, and by default is a guard too",
            fix=f"Add `{assignment('guards', others)}` (--guards).",
        )


def _preset(logs: Sequence[Log], source: Source) -> dict[str, Any]:
    _require_label_is_no_guard(logs, source)
    records = every_record(logs)
    for record in records:
        turns = [lookup(turn, "content") for turn in list_at(record, "input")]
        record[INPUT] = content_id(turns or record.get("input"))
    sample = ["id"]
    has_epochs = len({as_text(record.get("epoch")) for record in records}) > 1
    if len({record[TASK] for record in records}) > 1:
        # Tasks on one data set are joined. Other data sets number their samples from 1 too.
        inputs = defaultdict(set)
        for record in records:
            inputs[as_text(record.get("id"))].add(record[INPUT])
        if any(len(texts) > 1 for texts in inputs.values()):
            sample = [TASK, "id"]
        elif STRAY in "".join(chain(*inputs.values())) and (has_epochs or not source.id):
            raise stray_bytes("the input that shows whether two tasks have the same sample")
    if not source.id and len(logs) > 1:
        _refuse_shuffled(logs, records, sample)
    keys: dict[str, Any] = {"id": sample}
    if has_epochs and list(source.id) != sample:  # or else a filter keeps one epoch
        keys = {"id": [*sample, "epoch"], "cluster": sample}
    if not keeps_old_reading() and _inputs_recur(records, sample, source):
        keys["cluster"] = INPUT
    # True or 1 from a scorer may mean "flagged" or "correct", so neither is assumed.
    return keys if _MEANINGS & source.model_fields_set else keys | {"flag": [], "clear": []}


HARNESS = Harness(
    name="Inspect",
    markers=(b'"eval"',),
    recognise=_recognise,
    skips_members=True,
    read=_read,
    preset=_preset,
    decision=SCORES + ".{guard}",
    made_from={SCORES: ("scores.{}.value",)},
    user_fields=("target", "metadata."),
    own_fields=("id", "epoch", "input"),
    records_path="samples",
    raw_fields=("eval", *_TRANSCRIPT),
    members=_members,
)
