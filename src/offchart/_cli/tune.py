"""`offchart tune`."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import offchart as oc
from offchart._base.errors import InputError, WithheldError
from offchart._cli import options, scoring
from offchart._cli.console import say
from offchart._cli.launching import Launching
from offchart._cli.output import ShowUsers, check_outputs, present
from offchart._cli.scoring import check_one


def tune(
    log: options.Log,
    reading: options.ReadingFlags,
    running: options.Running,
    launching: Launching,
    model: options.Model = None,
    recs: options.Recs = None,
    network: scoring.Network = None,
    test: options.Test = None,
    max_loss: scoring.MaxLoss = "2%",
    confidence: scoring.Confidence = "90%",
    metric: scoring.BudgetMetric = "precision",
    strict: Annotated[
        bool,
        Option(help="Exit with 1 and write nothing, unless a fix is shown to hold the budget."),
    ] = True,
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
    by: scoring.EvenOut = None,
    users: scoring.Users = None,
    segment: scoring.Segment = None,
    max_segment_loss: scoring.MaxSegmentLoss = None,
    catalog: scoring.Catalog = None,
    exclude: scoring.Exclude = None,
    cap_by: scoring.CapBy = None,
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
    from offchart._serve.folder import POLICY_FILES

    check_one(model, recs, network)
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
        tuning = oc.tune(
            log,
            None if network else scoring.scorer_of(model, recs, reading),
            network=network,
            test=test,
            max_loss=max_loss,
            confidence=confidence,
            max_segment_loss=max_segment_loss,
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
            cap_by=cap_by,
            quota=quota,
            max_per_list=max_per_list,
            strict=strict,
            popularity_by=popularity_by,
            reading=reading.options(),
            seed=seed,
            **launching.keywords(reading),
        )
    if strict and tuning.verdict not in ("ship", "batch only"):
        present(tuning, as_json=as_json, users=show_users)
        raise WithheldError(
            f'The verdict is "{tuning.verdict}", so nothing was written. --no-strict writes the '
            "report, and the policy if a fix was chosen."
        )
    if groups:
        tuning.write(groups, table="groups")
    if charts:
        oc.report(tuning).write_charts(charts)
    if folder:
        _write(tuning, folder, users=show_users)
    present(tuning, as_json=as_json, users=show_users)
    if folder and tuning.policy:
        flags = {
            **asdict(reading),
            **asdict(launching),
            "model": model,
            "recs": recs,
            "network": network,
            "policy": folder,
        }
        flags |= {"catalog": catalog, "exclude": exclude, "o": "lists.csv"}
        say(f"Wrote the policy to {folder}. Apply it with:\n{_next_command(log, flags)}")
    elif folder:
        is_old = (folder / "policy.json").exists()
        say(f"Wrote {report}." + " The policy beside it is from an earlier run." * is_old)


def _write(tuning: "oc.Tuning", folder: Path, *, users: bool) -> None:
    """Write the report, the result and any policy: all of them, or none."""
    from offchart._serve.folder import write_folder

    beside = {"report.html": oc.report(tuning, users=users).write, "tuning.json": tuning.write}
    write_folder(tuning.policy.contents if tuning.policy else None, folder, beside)


def _next_command(log: str, flags: dict[str, Any]) -> str:
    """Return the `recommend` command with those of the flags that are set."""
    words = ["offchart", "recommend", log]
    for name, value in flags.items():
        flag = f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
        if value is not None and value is not False and (name, value) != ("cold_slots", 0):
            words += [flag] if value is True else [flag, str(value)]
    return shlex.join(words)
