"""The digests of the items, where the tensors hold the source's own ids."""

from collections.abc import Iterator, Sequence

from scripts.suite.base import counts_of, released, rows_of
from scripts.suite.frame import Case, Packet, Row, sha256

_VALID = "item-sets/valid"


def digest_of(rows: Sequence[Row], *further: str) -> str:
    items = {tuple(row[key] or "" for key in ("item_id", "label", *further)) for row in rows}
    words = (word.encode() for item in sorted(items) for word in item)
    return sha256(b"".join(b"%d:%b," % (len(word), word) for word in words))


def under_digests(packet: Packet, rows: Sequence[Row]) -> Packet:
    packet = packet.set("/population/item_ids", "source").set("/population/digest", digest_of(rows))
    return packet.set("/population/static/digest", digest_of(rows, "stratum"))


def cases() -> Iterator[Case]:
    rows = rows_of()
    # The last two are in one order by code point, and in the other by UTF-16 unit.
    for row, name in zip(rows, ("z", "i1", "i10", "\u00e9", "\uff21", "\U0001d400"), strict=False):
        row["item_id"] = name
    valid = under_digests(released(rows), rows)
    tests = "The source's ids give both digests."
    yield Case(_VALID, tests, "TEN-10", valid, "valid", counts=counts_of(rows))
    wrong = valid.set("/population/digest", "0" * 64)
    numbered = wrong.set("/population/item_ids", "numbered")
    yield Case("item-sets/numbered", "Numbered ids give no digest.", "TEN-10", numbered, "valid")
    exchanged = [dict(row) for row in rows]
    exchanged[7]["stratum"], exchanged[8]["stratum"] = "image", "text"
    for name, tests, packet in (
        ("other-items", "The digest is of other items.", wrong),
        ("other-strata", "Two items exchange strata.", under_digests(released(exchanged), rows)),
    ):
        code = "population-digest-mismatch"
        yield Case(
            f"item-sets/{name}", tests, "TEN-10", packet, "invalid", code, differs_from=_VALID
        )
