"""The `network` command."""

from dataclasses import asdict
from typing import Annotated, Literal

from typer import Argument, Option

import offchart as oc
from offchart._base.errors import InputError
from offchart._cli.console import say
from offchart._cli.options import (
    Charts,
    DefaultReportPath,
    Items,
    Json,
    Reading,
    Running,
    Seed,
    named_file,
    share_of,
)
from offchart._cli.output import check_outputs, is_graphml, present, report_path


def network(
    edges: Annotated[
        list[str], Argument(metavar="[NAME=]EDGES", help="Edge lists, to stand side by side.")
    ],
    reading: Reading,
    running: Running,
    popularity: Annotated[
        str | None,
        Option(metavar="FILE", help="A log or an item,count table. The column flags apply to it."),
    ] = None,
    popularity_by: Annotated[
        Literal["users", "value"] | None,
        Option(help="In a log, count an item's distinct users (the default), or sum its values."),
    ] = None,
    items: Items = None,
    of: Annotated[Literal["items", "users"], Option(help="What the nodes are.")] = "items",
    k: Annotated[
        int | None, Option("-k", min=1, metavar="K", help="Keep each node's first K links.")
    ] = None,
    probability: Annotated[
        str, Option(metavar="SHARE", help="Count the clicks to this chance of being in the tail.")
    ] = "40%",
    exact: Annotated[bool, Option("--exact", help="Never sample the paths.")] = False,
    seed: Seed = 0,
    output: DefaultReportPath = None,
    charts: Charts = None,
    as_json: Json = False,
) -> None:
    """Audit a "similar items" network: can a listener get from a hit to the tail?"""
    from offchart._measure.network.api import read_inputs
    from offchart._tables.writing import check_folder

    chance = share_of("--probability", probability)
    graphml = output if output and is_graphml(output) else None
    report = None if graphml else report_path(output, as_json=as_json)
    if graphml:
        check_folder(graphml.parent)
        if len(edges) > 1:
            raise InputError(f"{graphml} can hold one network, and {len(edges)} were given.")
    check_outputs(report, charts)
    with running.workers():
        graphs = [
            (name, oc.read_network(file, sep=reading.sep, encoding=reading.encoding))
            for name, file in map(named_file, edges)
        ]
        inputs = read_inputs(
            graphs,
            popularity,
            items,
            of=of,
            k=k,
            popularity_by=popularity_by,
            **asdict(reading),
        )
        result = inputs.audit(probability=chance, exact=exact, seed=seed)
    if graphml:
        inputs.write_graphml(graphml)
    present(result, as_json=as_json, report=report, charts=charts)
    if graphml:
        say(f"Wrote {graphml}")
