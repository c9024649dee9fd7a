"""The `tail` command."""

from typing import Annotated, Literal

from typer import Argument, Option

import offchart as oc
from offchart._cli.options import Charts, Items, Json, Reading, ReportPath
from offchart._cli.output import check_outputs, present


def tail(
    file: Annotated[
        str, Argument(metavar="FILE", help="A list of counts, an item,count table or a log.")
    ],
    reading: Reading,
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
