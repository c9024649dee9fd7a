"""A simulated service with known tastes, whose recommender leans on hits more than its users do."""

import numpy as np
import pandas as pd

USERS, ITEMS, DEPTH, N = 1200, 200, 50, 4


def date(week):
    return str((pd.Timestamp("2024-01-01") + pd.Timedelta(weeks=week)).date())


class Service:
    """Its `chances` are those of a pick within a week, for an item that is shown."""

    def __init__(self, seed=0, users=USERS):
        self.rng = rng = np.random.default_rng(seed)
        fame = 1 / np.arange(3, ITEMS + 3)
        tastes = np.exp(rng.normal(0, 1, (users, ITEMS)))
        self.chances = np.minimum(0.035 * tastes * fame**0.3, 0.5)
        self.scores = tastes * fame**1.2
        self.log, self.week = self._rows(rng.random(tastes.shape) < 0.004 + fame / 2, -1), 0

    def export(self):
        items = np.argsort(-self.scores, axis=1)[:, :DEPTH]
        scores = np.take_along_axis(self.scores, items, axis=1)
        users = np.repeat(np.arange(len(items)), DEPTH)
        return self._named(users, items.ravel()).assign(score=scores.ravel())

    def slots(self, lists):
        """Return which pairs some lists hold."""
        slots = np.zeros(self.chances.shape, bool)
        slots[tuple(lists[key].str[1:].astype(int) for key in ("user", "item"))] = True
        return slots

    def live_a_week(self, lists=None, lift=1):
        """Log a week's picks. What `lists` lack is picked only 1 time in `lift`."""
        chances = self.chances
        if lists is not None:
            chances = np.where(self.slots(lists), chances, chances / lift)
        picks = self._rows(self.rng.random(chances.shape) < chances, self.week)
        self.log, self.week = pd.concat([self.log, picks], ignore_index=True), self.week + 1

    def turn_to_the_charts(self):
        """From now on, users want what the recommender ranks highest and little else."""
        ranks = (-self.scores).argsort(axis=1).argsort(axis=1)
        self.chances = np.where(ranks < N, 0.15, 0.002)

    def _rows(self, picked, week):
        rows = self._named(*np.nonzero(picked))
        days = pd.to_timedelta(self.rng.integers(7, size=len(rows)), "D")
        return rows.assign(date=pd.Timestamp(date(week)) + days)

    def _named(self, users, items):
        return pd.DataFrame({"user": [f"u{x}" for x in users], "item": [f"i{x}" for x in items]})
