"""Intervals that hold at every look, for tests that people read while they run."""

from math import log, sqrt


def sequential_critical_value(units: float, planned: float, alpha: float) -> float:
    """Return how many standard errors an interval must span to hold at every look.

    This is the asymptotic confidence sequence of Waudby-Smith et al. At 5% it is about 3.0 near
    the planned size, where one look needs 1.96, and larger before and after.

    Args:
        units: The users, or other independent units, so far.
        planned: The size at which it is tightest. It must not depend on the outcomes so far.
        alpha: The chance that the interval ever misses, on either side.
    """
    information = units * (-2 * log(alpha) + log(1 - 2 * log(alpha))) / planned
    return sqrt(2 * (information + 1) / information * log(sqrt(information + 1) / alpha))
