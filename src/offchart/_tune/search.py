"""Walk up each family's knob, and choose the most even setting that keeps to a budget."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from offchart._evaluate.budget import Budget, BudgetMetric, change_of
from offchart._evaluate.records import Recommender
from offchart._fixes.candidates import Values
from offchart._fixes.protocol import Fix

TENTHS = tuple(step / 10 for step in range(1, 11))
# Each goes five times into the one before.
FINER_STEPS = 0.02, 0.004
# A frontier bulges, so a family may do this much better than a straight line promises.
_HOPE = 1.1


@dataclass(frozen=True, eq=False)
class Family:
    """One form of a fix, served in one way, at any strength.

    Attributes:
        fix: The fix at no strength.
        live: Whether it is served live, and so competes with the other families that are.
        counts: Whether its rule counts what it shows. A network is fixed so in a batch.
        together: Whether each trial scores the users again, so that many knobs at once are cheaper.
    """

    name: str
    fix: Fix
    live: bool = False
    counts: bool = False
    together: bool = False


class Trial(NamedTuple):
    """One setting, served to users that it was not fitted on. With no family, it is no fix.

    Attributes:
        record: Every metric of the lists, taken together.
        values: Each judged user's value of each metric of accuracy.
        sums: Shape (folds, 1 + segments, moments). What `Budget.holds` takes, for each fold.
        aim: The evenness that the tuning tries to raise. Like `covered_items`, it is the mean of
            the two halves of the users. Taken together they would flatter a frozen fix, since
            two different tables show more items than one.
    """

    family: Family | None
    knob: float
    record: Recommender
    values: Mapping[BudgetMetric, Values]
    sums: Values
    aim: float
    covered_items: int

    @property
    def fix(self) -> Fix:
        """Its setting."""
        assert self.family
        return self.family.fix.with_knob(self.knob)


class Walk(NamedTuple):
    """The most even setting that passed, and the first that failed.

    Attributes:
        margin: Returns a trial's relative change plus the budget, which is 0 at its edge.
    """

    best: Trial
    failed: Trial | None
    passes: Callable[[Trial], bool]
    margin: Callable[[Trial], float]

    @property
    def reach(self) -> float:
        """About how even the family is at the edge of the budget, by a line between the two."""
        best, failed = self.best, self.failed
        if failed is None or failed.aim <= best.aim:
            return best.aim
        inside, outside = max(self.margin(best), 0), self.margin(failed)
        share = inside / (inside - outside) if outside < 0 else 1
        return best.aim + share * (failed.aim - best.aim)


@dataclass
class Search:
    """The trials of a tuning. Each is run when some choice first needs it.

    Attributes:
        run: Returns a family's trials at some knobs.
        plain: The trial with no fix and no quota.
        all_rivals: The families that share the risk, though some may have dropped out of the race.
    """

    run: Callable[[Family, Sequence[float]], list[Trial]]
    plain: Trial
    all_rivals: Sequence[Family]
    trials: dict[tuple[Family, float], Trial] = field(default_factory=dict)

    def trial(self, family: Family, knob: float, ahead: Sequence[float] = ()) -> Trial:
        """Return one trial. Where it pays, the knobs `ahead` are run with it."""
        if (family, knob) not in self.trials:
            wanted = dict.fromkeys([knob, *(ahead if family.together else ())])
            knobs = [each for each in wanted if (family, each) not in self.trials]
            self.trials |= {(family, each.knob): each for each in self.run(family, knobs)}
        return self.trials[family, knob]

    def choose(
        self,
        families: Sequence[Family],
        budget: Budget,
        without: int | None = None,
        steps: Sequence[float] = FINER_STEPS,
    ) -> Trial | None:
        """Return the most even setting that holds, if any, on all users or without one fold."""
        walks = [self.walk(each, budget, without) for each in families]
        best = max((walk.best for walk in walks), key=_aim, default=self.plain)
        # The likeliest winner goes first, since it may leave the others no hope.
        for walk in sorted(walks, key=lambda each: -each.reach):
            for step in steps:
                if walk.failed and min(walk.failed.aim, _HOPE * walk.reach) > best.aim:
                    walk = self._finer(walk, step)
                    best = max(best, walk.best, key=_aim)
        return None if best is self.plain else best

    def walk(self, family: Family, budget: Budget, without: int | None = None) -> Walk:
        """Go up a family's tenths until one fails."""
        rivals = [each for each in self.all_rivals if each.live == family.live] or [family]
        share = min(family.fix.risk_weight / sum(each.fix.risk_weight for each in rivals), 1)

        def sums(trial: Trial) -> Values:
            return np.asarray(
                trial.sums.sum(axis=0) - (0 if without is None else trial.sums[without])
            )

        def passes(trial: Trial) -> bool:
            return budget.holds(sums(trial), share)

        def margin(trial: Trial) -> float:
            return change_of(sums(trial)[0]) + budget.max_loss

        return self._climb(family, TENTHS, Walk(self.plain, None, passes, margin))

    def _climb(self, family: Family, knobs: Sequence[float], walk: Walk) -> Walk:
        best = walk.best
        for knob in knobs:
            trial = self.trial(family, knob, knobs)
            if not walk.passes(trial):
                return walk._replace(best=best, failed=trial)
            best = max(best, trial, key=_aim)
        return walk._replace(best=best, failed=None)

    def _finer(self, walk: Walk, step: float) -> Walk:
        """Walk in smaller steps from the last setting that passed to the one that failed."""
        assert walk.failed
        assert walk.failed.family
        knobs = [round(walk.failed.knob - step * back, 9) for back in range(4, -1, -1)]
        return self._climb(walk.failed.family, knobs, walk)


def _aim(trial: Trial) -> float:
    return trial.aim
