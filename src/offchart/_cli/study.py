"""`offchart study`: serve a blind study, and read its answers."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import offchart as oc
from offchart._base.files import scratch_folder
from offchart._base.words import counted
from offchart._cli.command import command
from offchart._cli.console import say
from offchart._cli.help import Page, group
from offchart._cli.options import Charts, Json, ReportPath
from offchart._cli.output import check_outputs, present
from offchart._cli.study_create import create

Folder = Annotated[Path, Argument(metavar="DIR", help="The study's folder.")]
Database = Annotated[
    str | None,
    Option(
        metavar="URL",
        envvar="OFFCHART_DATABASE",
        help="A postgresql:// URL. Default: an SQLite file in the study's folder.",
    ),
]
Host = Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")]
Port = Annotated[int, Option(min=0, max=65535, metavar="N", help="The port. 0 picks a free one.")]


def serve(
    folder: Folder, host: Host = "127.0.0.1", port: Port = 8000, database: Database = None
) -> None:
    """Serve a study to its participants, until Ctrl-C."""
    with oc.study_serve(folder, host=host, port=port, database=database) as server:
        say(f"Participants: {server.url}")
        say(f"Organiser:    {server.url}admin (the token is in {folder / 'admin-token.txt'})")
        with suppress(KeyboardInterrupt):
            server.wait()


def close(folder: Folder) -> None:
    """Admit nobody new. People can still finish and withdraw."""
    oc.study_close(folder)
    say(f"Closed {folder}. Those who have begun can still finish and withdraw.")


def reopen(folder: Folder) -> None:
    """Admit new participants to a closed study again."""
    oc.study_reopen(folder)
    say(f"{folder} is open to new participants.")


def results(
    source: Annotated[
        str, Argument(metavar="DIR|ANSWERS", help="A study's folder, or a table of answers.")
    ],
    margin: Annotated[
        float, Option(metavar="POINTS", help="The loss of rating that counts as no worse.")
    ] = 0.25,
    scale: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", help="The ends of a table's ratings. Default: 1 5."),
    ] = None,
    database: Database = None,
    sep: Annotated[str | None, Option(metavar="TEXT", help="The table's separator.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The table's encoding.")] = None,
    output: ReportPath = None,
    charts: Charts = None,
    as_json: Json = False,
) -> None:
    """Compare the arms: ANOVA, Tukey's test, and a verdict."""
    check_outputs(output, charts)
    reading = oc.Reading(sep=sep, encoding=encoding)
    result = oc.study_results(
        source, margin=margin, scale=scale, database=database, reading=reading
    )
    present(result, as_json=as_json, report=output, charts=charts)


def export(
    folder: Folder,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="The table to write.")],
    database: Database = None,
) -> None:
    """Write the pseudonymous answers."""
    rows = oc.study_export(folder, output, database=database)
    say(f"Wrote {counted(rows, 'row')} of answers to {output}")


def demo(
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="Keep the study in this folder.")
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = 8000,
) -> None:
    """Make and serve a small study of synthesised tunes."""
    with scratch_folder() as scratch:
        folder = output or scratch / "study"
        say("Synthesising tunes...")
        oc.study_demo(folder)
        with oc.study_serve(folder, host=host, port=port) as server, suppress(KeyboardInterrupt):
            say(f"Take part at {server.url} and stop with Ctrl-C.")
            say(f"See the results at {server.organiser_url}")
            server.wait()


study = group(help="Ask people, blind, whether the novel picks are good.")
for each in (create, serve, close, reopen, results, export, demo):
    study.command(cls=Page)(command(each))
