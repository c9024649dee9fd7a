"""What a tuner found: the ways to serve that hold, what they cost, who pays and who gains."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from offchart._base.notes import track
from offchart._evaluate.budget import FEWEST_TO_SHOW_A_LOSS, FEWEST_USERS_WITH_HITS, BudgetMetric
from offchart._evaluate.intervals.bootstrap import relative_interval
from offchart._evaluate.outcome import Outcome
from offchart._evaluate.sizing import users_needed
from offchart._fixes.rule import LiveRule, Rule
from offchart._serve.fitting import Rules
from offchart._serve.manifest import NO_FIX
from offchart._tune.result import (
    BudgetOffer,
    Cost,
    Mover,
    Offers,
    Point,
    Segment,
    Serving,
    Spread,
    Tried,
    Unseen,
    Verdict,
)
from offchart._tune.search import Family, Trial
from offchart._tune.segments import SegmentUsers
from offchart._tune.tuner import BUDGETS, Decision, Tuner

_NAMED = 10


class Found(NamedTuple):
    """The choice for one way of serving, and what it did for users who had no part in it."""

    trial: Trial
    unseen: Unseen

    @property
    def holds(self) -> bool:
        """Whether those users' cost bears the choice out."""
        is_within = self.unseen.standing in ("within", "probably within")
        return is_within and not any(each.over for each in self.unseen.segments)


class Findings:
    """A tuner's choices for frozen and for live serving. One that its cost belies is dropped.

    Attributes:
        serving: The one way to serve that it advises.
        outcomes: The lists before and after, by label, each fitted on all users.
    """

    def __init__(self, tuner: Tuner, wanted: Sequence[str]) -> None:
        self._tuner = tuner
        frozen, live = found_by(tuner, live=False), found_by(tuner, live=True)
        # Live prices stand in for fixes that have no live form, and only beside their policy.
        stands_in = live is not None and live.trial.fix.name not in wanted
        if (frozen and not frozen.trial.fix.ships) or (stands_in and not (frozen and frozen.holds)):
            live = None
        held = [each if each and each.holds else None for each in (frozen, live)]
        self._is_over = bool(frozen or live) and not any(held)
        self.frozen, self.live = (frozen, live) if self._is_over else held
        self.serving: Serving | None = "live" if self.live else None
        if self.frozen:
            self.serving = "frozen" if self.frozen.trial.fix.ships else "batch"
        labelled = {"after": self.frozen, "live": self.live}
        self.outcomes: dict[str, Outcome] = {"before": tuner.plain} | {
            label: tuner.fitted_on_all(each.trial) for label, each in labelled.items() if each
        }
        self._users_needed = None if self.serving else tuner.users_needed()

    @property
    def verdict(self) -> Verdict:
        """What to do, if the inputs can be trusted."""
        if self._is_over:
            return "over budget"
        if self.serving:
            return "batch only" if self.serving == "batch" else "ship"
        return "too few users" if self._users_needed else "nothing fits"

    def rules(self) -> Rules:
        """Return the rules whose lists are in `outcomes`."""
        fitted = [self._tuner.rule(each.trial) for each in (self.frozen, self.live) if each]
        frozen = next((each for each in fitted if isinstance(each, Rule)), None)
        live = next((each for each in fitted if isinstance(each, LiveRule)), None)
        return Rules(str(self.frozen.trial.fix) if self.frozen else NO_FIX, frozen, live)

    def fields(self, names: Sequence[str]) -> dict[str, Any]:
        """Return all that `Tuning` holds of the choices.

        Args:
            names: The name of each item of the judge's `popularity`.
        """
        tuner, found = self._tuner, dict[str, Any](chosen=None)
        # With no live strength, a policy ranks live as it does frozen.
        live = self.live or (self.frozen if self.serving == "frozen" else None)
        if self.frozen:
            found |= {"chosen": point_of(tuner, self.frozen.trial), "unseen": self.frozen.unseen}
        if live:
            found |= {"live": point_of(tuner, live.trial), "live_unseen": live.unseen}
        if advised := self.frozen or self.live:
            after = tuner.fitted_on_all(advised.trial)
            found["held_out"] = advised.unseen.costs[0]
            found["winners"] = _movers(tuner.plain, after, names, 1)
            found["losers"] = _movers(tuner.plain, after, names, -1)
        losses = sorted({*BUDGETS, tuner.budget.max_loss})
        found["budgets"] = [
            Offers(**dict(_offer(tuner, loss, live=False)), live=_offer(tuner, loss, live=True))
            for loss in track(losses, "Trying budgets", len(losses))
        ]
        tried = self._tried()
        in_batch = (each for each in tried if each.best and each.serving == "batch")
        rival = max(in_batch, key=lambda each: each.evenness, default=None)
        to_beat = self.frozen.trial if self.frozen else tuner.unfixed
        return found | {
            "serving": self.serving,
            "choosing_users": tuner.plain.users,
            "plain": point_of(tuner, tuner.search.plain),
            "plain_unseen": spread_of(tuner, tuner.search.plain),
            "tried": tried,
            "users_needed": self._users_needed,
            "better_in_batch": rival.fix if rival and rival.evenness > to_beat.aim else None,
            "value_cap": tuner.value_cap,
        }

    def _tried(self) -> list[Tried]:
        """Return every trial, with each family's best marked."""
        tuner = self._tuner
        bests: dict[Family | None, Trial] = {
            each: tuner.search.walk(each, tuner.budget).best for each in tuner.families
        }
        chosen = (tuner.decision(live=live).chosen for live in (False, True))
        bests |= {trial.family: trial for trial in chosen if trial}
        return [
            Tried(
                family=family.name,
                fix=str(trial.fix),
                knob=knob,
                serving="live" if family.live else "frozen" if family.fix.ships else "batch",
                evenness=trial.aim,
                change=tuner.change(trial),
                best=trial is bests[family],
                metrics=trial.record,
            )
            for (family, knob), trial in sorted(
                tuner.search.trials.items(), key=lambda x: (tuner.families.index(x[0][0]), x[0][1])
            )
        ]


def found_by(tuner: Tuner, *, live: bool) -> Found | None:
    """Return a tuner's choice for one way of serving, with its held-out cost."""
    decision = tuner.decision(live=live)
    if decision.chosen is None:
        return None
    budget, costs = tuner.budget, [_cost(tuner, decision, metric) for metric in tuner.metrics]
    change = costs[0].change
    # A gain offline may not show online, so the A/B test is sized for none.
    expected = min(change.difference, 0) if change else 0
    unseen = Unseen(
        **dict(spread_of(tuner, decision.chosen)),
        costs=tuple(costs),
        standing=budget.standing(change),
        segments=tuple(_segment(tuner, decision, each) for each in tuner.segments),
        ab_test_users=users_needed(tuner.before, budget.max_loss, expected),
    )
    return Found(decision.chosen, unseen)


def point_of(tuner: Tuner, trial: Trial) -> Point:
    """Return a setting's record, from the lists that it gives when it is fitted on all users."""
    outcome, family = tuner.fitted_on_all(trial) if trial.family else tuner.plain, trial.family
    return Point(
        **dict(tuner.evaluator.record(trial.record.name, outcome)),
        fix=str(trial.fix) if family else NO_FIX,
        family=family.name if family else NO_FIX,
        knob=trial.knob,
        batch_only=family is not None and not family.fix.ships,
        group_evenness=tuner.group_evenness(outcome),
    )


def spread_of(tuner: Tuner, trial: Trial) -> Spread:
    """Return how widely a setting shows items to users that it was not fitted on."""
    return Spread(
        users=round(tuner.plain.users / 2),
        evenness=trial.aim,
        covered_items=trial.covered_items,
        catalog_coverage=trial.covered_items / len(tuner.plain.slots),
    )


def _cost(
    tuner: Tuner, decision: Decision, metric: BudgetMetric, segment: SegmentUsers | None = None
) -> Cost:
    users = segment.users if segment else slice(None)
    old, new = tuner.search.plain.values[metric], tuner.held_out(decision, metric)
    return Cost(
        group=segment.name if segment else "all",
        users=len(old[users]),
        before=tuner.evaluator.level(old, users),
        after=tuner.evaluator.level(new, users),
        change=relative_interval(old[users], new[users], seed=tuner.seed),
        metric=metric,
    )


def _segment(tuner: Tuner, decision: Decision, segment: SegmentUsers) -> Segment:
    cost = _cost(tuner, decision, tuner.budget.metric, segment)
    with_hits = np.count_nonzero(tuner.before[segment.users])
    if with_hits < FEWEST_TO_SHOW_A_LOSS:  # The figures of so few would be those of single people.
        cost = cost.model_copy(update={"before": None, "after": None, "change": None})
    over = tuner.budget.standing(cost.change, of_segment=True) == "over"
    too_small = bool(with_hits < FEWEST_USERS_WITH_HITS)
    return Segment(**dict(cost), by=segment.by, too_small=too_small, over=over)


def _offer(tuner: Tuner, max_loss: float, *, live: bool) -> BudgetOffer:
    decision = tuner.decision(live=live, max_loss=max_loss)
    trial, values = decision.chosen or tuner.unfixed, tuner.held_out(decision, tuner.budget.metric)
    change = relative_interval(tuner.before, values, seed=tuner.seed)
    return BudgetOffer(
        max_loss=max_loss,
        fix=str(trial.fix) if decision.chosen else None,
        evenness=tuner.aim(tuner.fitted_on_all(trial)),
        unseen=spread_of(tuner, trial),
        change=change.difference if change else None,
        low=change.low if change else None,
        high=change.high if change else None,
    )


def _movers(before: Outcome, after: Outcome, names: Sequence[str], sign: int) -> list[Mover]:
    """Return the items that gain the most slots, or with a sign of -1 that lose the most."""
    judge, gains = before.judge, sign * (after.slots - before.slots)
    return [
        Mover(
            item=judge.item_ids[at],
            name=names[judge.places[at]],
            listeners=judge.listeners[at],
            before=before.slots[at],
            after=after.slots[at],
        )
        for at in np.lexsort((judge.item_ids.tie_rank, -gains))[:_NAMED].tolist()
        if gains[at] > 0
    ]
