"""The `neighbors` command."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import offchart as oc
from offchart._cli.console import say
from offchart._cli.options import Items, Json, Log, ReadingFlags, Running, Seed, Test
from offchart._cli.output import (
    Baseline,
    Require,
    ShowUsers,
    check_network_output,
    check_outputs,
    exit_if_failed,
    present,
)


def neighbors(
    log: Log,
    reading: ReadingFlags,
    running: Running,
    of: Annotated[Literal["items", "users"], Option(help="What to compare.")] = "items",
    k: Annotated[int, Option("-k", min=1, metavar="K", help="Neighbours of each.")] = 20,
    inverted: Annotated[bool, Option("--inverted", help="Reverse every link.")] = False,
    fix: Annotated[
        str | None, Option(metavar="SPEC", help="Favour the tail, as in bayes:alpha=0.3.")
    ] = None,
    values: Annotated[bool, Option("--values", help="Weigh by the value column.")] = False,
    test: Test = None,
    items: Items = None,
    require: Require = None,
    baseline: Baseline = None,
    seed: Seed = 0,
    output: Annotated[
        Path | None,
        Option(
            "-o", "--output", metavar="FILE", help="Where to write the graph: a table or GraphML."
        ),
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Also write a report.")] = None,
    show_users: ShowUsers = False,
    as_json: Json = False,
) -> None:
    """Find each item's or user's nearest neighbours, and measure the bias in who is chosen."""
    from offchart._neighbors.api import as_graph_fix

    bayes = as_graph_fix(fix)
    check_outputs(report)
    if output:
        check_network_output(output)
    with running.workers():
        result = oc.audit_neighbors(
            log,
            of=of,
            k=k,
            inverted=inverted,
            fix=bayes,
            values=values,
            test=test,
            items=items,
            require=require or (),
            baseline=baseline,
            seed=seed,
            reading=reading.options(),
        )
        # A graph that fails a rule must not replace the one that is being served.
        if output and all(each.met for each in result.requirements):
            result.graph.write(output)
    present(result, as_json=as_json, report=report, users=show_users)
    exit_if_failed(result.requirements)
    say(f"Wrote {output}" if output else "Add -o FILE to save the graph.")
