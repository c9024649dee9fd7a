"""Networks from the audio itself, or from the user's own vectors."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from offchart._audio.cache import default_folder, is_writable
from offchart._audio.library import Library, encode_artists, related_artists
from offchart._audio.similar_artists import similar_artists
from offchart._audio.similar_tracks import similar_tracks
from offchart._audio.space import FEWEST_FOR_PROXIMITY, space_of
from offchart._base.errors import InputError, check_choice, check_count, check_extra, option
from offchart._base.files import PathLike, scratch_folder
from offchart._base.notes import warning
from offchart._base.words import counted, sample
from offchart._data.arguments import TableLike
from offchart._data.inputs.api import read_network
from offchart._data.inputs.embeddings import Embeddings, read_embeddings
from offchart._data.inputs.tracks import Tracks, read_tracks
from offchart._data.neighbors import Neighbors


def audio_similar(
    clips: TableLike | None = None,
    *,
    of: Literal["tracks", "artists"] = "tracks",
    k: int = 20,
    related: TableLike | None = None,
    embeddings: TableLike | ArrayLike | tuple[Iterable[object], ArrayLike] | None = None,
    other_artists: bool = False,
    mutual_proximity: bool = True,
    cache: PathLike | None = None,
    exact: bool = False,
) -> Neighbors:
    """Link each track or artist to those that sound most like it, whatever their popularity.

    Celma & Herrera (2008), eq. 9 and 10. A file that cannot be used is named in the notes.

    Args:
        clips: A folder of audio files, or a table with the columns `track,artist,path`.
        of: Whose network to build.
        k: The most neighbours of each.
        related: A network of artists. Only related artists' tracks are then ranked: the hybrid.
        embeddings: Vectors to use in place of audio: a table with an id and numbers in each row,
            a `.npy` or `.npz` file, a pair `(ids, array)`, or an array with a row for each row of
            `clips`, which then only gives ids and artists.
        other_artists: Leave out the tracks of the seed's own artist.
        mutual_proximity: Correct for hubs, the few tracks that lie near to nearly all others.
            Without it, tracks are ranked by plain cosine.
        cache: The folder of the feature cache. By default, `offchart` in the user's cache.
        exact: Compare all pairs, however many. Otherwise, with the `audio` extra, a library of
            30,000 tracks or more gets a faster, approximate search, and a note says so.

    Returns:
        The network of each track's or artist's neighbours, best first.

    Example:
        >>> vectors = {"track": ["a", "b", "c"], "x": [1, 0.9, 0], "y": [0, 0.1, 1]}
        >>> oc.audio_similar(embeddings=vectors, k=1).to_pandas().target.tolist()
        ['b', 'a', 'b']
    """
    check_choice("of", of, ("tracks", "artists"))
    check_count("k", k)
    if clips is None and embeddings is None:
        raise InputError(
            f"Give a folder of audio files, a table of tracks, or {option('embeddings')}."
        )
    if embeddings is None:
        check_extra("audio", "av")
    graph = None if related is None else read_network(related)
    tracks = None if clips is None else read_tracks(clips, need_paths=embeddings is None)
    if embeddings is not None:
        points = read_embeddings(embeddings, _tagged(tracks))
    else:
        assert tracks is not None
        points = _listen(tracks, cache)

    space = space_of(points.vectors, mutual_proximity=mutual_proximity)
    library = Library(points.ids, space, *encode_artists(points.artists))
    notes = list(points.notes)
    if mutual_proximity and space.moments is None:
        notes.append(f"Ranked by cosine: mutual proximity needs {FEWEST_FOR_PROXIMITY} tracks.")
    if of == "artists" or other_artists or graph is not None:
        notes += _check_artists(library, points.source.name)
    links, more = (None, []) if graph is None else related_artists(library, graph)
    if of == "artists":
        network = similar_artists(library, k=k, related=links, exact=exact)
    else:
        network = similar_tracks(
            library, k=k, other_artists=other_artists, related=links, exact=exact
        )
    return replace(network, notes=(*notes, *more, *network.notes), source=points.source)


def _listen(tracks: Tracks, cache: PathLike | None) -> Embeddings:
    from offchart._audio.extraction import embed_tracks

    if cache is not None or is_writable(default_folder()):
        return embed_tracks(tracks, default_folder() if cache is None else Path(cache))
    note = warning(
        f"Features were not kept: cannot write to {default_folder()}. "
        f"Name a folder with {option('cache')}."
    )
    with scratch_folder() as scratch:
        return embed_tracks(replace(tracks, notes=(*tracks.notes, note)), scratch)


def _tagged(tracks: Tracks | None) -> Tracks | None:
    """Give a folder's tracks the artists of their tags, since nothing else can."""
    if tracks is None or tracks.listed is not None:
        return tracks
    check_extra("audio", "av")
    from offchart._sound.files import with_tags

    return with_tags(tracks)


def _check_artists(library: Library, name: str) -> list[str]:
    """Refuse a library with too few artists to tell apart, and count the tracks that have none."""
    if len(library.artists) < 2:
        raise InputError(
            f"This needs tracks by at least 2 artists, and {name} names {len(library.artists)}. "
            "Tag the files, or give a table with the columns track and artist."
        )
    unknown = np.flatnonzero(library.artist_of < 0)
    if not len(unknown):
        return []
    tracks = counted(len(unknown), "track")
    return [warning(f"No artist for {tracks}: {sample(library.ids[unknown])}.")]
