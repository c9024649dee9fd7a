"""The `gather` command."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import offchart as oc
from offchart._base.errors import InputError
from offchart._base.words import counted
from offchart._cli.console import show_notes
from offchart._cli.options import Json
from offchart._cli.output import announce, print_json


def _path(text: str) -> Any:
    return Option(metavar="JMESPATH", help=f"Where a reply has {text}")


def gather(
    seeds: Annotated[str, Argument(metavar="SEEDS", help="A file of the ids to start from.")],
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="Where to write the links: a table.")
    ],
    url: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="With {item} for the id, and {env:NAME} for a key."),
    ] = None,
    path: Annotated[str | None, _path("the similar ids, as in similar[].id.")] = None,
    service: Annotated[
        Literal["lastfm"] | None, Option(help="A known service, in place of --url and the paths.")
    ] = None,
    similarity_path: Annotated[str | None, _path("each link's similarity.")] = None,
    popularity_path: Annotated[str | None, _path("its item's popularity, or each link's.")] = None,
    header: Annotated[
        list[str] | None, Option(metavar="'NAME: VALUE'", help="An HTTP header. Repeat for more.")
    ] = None,
    limit: Annotated[int, Option(min=1, metavar="N", help="The most items to ask about.")] = 10_000,
    k: Annotated[
        int | None, Option("-k", min=1, metavar="K", help="Keep each item's first K links.")
    ] = None,
    rate: Annotated[
        float | None,
        Option(metavar="NUMBER", help="The most requests a second. Default: 5, or 1 to Last.fm."),
    ] = None,
    retries: Annotated[int, Option(min=0, metavar="N", help="Repeats of a failed request.")] = 6,
    skip_failed: Annotated[
        bool, Option("--skip-failed", help="Finish without the items that keep failing.")
    ] = False,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Text encoding of SEEDS.")] = None,
    as_json: Json = False,
) -> None:
    """Gather a "similar items" network from a web service. Run it again to continue."""
    from offchart._data.records import WrittenNetwork
    from offchart._gather.api import popularity_file

    gathered = oc.gather(
        seeds,
        url=url,
        path=path,
        service=service,
        output=output,
        similarity_path=similarity_path,
        popularity_path=popularity_path,
        headers=dict(map(_name_and_value, header or ())),
        limit=limit,
        k=k,
        rate=rate,
        retries=retries,
        skip_failed=skip_failed,
        reading=oc.Reading(encoding=encoding),
    )
    show_notes(gathered.notes)
    if as_json:
        written = WrittenNetwork(
            kind="gather",
            output=str(output),
            nodes=gathered.nodes,
            edges=gathered.edges,
            notes=gathered.notes,
            provenance=gathered.provenance,
        )
        print_json(written)
    size = f"{counted(gathered.edges, 'link')} between {counted(gathered.nodes, 'item')}"
    announce(f"Wrote {size} to {output}", as_json=as_json)
    if gathered.popularity:
        items = counted(len(gathered.popularity), "item")
        announce(f"Wrote the popularity of {items} to {popularity_file(output)}", as_json=as_json)


def _name_and_value(header: str) -> tuple[str, str]:
    name, colon, value = header.partition(":")
    if not colon:
        raise InputError("--header needs a name, a colon and a value, as in 'X-Key: {env:KEY}'.")
    return name.strip(), value
