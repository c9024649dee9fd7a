"""`offchart simulate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import offchart as oc
from offchart._cli import options
from offchart._cli.output import check_outputs, present, report_path


def simulate(
    log: options.Log,
    model: Annotated[str, Option(metavar="SPEC", help=options.MODEL_HELP)],
    reading: options.ReadingFlags,
    fix: Annotated[
        list[str] | None,
        Option(metavar="SPEC", help="A fix, such as prices:strength=0.3. Repeat it for more."),
    ] = None,
    policy: Annotated[
        Path | None, Option(metavar="DIR", help="A policy, to serve unchanged in every round.")
    ] = None,
    items: options.Items = None,
    rounds: Annotated[int, Option(metavar="N", help="How often to retrain and serve.")] = 20,
    follow: Annotated[
        list[str] | None,
        Option(
            metavar="SHARE",
            help="The share of picks for which users turn to their list. Repeat it for more. "
            "Default: 50% and 20%.",
        ),
    ] = None,
    merit: Annotated[
        str, Option(metavar="SHARE", help="How much of an item's popularity is deserved.")
    ] = "50%",
    runs: Annotated[int, Option(metavar="N", help="How many seeds to run, for the bands.")] = 3,
    n: options.Length = 10,
    seed: options.Seed = 0,
    output: options.DefaultReportPath = None,
    charts: options.Charts = None,
    as_json: options.Json = False,
    threads: options.Threads = None,
) -> None:
    """Simulate what a recommender does to a log when it is retrained on what it recommended."""
    report = report_path(output, as_json=as_json)
    check_outputs(report, charts)
    fixes: list[oc.Fix | str] = [*(fix or ()), *([oc.read_policy(policy)] if policy else ())]
    with options.Running(threads).workers():
        result = oc.simulate(
            log,
            model,
            fixes=fixes,
            items=items,
            rounds=rounds,
            follow=follow or ("50%", "20%"),
            merit=merit,
            runs=runs,
            n=n,
            seed=seed,
            reading=reading.options(),
        )
    present(result, as_json=as_json, report=report, charts=charts)
