"""Fit a discrete power law to degrees, and compare it with a lognormal.

The exponent is the maximum-likelihood one, and the degree at which the law starts is the one
that gives the least Kolmogorov-Smirnov distance. Everything works on distinct degrees and their
counts, so the cost does not grow with the number of nodes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import erfc, log_ndtr, zeta

from offchart._network.result import PowerLaw

FEWEST_NODES = 50
FEWEST_DEGREES = 4
_MOST_STARTS = 200
_STEEPEST = 40.0
_STEEPEST_SCALE_FREE = 3.5
_SIGNIFICANCE = 0.1


class _Tail(NamedTuple):
    """Distinct degrees in rising order, and the number of nodes with each."""

    degrees: NDArray[np.float64]
    counts: NDArray[np.intp]


def fit_power_law(degrees: NDArray[Any]) -> PowerLaw | None:
    """Return the best fit, or None where too few nodes or distinct degrees leave nothing to fit."""
    values, counts = np.unique(degrees[degrees > 0], return_counts=True)
    enough = int(np.sum(np.cumsum(counts[::-1]) >= FEWEST_NODES))
    starts = min(enough, len(values) - FEWEST_DEGREES + 1)
    if starts < 1:
        return None
    tried = np.unique(np.geomspace(1, starts, _MOST_STARTS).round().astype(int)) - 1
    tails = [_Tail(values[start:].astype(float), counts[start:]) for start in tried]
    tail, exponent = min(((each, _exponent(each)) for each in tails), key=lambda f: _distance(*f))
    ratio = _against_lognormal(tail, exponent)
    p, nodes = float(erfc(abs(ratio) / np.sqrt(2))), int(tail.counts.sum())
    better_fit = None if p >= _SIGNIFICANCE else "power law" if ratio > 0 else "lognormal"
    return PowerLaw(
        exponent=exponent,
        cumulative_exponent=exponent - 1,
        error=(exponent - 1) / np.sqrt(nodes),
        min_degree=int(tail.degrees[0]),
        nodes=nodes,
        likelihood_ratio=ratio,
        p=p,
        better_fit=better_fit,
        scale_free=_scale_free(exponent, better_fit),
    )


def _scale_free(exponent: float, better_fit: str | None) -> str:
    if better_fit == "lognormal":
        return "fits better"
    if exponent > _STEEPEST_SCALE_FREE:
        return "too steep"
    return "yes" if better_fit else "fits as well"


def _exponent(tail: _Tail) -> float:
    mean_log = np.average(np.log(tail.degrees), weights=tail.counts)

    def loss(exponent: float) -> Any:
        return exponent * mean_log + np.log(zeta(exponent, tail.degrees[0]))

    return float(minimize_scalar(loss, bounds=(1.001, _STEEPEST), method="bounded").x)


def _distance(tail: _Tail, exponent: float) -> float:
    """Return the largest gap between the observed and the fitted cumulative distribution."""
    whole, shares = zeta(exponent, tail.degrees[0]), tail.counts / tail.counts.sum()
    above = 1 - np.cumsum(shares)
    gaps_above = above - zeta(exponent, tail.degrees + 1) / whole
    gaps_from = above + shares - zeta(exponent, tail.degrees) / whole
    return float(np.abs([gaps_above, gaps_from]).max())


def _against_lognormal(tail: _Tail, exponent: float) -> float:
    """Return Vuong's statistic: the log-likelihood ratio in units of its standard error."""
    logs = np.log(tail.degrees)
    mean = np.average(logs, weights=tail.counts)
    spread = np.sqrt(np.average((logs - mean) ** 2, weights=tail.counts))
    best = minimize(
        lambda shape: -np.average(_log_lognormal(tail, *shape), weights=tail.counts),
        (mean, spread),
        method="Nelder-Mead",
        bounds=((None, None), (1e-3, None)),
        options={"xatol": 1e-6, "fatol": 1e-10},
    )
    power_law = -exponent * logs - np.log(zeta(exponent, tail.degrees[0]))
    gains = power_law - _log_lognormal(tail, *best.x)
    gain = np.average(gains, weights=tail.counts)
    error = np.sqrt(np.average((gains - gain) ** 2, weights=tail.counts) / tail.counts.sum())
    return float(gain / error) if error else 0.0


def _log_lognormal(tail: _Tail, mu: float, sigma: float) -> NDArray[np.float64]:
    """Return the log chance of each degree under a lognormal, rounded and cut to the tail."""
    lower, upper = (log_ndtr((mu - np.log(tail.degrees + half)) / sigma) for half in (-0.5, 0.5))
    return np.asarray(lower + np.log(np.maximum(-np.expm1(upper - lower), 1e-300)) - lower[0])
