"""From single answers to the outcomes of Celma & Herrera (2008), section 5.2."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.words import counted
from offchart._core.records import provenance
from offchart._prove.study.answers import FAMILIARITIES, UNKNOWN, Answers
from offchart._prove.study.result import Box, Case, Comparison, Outcomes, StudyResults
from offchart._prove.study.statistics import compare
from offchart._prove.study.verdict import verdict

MARGIN = 0.25


def check_margin(margin: object) -> None:
    """Refuse a margin that is not a positive number of rating points."""
    if not isinstance(margin, int | float) or not 0 < margin <= 4:
        raise InputError(f"margin must be above 0 and at most 4 rating points, not {margin!r}.")


def analyze(answers: Answers, *, margin: float) -> StudyResults:
    """Describe and test the answers."""
    unknown = answers.familiarity == UNKNOWN
    arms = list(answers.arm_ids)
    means = participant_means(answers)
    tests = Outcomes(
        unknown_rating=compare(means["unknown_rating"], arms, margin=margin),
        unknown_share=compare(means["unknown_share"], arms, margin=None),
        familiar_rating=compare(means["familiar_rating"], arms, margin=margin),
    )
    return StudyResults(
        notes=(*answers.notes, *(note for each in tests for note in _notes(*each))),
        provenance=provenance({"answers": answers.source}, seed=None, margin=margin),
        verdict=verdict(tests, margin),
        participants=len(means["unknown_share"]),
        answers=len(answers.rating),
        arms=tuple(arms),
        margin=margin,
        cases=tuple(_cases(answers)),
        unknown_ratings=tuple(
            _box(arm, ratings)
            for at, arm in enumerate(arms)
            if len(ratings := answers.rating[unknown & (answers.arm == at)])
        ),
        tests=tests,
    )


def participant_means(answers: Answers) -> dict[str, NDArray[np.float64]]:
    """Return each outcome in shape (participants, arms), with NaN where there is no answer."""
    people, rows = np.unique(answers.participant, return_inverse=True)
    shape = len(people), len(answers.arm_ids)
    cells = rows * shape[1] + answers.arm
    unknown = answers.familiarity == UNKNOWN

    def average(values: NDArray[np.float64], counts: NDArray[np.bool_]) -> NDArray[np.float64]:
        totals = np.bincount(cells[counts], values[counts], shape[0] * shape[1])
        with np.errstate(invalid="ignore"):
            return (totals / np.bincount(cells[counts], minlength=len(totals))).reshape(shape)

    return {
        "unknown_rating": average(answers.rating, unknown),
        "unknown_share": average(unknown.astype(np.float64), np.ones_like(unknown)),
        "familiar_rating": average(answers.rating, ~unknown),
    }


def _cases(answers: Answers) -> Iterator[Case]:
    for at, arm in enumerate(answers.arm_ids):
        in_arm = answers.arm == at
        for level in reversed(range(len(FAMILIARITIES))):
            ratings = answers.rating[in_arm & (answers.familiarity == level)]
            yield Case(
                arm=arm,
                familiarity=FAMILIARITIES[level],
                answers=len(ratings),
                share=len(ratings) / int(in_arm.sum()),
                mean_rating=ratings.mean() if len(ratings) > 0 else None,
                sd_rating=ratings.std(ddof=1) if len(ratings) > 1 else None,
            )


def _box(arm: str, ratings: NDArray[np.float64]) -> Box:
    lowest, lower, median, upper, highest = np.percentile(ratings, [0, 25, 50, 75, 100])
    return Box(
        arm=arm,
        lowest=lowest,
        lower_quartile=lower,
        median=median,
        upper_quartile=upper,
        highest=highest,
    )


def _notes(outcome: str, test: Comparison) -> Iterator[str]:
    subject, needs = {
        "unknown_rating": ("The rating of unknown songs", "an unknown song"),
        "unknown_share": ("The share of unknown songs", "an answer"),
        "familiar_rating": ("The rating of familiar songs", "a familiar song"),
    }[outcome]
    if test.participants < 2:
        yield f"{subject} has no test: fewer than two participants have {needs} in every arm."
        return
    if test.dropped:
        dropped = counted(test.dropped, "participant")
        yield f"{subject} leaves out {dropped} without {needs} in every arm."
    if test.p is None:
        yield f"{subject} has no test: the arms differ by the same amount for every participant."
    elif any(each.low is None for each in test.pairs) or any(m.low is None for m in test.means):
        yield f"{subject} has no interval for an arm or a pair that is the same for everyone."
