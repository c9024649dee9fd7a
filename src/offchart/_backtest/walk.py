"""The walk through a log's periods, from the earliest on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from offchart._backtest.findings import Trial, evenness_gain, fold_of, per_user
from offchart._backtest.leaks import leak_notes
from offchart._backtest.periods import Every, Period, age_of
from offchart._backtest.result import Fold
from offchart._base.notes import remark, warning
from offchart._data.inputs.dated import DatedLog
from offchart._data.interactions import Interactions, clicked_only
from offchart._evaluate.budget import BudgetMetric
from offchart._evaluate.judge import Judge
from offchart._evaluate.outcome import Outcome, evaluate, evaluate_lists
from offchart._fixes.candidates import Candidates
from offchart._models.factory import ModelFactory
from offchart._models.fitted import FittedModel, as_fitted
from offchart._ranking.live import Server
from offchart._ranking.ranker import Ranker
from offchart._serve.policy import Policy
from offchart._tune.result import Tuning

# Each policy is served in this many periods, its own included.
_PERIODS_SERVED = 6


class _Known(NamedTuple):
    """A period that is over: the rows before it, the recommender of its first day, and its rows."""

    past: Interactions
    model: FittedModel
    rows: Interactions


@dataclass
class Walk:
    """Visits the periods in order. Only a period that is over is ever given to `tune`."""

    log: DatedLog
    tune: Callable[..., Tuning]
    every: Every
    metric: BudgetMetric
    max_loss: float
    live: bool
    n: int
    repeats: bool
    seed: int
    folds: list[Fold] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    leaks: list[str] = field(default_factory=list)
    _policies: dict[Period, Policy] = field(default_factory=dict)
    _last: _Known | None = None

    def visit(self, period: Period, recommender: FittedModel | ModelFactory) -> None:
        """Tune for a period, and serve it under the fresh policy and the earlier ones."""
        past, rows = self.log.between(end=period.start), self.log.between(*period)
        if past is None or rows is None or (past.user_ids.find(rows.user_ids) < 0).all():
            self.notes.append(
                remark("Skipped, since no earlier user has a row in it.", str(period))
            )
            return
        model = (
            recommender if isinstance(recommender, FittedModel) else as_fitted(recommender(past))
        )
        if model is recommender:
            self.leaks += leak_notes(model, str(period), past, rows, self.log.read)
        fix = self._choose(period, past, model)

        rows = clicked_only(rows)
        judge = Judge(past, rows, n=self.n)
        ranker = Ranker(past, model, n=self.n, repeats=self.repeats)
        plain, *fixed = self._serve(judge, ranker)
        outcomes = dict(zip(self._policies, fixed, strict=True))
        before, users = per_user(self.metric, plain), self.log.read.user_ids.find(judge.user_ids)
        for tuned, outcome in outcomes.items():
            after, gain = per_user(self.metric, outcome), evenness_gain(plain, outcome)
            age = age_of(tuned, period, self.every)
            self.trials.append(Trial(tuned, age, users, before, after, gain))
        if self._last:
            self.folds.append(
                fold_of(
                    period,
                    fix,
                    plain,
                    outcomes.get(period, plain),
                    metric=self.metric,
                    max_loss=self.max_loss,
                    seed=self.seed,
                )
            )
        if before.any():
            self._last = _Known(past, model, rows)
        else:
            text = "No plain list has a hit, so the change is undefined and nothing is tuned on it."
            self.notes.append(remark(text, str(period)))

    def _choose(self, period: Period, past: Interactions, model: FittedModel) -> str | None:
        """Tune on the last period that is over, keep the policy, and return its SPEC."""
        self._policies = {
            tuned: policy
            for tuned, policy in self._policies.items()
            if age_of(tuned, period, self.every) < _PERIODS_SERVED
        }
        if self._last is None:
            return None
        tuning = self.tune(self._last.past, self._last.model, test=self._last.rows, strict=False)
        self.leaks += [warning(sign, f"Tuning for {period}") for sign in tuning.leaks]
        chosen = tuning.live if self.live else tuning.chosen
        if chosen is None or tuning.policy is None:
            return None
        self._policies[period] = tuning.policy.refit(past, model, force=True, seed=self.seed)
        return chosen.fix

    def _serve(self, judge: Judge, ranker: Ranker) -> list[Outcome]:
        """Return the outcome of the plain lists, and then that of each policy."""
        policies = list(self._policies.values())
        if not self.live:
            return evaluate(judge, ranker, [None, *policies])
        # Only the period's own users ask for a list, in the order of `recommend --live`.
        rows = judge.rows_in(ranker.user_ids)
        order = np.argsort(judge.user_ids.tie_rank)
        order = order[rows[order] >= 0]
        outcomes, positions = evaluate(judge, ranker), judge.positions_of(ranker.item_ids)
        for policy in policies:
            lists = np.full((len(rows), self.n), -1, np.int32)
            rule, own = policy.fit_live(ranker), rows[order].astype(np.intp)
            if rule:
                candidates = Candidates(*ranker.candidates(400, own))
                lists[order] = (
                    Server(rule, len(ranker.item_ids), None).lists(candidates, self.n).items
                )
            else:
                lists[order] = ranker.top(policy, own).items
            outcomes.append(evaluate_lists(judge, positions, lists))
        return outcomes
