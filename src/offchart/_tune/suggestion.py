"""What `tune` would choose with its defaults, for the audit to suggest."""

from typing import NamedTuple

from offchart._evaluate.budget import Budget
from offchart._evaluate.judge import Judge
from offchart._evaluate.records import Recommender, measure
from offchart._ranking.ranker import Ranker
from offchart._tune.evaluator import Evaluator
from offchart._tune.findings import Found, found_by
from offchart._tune.segments import segments_of
from offchart._tune.tuner import Tuner, fixes_for

_MOST_USERS = 4000


class Suggestion(NamedTuple):
    """The choice for frozen serving, on all test users or on a sample of them.

    Attributes:
        before: Those users' plain lists. `after` is theirs under the policy, if there is one.
        found: The fix, and in `unseen` its cost and its spread for users who had no part in it.
    """

    budget: Budget
    before: Recommender
    after: Recommender | None
    found: Found | None


def suggest(judge: Judge, ranker: Ranker, seed: int) -> Suggestion | None:
    """Run the search of `tune`. Return None with nothing to re-rank, or no hit to trade."""
    export = ranker.scorer.export
    if judge.test is None or len(judge.rows) < 2 or (export and export.longest <= ranker.n):
        return None
    evaluator, notes = Evaluator(judge, ranker, seed, _MOST_USERS), list(ranker.notes)
    if len(evaluator.pool.rows) < 2:
        return None
    segments = segments_of(evaluator.judge, None, None)
    tuner = Tuner(evaluator, fixes_for(ranker), Budget(), segments, seed=seed)
    if not tuner.plain.hits.any():
        return None
    found = found_by(tuner, live=False)
    after = found and measure(str(found.trial.fix), tuner.fitted_on_all(found.trial))
    ranker.notes[:] = notes
    return Suggestion(tuner.budget, measure("plain", tuner.plain), after, found)
