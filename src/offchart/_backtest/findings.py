"""From the outcomes of policies in their periods to folds, ages, a verdict and advice."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, fsum, log

import numpy as np
from numpy.typing import NDArray

from offchart._backtest.periods import Period
from offchart._backtest.result import Age, BeforeAfter, Fold, Verdict
from offchart._data.inputs.dated import spell_date
from offchart._evaluate.intervals.bootstrap import relative_interval
from offchart._evaluate.outcome import Outcome
from offchart._evaluate.records import METRICS

# A policy is stale once it keeps less than this share of its first gain in evenness.
LEAST_GAIN_KEPT = 0.8
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Trial:
    """One policy in one period.

    Attributes:
        tuned: The period that the policy was tuned for.
        users: The period's users, as positions in the whole log.
        before: Each one's metric with no fix. `after` is that under the policy.
        gain: The log of the ratio of the two sets of lists' evenness.
    """

    tuned: Period
    age: int
    users: NDArray[np.int32]
    before: NDArray[np.float64]
    after: NDArray[np.float64]
    gain: float


def per_user(metric: str, outcome: Outcome) -> NDArray[np.float64]:
    """Return each judged user's value of the metric that the budget is in."""
    formula = METRICS[metric].per_user
    assert formula is not None
    return formula(outcome)


def evenness_gain(plain: Outcome, fixed: Outcome) -> float:
    """Return the log of how many times as even some lists are, or 0 where that is undefined."""
    before, after = map(METRICS["evenness"].of, (plain, fixed))
    return log(after / before) if before and after else 0.0


def fold_of(
    period: Period,
    fix: str | None,
    plain: Outcome,
    fixed: Outcome,
    *,
    metric: str,
    max_loss: float,
    seed: int,
) -> Fold:
    """Return what a fresh policy did in its period."""

    def both(key: str) -> BeforeAfter:
        return BeforeAfter(before=METRICS[key].of(plain), after=METRICS[key].of(fixed))

    change = _change(per_user(metric, plain), per_user(metric, fixed), seed)
    return Fold(
        at=str(period),
        until=spell_date(period.end),
        fix=fix,
        users=plain.served,
        evenness=both("evenness"),
        covered_items=both("covered_items"),
        accuracy=both(metric),
        held=None if change["change"] is None else _within(change["change"], max_loss),
        **change,
    )


def ages_of(trials: Sequence[Trial], seed: int) -> list[Age]:
    """Pool the trials of each age. A user who is in several periods counts as one user."""
    fresh = {trial.tuned: trial.gain for trial in trials if trial.age == 0}
    ages = []
    for age in sorted({trial.age for trial in trials}):
        some = [trial for trial in trials if trial.age == age]
        _, users = np.unique(np.concatenate([trial.users for trial in some]), return_inverse=True)
        before = np.bincount(users, np.concatenate([trial.before for trial in some]))
        after = np.bincount(users, np.concatenate([trial.after for trial in some]))
        gain, first_gain = fsum(t.gain for t in some), fsum(fresh[t.tuned] for t in some)
        ages.append(
            Age(
                age=age,
                policies=len(some),
                evenness_ratio=exp(gain / len(some)),
                gain_kept=gain / first_gain if first_gain > 0 else None,
                **_change(before.astype(np.float64), after.astype(np.float64), seed),
            )
        )
    return ages


def verdict_of(ages: Sequence[Age], max_loss: float) -> Verdict:
    """Return whether fresh policies, taken together, kept to the budget."""
    if not ages or ages[0].change is None:
        return "no policy"
    fresh = ages[0]
    if _within(fresh.change, max_loss):
        return "held" if _within(fresh.low, max_loss) else "probably held"
    return "probably broken" if _within(fresh.high, max_loss) else "broken"


def shelf_life(ages: Sequence[Age], max_loss: float) -> tuple[int | None, bool]:
    """Return for how many periods a policy stayed good, and whether it then went stale."""
    lasted = None
    for each in ages:
        if not _within(each.change, max_loss) or (each.gain_kept or 0) < LEAST_GAIN_KEPT:
            return lasted, lasted is not None
        lasted = each.age + 1
    return lasted, False


def _within(change: float | None, max_loss: float) -> bool:
    return change is not None and change >= -max_loss - _ROUNDING


def _change(
    before: NDArray[np.float64], after: NDArray[np.float64], seed: int
) -> dict[str, float | None]:
    found = relative_interval(before, after, seed=seed)
    values = (found.difference, found.low, found.high) if found else (None, None, None)
    return dict(zip(("change", "low", "high"), values, strict=True))
