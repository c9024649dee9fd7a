"""Changes over time within one arm that chance does not explain.

Each period is compared with the first period since the last such change, so that a slow drift shows
as well as a step. The bar rises with the number of comparisons (Bonferroni), so that an arm in
which nothing changed has at most about one chance in twenty of any mark.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from statistics import NormalDist

import numpy as np

from offchart._evaluate.sizing import CONFIDENCE
from offchart._monitor.exposure import Exposure
from offchart._monitor.metrics import RATES
from offchart._monitor.periods import as_date
from offchart._monitor.result import Shift
from offchart._monitor.spread import FIGURES, Contrast, contrast, spread_at

_SPREADS = "evenness", "tail_share"
# In a large log every wobble is significant. One under this share is not worth a mark.
_LEAST_CHANGE = 0.05
_FEWEST_ACTIVE_USERS = 10

# The figures of two periods if they really differ, and otherwise None.
Test = Callable[[int, int], tuple[float, float] | None]


def real_changes(exposure: Exposure, whole_periods: Sequence[int], seed: int) -> tuple[Shift, ...]:
    """Return the changes among an arm's whole periods, in order of time."""
    rates = [metric for metric, amount in RATES.items() if amount in exposure.tally.amounts]
    comparisons = max(len(whole_periods) - 1, 1) * (len(rates) + len(_SPREADS))
    confidence = 1 - (1 - CONFIDENCE) / comparisons

    @cache
    def contrast_of(since: int, start: int) -> Contrast | None:
        sides = exposure.shown(since), exposure.shown(start)
        return contrast(*sides, exposure.catalogue.in_tail, seed)

    tests: dict[str, Test] = {
        **{key: partial(_spread_moved, exposure, contrast_of, key, confidence) for key in _SPREADS},
        **{key: partial(_rate_moved, exposure, key, confidence) for key in rates},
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
    confidence: float,
    since: int,
    start: int,
) -> tuple[float, float] | None:
    sides = exposure.shown(since), exposure.shown(start)
    slots = min(len(side.items) for side in sides)
    figures = (spread_at(side, slots, exposure.catalogue.in_tail).get(figure, 0) for side in sides)
    # The random deals are the costly part, and a change too small to mark needs none.
    if not _is_large(*figures) or (found := contrast_of(since, start)) is None:
        return None
    at = FIGURES.index(figure)
    before, after, by_chance = found.before[at], found.after[at], found.by_chance[:, at]
    # The deals are too few to reach so high a confidence, so their bell curve extends them.
    bell = NormalDist().inv_cdf((1 + confidence) / 2) * np.sqrt(np.square(by_chance).mean())
    return (before, after) if abs(after - before) > max(bell, np.abs(by_chance).max()) else None


def _rate_moved(
    exposure: Exposure, metric: str, confidence: float, since: int, start: int
) -> tuple[float, float] | None:
    before, after = (exposure.rate(metric, [each]) for each in (since, start))
    if before is None or after is None or max(before.active, after.active) < _FEWEST_ACTIVE_USERS:
        return None
    moved = after.less(before)
    return (before.value, after.value) if abs(moved.value) > moved.half_width(confidence) else None
