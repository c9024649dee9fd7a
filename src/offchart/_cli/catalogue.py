"""The commands that describe a catalogue: `tail` and `trends`."""

from typing import Annotated, Literal

from typer import Argument, Option

import offchart as oc
from offchart._cli.options import Charts, Items, Json, Log, ReadingFlags, ReportPath, Running
from offchart._cli.output import ShowUsers, check_outputs, present


def tail(
    file: Annotated[
        str, Argument(metavar="FILE", help="A list of counts, an item,count table or a log.")
    ],
    reading: ReadingFlags,
    items: Items = None,
    popularity_by: Annotated[
        Literal["users", "value"] | None,
        Option(help="In a log, count an item's distinct users (the default), or sum its values."),
    ] = None,
    output: ReportPath = None,
    charts: Charts = None,
    as_json: Json = False,
) -> None:
    """Fit the long-tail model, and cut the catalogue into head, mid and tail."""
    check_outputs(output, charts)
    result = oc.tail(file, items=items, popularity_by=popularity_by, reading=reading.options())
    present(result, as_json=as_json, report=output, charts=charts)


def trends(
    log: Log,
    reading: ReadingFlags,
    running: Running,
    items: Items = None,
    periods: Annotated[
        int, Option(min=2, metavar="N", help="How many periods to cut the log into.")
    ] = 4,
    k: Annotated[
        int, Option("-k", min=1, metavar="K", help="Links for each item in a period's network.")
    ] = 20,
    output: ReportPath = None,
    charts: Charts = None,
    show_users: ShowUsers = False,
    as_json: Json = False,
) -> None:
    """Find rising items, and the users who got to them first."""
    check_outputs(output, charts)
    with running.workers():
        result = oc.trends(log, items=items, periods=periods, k=k, reading=reading.options())
    present(result, as_json=as_json, report=output, charts=charts, users=show_users)
