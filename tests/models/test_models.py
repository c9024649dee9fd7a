import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import issparse

import offchart as oc
from offchart._models.models import Models
from offchart._models.similarity import cosine_neighbors
from offchart._ranking.ranker import Ranker
from tests.logs import listed, log_from, logs, skewed_log, tie

LOG = skewed_log(80, 50, 0.15)
SPECS = [
    "item-knn",
    "item-knn:inverted=true",
    "user-knn:k=5,values=true",
    "user-knn:k=2,inverted=1",
]
SPECS += ["als:factors=4", "ease", "rp3beta", "popular", "random"]


def dense(scorer, rows=None):
    block = scorer.scores(np.arange(len(scorer.user_ids)) if rows is None else rows)
    return block.toarray() if issparse(block) else block


@pytest.fixture(scope="module", params=[*SPECS, "export", "factors"])
def scorer(request):
    if request.param == "export":
        return oc.read_scores(Ranker(LOG, oc.user_knn(LOG), n=20).lists().to_pandas())
    if request.param == "factors":
        users, items = (np.random.default_rng(0).random((size, 3)) for size in LOG.matrix.shape)
        return oc.factors(LOG.user_ids, LOG.item_ids, users, items)
    return Models(LOG).build(request.param)


@pytest.mark.slow
def test_the_scorer_contract(scorer):
    assert isinstance(scorer, oc.Scorer)
    whole, rows = dense(scorer), np.array([7, 2, 2, 0])
    assert whole.shape == (len(scorer.user_ids), len(scorer.item_ids))
    assert np.isfinite(whole).all()
    assert (dense(scorer, rows) == whole[rows]).all()
    assert dense(scorer, rows[:0]).shape == (0, whole.shape[1])
    # A cluster's workers get a copy.
    assert (dense(pickle.loads(pickle.dumps(scorer))) == whole).all()


@pytest.mark.slow
def test_lists_hold_the_best_unseen_scores(scorer):
    ranker = Ranker(LOG, scorer, n=3)
    unseen = np.where(ranker.history.toarray() > 0, 0, dense(scorer))
    top = ranker.top()
    assert (np.maximum(top.scores, 0) == -np.sort(-np.maximum(unseen, 0))[:, :3]).all()
    assert (np.take_along_axis(unseen, top.items, 1) == top.scores)[top.items >= 0].all()


@pytest.mark.parametrize("fix", [oc.Bayes, oc.Novelty])
def test_both_rescorings_work_on_every_scorer(scorer, fix):
    ranker = Ranker(LOG, scorer, n=3)
    assert listed(ranker.lists(fix(0))) == listed(ranker.lists())
    assert listed(ranker.lists(fix(1))) != listed(ranker.lists())


@pytest.mark.slow
@given(logs, st.booleans(), st.integers(1, 9))
def test_knn_is_equations_9_to_12(log, values, k):
    r = log.matrix.toarray() if values else log.matrix.toarray() > 0
    users, items = (
        cosine_neighbors(log, of=of, k=k, values=values).matrix.toarray()
        for of in ("users", "items")
    )
    for fit, standard, inverted in [
        (oc.user_knn, users @ r, users.T @ r),
        (oc.item_knn, r @ items, r @ items.T),
    ]:
        rescued = np.where(inverted.any(axis=1, keepdims=True), inverted, standard)
        for expected, options in [
            (standard, {}),
            (inverted, {"inverted": True, "fallback": "none"}),
            (rescued, {"inverted": True}),
        ]:
            model = fit(log, k=k, values=values, **options)
            np.testing.assert_allclose(dense(model), expected, rtol=1e-5)


def test_the_fallback_is_counted():
    log = log_from(u1="a b c", u2="a b c", u3="a d")
    pure = oc.user_knn(log, k=1, inverted=True, fallback="none")
    assert listed(Ranker(log, pure).lists())["u3"] == []
    lists = Ranker(log, oc.user_knn(log, k=1, inverted=True)).lists()
    assert listed(lists)["u3"] == sorted("bc", key=tie)
    assert "1 user had an empty inverted neighbourhood" in lists.notes[0]


def test_any_network_becomes_a_recommender(tmp_path):
    path = tmp_path / "similar, by audio.csv"
    path.write_text("source,target,similarity\na,c,0.2\na,b,0.9\na,other,0.5\n")
    log = log_from(u1="a", u2="b c")
    lists = Ranker(log, Models(log).build(f"item-knn:neighbors={path}")).lists()
    assert listed(lists) == {"u1": ["b", "c"], "u2": []}
    assert any("1 node that the log does not have" in note for note in lists.notes)
    assert listed(Ranker(log, oc.item_knn(log, neighbors=path, k=1)).lists())["u1"] == ["b"]


@pytest.mark.parametrize("shape", [(40, 25), (25, 40)])
@pytest.mark.parametrize("values", [False, True])
def test_ease_is_its_closed_form(shape, values):
    log = skewed_log(*shape, 0.3)
    r = np.float64(log.matrix.toarray() if values else log.matrix.toarray() > 0)
    p = np.linalg.inv(r.T @ r + 5 * np.eye(r.shape[1]))
    expected = r @ (np.eye(len(p)) - p / np.diag(p))
    model = Models(log).build(f"ease:regularization=5,values={values}")
    np.testing.assert_allclose(dense(model), expected, atol=1e-5)
    np.testing.assert_array_equal(
        dense(oc.ease(log, regularization=5, values=values)), dense(model)
    )


@pytest.mark.parametrize("values", [False, True])
def test_rp3beta_is_its_random_walk(values):
    assert LOG.matrix.data.max() > 1
    r = np.float64(LOG.matrix.toarray() if values else LOG.matrix.toarray() > 0)
    to_users, to_items = (r / r.sum(axis=0)).T, r / r.sum(axis=1, keepdims=True)
    walk = to_users**0.7 @ to_items**0.7 / (r > 0).sum(axis=0) ** 0.4
    np.fill_diagonal(walk, 0)
    model = Models(LOG).build(f"rp3beta:alpha=0.7,beta=0.4,values={values}")
    np.testing.assert_allclose(dense(model), r @ walk, rtol=1e-5)
    in_python = oc.rp3beta(LOG, alpha=0.7, beta=0.4, values=values)
    np.testing.assert_array_equal(dense(in_python), dense(model))


def test_als_solves_the_weighted_least_squares_of_hu_koren_and_volinsky():
    model = oc.als(LOG, factors=3, confidence=4, regularization=2, iterations=60)
    liked = LOG.matrix.toarray()[:, 0] > 0
    weighted = model.scores.args[0]._users.T * (1 + 4 * liked)
    expected = np.linalg.solve(
        weighted @ model.scores.args[0]._users + 2 * np.eye(3), weighted @ liked
    )
    np.testing.assert_allclose(model.scores.args[0]._items[0], expected, atol=1e-3)


def test_popular_counts_listeners_and_not_plays():
    log = log_from(u1="a a a", u2="b", u3="b", u4="c")
    assert listed(Ranker(log, oc.popular(log)).lists())["u4"] == ["b", "a"]


def test_random_is_seeded_and_even():
    log = skewed_log(3000, 12, 0.5)
    first = [
        Ranker(log, oc.random(log, seed=seed), n=12, repeats=True).top().items for seed in (0, 0, 1)
    ]
    assert (first[0] == first[1]).all()
    assert (first[0] != first[2]).any()
    assert (np.sort(first[0]) == np.arange(12)).all()
    assert np.bincount(first[0][:, 0]) == pytest.approx([len(log.user_ids) / 12] * 12, rel=0.25)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("knn", "Choose from: item-knn, user-knn"),
        ("item-knn:kk=3", "takes k, inverted, fallback"),
        ("item-knn:k=3,k=4", "each once"),
        ("item-knn:k=many", 'k is "many"'),
        ("item-knn:k=0", "at least 1"),
        ("item-knn:inverted=perhaps", "valid boolean"),
        ("item-knn:fallback=popular", "'standard' or 'none'"),
        ("popular:k=3", "takes none"),
        ("ease:regularization=nan", "above 0"),
        ("rp3beta:beta=-1", "from 0 to 2"),
    ],
)
def test_a_bad_spec_says_what_is_allowed(spec, message):
    with pytest.raises(oc.InputError, match=message):
        Models(LOG).build(spec)


def test_a_spec_may_be_typed_loosely():
    loose = Models(LOG).build("Item_KNN: K=3, inverted=True")
    assert (dense(loose) == dense(oc.item_knn(LOG, k=3, inverted=True))).all()


def test_factors_must_match_their_ids():
    with pytest.raises(oc.InputError, match=r"shapes \(2, 3\) and \(3, 1\)"):
        oc.factors("ab", "x", np.ones((2, 3)), np.ones((3, 1)))


def test_a_fit_that_fails_numerically_names_the_setting():
    log = oc.read_interactions({"user": list("aabbccdd"), "item": list("xyxyxyxy")})
    with pytest.raises(oc.InputError, match="Choose a larger one"):
        oc.ease(log, regularization=1e-300)
    with pytest.raises(oc.InputError, match="Choose a lower confidence"):
        oc.als(log, confidence=1e30)


@pytest.mark.parametrize(
    "fit", [oc.item_knn, oc.user_knn, oc.ease, oc.rp3beta, oc.popular, oc.random]
)
def test_a_model_reads_its_log_as_it_is_told(fit):
    log = {"user": list("aabbb"), "item": list("xyxyz"), "plays": [3, 2, 2, 4, 1]}
    assert list(fit(log, reading=oc.Reading(min_value=2)).item_ids) == ["x", "y"]
