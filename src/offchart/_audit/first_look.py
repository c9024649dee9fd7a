"""A first look at a remedy: chosen on half of the users, and measured on the other half."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._audit.recommender import _rescorings
from offchart._data.records import Record
from offchart._evaluate.budget import folds_of, most_even_within
from offchart._evaluate.exposure import evenness
from offchart._evaluate.intervals.bootstrap import relative_interval
from offchart._evaluate.judge import Judge
from offchart._evaluate.outcome import Outcome, evaluate
from offchart._evaluate.records import Interval, Recommender, measure
from offchart._fixes.protocol import Fix
from offchart._ranking.ranker import Ranker

_MAX_LOSS = 0.02
_CONFIDENCE = 0.9


class _Run(NamedTuple):
    name: str
    ranker: Ranker
    outcome: Outcome
    rescored: dict[str, list[tuple[Fix, Outcome]]]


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


def first_look(name: str, judge: Judge, ranker: Ranker, *, seed: int) -> FirstLook | None:
    """Try re-scoring. It takes test data, and scores that can be re-ranked."""
    if len(judge.rows) < 2:
        return None
    fixes = _rescorings(ranker)[0]
    plain, *outcomes = evaluate(judge, ranker, [None, *fixes])
    rescored: dict[str, list[tuple[Fix, Outcome]]] = {}
    for fix, outcome in zip(fixes, outcomes, strict=True):
        rescored.setdefault(type(fix).__name__, []).append((fix, outcome))
    run = _Run(name, ranker, plain, rescored)
    choosing = folds_of(judge.user_ids.tie_rank, 2, seed) == 0
    remedy = _remedy(run, choosing, seed)
    return FirstLook(
        outcome=_outcome(remedy),
        max_loss=_MAX_LOSS,
        confidence=_CONFIDENCE,
        users=int(choosing.sum()),
        remedy=remedy,
    )


def _remedy(run: _Run, choosing: NDArray[np.bool_], seed: int) -> Remedy | None:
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
