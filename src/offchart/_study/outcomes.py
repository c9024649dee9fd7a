"""From single answers to the outcomes of Celma & Herrera (2008), section 5.2."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.notes import warning
from offchart._base.words import counted
from offchart._data.records import provenance
from offchart._study.answers import FAMILIARITIES, UNKNOWN, Answers, Scale
from offchart._study.folder import StudyManifest
from offchart._study.position import position_effect
from offchart._study.power import worth
from offchart._study.result import (
    WORDING,
    Box,
    Case,
    Medium,
    Outcomes,
    OutcomeTest,
    StudyResults,
    outcome_names,
)
from offchart._study.statistics import compare
from offchart._study.verdict import dilution, find_lead, findings, headline, imbalance, shortfall

MARGIN = 0.25


def check_margin(margin: object) -> None:
    """Refuse a margin that is not a positive number of rating points."""
    if not isinstance(margin, int | float) or not 0 < margin <= 4:
        raise InputError(
            f"{option('margin')} must be above 0 and at most 4 rating points, not {margin!r}."
        )


def check_scale(scale: Scale | None) -> None:
    """Refuse a scale that is not a lowest and a highest rating."""
    match scale:
        case None:
            return
        case [int() | float() as low, int() | float() as high] if -1e6 <= low < high <= 1e6:
            return
    raise InputError(f"{option('scale')} must be the lowest and the highest rating, not {scale!r}.")


def analyze(
    answers: Answers, *, margin: float, manifest: StudyManifest | None = None
) -> StudyResults:
    """Describe and test the answers of a study. Its manifest, if there is one, has its plan."""
    unknown = answers.familiarity == UNKNOWN
    arms = list(answers.arm_ids)
    means = _participant_means(answers)
    tests = Outcomes(
        unknown_rating=compare(means["unknown_rating"], arms, answers.scale, margin=margin),
        unknown_share=compare(means["unknown_share"], arms, (0, 1)),
        familiar_rating=compare(means["familiar_rating"], arms, answers.scale, margin=margin),
    )
    main, words = tests.unknown_rating, WORDING[answers.medium]
    lead, position = find_lead(main), position_effect(answers, main)
    planned = manifest.participants_needed if manifest else None
    so_far = worth(answers.unknown_counts(), manifest) if manifest else None
    doubts = (*shortfall(lead, so_far, planned), *imbalance(position))
    overlap = float(answers.shared.mean())
    lines = (
        headline(lead, main.participants, margin, words),
        *doubts,
        *findings(tests, margin, words),
        *dilution(overlap, words),
    )
    notes = [note for name, test in tests for note in _notes(name, test, answers.medium)]
    if position and not position.drift:
        notes.append("The effect of position has no estimate: the order of arms varies too little.")
    return StudyResults(
        notes=(*map(warning, doubts), *answers.notes, *notes),
        provenance=provenance({"answers": answers.source}, seed=None, margin=margin),
        verdict="\n".join(lines),
        participants=len(answers.participant_ids),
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
        lead=lead,
        planned=planned,
        worth=so_far,
        distinct_answers=answers.distinct,
        overlap=overlap,
        position=position,
        medium=answers.medium,
    )


def _participant_means(answers: Answers) -> dict[str, NDArray[np.float64]]:
    """Return each outcome in shape (participants, arms), with NaN where there is no answer."""
    unknown = answers.familiarity == UNKNOWN
    return {
        "unknown_rating": answers.means(answers.rating, unknown),
        "unknown_share": answers.means(unknown.astype(np.float64), np.ones_like(unknown)),
        "familiar_rating": answers.means(answers.rating, ~unknown),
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


def _notes(outcome: str, test: OutcomeTest, medium: Medium) -> Iterator[str]:
    subject, thing = f"The {outcome_names(medium)[outcome].lower()}", WORDING[medium].thing
    needs = {
        "unknown_rating": f"an unknown {thing}",
        "unknown_share": "an answer",
        "familiar_rating": f"a familiar {thing}",
    }[outcome]
    if test.participants < 2:
        yield f"{subject} has no test: fewer than two participants have {needs} in every arm."
        return
    if test.dropped:
        dropped = counted(test.dropped, "participant")
        note = f"{subject} leaves out {dropped} without {needs} in every arm."
        is_many = outcome == "unknown_rating" and 4 * test.dropped > test.participants
        yield warning(note) if is_many else note
    if test.p is None:
        lacks = "only a sign test" if any(pair.p is not None for pair in test.pairs) else "no test"
        yield f"{subject} has {lacks}: the arms differ by the same amount for every participant."
    elif any(each.low is None for each in test.pairs) or any(m.low is None for m in test.means):
        yield f"{subject} has no interval for an arm or a pair that is the same for everyone."
