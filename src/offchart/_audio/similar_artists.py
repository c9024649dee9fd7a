"""The network of artists, from their tracks' votes: Celma & Herrera (2008), eq. 10.

Raw votes favour artists with many tracks. Votes per track favour those with few, whose means vary
more. So votes are divided by a power of the number of tracks, fitted to favour neither.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._audio.approximate import Index, approximate_note, index_if_faster
from offchart._audio.library import Library
from offchart._audio.search import SEEDS, nearest
from offchart._audio.space import Positions, Values
from offchart._base.memory import check_memory
from offchart._data.neighbors import Neighbors, from_top
from offchart._engine.blocks import map_blocks

REPRESENTATIVES = 100
_MOST_VOTES = 2000
_SHORTLIST = 10  # times k
_POWERS = np.linspace(1, 0.5, 21)
_FEWEST_TO_FIT = 10
_RECALL = 0.93


class _ArtistSearch(NamedTuple):
    library: Library
    voters: list[Positions]
    sizes: Positions
    everyone: Positions
    related: list[Positions] | None
    votes: int
    shortlist: int
    approximate: Index | None


def similar_artists(
    library: Library, *, k: int, related: list[Positions] | None, exact: bool
) -> Neighbors:
    """Return each artist's `k` most similar artists: of all, or of its `related` ones."""
    voters = [representatives(library, tracks) for tracks in library.tracks_of]
    sizes = np.array([len(tracks) for tracks in voters])
    k = min(k, len(sizes) - 1)
    shortlist = min(_SHORTLIST * k, len(sizes) - 1)
    check_memory(48 * len(sizes) * shortlist, "Counting the votes", "Choose a smaller -k.")
    # Enough to reach k artists, even past the largest.
    votes = min(int(k * sizes.mean() + sizes.max()), max(_MOST_VOTES, k))
    everyone, index = library.in_tie_order(voters), None
    notes: list[str] = []
    if related is None and not exact:
        index, notes = index_if_faster(library.space, everyone, library.artist_of, votes, _RECALL)
        notes += [approximate_note(index.sampled_recall)] if index else []
    job = _ArtistSearch(library, voters, sizes, everyone, related, votes, shortlist, index)

    artists = np.arange(len(sizes))
    if related is None:
        block_of = np.cumsum(sizes) // (SEEDS - REPRESENTATIVES)
        blocks = np.split(artists, np.flatnonzero(np.diff(block_of)) + 1)
    else:
        blocks = [artists[at : at + 1] for at in artists if len(related[at])]
    targets = np.zeros((len(sizes), shortlist), np.int32)
    tallies = np.zeros((len(sizes), shortlist))
    for counts in map_blocks(_count_votes, job, blocks, label="Finding similar artists"):
        for artist, voted, tally in counts:
            targets[artist, : len(voted)], tallies[artist, : len(voted)] = voted, tally
    network = from_top(library.artists, *_fair_top(targets, tallies / sizes[:, None], sizes, k))
    return replace(network, notes=tuple(notes))


def representatives(library: Library, tracks: Positions) -> Positions:
    """Return the tracks of one artist that are nearest to its mean, `REPRESENTATIVES` at most."""
    if len(tracks) <= REPRESENTATIVES:
        return tracks
    tracks = library.in_tie_order([tracks])
    vectors = library.space.vectors[tracks]
    typical = (vectors * vectors.mean(axis=0)).sum(axis=1)
    return tracks[np.argsort(-typical, kind="stable")[:REPRESENTATIVES]]


def _count_votes(job: _ArtistSearch, artists: Positions) -> list[tuple[int, Positions, Values]]:
    """Return for each of some artists a shortlist of others, in tie order, and their votes."""
    library, candidates = job.library, job.everyone
    if job.related is not None:
        candidates = library.in_tie_order([job.voters[each] for each in job.related[artists[0]]])
    seeds = np.concatenate([job.voters[artist] for artist in artists])
    if job.approximate:
        found = job.approximate.nearest(seeds)
    else:
        found = nearest(library.space, seeds, candidates, library.artist_of, job.votes)
    # Votes fade down each list, so that where the list is cut matters little.
    weights = library.space.similarity(found.nearness) * (1 - found.places / job.votes)
    ends = np.searchsorted(found.seeds, np.cumsum(job.sizes[artists])[:-1])
    ballots = np.split(library.artist_of[candidates[found.candidates]], ends)

    counts: list[tuple[int, Positions, Values]] = []
    for artist, ballot, weight in zip(artists, ballots, np.split(weights, ends), strict=True):
        voted, places = np.unique(ballot, return_inverse=True)
        tally, ties = np.bincount(places, weight), library.artists.tie_rank[voted]
        kept = np.lexsort((ties, -tally / job.sizes[voted] ** _POWERS.mean()))[: job.shortlist]
        kept = kept[np.argsort(ties[kept])]
        counts.append((int(artist), voted[kept], tally[kept].astype(np.float64)))
    return counts


def _fair_top(
    targets: NDArray[np.int32], tallies: Values, sizes: Positions, k: int
) -> tuple[NDArray[np.int32], Values]:
    """Rank the shortlists at the highest power at which small artists gain no more than by chance.

    Args:
        targets: Shape (artists, shortlist), as are the `tallies`, which are 0 for a pad.
    """
    for power in _POWERS:
        scores = tallies / (sizes.max() * (sizes / sizes.max()) ** power)[targets]
        order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
        scores = np.take_along_axis(scores, order, axis=1)
        top = np.where(scores > 0, np.take_along_axis(targets, order, axis=1), np.int32(-1))
        if len(sizes) < _FEWEST_TO_FIT or not _favors_small(top, sizes):
            break
    return top, scores


def _favors_small(top: NDArray[np.int32], sizes: Positions) -> bool:
    """Return whether exposure falls with an artist's size by more than one standard error."""
    places = np.nonzero(top >= 0)[1]
    exposure = np.bincount(top[top >= 0], top.shape[1] - places, len(sizes))
    if not np.ptp(exposure) or not np.ptp(sizes):
        return False
    return bool(np.corrcoef(exposure, np.log(sizes))[0, 1] < -(len(sizes) ** -0.5))
