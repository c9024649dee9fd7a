import numpy as np
import powerlaw
import pytest

from offchart._network.power_law import fit_power_law


@pytest.mark.parametrize("exponent", [1.8, 2.5, 3.4])
def test_recovers_the_exponent(exponent):
    fit = fit_power_law(np.random.default_rng(0).zipf(exponent, 50_000))
    assert fit.exponent == pytest.approx(exponent, abs=3 * fit.error)
    assert fit.error < 0.05
    assert fit.cumulative_exponent == fit.exponent - 1
    assert fit.better_fit != "lognormal"


def test_finds_where_the_law_starts():
    degrees = np.random.default_rng(1).zipf(2.2, 200_000)
    fit = fit_power_law(np.r_[degrees[degrees >= 10], np.tile(np.arange(10), 300)])
    assert 10 <= fit.min_degree <= 20
    assert fit.exponent == pytest.approx(2.2, abs=0.06)


@pytest.mark.filterwarnings("ignore")
def test_agrees_with_the_powerlaw_package():
    degrees = np.random.default_rng(2).lognormal(0.5, 0.8, 20_000).round().astype(int)
    degrees = degrees[degrees > 0]
    fit = fit_power_law(degrees)
    peer = powerlaw.Fit(
        degrees,
        discrete=True,
        estimate_discrete=False,
        xmin=fit.min_degree,
        parameter_ranges={"alpha": [1, 40]},
        verbose=False,
    )
    ratio, p = peer.distribution_compare("power_law", "lognormal", normalized_ratio=True)
    assert fit.exponent == pytest.approx(peer.power_law.alpha, abs=1e-3)
    assert fit.error == pytest.approx(peer.power_law.standard_err, abs=1e-3)
    assert (fit.likelihood_ratio, fit.p) == pytest.approx((ratio, p), abs=0.02)
    assert fit.likelihood_ratio < 0


@pytest.mark.parametrize("degrees", [[], [0] * 99, [5] * 999, [1, 2, 3] * 99, range(40)])
def test_too_little_to_fit(degrees):
    assert fit_power_law(np.array(degrees, int)) is None
