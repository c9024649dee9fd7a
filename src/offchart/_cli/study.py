"""`offchart study`: serve a blind listening study, and read its answers."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Option

import offchart as oc
from offchart._base.errors import check_extra
from offchart._base.words import counted
from offchart._cli.command import command
from offchart._cli.console import say
from offchart._cli.help import Page, group
from offchart._cli.options import Charts, Json, ReportPath
from offchart._cli.output import check_outputs, present
from offchart._cli.study_create import create

_WEB = "fastapi", "uvicorn", "python_multipart", "httpx", "sqlalchemy", "alembic", "psycopg"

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
    check_extra("study", *_WEB)
    from offchart._prove.study.folder import TOKEN_FILE
    from offchart._prove.study.web import app

    def ready(url: str) -> None:
        say(f"Participants: {url}")
        say(f"Organiser:    {url}admin (the token is in {folder / TOKEN_FILE})")

    app.serve(folder, host=host, port=port, database=database, ready=ready)


def results(
    source: Annotated[
        str, Argument(metavar="DIR|ANSWERS", help="A study's folder, or a table of answers.")
    ],
    margin: Annotated[
        float, Option(metavar="POINTS", help="The loss of rating that counts as no worse.")
    ] = 0.25,
    database: Database = None,
    sep: Annotated[str | None, Option(metavar="TEXT", help="The table's separator.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The table's encoding.")] = None,
    output: ReportPath = None,
    charts: Charts = None,
    as_json: Json = False,
) -> None:
    """Compare the arms: ANOVA, Tukey's test, and a verdict."""
    check_outputs(output, charts)
    result = oc.study_results(source, margin=margin, database=database, sep=sep, encoding=encoding)
    present(result, as_json=as_json, report=output, charts=charts)


def export(
    folder: Folder,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="The table to write.")],
    database: Database = None,
) -> None:
    """Write the pseudonymous answers."""
    from offchart._prove.study.api import export_answers

    rows = export_answers(folder, output, database=database)
    say(f"Wrote {counted(rows, 'answer')} to {output}")


def demo(
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="Keep the study in this folder.")
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = 8000,
) -> None:
    """Make and serve a small study of synthesised tunes."""
    check_extra("study", *_WEB, "av", "pyloudnorm", "PIL")
    from offchart._prove.study.demo import create_demo
    from offchart._prove.study.folder import read_token
    from offchart._prove.study.web import app

    def ready(url: str) -> None:
        say(f"Take part at {url} and stop with Ctrl-C.")
        say(f"See the results at {url}admin#{read_token(folder)}")

    with TemporaryDirectory() as scratch:
        folder = output or Path(scratch, "study")
        say("Synthesising tunes...")
        create_demo(folder)
        app.serve(folder, host=host, port=port, database=None, ready=ready)


study = group(help="Ask listeners, blind, whether the novel picks are good.")
for each in (create, serve, results, export, demo):
    study.command(cls=Page)(command(each))
