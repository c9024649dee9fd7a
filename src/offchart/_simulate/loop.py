"""One arm's loop: retrain, serve, let the users pick, and add their picks to the log."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._data.interactions import Interactions, activity, popularity
from offchart._evaluate.exposure import evenness, share
from offchart._evaluate.judge import Judge
from offchart._evaluate.metrics import METRICS
from offchart._evaluate.outcome import evaluate_lists
from offchart._fixes.protocol import Fix
from offchart._kernels.feedback import Draws, UserLikes, pick_items
from offchart._models.models import ModelFactory
from offchart._ranking.ranker import Ranker
from offchart._simulate.result import Measures


class Loop:
    """A log that grows under one recommender, or under none.

    Args:
        judge: The judge of the log as it starts.
        follow: The chance that a user turns to their list for a pick.

    Attributes:
        notes: What the first round's recommender had to say. Later rounds say much the same.
    """

    def __init__(
        self, judge: Judge, factory: ModelFactory | None, fix: Fix | None, follow: float
    ) -> None:
        self._judge, self._factory, self._fix, self._follow = judge, factory, fix, follow
        self._positions = judge.positions_of(judge.train.item_ids)
        self._new_value = np.median(judge.train.matrix.data)
        self.log = judge.train
        self.notes: list[str] = []

    def play(self, tastes: UserLikes, draws: Draws) -> Measures:
        """Play one round, and return how things stand after it."""
        matrix, lists = self.log.matrix, self._lists()
        history = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)
        picked, listed, liking = pick_items(*history, lists, self._follow, tastes, draws)
        made = picked >= 0
        self._add(draws.users[made], picked[made])
        served = evaluate_lists(self._judge, self._positions, lists)
        listeners = popularity(self.log)
        return Measures(
            evenness=evenness(listeners),
            picked_items=len(np.unique(picked[made])),
            dead_items=np.count_nonzero(listeners == self._judge.listeners),
            similarity=mean_similarity(self.log),
            satisfaction=share(liking.sum(), made.sum()),
            from_lists=share(listed.sum(), made.sum()),
            list_evenness=METRICS["evenness"].of(served),
        )

    def _lists(self) -> NDArray[np.int32]:
        """Retrain, and return each user's list in the log's own users and items."""
        lists = np.full((len(self.log.user_ids), self._judge.n), -1, np.int32)
        if self._factory:
            ranker = Ranker(self.log, self._factory(self.log), n=self._judge.n)
            known = ranker.train_rows >= 0
            items = ranker.top(self._fix).items[known]
            lists[ranker.train_rows[known]] = np.append(ranker.train_items, -1)[items]
            if self.log is self._judge.train:
                self.notes = ranker.notes
        return lists

    def _add(self, users: NDArray[np.int32], items: NDArray[np.int32]) -> None:
        """Add new pairs to the log, each with the log's median value."""
        old = self.log.matrix.tocoo()
        values = np.append(old.data, np.full(len(items), self._new_value, np.float32))
        # Adding two matrices would drop the pairs whose value is 0.
        grown = csr_array(
            (values, (np.append(old.row, users), np.append(old.col, items))), old.shape
        )
        self.log = Interactions(self.log.user_ids, self.log.item_ids, grown, (), self.log.source)


def mean_similarity(log: Interactions) -> float:
    """Return the cosine similarity of two users' sets of items, averaged over all pairs of users.

    The squared length of the sum of all unit vectors is the sum of all their dot products.
    """
    sizes = activity(log)
    summed = np.bincount(log.matrix.indices, np.repeat(sizes**-0.5, sizes))
    return max(0.0, float((summed**2).sum() - len(sizes)) / (len(sizes) * (len(sizes) - 1)))
