"""`offchart recommend`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import offchart as oc
from offchart._base.errors import InputError
from offchart._cli import options, scoring
from offchart._cli.scoring import check_one, deliver, scorer_of


def _serving(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Dial and second source")


def recommend(
    log: options.Log,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="Where to write.")],
    reading: options.Reading,
    running: options.Running,
    model: options.Model = None,
    recs: options.Recs = None,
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
        str | None, _serving("taste|FILE", "Each user's share of the fix, from 0 to 1.")
    ] = None,
    dial_col: Annotated[str | None, _serving("COLUMN", "The dial's column in FILE.")] = None,
    second_model: Annotated[
        str | None, _serving("SPEC", "A model to continue short lists.")
    ] = None,
    second_recs: Annotated[str | None, _serving("FILE", "The same from an export.")] = None,
    second_network: Annotated[str | None, _serving("FILE", "The same from similar items.")] = None,
    cold_slots: Annotated[
        int, _serving("N", "Slots for items that only the second source can score.")
    ] = 0,
    small_batch: scoring.SmallBatch = False,
    force: scoring.Force = False,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Write each user's top N, from a model or your own export, under a fix or a policy."""
    from offchart._data.tables.writing import check_output
    from offchart._fixes.spec import parse_fix

    check_one(model, recs)
    if fix is not None and policy is not None:
        raise InputError("Give --fix or --policy, not both.")
    if [second_model, second_recs, second_network].count(None) < 2:
        raise InputError("Give only one of --second-model, --second-recs and --second-network.")
    if new_price and not policy:
        raise InputError("--new-price is for items that a policy does not know. Give --policy too.")
    check_output(output)
    chosen = None if fix is None else parse_fix(fix)
    if policy:
        chosen = scoring.open_policy(policy, new_price)
    with running.workers():
        second = (
            oc.read_network(second_network, reading=reading.options("network"))
            if second_network
            else scorer_of(second_model, second_recs, reading) or None
        )
        lists = oc.recommend(
            log,
            scorer_of(model, recs, reading),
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
            second=second,
            cold_slots=cold_slots,
            fill=fill,
            explain=explain,
            items=items,
            small_batch=small_batch,
            force=force,
            seed=seed,
            reading=reading.options(),
        )
    settings = {"model": model, "fix": chosen and str(chosen), "n": lists.n, "repeats": repeats}
    settings |= {"fill": fill, "dial": dial, "second_model": second_model, "cold_slots": cold_slots}
    settings |= {
        "live": live,
        "by": cap_by or by,
        "max_per_list": max_per_list,
        "new_price": new_price,
    }
    deliver("recommend", lists, output, as_json=as_json, seed=seed, **settings)
