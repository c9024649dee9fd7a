import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

import offchart as oc
from offchart._audience import search as module
from tests.logs import log_from, logs, skewed_log, tie
from tests.scores import Dense, dense_for


def likelihood(log, scorer):
    """Return eq. 14 for each pair that may be offered, and NaN for the others."""
    shares = scorer.table / np.where(np.isnan(scorer.table).all(0), 1, np.nansum(scorer.table, 0))
    return np.where(log.matrix.toarray() > 0, np.nan, shares)


def rows(found):
    return list(found.to_pandas().itertuples(index=False, name=None))


@given(logs, st.integers(1, 9), st.sampled_from([None, 4]))
def test_each_item_gets_its_best_users_who_lack_it(log, per_item, levels):
    scorer, expected = dense_for(log, levels=levels), []
    for item, column in zip(log.item_ids, likelihood(log, scorer).T, strict=True):
        pairs = [(user, p) for user, p in zip(log.user_ids, column, strict=True) if not np.isnan(p)]
        best = sorted(pairs, key=lambda pair: (-pair[1], tie(pair[0])))[:per_item]
        expected += [(item, user, rank, pytest.approx(p)) for rank, (user, p) in enumerate(best, 1)]
    assert rows(oc.audience(log, scorer, per_item=per_item)) == expected


@given(logs, st.integers(1, 6), st.integers(1, 4), st.sampled_from([None, 1]), st.integers(1, 3))
def test_caps_hold_and_no_pair_with_room_is_left(log, per_item, per_user, levels, passes):
    scorer = dense_for(log, levels=levels)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_PAIRS_PER_PASS", 1)
        patch.setattr(module, "_PASSES", passes)
        found = rows(oc.audience(log, scorer, per_item=per_item, max_per_user=per_user))
    taken = np.zeros(log.matrix.shape, int)
    for item, user, *_ in found:
        taken[log.user_ids.positions[user], log.item_ids.positions[item]] += 1
    allowed = ~np.isnan(likelihood(log, scorer))
    assert (taken <= allowed).all()
    assert taken.sum(0).max() <= per_item
    assert taken.sum(1).max() <= per_user
    assert not (
        allowed & (taken == 0) & np.outer(taken.sum(1) < per_user, taken.sum(0) < per_item)
    ).any()


@pytest.mark.parametrize("seed", range(5))
def test_the_total_is_near_the_exact_optimum(seed):
    log = skewed_log(120, 30, 0.15, seed)
    scorer = dense_for(log, seed)
    seats = np.repeat(np.nan_to_num(likelihood(log, scorer)), 3, axis=1)
    optimum = seats[linear_sum_assignment(seats, maximize=True)].sum()
    total = oc.audience(log, scorer, per_item=3, max_per_user=1).to_pandas()["score"].sum()
    assert 0.93 * optimum < total <= optimum + 1e-9


def test_negative_scores_become_a_softmax_over_users():
    log = skewed_log(30, 8, 0.3)
    scorer = dense_for(log, shift=-2000, absent=0)
    found, shares = oc.audience(log, scorer, per_item=2), softmax(scorer.table, axis=0)
    assert "softmax" in found.notes[0]
    assert len(rows(found)) == 2 * len(log.item_ids)
    for item, user, _, score in rows(found):
        assert score == pytest.approx(
            shares[log.user_ids.positions[user], log.item_ids.positions[item]]
        )


def test_named_items_repeats_and_shortfalls():
    log = log_from(u1="a", u2="a b", u3="c")
    found = oc.audience(log, "item-knn", items=["b", "zzz"], per_item=5)
    assert rows(found) == [("b", "u1", 1, 0.5)]
    assert '"zzz"' in found.notes[0]
    assert "1 item got fewer than 5 users" in found.notes[1]
    assert len(rows(oc.audience(log, "item-knn", items=["b"], per_item=5, repeats=True))) == 2
    with pytest.raises(oc.InputError, match="share no item"):
        oc.audience(log, "item-knn", items=["zzz"], per_item=5)


def test_scores_with_an_offset_for_each_user_are_standardised():
    log = skewed_log(100, 30, 0.1)
    fair = dense_for(log, absent=0)
    fair.table = np.random.default_rng(0).normal(10, 1, fair.table.shape)
    offsets = np.random.default_rng(1).normal(0, 2, (len(fair.table), 1))
    biased = Dense(fair.user_ids, fair.item_ids, fair.table + offsets)
    assert oc.audience(log, fair, per_item=5).notes == ()
    asked = oc.audience(log, fair, per_item=5, within_user=True)
    unasked = oc.audience(log, biased, per_item=5)
    assert [row[:3] for row in rows(unasked)] == [row[:3] for row in rows(asked)]
    assert asked.notes == ()
    assert is_standardised(unasked)


def is_standardised(found):
    return any(note.startswith("Warning") and "standardised" in note for note in found.notes)


def with_offsets(export, size):
    users, ids = pd.factorize(export["user"])
    offsets = np.random.default_rng(0).normal(0, size * export["score"].std(), len(ids))
    return export.assign(score=export["score"] + offsets[users])


def test_offsets_in_the_demos_export_cost_no_hits(demo_files):
    log = oc.read_interactions(demo_files / "train.csv")
    export, test = (pd.read_csv(demo_files / name) for name in ("top200.csv", "test.csv"))
    plain, moved = (oc.audience(log, x, per_item=10) for x in (export, with_offsets(export, 3)))
    assert (is_standardised(plain), is_standardised(moved)) == (False, True)
    before, after = (len(x.to_pandas().merge(test, on=["user", "item"])) for x in (plain, moved))
    assert after > 0.95 * before


@pytest.mark.parametrize("model", ["item-knn:k=20", "user-knn:k=30"])
@pytest.mark.parametrize("per_item", [3, 100])
def test_a_knn_export_is_left_alone_until_it_has_offsets(model, per_item):
    log = skewed_log(300, 200, 0.06)
    export = oc.recommend(log, model, n=50).to_pandas()
    assert not is_standardised(oc.audience(log, export, per_item=per_item))
    assert is_standardised(oc.audience(log, with_offsets(export, 3), per_item=per_item))


def test_what_may_not_be_shown_is_offered_to_nobody():
    log = log_from(u1="a", u2="a b c", u3="a")
    found = oc.audience(log, "item-knn", per_item=5, catalog=["a", "b"], exclude=[("u1", "b")])
    assert [row[:2] for row in rows(found)] == [("b", "u3")]
