"""`offchart recommend`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import offchart as oc
from offchart._base.errors import InputError
from offchart._base.words import counted
from offchart._cli import options, scoring
from offchart._cli.console import say, show_notes
from offchart._cli.launching import Launching
from offchart._cli.output import print_json
from offchart._cli.scoring import check_one, scorer_of

if TYPE_CHECKING:
    from offchart._data.records import WrittenLists


def _dial(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Dial")


def recommend(
    log: options.Log,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="Where to write.")],
    reading: options.ReadingFlags,
    launching: Launching,
    running: options.Running,
    model: options.Model = None,
    recs: options.Recs = None,
    network: Annotated[
        str | None, Option(metavar="EDGES", help="Similar items: write each item's list instead.")
    ] = None,
    fix: Annotated[
        str | None, Option(metavar="SPEC", help="A fix, such as prices:strength=0.3.")
    ] = None,
    policy: Annotated[Path | None, Option(metavar="DIR", help="A folder that tune wrote.")] = None,
    n: Annotated[
        int | None, Option("-n", min=1, metavar="N", help="Length of a list: the policy's, or 10.")
    ] = None,
    repeats: Annotated[
        bool | None,
        Option("--repeats/--no-repeats", help="Allow items that the user has. Default: as tuned."),
    ] = None,
    live: Annotated[
        bool, Option("--live", help="Serve users in turn, counting what has been shown.")
    ] = False,
    catalog: scoring.Catalog = None,
    exclude: scoring.Exclude = None,
    new_price: scoring.NewPrice = None,
    by: Annotated[
        str | None, scoring.rule("COLUMN", "The column of --items that holds the groups.")
    ] = None,
    cap_by: scoring.CapBy = None,
    quota: scoring.Quota = None,
    max_per_list: scoring.MaxPerList = None,
    fill: Annotated[bool, Option("--fill", help="Fill short lists with popular items.")] = False,
    explain: Annotated[
        bool, Option("--explain", help='Add "because you played X" to kNN lists.')
    ] = False,
    items: Annotated[
        str | None, Option(metavar="FILE", help="The item table for --by, --explain or a fix.")
    ] = None,
    dial: Annotated[
        str | None, _dial("taste|FILE", "Each user's share of the fix, from 0 to 1.")
    ] = None,
    dial_col: Annotated[str | None, _dial("COLUMN", "The dial's column in FILE.")] = None,
    small_batch: scoring.SmallBatch = False,
    force: scoring.Force = False,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Write each user's top N, from a model or your own export, under a fix or a policy."""
    from offchart._data.tables.writing import check_output
    from offchart._fixes.spec import parse_fix
    from offchart._launch.result import launch_finding
    from offchart._recommend.sources import WrittenRecommendations

    check_one(model, recs, network)
    if fix is not None and policy is not None:
        raise InputError("Give --fix or --policy, not both.")
    if new_price and not policy:
        raise InputError("--new-price is for items that a policy does not know. Give --policy too.")
    check_output(output)
    chosen = None if fix is None else parse_fix(fix)
    if policy:
        chosen = scoring.open_policy(policy, new_price)
    with running.workers():
        lists = oc.recommend(
            log,
            None if network else scorer_of(model, recs, reading),
            network=network,
            fix=chosen,
            n=n,
            repeats=repeats,
            live=live,
            catalog=catalog,
            exclude=exclude,
            by=by,
            cap_by=cap_by,
            quota=quota,
            max_per_list=max_per_list,
            dial=dial,
            dial_col=dial_col,
            fill=fill,
            explain=explain,
            items=items,
            small_batch=small_batch,
            force=force,
            seed=seed,
            reading=reading.options(),
            **launching.keywords(reading),
        )
    settings = {"model": model, "fix": chosen and str(chosen), "n": lists.n, "repeats": repeats}
    settings |= {"fill": fill, "dial": dial, "live": live, "new_price": new_price}
    settings |= {"by": cap_by or by, "max_per_list": max_per_list, **launching.settings}
    written = deliver("recommend", lists, output, seed=seed, **settings)
    if lists.launches:
        say(launch_finding(lists.launches))
    if as_json:
        print_json(WrittenRecommendations(**dict(written), launches=lists.launches))


def deliver(
    kind: str, table: "oc.Lists | oc.Audience", output: Path, **settings: Any
) -> "WrittenLists":
    """Show the warnings, write lists or an audience, and return what was written."""
    import numpy as np

    from offchart._data.records import WrittenLists, provenance
    from offchart._data.tables.output import table_of

    show_notes(table.notes)
    table.write(output)
    columns: dict[str, Any] = table_of(table)
    sides = ("user", "item") if "user" in columns else ("source", "target")
    users, items = (int((np.bincount(columns[key].codes) > 0).sum()) for key in sides)
    rows = len(columns["rank"])
    sizes = counted(rows, "row"), counted(users, sides[0]), counted(items, sides[1])
    say(f"Wrote {output}: {', '.join(sizes)}")
    return WrittenLists(
        kind=kind,
        notes=table.notes,
        provenance=provenance(table.sources, **settings),
        output=str(output),
        rows=rows,
        users=users,
        items=items,
    )
