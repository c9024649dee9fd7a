import numpy as np
import pytest

from offchart._evaluate.intervals.sequential import sequential_change
from offchart._evaluate.sizing import sizing_advice, users_needed

VALUES = np.random.default_rng(0).binomial(10, 0.13, 20_000) / 10


@pytest.mark.parametrize(("loss", "share"), [(0, 0.8), (0.1, 0)])
def test_the_advised_size_confirms_the_margin_four_times_in_five_and_no_loss_past_it(loss, share):
    users, generator = users_needed(VALUES, 0.1), np.random.default_rng(1)
    found = (
        sequential_change(
            *generator.binomial(10, [[0.13], [0.13 * (1 - loss)]], (2, users)), alpha=0.025
        )
        for _ in range(400)
    )
    assert np.mean([each.low > -0.1 for each in found]) == pytest.approx(share, abs=0.05)


def test_earlier_activity_narrows_the_interval_and_noise_leaves_it_alone():
    generator = np.random.default_rng(0)
    activity = generator.lognormal(0, 1, (2, 3000))
    hits = generator.poisson(activity * [[1], [0.9]])
    plain, helped = sequential_change(*hits), sequential_change(*hits, earlier=tuple(activity))
    assert helped.low < -0.1 < helped.high < 0
    assert helped.high - helped.low < 0.7 * (plain.high - plain.low)
    assert sequential_change(*hits, earlier=tuple(generator.random((2, 3000)))) == plain


@pytest.mark.parametrize(("values", "change"), [(VALUES, -0.02), (0 * VALUES, 0), (VALUES[:1], 0)])
def test_no_number_is_enough_past_the_margin_or_without_data(values, change):
    assert users_needed(values, 0.02, change) is None


def test_the_advice_says_when_a_service_is_too_small():
    assert "too small" in sizing_advice(5000, 0.02, users=9999)
    assert "too small" not in sizing_advice(5000, 0.02, users=10_000)
