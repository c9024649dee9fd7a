from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import offchart as oc
from offchart._models.api import as_scorer
from offchart._ranking import pickers
from offchart._ranking.ranker import Ranker
from tests.logs import listed, log_from, logs, skewed_log, tie

SPECS = ["item-knn:k=5", "item-knn:k=3,inverted=true,values=true", "user-knn:k=8,inverted=true"]


def literal_ranking(log, scores, weights, n, repeats=False):
    """Each user's (item position, score) pairs, by sorting all of them."""
    seen, ties = log.matrix.toarray() > 0, [tie(label) for label in log.item_ids]
    lists = []
    for user, row in enumerate(scores.astype(float) * weights):
        items = [item for item in np.flatnonzero(row) if repeats or not seen[user, item]]
        items.sort(key=lambda item, row=row: (-row[item], ties[item]))
        lists.append([(item, row[item]) for item in items[:n]])
    return lists


def ranking(ranker, fixes):
    blocks = [tops for _, tops in ranker.blocks(fixes)]
    return [
        [
            [(item, score) for item, score in zip(*row, strict=True) if item >= 0]
            for tops in blocks
            for row in zip(*tops[at], strict=True)
        ]
        for at in range(len(fixes))
    ]


def check_bayes(log, spec, alphas, n, repeats=False):
    model = as_scorer(log, spec)
    scores = model.scores(np.arange(len(log.user_ids))).toarray()
    ranker = Ranker(log, model, n=n, repeats=repeats)
    mass = ranker.mass()
    np.testing.assert_allclose(mass, scores.sum(axis=0, dtype=float), rtol=1e-5)
    found = ranking(ranker, [oc.Bayes(alpha) for alpha in alphas])
    for alpha, lists in zip(alphas, found, strict=True):
        weights = np.where(mass > 0, mass, 1) ** -alpha
        assert lists == literal_ranking(log, scores, weights, n, repeats)


@pytest.mark.slow
@given(logs, st.sampled_from(SPECS), st.sampled_from([1, 3, 100]), st.booleans())
def test_the_fused_kernel_equals_the_literal_twin(log, spec, n, repeats):
    check_bayes(log, spec, [0.0, 0.3, 1.0], n, repeats)


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["item-knn:k=30", "user-knn:k=10"])
def test_a_wide_sweep_equals_the_literal_twin(spec):
    check_bayes(skewed_log(60, 2500, 0.03), spec, [step / 20 for step in range(21)], 10)


@given(logs, st.booleans(), st.sampled_from([1, 3, 100]))
def test_any_scorer_equals_the_literal_twin(log, sparse, n):
    scores = np.random.default_rng(0).integers(0, 4, log.matrix.shape).astype(float)
    block = csr_array(scores) if sparse else np.where(scores > 0, scores, np.nan)
    scorer = SimpleNamespace(user_ids=log.user_ids, item_ids=log.item_ids, scores=block.__getitem__)
    plain, fixed = ranking(Ranker(log, scorer, n=n), [None, oc.Bayes(0.5)])
    assert plain == literal_ranking(log, scores, 1, n)
    assert fixed == literal_ranking(log, scores, np.maximum(scores.sum(axis=0), 1) ** -0.5, n)


@pytest.mark.slow
@given(logs, st.sampled_from([0.3, 1.0]))
def test_novelty_equals_the_literal_twin(log, weight):
    def z(values):
        return (values - values.mean()) / values.std() if np.ptp(values) else 0 * values

    ranker = Ranker(log, oc.user_knn(log, k=5), n=4)
    novelty = 1 - (log.matrix.toarray() > 0).mean(axis=0)
    (found,) = ranking(ranker, [oc.Novelty(weight, depth=9)])
    for row, items, scores in zip(found, *ranker.candidates(9), strict=True):
        items, scores = items[items >= 0], scores[items >= 0]
        blend = (1 - weight) * z(scores) + weight * z(novelty[items]) if len(items) else scores
        by_item = dict(zip(items, blend, strict=True))
        assert [by_item[item] for item, _ in row] == pytest.approx(sorted(blend)[::-1][:4])
        assert [score for _, score in row] == pytest.approx(sorted(blend)[::-1][:4])


def test_a_sweep_scores_each_block_once():
    log, asked = skewed_log(50, 30, 0.2), []

    def scores(rows):
        asked.extend(rows)
        return np.ones((len(rows), len(log.item_ids)))

    ranker = Ranker(
        log, SimpleNamespace(user_ids=log.user_ids, item_ids=log.item_ids, scores=scores)
    )
    blocks = ranker.blocks([None, oc.Bayes(0.2), oc.Bayes(0.7), oc.Novelty(0.5)])
    list(blocks)
    # Once for the mass and the signs, and once for all the settings.
    assert np.bincount(asked).tolist() == [2] * len(log.user_ids)


@pytest.mark.parametrize("spec", ["item-knn", "ease", "popular"])
def test_threads_block_size_and_row_order_change_nothing(monkeypatch, spec):
    rows = skewed_log(150, 60, 0.1).to_pandas()
    fixes = [None, oc.Bayes(0.4), oc.Novelty(0.4)]

    def run(rows, threads):
        with oc.workers(threads=threads):
            log = oc.read_interactions(rows)
            return ranking(Ranker(log, as_scorer(log, spec)), fixes)

    expected = run(rows, 1)
    monkeypatch.setattr(pickers, "_SLOTS_PER_BLOCK", 500)
    assert run(rows.sample(frac=1, random_state=1), 3) == expected


def test_a_neighbours_item_is_recommended():
    log = log_from(u1="a", u2="a b")
    assert listed(oc.recommend(log, oc.user_knn(log, k=1))) == {"u1": ["b"], "u2": []}


def export(*rows, columns=("user", "item", "score")):
    return oc.read_scores(pd.DataFrame(rows, columns=list(columns)))


LOG = log_from(u1="x", u2="x", u3="a b c")


@pytest.mark.parametrize("transform", ["softmax", "sigmoid"])
def test_negative_scores_need_a_transform(transform):
    lists = partial(
        oc.recommend, LOG, export(("u1", "a", -1.0), ("u1", "b", -2.0), ("u2", "a", -1.0))
    )
    with pytest.raises(oc.InputError, match=f"transform={transform}"):
        lists(fix=oc.Bayes(0.5))
    assert listed(lists(fix=oc.Bayes(0)))["u1"] == ["a", "b"]
    fixed = lists(fix=oc.Bayes(1, transform=transform))
    share = {"softmax": np.e / (2 * np.e + 1), "sigmoid": 0.5}[transform]
    assert listed(fixed)["u1"] == ["b", "a"]
    assert list(fixed.to_pandas()["score"][:2]) == pytest.approx([1, share])


def test_a_few_negative_scores_count_as_zero_and_keep_their_order():
    rows = [("u1", f"i{at}", 20.0 - at) for at in range(20)] + [("u1", "a", -1), ("u1", "b", -2)]
    lists = oc.recommend(LOG, export(*rows), n=30, fix=oc.Bayes(0.5))
    assert listed(lists)["u1"][-2:] == ["a", "b"]
    assert lists.to_pandas()["score"][20:22].tolist() == [0, 0]


def test_an_exports_rank_wins_a_tie_and_a_conflict():
    rows = [("u1", "c", 1, 0.5), ("u1", "b", 2, 0.5), ("u1", "a", 3, 0.9)]
    lists = partial(oc.recommend, LOG, export(*rows, columns=("user", "item", "rank", "score")))
    assert listed(lists()) == {"u1": ["c", "b", "a"]}
    fixed = lists(fix=oc.Bayes(0.5))
    assert listed(fixed) == {"u1": ["c", "b", "a"]}
    assert any("The ranks win" in note for note in fixed.notes)


def test_a_fix_says_what_it_assumes_of_ranks_alone():
    lists = partial(
        oc.recommend, LOG, export(("u1", "a", 1), ("u1", "b", 2), columns=("user", "item", "rank"))
    )
    assert not any("log2" in note for note in lists().notes)
    assert any("1 / log2(rank + 1)" in note for note in lists(fix=oc.Novelty(0.5)).notes)


def test_seen_and_unknown_items_in_an_export_are_counted():
    scorer = export(("u1", "x", 3.0), ("u1", "new", 2.0), ("u1", "a", 1.0), ("guest", "x", 1.0))
    lists = oc.recommend(LOG, scorer)
    assert listed(lists) == {"guest": ["x"], "u1": ["new", "a"]}
    assert any("1 item that the user has seen" in note for note in lists.notes)
    assert any("1 item outside the catalogue" in note for note in lists.notes)
    assert listed(oc.recommend(LOG, scorer, repeats=True))["u1"] == ["x", "new", "a"]


@pytest.mark.parametrize(
    ("row", "message"), [(("7", "a", 1), 'user.*"7".*"u1"'), (("u1", "7", 1), 'item.*"7".*"a"')]
)
def test_lists_that_share_no_id_with_the_log_are_refused(row, message):
    with pytest.raises(oc.InputError, match=f"share no {message}"):
        oc.recommend(LOG, export(row))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scores": lambda rows: np.ones((len(rows), 3))}, r"must give numbers of shape \(1, 2\)"),
        ({"scores": lambda rows: np.full((len(rows), 2), np.inf)}, "infinite"),
        ({"item_ids": ["a", "a"]}, 'item_ids repeats "a"'),
    ],
)
def test_a_faulty_scorer_gets_a_message(change, message):
    parts = {"user_ids": ["u1"], "item_ids": ["a", "b"], "scores": lambda rows: [[1, 2]]}
    assert listed(oc.recommend(LOG, SimpleNamespace(**parts))) == {"u1": ["b", "a"]}
    with pytest.raises(oc.InputError, match=message):
        oc.recommend(LOG, SimpleNamespace(**parts | change))
