"""`mjgd.report`."""

import json
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from mjgd.api.inputs import PacketOptions, PathLike, as_list, request_of, with_named_options
from mjgd.api.load import Loaded, require_verdict
from mjgd.api.origin import Given, origin_of
from mjgd.api.outputs import check_output
from mjgd.api.paths import as_path
from mjgd.api.statistics import with_statistics
from mjgd.api.summary import summarised, with_details, with_summary
from mjgd.checks.request import Request
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.study import NOTES_LEFT_OUT, Examined, Study
from mjgd.derivation.summary.traffic import items_a_day, with_traffic
from mjgd.model.activity import activity
from mjgd.model.decisions.summary import PolicyOutcome
from mjgd.model.errors import InputError
from mjgd.model.findings import DISCLOSURE_FILE, Validation
from mjgd.model.names import did_you_mean, require_known
from mjgd.model.results import PRIVATE, Record, Results, plain
from mjgd.packet.atomic import write_file
from mjgd.packet.files import belongs
from mjgd.render.report.formats import FIGURES, FORMATS, GENERATOR, Format, Layout, format_of
from mjgd.render.report.subject import Subject

if TYPE_CHECKING:
    from mjgd.api.gate import Gatekeeper

_BYTES_SNIFFED = 2**16
_FROM_KEPT_ROWS = "A report made from controlled or sealed rows can tell more than the packet does."

# What a report calls the files that it was made from.
_PACKET = "PACKET"
_STAND_INS = {
    "policy": "policy.toml",
    "key": "PUBLISHER.pub",
    "reviewer_key": "REVIEWER.pub",
    "identity": "IDENTITY",
    "controlled": "CONTROLLED",
}


@dataclass(frozen=True)
class Report(Record):
    """A page, figure or table, and what it was made from."""

    path: str | None  # None if nothing was written
    format: Format
    validation: Validation | None  # None for a recipe
    results: Results | None  # None for an invalid packet
    notes: tuple[str, ...]
    content: bytes = field(metadata=PRIVATE, repr=False)  # text is in UTF-8


@with_named_options
@activity("reporting")
def report(
    packet: Given,
    *,
    output: PathLike | None = None,
    format: Format | None = None,
    force: bool = False,
    policy: PathLike | None = None,
    traffic: int | str | None = None,
    width: Literal["page", "column"] = "page",
    panels: str | Sequence[str] = (),
    header: bool = True,
    **options: Unpack[PacketOptions],
) -> Report:
    """Make a page, a figure or a table of one packet, and write it if `output` is given.

    `format` is `html`, `svg`, `png`, `pdf`, `markdown`, `latex`, `bibtex`, `csv` or `json`. By
    default it follows the suffix of `output`, and is `html` without one. An earlier page or figure
    is replaced; any other file only with `force`. `policy` adds how the packet stands against the
    reader's rules, as `gate` decides it. The other options are those of `validate`.

    `traffic`, as `100000/day`, turns the benign burden into false alarms a day. A figure is a
    `page` or a `column` wide and has the `panels` that are named. Without `header` it has no
    title, summary or note.

    `packet` may also be what `build` or `derive` returned. A recipe, files and frames give the
    same counts and no verdict. An invalid packet gives its findings and no results. A wrong call,
    or a packet that cannot be checked, raises InputError.
    """
    origin, target = origin_of(packet), None if output is None else as_path(output, "output")
    source = origin.path
    chosen = _format(format, target)
    layout, a_day = (
        _layout(chosen, width, panels, header),
        None if traffic is None else items_a_day(traffic),
    )
    if a_day and chosen in ("latex", "bibtex", "csv"):
        problem = f"this is shown in the summary, and {chosen} has none"
        raise InputError(problem, place="--traffic", fix="Leave it out, or write the page.")
    if target:
        counted = origin.study.files if origin.study else ()
        _check_target(target, source, [policy, counted, *options.values()], force)
    keeper = None
    if policy is not None:
        from mjgd.api.gate import Gatekeeper

        keeper = Gatekeeper(policy, **options)
    request = keeper.request if keeper else request_of(**options)
    loaded = origin.load(request.without_key_names())
    require_verdict(loaded)
    if source and loaded.study and loaded.validation is None:  # a recipe's notes are its warnings
        loaded = replace(loaded, study=with_statistics(loaded.study, {}))
    earlier = origin.study and origin.study.results.summary
    loaded = summarised(loaded, request.as_of, declared=earlier.declared if earlier else True)
    if keeper and loaded.study:
        loaded = _with_policy(loaded, keeper)
    if a_day and loaded.study and (summary := loaded.study.results.summary):
        loaded = with_summary(loaded, with_traffic(summary, a_day))
    validation, study = loaded.validation, loaded.study and with_details(Deployed(loaded.study))
    command = None
    if source:
        words = ["mjgd", "report", "mjgd.toml" if validation is None else _PACKET]
        if validation is not None:
            words += _reader_words(request, {**options, "policy": policy})
        words += ["--traffic", f"{a_day}/day"] if a_day else []
        command = shlex.join([*words, "-o", "report.html"])
    shown = None if validation is None else replace(validation, path=_PACKET)
    subject = Subject(shown, study and _without_reading_notes(study), request.as_of, command)
    content, notes = _render(subject, chosen, layout)
    if study and (options.get("controlled") or options.get("identity")):
        notes.append(_FROM_KEPT_ROWS)
    if target:
        write_file(target, content, replace=True)
    results = study.results if study else None
    notes = [*(results.notes if results else ()), *notes]
    path = str(target) if target else None
    return Report(path, chosen, validation, results, tuple(notes), content)


def _with_policy(loaded: Loaded, keeper: "Gatekeeper") -> Loaded:
    validation = loaded.validation
    if validation is None or validation.summary is None:
        fix = "Build the packet with `mjgd build`, and give that."
        raise InputError("only a packet can be held to a policy", place="--policy", fix=fix)
    gate = keeper.judge(Examined(validation, loaded.study))
    outcome = PolicyOutcome(gate.outcome, gate.limits, gate.rules, gate.fitness)
    return with_summary(loaded, replace(validation.summary, policy=outcome))


def _format(asked: Format | None, target: Path | None) -> Format:
    if asked is not None and asked not in FORMATS:
        fix = f"{did_you_mean(asked, FORMATS)}Use one of {', '.join(FORMATS)}."
        raise InputError(f"there is no format named {asked!r}", place="--format", fix=fix)
    implied = format_of(target) if target else None
    if asked and implied and asked != implied:
        fix = "Change the suffix, or leave out --format."
        raise InputError(
            f"this name says {implied}, and --format says {asked}", place=str(target), fix=fix
        )
    if target and not (asked or implied):
        fix = "End it in .html, .svg, .png, .pdf, .md, .tex, .bib, .csv or .json, or add --format."
        raise InputError("this name does not say which format to write", place=str(target), fix=fix)
    return asked or implied or "html"


def _layout(chosen: Format, width: Any, panels: str | Sequence[str], header: bool) -> Layout:
    require_known([width], ("page", "column"), "--width")
    layout = Layout(
        width, tuple(key.strip() for keys in as_list(panels) for key in keys.split(",")), header
    )
    if layout != Layout() and chosen not in FIGURES:
        fix = "Write an .svg, .png or .pdf file."
        raise InputError("--width, --panels and --no-header are for the figure alone", fix=fix)
    return layout


def _check_target(target: Path, source: Path | None, others: list[object], force: bool) -> None:
    written, read = Path(os.path.realpath(target)), Path(os.path.realpath(source or os.devnull))
    folder = read.parent if read.name == DISCLOSURE_FILE else read
    inside = written.is_relative_to(folder) and belongs(written.relative_to(folder).as_posix())
    if written == read or inside:
        fix = "Give -o a path outside it."
        raise InputError("the report would change what it reports on", place=str(target), fix=fix)
    if target.exists() and not target.is_file():
        fix = "Give -o a file's name, such as report.html, or leave it out to print the report."
        raise InputError("this is not a regular file", place=str(target), fix=fix)
    force = force or not target.exists() or _is_earlier_report(target)
    check_output(target, [source, *others], force=force)


def _is_earlier_report(path: Path) -> bool:
    """Whether mjgd wrote this page or figure. Tables carry no mark, as people edit them."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(_BYTES_SNIFFED)
        file.seek(max(0, size - _BYTES_SNIFFED))
        metadata = file.read() if head.startswith(b"%PDF") else head[:1000]
    return GENERATOR.encode() in metadata or not size


def _reader_words(request: Request, options: Mapping[str, Any]) -> Iterator[str]:
    """The options that give the same verdict. A page is passed on, so it names no file."""
    for option, stand_in in _STAND_INS.items():
        for _ in as_list(options.get(option)):
            yield from (f"--{option.replace('_', '-')}", stand_in)
    if request.require:
        yield from ("--require", ",".join(sorted(request.require)))
    for name, value in (options.get("read_limits") or {}).items():
        yield from ("--read-limit", f"{name}={value}")
    yield from ("--as-of", str(request.as_of))


def _without_reading_notes(study: Study) -> Study:
    """They name files and quote cells, so they go only to whoever makes the report."""
    if not study.reading_notes:
        return study
    notes = (note for note in study.results.notes if note not in study.reading_notes)
    return replace(study, results=replace(study.results, notes=(NOTES_LEFT_OUT, *notes)))


def _render(subject: Subject, chosen: Format, layout: Layout) -> tuple[bytes, list[str]]:
    if chosen in FIGURES:
        from mjgd.render.report.figure_file import figure_file

        return figure_file(subject, chosen, layout)
    if chosen == "html":
        from mjgd.render.report.page import page

        text = page(subject)
    elif chosen == "csv":
        from mjgd.render.report.spreadsheet import spreadsheet

        text = spreadsheet(subject)
    elif chosen == "json":
        parts = {
            "validation": subject.validation,
            "results": subject.study and subject.study.results,
        }
        text = json.dumps(plain(parts), indent=2, allow_nan=False) + "\n"
    else:
        from mjgd.render.report.documents import bibtex_entry, latex_document, markdown_document

        writers = {"latex": latex_document, "bibtex": bibtex_entry, "markdown": markdown_document}
        text = writers[chosen](subject)
    return text.encode(), []
