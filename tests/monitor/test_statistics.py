import numpy as np
import pytest
from scipy.stats import ttest_ind

from benchmarks import experiments
from offchart._monitor.rates import compare_rates, rate_of
from offchart._monitor.spread import contrast, shown_to, spread_at
from tests.monitor.making import literal_evenness

TRIALS = 300


def users(seed, size):
    generator = np.random.default_rng(seed)
    slots = experiments.lognormal(generator, size)
    return generator.binomial(slots, generator.beta(1, 9, size)) * 1.0, slots * 1.0


def test_a_shift_is_the_effect_of_leaving_one_user_out():
    clicks, slots = users(0, 30)
    rate = rate_of(clicks, slots)
    without = [np.delete(clicks, at).sum() / np.delete(slots, at).sum() for at in range(30)]
    assert rate.value - rate.shifts == pytest.approx(without)


def test_for_many_users_the_variance_is_that_of_the_delta_method():
    clicks, slots = users(0, 100_000)
    (of_clicks, both), (_, of_slots) = np.cov(clicks, slots)
    ratio = clicks.mean() / slots.mean()
    delta = (of_clicks - 2 * ratio * both + ratio**2 * of_slots) / slots.mean() ** 2 / len(slots)
    assert rate_of(clicks, slots).variance == pytest.approx(delta, rel=0.01)


def test_with_one_slot_a_user_the_interval_is_welchs():
    generator = np.random.default_rng(0)
    first, second = generator.normal(5, 1, 900), generator.normal(6, 3, 300)
    found = compare_rates(*(rate_of(each, np.ones(len(each))) for each in (first, second)))
    welch = ttest_ind(second, first, equal_var=False).confidence_interval()
    assert (found.low, found.high) == pytest.approx(welch, abs=1e-3)


def test_each_end_of_the_relative_interval_is_a_margin_that_is_just_rejected():
    first, second = (rate_of(*users(seed, 3000)) for seed in (0, 1))
    found = compare_rates(first, second)
    critical = (found.high - found.difference) / np.sqrt(first.variance + second.variance)
    for ratio in 1 + found.change_low, 1 + found.change_high:
        error = np.sqrt(second.variance + ratio**2 * first.variance)
        assert abs(second.value - ratio * first.value) / error == pytest.approx(critical)


@pytest.mark.parametrize("slots", [7, 30, 45, 100])
def test_the_spread_at_a_size_is_the_mean_over_blocks_of_that_size(slots):
    generator = np.random.default_rng(slots)
    items, in_tail = generator.integers(0, 12, 100, np.int32), np.arange(15) > 8
    shown = shown_to(np.sort(generator.integers(0, 20, 100)), items)
    blocks = items[: 100 // slots * slots].reshape(-1, slots)[:4]
    counts = [np.bincount(block, minlength=15) for block in blocks]
    assert spread_at(shown, slots, in_tail) == pytest.approx(
        {
            "evenness": np.mean([literal_evenness(each) for each in counts]),
            "catalog_coverage": np.mean([each > 0 for each in counts]),
            "tail_share": in_tail[blocks].mean(),
        }
    )


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [(300, 300), (900, 100)])
def test_about_one_in_twenty_tests_of_equal_arms_is_significant(sizes):
    """benchmarks/experiments.py runs 1,000 of these through the public function."""
    significant = []
    for seed in range(TRIALS):
        generator = np.random.default_rng(seed)
        arms = [experiments.served(generator, size) for size in sizes]
        rates = (rate_of(np.bincount(a["user"], a["click"]), np.bincount(a["user"])) for a in arms)
        sides = (shown_to(arm["user"], arm["item"].astype(np.int32)) for arm in arms)
        spread = contrast(*sides, np.zeros(experiments.ITEMS, bool), seed)
        found = compare_rates(*rates), spread.difference("evenness")
        significant.append([not each.low <= 0 <= each.high for each in found])
    assert np.mean(significant, axis=0) == pytest.approx([0.05, 0.05], abs=0.035)


@pytest.mark.parametrize("loss", [0, experiments.MARGIN])
def test_a_test_of_the_advised_size_confirms_the_margin_or_finds_the_loss(loss):
    clicks, slots = users(10**6, 200_000)
    size = experiments.users_needed(clicks, experiments.MARGIN, slots=slots)
    right = []
    for seed in range(TRIALS):
        clicks, slots = users(TRIALS + seed, size)
        kept = np.random.default_rng(seed).binomial(clicks.astype(int), 1 - loss)
        found = compare_rates(rate_of(*users(seed, size)), rate_of(kept, slots))
        right.append(found.high < 0 if loss else found.change_low > -experiments.MARGIN)
    assert np.mean(right) == pytest.approx(0.8, abs=0.07)
