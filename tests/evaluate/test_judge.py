from collections import Counter
from dataclasses import dataclass
from math import log2
from statistics import mean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import offchart as oc
from offchart._evaluate.intervals.bootstrap import relative_interval, t_interval
from tests.logs import log_from, skewed_log


@dataclass
class Dense:
    user_ids: list
    item_ids: list
    table: np.ndarray

    def scores(self, rows):
        return self.table[rows]


def items_of(log):
    rows = log.matrix.tolil().rows
    return {
        user: {log.item_ids[at] for at in row} for user, row in zip(log.user_ids, rows, strict=True)
    }


def literal_metrics(train, test, lists, n, part):
    history, truth = items_of(train), items_of(test)
    listeners = Counter(item for items in history.values() for item in items)
    lists = {user: lists.get(user, []) for user in truth}
    slots = [item for items in lists.values() for item in items]
    right = [item for user, items in lists.items() for item in items if item in truth[user]]
    shown = Counter(item for item in slots if item in listeners)

    worth = test.to_pandas().set_index(["user", "item"])["value"].astype(float).to_dict()

    def ndcg(user):
        gain = sum(1 / log2(at + 2) for at, item in enumerate(lists[user]) if item in truth[user])
        return gain / sum(1 / log2(at + 2) for at in range(min(n, len(truth[user]))))

    def per_list(worth):
        return mean(mean(map(worth, items)) if items else 0 for items in lists.values())

    return {
        "precision": len(right) / n / len(truth),
        "recall": mean(len(truth[user] & {*lists[user]}) / len(truth[user]) for user in truth),
        "ndcg": mean(map(ndcg, truth)),
        "epc": per_list(lambda item: 1 - listeners[item] / len(history)),
        "efd": per_list(
            lambda i: log2(listeners.total() / (listeners[i] or min(listeners.values())))
        ),
        "entropy": -sum(c / shown.total() * log2(c / shown.total()) for c in shown.values()),
        "catalog_coverage": len(shown) / len(listeners),
        "user_coverage": mean(map(bool, lists.values())),
        "mean_popularity": mean(listeners[item] for item in slots),
        "correct_items": len({*right} & {*listeners}),
        "head_share": mean(part.get(item) == "head" for item in slots),
        "tail_share": mean(part.get(item) == "tail" for item in slots),
        "unknown_share": mean(item not in part for item in slots),
        "value": sum(worth[user, item] for user in truth for item in truth[user] & {*lists[user]})
        / len(truth),
        "tail_hit_share": mean(part.get(item) == "tail" for item in right) if right else None,
    }


@given(st.integers(0, 1000), st.integers(1, 12))
def test_metrics_equal_their_literal_twin(seed, n):
    """With cold users, unknown items, short lists and missing lists."""
    train, test = skewed_log(25, 20, 0.3, seed), skewed_log(30, 25, 0.3, seed + 1)
    random = np.random.default_rng(seed)
    table = np.where(random.random((28, 24)) < 0.3, random.normal(size=(28, 24)), np.nan)
    scorer = Dense([f"u{at}" for at in range(28, 0, -1)], [f"i{at}" for at in range(24)], table)
    result = oc.audit(train, scorer, test=test, n=n, experiments=False)
    found, items = result.recommenders[0].model_dump(), result.to_pandas("items")
    part = dict(zip(items.item, items.part, strict=True))
    lists = oc.recommend(train, scorer, n=n).to_pandas().groupby("user").item.agg(list).to_dict()
    expected = literal_metrics(train, test, lists, n, part)
    assert {key: found[key] for key in expected} == pytest.approx(expected)


def test_two_halves_add_up_to_the_whole():
    train, test = skewed_log(60, 40, 0.2), skewed_log(60, 40, 0.2, seed=1)
    lists = oc.recommend(train, "item-knn").to_pandas()
    half = lists.user.str[1:].astype(int) % 2 == 0
    exports = {"whole": lists, "first": lists[half], "second": lists[~half]}
    result = oc.audit(train, exports, test=test, covered_users=True, experiments=False)
    items, users = result.to_pandas("items"), result.to_pandas("users")
    assert items.slots_whole.equals(items.slots_first + items.slots_second)
    assert np.array_equal(users.hits_whole, users.hits_first.fillna(users.hits_second), True)


def test_groups_and_their_mixes():
    middle = {f"m{at}": "a b" for at in range(6)}
    train = log_from(top1="a", top2="a", odd1="d e", odd2="f g", **middle)
    test = log_from(top1="b", top2="b", odd1="c", odd2="d", cold="a")
    niche, mainstream = oc.audit(train, "popular", test=test, n=1).recommenders[0].user_groups
    assert (niche.group, niche.users, niche.precision) == ("niche", 2, 0)
    assert (niche.own.head, niche.listed.head, niche.mix_gap) == (0, 1, 1)
    assert (mainstream.group, mainstream.precision, mainstream.own.head) == ("mainstream", 1, 1)


@pytest.mark.parametrize("discrete", [True, False])
def test_intervals_agree_with_resampling_the_users(discrete):
    random = np.random.default_rng(0)
    before = random.poisson(2, 800) if discrete else random.lognormal(size=800)
    after = before + (random.poisson(0.3, 800) if discrete else random.normal(size=800))
    picks = random.integers(800, size=(4000, 800))
    ends = np.quantile((after - before)[picks].mean(axis=1), [0.025, 0.975])
    found = t_interval(after - before)
    assert found.difference == pytest.approx((after - before).mean())
    assert (found.low, found.high) == pytest.approx(ends, abs=0.06 * np.ptp(ends))
    if discrete:
        ends = np.quantile(after[picks].sum(axis=1) / before[picks].sum(axis=1) - 1, [0.025, 0.975])
        found = relative_interval(before, after, seed=0)
        assert (found.low, found.high) == pytest.approx(ends, abs=0.06 * np.ptp(ends))
