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
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError
from offchart._data.inputs.groups import Grouping
from offchart._data.interactions import has_values
from offchart._evaluate.budget import Budget, BudgetMetric, folds_of, moments
from offchart._evaluate.exposure import evenness
from offchart._evaluate.metrics import METRICS
from offchart._evaluate.outcome import Outcome, group_exposure
from offchart._fixes.candidates import Values
from offchart._fixes.prices import Prices
from offchart._fixes.protocol import Evidence, Fix
from offchart._fixes.rule import LiveRule, Rule
from offchart._fixes.spec import FIXES
from offchart._launch.slots import Slots
from offchart._ranking.quotas import Quotas
from offchart._serve.fitting import frozen_rule, live_rule
from offchart._tune.evaluator import Evaluator, Lists, MeasuredLists, Split
from offchart._tune.search import FINER_STEPS, TENTHS, Family, Search, Trial
from offchart._tune.segments import SegmentUsers

BUDGETS = 0.01, 0.02, 0.05, 0.1
_FOLDS = 10
# On a few thousand users, chance alone can put a family this far behind the best.
_STILL_IN_THE_RACE = 0.8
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
        before: Each judged user's value of the budget's metric in it.
        unfixed: The trial with no fix, under any quotas and with any slots of new items.
        value_cap: The most that one user counts for, where the budget is in value.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        fixes: dict[str, Fix],
        budget: Budget,
        segments: Sequence[SegmentUsers],
        *,
        quotas: Quotas | None = None,
        slots: Slots | None = None,
        grouping: Grouping | None = None,
        batch: bool = False,
        seed: int = 0,
    ) -> None:
        self.evaluator, self.budget, self.segments, self.seed = evaluator, budget, segments, seed
        self._shaping, self._grouping = (quotas, slots), grouping
        if slots:
            evaluator.expect(slots.item_ids)
        self.families = _line_up(
            fixes, evaluator, rescoring=evaluator.pool.scores_again and not quotas
        )
        self.rivals = [each for each in self.families if batch or each.fix.ships]
        self.folds = folds_of(evaluator.judge.user_ids.tie_rank, _FOLDS, seed)
        self._has_raced = False
        self._cells = _cells_of(self.folds, segments)
        plain = evaluator.measured(*evaluator.pool.lists([None], None), keep_lists=True)
        self.plain, self.metrics = plain.outcome, _metrics_of(evaluator, budget)
        self.value_cap = budget.cap_on(_per_user(self.plain, budget.metric, None))
        self.before = _per_user(self.plain, budget.metric, self.value_cap)
        self.search = Search(self._run, self._trial(None, 0.0, plain), self.rivals)
        self._decisions: dict[tuple[bool, float], Decision] = {}
        self._fitted_on_all: dict[tuple[Family | None, float], Outcome] = {}
        unfixed = evaluator.measured(*evaluator.pool.lists([None], quotas, slots))
        self.unfixed = self._trial(None, 0.0, unfixed) if quotas or slots else self.search.plain
        self._fitted_on_all[None, 0.0] = unfixed.outcome

    def race(self, sample: "Tuner") -> list[str]:
        """Go on with only the families that can still win on a sample, and name the others."""
        budget = replace(self.budget, confidence=0.5)
        reach = {each: sample.search.walk(each, budget).reach for each in sample.families}

        def is_behind(family: Family) -> bool:
            best = max((reach[x] for x in sample.rivals if x.live == family.live), default=0)
            # A fix that cannot be chosen is only mentioned, and only if it is the best.
            return reach[family] < best * (_STILL_IN_THE_RACE if family in sample.rivals else 1)

        behind = [(each.name, each.live) for each in sample.families if is_behind(each)]
        self.families = [each for each in self.families if (each.name, each.live) not in behind]
        self.rivals = [each for each in self.rivals if each in self.families]
        self._has_raced = True
        return [name + ", live" * live for name, live in behind]

    def decision(self, *, live: bool, max_loss: float | None = None) -> Decision:
        """Return the choice for frozen or live serving, by default within the budget asked for."""
        budget = self.budget if max_loss is None else replace(self.budget, max_loss=max_loss)
        if (live, budget.max_loss) not in self._decisions:
            rivals = [each for each in self.rivals if each.live == live]
            # The other budgets are only shown, so they do without the finest step. Where trials
            # are so slow that the families raced, a larger one is tried with the winner alone.
            is_larger = budget.max_loss > self.budget.max_loss
            if self._has_raced and is_larger and (winner := self.decision(live=live).chosen):
                rivals = [each for each in rivals if each is winner.family]
            steps = FINER_STEPS if budget == self.budget else FINER_STEPS[:-1]
            chosen = self.search.choose(rivals, budget, None, steps)
            others = [
                self.search.choose(rivals, budget, x, steps) for x in range(_FOLDS if chosen else 0)
            ]
            # A smaller budget takes its fine steps elsewhere, and may find a higher peak.
            if chosen and (smaller := [each for each in BUDGETS if each < budget.max_loss]):
                below = self.decision(live=live, max_loss=smaller[-1])
                if below.chosen and below.chosen.aim > chosen.aim:
                    chosen, others = below
            self._decisions[live, budget.max_loss] = Decision(chosen, others)
        return self._decisions[live, budget.max_loss]

    def held_out(self, decision: Decision, metric: BudgetMetric) -> Values:
        """Return each user's value where each fold is served what was chosen without it."""
        values = self.unfixed.values[metric].copy()
        for fold, trial in enumerate(decision.without_fold):
            values[self.folds == fold] = (trial or self.unfixed).values[metric][self.folds == fold]
        return values

    def rule(self, trial: Trial) -> Rule | LiveRule | None:
        """Return a trial's rule, fitted on all users, as its policy holds it."""
        assert trial.family
        fit, whole = live_rule if trial.family.counts else frozen_rule, self.evaluator.whole
        return fit(self.learnt(trial), whole.fitted_on, whole.restricted)

    def learnt(self, trial: Trial) -> Fix:
        """Return a trial's setting, with what it learns from all test users."""
        assert trial.family
        return _learnt(trial.family, self.evaluator.whole).with_knob(trial.knob)

    def fitted_on_all(self, trial: Trial) -> Outcome:
        """Return the outcome of a trial's policy for the users whom it is fitted on."""
        key = trial.family, trial.knob
        if trial.family and key not in self._fitted_on_all:
            (lists,) = self._lists(trial.family, [trial.knob], self.evaluator.whole)
            self._fitted_on_all[key] = self.evaluator.measured(lists, keep_lists=True).outcome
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

    def change(self, trial: Trial) -> float:
        """Return a trial's relative change in the budget's metric, over all users."""
        return float(trial.values[self.budget.metric].sum() / self.before.sum() - 1)

    def change_from(self, quotas: Quotas | None = None, slots: Slots | None = None) -> float:
        """Return the relative change that quotas, or slots of new items, make by themselves."""
        lists = self.evaluator.pool.lists([None], quotas, slots and replace(slots, quotas=quotas))
        return self.change(self._trial(None, 0.0, self.evaluator.measured(*lists)))

    def group_evenness(self, outcome: Outcome) -> float | None:
        """Return the evenness of the artists or sellers, where that is the aim."""
        return group_exposure(self._grouping, outcome).evenness if self._grouping else None

    def aim(self, outcome: Outcome) -> float:
        """Return the evenness that the tuning tries to raise."""
        return (self.group_evenness(outcome) if self._grouping else evenness(outcome.slots)) or 0.0

    def _run(self, family: Family, knobs: Sequence[float]) -> list[Trial]:
        # A batch job fits a fix that has no policy on the very users whom it serves.
        splits = self.evaluator.halves if family.fix.ships else [self.evaluator.whole]
        served = zip(knobs, *(self._lists(family, knobs, split) for split in splits), strict=True)
        return [
            self._trial(family, knob, self.evaluator.measured(*lists)) for knob, *lists in served
        ]

    def _lists(self, family: Family, knobs: Sequence[float], split: Split) -> list[Lists]:
        """Return the lists that a policy of each strength, fitted on some users, gives others."""
        fitted_on, restricted, _, served, _ = split
        fixes = map(_learnt(family, split).with_knob, knobs)
        if not family.fix.ships:
            return served.lists([fix.fit(served) for fix in fixes], *self._shaping)
        # To a policy, an item that its export did not list is unknown.
        rows = np.where(fitted_on.known, np.arange(len(fitted_on.known)), -1)
        if family.counts:
            counting = (live_rule(fix, fitted_on, restricted) for fix in fixes)
            return [served.live_lists(x.for_items(rows), *self._shaping) for x in counting if x]
        rules = (frozen_rule(fix, fitted_on, restricted) for fix in fixes)
        return served.lists([rule and rule.for_items(rows) for rule in rules], *self._shaping)

    def _trial(self, family: Family | None, knob: float, measured: MeasuredLists) -> Trial:
        outcome = measured.outcome
        halves = [replace(outcome, slots=x) for x in measured.halves if x.any()] or [outcome]
        values = {metric: _per_user(outcome, metric, self.value_cap) for metric in self.metrics}
        sums = self._cells @ moments(self.before, values[self.budget.metric])
        return Trial(
            family,
            knob,
            self.evaluator.record(str(family.fix.with_knob(knob)) if family else "plain", outcome),
            values,
            sums.reshape(_FOLDS, 1 + len(self.segments), -1),
            aim=fmean(map(self.aim, halves)),
            covered_items=round(fmean(np.count_nonzero(each.slots) for each in halves)),
        )


def _metrics_of(evaluator: Evaluator, budget: Budget) -> list[BudgetMetric]:
    """Return the metrics of accuracy whose cost is shown, the budget's first."""
    metrics: list[BudgetMetric] = [budget.metric, "precision"]
    if evaluator.pool.ranker.views is None:
        test = evaluator.judge.test
        metrics += ["recall", "ndcg", "value"] if test and has_values(test) else ["recall", "ndcg"]
    return list(dict.fromkeys(metrics))


def _per_user(outcome: Outcome, metric: BudgetMetric, value_cap: float | None) -> Values:
    formula = METRICS[metric].per_user
    assert formula
    values = formula(outcome)
    return values.clip(-value_cap, value_cap) if value_cap and metric == "value" else values


def _learnt(family: Family, split: Split) -> Fix:
    if family.name not in split.learnt:
        split.learnt[family.name] = family.fix.learn(split.fitted_on, split.feedback)
    return split.learnt[family.name]


def _line_up(fixes: dict[str, Fix], evaluator: Evaluator, *, rescoring: bool) -> list[Family]:
    """Return how each fix is served frozen or in a batch, and how it is served live.

    Where no fix has a live form, prices stand in, so that every policy can be served live. A
    network is fixed once for everyone, by counting wherever a fix can.
    """
    families, is_network = [], evaluator.pool.ranker.views is not None
    for name, fix in fixes.items():
        counts = type(fix).fit_live is not Fix.fit_live
        together = rescoring and fix.ships and not counts
        if is_network:
            families += [Family(name, fix, counts=counts, together=together)] * fix.ships
        else:
            families.append(Family(name, fix, together=together))
            families += [Family(name, fix, live=True, counts=True)] * counts
    if not is_network and any(x.fix.ships for x in families) and not any(x.live for x in families):
        families.append(Family("prices", Prices(0.0), live=True, counts=True))
    return families


def _cells_of(folds: NDArray[np.intp], segments: Sequence[SegmentUsers]) -> csr_array:
    """Return which users are in each fold, in all and in each segment: shape (cells, users)."""
    members = [np.arange(len(folds)), *(np.flatnonzero(each.users) for each in segments)]
    cells = np.concatenate([folds[users] * len(members) + at for at, users in enumerate(members)])
    shape = _FOLDS * len(members), len(folds)
    return csr_array((np.ones(len(cells)), (cells, np.concatenate(members))), shape=shape)
