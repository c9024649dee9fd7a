"""From the runs of each arm to its rounds, and what they show."""

from collections.abc import Callable, Sequence
from statistics import fmean

from offchart._simulate.result import Arm, Drift, Measures, Round

# A smaller relative difference in evenness is called level, however steady it is.
LEAST_DIFFERENCE = 0.02


def arm_of(
    name: str, fix: str | None, runs: Sequence[Sequence[Measures]], alone: Arm | None
) -> Arm:
    """Sum up an arm's runs, each a list of rounds. `alone` is the arm with no recommender."""
    rounds = tuple(
        Round(
            round=number,
            low=_combined(measures, min),
            high=_combined(measures, max),
            **_combined(measures, fmean).model_dump(),
        )
        for number, measures in enumerate(zip(*runs, strict=True), 1)
    )
    return Arm(
        name=name,
        fix=fix,
        satisfaction=_combined(rounds, fmean).satisfaction,
        drift=_drift(rounds[-1], alone.rounds[-1]) if alone else None,
        rounds=rounds,
    )


def best_fix(plain: Arm, fixed: Sequence[Arm]) -> str | None:
    """Return the fix that ends most even, among those that are clearly more even than none."""
    better = [arm for arm in fixed if _more_even(arm.rounds[-1], plain.rounds[-1])]
    return (
        max(better, key=lambda arm: (arm.rounds[-1].evenness or 0, arm.name)).fix
        if better
        else None
    )


def _combined(several: Sequence[Measures], combine: Callable[[list[float]], float]) -> Measures:
    """Combine the values of each measure, leaving out those that are undefined."""
    defined = {
        key: [value for each in several if (value := getattr(each, key)) is not None]
        for key in Measures.model_fields
    }
    return Measures.model_validate(
        {key: combine(values) if values else None for key, values in defined.items()}
    )


def _drift(last: Round, alone: Round) -> Drift:
    if _more_even(alone, last):
        return "concentrates"
    return "spreads" if _more_even(last, alone) else "level"


def _more_even(first: Round, second: Round) -> bool:
    """Whether every run of one arm is more even than every run of another, by enough to matter."""
    apart = (first.low.evenness or 0) > (second.high.evenness or 0)
    return apart and (first.evenness or 0) > (1 + LEAST_DIFFERENCE) * (second.evenness or 0)
