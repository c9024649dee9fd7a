"""The formulas against their literal twins, and a small run of benchmarks/experiments.py."""

import numpy as np
import pytest
from scipy.stats import norm, ttest_ind

from benchmarks import experiments
from offchart._evaluate.intervals.independent import compare_means, mean_of
from offchart._evaluate.intervals.permutation import shown_to, spread_at
from tests.monitor.making import literal_evenness

ONE_LOOK = norm.ppf(0.975)


def users(seed, size):
    generator = np.random.default_rng(seed)
    slots = experiments.lognormal(generator, size)
    return generator.binomial(slots, generator.beta(1, 9, size)) * 1.0, slots * 1.0


def test_a_shift_is_the_effect_of_leaving_one_user_out():
    clicks, slots = users(0, 30)
    rate = mean_of(clicks, slots)
    without = [np.delete(clicks, at).sum() / np.delete(slots, at).sum() for at in range(30)]
    assert rate.value - rate.shifts == pytest.approx(without)


def test_for_many_users_the_variance_is_that_of_the_delta_method():
    clicks, slots = users(0, 100_000)
    (of_clicks, both), (_, of_slots) = np.cov(clicks, slots)
    ratio = clicks.mean() / slots.mean()
    delta = (of_clicks - 2 * ratio * both + ratio**2 * of_slots) / slots.mean() ** 2 / len(slots)
    assert mean_of(clicks, slots).variance == pytest.approx(delta, rel=0.01)


def test_with_one_slot_a_user_the_interval_is_welchs():
    generator = np.random.default_rng(0)
    first, second = generator.normal(5, 1, 900), generator.normal(6, 3, 300)
    found = compare_means(
        *(mean_of(each, np.ones(len(each))) for each in (first, second)), ONE_LOOK
    )
    welch = ttest_ind(second, first, equal_var=False).confidence_interval()
    assert (found.low, found.high) == pytest.approx(welch, abs=1e-3)


def test_each_end_of_the_relative_interval_is_a_margin_that_is_just_rejected():
    first, second = (mean_of(*users(seed, 3000)) for seed in (0, 1))
    found = compare_means(first, second, ONE_LOOK)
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
def test_equal_arms_that_are_read_every_day_are_seldom_ever_significant():
    assert experiments.false_alarms(20, [0.5, 0.5], 200, experiments.lognormal)[-1] <= 0.05


@pytest.mark.slow
def test_a_more_even_arm_ships_unless_it_loses_the_margin():
    free, costly = (
        np.mean([experiments.ships(seed, 2000, loss) for seed in range(6)])
        for loss in (0, experiments.MARGIN.max_loss)
    )
    assert (free > 0.6, costly < 0.1) == (True, True)
