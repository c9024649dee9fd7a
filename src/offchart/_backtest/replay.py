"""`run`, date after date, with its state in memory. Its lists are judged here, apart from it."""

from collections import defaultdict
from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np

from offchart._backtest.periods import Every, Period, age_of
from offchart._backtest.result import Age, Fold, Verdict
from offchart._base.notes import remark, text_of, warning
from offchart._base.words import counted, sample
from offchart._data.ids import Ids
from offchart._data.inputs.dated import DatedLog
from offchart._data.inputs.timestamps import spell_date
from offchart._data.interactions import Interactions
from offchart._evaluate.budget import Budget
from offchart._evaluate.intervals.bootstrap import relative_interval
from offchart._evaluate.judge import Judge
from offchart._evaluate.leaks import find_hindsight, find_leak
from offchart._evaluate.metrics import METRICS
from offchart._evaluate.outcome import Outcome, evaluate_lists
from offchart._fixes.candidates import Top, Values
from offchart._models.fitted import FittedModel, as_fitted
from offchart._models.models import ModelFactory
from offchart._run.judging import picks_of
from offchart._run.result import BeforeAfter, LedgerEntry, total_of
from offchart._run.serving import AnyServing, Batch
from offchart._run.settings import RunSettings
from offchart._run.step import advance, first_state

# A policy is stale once it keeps less than this share of its first gain in evenness.
LEAST_GAIN_KEPT = 0.8
# Each policy is served in this many periods, its own included.
_PERIODS_SERVED = 6
_VERDICTS: dict[str | None, Verdict] = {
    "within": "held",
    "probably within": "probably held",
    "probably over": "probably broken",
    "over": "broken",
    None: "no policy",
}
_ADVICE = "Train each export on what offchart split --at DATE writes to train."


class _Kept(NamedTuple):
    """A rule that is left in place, with the items of its table's rows."""

    rule: AnyServing
    item_ids: Ids


class Replay:
    """Visits the periods in order.

    Attributes:
        folds: Every period but the first, in which `run` only learns.
        leaks: Warnings that an export has seen what came after its date.
    """

    def __init__(self, log: DatedLog, settings: RunSettings, every: Every) -> None:
        self._log, self._settings, self._every = log, settings, every
        self.state, self.folds = first_state(settings.seed), list[Fold]()
        self.notes, self.leaks = list[str](), list[str]()
        self._kept: dict[Period, _Kept] = {}
        self._by_age: dict[int, dict[Period, LedgerEntry]] = defaultdict(dict)

    def visit(self, period: Period, recommender: FittedModel | ModelFactory) -> None:
        """Run at the start of a period, and judge its lists and those of earlier policies."""
        past = self._log.between(end=period.start)
        picks = past and picks_of(self._log, *period, past)
        if past is None or picks is None or (past.user_ids.find(picks.user_ids) < 0).all():
            text = "Skipped, since no earlier user has a row in it."
            self.notes.append(remark(text, str(period)))
            return
        is_export = isinstance(recommender, FittedModel)
        model = as_fitted(recommender(past)) if callable(recommender) else recommender
        # A backtest's exports may be of a sample of the users.
        found = advance(
            self.state, self._settings, self._log, past, model, period.start, small_batch=True
        )
        self.state, batch, entry = found.state, found.batch, found.state.ledger[-1]
        self.notes += [*map(text_of, self.state.notes), *batch.ranker.notes]
        scale = _Scale(batch, past, picks)
        if is_export:
            signs = self._signs(model, period, past, picks, scale.plain)
            self.leaks += [warning(f"{x} {_ADVICE}", f"The export of {period}") for x in signs if x]
        entry = scale.judged(entry, found.top)
        if len(self.state.ledger) > 1:
            self.folds.append(self._fold(entry, period, scale))
        for chosen, (rule, item_ids) in self._kept.items():
            age = age_of(chosen, period, self._every)
            if rule and age < _PERIODS_SERVED:
                own = rule.for_items(item_ids.find(batch.ranker.item_ids))
                top = batch.lists(own, batch.lots >= self._settings.holdout)
                self._by_age[age][chosen] = scale.judged(entry, top)
        if entry.fix:
            self._kept[period] = _Kept(found.rule, batch.ranker.item_ids)
            self._by_age[0][period] = entry

    def ages(self) -> list[Age]:
        """Pool the periods of each age of a policy."""
        ages = []
        for age, entries in sorted(self._by_age.items()):
            total = total_of([*entries.values()])
            fresh = log(total_of([self._by_age[0][x] for x in entries]).evenness_ratio)
            kept = log(total.evenness_ratio) / fresh if fresh > 0 else None
            figures = total.model_dump(exclude={"periods"})
            ages.append(Age(age=age, policies=total.periods, gain_kept=kept, **figures))
        return ages

    def _fold(self, entry: LedgerEntry, period: Period, scale: "_Scale") -> Fold:
        standing = self._settings.budget.standing(total_of([entry]).interval)
        return Fold(
            until=spell_date(period.end),
            at=str(period),
            users=entry.returned,
            held=standing and "within" in standing,
            launch_change=scale.launch_change(),
            **{key: getattr(entry, key) for key in ("status", "fix", "change", "low", "high")},
            **{key: getattr(entry, key) for key in ("evenness", "covered_items", "accuracy")},
        )

    def _signs(
        self,
        model: FittedModel,
        period: Period,
        past: Interactions,
        picks: Interactions,
        plain: Outcome,
    ) -> list[str | None]:
        """Return the signs that an export knew of what came after its date."""
        signs, whole = [], self._settings.data.log
        for noun, exported, before, ever in (
            ("user", model.user_ids, past.user_ids, whole.user_ids),
            ("item", model.item_ids, past.item_ids, whole.item_ids),
        ):
            later = exported[(before.find(exported) < 0) & (ever.find(exported) >= 0)]
            named = f" ({sample(later)})" * (noun == "item")
            if len(later):
                signs.append(
                    f"It lists {counted(len(later), noun)}{named} with no row in the log before "
                    f"{period} and some after. Unless it scores new {noun}s without their rows, it "
                    "was trained on later ones."
                )
        return [*signs, find_hindsight(model, past, picks), find_leak(model, plain)]


class _Scale:
    """Weighs everyone's lists against the picks of one period, which no list had a part in."""

    def __init__(self, batch: Batch, past: Interactions, picks: Interactions) -> None:
        self._batch, settings = batch, batch.settings
        judge = Judge(past, picks, n=settings.rules.n, allowed=settings.rules.allowed)
        rows = batch.ranker.user_ids.find(judge.user_ids)
        self._judge, self._rows = judge.only(rows >= 0), rows[rows >= 0]
        self._positions = judge.positions_of(batch.item_ids)
        self.plain, self._cap = self._outcome(batch.plain), None
        self._cap = settings.budget.cap_on(self._values(self.plain))
        self._before = self._values(self.plain)

    def judged(self, entry: LedgerEntry, top: Top) -> LedgerEntry:
        """Return a period's entry with the figures of some lists."""
        before, after = self._before, self._values(self._outcome(top))
        means = (float(each.mean()) if len(each) else None for each in (before, after))
        found = self._batch.exposed(top)._asdict() | {
            "returned": len(before),
            "accuracy": BeforeAfter(before=next(means), after=next(means)),
        }
        if change := relative_interval(before, after, seed=self._batch.settings.seed):
            found |= {"change": change.difference, "low": change.low, "high": change.high}
        else:
            found |= dict.fromkeys(("change", "low", "high"))
        return entry.model_copy(update=found)

    def launch_change(self) -> float | None:
        """Return what the launches cost with no fix."""
        if not (self._batch.slots and self._before.any()):
            return None
        launched = self._batch.plain._replace(items=self._batch.slots.into(self._batch.plain.items))
        return float(self._values(self._outcome(launched)).sum() / self._before.sum() - 1)

    def _outcome(self, top: Top) -> Outcome:
        return evaluate_lists(self._judge, self._positions, top.items[self._rows])

    def _values(self, outcome: Outcome) -> Values:
        formula = METRICS[self._batch.settings.budget.metric].per_user
        assert formula
        return np.asarray(np.minimum(formula(outcome), self._cap or np.inf))


def verdict_of(ages: Sequence[Age], budget: Budget) -> Verdict:
    """Return whether the periods with a fix, taken together, kept to the budget."""
    return _VERDICTS[budget.standing(ages[0].interval) if ages else None]


def shelf_life(ages: Sequence[Age], budget: Budget) -> tuple[int | None, bool]:
    """Return for how many periods a policy stayed good, and whether it then went stale."""
    lasted = None
    for each in ages:
        is_within = budget.standing(each.interval) in ("within", "probably within")
        if not is_within or (each.gain_kept or 0) < LEAST_GAIN_KEPT:
            return lasted, lasted is not None
        lasted = each.age + 1
    return lasted, False
