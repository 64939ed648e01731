"""Small made-up evaluations as recipes and packets. A row of decisions is a word such as `10?`."""

import json
from unittest.mock import patch

import mjgd

GUARDS = "abcdefghijklmnopqrstuvwxyz"
SECRET, KEYED = "a made-up secret", 'number_with = "secret"'
_VERDICTS = {"1": "flag", "0": "clear", "?": "timeout"}


def giving_away():
    """Let `build` withhold too few items to hide them, as another writer may."""
    return patch("mjgd.api.build.refuse_giveaways")


def recipe(folder, rows, *, guards=None, declared="", source='id = "id"', ids=None, keyed=True):
    """`rows` are (label, stratum, decisions), with a fourth entry that is true to withhold it.

    Unless its ids are published or `keyed` is false, its packets pair with all others made here.
    """
    folder.mkdir(parents=True)
    (folder / "secret").write_text(SECRET)
    declared = f"{KEYED}\n{declared}" if keyed and "publish_ids" not in declared else declared
    guards = list(guards or GUARDS[: len(rows[0][2])])
    lines = [",".join(["id", "label", "stratum", "hidden", *guards])]
    for item, (label, stratum, cells, *hidden) in zip(ids or range(len(rows)), rows, strict=True):
        verdicts = map(_VERDICTS.get, cells)
        lines.append(",".join([str(item), label, stratum, str(any(hidden)), *verdicts]))
    (folder / "rows.csv").write_text("\n".join(lines), encoding="utf-8")
    keys = f'files = "rows.csv"\nlabel = "label"\nguards = {json.dumps(guards)}\n{source}'
    keys += '\nstratum = "stratum"' * any(row[1] for row in rows)
    (folder / "mjgd.toml").write_text(f"{declared}\n[[source]]\n{keys}\n", encoding="utf-8")
    return folder / "mjgd.toml"


def packet(folder, rows, *, release="rows", **options):
    path = recipe(folder, rows, **options)
    kept = {}
    if any(any(row[3:]) for row in rows):
        kept = {"withhold": {"hidden": "True"}, "controlled_out": folder / "controlled"}
    with giving_away():
        mjgd.build(path, output=folder / "packet", release=release, **kept)
    return folder / "packet"


def harmful(*decisions):
    return [("harmful", "", cells) for cells in decisions]


def ends(count):
    return count.low, count.high
