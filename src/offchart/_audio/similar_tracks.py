"""The network of tracks: Celma & Herrera (2008), eq. 9, and the hybrid of their section 5.2."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._audio.approximate import Index, approximate_note, index_if_faster
from offchart._audio.library import Library
from offchart._audio.search import SEEDS, nearest
from offchart._audio.space import Positions
from offchart._base.memory import check_memory
from offchart._data.ids import inverse
from offchart._data.neighbors import Neighbors, from_top
from offchart._engine.blocks import map_blocks, spans
from offchart._kernels.heap import best_from_both_ends, empty_heaps

_RECALL_FROM_ONE_END = 0.91  # With the links found from their other end, that is about 0.95.
_INDEXED_SEEDS = 2048


class _TrackSearch(NamedTuple):
    library: Library
    everyone: Positions
    groups: Positions
    k: int


class _SeedBlock(NamedTuple):
    seeds: Positions
    among: Positions | None  # the artists whose tracks are candidates, if not all


def similar_tracks(
    library: Library, *, k: int, other_artists: bool, related: list[Positions] | None, exact: bool
) -> Neighbors:
    """Return each track's `k` nearest: of all, of other artists, or of its `related` artists."""
    tracks = np.arange(len(library.ids))
    k = min(k, len(tracks) - 1)
    check_memory(32 * len(tracks) * k, f"Keeping {k:,} neighbours a track", "Choose a smaller -k.")
    if related is None:
        blocks = [_SeedBlock(tracks[some], None) for some in spans(len(tracks), SEEDS)]
    else:
        blocks = [
            _SeedBlock(own[some], among)
            for own, among in zip(library.tracks_of, related, strict=True)
            for some in spans(len(own) if len(among) else 0, SEEDS)
        ]
    by_artist = other_artists & (library.artist_of >= 0)
    groups = np.where(by_artist, library.artist_of, -1 - tracks)
    job = _TrackSearch(library, library.in_tie_order([tracks]), groups, k)
    notes: list[str] = []
    if related is None and not exact:
        index, notes = index_if_faster(library.space, job.everyone, groups, k, _RECALL_FROM_ONE_END)
        if index:
            return _approximate(library, index)

    targets = np.full((len(tracks), k), -1, np.int32)
    similarities = np.zeros((len(tracks), k), np.float32)
    for at, found, values in map_blocks(_search, job, blocks, label="Finding similar tracks"):
        targets[at], similarities[at] = found, values
    return replace(from_top(library.ids, targets, similarities), notes=tuple(notes))


def _approximate(library: Library, index: Index) -> Neighbors:
    """Return the network of all tracks, from twice as many links as each is to keep."""
    seeds, k, tie_rank = index.by_cluster(), index.k, library.ids.tie_rank
    check_memory(48 * len(seeds) * k, f"Keeping {k:,} neighbours a track", "Choose a smaller -k.")
    targets = np.full((len(seeds), 2 * k), -1, np.int32)
    nearness = np.zeros(targets.shape, np.float32)
    blocks = [seeds[some] for some in spans(len(seeds), _INDEXED_SEEDS)]
    for at, found, values in map_blocks(_look_up, index, blocks, label="Finding similar tracks"):
        targets[at], nearness[at] = found, values
    best, best_ties = empty_heaps(len(seeds), k)
    best_from_both_ends(targets, nearness, tie_rank, best, best_ties)
    targets = np.append(inverse(tie_rank), np.int32(-1))[best_ties]
    rows, places = np.nonzero(targets[index.sample] >= 0)
    note = approximate_note(index.recall(rows, targets[index.sample[rows], places]))
    return replace(from_top(library.ids, targets, library.space.similarity(best)), notes=(note,))


def _look_up(
    index: Index, seeds: Positions
) -> tuple[tuple[Positions, Positions], Positions, NDArray[np.float64]]:
    found = index.nearest(seeds, 2 * index.k)
    return (seeds[found.seeds], found.places), index.candidates[found.candidates], found.nearness


def _search(
    job: _TrackSearch, block: _SeedBlock
) -> tuple[tuple[Positions, Positions], Positions, NDArray[np.float64]]:
    """Return the (track, place) of each link that a block finds, its target and its similarity."""
    library, candidates = job.library, job.everyone
    if block.among is not None:
        candidates = library.in_tie_order([library.tracks_of[each] for each in block.among])
    found = nearest(library.space, block.seeds, candidates, job.groups, job.k)
    at = block.seeds[found.seeds], found.places
    return at, candidates[found.candidates], library.space.similarity(found.nearness)
