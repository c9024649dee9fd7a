from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import offchart as oc
from offchart._evaluate.budget import caution, folds_of, holds, users_to_show
from offchart._tune.search import Budget, Search, Trial

BUDGET = 0.02


def test_the_bound_is_a_one_sided_test_of_the_margin():
    random = np.random.default_rng(0)
    before = random.poisson(2, 5000).astype(float)
    after = before + random.normal(-0.03, 0.7, 5000)
    p = stats.ttest_1samp(after - (1 - BUDGET) * before, 0, alternative="greater").pvalue
    assert 0.02 < p < 0.45
    assert holds(before, after, BUDGET, caution(1 - p - 0.002))
    assert not holds(before, after, BUDGET, caution(1 - p + 0.002))


def test_families_share_the_risk_except_at_the_edge():
    assert caution(0.9) == pytest.approx(1.2816, abs=1e-4)
    assert caution(0.9, 1 / 4) == pytest.approx(1.96, abs=1e-3)
    assert caution(0.5, 1 / 4) == 0


def test_a_few_untouched_users_show_nothing():
    before = np.ones(10)
    assert not holds(before, before, BUDGET, caution(0.9))
    assert users_to_show(before, before, BUDGET, caution(0.9)) == 30
    assert users_to_show(before, before / 2, BUDGET, caution(0.9)) is None


def test_folds_follow_the_users_and_not_their_order():
    ranks = np.random.default_rng(0).permutation(103)
    folds = folds_of(ranks, 10, seed=1)
    assert np.ptp(np.bincount(folds)) == 1
    assert np.array_equal(folds_of(ranks[::-1], 10, seed=1), folds[::-1])


@dataclass(eq=False)
class Simulated:
    """A family that drops each hit with a chance that rises with the knob, and adds some others."""

    drops: np.ndarray
    adds: np.ndarray
    fix = oc.Bayes(0)
    rescores = False

    def trial(self, before, knob):
        after = before * (self.drops >= 0.5 * knob) + (1 - before) * (self.adds < 0.4 * knob)
        return Trial(self, knob, after, aim=knob, precision=after.mean(), covered_items=0)


def overruns(families, confidence, runs=1000, users=2000):
    """Half of the users have a hit, so the true loss is 0.5 * knob - 0.4 * knob of them."""
    over = 0
    for seed in range(runs):
        random = np.random.default_rng(seed)
        before = (random.random(users) < 0.5).astype(float)
        rivals = [Simulated(*random.random((2, users))) for _ in range(families)]
        search = Search(
            lambda family, knobs, before=before: [family.trial(before, each) for each in knobs],
            Trial(None, 0, before, 0, before.mean(), 0),
        )
        chosen = search.choose(rivals, Budget(BUDGET, confidence), np.ones(users, bool))
        over += bool(chosen and 0.1 * chosen.knob > BUDGET + 1e-9)
    return over / runs


@pytest.mark.slow
@pytest.mark.parametrize("families", [1, 5])
def test_the_stated_confidence_holds_against_a_known_loss(families):
    """Five independent families are the worst case for choosing among them."""
    assert 0.03 < overruns(families, 0.9) <= 0.1


def test_at_the_edge_about_half_of_the_choices_overrun():
    assert 0.35 < overruns(1, 0.5, runs=300) < 0.6
