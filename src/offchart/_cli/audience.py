"""`offchart audience`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import offchart as oc
from offchart._cli import options, scoring
from offchart._cli.output import print_json
from offchart._cli.recommend import deliver
from offchart._cli.scoring import check_one, scorer_of


def audience(
    log: options.Log,
    per_item: Annotated[int, Option(min=1, metavar="N", help="The most users for an item.")],
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="Where to write.")],
    reading: options.ReadingFlags,
    running: options.Running,
    model: options.Model = None,
    recs: options.Recs = None,
    wanted: Annotated[
        str | None, Option("--for", metavar="FILE", help="The items to place. Default: all.")
    ] = None,
    max_per_user: Annotated[
        int | None, Option(min=1, metavar="M", help="The most items for a user.")
    ] = None,
    within_user: Annotated[
        bool, Option("--within-user", help="Scores compare only within a user: standardise them.")
    ] = False,
    catalog: scoring.Catalog = None,
    exclude: scoring.Exclude = None,
    repeats: options.Repeats = False,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Find the best users for each item, with a cap per item and per user."""
    from offchart._data.tables.writing import check_output

    check_one(model, recs)
    check_output(output)
    with running.workers():
        found = oc.audience(
            log,
            scorer_of(model, recs, reading),
            per_item=per_item,
            items=wanted,
            max_per_user=max_per_user,
            repeats=repeats,
            within_user=within_user,
            catalog=catalog,
            exclude=exclude,
            seed=seed,
            reading=reading.options(),
        )
    settings = {"model": model, "per_item": per_item, "max_per_user": max_per_user}
    settings |= {"within_user": within_user, "catalog": catalog, "exclude": exclude}
    written = deliver("audience", found, output, seed=seed, repeats=repeats, **settings)
    if as_json:
        print_json(written)
