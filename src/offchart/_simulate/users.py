"""Simulated users, modelled on a log: their hidden tastes, and the chance in each round."""

import numpy as np
from numpy.typing import NDArray

from offchart._data.interactions import Interactions, activity, popularity
from offchart._kernels.feedback import Draws, UserLikes, share_out_pairs

TOPICS = 32
# In a round, a user adds this share of their first history, on average.
PACE = 0.05

_FITTING_STEPS = 40
# Everyone has a little of the common taste: as much as this many items of their own.
_COMMON_ITEMS = 1.0
# A user who keeps coming across items that they have already then looks where others look.
_TRIES, _OWN_TRIES = 20, 12
_TINY = 1e-12


class SimulatedUsers:
    """The users of a log, with tastes that a topic model finds in it.

    The fit gives each item its share of the log. So users who are left alone keep the log about
    as concentrated as it is, and any drift is a recommender's doing.

    Args:
        merit: How much of an item's popularity is deserved, from 0 to 1. The rest is fame, which
            makes users find the item but not like it.
    """

    def __init__(self, log: Interactions, merit: float, random: np.random.Generator) -> None:
        self._random, self._sizes = random, activity(log)
        starts, items = log.matrix.indptr.astype(np.int64), log.matrix.indices.astype(np.int32)
        mixes, topics = _fit_topics(starts, items, len(log.item_ids), random)
        fame = popularity(log).astype(np.float64) ** (1 - merit)
        appeal = share_out_pairs(starts, items, mixes, topics)[2] / fame[items]
        usual = np.exp(np.add.reduceat(np.log(appeal), starts[:-1]) / self._sizes)
        self.tastes = UserLikes(mixes, topics, fame, usual)
        self._topic_of, self._item_of = _Sampler(mixes), _Sampler(topics.T)

    def next_round(self, n: int) -> Draws:
        """Draw who picks in a round, and all that chance decides about each pick."""
        random = self._random
        counts = random.poisson(PACE * self._sizes)
        users = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        guides = random.integers(len(counts), size=(len(users), _TRIES), dtype=np.int32)
        guides[:, :_OWN_TRIES] = users[:, None]
        topics = self._topic_of.draw(guides.ravel(), random)
        finds = self._item_of.draw(topics, random).reshape(len(users), _TRIES)
        return Draws(users, random.random(len(users)), random.random((len(users), n)), finds)


def _fit_topics(
    starts: NDArray[np.int64], items: NDArray[np.int32], width: int, random: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the users' mixes and the topics, fitted by expectation-maximisation."""
    mixes = random.dirichlet(np.ones(TOPICS), len(starts) - 1)
    topics = np.full((width, TOPICS), 1 / width)
    for _ in range(_FITTING_STEPS):
        of_users, of_items, _ = share_out_pairs(starts, items, mixes, topics)
        of_users += _COMMON_ITEMS * of_users.sum(axis=0) / len(items)
        of_items += _TINY  # so that no chance is 0
        mixes = of_users / of_users.sum(axis=1, keepdims=True)
        topics = of_items / of_items.sum(axis=0)
    return mixes, topics


class _Sampler:
    """Draws a column from any row of a matrix whose rows each sum to 1."""

    def __init__(self, chances: NDArray[np.float64]) -> None:
        self._width = chances.shape[1]
        # Row r covers the stretch from r to r + 1 of one running total.
        self._running = (np.cumsum(chances, axis=1) + np.arange(len(chances))[:, None]).ravel()

    def draw(self, rows: NDArray[np.int32], random: np.random.Generator) -> NDArray[np.int32]:
        """Return a column for each of the rows."""
        found = self._running.searchsorted(rows + random.random(len(rows)))
        columns = found - rows.astype(np.int64) * self._width
        return np.asarray(columns.clip(0, self._width - 1), np.int32)
