"""The `monitor` command."""

import re
from dataclasses import replace
from typing import Annotated, Any, Literal

from typer import Argument, Option

import offchart as oc
from offchart._base.errors import InputError
from offchart._cli import options
from offchart._cli.config import log_columns
from offchart._cli.output import (
    Baseline,
    Require,
    check_outputs,
    exit_if_failed,
    present,
    report_path,
)


def _column(text: str) -> Any:
    return Option(metavar="COLUMN", help=text, rich_help_panel="Reading")


def monitor(
    served: Annotated[
        list[str],
        Argument(metavar="[NAME=]FILE...", help="What was shown, slot by slot or in lists."),
    ],
    reading: options.ReadingFlags,
    log: Annotated[
        str | None, Option(metavar="FILE", help="Who played or bought what: the catalogue.")
    ] = None,
    catalog: Annotated[
        str | None, Option(metavar="FILE", help="The items that may be shown, new ones included.")
    ] = None,
    launch: Annotated[
        str | None, Option(metavar="FILE", help="New items, whose slots and clicks to count.")
    ] = None,
    launch_slots: Annotated[
        int | None, Option(min=1, metavar="N", help="The slots promised to each, by default.")
    ] = None,
    clicks: Annotated[str | None, Option(metavar="FILE", help="A row for each click.")] = None,
    purchases: Annotated[
        str | None, Option(metavar="FILE", help="A row for each purchase.")
    ] = None,
    within: Annotated[
        str, Option(metavar="TIME", help="How long after a slot a click or purchase counts.")
    ] = "7d",
    every: Annotated[Literal["day", "week", "month"], Option(help="A period's length.")] = "day",
    zone: Annotated[str, Option(metavar="NAME", help="The time zone of periods.")] = "UTC",
    arm_col: Annotated[str | None, _column("Column of the arms of an A/B test.")] = None,
    click_col: Annotated[str | None, _column("Column of clicks.")] = None,
    position_col: Annotated[str | None, _column("Column of places in a list.")] = None,
    count_col: Annotated[str | None, _column("Column of the slots that a row stands for.")] = None,
    source_col: Annotated[str | None, _column("Column of the item whose page showed it.")] = None,
    max_position: Annotated[
        int | None, Option(min=0, metavar="N", help="Count only positions up to this.")
    ] = None,
    control: Annotated[
        str | None, Option(metavar="NAME", help="The arm to compare the others with.")
    ] = None,
    split: Annotated[
        str | None,
        Option(metavar="SHARES", help="The arms' planned sizes, control first, as 90/10."),
    ] = None,
    metric: Annotated[
        Literal["click_rate", "value"] | None,
        Option(help="The only outcome that must be shown to keep the margin."),
    ] = None,
    max_loss: Annotated[
        str, Option(metavar="SHARE", help="The margin: what an arm may lose and still ship.")
    ] = "2%",
    planned_users: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Users of each arm, as planned before the test."),
    ] = None,
    items: options.Items = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Give shares by a column of --items.")
    ] = None,
    popularity_by: options.PopularityBy = "users",
    require: Require = None,
    baseline: Baseline = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    output: options.DefaultReportPath = None,
    charts: options.Charts = None,
    as_json: options.Json = False,
) -> None:
    """Measure what was really served, by arm and period, and judge an A/B test."""
    report = report_path(output, as_json=as_json)
    check_outputs(report, charts)
    with oc.workers(threads=threads):
        result = oc.monitor(
            [options.named_file(each) for each in served],
            log=log and _log(log, reading.options()),
            catalog=catalog,
            launch=launch,
            launch_slots=launch_slots,
            clicks=clicks,
            purchases=purchases,
            within=within,
            every=every,
            zone=zone,
            arm_col=arm_col,
            click_col=click_col,
            position_col=position_col,
            count_col=count_col,
            source_col=source_col,
            planned_users=planned_users,
            max_position=max_position,
            control=control,
            split=None if split is None else _shares(split),
            metric=metric,
            max_loss=max_loss,
            items=items,
            by=by,
            popularity_by=popularity_by,
            require=require or (),
            baseline=baseline,
            seed=seed,
            reading=reading.options(),
        )
    present(result, as_json=as_json, report=report, charts=charts)
    exit_if_failed(result.requirements)


def _log(path: str, reading: "oc.Reading") -> "str | oc.Interactions":
    """A job file may name the log's columns, and the flags then name those of the served log."""
    if not (columns := log_columns()):
        return path
    from offchart._monitor.files import reading_of_log

    return oc.read_interactions(path, reading=replace(reading_of_log(path, reading)[0], **columns))


def _shares(text: str) -> list[float]:
    try:
        return [float(each.strip(" %")) for each in re.split(r"[/,:]", text)]
    except ValueError as error:
        raise InputError(f'--split is "{text}". Give a share for each arm, as 90/10.') from error
