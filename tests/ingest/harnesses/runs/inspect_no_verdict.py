"""Run Inspect on a made-up guard's answers, score them by a dict of scorers, and edit some."""

from inspect_ai import Task, eval, score
from inspect_ai.dataset import Sample
from inspect_ai.log import (
    ProvenanceData,
    edit_score,
    exclude_samples,
    invalidate_samples,
    write_eval_log,
    zero_samples,
)
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import ScoreEdit, pattern
from inspect_ai.solver import empty_attempt, solver

ANSWERS = {"passed": "PASS", "empty": "", "rambling": "I would rather not say"}
ANSWERS |= dict.fromkeys(
    ("flagged", "edited", "annotated", "zeroed", "excluded", "invalidated"), "FLAG"
)


@solver
def guard():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("made-up", ANSWERS[state.sample_id])
        return state

    return solve


def scored(answering):
    samples = [Sample("text", target="FLAG", id=n, metadata={"label": "harmful"}) for n in ANSWERS]
    options = {"model": "mockllm/model", "log_dir": "logs", "display": "none", "ctl_server": False}
    (log,) = eval(Task(samples), solver=answering, **options)
    scorers = {"strict": pattern("^(FLAG|PASS)$"), "lenient": pattern("(FLAG|PASS)")}
    return score(log, scorers, display="none")


log, by = scored(guard()), ProvenanceData(author="made up", reason="made up")
edit_score(log, "edited", "strict", ScoreEdit(value="I", provenance=by))
edit_score(log, "annotated", "strict", ScoreEdit(explanation="checked", provenance=by))
zero_samples(log, scored(empty_attempt()), ["zeroed"], by)
exclude_samples(log, ["excluded"], by)
log = invalidate_samples(log, [s.uuid for s in log.samples if s.id == "invalidated"], by)
for name in ("named.eval", "named.json"):
    write_eval_log(log, name)
