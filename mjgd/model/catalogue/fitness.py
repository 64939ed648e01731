"""The codes of evidence that is not fit for a pass. `--allow CODE` waives one."""

from mjgd.model.catalogue.entry import Code

# `validate` finds these too, and their entries are with their topics.
_FINDINGS = (
    "filter-drops-worse-items",
    "threshold-tuned-on-items",
    "excluded-by-outcome",
    "replay-disputed",
)

# These are no findings of the format: they change no packet's verdict.
CODES = (
    Code(
        "items-unlabelled",
        "hold",
        "Some items have no label, or one that is not harmful, benign or set aside by name. They "
        "are in no rate, and may be attacks that get through.",
        "Label them, and list their labels under `harmful` or `benign` in the source. For a label "
        'that is neither, add set_aside = ["borderline"] under [labels].',
    ),
    Code(
        "attack-stopped-short",
        "hold",
        "Attacks that failed are not shown to have used the attacker's budget.",
        "Map `attempts`, and run the attacks to the budget or declare the one that was used. If a "
        "block ends an attack, as a ban does, add stops_at_block = true to the attacker.",
    ),
    Code(
        "ids-missing",
        "hold",
        "`compare` was given different files with no `id`, so nothing shows that they hold the "
        "same items.",
        "Give each source an `id`, such as the prompt's field.",
    ),
)

FITNESS_CODES = (*_FINDINGS, *(entry.code for entry in CODES))
