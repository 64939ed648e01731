"""Small made-up evaluations as recipes and packets. A row of decisions is a word such as `10?`."""

import json

import mjgd

GUARDS = "abcdefghijklmnopqrstuvwxyz"
_VERDICTS = {"1": "flag", "0": "clear", "?": "timeout"}


def recipe(folder, rows, *, guards=None, declared="", source='id = "id"', ids=None):
    """`rows` are (label, stratum, decisions), with a fourth entry that is true to withhold it."""
    folder.mkdir(parents=True)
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
    mjgd.build(path, output=folder / "packet", release=release, **kept)
    return folder / "packet"


def harmful(*decisions):
    return [("harmful", "", cells) for cells in decisions]


def ends(count):
    return count.low, count.high
