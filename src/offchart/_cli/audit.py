"""The `audit` command."""

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Context, Exit, Option

import offchart as oc
from offchart._cli import options
from offchart._cli.console import fail
from offchart._cli.help import Page
from offchart._cli.options import named_file
from offchart._cli.output import check_outputs, present, report_path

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
    reading: options.Reading,
    running: options.Running,
    test: options.Test = None,
    model: Annotated[list[str] | None, _repeated("SPEC", options.MODEL_HELP)] = None,
    recs: Annotated[list[str] | None, _repeated("[NAME=]FILE", "An export of your lists.")] = None,
    network: Annotated[list[str] | None, _repeated("[NAME=]FILE", "An item network.")] = None,
    items: options.Items = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Sum exposure over a column of --items.")
    ] = None,
    require: Annotated[
        list[str] | None, _repeated("RULE", "Exit with 1 unless, say, 'evenness>=0.1'.")
    ] = None,
    covered_users: Annotated[
        bool, Option("--covered-users", help="Judge an export on only the users that it covers.")
    ] = False,
    no_experiments: Annotated[
        bool, Option("--no-experiments", help="Skip the trade-off curves, K range and kNN graphs.")
    ] = False,
    k_range: Annotated[
        bool, Option("--k-range", help="Beside given models, run kNN over a range of K.")
    ] = False,
    n: options.Length = 10,
    repeats: options.Repeats = False,
    popularity_by: options.PopularityBy = "users",
    seed: options.Seed = 0,
    output: options.DefaultReportPath = None,
    charts: options.Charts = None,
    as_json: options.Json = False,
) -> None:
    """Measure how far a log and its recommenders lean on hits, and write a report."""
    report = report_path(output, as_json=as_json)
    check_outputs(report, charts)
    with running.workers():
        result = oc.audit(
            reading.read(log),
            [*_lineup(context.meta[_ORDER], model or [], recs or [], reading)] or None,
            test=reading.read(test) if test else None,
            networks=[named_file(each) for each in network or ()],
            items=items,
            by=by,
            n=n,
            seed=seed,
            popularity_by=popularity_by,
            repeats=repeats,
            covered_users=covered_users,
            experiments=not no_experiments,
            k_range=k_range,
            require=require or (),
        )
    present(result, as_json=as_json, report=report, charts=charts)
    failed = [each for each in result.requirements if not each.met]
    for each in failed:
        value = "undefined" if each.value is None else f"{each.value:.6g}"
        fail(f"{each.name} fails {each.rule}: its value is {value}.")
    if failed:
        raise Exit(1)


def _lineup(
    flags: list[str], models: list[str], recs: list[str], reading: options.Reading
) -> Iterator[Any]:
    """Yield the SPECs and the named exports, in the order of their flags."""
    from offchart._scorers.exported import exported

    specs, files = iter(models), iter(recs)
    for flag in flags:
        if flag == "model":
            yield next(specs)
        elif flag == "recs":
            yield from ((name, exported(export)) for name, export in reading.exports(next(files)))
