"""Signs that a recommender which was fitted elsewhere has seen the test data.

A leak stops a job, so each sign is one that an honest recommender does not show: not one that
follows trends, scores new items by their content or offers repeats. A mild leak can pass.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import pdtr

from offchart._base.words import counted, percent
from offchart._data.interactions import Interactions, popularity
from offchart._data.sparse import column_sums, entry_rows, pattern, reindex
from offchart._evaluate.judge import Judge
from offchart._evaluate.outcome import Outcome, evaluate
from offchart._evaluate.resemblance import follows_test_rows
from offchart._models.baselines import popular
from offchart._models.fitted import FittedModel
from offchart._models.models import Models
from offchart._ranking.blocks import blocks_of
from offchart._ranking.ranker import Ranker

_FEWEST_HITS, _FEWEST_NEW_ITEMS, _FEWEST_USERS = 30, 10, 30
_NEARLY_ALL = 0.95
# Of the slots that they gave to items with no training rows, models that had seen the test rows
# got 49% to 96% right, and content models under 5%.
_NEW_ITEM_PRECISION = 0.4


def find_leak(model: FittedModel, plain: Outcome) -> str | None:
    """Return a sentence on how a model shows that it has seen the test data, or None.

    Args:
        plain: The outcome of its plain lists. The caller names the model and gives the advice.
    """
    judge = plain.judge
    if judge.test is None:
        return None
    rows = judge.rows_in(model.user_ids)
    whole_export = _Listed.in_export(model, judge, judge.test, rows) if model.export else None
    return (
        (whole_export and _leaves_out_the_test_items(whole_export))
        or _knows_who_picks_new_items(model, plain, judge.test, whole_export)
        or _holds_the_test_items(plain, judge.test, rows >= 0)
        or follows_test_rows(model, judge.train, judge.judged_log)
    )


def find_hindsight(model: FittedModel, past: Interactions, following: Interactions) -> str | None:
    """Return a sentence if an export is for just the users who came back after its date."""
    returned = following.user_ids.find(past.user_ids) >= 0
    listed = model.user_ids.find(past.user_ids) >= 0
    if listed.sum() < _FEWEST_USERS or returned.mean() >= 0.5:
        return None
    if returned[listed].mean() <= _NEARLY_ALL:
        return None
    return (
        f"Nearly all of its users came back, and only {percent(returned.mean(), 0)} of the log's "
        "did. A policy that is fitted to it knows who will come."
    )


class _Listed(NamedTuple):
    """Counts for each item of an export, over the judged users that it has a list for.

    Attributes:
        lists: The lists that hold the item, at any depth, for a user to whom it is new.
        picks: The users who have it in the test data and not in training.
        hits: Those of them whose own list holds it.
    """

    users: int
    lists: NDArray[np.float64]
    picks: NDArray[np.float64]
    hits: NDArray[np.float64]

    @classmethod
    def in_export(
        cls, model: FittedModel, judge: Judge, test: Interactions, rows: NDArray[np.int32]
    ) -> "_Listed":
        judged = np.zeros(len(model.user_ids), bool)
        judged[rows[rows >= 0]] = True

        def pairs_of(log: Interactions) -> csr_array:
            users = np.where(judged, log.user_ids.find(model.user_ids), -1).astype(np.int32)
            items = model.item_ids.find(log.item_ids)
            return pattern(reindex(log.matrix, users, items, len(model.item_ids)))

        seen = pairs_of(judge.train)
        picked = pairs_of(test) > seen
        counts = np.zeros((2, len(model.item_ids)))
        for some in blocks_of(model).map(partial(_count_block, judged, seen, picked)):
            counts += some
        return cls(int(judged.sum()), counts[0], column_sums(picked, binary=True), counts[1])

    @property
    def by_chance(self) -> NDArray[np.float64]:
        """The hits to expect if the lists were dealt to the users at random."""
        return self.picks * self.lists / max(self.users, 1)


def _count_block(
    judged: NDArray[np.bool_],
    seen: csr_array,
    picked: csr_array,
    rows: NDArray[np.intp],
    block: Any,
) -> NDArray[np.float64]:
    users = rows[judged[rows]]
    listed = pattern(block)[np.flatnonzero(judged[rows])] > seen[users]
    hits = listed.multiply(picked[users]).tocsr()
    return np.array([column_sums(each, binary=True) for each in (listed, hits)])


def _leaves_out_the_test_items(listed: _Listed) -> str | None:
    """Even a poor recommender finds some of the items that other users' lists find by chance."""
    hits, by_chance = int(listed.hits.sum()), listed.by_chance.sum()
    if hits >= by_chance / 20 or pdtr(hits, by_chance) > 1e-6:
        return None
    return (
        f"Its lists hold {hits:,} of their users' test items, where other users' lists would hold "
        f"{by_chance:,.0f}. It probably left them out as already seen."
    )


def _knows_who_picks_new_items(
    model: FittedModel, plain: Outcome, test: Interactions, whole_export: _Listed | None
) -> str | None:
    """A content model lists new items too, but cannot tell just which few users will pick each."""
    judge = plain.judge
    new = judge.train.item_ids.find(model.item_ids) < 0
    if whole_export:
        new &= whole_export.lists > 0
    in_test = test.item_ids.find(model.item_ids[new]) >= 0
    if in_test.sum() < max(_FEWEST_NEW_ITEMS, 0.8 * new.sum()):
        return None
    hit_items = judge.test_items()[plain.hit_entries]
    hit_items = hit_items[judge.train.item_ids.find(test.item_ids)[hit_items] < 0]
    # The first n items of each list, and then its whole depth: the slots, the hits, and the sum
    # over the hits of the share of all users who picked that item.
    views = [
        (
            plain.unknown_slots + plain.slots[judge.listeners == 0].sum(),
            len(hit_items),
            popularity(test)[hit_items].sum() / len(test.user_ids),
        )
    ]
    if whole_export:
        users, lists, picks, found = whole_export
        views.append((lists[new].sum(), found[new].sum(), found[new] @ picks[new] / users))
    for slots, hits, shares in views:
        if hits >= _FEWEST_HITS and hits / slots >= max(_NEW_ITEM_PRECISION, 3 * shares / hits):
            return (
                f"It lists {counted(int(new.sum()), 'item')} that the training log lacks. "
                f"{in_test.sum():,} of them are in the test data, and {percent(hits / slots, 0)} "
                "of their slots go to the very users who have them there."
            )
    return None


def _holds_the_test_items(
    plain: Outcome, test: Interactions, covered: NDArray[np.bool_]
) -> str | None:
    """Count only known items that are new to the user, on which the baselines can compete."""
    judge, train = plain.judge, plain.judge.train
    users, items = train.user_ids.find(test.user_ids), test.item_ids.find(train.item_ids)
    seen = pattern(reindex(train.matrix, users, items, len(test.item_ids)))
    owners, picked = entry_rows(test.matrix.indptr), test.matrix.indices
    counts = train.item_ids.find(test.item_ids)[picked] >= 0
    if counts.any():
        counts &= ~seen[owners, picked]
    hits = int(counts[plain.hit_entries].sum())
    each_users = np.bincount(owners[counts], minlength=len(test.user_ids))[judge.rows[covered]]
    possible = int(np.minimum(each_users, judge.n).sum())
    if hits < max(_FEWEST_HITS, possible / 3):
        return None

    def hits_of(baseline: FittedModel) -> int:
        ranker = Ranker(train, baseline, n=judge.n, allowed=judge.allowed)
        return int(evaluate(judge, ranker)[0].hits[covered].sum())

    # The test data's own charts know every trend, which a model of recent rows can only guess.
    lead = 1.25 if hits >= _NEARLY_ALL * possible else 2
    best = hits_of(popular(test))
    if hits >= lead * best:
        best = max(best, hits_of(Models(train).knn("items", k=100, inverted=True)))
    if hits < lead * best:
        return None
    return (
        f"Its lists have {hits:,} of {possible:,} possible hits, where the better of item kNN "
        f"and the most popular items has {best:,}."
    )
