"""`offchart backtest`."""

from typing import Annotated, Literal

from typer import Option

import offchart as oc
from offchart._base.errors import InputError
from offchart._cli import options
from offchart._cli.launching import Launching
from offchart._cli.output import check_outputs, present, report_path
from offchart._cli.run import JobFlags


def backtest(
    log: options.Log,
    job: JobFlags,
    launching: Launching,
    reading: options.ReadingFlags,
    running: options.Running,
    model: options.Model = None,
    recs: Annotated[
        list[str] | None,
        Option(metavar="DATE=FILE", help="An export from the rows before DATE. Give two or more."),
    ] = None,
    every: Annotated[Literal["week", "month"], Option(help="The length of a period.")] = "month",
    folds: Annotated[int, Option(metavar="N", help="The most dates to serve at.")] = 12,
    output: options.DefaultReportPath = None,
    charts: options.Charts = None,
    as_json: options.Json = False,
) -> None:
    """Replay run on past weeks or months, and see whether the budget would have held."""
    report = report_path(output, as_json=as_json)
    check_outputs(report, charts)
    with running.workers():
        result = oc.backtest(
            log,
            model,
            recs=[_dated_export(text, reading) for text in recs] if recs else None,
            every=every,
            folds=folds,
            reading=reading.options(),
            **job.keywords(),
            **launching.keywords(reading),
        )
    present(result, as_json=as_json, report=report, charts=charts)


def _dated_export(text: str, reading: options.ReadingFlags) -> "tuple[str, oc.Scorer]":
    date, _, file = text.partition("=")
    if not date or not file:
        raise InputError(f'--recs is "{text}". Give DATE=FILE, as in 2024-03-01=march.csv.')
    return date, reading.scorer(file)
