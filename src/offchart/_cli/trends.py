"""The `trends` command."""

from typing import Annotated

from typer import Option

import offchart as oc
from offchart._cli.options import Charts, Items, Json, Log, Reading, ReportPath, Running
from offchart._cli.output import ShowUsers, check_outputs, present


def trends(
    log: Log,
    reading: Reading,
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
