"""Simulated users: their hidden tastes, and what they pick in a round or in a whole log.

In the feedback loop, a taste is a mix of topics, and a topic is a distribution over items:
Hofmann's probabilistic latent semantic analysis (1999). The chance that a user comes across an item
alone is the dot product of the user's row of `mixes` and the item's row of `topics`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._kernels.jit import kernel, step


class UserLikes(NamedTuple):
    """What each user likes.

    Attributes:
        mixes: Shape (users, topics). Each row sums to 1.
        topics: Shape (items, topics). Each column sums to 1.
        fame: Shape (items,). The factor by which an item is found more often than it deserves.
        usual: Shape (users,). The appeal of a typical item of the user's own.
    """

    mixes: NDArray[np.float64]
    topics: NDArray[np.float64]
    fame: NDArray[np.float64]
    usual: NDArray[np.float64]


class Draws(NamedTuple):
    """All the chance in one round, which every arm shares. Each array has a row for each pick.

    Attributes:
        users: Who picks, in ascending order.
        follows: Uniform. The user turns to their list if this is below the follow rate.
        accepts: Uniform, of shape (picks, n): one for each place in the list.
        finds: Shape (picks, tries). The items that the user comes across alone, in order.
    """

    users: NDArray[np.int32]
    follows: NDArray[np.float64]
    accepts: NDArray[np.float64]
    finds: NDArray[np.int32]


@step
def _chance(mixes: NDArray[np.float64], topics: NDArray[np.float64], user: int, item: int) -> float:
    total = 0.0
    for topic in range(mixes.shape[1]):
        total += mixes[user, topic] * topics[item, topic]
    return total


@step
def _liking(tastes: UserLikes, user: int, item: int) -> float:
    """Return how much a user likes an item, from 0 to 1. A typical item of their own gets 1/2."""
    appeal = _chance(tastes.mixes, tastes.topics, user, item) / tastes.fame[item]
    return float(appeal / (appeal + tastes.usual[user]))


@kernel
def share_out_pairs(
    starts: NDArray[np.int64],
    items: NDArray[np.int32],
    mixes: NDArray[np.float64],
    topics: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Share each pair of a log among the topics that explain it: the E step of the fit.

    Returns:
        The shares summed for each user, the same for each item, and the chance of each pair.
    """
    of_users, of_items, chances = (
        np.zeros(mixes.shape),
        np.zeros(topics.shape),
        np.empty(len(items)),
    )
    for user in range(len(starts) - 1):
        for at in range(starts[user], starts[user + 1]):
            item = items[at]
            chances[at] = _chance(mixes, topics, user, item)
            scale = 1 / chances[at]
            for topic in range(mixes.shape[1]):
                share = mixes[user, topic] * topics[item, topic] * scale
                of_users[user, topic] += share
                of_items[item, topic] += share
    return of_users, of_items, chances


@kernel
def pick_items(
    starts: NDArray[np.int64],
    history: NDArray[np.int32],
    lists: NDArray[np.int32],
    follow: float,
    tastes: UserLikes,
    draws: Draws,
) -> tuple[NDArray[np.int32], NDArray[np.bool_], NDArray[np.float64]]:
    """Make each pick of a round: from the user's list if they turn to it and accept, or else alone.

    Args:
        history: The items that each user has, in rows that begin at `starts`.
        lists: Shape (users, n), with -1 for an empty slot.

    Returns:
        Each pick's item, or -1 if the user came across nothing new; whether it is from the list;
        and how much the user likes it.
    """
    picks = len(draws.users)
    picked, listed, liking = (
        np.full(picks, -1, np.int32),
        np.zeros(picks, np.bool_),
        np.zeros(picks),
    )
    owner = np.full(len(tastes.fame), -1, np.int32)  # the latest user who is known to have an item
    for pick in range(picks):
        user = draws.users[pick]
        if pick == 0 or user != draws.users[pick - 1]:
            for at in range(starts[user], starts[user + 1]):
                owner[history[at]] = user
        for place in range(lists.shape[1] if draws.follows[pick] < follow else 0):
            item = lists[user, place]
            if item < 0 or owner[item] == user:
                continue
            if draws.accepts[pick, place] < _liking(tastes, user, item) / np.log2(place + 2):
                picked[pick], listed[pick] = item, True
                break
        for item in draws.finds[pick]:
            if picked[pick] < 0 and owner[item] != user:
                picked[pick] = item
        if picked[pick] >= 0:
            owner[picked[pick]] = user
            liking[pick] = _liking(tastes, user, picked[pick])
    return picked, listed, liking


# In a simulated log, a cluster of taste is a run of consecutive items, so a draw from it is a draw
# from a stretch of the one cumulative distribution. A guide table (Chen & Asau, 1974) finds the
# item in about one step.


@kernel
def draw_items(
    starts: NDArray[np.int64],
    tastes: NDArray[np.float64],
    odds: NDArray[np.float64],
    cumulative: NDArray[np.float64],
    guide: NDArray[np.int32],
    random: np.random.Generator,
) -> NDArray[np.int32]:
    """Return distinct items for each user, in rows that begin at `starts`.

    Args:
        tastes: Shape (users, sources, 2). Each source's stretch of the cumulative distribution.
        odds: Shape (sources,). The cumulative chance of drawing from each source.
        cumulative: Shape (items,). The share of popularity up to and with each item.
        guide: For each of equal steps of that share, the first item that reaches it.
    """
    items = np.empty(starts[-1], np.int32)
    holder = np.full(len(cumulative), -1, np.int32)
    for user in range(len(starts) - 1):
        at = starts[user]
        while at < starts[user + 1]:
            source, roll = 0, random.random()
            while odds[source] <= roll:
                source += 1
            low, high = tastes[user, source, 0], tastes[user, source, 1]
            share = low + random.random() * (high - low)
            item = guide[int(share * (len(guide) - 1))]
            while cumulative[item] < share:
                item += 1
            if holder[item] != user:
                holder[item] = user
                items[at] = item
                at += 1
    return items
