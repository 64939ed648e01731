"""What each guard adds, label by label: its counts, and the patterns behind them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mjgd.derivation.study import Study
from mjgd.model.results import StaticResult
from mjgd.model.vocabulary import BENIGN
from mjgd.render.blocks import Bar, Block, Paragraph, Section, code
from mjgd.render.report.canvas import BLUE, RUST
from mjgd.render.report.inline_svg import Drawings
from mjgd.render.report.upset import Patterns, patterns_by_label, upset
from mjgd.render.text.results import guard_table, union_caution

# Limits that keep the page fast in a browser. The CSV has every stratum.
_MOST_PLOTS = 6
_MOST_STRATUM_ROWS = 2000
_ABOUT_COUNTS = (
    "“Union without it” is the leave-one-out count. “Adds in this order” is the ordered residual, "
    "the dark part of each bar: it follows the declared order, and is no ranking."
)
_ABOUT_RANGES = " An outline spans a count that is known only as a range."


def addition_blocks(study: Study, drawings: Drawings) -> Iterator[Block]:
    """A section for each label."""
    results, label_patterns = study.results, patterns_by_label(study)
    names = [guard.name for guard in results.guards]
    by_label: dict[str, list[StaticResult]] = {}
    for result in results.static:
        by_label.setdefault(result.label, []).append(result)
    yield from union_caution(results)
    about = Paragraph(_ABOUT_COUNTS + ("" if results.exact else _ABOUT_RANGES), "quiet")
    room = _MOST_STRATUM_ROWS // max(1, len(names) * len(by_label))
    for number, (label, (total, *strata)) in enumerate(by_label.items()):
        table = guard_table(results, total)
        counts: list[Block] = [about, replace(table, title="", bars=list(_bars(total)))]
        own = label_patterns.get(label)
        patterns = list(_pattern_blocks(own, total, names, drawings, number)) if own else []
        blocks: list[Block] = [
            Section("Each guard's counts, in the declared order", counts),
            *([Section("The commonest flag patterns", patterns)] if patterns else []),
        ]
        tables: list[Block] = [guard_table(results, stratum) for stratum in strata[:room]]
        if left_out := len(strata[room:]):
            words = f"Strata not shown here: {left_out:,}. ", code("--format csv"), " has them all."
            tables.append(Paragraph(words, "absent"))
        if tables:
            blocks.append(Section("Each guard's counts, stratum by stratum", tables, folded=True))
        yield Section(table.title, blocks, role="benign" if label == BENIGN else "", folded=True)


def _bars(total: StaticResult) -> Iterator[Bar]:
    earlier = 0
    for union in total.prefix_union.values():
        yield Bar(*(100 * count / total.items for count in (earlier, union.low, union.high)))
        earlier = union.low


def _pattern_blocks(
    patterns: Patterns,
    total: StaticResult,
    names: Sequence[str],
    drawings: Drawings,
    earlier_labels: int,
) -> Iterator[Block]:
    if earlier_labels >= _MOST_PLOTS:
        why = f"Not drawn: patterns are plotted for the first {_MOST_PLOTS} labels."
        yield Paragraph(why, "absent")
    else:
        if withheld := total.items - patterns.items:
            yield Paragraph(
                f"Only the {patterns.items:,} released items are drawn. The other "
                f"{withheld:,} are withheld, and their patterns may differ.",
                "absent",
            )
        colour = RUST if total.label == BENIGN else BLUE
        yield drawings.block(
            "An UpSet plot of the commonest flag patterns",
            lambda width: upset(patterns, names, width, colour),
            role="upset",
        )
