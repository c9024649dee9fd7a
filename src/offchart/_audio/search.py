"""Exact nearest neighbours, a tile of cosines at a time (Celma & Herrera 2008, eq. 9).

A matrix product gives the tile. Each seed's k-th best so far sets a least cosine, so that only the
few pairs above it are ever scored and sorted.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._audio.space import Positions, Space, Values
from offchart._data.sparse import entry_places, row_pointers

SEEDS = 512
_FIRST_TILE = 64
_TILE = 1024


class NearestPairs(NamedTuple):
    """Pairs: a place among the seeds, a place among the candidates, and their nearness."""

    seeds: Positions
    candidates: Positions
    nearness: Values

    @property
    def places(self) -> Positions:
        """Each pair's place in its seed's list, from 0."""
        return entry_places(row_pointers(np.bincount(self.seeds)))

    def take(self, which: NDArray[Any]) -> "NearestPairs":
        """Return some of the pairs."""
        return NearestPairs(self.seeds[which], self.candidates[which], self.nearness[which])


def nearest(
    space: Space, seeds: Positions, candidates: Positions, groups: Positions, k: int
) -> NearestPairs:
    """Return each seed's `k` nearest candidates outside its own group, by seed and best first.

    Args:
        seeds: At most `SEEDS`.
        candidates: The earlier one wins a tie. The search is fastest when they are shuffled.
        groups: Shape (vectors,). The group of each vector.
    """
    queries = space.vectors[seeds]
    to_beat = np.full(len(seeds), -np.inf)
    least = to_beat.astype(np.float32)
    found = [NearestPairs(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))]
    start = waiting = 0
    while start < len(candidates):
        tile = candidates[start : start + min(max(start, _FIRST_TILE), _TILE)]
        cosines = queries @ space.vectors[tile].T
        row, column = np.divmod(np.flatnonzero(cosines >= least[:, None]), len(tile))
        nearness = space.nearness(cosines[row, column], seeds[row], tile[column])
        better = (nearness > to_beat[row]) & (groups[seeds[row]] != groups[tile[column]])
        found.append(NearestPairs(row[better], start + column[better], nearness[better]))
        start += len(tile)
        waiting += int(better.sum())
        if waiting >= k * len(seeds):
            pairs, table = _tabulate(found, len(seeds), k)
            to_beat = np.partition(table, -k)[:, -k]
            least = space.least_cosine(to_beat, seeds)
            found, waiting = [pairs.take(pairs.nearness >= to_beat[pairs.seeds])], 0

    pairs, table = _tabulate(found, len(seeds), k)
    sizes = np.bincount(pairs.seeds, minlength=len(seeds))[:, None]
    places = np.argsort(-table, kind="stable")[:, :k]
    return pairs.take((row_pointers(sizes)[:-1, None] + places)[places < sizes])


def _tabulate(
    found: list[NearestPairs], seed_count: int, least_width: int
) -> tuple[NearestPairs, Values]:
    """Group pairs by seed, in the order found, and lay their nearness out with a row a seed."""
    pairs = NearestPairs._make(map(np.concatenate, zip(*found, strict=True)))
    # On 16 bits a stable sort is a radix sort.
    pairs = pairs.take(np.argsort(pairs.seeds.astype(np.uint16), kind="stable"))
    sizes = np.bincount(pairs.seeds, minlength=seed_count)[:, None]
    table = np.full((seed_count, max(sizes.max(), least_width)), -np.inf)
    table[np.arange(table.shape[1]) < sizes] = pairs.nearness
    return pairs, table
