"""Walk up each family's knob, and choose the most even setting that keeps to a budget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from offchart._evaluate.budget import caution, holds
from offchart._fixes.protocol import Fix, risk_weight_of

TENTHS = tuple(step / 10 for step in range(1, 11))
# Each goes five times into the one before.
_STEPS = 0.1, 0.02, 0.004

Users = NDArray[np.bool_]


class Tunable(Protocol):
    """What the search needs of a family."""

    fix: Fix
    rescores: bool


class Trial(NamedTuple):
    """One setting, served to users that it was not fitted on.

    Attributes:
        values: Shape (judged users,). Each user's value of the metric that the budget is in.
        aim: The evenness that the tuning tries to raise. Like `covered_items`, it is the mean of
            the two halves of the users. Taken together they would flatter a frozen fix, since
            two different tables show more items than one.
    """

    family: Any
    knob: float
    values: NDArray[np.float64]
    aim: float
    precision: float
    covered_items: int


@dataclass(frozen=True)
class Budget:
    """What a setting must keep to.

    Attributes:
        segments: Sets of users who may each lose at most `max_segment_loss`.
    """

    max_loss: float
    confidence: float
    max_segment_loss: float = 1.0
    segments: Sequence[Users] = ()


@dataclass
class Search:
    """The trials of a tuning. Each is run when some choice first needs it.

    Attributes:
        run: Returns a family's trials at some knobs.
        plain: The trial with no fix and no quota.
    """

    run: Callable[[Any, Sequence[float]], list[Trial]]
    plain: Trial
    trials: dict[tuple[Tunable, float], Trial] = field(default_factory=dict)

    def trial(self, family: Tunable, knob: float, ahead: Sequence[float] = ()) -> Trial:
        """Return one trial. Where it pays, the knobs `ahead` are run with it."""
        if (family, knob) not in self.trials:
            wanted = dict.fromkeys([knob, *(ahead if family.rescores else ())])
            knobs = [each for each in wanted if (family, each) not in self.trials]
            self.trials |= {(family, each.knob): each for each in self.run(family, knobs)}
        return self.trials[family, knob]

    def choose(self, families: Sequence[Tunable], budget: Budget, users: Users) -> Trial | None:
        """Return the most even setting that the test items of `users` show to hold, if any."""
        walks = [self._walk(each, families, budget, users) for each in families]
        best = max((walk.best for walk in walks), key=_aim, default=self.plain)
        for step in _STEPS[1:]:
            # A finer step can only help a family whose first failure beats the best so far.
            hopeful = [each for each in walks if each.failed and each.failed.aim > best.aim]
            walks = [self._finer(each, step) for each in hopeful]
            best = max([best, *(walk.best for walk in walks)], key=_aim)
        return None if best is self.plain else best

    def best_of(
        self, family: Tunable, rivals: Sequence[Tunable], budget: Budget, users: Users
    ) -> Trial | None:
        """Return one family's most even tenth that holds, if it is more even than no fix."""
        best = self._walk(family, rivals, budget, users).best
        return None if best is self.plain else best

    def _walk(
        self, family: Tunable, rivals: Sequence[Tunable], budget: Budget, users: Users
    ) -> "_Walk":
        share = risk_weight_of(family.fix) / sum(risk_weight_of(each.fix) for each in rivals)
        errors = caution(budget.confidence, min(share, 1))
        limits = [(users, budget.max_loss)]
        limits += [(users & each, budget.max_segment_loss) for each in budget.segments]
        before = [self.plain.values[members] for members, _ in limits]

        def passes(trial: Trial) -> bool:
            return all(
                holds(old, trial.values[members], loss, errors)
                for old, (members, loss) in zip(before, limits, strict=True)
            )

        return self._climb(family, TENTHS, passes, self.plain)

    def _climb(
        self, family: Tunable, knobs: Sequence[float], passes: Callable[[Trial], bool], best: Trial
    ) -> "_Walk":
        for knob in knobs:
            trial = self.trial(family, knob, knobs)
            if not passes(trial):
                return _Walk(best, trial, passes)
            best = max(best, trial, key=_aim)
        return _Walk(best, None, passes)

    def _finer(self, walk: "_Walk", step: float) -> "_Walk":
        """Walk in smaller steps from the last setting that passed to the one that failed."""
        assert walk.failed
        knobs = [round(walk.failed.knob - step * back, 9) for back in range(4, -1, -1)]
        return self._climb(walk.failed.family, knobs, walk.passes, walk.best)


class _Walk(NamedTuple):
    """The most even setting that passed, and the first that failed."""

    best: Trial
    failed: Trial | None
    passes: Callable[[Trial], bool]


def _aim(trial: Trial) -> float:
    return trial.aim
