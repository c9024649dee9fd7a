"""Tracks as points, grouped by artist: what both kinds of network are built from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._audio.space import Positions, Space
from offchart._base.errors import InputError
from offchart._base.notes import warning
from offchart._base.words import counted, sample
from offchart._data.ids import Ids
from offchart._data.neighbors import Neighbors, links_of
from offchart._data.sparse import entry_rows


@dataclass(frozen=True)
class Library:
    """The tracks, where they lie, and who made them.

    Attributes:
        artist_of: Shape (tracks,). A position in `artists`, or -1 where it is not known.
    """

    ids: Ids
    space: Space
    artists: Ids
    artist_of: NDArray[np.int32]

    @cached_property
    def tracks_of(self) -> list[Positions]:
        """Each artist's tracks."""
        sizes = np.bincount(self.artist_of + 1, minlength=len(self.artists) + 1)
        return list(np.split(np.argsort(self.artist_of, kind="stable"), np.cumsum(sizes))[1:-1])

    def in_tie_order(self, tracks: list[Positions]) -> Positions:
        """Join lists of tracks in the order that breaks ties, which also shuffles them."""
        joined = np.concatenate(tracks)
        return joined[np.argsort(self.ids.tie_rank[joined])]


def encode_artists(names: list[str | None]) -> tuple[Ids, NDArray[np.int32]]:
    """Return the distinct artists, and each track's position among them or -1."""
    artists, known = Ids.encode(name for name in names if name)
    artist_of = np.full(len(names), -1, np.int32)
    artist_of[np.fromiter(map(bool, names), bool, len(names))] = known
    return artists, artist_of


def related_artists(library: Library, graph: Neighbors) -> tuple[list[Positions], list[str]]:
    """Return each artist's related artists that have tracks, and notes.

    A name that matches no artist exactly may match one in another letter case.
    """
    found = library.artists.find(graph.ids)
    folded = {name.casefold(): at for at, name in enumerate(library.artists)}
    for at in np.flatnonzero(found < 0):
        found[at] = folded.get(graph.ids[int(at)].casefold(), -1)
    sources, targets = found[entry_rows(links_of(graph).starts)], found[links_of(graph).targets]
    kept = (sources >= 0) & (targets >= 0) & (sources != targets)
    if not kept.any():
        raise InputError(
            f"{graph.source.name} links no two artists that have tracks. It has "
            f"{sample(graph.ids)}; the tracks' artists are {sample(library.artists)}. Check that "
            "both use the same names or ids."
        )
    shape = (len(library.artists),) * 2
    links = csr_array((np.ones(kept.sum(), bool), (sources[kept], targets[kept])), shape=shape)
    alone = np.diff(links.indptr) == 0
    notes = list(graph.notes)
    if seeds := int(np.append(alone, True)[library.artist_of].sum()):
        whose = f" ({counted(int(alone.sum()), 'artist')}: {sample(library.artists[alone])})"
        notes.append(
            warning(
                f"No related artist with tracks, and so no neighbours, for {seeds:,} of "
                f"{counted(len(library.ids), 'seed track')}{whose if alone.any() else ''}."
            )
        )
    return list(np.split(links.indices, links.indptr[1:-1])), notes
