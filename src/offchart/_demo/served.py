"""A simulated A/B test: two weeks of what a service showed to its listeners, and their clicks."""

import numpy as np

from offchart._data.interactions import Interactions, activity
from offchart._data.sparse import pattern, reindex
from offchart._data.tables.output import Coded, Columns
from offchart._fixes.prices import Prices
from offchart._ranking.ranker import Ranker

_ARMS = "control", "fixed"
_FIX = Prices(strength=0.3)
_START, _DAY, _DAYS = np.datetime64("2025-01-06T00:00:00"), 86_400, 14
_VISITS = 5  # for each listener, on average
_SLOTS = 10
# The chance of a click in the first slot, on a track of the listener's test plays and on another.
_LIKED, _OTHER = 0.5, 0.03


def simulate_served(ranker: Ranker, test: Interactions, seed: int) -> Columns:
    """Return a row for each slot that was shown.

    Half of the listeners get the plain lists, and half the lists under a fix. Those with longer
    histories visit more often. A visit shows ten of the tracks on the listener's list, in order.
    """
    random = np.random.default_rng([seed, 2])
    users = len(ranker.user_ids)
    arms = random.permutation(users) % len(_ARMS)
    lists = np.where(arms[:, None] == 0, ranker.top().items, ranker.top(_FIX).items)

    appetite = activity(ranker.train)
    visitors = random.choice(users, _VISITS * users, p=appetite / appetite.sum())
    visitors[0] = np.flatnonzero(arms == 0)[0]  # the arm that a log shows first is the baseline
    seconds = np.sort(random.integers(_DAYS * _DAY, size=len(visitors)))
    places = np.sort(random.random((len(visitors), ranker.n)).argsort(axis=1)[:, :_SLOTS], axis=1)
    shown = lists[visitors[:, None], places]

    visit, slot = np.nonzero(shown >= 0)
    user, item = visitors[visit], shown[visit, slot]
    rows, columns = test.user_ids.find(ranker.user_ids), ranker.item_ids.find(test.item_ids)
    liked = pattern(reindex(test.matrix, rows, columns, len(ranker.item_ids)))[user, item]
    chance = np.where(liked, _LIKED, _OTHER) / np.log2(slot + 2)
    times = np.datetime_as_string(_START + seconds, timezone="UTC").astype(object)
    return {
        "time": Coded(times, visit),
        "user": Coded(ranker.user_ids.labels, user),
        "item": Coded(ranker.item_ids.labels, item),
        "position": slot + 1,
        "click": (random.random(len(chance)) < chance).astype(np.int64),
        "arm": Coded(np.array(_ARMS, object), arms[user]),
    }
