"""A small simulated music service: plays with times, and tracks with artists and genres."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from offchart._data.ids import Ids
from offchart._data.interactions import Interactions
from offchart._data.simulate import Shape, simulate_clusters
from offchart._data.sparse import csr, entry_rows
from offchart._data.tables.output import Columns

_GENRES = (
    *("Ambient", "Blues", "Classical", "Country", "Disco", "Folk", "Funk", "Hip hop"),
    *("House", "Jazz", "Metal", "Pop", "Punk", "Reggae", "Rock", "Soul"),
)
_SHAPE = Shape(
    users=1000,
    items=9999,
    pairs=35_000,
    activity_spread=0.7,
    fewest=10,
    popularity_spread=2.6,
    top_share=0.02,
    clusters=len(_GENRES),
    taste=0.7,
)
_ARTISTS_A_GENRE = 25
_START, _DAY, _DAYS = 1_704_067_200, 86_400, 364  # from the first second of 2024
_LATE_SHARE = 0.1


def simulate_service(seed: int) -> tuple[Interactions, Columns]:
    """Return a log with plays and times, and its table of items."""
    log, genres = simulate_clusters(_SHAPE, seed=seed)
    random = np.random.default_rng([seed, 1])
    matrix = log.matrix
    plays = np.ceil(random.lognormal(1, 1.1, matrix.nnz)).astype(np.float32)
    user_ids = Ids(f"u{int(user):04}" for user in log.user_ids)
    item_ids = Ids(f"t{int(item):04}" for item in log.item_ids)
    artists = genres * _ARTISTS_A_GENRE + random.integers(_ARTISTS_A_GENRE, size=len(genres)) + 1
    items: Columns = {
        "item": list(item_ids),
        "name": [f"Track {item[1:]}" for item in item_ids],
        "artist": [f"Artist {artist:03}" for artist in artists],
        "genre": [_GENRES[genre] for genre in genres],
    }
    played = csr(matrix.indptr, matrix.indices, plays, len(item_ids))
    times = _times(log, random)
    return replace(log, user_ids=user_ids, item_ids=item_ids, matrix=played, _times=times), items


def _times(log: Interactions, random: np.random.Generator) -> NDArray[np.float64]:
    """Spread plays over a year, in which some tracks come out late and some users are quick."""
    users, items = log.matrix.shape
    released = random.random(items) * (random.random(items) < _LATE_SHARE)
    slowness = random.lognormal(0, 0.4, users)
    start = released[log.matrix.indices]
    wait = random.random(log.matrix.nnz) ** (1 / slowness[entry_rows(log.matrix.indptr)])
    return np.asarray(np.floor(_START + (start + (1 - start) * wait) * _DAYS * _DAY))
