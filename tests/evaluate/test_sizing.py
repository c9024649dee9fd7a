import numpy as np
import pytest
from statsmodels.stats.power import NormalIndPower

from offchart._evaluate.sizing import users_needed

VALUES = np.random.default_rng(0).binomial(10, 0.13, 2000) / 10


def test_with_no_margin_it_is_the_usual_size_of_a_test_of_two_means():
    effect = 0.03 * VALUES.mean() / VALUES.std(ddof=1)
    usual = NormalIndPower().solve_power(effect, alpha=0.025, power=0.8, alternative="larger")
    assert users_needed(VALUES, 0, 0.03) == pytest.approx(usual, abs=1)


def test_half_the_room_needs_four_times_the_users():
    assert users_needed(VALUES, 0.02, -0.01) == pytest.approx(4 * users_needed(VALUES, 0.02), abs=4)


def test_a_rate_does_not_count_unequal_activity_as_noise():
    slots = np.arange(1, 101)
    assert users_needed(0.1 * slots, 0.02, slots=slots) == 2 < users_needed(0.1 * slots, 0.02)


@pytest.mark.parametrize(("values", "change"), [(VALUES, -0.02), (0 * VALUES, 0), (VALUES[:1], 0)])
def test_no_number_is_enough_past_the_margin_or_without_data(values, change):
    assert users_needed(values, 0.02, change) is None
