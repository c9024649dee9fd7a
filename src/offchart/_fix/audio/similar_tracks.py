"""The network of tracks: Celma & Herrera (2008), eq. 9, and the hybrid of their section 5.2."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.memory import check_memory
from offchart._core.neighbors import Neighbors, from_top
from offchart._engine.blocks import map_blocks, spans
from offchart._fix.audio.library import Library
from offchart._fix.audio.search import SEEDS, nearest
from offchart._fix.audio.space import Positions


class _Job(NamedTuple):
    library: Library
    everyone: Positions
    groups: Positions
    k: int


class _Block(NamedTuple):
    seeds: Positions
    among: Positions | None  # the artists whose tracks are candidates, if not all


def similar_tracks(
    library: Library, *, k: int, other_artists: bool, related: list[Positions] | None
) -> Neighbors:
    """Return each track's `k` nearest: of all, of other artists, or of its `related` artists."""
    tracks = np.arange(len(library.ids))
    k = min(k, len(tracks) - 1)
    check_memory(32 * len(tracks) * k, f"Keeping {k:,} neighbours a track", "Choose a smaller -k.")
    if related is None:
        blocks = [_Block(tracks[some], None) for some in spans(len(tracks), SEEDS)]
    else:
        blocks = [
            _Block(own[some], among)
            for own, among in zip(library.tracks_of, related, strict=True)
            for some in spans(len(own) if len(among) else 0, SEEDS)
        ]
    by_artist = other_artists & (library.artist_of >= 0)
    groups = np.where(by_artist, library.artist_of, -1 - tracks)
    job = _Job(library, library.in_tie_order([tracks]), groups, k)

    targets = np.full((len(tracks), k), -1, np.int32)
    similarities = np.zeros((len(tracks), k), np.float32)
    for at, found, values in map_blocks(_search, job, blocks, label="Finding similar tracks"):
        targets[at], similarities[at] = found, values
    return from_top(library.ids, targets, similarities)


def _search(
    job: _Job, block: _Block
) -> tuple[tuple[Positions, Positions], Positions, NDArray[np.float64]]:
    """Return the (track, place) of each link that a block finds, its target and its similarity."""
    library, candidates = job.library, job.everyone
    if block.among is not None:
        candidates = library.in_tie_order([library.tracks_of[each] for each in block.among])
    found = nearest(library.space, block.seeds, candidates, job.groups, job.k)
    at = block.seeds[found.seeds], found.places
    return at, candidates[found.candidates], library.space.similarity(found.nearness)
