"""The `network` command."""

from dataclasses import replace
from typing import Annotated, Literal

from typer import Argument, Option

import offchart as oc
from offchart._base.errors import share_of
from offchart._cli.config import log_columns
from offchart._cli.console import say
from offchart._cli.options import (
    Charts,
    DefaultReportPath,
    Items,
    Json,
    ReadingFlags,
    Running,
    Seed,
    Test,
    named_file,
)
from offchart._cli.output import (
    Baseline,
    Require,
    ShowUsers,
    check_network_output,
    check_outputs,
    exit_if_failed,
    is_graphml,
    present,
    report_path,
)


def network(
    edges: Annotated[
        list[str], Argument(metavar="[NAME=]EDGES", help="Edge lists, to stand side by side.")
    ],
    reading: ReadingFlags,
    running: Running,
    source_col: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of EDGES that links start from.")
    ] = None,
    target_col: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of EDGES that links lead to.")
    ] = None,
    popularity: Annotated[
        str | None,
        Option(metavar="FILE", help="A log or an item,count table. With --test, the training log."),
    ] = None,
    test: Test = None,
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
    require: Require = None,
    baseline: Baseline = None,
    seed: Seed = 0,
    output: DefaultReportPath = None,
    charts: Charts = None,
    show_users: ShowUsers = False,
    as_json: Json = False,
) -> None:
    """Audit a "similar items" network: can a listener get from a hit to the tail?"""
    from offchart._network.result import check_one_network

    chance = share_of("--probability", probability)
    graphml = output if output and is_graphml(output) else None
    report = None if graphml else report_path(output, as_json=as_json)
    if graphml:
        check_network_output(graphml)
        check_one_network(graphml, len(edges))
    check_outputs(report, charts)
    of_edges = replace(reading.options("network"), source_col=source_col, target_col=target_col)
    if of_edges.sep == log_columns().get("sep"):  # The job file's separator is the log's.
        of_edges = replace(of_edges, sep=None)
    with running.workers():
        result = oc.network(
            [named_file(each) for each in edges],
            popularity=popularity,
            test=test,
            items=items,
            of=of,
            k=k,
            popularity_by=popularity_by,
            probability=chance,
            exact=exact,
            require=require or (),
            baseline=baseline,
            seed=seed,
            reading=replace(reading.options(), network=of_edges),
        )
    if graphml:
        result.write(graphml)
    present(result, as_json=as_json, report=report, charts=charts, users=show_users)
    if graphml:
        say(f"Wrote {graphml}")
    exit_if_failed(result.requirements)
