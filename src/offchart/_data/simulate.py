"""Simulated logs, with heavy-tailed popularity and activity and with clusters of taste."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.memory import check_memory
from offchart._base.reading import Source
from offchart._data.ids import Ids
from offchart._data.interactions import Interactions, select
from offchart._data.sparse import column_sums, csr, row_pointers
from offchart._engine.blocks import map_threads, spans
from offchart._kernels.feedback import draw_items

_FAVOURITES = np.array([0.6, 0.3, 0.1])  # how a user's taste divides between three clusters
_BLOCK_USERS = 8192
_ROUNDS = 30


@dataclass(frozen=True)
class Shape:
    """The size and the statistics of a simulated log.

    Attributes:
        activity_spread: The sigma of users' log-normal activity, held from `fewest` to `most`.
        popularity_spread: The sigma of items' log-normal popularity.
        top_share: The share of all draws that no item quite reaches.
        taste: The chance that a draw comes from a user's own clusters.
    """

    users: int
    items: int
    pairs: int
    activity_spread: float = 1.15
    fewest: int = 1
    most: int = 6000
    popularity_spread: float = 2.15
    top_share: float = 0.0052
    clusters: int = 40
    taste: float = 0.45


_NETFLIX = Shape(480_000, 17_700, 100_000_000)
_MILLION_SONG = Shape(
    1_100_000,
    380_000,
    48_000_000,
    activity_spread=1.1,
    fewest=10,
    most=4400,
    popularity_spread=2.05,
    top_share=0.0045,
    clusters=400,
    taste=0.6,
)
SHAPES = {
    "nf": replace(_NETFLIX, users=48_000, pairs=10_000_000),
    "msd": replace(_MILLION_SONG, users=110_000, items=100_000, pairs=4_800_000),
    "nf-full": _NETFLIX,
    "msd-full": _MILLION_SONG,
}


class SimulatedLog(NamedTuple):
    """A log, and the taste cluster of each of its items."""

    log: Interactions
    clusters: NDArray[np.int32]


def simulate(shape: Shape | str, *, seed: int = 0) -> Interactions:
    """Return a binary log of a given or named shape. Items that nobody drew are left out."""
    return simulate_clusters(SHAPES[shape] if isinstance(shape, str) else shape, seed=seed).log


def simulate_clusters(shape: Shape, *, seed: int = 0) -> SimulatedLog:
    """Return a simulated log with the clusters that lie behind it."""
    check_memory(14 * shape.pairs, "The simulated log", "Simulate fewer pairs.")
    random = np.random.default_rng(seed)
    starts = row_pointers(_activity(shape, random))
    cumulative = _cumulative_popularity(shape, random)
    edges = np.linspace(0, shape.items, min(shape.clusters, shape.items) + 1).astype(np.int64)
    tastes = _tastes(shape, np.r_[0, cumulative][edges], random)
    odds = np.r_[np.cumsum(_FAVOURITES) * shape.taste, 1]
    guide = np.searchsorted(cumulative, np.linspace(0, 1, 2 * shape.items)).astype(np.int32)
    # Shuffled ids give no kernel the locality of items that sit beside their cluster.
    shuffled = random.permutation(shape.items).astype(np.int32)
    items = np.empty(starts[-1], np.int32)

    def draw(users: slice) -> None:
        rows = starts[users.start : users.stop + 1]
        own = np.random.default_rng([seed, users.start, 1])
        drawn = draw_items(rows - rows[0], tastes[users], odds, cumulative, guide, own)
        offsets = np.repeat(np.arange(len(rows) - 1) * shape.items, np.diff(rows))
        items[rows[0] : rows[-1]] = np.sort(offsets + shuffled[drawn]) - offsets

    list(map_threads(draw, spans(shape.users, _BLOCK_USERS), label="Simulating"))
    matrix = csr(starts, items, np.ones(len(items), np.float32), shape.items)
    user_ids, item_ids = Ids(range(1, shape.users + 1)), Ids(range(1, shape.items + 1))
    log = Interactions(user_ids, item_ids, matrix, (), Source("the simulated log"))
    clusters = np.empty(shape.items, np.int32)
    clusters[shuffled] = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    in_use = column_sums(matrix, binary=True) > 0
    return SimulatedLog(select(log, np.ones(len(items), bool)), clusters[in_use])


def _activity(shape: Shape, random: np.random.Generator) -> NDArray[np.int64]:
    """Return each user's number of items, scaled until they sum to about `pairs`."""
    appetite = random.lognormal(0, shape.activity_spread, shape.users)
    appetite *= shape.pairs / appetite.sum()
    most = max(1, min(shape.most, shape.items // 2))
    for _ in range(_ROUNDS):
        sizes = np.minimum(np.round(shape.fewest + appetite), most)
        appetite *= shape.pairs / sizes.sum()
    return np.asarray(sizes, np.int64)


def _cumulative_popularity(shape: Shape, random: np.random.Generator) -> NDArray[np.float64]:
    """Return the running share of log-normal weights, the largest bent softly under a cap."""
    weights = random.lognormal(0, shape.popularity_spread, shape.items)
    weights /= weights.sum()
    for _ in range(_ROUNDS):
        capped = weights / np.hypot(1, weights / shape.top_share)
        weights /= capped.sum()
    running = np.cumsum(capped)
    return np.asarray(running / running[-1])


def _tastes(
    shape: Shape, bounds: NDArray[np.float64], random: np.random.Generator
) -> NDArray[np.float64]:
    """Return each user's sources: three clusters, picked by their popularity, then everything."""
    picked = random.choice(len(bounds) - 1, (shape.users, len(_FAVOURITES)), p=np.diff(bounds))
    tastes = np.tile([0.0, 1.0], (shape.users, len(_FAVOURITES) + 1, 1))
    tastes[:, :-1, 0], tastes[:, :-1, 1] = bounds[picked], bounds[picked + 1]
    return tastes
