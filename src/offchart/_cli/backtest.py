"""`offchart backtest`."""

from typing import Annotated, Literal

from typer import Option

import offchart as oc
from offchart._base.errors import InputError, share_of
from offchart._cli import options
from offchart._cli.output import check_outputs, present, report_path


def backtest(
    log: options.Log,
    reading: options.Reading,
    running: options.Running,
    model: options.Model = None,
    recs: Annotated[
        list[str] | None,
        Option(metavar="DATE=FILE", help="An export from the rows before DATE. Give two or more."),
    ] = None,
    every: Annotated[Literal["week", "month"], Option(help="The length of a period.")] = "month",
    folds: Annotated[int, Option(metavar="N", help="The most dates to serve at.")] = 12,
    max_loss: Annotated[str, Option(metavar="SHARE", help="The budget, as in tune.")] = "2%",
    confidence: Annotated[str, Option(metavar="SHARE", help="How sure tune must be.")] = "90%",
    metric: Annotated[
        Literal["precision", "recall", "ndcg", "value"], Option(help="What the budget is in.")
    ] = "precision",
    family: Annotated[
        list[str] | None, Option(metavar="NAME", help="A fix to try. Default: all. Repeatable.")
    ] = None,
    live: Annotated[bool, Option("--live", help="Serve live, counting exposure.")] = False,
    n: options.Length = 10,
    repeats: options.Repeats = False,
    seed: options.Seed = 0,
    output: options.DefaultReportPath = None,
    charts: options.Charts = None,
    as_json: options.Json = False,
) -> None:
    """Tune on the past at each of several dates, and see whether the budget held afterwards."""
    budget = share_of("--max-loss", max_loss)
    certainty = share_of("--confidence", confidence)
    report = report_path(output, as_json=as_json)
    check_outputs(report, charts)
    with running.workers():
        result = oc.backtest(
            log,
            model,
            recs=[_dated_export(text, reading) for text in recs] if recs else None,
            every=every,
            folds=folds,
            max_loss=budget,
            confidence=certainty,
            metric=metric,
            families=family,
            live=live,
            n=n,
            repeats=repeats,
            seed=seed,
            reading=reading.options(),
        )
    present(result, as_json=as_json, report=report, charts=charts)


def _dated_export(text: str, reading: options.Reading) -> "tuple[str, oc.Scorer]":
    date, _, file = text.partition("=")
    if not date or not file:
        raise InputError(f'--recs is "{text}". Give DATE=FILE, as in 2024-03-01=march.csv.')
    return date, reading.scorer(file)
