"""Choose on all test users, and measure what choosing costs on users who had no part in it.

For the second, the users are dealt into ten folds. The whole choice is made again without each
fold, and that fold is served what was chosen without it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import floor
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.progress import track
from offchart._data.inputs.groups import Grouping
from offchart._evaluate.budget import caution, folds_of, users_to_show
from offchart._evaluate.exposure import evenness
from offchart._evaluate.groups import group_exposure
from offchart._evaluate.intervals.bootstrap import relative_interval
from offchart._evaluate.outcome import Outcome
from offchart._evaluate.records import METRICS, measure
from offchart._fixes.novelty import Novelty
from offchart._fixes.protocol import Fix, ships
from offchart._fixes.spec import turned
from offchart._ranking.quotas import Quotas
from offchart._tune.families import Batch, Family, Lists, line_up
from offchart._tune.pool import Bench
from offchart._tune.result import BudgetMetric, Offer, Offers, Point, Spread, Tried
from offchart._tune.search import TENTHS, Budget, Search, Trial

BUDGETS = 0.01, 0.02, 0.05, 0.1
_FOLDS = 10
# A setting is worth asking more test users for if it is at least this many times as even.
_WORTH_SHOWING = 1.1


class Choice(NamedTuple):
    """What all users chose, and what was chosen without each fold. None is no fix."""

    chosen: Trial | None
    without_fold: list[Trial | None]


def fix_of(trial: Trial) -> Fix:
    """Return a trial's setting."""
    return turned(trial.family.fix, trial.knob)


def per_user(metric: str, outcome: Outcome) -> NDArray[np.float64]:
    """Return each judged user's value of a metric of accuracy."""
    formula = METRICS[metric].per_user
    assert formula
    return formula(outcome)


class Tuner:
    """The trials and choices of one tuning.

    Attributes:
        plain: The outcome with no fix and no quota.
        unfixed: The trial with no fix, under the quotas if there are any.
    """

    def __init__(
        self,
        bench: Bench,
        budget: Budget,
        metric: BudgetMetric,
        grouping: Grouping | None,
        seed: int,
    ) -> None:
        self.bench, self.budget, self.metric = bench, budget, metric
        self._grouping, self.seed = grouping, seed
        self._folds = folds_of(bench.judge.user_ids.tie_rank, _FOLDS, seed)
        self._everyone = np.ones(len(self._folds), bool)
        lists = bench.pool.top.items[:, : bench.judge.n]
        self.plain = bench.outcome(bench.judged(lists), keep_lists=True)
        self.search = Search(self._run, self._trial(None, 0.0, lists))
        self._seen: dict[tuple[Family, float], Outcome] = {}
        self.unfixed = self.search.plain
        self._families: list[Family] = []
        self._choices: dict[tuple[bool, float], Choice] = {}

    def line_up(self, fixes: dict[str, Fix], quotas: Quotas | None, *, batch: bool) -> None:
        """Say which fixes to try. With `batch`, those that have no policy may be chosen too."""
        self._families = line_up(fixes, self.bench, quotas, self._folds, self.seed)
        self._batch = batch
        # Any fix at no strength leaves the lists as they are.
        (self.unfixed,) = self._run(Batch("", Novelty(0.0), self.bench.pool, quotas), [0.0])

    def choice(self, *, live: bool, max_loss: float | None = None) -> Choice:
        """Return the choice for frozen or live serving, by default within the budget asked for."""
        budget = self.budget if max_loss is None else replace(self.budget, max_loss=max_loss)
        if (live, budget.max_loss) not in self._choices:
            rivals = self._rivals(live=live)
            chosen = self.search.choose(rivals, budget, self._everyone)
            folds = range(_FOLDS if chosen else 0)
            others = [self.search.choose(rivals, budget, self._folds != each) for each in folds]
            # A smaller budget takes its fine steps elsewhere, and may find a higher peak.
            if chosen and (smaller := [each for each in BUDGETS if each < budget.max_loss]):
                below = self.choice(live=live, max_loss=smaller[-1])
                if below.chosen and below.chosen.aim > chosen.aim:
                    chosen, others = below
            self._choices[live, budget.max_loss] = Choice(chosen, others)
        return self._choices[live, budget.max_loss]

    def held_out(self, choice: Choice) -> Outcome:
        """Return the outcome where each fold is served what was chosen without it."""
        lists = np.empty((len(self._folds), self.bench.judge.n), np.int32)
        served: dict[tuple[Family, float], Lists] = {}
        for fold, trial in enumerate(each or self.unfixed for each in choice.without_fold):
            if (trial.family, trial.knob) not in served:
                served[trial.family, trial.knob] = self._unseen_lists(trial)
            lists[self._folds == fold] = served[trial.family, trial.knob][self._folds == fold]
        return self.bench.outcome(lists)

    def on_seen(self, trial: Trial) -> Outcome:
        """Return the outcome of a setting that is fitted on all users, as a policy is."""
        if (trial.family, trial.knob) not in self._seen:
            (lists,) = trial.family.on_seen([trial.knob])
            outcome = self.bench.outcome(self.bench.judged(lists), keep_lists=True)
            self._seen[trial.family, trial.knob] = outcome
        return self._seen[trial.family, trial.knob]

    def budgets(self) -> tuple[Offers, ...]:
        """Return what each usual budget buys, and the one that was asked for."""
        losses = sorted({*BUDGETS, self.budget.max_loss})
        return tuple(
            Offers(**dict(self._offer(loss, live=False)), live=self._offer(loss, live=True))
            for loss in track(losses, "Trying budgets", len(losses))
        )

    def frontier(self, *, with_also: Point | None) -> tuple[Point, ...]:
        """Return no fix, and then each frozen family's curve when it is fitted on all users."""
        frozen = [each for each in self._families if not each.live]
        points = [self.point(self.search.plain._replace(family=frozen[0]), self.plain)]
        for family in track(frozen, "Drawing the frontier", len(frozen)):
            curve = {point.knob: point for point in self._curve(family)}
            if with_also and with_also.family == family.name:
                curve[with_also.knob] = with_also
            points += [curve[knob] for knob in sorted(curve)]
        return tuple(points)

    def _curve(self, family: Family) -> Iterator[Point]:
        """Yield the tenths up to past every budget, and a point just inside the one asked for."""
        plain, widest = self.search.plain.precision, max(*BUDGETS, self.budget.max_loss)
        edge, inside, outside = (1 - self.budget.max_loss) * plain, (0.0, plain), None
        for knobs in [TENTHS] if family.rescores else [[each] for each in TENTHS]:
            for point in self._points(family, knobs):
                if outside is None and (point.precision or 0) >= edge:
                    inside = point.knob, point.precision or 0
                elif outside is None:
                    outside = point.knob, point.precision or 0
                yield point
            if outside and point.choosing_change < -widest:
                break
        if outside:
            # Losses grow faster than the knob, so a straight line meets the edge a little early.
            crossing = np.interp(edge, (outside[1], inside[1]), (outside[0], inside[0]))
            if (knob := floor(crossing * 250) / 250) > inside[0]:
                yield from self._points(family, [knob])

    def _points(self, family: Family, knobs: Sequence[float]) -> Iterator[Point]:
        for knob, lists in zip(knobs, family.on_seen(knobs), strict=True):
            if not ships(family.fix) and (family, knob) not in self.search.trials:
                # In a batch these same lists are the ones that are served.
                self.search.trials[family, knob] = self._trial(family, knob, lists)
            outcome = self.bench.outcome(self.bench.judged(lists))
            yield self.point(self.search.trial(family, knob, knobs), outcome)

    def tried(self) -> tuple[Tried, ...]:
        """Return every trial so far, with each family's best marked."""
        chosen = [self.choice(live=live).chosen for live in (False, True)]
        bests = {
            family: self.search.best_of(
                family, self._rivals(live=family.live) or [family], self.budget, self._everyone
            )
            for family in self._families
        } | {trial.family: trial for trial in chosen if trial}
        trials = sorted(
            self.search.trials.values(),
            key=lambda trial: (self._families.index(trial.family), trial.knob),
        )
        return tuple(
            Tried(
                family=trial.family.name,
                fix=str(fix_of(trial)),
                knob=trial.knob,
                serving="live"
                if trial.family.live
                else "frozen"
                if ships(trial.family.fix)
                else "batch",
                evenness=trial.aim,
                change=self.change(trial),
                best=trial is bests[trial.family],
            )
            for trial in trials
        )

    def users_needed(self) -> int | None:
        """Return how many test users would show that some worthwhile setting holds, if more do."""
        plain, errors = self.search.plain, caution(self.budget.confidence)
        needs = [
            users_to_show(plain.values, trial.values, self.budget.max_loss, errors)
            for family in (*self._rivals(live=False), *self._rivals(live=True))
            for trial in (self.search.trial(family, knob, TENTHS) for knob in TENTHS[:3])
            if trial.aim > _WORTH_SHOWING * plain.aim
        ]
        return min((each for each in needs if each and each > len(plain.values)), default=None)

    def point(self, trial: Trial, outcome: Outcome) -> Point:
        """Return a setting's record, from its outcome when it is fitted on all users."""
        fix = fix_of(trial)
        return Point(
            **dict(measure(str(fix), outcome)),
            fix=str(fix),
            family=trial.family.name,
            knob=trial.knob,
            batch_only=not ships(fix),
            choosing_change=trial.precision / self.search.plain.precision - 1,
            group_evenness=self.group_evenness(outcome),
        )

    def spread(self, trial: Trial) -> Spread:
        """Return how widely a setting shows items to users that it was not fitted on."""
        return Spread(
            users=round(self.plain.users / 2),
            evenness=trial.aim,
            covered_items=trial.covered_items,
            catalog_coverage=trial.covered_items / len(self.plain.slots),
        )

    def change(self, trial: Trial) -> float:
        """Return a trial's relative change in the budget's metric, over all users."""
        return float(trial.values.sum() / self.search.plain.values.sum() - 1)

    def group_evenness(self, outcome: Outcome) -> float | None:
        """Return the evenness of the artists or sellers, where that is the aim."""
        return group_exposure(self._grouping, outcome).evenness if self._grouping else None

    def _rivals(self, *, live: bool) -> list[Family]:
        return [
            each
            for each in self._families
            if each.live == live and (self._batch or ships(each.fix))
        ]

    def _offer(self, max_loss: float, *, live: bool) -> Offer:
        choice = self.choice(live=live, max_loss=max_loss)
        trial = choice.chosen or self.unfixed
        values = self.unfixed.values.copy()
        for fold, other in enumerate(choice.without_fold):
            values[self._folds == fold] = (other or self.unfixed).values[self._folds == fold]
        change = relative_interval(self.search.plain.values, values, seed=self.seed)
        return Offer(
            max_loss=max_loss,
            fix=str(fix_of(trial)) if choice.chosen else None,
            evenness=self._aim(self.on_seen(trial)),
            unseen=self.spread(trial),
            change=change.difference if change else None,
            low=change.low if change else None,
            high=change.high if change else None,
        )

    def _unseen_lists(self, trial: Trial) -> Lists:
        (lists,) = trial.family.on_unseen([trial.knob])
        return self.bench.judged(lists)

    def _run(self, family: Family, knobs: Sequence[float]) -> list[Trial]:
        served = zip(knobs, family.on_unseen(knobs), strict=True)
        return [self._trial(family, knob, lists) for knob, lists in served]

    def _trial(self, family: Family | None, knob: float, lists: Lists) -> Trial:
        judged = self.bench.judged(lists)
        outcome = self.bench.outcome(judged)
        halves = self.bench.by_half(outcome, judged)
        return Trial(
            family,
            knob,
            values=per_user(self.metric, outcome),
            aim=fmean(map(self._aim, halves)),
            precision=len(outcome.hit_users) / outcome.users / outcome.judge.n,
            covered_items=round(fmean(np.count_nonzero(each.slots) for each in halves)),
        )

    def _aim(self, outcome: Outcome) -> float:
        return (self.group_evenness(outcome) if self._grouping else evenness(outcome.slots)) or 0.0
