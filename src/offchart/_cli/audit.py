"""The `audit` command."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Context, Option

import offchart as oc
from offchart._base.errors import InputError
from offchart._cli import options, scoring
from offchart._cli.help import Page
from offchart._cli.options import named_file
from offchart._cli.output import (
    Baseline,
    Require,
    ShowUsers,
    announce,
    check_outputs,
    exit_if_failed,
    present,
    report_path,
)

_ORDER = "offchart.order"


class InOrder(Page):
    """Keeps the order of all flags, which Typer gives only among repeats of one flag."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, order = self.make_parser(ctx).parse_args(list(args))
        ctx.meta[_ORDER] = [parameter.name for parameter in order]
        return super().parse_args(ctx, args)


def _repeated(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=f"{text} Repeat it for more.")


def audit(
    context: Context,
    log: options.Log,
    reading: options.ReadingFlags,
    running: options.Running,
    test: options.Test = None,
    model: Annotated[list[str] | None, _repeated("SPEC", options.MODEL_HELP)] = None,
    recs: Annotated[list[str] | None, _repeated("[NAME=]FILE", "An export of your lists.")] = None,
    network: Annotated[list[str] | None, _repeated("[NAME=]FILE", "An item network.")] = None,
    items: options.Items = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Sum exposure over a column of --items.")
    ] = None,
    groups: Annotated[
        Path | None, Option(metavar="FILE", help="Write a table with a row for each group of --by.")
    ] = None,
    catalog: scoring.Catalog = None,
    exclude: scoring.Exclude = None,
    require: Require = None,
    baseline: Baseline = None,
    covered_users: Annotated[
        bool, Option("--covered-users", help="Judge an export on only the users that it covers.")
    ] = False,
    no_experiments: Annotated[
        bool, Option("--no-experiments", help="Skip the trade-off curves, K range and kNN graphs.")
    ] = False,
    k_range: Annotated[
        bool, Option("--k-range", help="Beside given models, run kNN over a range of K.")
    ] = False,
    max_k: Annotated[
        int | None, Option(metavar="K", help="Run the range of K this far. The paper's: 5000.")
    ] = None,
    n: options.Length = 10,
    repeats: options.Repeats = False,
    popularity_by: options.PopularityBy = "users",
    split_by: Annotated[
        Literal["time", "random"] | None,
        Option(help="How to split LOG without --test. Default: by time, if it has times."),
    ] = None,
    seed: options.Seed = 0,
    seeds: Annotated[
        int, Option(min=1, metavar="N", help="Give each figure's mean and interval over N splits.")
    ] = 1,
    output: options.DefaultReportPath = None,
    charts: options.Charts = None,
    show_users: ShowUsers = False,
    as_json: options.Json = False,
) -> None:
    """Measure how far a log and its recommenders lean on hits, and write a report."""
    report = report_path(output, as_json=as_json)
    check_outputs(report, charts)
    if groups:
        _check_groups(groups, by)
    with running.workers():
        result = oc.audit(
            log,
            [*_lineup(context.meta[_ORDER], model or [], recs or [])] or None,
            test=test,
            networks=[named_file(each) for each in network or ()],
            items=items,
            catalog=catalog,
            exclude=exclude,
            by=by,
            n=n,
            split_by=split_by,
            seed=seed,
            seeds=seeds,
            popularity_by=popularity_by,
            repeats=repeats,
            covered_users=covered_users,
            experiments=not no_experiments,
            k_range=k_range,
            max_k=max_k,
            require=require or (),
            baseline=baseline,
            reading=reading.options(),
        )
    if groups:
        result.write(groups, table="groups")
    present(result, as_json=as_json, report=report, charts=charts, users=show_users)
    if groups:
        announce(f"Wrote {groups}", as_json=as_json)
    exit_if_failed(result.requirements)


def _check_groups(path: Path, by: str | None) -> None:
    from offchart._data.tables.writing import check_output

    if by is None:
        raise InputError("--groups needs --items and --by, which say what the groups are.")
    check_output(path)


def _lineup(flags: list[str], models: list[str], recs: list[str]) -> Iterator[Any]:
    """Yield the SPECs and the named exports, in the order of their flags."""
    specs, files = iter(models), iter(recs)
    for flag in flags:
        if flag == "model":
            yield next(specs)
        elif flag == "recs":
            yield named_file(next(files))
