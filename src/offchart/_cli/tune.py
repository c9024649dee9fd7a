"""`offchart tune`."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Exit, Option

import offchart as oc
from offchart._base.errors import InputError, option, share_of
from offchart._cli import options, scoring
from offchart._cli.console import fail, say
from offchart._cli.output import ShowUsers, check_outputs, present
from offchart._cli.scoring import check_one


def tune(
    log: options.Log,
    reading: options.Reading,
    running: options.Running,
    model: options.Model = None,
    recs: options.Recs = None,
    test: options.Test = None,
    max_loss: Annotated[
        str, Option(metavar="SHARE", help="The share of the metric that may be lost.")
    ] = "2%",
    confidence: Annotated[
        str, Option(metavar="SHARE", help="How sure the budget must be. 50% is at its edge.")
    ] = "90%",
    metric: Annotated[
        Literal["precision", "recall", "ndcg", "value"], Option(help="What the budget is in.")
    ] = "precision",
    strict: Annotated[
        bool,
        Option(
            "--strict",
            help="Exit with 1, and write no policy, if nothing holds or the export leaks.",
        ),
    ] = False,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="DIR", help="For the policy and report. Default: policy."),
    ] = None,
    n: options.Length = 10,
    repeats: options.Repeats = False,
    family: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Try only this fix, such as chance. Repeat it for more."),
    ] = None,
    batch: Annotated[
        bool, Option("--batch", help="Also choose among fixes that have no policy.")
    ] = False,
    items: options.Items = None,
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Even out this column of --items, such as artist."),
    ] = None,
    users: Annotated[
        str | None, Option(metavar="FILE", help="A table of users, for --segment.")
    ] = None,
    segment: Annotated[
        str | None, Option(metavar="COLUMN", help="Show who pays by this column of --users.")
    ] = None,
    max_segment_loss: Annotated[
        str | None, Option(metavar="SHARE", help="The share that each segment of users may lose.")
    ] = None,
    catalog: scoring.Catalog = None,
    exclude: scoring.Exclude = None,
    quota: scoring.Quota = None,
    max_per_list: scoring.MaxPerList = None,
    groups: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write every group of --by, before and after."),
    ] = None,
    show_users: ShowUsers = False,
    popularity_by: options.PopularityBy = "users",
    charts: options.Charts = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Find the fix that opens up the most catalogue for a stated loss, and write its policy."""
    from offchart._data.tables.writing import check_folder, check_output
    from offchart._serve.api import POLICY_FILES

    check_one(model, recs)
    given = {"max_loss": max_loss, "confidence": confidence, "max_segment_loss": max_segment_loss}
    shares: dict[str, Any] = {
        key: share_of(option(key), text) for key, text in given.items() if text is not None
    }
    folder = output if output or as_json else Path("policy")
    report = folder / "report.html" if folder else None
    if folder:
        check_folder(folder, *POLICY_FILES, "tuning.json")
    check_outputs(report, charts)
    if groups and by is None:
        raise InputError("--groups writes the groups of --by. Give --items and --by too.")
    if groups:
        check_output(groups)
    with running.workers():
        train, tested = reading.split(log, test)
        tuning = oc.tune(
            train,
            reading.scorer(recs) if recs else model or "",
            test=tested,
            metric=metric,
            n=n,
            repeats=repeats,
            families=family,
            batch=batch,
            items=items,
            by=by,
            users=users,
            segment=segment,
            catalog=catalog,
            exclude=exclude,
            quota=quota,
            max_per_list=max_per_list,
            strict=strict,
            popularity_by=popularity_by,
            reading=reading.options("items"),
            seed=seed,
            **shares,
        )
    if folder:
        if tuning.policy:
            tuning.policy.write(folder)
        tuning.write(folder / "tuning.json")
    if groups:
        tuning.write(groups, table="groups")
    present(tuning, as_json=as_json, report=report, charts=charts, users=show_users)
    if folder and tuning.policy:
        flags = {**asdict(reading), "model": model, "recs": recs, "policy": folder}
        flags |= {"live": tuning.chosen is None, "catalog": catalog, "exclude": exclude}
        if quota or max_per_list:
            flags |= {"items": items, "by": by, "quota": quota, "max_per_list": max_per_list}
        flags |= {"n": n, "repeats": repeats, "o": "lists.csv"}
        say(f"Wrote the policy to {folder}. Apply it with:\n{_next_command(log, flags)}")
    elif folder and (folder / "policy.json").exists():
        say(f"The policy in {folder} is from an earlier run, and was left as it was.")
    if strict and tuning.verdict not in ("ship", "batch only"):
        fail(f"--strict: no policy was written, since the verdict is: {tuning.verdict}.")
        raise Exit(1)


def _next_command(log: str, flags: dict[str, Any]) -> str:
    """Return the `recommend` command with those of the flags that are set."""
    words = ["offchart", "recommend", log]
    for name, value in flags.items():
        flag = f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
        if value is not None and value is not False:
            words += [flag] if value is True else [flag, str(value)]
    return shlex.join(words)
