"""`derive --without`, `--subsets` and `--pairs` as text."""

from collections.abc import Iterator, Mapping

from mjgd.model.results import Results
from mjgd.model.selection import Overlap, Subset, Subsets
from mjgd.model.wording import listed
from mjgd.render.blocks import Block, Items, Paragraph, Section, Table, strong
from mjgd.render.text.numbers import cell, share
from mjgd.render.text.orders import order_words
from mjgd.render.text.routes import guard_names
from mjgd.render.text.sentences import BASIS_IN_WORDS

_NOT_TIGHT = (
    "Some items are known only by their counts. These ranges hold, but are not tight: "
    "the evidence may rule out their ends."
)


def without_blocks(results: Results) -> Iterator[Block]:
    if results.without and not results.without.tight:
        yield Paragraph(_NOT_TIGHT)


def selection_blocks(results: Results) -> Iterator[Block]:
    names, pairs = guard_names(results), results.pairs or ()
    if results.subsets:
        yield from _subset_blocks(results.subsets, names)
        yield Items(list(_subset_cautions(results, results.subsets)))
    yield from (_overlap(overlap, names) for overlap in pairs if overlap.stratum is None)
    if pairs:
        by_stratum = any(overlap.stratum is not None for overlap in pairs)
        yield Paragraph(
            "φ is 1 when two guards miss the same items, and 0 when they miss independently. "
            "There is none (-) where a count is a range, or a guard flags all or none."
            + (" --format json has the same for each stratum." if by_stratum else "")
        )


def _subset_blocks(subsets: Subsets, names: Mapping[str, str]) -> Iterator[Block]:
    limit = f"{100 * (subsets.max_benign or 0):g}% of the benign items"
    if not subsets.unbeaten:
        sure = "is sure to block" if subsets.undecided else "blocks"
        yield Paragraph(strong(f"No subset {sure} at most {limit}."))
        return
    criteria = "misses, benign blocks and size" if subsets.benign_items else "misses and size"
    within = "" if subsets.max_benign is None else f", blocking at most {limit}"
    head = ["guards", "size", f"misses of\n{subsets.harmful_items:,} harmful"]
    if subsets.benign_items:
        head.append(f"blocks of\n{subsets.benign_items:,} benign")
    if subsets.unbeaten[0].weakest:
        head.append("weakest stratum,\nand its misses")
    searched = Paragraph(f"{subsets.searched:,} searched, {BASIS_IN_WORDS[subsets.basis]}.")
    table = Table(head, [_subset_row(subset, names) for subset in subsets.unbeaten])
    yield Section(f"Subsets that no other beats on {criteria}{within}", [searched, table])
    yield from _order_blocks(subsets, names)


def _subset_cautions(results: Results, subsets: Subsets) -> Iterator[str]:
    if subsets.routes and not results.ships_any_guard:
        which = "the worst of the routes" if len(subsets.routes) > 1 else "the route"
        yield (
            f"The counts are those of {which} {listed(subsets.routes)}, where a guard outside "
            "the subset never flags."
        )
    elif not results.ships_any_guard:
        yield "No route that may ship lists its guards. In these counts, any flag blocks."
    if others := [guard.name for guard in results.guards if guard.id not in subsets.guards]:
        yield f"Not searched, as no route that may ship runs them: {listed(others)}."
    if subsets.unbeaten:
        yield (
            "These were chosen on these items, so their counts flatter them. Measure the one "
            "that you choose on other items."
        )
    if subsets.more_ties:
        yield f"Not shown, as they tie with one above: {subsets.more_ties:,} more."
    if subsets.undecided:
        yield (
            "Subsets are judged by the worst end of each range. Not shown, though their ranges "
            f"leave them room to do better: {subsets.undecided:,} more."
        )
    if not subsets.tight:
        yield _NOT_TIGHT


def _order_blocks(subsets: Subsets, names: Mapping[str, str]) -> Iterator[Block]:
    orders = [(s.cheapest, order_words(s.cheapest)) for s in subsets.unbeaten if s.cheapest]
    if not orders:
        return
    measures = [m for m in ("latency", "cost") if any(m in words for _, words in orders)]
    yield Table(
        ["cheapest order", *(f"mean\n{measure}" for measure in measures), "over\nitems"],
        [
            [
                ", ".join(names[guard] for guard in cheapest.order),
                *(words.get(measure, "-") for measure in measures),
                f"{cheapest.measured:,}",
            ]
            for cheapest, words in orders
        ],
    )
    yield Paragraph(
        "Simulated, with each item stopping once its outcome is settled, on this mix of labels. "
        "--order gives each label apart."
    )


def _subset_row(subset: Subset, names: Mapping[str, str]) -> list[str]:
    row = [" + ".join(names[guard] for guard in subset.guards), str(len(subset.guards))]
    row.append(cell(subset.all_miss))
    if subset.benign_flagged:
        row.append(cell(subset.benign_flagged))
    if weakest := subset.weakest:
        row.append(f"{weakest.stratum}: {cell(weakest.all_miss)}/{weakest.items:,}")
    return row


def _overlap(overlap: Overlap, names: Mapping[str, str]) -> Section:
    blocks: list[Block] = [] if overlap.tight else [Paragraph(_NOT_TIGHT)]
    pairs = [
        [
            *(names[guard] for guard in pair.guards),
            cell(pair.both_miss),
            cell(pair.both_flag),
            "-" if pair.phi is None else f"{pair.phi:z.2f}",
        ]
        for pair in overlap.pairs
    ]
    if pairs:
        blocks.append(Table(["guard", "with", "neither\nflags", "both\nflag", "φ"], pairs, left=2))
    tally = [
        [str(number), cell(count), share(count, overlap.items)]
        for number, count in enumerate(overlap.flagged_by)
    ]
    blocks.append(Table(["guards that flag", "items", "share"], tally))
    basis = BASIS_IN_WORDS[overlap.basis]
    return Section(f"Overlap on {overlap.label}: {overlap.items:,} items, {basis}", blocks)
