"""The `monitor` command."""

import re
from dataclasses import replace
from typing import Annotated, Any, Literal

from typer import Argument, Option

import offchart as oc
from offchart._base.errors import InputError, share_of
from offchart._cli import options
from offchart._cli.gates import Baseline, Require, exit_if_failed
from offchart._cli.output import check_outputs, present, report_path


def _column(text: str) -> Any:
    return Option(metavar="COLUMN", help=text, rich_help_panel="Reading")


def monitor(
    served: Annotated[
        list[str], Argument(metavar="[NAME=]FILE...", help="What was shown: a row for each slot.")
    ],
    reading: options.Reading,
    log: Annotated[
        str | None, Option(metavar="FILE", help="Who played or bought what: the catalogue.")
    ] = None,
    every: Annotated[Literal["day", "week", "month"], Option(help="A period's length.")] = "day",
    zone: Annotated[str, Option(metavar="NAME", help="The time zone of periods.")] = "UTC",
    arm_col: Annotated[str | None, _column("Column of the arms of an A/B test.")] = None,
    click_col: Annotated[str | None, _column("Column of clicks.")] = None,
    position_col: Annotated[str | None, _column("Column of places in a list.")] = None,
    max_position: Annotated[
        int | None, Option(min=0, metavar="N", help="Count only positions up to this.")
    ] = None,
    control: Annotated[
        str | None, Option(metavar="NAME", help="The arm to compare with. Default: the first.")
    ] = None,
    split: Annotated[
        str | None, Option(metavar="SHARES", help="The arms' planned sizes, as 90/10.")
    ] = None,
    metric: Annotated[
        Literal["click_rate", "value"] | None, Option(help="What the verdict guards.")
    ] = None,
    max_loss: Annotated[
        str, Option(metavar="SHARE", help="How much of it an arm may lose and still ship.")
    ] = "2%",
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
            log=None if log is None else _read_log(log, reading),
            every=every,
            zone=zone,
            arm_col=arm_col,
            click_col=click_col,
            position_col=position_col,
            max_position=max_position,
            control=control,
            split=None if split is None else _shares(split),
            metric=metric,
            max_loss=share_of("--max-loss", max_loss),
            items=reading.items(items),
            by=by,
            popularity_by=popularity_by,
            require=require or (),
            baseline=baseline,
            seed=seed,
            reading=reading.options(),
        )
    present(result, as_json=as_json, report=report, charts=charts)
    exit_if_failed(result.requirements)


def _read_log(path: str, reading: options.Reading) -> "oc.Interactions":
    """The column flags are the served log's. This log gets them only if it needs them."""
    flags = reading.options()
    plain = oc.Reading(min_value=flags.min_value, fallback_encoding=flags.fallback_encoding)
    plain = replace(plain, max_user_items=flags.max_user_items, max_item_users=flags.max_item_users)
    try:
        return oc.read_interactions(path, reading=plain)
    except InputError:
        if flags.user_col is None and flags.item_col is None:
            raise
    named = replace(plain, user_col=flags.user_col, item_col=flags.item_col)
    return oc.read_interactions(path, reading=named)


def _shares(text: str) -> list[float]:
    try:
        return [float(each.strip(" %")) for each in re.split(r"[/,:]", text)]
    except ValueError as error:
        raise InputError(f'--split is "{text}". Give a share for each arm, as 90/10.') from error
