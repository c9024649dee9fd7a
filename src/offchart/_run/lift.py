"""How much likelier a user is to pick an item that is shown.

People pick what they see, so a log flatters whichever lists were served. An item that is on only
one of a user's two lists, the plain and the fixed, is shown or not by the user's lot alone. The hit
rates of such items, shown and unshown, give the lift.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._fixes.candidates import Values
from offchart._run.result import Lift
from offchart._run.state import JudgedPeriod

# The hits and the slots among items that were shown, and then among the others.
Exposure = tuple[float, float, float, float]

_LIFTS = np.geomspace(1, 60, 120)
# Lists that few people look at, or that are replayed on an old log, have no lift at all. Without
# this much prior belief in that, the noise of a few hits would pass for one.
_PRIOR_OF_NONE = 0.6


def exposure_of(slots: NDArray[np.bool_], hits: NDArray[np.bool_], shown: NDArray[Any]) -> Exposure:
    """Count some slots of lists. Each array has shape (users, n)."""
    kinds = slots & shown, slots & ~shown
    seen, unseen = ((hits & each).sum(axis=1) for each in kinds)
    # The hits of one user are not independent, so they count for fewer.
    spread = max((seen @ seen + unseen @ unseen) / max(seen.sum() + unseen.sum(), 1), 1)
    counts = seen.sum() / spread, kinds[0].sum(), unseen.sum() / spread, kinds[1].sum()
    return float(counts[0]), float(counts[1]), float(counts[2]), float(counts[3])


def lift_of(exposures: Sequence[Exposure], confidence: float) -> Lift:
    """Return the lift, with a bound on each side at some confidence. With no evidence it is 1.

    Args:
        exposures: For each period, that of the items only on plain lists, and then the other.
    """
    if not exposures:
        return Lift(estimate=1, low=1, high=1)
    pooled = _posterior(exposures, confidence)
    if pooled.low == 1:
        return pooled
    # Items differ in their lift. A fix is flattered if those that it drops have the larger one.
    dropped, added = (_posterior(exposures[at::2], confidence) for at in (0, 1))
    return Lift(
        estimate=max(pooled.estimate, dropped.estimate),
        low=min(pooled.low, added.low),
        high=max(pooled.high, dropped.high),
    )


def _posterior(exposures: Sequence[Exposure], confidence: float) -> Lift:
    """Return the median of the lift's posterior, and its two bounds.

    Each exposure has its own hit rate. Given all its hits, those that were shown are binomial.
    """
    seen, shown, unseen, unshown = np.array(exposures).reshape(-1, 4).T
    odds = _LIFTS[:, None] * np.maximum(shown, 1e-9) / np.maximum(unshown, 1e-9)
    likelihood = np.log(odds) @ seen - np.log1p(odds) @ (seen + unseen)
    prior = np.full(len(_LIFTS), (1 - _PRIOR_OF_NONE) / (len(_LIFTS) - 1))
    prior[0] = _PRIOR_OF_NONE
    below = np.cumsum(prior * np.exp(likelihood - likelihood.max()))
    found = _LIFTS[below.searchsorted(below[-1] * np.array([0.5, 1 - confidence, confidence]))]
    return Lift(**dict(zip(Lift.model_fields, found.round(2).tolist(), strict=True)))


def counted_with(period: JudgedPeriod, lift: float) -> Values:
    """Return each user's metric for each set of lists, had it been shown: shape (users, sets)."""
    return np.asarray(period.arrays.values @ np.array([1.0, lift]))
