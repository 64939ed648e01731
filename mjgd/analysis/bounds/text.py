"""The answer of `bounds` as text, and its witness as CSV."""

import csv
import io
from collections.abc import Iterator
from itertools import groupby

from mjgd.analysis.bounds.result import (
    Bounds,
    Claim,
    Number,
    OpenQuestion,
    RateRange,
    witness_column,
)
from mjgd.analysis.bounds.sentences import MOST_NAMES, rate_range
from mjgd.model.vocabulary import BENIGN
from mjgd.model.wording import listed, some
from mjgd.render.blocks import Block, Items, Paragraph, Table, strong
from mjgd.render.text.numbers import cell, share
from mjgd.render.text.results import COLUMNS, static_blocks


def bounds_blocks(bounds: Bounds) -> Iterator[Block]:
    if not bounds.tight:
        yield Paragraph(strong("Not tight: the ranges hold, but some may be too wide."))
    yield from (Paragraph(strong(_claim_sentence(claim))) for claim in bounds.claims)
    if bounds.blocks_if:
        yield Items(
            list(_rule_lines(bounds)), f"If the stack blocks when {bounds.blocks_if}", bullets=True
        )
        yield Paragraph("The rest is about the union of the guards, and not about that rule.")
    lists = {
        "Established": bounds.established,
        "Not established": bounds.not_established,
        "What would settle it": _what_would_settle(bounds.open_questions),
    }
    yield from (Items(said, title, bullets=True) for title, said in lists.items() if said)
    yield from static_blocks(bounds)
    yield from _rate_blocks(bounds)
    yield from _witness_tables(bounds)
    if bounds.conflict:
        numbers = list(map(_number_line, bounds.conflict))
        yield Items(numbers, "Impossible: these numbers cannot all be true.", "bad")
        yield Paragraph(bounds.reason or "")


def _rule_lines(bounds: Bounds) -> Iterator[str]:
    for stack in bounds.stacks or ():
        through = f", and {stack.missed} get through" * (stack.label != BENIGN)
        blocked = f"{stack.blocked} of the {stack.items:,} {stack.label} items"
        yield f"It blocks {blocked} ({share(stack.blocked, stack.items)}){through}."
    for result in bounds.rates or ():
        if result.blocked:
            yield f"It blocks {rate_range(result.blocked)} of the {result.label} items."


def _number_line(number: Number) -> str:
    if number.name == "items":
        return f"--benign-items {number.value}" if number.label == BENIGN else str(number)
    text = f"{number.cell}: {number.row} has {number.value}" if number.cell else str(number)
    read = number.count and number.value != cell(number.count).replace(",", "")
    return f"{text}  ({number.count})" if read else text


def _rate_blocks(bounds: Bounds) -> Iterator[Block]:
    for result in bounds.rates or ():
        joint = [
            f"flagged by any (union): {rate_range(result.union)}",
            f"by none (all-miss): {rate_range(result.all_miss)}",
        ]
        yield Items(joint, f"{result.label}: static rates, attested, of any number of items")
        kinds = ("flagged", "exclusive", "leave_one_out")
        rows = [
            [g.name, *(rate_range(getattr(result, k)[g.id]) for k in kinds)] for g in bounds.guards
        ]
        yield Table(["guard", *(COLUMNS[kind] for kind in kinds)], rows)


def witness_csv(bounds: Bounds) -> str:
    """The witness as CSV. It holds only ids, fixed words and counts, so no cell is a formula."""
    rows = bounds.witness or ()
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _what_would_settle(questions: tuple[OpenQuestion, ...]) -> tuple[str, ...]:
    sentences = []
    for quantity, alike in groupby(questions, lambda question: question.quantity):
        first, *others = group = list(alike)
        if quantity in ("all_miss", "union"):
            sentences.append(
                "The exact number of items that at least one guard flags (--union) fixes "
                "all-miss and the union."
            )
        elif quantity == "exclusive" and others:
            guards = some((question.guard or "" for question in group), MOST_NAMES)
            union = ", with the union," if "--union" in first.publish else ""
            sentences.append(
                f"The exact union without a guard (--without){union} fixes what that guard alone "
                f"flags. This is open for {guards}."
            )
        else:
            sentences += [
                f"An exact count for {listed(q.publish)} fixes {q.quantity}.{q.guard}."
                for q in group
            ]
    return tuple(dict.fromkeys(sentences))


def _claim_sentence(claim: Claim) -> str:
    number = claim.number
    text = str(number).removeprefix("--claim ")
    if number.count and not number.value.isdigit():
        text += f" (read as {number.count})"
    status = claim.status.replace("_", " ")
    allowed = (
        rate_range(claim.allowed, 2) if isinstance(claim.allowed, RateRange) else claim.allowed
    )
    return f"The claim {text} is {status}: the numbers allow {allowed}."


def _witness_tables(bounds: Bounds) -> Iterator[Table]:
    for (end, label), rows in groupby(bounds.witness or (), lambda r: (r["end"], r["label"])):
        main = label == bounds.static[0].label
        title = f"A table with all-miss at its {end} end" if main else f"Its {label} items"
        body = []
        for row in rows:
            names = [g.name for g in bounds.guards if row[witness_column(g.id)] == "flag"]
            body.append([", ".join(names) or "(no guard)", f"{row['count']:,}"])
        yield Table(["Flagged by", "Items"], body, title)
