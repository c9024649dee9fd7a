"""`offchart audio similar`: content-based and hybrid networks."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import offchart as oc
from offchart._base.words import counted
from offchart._cli.command import command
from offchart._cli.console import say, show_notes
from offchart._cli.help import Page, group
from offchart._cli.options import Json, Running
from offchart._cli.output import check_network_output, print_json

audio = group(help="Recommend from the audio itself, or from any vectors.")


@audio.command(cls=Page)
@command
def similar(
    clips: Annotated[
        str | None,
        Argument(metavar="CLIPS", help="A folder of audio, or a table of track, artist and path."),
    ] = None,
    *,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="Where to write the network.")
    ],
    of: Annotated[Literal["tracks", "artists"], Option(help="Whose network to build.")] = "tracks",
    k: Annotated[int, Option("-k", min=1, metavar="K", help="Neighbours of each.")] = 20,
    related: Annotated[
        str | None, Option(metavar="FILE", help="An artist network: rank only related artists.")
    ] = None,
    embeddings: Annotated[
        str | None, Option(metavar="FILE", help="Your own vectors, in place of audio.")
    ] = None,
    other_artists: Annotated[
        bool, Option("--other-artists", help="Leave out the seed's own artist.")
    ] = False,
    cosine: Annotated[
        bool, Option("--no-mutual-proximity", help="Rank by plain cosine, hubs and all.")
    ] = False,
    exact: Annotated[
        bool, Option("--exact", help="Compare all pairs, even in a large library.")
    ] = False,
    cache: Annotated[
        Path | None, Option(metavar="DIR", help="The feature cache. Default: the user's cache.")
    ] = None,
    as_json: Json = False,
    running: Running,
) -> None:
    """Link each track or artist to those that sound most like it."""
    from offchart._data.records import WrittenNetwork, provenance

    check_network_output(output)
    settings: dict[str, Any] = {
        "of": of,
        "k": k,
        "related": related,
        "embeddings": embeddings,
        "other_artists": other_artists,
        "mutual_proximity": not cosine,
        "exact": exact,
    }
    with running.workers():
        network = oc.audio_similar(clips, cache=cache, **settings)
    network.write(output)
    show_notes(network.notes)
    links = counted(network.matrix.nnz, "link")
    say(f"Wrote {links} among {counted(len(network.ids), of[:-1])} to {output}")
    if as_json:
        written = WrittenNetwork(
            notes=network.notes,
            provenance=provenance({"tracks": network.source}, seed=None, **settings),
            output=str(output),
            nodes=len(network.ids),
            edges=network.matrix.nnz,
        )
        print_json(written)
