"""Changes over time within one arm that chance does not explain.

Each period is compared with the first period since the last such change, so that a slow drift shows
as well as a step. The bar rises with the number of comparisons (Bonferroni), so that an arm in
which nothing changed has at most about one chance in twenty of any mark.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from math import sqrt
from statistics import NormalDist

from offchart._evaluate.intervals.independent import for_freedom
from offchart._evaluate.intervals.permutation import (
    FIGURES,
    PERMUTATIONS,
    Contrast,
    contrast,
    spread_at,
)
from offchart._evaluate.sizing import CONFIDENCE
from offchart._monitor.exposure import Exposure
from offchart._monitor.periods import as_date
from offchart._monitor.result import RATES, Shift

_SPREADS = "evenness", "tail_share"
# In a large log every wobble is significant. One under this share is not worth a mark.
_LEAST_CHANGE = 0.05
_FEWEST_ACTIVE_USERS = 10

# The figures of two periods if they really differ, and otherwise None.
Test = Callable[[int, int], tuple[float, float] | None]


def real_changes(exposure: Exposure, whole_periods: Sequence[int], seed: int) -> tuple[Shift, ...]:
    """Return the changes among an arm's whole periods, in order of time."""
    rates = [metric for metric, amount in RATES.items() if amount in exposure.outcomes]
    comparisons = max(len(whole_periods) - 1, 1) * (len(rates) + len(_SPREADS))
    critical_value = NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / comparisons / 2)

    @cache
    def contrast_of(since: int, start: int) -> Contrast | None:
        sides = exposure.shown(since), exposure.shown(start)
        return contrast(*sides, exposure.catalogue.in_tail, seed)

    tests: dict[str, Test] = {
        **{
            key: partial(_spread_moved, exposure, contrast_of, key, critical_value)
            for key in _SPREADS
        },
        **{key: partial(_rate_moved, exposure, key, critical_value) for key in rates},
    }
    found = [each for metric, test in tests.items() for each in _walk(metric, test, whole_periods)]
    return tuple(sorted(found, key=lambda each: each.start))


def _walk(metric: str, test: Test, starts: Sequence[int]) -> Iterator[Shift]:
    since = starts[0] if starts else 0
    for start in starts[1:]:
        before, after = test(since, start) or (0, 0)
        if _is_large(before, after):
            dates = {"start": as_date(start), "since": as_date(since)}
            yield Shift(metric=metric, **dates, before=before, after=after)
            since = start


def _is_large(before: float, after: float) -> bool:
    return abs(after - before) > _LEAST_CHANGE * abs(before)


def _spread_moved(
    exposure: Exposure,
    contrast_of: Callable[[int, int], Contrast | None],
    figure: str,
    critical_value: float,
    since: int,
    start: int,
) -> tuple[float, float] | None:
    sides = exposure.shown(since), exposure.shown(start)
    slots = min(len(side.items) for side in sides)
    figures = (spread_at(side, slots, exposure.catalogue.in_tail).get(figure, 0) for side in sides)
    # The permutations are the costly part, and a change too small to mark needs none.
    if not _is_large(*figures) or (found := contrast_of(since, start)) is None:
        return None
    at = FIGURES.index(figure)
    before, after = found.before[at], found.after[at]
    by_chance = for_freedom(critical_value, PERMUTATIONS) * found.errors[at]
    return (before, after) if abs(after - before) > by_chance else None


def _rate_moved(
    exposure: Exposure, metric: str, critical_value: float, since: int, start: int
) -> tuple[float, float] | None:
    before, after = (exposure.rate(metric, [each]) for each in (since, start))
    if before is None or after is None or max(before.active, after.active) < _FEWEST_ACTIVE_USERS:
        return None
    moved = after.less(before)
    by_chance = for_freedom(critical_value, moved.freedom) * sqrt(moved.variance)
    return (before.value, after.value) if abs(moved.value) > by_chance else None
