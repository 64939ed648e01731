"""How a notebook shows each result: in the words of its command, or else as its fields."""

from importlib import import_module

from mjgd.model.records.record import Record, brief, stated_fields

# By the name of a result's class: the function that gives its blocks, imported when needed.
_BLOCKS = {
    "Results": ("render.text.results", "results_blocks"),
    "Validation": ("render.text.validation", "validation_blocks"),
    "Bounds": ("analysis.bounds.text", "bounds_blocks"),
    "Gate": ("analysis.gate.text", "gate_blocks"),
    "Plan": ("analysis.gate.text", "plan_blocks"),
    "Tuning": ("analysis.tune.text", "tuning_blocks"),
    "Reproduction": ("analysis.reproduce.text", "reproduction_blocks"),
    "Comparison": ("analysis.compare.text", "comparison_blocks"),
}


def as_html(record: Record) -> str:
    from mjgd.render.blocks import Table, note_items
    from mjgd.render.notebook import notebook_html
    from mjgd.render.text.validation import validation_blocks

    if (kind := type(record).__name__) in _BLOCKS:
        module, function = _BLOCKS[kind]
        blocks = getattr(import_module(f"mjgd.{module}"), function)(record)
    elif kind == "Built":
        blocks = validation_blocks(vars(record)["validation"], publisher=True)
    else:
        values = ((name, value) for name, value in stated_fields(record).items() if name != "notes")
        rows = [[name, v if isinstance(v, str) else brief(v)] for name, v in values]
        blocks = [Table(["", ""], rows, kind, left=2)]
    return notebook_html([*blocks, *note_items(getattr(record, "notes", ()))])


Record._as_html = as_html
