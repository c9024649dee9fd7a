from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import offchart as oc
from offchart._evaluate.budget import Budget, folds_of, lower_bound, moments
from offchart._evaluate.records import Interval
from offchart._tune.search import Family, Search, Trial

BUDGET = Budget(max_loss=0.02, confidence=0.9)


def sums_of(before, after):
    return moments(before, after).sum(axis=0, keepdims=True)


@pytest.mark.parametrize("users", [60, 400, 3000])
def test_the_bound_is_the_quantile_of_randomly_weighed_margins(users):
    random = np.random.default_rng(users)
    before = random.poisson(1.5, users).astype(float)
    after = random.binomial(before.astype(int), 0.97) + (random.random(users) < 0.02)
    margins = np.r_[after - 0.98 * before, -(before @ before) / before.sum()]
    weighed = random.exponential(size=(4000, users + 1)) @ margins
    found = lower_bound(sums_of(before, after)[0], 0.02, BUDGET.critical_value())
    assert found == pytest.approx(np.quantile(weighed, 0.1), abs=0.12 * weighed.std())


def test_for_a_count_of_losses_it_agrees_with_the_exact_binomial_bound():
    for hits in 100, 300, 2000:
        before = np.ones(hits)
        passing = [
            lost
            for lost in range(60)
            if BUDGET.holds(sums_of(before, before * (np.arange(hits) >= lost)))
        ]
        exact = [lost for lost in range(60) if stats.binom.cdf(lost, hits, 0.02) <= 0.1]
        assert passing in (exact, exact[:-1])


def values_of(kind, random, users):
    return {
        "one hit each": lambda: np.ones(users),
        "several hits": lambda: 1.0 + random.poisson(1.5, users),
        "lognormal": lambda: random.lognormal(0, 1.5, users),
        "pareto": lambda: 1 + random.pareto(1.2, users),
    }[kind]()


@pytest.mark.parametrize("gains", [0, 0.1])
@pytest.mark.parametrize("users", [40, 150, 600, 3000])
@pytest.mark.parametrize("kind", ["one hit each", "several hits", "lognormal", "pareto"])
def test_a_loss_just_past_the_budget_passes_at_most_as_often_as_is_stated(kind, users, gains):
    random, passed, runs = np.random.default_rng(0), 0, 600
    budget = Budget("value" if kind in ("lognormal", "pareto") else "precision")
    for _ in range(runs):
        values = values_of(kind, random, 2 * users)
        has_hit = np.arange(2 * users) < users
        before = values * has_hit
        after = values * (random.random(2 * users) < np.where(has_hit, 0.979 - gains, gains))
        cap = budget.cap_on(before) or np.inf
        passed += budget.holds(sums_of(before.clip(max=cap), after.clip(max=cap)))
    assert stats.binom.sf(passed - 1, runs, 0.1) > 0.05


def test_families_share_the_risk_except_at_the_edge():
    assert BUDGET.critical_value() == pytest.approx(1.2816, abs=1e-4)
    assert BUDGET.critical_value(1 / 4) == pytest.approx(1.96, abs=1e-3)
    assert Budget(confidence=0.5).critical_value(1 / 4) == 0


def test_a_few_untouched_users_show_nothing():
    before = np.ones(10)
    assert not BUDGET.holds(sums_of(before, before))
    # With no loss among n hits, 0.98**n must be under 10%.
    assert BUDGET.users_to_show(sums_of(before, before)[0], 10) == pytest.approx(114, rel=0.2)
    assert BUDGET.users_to_show(sums_of(before, before / 2)[0], 10) is None


@pytest.mark.parametrize(
    ("ends", "standing"),
    [
        ((-0.015, -0.01, 0), "within"),
        ((-0.03, -0.01, 0), "probably within"),
        ((-0.05, -0.03, 0), "probably over"),
        ((-0.05, -0.04, -0.03), "over"),
    ],
)
def test_the_verdict_on_a_change(ends, standing):
    change = Interval(low=ends[0], difference=ends[1], high=ends[2])
    assert BUDGET.standing(change) == standing
    assert BUDGET.standing(change, of_segment=True) == "within"


def test_folds_follow_the_users_and_not_their_order():
    ranks = np.random.default_rng(0).permutation(103)
    folds = folds_of(ranks, 10, seed=1)
    assert np.ptp(np.bincount(folds)) == 1
    assert np.array_equal(folds_of(ranks[::-1], 10, seed=1), folds[::-1])


@dataclass
class Simulated:
    """Families that drop each hit with a chance that rises with the knob, and add some others."""

    before: np.ndarray
    lots: dict

    def run(self, family, knobs):
        return [self.trial(family, knob) for knob in knobs]

    def trial(self, family, knob):
        drops, adds = self.lots[family]
        after = self.before * (drops >= 0.5 * knob) + (1 - self.before) * (adds < 0.4 * knob)
        return Trial(family, knob, None, {}, sums_of(self.before, after)[None], knob, 0)


def overruns(families, confidence, runs, users=2000):
    """Half of the users have a hit, so the true loss is 0.5 * knob - 0.4 * knob of them."""
    over = 0
    for seed in range(runs):
        random = np.random.default_rng(seed)
        lots = {Family("", oc.Bayes(0)): random.random((2, users)) for _ in range(families)}
        world = Simulated((random.random(users) < 0.5).astype(float), lots)
        search = Search(
            world.run,
            Trial(None, 0, None, {}, sums_of(world.before, world.before)[None], 0, 0),
            list(lots),
        )
        chosen = search.choose(list(lots), Budget(confidence=confidence))
        over += bool(chosen and 0.1 * chosen.knob > 0.02 + 1e-9)
    return over / runs


@pytest.mark.slow
@pytest.mark.parametrize("families", [1, 5])
def test_the_stated_confidence_holds_against_a_known_loss(families):
    """Five independent families are the worst case for choosing among them."""
    assert 0.02 < overruns(families, 0.9, runs=400) <= 0.1


def test_at_the_edge_about_half_of_the_choices_overrun():
    assert 0.35 < overruns(1, 0.5, runs=200) < 0.6
