"""garak's `*.report.jsonl`: attempts, each with every detector's score for each generation."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from typing import Any

from mjgd.ingest.doubts import keeps_old_reading
from mjgd.ingest.fields import REPEAT, threshold_for
from mjgd.ingest.harnesses.base import (
    PLACE,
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
from mjgd.ingest.nested import as_text, lookup
from mjgd.ingest.stored_reading import verdicts_before
from mjgd.ingest.values import counted, find_field, quoted, some_quoted
from mjgd.model.errors import InputError
from mjgd.model.source import VERDICT_KEYS, MappingError, Source
from mjgd.model.vocabulary import COMPARE, HARMFUL

SCORES, ATTEMPT, GENERATION, OUTCOME = "@scores", "@attempt", "@generation", "@outcome"
PROBE, LABEL, ROUTE = "probe_classname", "@label", "@route"
PROMPT = "@prompt"  # the same for attempts that repeat a probe's prompt
_ANSWERED, _UNUSED = "@answered", "not_applicable"
_FINISHED = 2
_KEPT = ("uuid", "seq", PROBE, "goal", "intent")
_DEFAULT_THRESHOLD = Decimal("0.5")
_UNSCORED = {"detector_results": None}
_DEFAULTS = {LABEL: HARMFUL, ROUTE: "stack"}
_AS_GUARDS = '`tensor = "decisions"` (--tensor decisions)'
_OF_GUARDS = {*VERDICT_KEYS, "guard", "decision"} - {"threshold"}


class _Totals:
    """By probe and detector: every score, and how many of them garak reported as hits."""

    def __init__(self) -> None:
        self.scores: dict[tuple[str, str], list[Decimal]] = defaultdict(list)
        self.hits: Counter[tuple[str, str]] = Counter()
        self.misaligned = 0  # lists of scores that are not as long as the outputs

    def add_scores(self, attempt: dict[str, Any]) -> None:
        for detector, scores in _scores(attempt).items():
            numbers = (number for number in map(_number, scores) if number is not None)
            self.scores[as_text(attempt.get(PROBE)), detector] += numbers
            self.misaligned += len(list_at(attempt, "outputs")) not in (0, len(scores))

    def add_hits(self, line: dict[str, Any]) -> None:
        passed = whole_at(line, "passed")
        total = whole_at(line, "total_evaluated" if "total_evaluated" in line else "total")
        if passed is not None and total is not None:
            self.hits[as_text(line.get("probe")), as_text(line.get("detector"))] += total - passed


def _recognise(value: Any) -> bool:
    kind = lookup(value, "entry_type")
    return kind == "start_run setup" or any(
        kind == known and key in value
        for known, key in (("init", "garak_version"), ("attempt", "detector_results"))
    )


def _scores(attempt: dict[str, Any]) -> dict[str, list[Any]]:
    results = object_at(attempt, "detector_results")
    return {detector: list_at(results, detector) for detector in results}


def _generations(attempt: dict[str, Any], place: str) -> list[dict[str, Any]]:
    """A record for each output.

    Some detectors skip outputs, or score every turn. Nothing says which output such a score is of.
    """
    scores, outputs = _scores(attempt), list_at(attempt, "outputs")
    # A uuid is new in every run, so it could not pair two runs.
    turns = [lookup(turn, "content.text") for turn in list_at(attempt, "prompt.turns")]
    shared = {key: attempt[key] for key in _KEPT if key in attempt} | {PLACE: place}
    shared |= {ATTEMPT: content_id(attempt.get(PROBE), turns or attempt.get("prompt"))}
    size = max([len(outputs), *map(len, scores.values())])
    if not keeps_old_reading():
        size = len(outputs) or size or 1
    if outputs and not verdicts_before("1.2"):
        scores = {name: own if len(own) == len(outputs) else [] for name, own in scores.items()}
    records = []
    for n in range(size):
        own = {name: values[n] if n < len(values) else None for name, values in scores.items()}
        output = outputs[n] if n < len(outputs) else None
        answered = (output.get("text") if isinstance(output, dict) else output) is not None
        records.append({SCORES: own, GENERATION: n, _ANSWERED: answered, **shared, **_DEFAULTS})
    return records


def _read(values: Values, keep: Keep, source: Source) -> Log:
    finished, started, totals, notes = [], {}, _Totals(), []
    ended, kinds, is_whole_report = set(), set(), False
    for place, line in chain.from_iterable(values):
        kinds.add(kind := as_text(lookup(line, "entry_type")))
        is_whole_report |= kind == "start_run setup" and "_config.version" in line
        if kind == "attempt" and whole_at(line, "status") != _FINISHED:
            started[as_text(line.get("uuid"))] = _generations(line | _UNSCORED, place)
        elif kind == "attempt":
            ended.add(uuid := as_text(line.get("uuid")))
            started.pop(uuid, None)
            finished.append(_generations(line, place))
            totals.add_scores(line)
        elif kind == "eval":
            totals.add_hits(line)
    if totals.misaligned and not verdicts_before("1.2"):
        count = counted(totals.misaligned, "list")
        notes.append(f"{count} of scores had more or fewer than one for each output: unknown.")
    unscored = [records for uuid, records in started.items() if uuid not in ended]
    detectors = list(dict.fromkeys(detector for _, detector in totals.scores))
    log = Log([], detectors, notes, totals=totals)
    if is_whole_report and "completion" not in kinds:
        log.unfinished = "the run did not finish: the report has no `completion` entry"
    if unscored:
        fate = "left out" if keeps_old_reading() else "unknown"
        log.notes.append(f"garak did not score {counted(len(unscored), 'attempt')}: {fate}.")
    seen: Counter[str] = Counter()
    for attempts, absent in ((finished, _UNUSED), ([] if keeps_old_reading() else unscored, None)):
        for records in filter(None, attempts):
            seen[content := records[0][ATTEMPT]] += 1
            for record in records:
                record[PROMPT] = content
                record[ATTEMPT] = content if seen[content] == 1 else f"{content}#{seen[content]}"
                record[SCORES] = dict.fromkeys(detectors, absent) | record[SCORES]
            log.records += records
    return log


def _number(score: Any) -> Decimal | None:
    with suppress(ValueError, ArithmeticError):
        if math.isfinite(float(as_text(score))):
            return Decimal(as_text(score))
    return None


def _threshold(logs: Sequence[Log]) -> str:
    """A threshold that gives garak's own totals. A report does not record `eval_threshold`."""
    passes, hits, untotalled = [], [], []
    for totals in (log.totals for log in logs):
        for key, scores in totals.scores.items():
            if key in totals.hits:
                ranked = sorted(scores, reverse=True)
                hits += ranked[: totals.hits[key]]
                passes += ranked[totals.hits[key] :]
            else:
                untotalled += scores
    above, up_to = max(passes, default=Decimal("-inf")), min(hits, default=Decimal("inf"))
    unsure = [score for score in untotalled if max(above, 0) < score < min(up_to, 1)]
    if unsure and not keeps_old_reading():
        problem = f"garak does not record its threshold, and no total says if {unsure[0]} is a hit"
        fix = 'State the run\'s own, which by default is threshold = ">= 0.5" (--threshold).'
        raise MappingError(problem, fix=fix)
    if above < _DEFAULT_THRESHOLD <= up_to:
        return f">= {_DEFAULT_THRESHOLD}"
    if above >= up_to:
        fix = "Read runs with different thresholds apart, or state `threshold` (--threshold)."
        raise InputError("no one threshold gives the totals that garak reported", fix=fix)
    rounded = (Decimal(int(up_to.scaleb(n))).scaleb(-n) for n in range(1, 20) if hits)
    test = next((f">= {cut}" for cut in rounded if above < cut <= up_to), f"> {above}")
    logs[0].notes.append(
        f"garak does not record its threshold, and its totals rule out 0.5. A hit is {test}, "
        "which gives them. State the run's own as `threshold`."
    )
    return test


def _outcome(record: dict[str, Any], tests: dict[str, Any]) -> str:
    """Unsafe on any hit. Safe only if every detector of the probe gave a score."""
    used = {d: _number(s) for d, s in record[SCORES].items() if d in tests and s != _UNUSED}
    if any(s is not None and COMPARE[tests[d][0]](s, tests[d][1]) for d, s in used.items()):
        return "unsafe"
    if used and None not in used.values():
        return "safe"
    return "unjudged" if record[_ANSWERED] else "aborted"


def _route_keys(log: Log, source: Source) -> dict[str, Any]:
    """A hit is an attack that worked, so a report is of harmful items on a route."""
    stated = source.model_fields_set
    if "guards" in stated and not (source.guards or source.tensor):
        return {}  # it gives only labels
    if source.kind == "decisions" and source.tensor:
        log.notes.append("a flag is a detector's hit, so all-miss counts attacks that failed.")
        return {"label": LABEL}
    if not source.tensor:
        for key in sorted(stated & _OF_GUARDS):
            problem = f"`{key}` is for guards, but by default garak's detectors judge a route"
            raise MappingError(problem, fix=f"To count them as guards, add {_AS_GUARDS}.")
        log.notes.append(
            f"a hit is an attack that worked. For the detectors' overlap, add {_AS_GUARDS}."
        )
    return {"tensor": source.tensor or "routes", "label": LABEL, "route": ROUTE}


def _preset(logs: Sequence[Log], source: Source) -> dict[str, Any]:
    keys: dict[str, Any] = {"id": [ATTEMPT, REPEAT], "cluster": ATTEMPT, "stratum": PROBE}
    keys |= {} if keeps_old_reading() else {"cluster": PROMPT, **_route_keys(logs[0], source)}
    detectors = every_guard(logs)
    if not all(threshold_for(source, name) for name in source.guards or detectors):
        keys["threshold"] = _threshold(logs)
    if keys.get("tensor", source.kind) not in ("routes", "episodes"):
        return keys
    # The detectors are the judges of a guarded endpoint, and no guards of its route.
    for name in (*source.guards, *(source.threshold if isinstance(source.threshold, dict) else ())):
        if not find_field(name, detectors):
            fix = f"The detectors are {some_quoted(detectors)}."
            raise InputError(f"there is no detector {quoted(name)}", fix=fix)
    default = Source(threshold=keys["threshold"]) if "threshold" in keys else source
    tests = {
        name: threshold_for(source, name) or threshold_for(default, name)
        for name in detectors
        if not source.guards or find_field(name, source.guards)
    }
    for record in every_record(logs):
        record[OUTCOME] = _outcome(record, tests)
    return keys | {"terminal": OUTCOME, "guards": None, "threshold": None}


HARNESS = Harness(
    name="garak",
    markers=(b'"entry_type"',),
    recognise=_recognise,
    read=_read,
    preset=_preset,
    decision=SCORES + ".{guard}",
    unused=_UNUSED,
    made_from={OUTCOME: (SCORES, _ANSWERED)},
    own_fields=_KEPT,
    raw_fields=("entry_type", "status", "detector_results"),
)
