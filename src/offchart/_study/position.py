"""Whether ratings drift as a participant goes on, and whether that favours an arm."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from offchart._evaluate.intervals.paired import ROUNDING, clustered_slope_interval
from offchart._study.answers import UNKNOWN, Answers
from offchart._study.result import ArmPair, Drift, Imbalance, OutcomeTest, Position
from offchart._study.statistics import compare, differs

# With many participants, even a harmless gap in position is significant.
_LEAST_GAP = 0.5


def position_effect(answers: Answers, ratings: OutcomeTest) -> Position | None:
    """Return the effect of position on the main test, or None if no position is known.

    Args:
        ratings: The main test: the comparison of the ratings of unknown items.
    """
    used = (answers.familiarity == UNKNOWN) & ~np.isnan(answers.position)
    if not used.any():
        return None
    span = answers.position[used].min(), answers.position[used].max()
    places = compare(answers.means(answers.position, used), list(answers.arm_ids), span)
    drift = _estimate_drift(
        answers.participant[used], answers.arm[used], answers.position[used], answers.rating[used]
    )
    imbalances = _imbalances(ratings, places, drift) if places.participants > 1 else ()
    return Position(drift=drift, means=places.means, imbalances=tuple(imbalances))


def _estimate_drift(
    participant: NDArray[np.integer],
    arm: NDArray[np.integer],
    position: NDArray[np.float64],
    rating: NDArray[np.float64],
) -> Drift | None:
    """Regress the rating on the position, with a level for each participant and for each arm.

    The standard error is clustered by participant. All arrays have shape (answers,).

    Returns:
        None if the arm settles the position, so that their effects cannot be told apart.
    """
    person = np.unique(participant, return_inverse=True)[1]
    columns = np.column_stack([position, rating, *(arm == each for each in np.unique(arm))])
    totals = np.column_stack([np.bincount(person, column) for column in columns.T])
    columns -= (totals / np.bincount(person)[:, None])[person]
    measured, arms = columns[:, :2], columns[:, 2:]
    place, liking = (measured - arms @ np.linalg.lstsq(arms, measured, rcond=ROUNDING)[0]).T
    slope = clustered_slope_interval(place, liking, person)
    return Drift(slope=slope.difference, low=slope.low, high=slope.high) if slope else None


def _imbalances(
    ratings: OutcomeTest, places: OutcomeTest, drift: Drift | None
) -> Iterator[Imbalance]:
    for rated, placed in zip(ratings.sequential, places.pairs, strict=True):
        gap = placed.difference
        could_explain = _could_explain(rated, gap, drift)
        if could_explain or (differs(placed) and abs(gap) >= _LEAST_GAP):
            earlier, later = (rated.first, rated.second)[:: 1 if gap < 0 else -1]
            yield Imbalance(
                earlier=earlier, later=later, places=abs(gap), could_explain=could_explain
            )


def _could_explain(pair: ArmPair, gap: float, drift: Drift | None) -> bool:
    """Return whether some slope in the drift's interval gives half of a significant difference."""
    if not differs(pair) or abs(gap) < ROUNDING:
        return False
    if drift is None:
        return True
    return max(slope * gap / pair.difference for slope in (drift.low, drift.high)) >= 0.5
