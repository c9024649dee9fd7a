"""Choose a strength by how each one did in the periods that are over.

A setting's margin is what it got, less `1 - max_loss` of what the plain lists got. It passes if the
pooled margin of the latest periods has a lower bound of 0 or more. The bound allows for users, for
how periods differ and for the error of the lift. What served periods saved of the budget may stand
in for that caution, and what they overspent must be made up for. So the budget holds in total.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from offchart._evaluate.budget import (
    FEWEST_TO_SHOW_A_LOSS,
    FEWEST_USERS_WITH_HITS,
    Budget,
    lower_bound,
    moments,
)
from offchart._evaluate.intervals.sequential import sequential_change
from offchart._evaluate.records import Interval
from offchart._fixes.candidates import Values
from offchart._run.lift import counted_with, lift_of
from offchart._run.result import LedgerEntry, Reason, SegmentCost
from offchart._run.state import FIRST_RUNG, PLAIN, RUNGS, WRITTEN, JudgedPeriod, State
from offchart._serve.drift import OLDEST_DAYS

DAY = 86_400
LONGEST_MEMORY = 60  # periods
_OLDEST_DAYS = 180
# A choice rests on so many periods, or on more until they hold so many users with a hit.
_TO_CHOOSE_BY = 3, 200
# Between two rungs, a setting is taken to do as a mix of both would. That errs on the safe side,
# since the loss grows ever faster.
_STRENGTHS = tuple(step / 50 for step in range(1, 51))
# What was saved or overspent is spread over so many periods.
_SETTLED_IN = 3
# The last period alone stops a setting that it shows to be over by so many standard errors.
_SUDDEN = 2.0
# A served period is far over the budget if it is so with an interval this many times as wide.
_FAR_OVER = 1.5
# After the holdout has overruled a strength, a share of it is allowed, which grows each period.
_AFTER_OVERRULE, _REGAINED = 0.5, 0.05
_LEAST_GAIN = 1.01


class Pick(NamedTuple):
    """A family of fixes, at one strength."""

    family: str
    strength: float


def latest(periods: Sequence[JudgedPeriod], least: int, users: int) -> list[JudgedPeriod]:
    """Return the last few periods, and earlier ones until so many users with a hit are in them."""
    found: list[JudgedPeriod] = []
    for each in reversed(periods[-LONGEST_MEMORY:]):
        is_old = periods[-1].end - each.start > _OLDEST_DAYS * DAY
        if len(found) >= least and (users <= 0 or is_old):
            break
        found.insert(0, each)
        users -= each.users_with_hits
    return found


class Chooser:
    """What the periods of one model and one set of settings show.

    Attributes:
        periods: Those that a choice rests on.
        direct: The direct comparison of the two arms, where there is one.
    """

    def __init__(self, state: State, basis: int, budget: Budget, at: float) -> None:
        self._state, self._budget, self._at = state, budget, at
        self._own = [each for each in state.judged if each.basis.number == basis]
        entries = state.ledger[::-1][: len(self._own)]
        since = next((at for at, each in enumerate(entries) if self._is_far_over(each)), None)
        # Something has changed, so what came before says nothing of what comes next.
        self._own = self._own if since is None else self._own[-since - 1 :]
        self._has_just_lost = since == 0
        fresh = any(x.users_with_hits and at - x.end <= OLDEST_DAYS * DAY for x in self._own)
        self.periods = latest(self._own, *_TO_CHOOSE_BY) if fresh else []
        self.users_with_hits = sum(each.users_with_hits for each in self.periods)
        lift = lift_of(state.exposures, budget.confidence)
        self._lifts = lift.estimate, lift.low, lift.high
        self._since_overrule, self._ceiling = self._last_overrule()
        self.direct = self._compare_arms()
        self._may_start = state.start if basis == 0 and since is None else None

    def choose(self, aims: Mapping[str, Values], unfixed: float) -> tuple[Pick | None, Reason]:
        """Return the most even setting that holds the budget, if any, and why.

        Args:
            aims: The evenness of today's lists at each family's rungs. `unfixed` is with no fix.
        """
        if self._budget.standing(self.direct) == "over":
            return None, "holdout"
        if self._has_just_lost:
            return None, "sudden loss"
        held: dict[Pick, Reason] = dict.fromkeys(self._tuned(aims), "tuned policy")
        held |= {pick: "evidence" for name in aims for pick in self._walk(name)}

        def aim(pick: Pick) -> float:
            return float(np.interp(pick.strength, RUNGS, aims[pick.family]))

        best = max(held, key=aim, default=None)
        if best and aim(best) > _LEAST_GAIN * unfixed:
            return best, held[best]
        if self.users_with_hits < FEWEST_USERS_WITH_HITS:
            return None, "few hits"
        can_gain = any(each.max() > _LEAST_GAIN * unfixed for each in aims.values())
        return None, "budget" if can_gain else "no gain"

    def segment_costs(self) -> list[SegmentCost]:
        """Return what each segment paid for the lists that were written."""
        served = [each for each in self.periods if each.was_serving]
        names = _segments_in(served)
        sums = sum(_sums(each, [WRITTEN], names, self._lifts[0])[0, 1:] for each in served)
        return [
            SegmentCost(by=by, group=name, users_with_hits=own[0], change=own[2] / own[1])
            for (by, name), own in zip(
                names, np.reshape(sums, (-1, 10)) if served else (), strict=True
            )
            if own[0] >= FEWEST_TO_SHOW_A_LOSS
        ]

    def _is_far_over(self, entry: LedgerEntry) -> bool:
        if entry.fix is None or entry.change is None or entry.high is None:
            return False
        return entry.change + _FAR_OVER * (entry.high - entry.change) < -self._budget.max_loss

    def _walk(self, family: str) -> Iterator[Pick]:
        """Yield a family's settings from the mildest on, up to the first that fails."""
        if (sums := self._ladder(family)) is None:
            return
        saved = self._saved()
        for strength in _STRENGTHS:
            if strength > self._ceiling or not self._holds(_at(sums, strength), saved):
                return
            yield Pick(family, strength)

    def _ladder(self, family: str) -> Values | None:
        """Return the summed moments: shape (rungs, lifts, periods, 1 + segments, moments)."""
        periods = [x for x in self.periods if family in x.families and x.users_with_hits]
        if not periods:
            return None
        names = _segments_in(periods)
        sums = [
            [_sums(x, _rungs_of(x, family), names, lift) for x in periods] for lift in self._lifts
        ]
        return np.moveaxis(np.array(sums), 2, 0)

    def _holds(self, sums: Values, saved: float) -> bool:
        """Return whether a setting passes, given one rung of what `_ladder` returns."""
        budget = self._budget
        loss, errors = budget.max_loss, budget.critical_value()
        plain = sums[:, :, 0, 1]
        margins = sums[:, :, 0, 2] + loss * plain
        shares = margins.sum(axis=1) / plain.sum(axis=1)
        pooled, total, count = sums[0].sum(axis=0), margins[0].sum(), plain.shape[1]
        last = sums[0, -1, 0]
        if loss < 1 and 2 * margins[0, -1] - lower_bound(last, loss, _SUDDEN) < 0:
            return False
        over_users = total - lower_bound(pooled[0], loss, errors)
        strays = np.linalg.norm(margins[0] - shares[0] * plain[0])
        over_periods = errors * strays * sqrt(count / max(count - 1, 1))
        over_lifts = total - shares.min() * plain[0].sum()
        caution = hypot(max(over_users, over_periods), over_lifts)
        # However large a debt is, a setting that loses nothing may be served.
        credit = np.clip(saved * count / _SETTLED_IN, -loss * plain[0].sum(), caution - over_lifts)
        pooled[0, 2] += over_users - caution + credit
        return budget.holds(pooled)

    def _saved(self) -> float:
        """Return the margin that the written lists have left over, at the lift that leaves least.

        Plain lists make up for a debt, and save nothing beyond that.
        """
        saved = np.zeros(len(self._lifts))
        for period in self._own:
            totals = np.array([counted_with(period, x).sum(axis=0) for x in self._lifts])
            more = saved + totals[:, WRITTEN] - (1 - self._budget.max_loss) * totals[:, PLAIN]
            saved = more if period.was_serving else np.minimum(more, np.maximum(saved, 0))
        return float(saved.min())

    def _tuned(self, aims: Mapping[str, Values]) -> list[Pick]:
        """Return a tuned policy's setting while it is fresh, unless it has been over the budget."""
        start = self._may_start
        if not start or start.family not in aims or self._at > start.until or self._ceiling < 1:
            return []
        if (sums := self._ladder(start.family)) is not None:
            _, plain, change = _at(sums, start.strength)[0, :, 0, :3].sum(axis=0)
            if change + self._budget.max_loss * plain < 0:
                return []
        return [Pick(start.family, start.strength)]

    def _last_overrule(self) -> tuple[int, float]:
        """Return the periods since the holdout last stopped a fix, and the strength allowed now."""
        ledger = self._state.ledger[-len(self._own) - 1 :] if self._own else ()
        stops = [at for at in range(1, len(ledger)) if ledger[at].reason == "holdout"]
        if not stops:
            return len(self._own), 1.0
        since = len(ledger) - stops[-1]
        return since, (ledger[stops[-1] - 1].strength or 1) * (_AFTER_OVERRULE + _REGAINED * since)

    def _compare_arms(self) -> Interval | None:
        """Compare what the users of each arm got from their own lists, as `monitor` does."""
        served = [each for each in self._own[-self._since_overrule :] if each.was_serving]
        served = [each for each in served if each.arms == served[-1].arms]
        groups = []
        for arm in (False, True) if served else ():
            own = [(x.arrays, x.arrays.in_fix == arm) for x in served]
            _, users = np.unique(np.hstack([x.users[some] for x, some in own]), return_inverse=True)
            values = np.hstack([x.values[some, WRITTEN].sum(axis=1) for x, some in own])
            groups.append(np.bincount(users, values, max(x.arm_sizes[arm] for x in served)))
        return sequential_change(groups[0], groups[1]) if groups else None


def _rungs_of(period: JudgedPeriod, family: str) -> range:
    first = FIRST_RUNG + len(RUNGS) * period.families.index(family)
    return range(first, first + len(RUNGS))


def _segments_in(periods: Sequence[JudgedPeriod]) -> list[tuple[str, str]]:
    return list(dict.fromkeys(name for each in periods for name in each.segments))


def _sums(
    period: JudgedPeriod,
    sets: Sequence[int],
    names: Sequence[tuple[str, str]],
    lift: float,
) -> Values:
    """Return the summed moments of some sets of lists: shape (sets, 1 + segments, moments)."""
    values = counted_with(period, lift)
    members = np.zeros((1 + len(names), len(values)))
    members[0] = 1
    members[[1 + names.index(each) for each in period.segments]] = period.arrays.segments.T
    return np.array([members @ moments(values[:, PLAIN], values[:, at]) for at in sets])


def _at(by_rung: Values, strength: float) -> Values:
    place = float(np.interp(strength, RUNGS, range(len(RUNGS))))
    below = min(int(place), len(RUNGS) - 2)
    return np.asarray(by_rung[below] + (place - below) * (by_rung[below + 1] - by_rung[below]))
