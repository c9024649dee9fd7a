"""Leaks that are too mild to show in hits, and honest models that must not be taken for one."""

import numpy as np
import pandas as pd
import pytest

import offchart as oc


def picks(tastes, each, seed=0):
    """Return a simulated log in a random order."""
    random = np.random.default_rng(seed)
    items = np.argsort(-(tastes + random.gumbel(size=tastes.shape)), axis=1)[:, :each]
    rows = {"user": np.repeat(np.arange(len(tastes)), each), "item": items.ravel()}
    return pd.DataFrame(rows).sample(frac=1, random_state=seed)


def sides(log):
    return log[: 4 * len(log) // 5], log[4 * len(log) // 5 :]


def leak(model, train, test):
    return oc.audit(train, model, test=test, experiments=False).recommenders[0].leak


def is_withheld(graph, train, test):
    return oc.network(graph, popularity=train, test=test).networks[0].precision is None


_random = np.random.default_rng(1)
TASTES = _random.normal(size=(600, 4)) @ _random.normal(size=(4, 200)) / 2 - np.log(
    np.arange(200) + 5
)
LOG = picks(TASTES, 20)


@pytest.mark.parametrize("k", [50, 200])
def test_user_knn_on_the_whole_log_is_a_leak(k):
    train, test = sides(LOG)
    lists = oc.recommend(LOG, f"user-knn:k={k}", n=60, repeats=True).to_pandas()
    assert "user kNN on the log and the test data together" in leak(lists, train, test)
    assert leak(oc.user_knn(train, k=k), train, test) is None


def test_a_graph_of_the_whole_log_is_a_leak_though_no_item_is_new():
    train, test = sides(LOG)
    assert set(test.item) <= set(train.item)
    assert is_withheld(oc.neighbors(LOG, k=10), train, test)
    assert not is_withheld(oc.neighbors(train, k=10), train, test)


@pytest.mark.parametrize(("size", "each", "slope"), [(15, 8, 2), (20, 20, 0.5), (30, 12, 1)])
def test_a_model_that_knows_the_true_tastes_is_no_leak(size, each, slope):
    # Whole histories nearly fill a cluster, so kNN on them comes close to the truth.
    users, items = np.arange(500), np.arange(5 * size)
    tastes = np.where(users[:, None] % 5 == items // size, 0, -9) - slope * np.log(items % size + 1)
    train, test = sides(picks(tastes, each))
    assert leak(oc.factors(users, items, tastes, np.eye(len(items))), train, test) is None
    graph = oc.neighbors(picks(np.tile(tastes, (8, 1)), each, seed=1), k=10)
    assert not is_withheld(graph, train, test)
