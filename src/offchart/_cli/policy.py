"""`offchart policy`: check, refit and export a policy."""

from contextvars import Context
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import offchart as oc
from offchart._cli import options, scoring
from offchart._cli.command import command
from offchart._cli.console import say, show_notes
from offchart._cli.help import Page, group
from offchart._cli.output import check_outputs, present

policy = group(help="Check a policy against today's scores, fit it again, or write its SQL.")

Folder = Annotated[Path, Argument(metavar="DIR", help="A folder that tune wrote.")]


def check(
    folder: Folder,
    reading: options.ReadingFlags,
    recs: options.Recs = None,
    model: options.Model = None,
    log: Annotated[
        str | None, Option(metavar="FILE", help="The log, for the policy's age and seen items.")
    ] = None,
    small_batch: scoring.SmallBatch = False,
    output: options.ReportPath = None,
    as_json: options.Json = False,
) -> None:
    """Compare today's scores with those that a policy was fitted on. Exit 1 if they drifted."""
    scoring.check_one(model, recs)
    check_outputs(output)
    result = scoring.open_policy(folder).check(
        scoring.scorer_of(model, recs, reading),
        log=log,
        small_batch=small_batch,
        reading=reading.options(),
    )
    present(result, as_json=as_json, report=output)
    if result.drifted:
        raise typer.Exit(1)


def refit(
    folder: Folder,
    log: options.Log,
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="Where to write. It may be DIR itself.")
    ],
    reading: options.ReadingFlags,
    running: options.Running,
    model: options.Model = None,
    recs: options.Recs = None,
    items: Annotated[
        str | None,
        Option(metavar="FILE", help="Today's item table, for --by and the quotas."),
    ] = None,
    catalog: scoring.Catalog = None,
    exclude: scoring.Exclude = None,
    small_batch: scoring.SmallBatch = False,
    force: scoring.Force = False,
    seed: options.Seed = 0,
) -> None:
    """Fit a policy again to today's scores, at the same strength. It needs no test data."""
    from offchart._data.tables.writing import check_folder
    from offchart._serve.folder import POLICY_FILES

    scoring.check_one(model, recs)
    check_folder(output, *POLICY_FILES)
    # In an empty context its files do not count as inputs, so the new policy may replace them.
    old = Context().run(oc.read_policy, folder)
    with running.workers():
        new = old.refit(
            log,
            scoring.scorer_of(model, recs, reading),
            items=items,
            catalog=catalog,
            exclude=exclude,
            small_batch=small_batch,
            force=force,
            seed=seed,
            reading=reading.options(),
        )
    show_notes(new.notes)
    new.write(output)
    say(f"Wrote the policy to {output}: {new}. Its cost was not measured again: tune does that.")


def sql(
    folder: Folder,
    dialect: Annotated[
        Literal["duckdb", "sqlite", "postgres", "spark", "bigquery", "snowflake", "trino"],
        Option(case_sensitive=False, help="The engine that will run the query."),
    ] = "duckdb",
    new_price: scoring.NewPrice = None,
) -> None:
    """Print the query that applies a policy."""
    print(scoring.open_policy(folder, new_price).sql(dialect), end="")


for each in (check, refit, sql):
    policy.command(cls=Page)(command(each))
