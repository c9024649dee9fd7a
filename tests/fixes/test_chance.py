from bisect import bisect_right
from collections import Counter, defaultdict
from itertools import chain
from math import exp, log, prod
from statistics import fmean, mean

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import rankdata

import offchart as oc
from offchart._evaluate.exposure import evenness
from offchart._fixes.chance_fitting import (
    USUAL_WEIGHTS,
    Examples,
    examples_of,
    learn_weights,
    unweighted_model,
)
from offchart._fixes.protocol import Feedback
from offchart._ranking.ranker import Ranker
from tests.logs import listed, skewed_log, tie
from tests.scores import Dense, candidates, dense_for

LOG = skewed_log(150, 130, 0.1)
DAYS, DEPTH = 14, 400
ROWS = LOG.to_pandas()[["user", "item"]]
ROWS["timestamp"] = 1_700_000_000 + np.random.default_rng(0).integers(0, 90 * 86_400, len(ROWS))
TIMED = oc.read_interactions(ROWS)


def literal_facts(offers, size_of):
    """Return each item's facts, from the log's rows and from everyone's candidates."""
    facts, end = defaultdict(Counter), ROWS["timestamp"].max()
    for _, item, time in ROWS.itertuples(index=False):
        ago = (end - time) / 86_400
        facts[item].update(listeners=1, rising=0.5 ** (ago / 7), lasting=0.5 ** (ago / 42))
        facts[item]["age"] = max(facts[item]["age"], ago)
    for item, score in chain(*offers.values()):
        facts[item].update(total=size_of(score), appearances=1)
    return facts


def literal_chances(model, facts, usual, offer, as_new):
    """`offer` has one user's (item, size) pairs, best first."""
    best, chances = offer[0][1], []
    gap = max(best - offer[:100][-1][1], 1e-3)
    for place, (item, size) in enumerate(offer, 1):
        own = facts[item]
        total = own["total"] - size * as_new + usual
        raw = {
            "rank": log(place),
            "behind": max((size - best) / gap, -3),
            "score": log(size),
            "listeners": log(1 + own["listeners"]),
            "total": log(total),
            "surprise": log(size * (own["appearances"] - as_new + 1) / total),
            "gap": log(gap),
            "best": log(best),
            "mainstream": mean(log(1 + facts[each]["listeners"]) for each, _ in offer[:10]),
            "choice": log(len(offer)),
            "rising": log(0.3 + own["rising"]),
            "lasting": log(0.3 + own["lasting"]),
            "age": log(1 + own["age"]),
        }
        z = {
            x: max(-4, min((raw[x] - model.centres[x]) / model.spreads[x], 4))
            for x in model.centres
        }
        terms = ((w, term.split("*")) for term, w in model.weights.items())
        odds = sum(w * prod(z[x] for x in factors if x != "1") for w, factors in terms)
        chances.append(1 / (1 + exp(-odds)))
    return chances


def candidates_and_model(scorer, days=None):
    ranker = Ranker(TIMED, scorer)
    recent = {"rising": 0.3, "lasting": -0.2, "age": 0.1, "rising*rank": 0.1}
    model = unweighted_model(ranker, DEPTH, days).with_weights(USUAL_WEIGHTS | recent)
    return ranker.sample(DEPTH, 1000), model


def chances_as_new(model, offers):
    features = model.features(offers, as_new=True)
    factors = ((w, *model.factors(term)) for term, w in model.weights.items())
    return expit(sum(w * features[a] * features[b] for w, a, b in factors))


@pytest.mark.parametrize("levels", [None, 12])
def test_a_size_is_one_less_the_logarithm_of_the_share_of_higher_scores(levels):
    offers, model = candidates_and_model(dense_for(LOG, levels=levels))
    scores = offers.scores[offers.items >= 0]
    above = 1 - rankdata(scores) / (len(scores) + 1)
    # Sizes are in steps of 2%, and the 20 highest scores share the last.
    stepped = above > 25 / len(scores)
    assert model.sizes.of(scores)[stepped] == pytest.approx(1 - np.log(above[stepped]), rel=0.02)


@pytest.mark.parametrize(("days", "shift"), [(None, 0), (DAYS, -30)])
def test_chances_equal_their_literal_twin(days, shift):
    scorer = dense_for(LOG, shift=shift, absent=0.15)
    (block, model), offers = candidates_and_model(scorer, days), candidates(LOG, scorer, DEPTH)
    assert ("rising" in model.weights) == bool(days)

    def size_of(score):
        return model.sizes.sizes[bisect_right(model.sizes.knots, score)]

    facts, usual = (
        literal_facts(offers, size_of),
        fmean(size_of(x) for _, x in chain(*offers.values())),
    )
    for as_new, found in enumerate([model.values(block), chances_as_new(model, block)]):
        for user, row in list(zip(sorted(offers, key=tie), found, strict=True))[::30]:
            offer = [(item, size_of(score)) for item, score in offers[user]]
            expected = literal_chances(model, facts, usual, offer, as_new)
            assert row[: len(offer)] == pytest.approx(expected)


def test_the_weights_are_those_of_a_logistic_regression():
    random, rows, names = np.random.default_rng(0), 40_000, ["1", *"abcde"]
    terms = np.vstack([np.ones(rows), random.normal(size=(5, rows))]).astype(np.float32)
    offsets = random.random(rows)
    hits = 1.0 * (random.random(rows) < expit(random.normal(0, 0.3, 6) @ terms + offsets))
    expected = sm.GLM(hits, terms.T, sm.families.Binomial(), offset=offsets).fit().params
    found = learn_weights(Examples(names, terms, hits, np.ones(rows), offsets, ()))
    assert list(found.values()) == pytest.approx(expected, abs=2e-3)


def test_sampling_the_misses_leaves_the_chances_calibrated():
    offers, model = candidates_and_model(dense_for(LOG))
    present = offers.items >= 0
    truth = 0.5 / np.sqrt(np.arange(1, present.shape[1] + 1)) * present
    hits = (np.random.default_rng(1).random(truth.shape) < truth).astype(np.int8)
    weights = learn_weights(examples_of(model, offers, Feedback(hits, np.ones(len(hits)), DAYS, 0)))
    found = chances_as_new(model.with_weights(weights), offers) * present
    for places in slice(10), slice(10, None):
        assert found[:, places].sum() == pytest.approx(hits[:, places].sum(), rel=0.05)


def test_a_price_is_the_part_of_the_bonus_that_an_item_uses_up():
    ranker = Ranker(LOG, dense_for(LOG))
    rule, offers = oc.Chance(0.4).fit(ranker), ranker.sample(DEPTH, 1000)
    chances, prices = rule.chance.values(offers) * (offers.items >= 0), rule.table["price"][:-1]
    bonus = 12 * 0.4**3 * np.sort(chances)[:, -10:].mean()
    slots = np.bincount(ranker.top(rule).items.ravel(), minlength=len(prices))
    assert np.abs(prices / bonus - slots / (slots + slots.mean())).mean() < 0.02


def test_stronger_is_more_even():
    def spread(strength):
        lists = listed(oc.recommend(LOG, dense_for(LOG), fix=oc.Chance(strength)))
        slots = Counter(item for row in lists.values() for item in row)
        return evenness(np.array([slots[item] for item in LOG.item_ids]))

    spreads = [spread(each) for each in (0.1, 0.3, 0.5, 0.8)]
    assert spreads == sorted(set(spreads))


@pytest.mark.parametrize("rescaled", [np.log, np.tanh, lambda x: x / 100, lambda x: x - 1])
def test_neither_a_rescaling_of_scores_nor_the_order_of_users_matters(rescaled):
    plain = dense_for(LOG)
    other = Dense(plain.user_ids[::-1], plain.item_ids, rescaled(plain.table[::-1] / 64))
    first, second = (oc.recommend(LOG, each, fix="chance:strength=0.4") for each in (plain, other))
    assert listed(first) == listed(second)
    assert "not learnt from test data" in first.notes[0]
