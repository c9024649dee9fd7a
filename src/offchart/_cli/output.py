"""How a command hands over its result: notes, a summary or JSON, a report, and the exit status."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

import offchart as oc
from offchart._base.errors import InputError
from offchart._base.files import will_write
from offchart._base.words import counted
from offchart._cli.console import fail, say, show_notes

if TYPE_CHECKING:
    from offchart._data.records import Record
    from offchart._report.result import Result

ShowUsers = Annotated[
    bool, Option("--show-users/--no-users", help="Let the report and the JSON hold users' ids.")
]


def report_path(output: Path | None, *, as_json: bool) -> Path | None:
    """Return where a command that reports by default writes: with --json, only where asked."""
    return output if output or as_json else Path("report.html")


def check_outputs(report: Path | None, charts: Path | None = None) -> None:
    """Refuse paths that `present` could not write to. Call it before long work."""
    from offchart._data.tables.writing import check_file, check_folder, extension
    from offchart._report.tables import TYPESET_SUFFIXES

    if charts:
        check_folder(charts)
        will_write(*charts.glob("*.svg"), *charts.glob("*.png"))
    if not report:
        return
    if not (_is_page(report) or extension(report) or report.suffix.lower() in TYPESET_SUFFIXES):
        raise InputError(
            f"Cannot write {report}. Name a file that ends in .html for the report, .json for all "
            "results, or .csv, .tsv, .parquet, .jsonl, .xlsx, .md or .tex for the main table."
        )
    check_file(report)


def present(
    result: "Result",
    *,
    as_json: bool,
    report: Path | None = None,
    charts: Path | None = None,
    users: bool = False,
) -> None:
    """Show a result, and write it to `report` in the format of that file's extension."""
    from offchart._report.first_screen import first_screen
    from offchart._report.terminal import print_summary

    result = result if users else result.without_users()
    # Files come first, since a reader such as `head` may close stdout and so end the program.
    if report and _is_page(report):
        oc.report(result, users=users).write(report)
    elif report and users and report.suffix.lower() == ".json":
        result.write(report, users=True)
    elif report:
        result.write(report)
    files = oc.report(result, users=users).write_charts(charts) if charts else []
    show_notes(result.notes)
    if as_json:
        print_json(result)
    else:
        print_summary(first_screen(result))
    sys.stdout.flush()
    if report:
        announce(f"Wrote {report}", as_json=as_json)
    if charts:
        announce(f"Wrote {counted(len(files), 'chart file')} to {charts}", as_json=as_json)


def print_json(record: "Record") -> None:
    """Print JSON in UTF-8, whatever the terminal's encoding."""
    sys.stdout.buffer.write(record.model_dump_json(indent=2).encode() + b"\n")


def is_graphml(path: Path) -> bool:
    """Return whether a path names a GraphML file."""
    return path.suffix.lower() == ".graphml"


def check_network_output(path: Path) -> None:
    """Refuse a path that a network could not be written to."""
    from offchart._data.tables.writing import check_file, check_output

    if is_graphml(path):
        check_file(path)
    else:
        check_output(path)


def announce(message: str, *, as_json: bool) -> None:
    """Say what was written: on stdout, unless that is kept for JSON."""
    from offchart._report.terminal import print_line

    (say if as_json else print_line)(message)


def _is_page(path: Path) -> bool:
    from offchart._report.api import HTML_SUFFIXES

    return path.suffix.lower() in HTML_SUFFIXES


if TYPE_CHECKING:
    from offchart._evaluate.gates import Requirement

Require = Annotated[
    list[str] | None,
    Option(
        metavar="RULE",
        help="Exit with 1 unless, say, 'evenness>=0.1' or 'evenness>=baseline-5%'. "
        "Repeat it for more.",
    ),
]
Baseline = Annotated[
    str | None, Option(metavar="FILE", help="An earlier result of this command, as JSON.")
]


def exit_if_failed(requirements: "Sequence[Requirement]") -> None:
    """Say why each failed requirement failed, and then exit with 1."""
    from offchart._report.gates import failure

    failed = [each for each in requirements if not each.met]
    for each in failed:
        fail(failure(each))
    if failed:
        raise Exit(1)
