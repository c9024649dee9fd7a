from collections import Counter
from math import exp, log, prod
from statistics import mean

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import offchart as oc
from offchart._evaluate.exposure import evenness
from offchart._fixes import chance_weights
from offchart._fixes.chance_model import TERMS, chance_model
from offchart._fixes.chance_weights import USUAL_WEIGHTS, Examples, examples_of, learn_weights
from offchart._fixes.protocol import fit
from offchart._ranking.ranker import Ranker
from tests.logs import listed, skewed_log
from tests.scores import Dense, dense_for

LOG = skewed_log(150, 130, 0.1)


def literal_chances(model, items, scores, as_new):
    scaling, facts = model.scaling, model.facts
    sizes = [max((score - scaling.origin) / scaling.unit, 1e-4) for score in scores]
    gap = max(sizes[0] - sizes[:100][-1], 1e-3)
    chances = []
    for place, (item, size) in enumerate(zip(items, sizes, strict=True), 1):
        total = facts.total_score[item] - size * as_new + scaling.usual
        raw = {
            "rank": log(place),
            "behind": max((size - sizes[0]) / gap, -3),
            "score": log(size),
            "listeners": log(1 + facts.listeners[item]),
            "total": log(total),
            "surprise": log(size * (facts.appearances[item] - as_new + 1) / total),
            "gap": log(gap),
            "best": log(sizes[0]),
            "mainstream": mean(log(1 + facts.listeners[each]) for each in items[:10]),
            "choice": log(len(items)),
        }
        z = {
            key: max(-4, min((x - scaling.centres[key]) / scaling.spreads[key], 4))
            for key, x in raw.items()
        }
        odds = sum(
            w * prod(z[key] for key in term) for w, term in zip(model.weights, TERMS, strict=True)
        )
        chances.append(1 / (1 + exp(-odds)))
    return chances


def candidates_and_model(scorer):
    ranker = Ranker(LOG, scorer)
    top = ranker.candidates(400)
    return top, chance_model(top, ranker.listeners, USUAL_WEIGHTS)


@pytest.mark.parametrize("as_new", [False, True])
@pytest.mark.parametrize("shift", [0, -30])
def test_chances_equal_their_literal_twin(shift, as_new):
    top, model = candidates_and_model(dense_for(LOG, shift=shift, absent=0.15))
    found = model.of(*top, as_new=as_new)
    for row in range(0, len(found), 15):
        real = top.items[row] >= 0
        expected = literal_chances(model, top.items[row, real], top.scores[row, real], as_new)
        assert found[row, real] == pytest.approx(expected)
        assert not found[row, ~real].any()


def test_the_weights_are_those_of_a_logistic_regression(monkeypatch):
    monkeypatch.setattr(chance_weights, "_PULL", 1e-9)
    random = np.random.default_rng(0)
    terms = np.column_stack([np.ones(4000), random.normal(size=(4000, len(TERMS) - 1))])
    offsets = random.random(4000)
    is_hit = random.random(4000) < expit(terms @ random.normal(0, 0.3, len(TERMS)) + offsets)
    expected = sm.GLM(is_hit, terms, sm.families.Binomial(), offset=offsets).fit().params
    found = learn_weights(Examples(np.arange(4000), terms, is_hit, offsets))
    assert found == pytest.approx(expected, abs=1e-3)


def test_sampling_the_misses_leaves_the_chances_calibrated():
    top, model = candidates_and_model(dense_for(LOG))
    truth = 0.5 / np.sqrt(np.arange(1, top.items.shape[1] + 1)) * (top.items >= 0)
    is_hit = np.random.default_rng(1).random(truth.shape) < truth
    weights = learn_weights(examples_of(model, top, is_hit, np.ones(len(truth), bool), seed=0))
    found = chance_model(top, model.facts.listeners, weights).of(*top, as_new=True)
    for places in slice(10), slice(10, None):
        assert found[:, places].sum() == pytest.approx(is_hit[:, places].sum(), rel=0.05)


def test_a_price_is_the_part_of_the_bonus_that_an_item_uses_up():
    ranker, fix = Ranker(LOG, dense_for(LOG)), oc.Chance(0.4)
    rule, top = fit(fix, ranker), ranker.candidates(400)
    bonus = 12 * 0.4**3 * np.sort(rule.model.of(*top))[:, -10:].mean()
    slots = np.bincount(ranker.top(fix).items.ravel(), minlength=len(rule.prices))
    assert np.abs(rule.prices / bonus - slots / (slots + slots.mean())).mean() < 0.02


def test_stronger_is_more_even():
    def spread(strength):
        lists = listed(oc.recommend(LOG, dense_for(LOG), fix=oc.Chance(strength)))
        slots = Counter(item for row in lists.values() for item in row)
        return evenness(np.array([slots[item] for item in LOG.item_ids]))

    spreads = [spread(each) for each in (0.1, 0.3, 0.5, 0.8)]
    assert spreads == sorted(set(spreads))


@given(st.sampled_from([2.0**-7, 2.0**20]), st.sampled_from([0, -30]))
def test_neither_the_unit_of_scores_nor_the_order_of_users_matters(unit, shift):
    plain = dense_for(LOG, shift=shift)
    other = Dense(plain.user_ids[::-1], plain.item_ids, plain.table[::-1] * unit)
    first, second = (oc.recommend(LOG, each, fix="chance:strength=0.4") for each in (plain, other))
    assert listed(first) == listed(second)
    assert "not learnt from test data" in first.notes[0]
