"""A reproduction in words: for the terminal, and for the statement that is signed."""

from collections.abc import Iterator

from mjgd.analysis.reproduce.result import Reproduction
from mjgd.render.blocks import Block, Items, Paragraph
from mjgd.render.text.checklists import checklist, fitness_advice, waivers


def summary(replay: Reproduction) -> str:
    files = f"{replay.files:,} source file{'s' * (replay.files != 1)}"
    if not replay.differences:
        rows = f", and all {replay.rows:,} released rows," if replay.rows else ""
        return f"all {replay.values:,} counts and digests{rows} came out the same from {files}"
    total = len(replay.differences) + replay.differences_not_shown
    return f"{total:,} difference{'s' * (total != 1)}" + (f" from {files}" if replay.values else "")


def reason(replay: Reproduction) -> str:
    """It is published, so it names places in the packet, and nothing on the reproducer's side."""
    places = ", ".join(dict.fromkeys(found.pointer for found in replay.differences[:5]))
    skipped = f" Not compared: {'; '.join(replay.not_compared)}." if replay.not_compared else ""
    found = summary(replay) + (f", at {places}" if places else waivers(replay.fitness))
    return f"Replayed with mjgd: {found}.{skipped}"


def reproduction_blocks(replay: Reproduction) -> Iterator[Block]:
    if replay.reproduced:
        yield Items(
            [summary(replay)], f"{replay.path}: reproduced{waivers(replay.fitness)}", "good"
        )
    elif replay.differences:
        yield Items([summary(replay)], f"{replay.path}: not reproduced", "bad")
    else:
        yield Items([summary(replay), "Nothing is signed."], f"{replay.path}: not confirmed", "bad")
    if checks := [*replay.untested, *replay.fitness]:
        yield checklist(checks)
    yield from fitness_advice(replay.fitness)
    yield from (Items([found.message], found.pointer) for found in replay.differences)
    if replay.differences_not_shown:
        yield Paragraph(f"and {replay.differences_not_shown:,} more")
    closing = [f"Not compared: {what}." for what in replay.not_compared]
    findings = replay.validation.findings
    if held := dict.fromkeys(found.code for found in findings if found.severity == "hold"):
        closing.append(f"The packet is on hold, whatever the replay: {', '.join(held)}.")
    if replay.statement:
        outcome = "confirmed" if replay.reproduced else "disputed"
        closing.append(f"Signed as {outcome}, in {replay.statement}")
    yield Items(closing)
