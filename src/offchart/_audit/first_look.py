"""A first look at a remedy: what `tune` would choose with its defaults, on a sample of users."""

from typing import Literal

from offchart._data.records import Record
from offchart._evaluate.judge import Judge
from offchart._evaluate.records import Interval, Recommender
from offchart._ranking.ranker import Ranker


class Remedy(Record):
    """A fix for frozen serving.

    Attributes:
        before: The metrics of the users' plain lists. `after` is theirs under its policy.
        change: The relative change in precision, for users who had no part in the choice.
    """

    fix: str
    before: Recommender
    after: Recommender
    change: Interval


class FirstLook(Record):
    """The search for a fix that spreads the lists within a budget of precision.

    Attributes:
        outcome: "found"; "over budget" if users who had no part in the choice lost more than they
            may; or "none" if no setting was shown to help within the budget.
        users: How many users the choice was made on.
    """

    outcome: Literal["found", "over budget", "none"]
    max_loss: float
    confidence: float
    users: int
    remedy: Remedy | None


def first_look(name: str, judge: Judge, ranker: Ranker, *, seed: int) -> FirstLook | None:
    """Run the search of `tune`. It takes test data, and scores that can be re-ranked."""
    from offchart._tune.suggestion import suggest

    if (suggestion := suggest(judge, ranker, seed)) is None:
        return None
    budget, before, after, found = suggestion
    remedy = None
    if found and after and (change := found.unseen.costs[0].change):
        old, new = (each.model_copy(update={"name": name}) for each in (before, after))
        remedy = Remedy(fix=str(found.trial.fix), before=old, after=new, change=change)
    return FirstLook(
        outcome=("found" if found.holds else "over budget") if found and remedy else "none",
        max_loss=budget.max_loss,
        confidence=budget.confidence,
        users=before.users,
        remedy=remedy,
    )
