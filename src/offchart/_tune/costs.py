"""What a choice costs, who pays, and which items gain and lose."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from offchart._data.interactions import has_values
from offchart._evaluate.budget import FEWEST_USERS_WITH_HITS
from offchart._evaluate.intervals.bootstrap import relative_interval
from offchart._evaluate.outcome import Outcome
from offchart._evaluate.records import Interval
from offchart._evaluate.sizing import users_needed
from offchart._tune.result import BudgetMetric, Cost, Mover, Segment, Standing, Unseen
from offchart._tune.search import Trial
from offchart._tune.segments import Members
from offchart._tune.tuner import Tuner, per_user

_NAMED = 10


def is_too_small(before: NDArray[np.float64]) -> bool:
    """Return whether too few of some users have a hit for their cost to be judged."""
    return bool(np.count_nonzero(before) < FEWEST_USERS_WITH_HITS)


def cost_to(
    tuner: Tuner, held_out: Outcome, metric: BudgetMetric, members: Members | None = None
) -> Cost:
    """Return some users' metric without and with a fix, and the interval of its change."""
    users = members.users if members else slice(None)
    old, new = per_user(metric, tuner.plain)[users], per_user(metric, held_out)[users]
    return Cost(
        group=members.name if members else "all",
        users=len(old),
        before=old.mean(),
        after=new.mean(),
        change=relative_interval(old, new, seed=tuner.seed),
        metric=metric,
    )


def unseen(tuner: Tuner, chosen: Trial, held_out: Outcome, segments: Sequence[Members]) -> Unseen:
    """Return what a choice does for users that it was not fitted on."""
    test, budget, before = tuner.bench.judge.test, tuner.budget, tuner.search.plain.values
    metrics: list[BudgetMetric] = [tuner.metric, "precision", "recall", "ndcg"]
    metrics += ["value"] if test and has_values(test) else []
    costs = [cost_to(tuner, held_out, metric) for metric in dict.fromkeys(metrics)]
    bound = budget.max_segment_loss if budget.segments else budget.max_loss
    by_segment = []
    for each in segments:
        cost, too_small = (
            cost_to(tuner, held_out, tuner.metric, each),
            is_too_small(before[each.users]),
        )
        over = not too_small and _standing(cost.change, bound) == "over"
        by_segment.append(Segment(**dict(cost), by=each.by, too_small=too_small, over=over))
    change = costs[0].change
    return Unseen(
        **dict(tuner.spread(chosen)),
        costs=tuple(costs),
        standing=_standing(change, budget.max_loss),
        segments=tuple(by_segment),
        # A gain offline may not show online, so the test is sized for none.
        ab_test_users=users_needed(
            before, budget.max_loss, min(change.difference, 0) if change else 0
        ),
    )


def movers(before: Outcome, after: Outcome, names: Sequence[str], sign: int) -> tuple[Mover, ...]:
    """Return the items that gain the most slots, or with a sign of -1 that lose the most.

    Args:
        names: The name of each item of the judge's `popularity`.
    """
    judge, gains = before.judge, sign * (after.slots - before.slots)
    return tuple(
        Mover(
            item=judge.item_ids[at],
            name=names[judge.places[at]],
            listeners=judge.listeners[at],
            before=before.slots[at],
            after=after.slots[at],
        )
        for at in np.lexsort((judge.item_ids.tie_rank, -gains))[:_NAMED].tolist()
        if gains[at] > 0
    )


def _standing(change: Interval | None, max_loss: float) -> Standing | None:
    if change is None:
        return None
    if change.difference >= -max_loss:
        return "within" if change.low >= -max_loss else "probably within"
    return "over" if change.high < -max_loss else "probably over"
