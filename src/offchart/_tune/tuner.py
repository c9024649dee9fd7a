"""Choose on all test users, and measure what choosing costs on users who had no part in it.

Every trial fits the very rule that a policy would hold, on one half of the users, and serves it to
the other. For the cost, the users are dealt into ten folds. The whole choice is made again without
each fold, and that fold is served what was chosen without it.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from offchart._base.errors import InputError
from offchart._data.inputs.groups import Grouping
from offchart._evaluate.budget import Budget, BudgetMetric, folds_of, moments
from offchart._evaluate.exposure import evenness
from offchart._evaluate.groups import group_exposure
from offchart._evaluate.metrics import METRICS
from offchart._evaluate.outcome import Outcome
from offchart._fixes.candidates import Values
from offchart._fixes.prices import Prices
from offchart._fixes.protocol import EvensOut, Evidence, Fix
from offchart._fixes.rule import LiveRule, Rule
from offchart._fixes.spec import FIXES
from offchart._ranking.quotas import Quotas
from offchart._serve.fitting import frozen_rule, live_rule
from offchart._tune.bench import Bench, Lists, Split
from offchart._tune.search import TENTHS, Family, Search, Trial
from offchart._tune.segments import SegmentUsers

BUDGETS = 0.01, 0.02, 0.05, 0.1
_FOLDS = 10
# A setting is worth asking more test users for if it is at least this many times as even.
_WORTH_SHOWING = 1.1


class Decision(NamedTuple):
    """What all users chose, and what was chosen without each fold. None is no fix."""

    chosen: Trial | None
    without_fold: list[Trial | None]


def fixes_for(evidence: Evidence, wanted: Sequence[str] = tuple(FIXES)) -> dict[str, Fix]:
    """Return each form of the wanted fixes that suits the scores, by name and at no strength."""
    fixes = {name: fix for kind in wanted for name, fix in FIXES[kind].families(evidence).items()}
    if not fixes:
        raise InputError("Exclusivity needs positive scores. Try chance or prices, which take any.")
    return fixes


class Tuner:
    """The trials and choices of one tuning.

    Args:
        batch: Whether fixes that have no policy may be chosen too.
        grouping: The artists or sellers whose evenness is the aim, in place of the items'.

    Attributes:
        plain: The outcome with no fix and no quota.
        unfixed: The trial with no fix, under the quotas if there are any.
        value_cap: The most that one user counts for, where the budget is in value.
    """

    def __init__(
        self,
        bench: Bench,
        fixes: dict[str, Fix],
        budget: Budget,
        segments: Sequence[SegmentUsers],
        *,
        quotas: Quotas | None = None,
        grouping: Grouping | None = None,
        batch: bool = False,
        seed: int = 0,
    ) -> None:
        self.bench, self.budget, self.segments, self.seed = bench, budget, segments, seed
        self._quotas, self._grouping = quotas, grouping
        self.families = _line_up(fixes, rescoring=bench.pool.scores_again and not quotas)
        self.rivals = [each for each in self.families if batch or each.fix.ships]
        self.folds = folds_of(bench.judge.user_ids.tie_rank, _FOLDS, seed)
        self._cells = _cells_of(self.folds, segments)
        lists = bench.judged(*bench.pool.lists([None], None))
        self.plain, self.value_cap = bench.outcome(lists, keep_lists=True), None
        self.value_cap = budget.cap_on(self.per_user(self.plain))
        self._before = self.per_user(self.plain)
        self.search = Search(self._run, self._trial(None, 0.0, lists), self.rivals)
        self.unfixed = self.search.plain
        if quotas:
            self.unfixed = self._trial(None, 0.0, bench.judged(*bench.pool.lists([None], quotas)))
        self._decisions: dict[tuple[bool, float], Decision] = {}
        self._fitted_on_all: dict[tuple[Family | None, float], Outcome] = {}

    def decision(self, *, live: bool, max_loss: float | None = None) -> Decision:
        """Return the choice for frozen or live serving, by default within the budget asked for."""
        budget = self.budget if max_loss is None else replace(self.budget, max_loss=max_loss)
        if (live, budget.max_loss) not in self._decisions:
            rivals = [each for each in self.rivals if each.live == live]
            chosen = self.search.choose(rivals, budget)
            others = [self.search.choose(rivals, budget, x) for x in range(_FOLDS if chosen else 0)]
            self._decisions[live, budget.max_loss] = Decision(chosen, others)
        return self._decisions[live, budget.max_loss]

    def held_out(self, decision: Decision) -> Outcome:
        """Return the outcome where each fold is served what was chosen without it."""
        lists = self.unfixed.lists.copy()
        for fold, trial in enumerate(decision.without_fold):
            lists[self.folds == fold] = (trial or self.unfixed).lists[self.folds == fold]
        return self.bench.outcome(lists)

    def rule(self, trial: Trial) -> Rule | None:
        """Return a trial's frozen rule, fitted on all users, as its policy holds it."""
        whole = self.bench.whole
        return frozen_rule(self.learnt(trial), whole.fitted_on, whole.restricted)

    def live_rule(self, trial: Trial) -> LiveRule | None:
        """Return the same for live serving."""
        whole = self.bench.whole
        return live_rule(self.learnt(trial), whole.fitted_on, whole.restricted)

    def learnt(self, trial: Trial) -> Fix:
        """Return a trial's setting, with what it learns from all test users."""
        assert trial.family
        return _learnt(trial.family, self.bench.whole).with_knob(trial.knob)

    def fitted_on_all(self, trial: Trial) -> Outcome:
        """Return the outcome of a trial's policy for the users whom it is fitted on."""
        key = trial.family, trial.knob
        if key not in self._fitted_on_all:
            lists = trial.lists
            if trial.family and trial.family.fix.ships:
                lists = self.bench.judged(
                    *self._lists(trial.family, [trial.knob], self.bench.whole)
                )
            self._fitted_on_all[key] = self.bench.outcome(lists, keep_lists=True)
        return self._fitted_on_all[key]

    def users_needed(self) -> int | None:
        """Return how many test users would show that some worthwhile setting holds, if more do."""
        users = self.plain.users
        needs = [
            self.budget.users_to_show(trial.sums[:, 0].sum(axis=0), users)
            for family in self.rivals
            for trial in (self.search.trial(family, knob, TENTHS) for knob in TENTHS[:3])
            if trial.aim > _WORTH_SHOWING * self.search.plain.aim
        ]
        return min((each for each in needs if each and each > users), default=None)

    def per_user(self, outcome: Outcome, metric: BudgetMetric | None = None) -> Values:
        """Return each judged user's value of a metric of accuracy, by default the budget's."""
        metric = metric or self.budget.metric
        formula, cap = METRICS[metric].per_user, self.value_cap
        assert formula
        return formula(outcome).clip(-cap, cap) if cap and metric == "value" else formula(outcome)

    def change(self, trial: Trial) -> float:
        """Return a trial's relative change in the budget's metric, over all users."""
        return float(trial.values.sum() / self._before.sum() - 1)

    def group_evenness(self, outcome: Outcome) -> float | None:
        """Return the evenness of the artists or sellers, where that is the aim."""
        return group_exposure(self._grouping, outcome).evenness if self._grouping else None

    def aim(self, outcome: Outcome) -> float:
        """Return the evenness that the tuning tries to raise."""
        return (self.group_evenness(outcome) if self._grouping else evenness(outcome.slots)) or 0.0

    def _run(self, family: Family, knobs: Sequence[float]) -> list[Trial]:
        if family.fix.ships:
            parts = [self._lists(family, knobs, split) for split in self.bench.halves]
        else:  # A batch job fits it on the very users whom it serves.
            pool = self.bench.pool
            parts = [pool.lists([family.fix.with_knob(x).fit(pool) for x in knobs], self._quotas)]
        served = zip(knobs, *parts, strict=True)
        return [self._trial(family, knob, self.bench.judged(*lists)) for knob, *lists in served]

    def _lists(self, family: Family, knobs: Sequence[float], split: Split) -> list[Lists]:
        """Return the lists that a policy of each strength, fitted on some users, gives others."""
        fitted_on, restricted, _, served = split
        fixes = map(_learnt(family, split).with_knob, knobs)
        # To a policy, an item that its export did not list is unknown.
        rows = np.where(fitted_on.known, np.arange(len(fitted_on.known)), -1)
        if family.live:
            counting = (live_rule(fix, fitted_on, restricted) for fix in fixes)
            return [served.live_lists(x.for_items(rows), self._quotas) for x in counting if x]
        rules = (frozen_rule(fix, fitted_on, restricted) for fix in fixes)
        return served.lists([rule and rule.for_items(rows) for rule in rules], self._quotas)

    def _trial(self, family: Family | None, knob: float, lists: Lists) -> Trial:
        outcome = self.bench.outcome(lists)
        halves, values = self.bench.by_half(outcome, lists), self.per_user(outcome)
        sums = self._cells @ moments(self._before, values)
        return Trial(
            family,
            knob,
            lists,
            values,
            sums.reshape(_FOLDS, 1 + len(self.segments), -1),
            aim=fmean(map(self.aim, halves)),
            covered_items=round(fmean(np.count_nonzero(each.slots) for each in halves)),
        )


def _learnt(family: Family, split: Split) -> Fix:
    fix, pool = family.fix, split.fitted_on
    return pool.remembered(("learnt", family.name), lambda: fix.learn(pool, split.feedback))


def _line_up(fixes: dict[str, Fix], *, rescoring: bool) -> list[Family]:
    """Return how each fix is served frozen or in a batch, and how it is served live.

    Where no fix has a live form, prices stand in, so that every policy can be served live.
    """
    families = []
    for name, fix in fixes.items():
        has_live_form = type(fix).fit_live is not Fix.fit_live
        together = rescoring and fix.ships and not isinstance(fix, EvensOut)
        families += [
            Family(name, fix, together=together),
            *[Family(name, fix, True)] * has_live_form,
        ]
    if any(fix.ships for fix in fixes.values()) and not any(each.live for each in families):
        families.append(Family("prices", Prices(0.0), live=True))
    return families


def _cells_of(folds: np.ndarray, segments: Sequence[SegmentUsers]) -> csr_array:
    """Return which users are in each fold, in all and in each segment: shape (cells, users)."""
    members = [np.arange(len(folds)), *(np.flatnonzero(each.users) for each in segments)]
    cells = np.concatenate([folds[users] * len(members) + at for at, users in enumerate(members)])
    shape = _FOLDS * len(members), len(folds)
    return csr_array((np.ones(len(cells)), (cells, np.concatenate(members))), shape=shape)
