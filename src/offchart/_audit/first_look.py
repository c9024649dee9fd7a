"""A first look at a remedy: chosen on half of the users, and measured on the other half."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from offchart._audit.run import Run
from offchart._data.records import Record
from offchart._evaluate.budget import folds_of, most_even_within
from offchart._evaluate.exposure import evenness
from offchart._evaluate.intervals.bootstrap import relative_interval
from offchart._evaluate.outcome import Outcome, evaluate
from offchart._evaluate.records import Interval, Recommender, measure

_MAX_LOSS = 0.02
_CONFIDENCE = 0.9


class Remedy(Record):
    """A re-scoring, as measured on users who had no part in choosing it.

    Attributes:
        before: The metrics of those users' plain lists. `after` is theirs under the fix.
        change: The relative change in their precision.
    """

    fix: str
    before: Recommender
    after: Recommender
    change: Interval


class FirstLook(Record):
    """The search for a re-scoring that spreads the lists within a budget of precision.

    Attributes:
        outcome: "found"; "over budget" if the other half of the users then lost more than
            `max_loss`; or "none" if no setting was shown to help within the budget.
        users: How many users the choice was made on.
    """

    outcome: Literal["found", "over budget", "none"]
    max_loss: float
    confidence: float
    users: int
    remedy: Remedy | None


def first_look(run: Run, *, seed: int) -> FirstLook | None:
    """Try the re-scorings of a run. It takes test data, and scores that can be re-ranked."""
    judge = run.outcome.judge
    if judge.test is None or not run.rescored or run.outcome.users < 2:
        return None
    choosing = folds_of(judge.user_ids.tie_rank, 2, seed) == 0
    remedy = _remedy(run, choosing, seed)
    return FirstLook(
        outcome=_outcome(remedy),
        max_loss=_MAX_LOSS,
        confidence=_CONFIDENCE,
        users=int(choosing.sum()),
        remedy=remedy,
    )


def _remedy(run: Run, choosing: NDArray[np.bool_], seed: int) -> Remedy | None:
    def hits(outcome: Outcome) -> NDArray[np.float64]:
        return outcome.hits[choosing].astype(np.float64)

    # The weakest setting of each family changes nothing.
    settings = {name: family[1:] for name, family in run.rescored.items()}
    evidence = {
        name: [(hits(each), evenness(each.slots) or 0) for _, each in family]
        for name, family in settings.items()
    }
    chosen = most_even_within(hits(run.outcome), evidence, _MAX_LOSS, _CONFIDENCE)
    if chosen is None:
        return None
    family, position = chosen
    fix, fixed = settings[family][position]
    if (evenness(fixed.slots) or 0) <= (evenness(run.outcome.slots) or 0):
        return None
    before, after = evaluate(run.outcome.judge.only(~choosing), run.ranker, [None, fix])
    change = relative_interval(before.hits, after.hits, seed=seed)
    if change is None:
        return None
    before_record, after_record = (measure(run.name, each) for each in (before, after))
    return Remedy(fix=str(fix), before=before_record, after=after_record, change=change)


def _outcome(remedy: Remedy | None) -> Literal["found", "over budget", "none"]:
    if remedy is None:
        return "none"
    return "found" if remedy.change.difference >= -_MAX_LOSS else "over budget"
