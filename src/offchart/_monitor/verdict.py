"""Ship, do not ship, or not yet: the rules of docs/monitor.md, in their order."""

from collections.abc import Collection, Sequence
from math import ceil, sqrt
from typing import NamedTuple

from offchart._base.errors import option
from offchart._base.words import counted, number, percent
from offchart._evaluate.budget import Budget, Standing
from offchart._evaluate.intervals.independent import Difference
from offchart._evaluate.sizing import CONFIDENCE, StoppingRule
from offchart._monitor.result import RATES, ArmComparison, ExperimentCheck, Guarded, ShipVerdict

_WEEK = 7
_YEAR = 365
_FEWEST_ACTIVE_USERS = 20
# A test that rules out this relative gain in evenness has shown that the arm brings nothing.
_WORTHWHILE_GAIN = 0.05
_LEAST_GROWTH = 1.1


class Margin(NamedTuple):
    """The share of each outcome that an arm may lose.

    Attributes:
        metric: The rate that the report leads with, or None if the log has none.
        is_chosen: Whether the user chose it. Other outcomes then stop an arm only by a clear loss.
    """

    metric: Guarded | None
    max_loss: float
    is_chosen: bool = False

    def standing(self, found: Difference) -> Standing | None:
        """Return the verdict of a budget of this size on a measured change."""
        return Budget(max_loss=self.max_loss, confidence=CONFIDENCE).standing(found.relative)

    def __str__(self) -> str:
        return f"{100 * self.max_loss:g}%"


class GuardedOutcome(NamedTuple):
    """One outcome of an arm, less the control's.

    Attributes:
        name: What a sentence calls it.
        active: The users with any of it, in the control and in the arm.
        rate: The same for each slot.
    """

    outcome: str
    name: str
    found: Difference
    active: tuple[int, int]
    rate: Difference | None = None

    def is_no_worse(self, margin: Margin) -> bool:
        """Return whether the loss is shown to be within the margin."""
        if self.found.low > 0:
            return max(self.active) >= _FEWEST_ACTIVE_USERS
        return min(self.active) >= _FEWEST_ACTIVE_USERS and margin.standing(self.found) == "within"

    def is_worse(self, margin: Margin) -> bool:
        """Return whether there is a loss beyond chance, which looks to be past the margin.

        A rate can show it sooner, since it does not count unequal activity as noise.
        """
        is_past = self.found.change is not None and self.found.change <= -margin.max_loss
        clear = [each for each in (self.found, self.rate) if each and each.high < 0]
        is_clear = any((each.change or 0) <= -margin.max_loss for each in clear)
        return is_past and is_clear and max(self.active) >= _FEWEST_ACTIVE_USERS


class ArmEvidence(NamedTuple):
    """What a verdict rests on.

    Attributes:
        users: Those of both arms. `days` are those on which both really ran.
    """

    control: str
    name: str
    guards: Sequence[GuardedOutcome]
    evenness: Difference | None
    users: int | None
    days: int


def verdict_on(
    evidence: ArmEvidence,
    margin: Margin,
    rule: StoppingRule,
    checks: Sequence[ExperimentCheck] = (),
) -> ShipVerdict:
    """Decide whether to ship an arm."""
    arm, control, evenness = f'"{evidence.name}"', f'"{evidence.control}"', evidence.evenness
    if spoiled := [check for check in checks if check.spoils]:
        reason = f"The test of {arm} against {control} cannot be judged as it stands."
        return ShipVerdict(decision="not yet", reason=reason, advice=spoiled[0].text)
    if worse := [each for each in evidence.guards if each.is_worse(margin)]:
        worst = min(worse, key=lambda each: each.found.change or 0)
        reason = (
            f"In {worst.name}, {arm} is {percent(-(worst.found.change or 0))} lower than "
            f"{control}, and the margin is {margin}."
        )
        advice = f"Keep {control}, or test a weaker fix."
        return ShipVerdict(decision="do not ship", reason=reason, advice=advice, no_worse=False)
    only = RATES[margin.metric] if margin.is_chosen and margin.metric else None
    guards = [each for each in evidence.guards if only in (None, each.outcome)]
    if not guards:
        reason = (
            f"No click or value is logged for both {arm} and {control}, so the cost is unknown."
        )
        advice = f"Name the column with {option('click_col')} or {option('value_col')}."
        return ShipVerdict(decision="not yet", reason=reason, advice=advice)
    unsettled = [each for each in guards if not each.is_no_worse(margin)]
    if not unsettled:
        return _given_no_worse(evidence, guards, margin, rule)
    if few := [each for each in unsettled if min(each.active) < _FEWEST_ACTIVE_USERS]:
        fewest = min(few[0].active)
        reason = f"Too few users of {arm} and {control} have any {few[0].outcome} to compare them."
        return _not_yet(
            reason, evidence, _FEWEST_ACTIVE_USERS / fewest if fewest else None, no_worse=None
        )
    if evenness and evenness.high < 0 and all(each.found.low <= 0 for each in evidence.guards):
        reason = f"{arm} spreads exposure less evenly than {control}, and shows no gain."
        return ShipVerdict(
            decision="do not ship", reason=reason, advice=f"Keep {control}.", no_worse=False
        )
    growths = [_growth(each.found, _room(each.found, margin), evidence, rule) for each in unsettled]
    slowest = max(range(len(growths)), key=lambda at: growths[at] or float("inf"))
    guard = unsettled[slowest]
    reason = f"In {guard.name}, {arm} may still be over {margin} lower than {control}."
    if (change := guard.found.change or 0) <= -margin.max_loss:
        reason += f" So far {arm} is {percent(-change)} lower, and more data may confirm that."
    if evenness and evenness.low > 0:
        reason = f"{arm} spreads exposure more evenly than {control}. {reason}"
    return _not_yet(reason, evidence, growths[slowest], no_worse=False)


def best_arm(comparisons: Sequence[ArmComparison], failed: Collection[str]) -> str | None:
    """Return the most even arm that may ship. Of arms that are about as even, it earns the most.

    Args:
        failed: The arms that fail a requirement.
    """
    passing = [e for e in comparisons if e.verdict.decision == "ship" and e.name not in failed]
    gains = [(e.evenness.difference, e.evenness.low) if e.evenness else (0, 0) for e in passing]
    _, floor = max(gains, default=(0, 0))
    ranked = [
        (each.per_user[0].difference if each.per_user else 0, gain, each.name)
        for each, (gain, _) in zip(passing, gains, strict=True)
        if gain >= floor
    ]
    return max(ranked)[-1] if ranked else None


def _given_no_worse(
    evidence: ArmEvidence, guards: Sequence[GuardedOutcome], margin: Margin, rule: StoppingRule
) -> ShipVerdict:
    """Decide for an arm whose cost is within the margin: it must also bring something."""
    arm, control, evenness = f'"{evidence.name}"', f'"{evidence.control}"', evidence.evenness
    # An early lift that wore off is no gain.
    flat = {each.outcome for each in guards if each.found.low <= 0}
    gains = " and ".join(dict.fromkeys(each.outcome for each in guards if each.outcome not in flat))
    outcomes = " or ".join(dict.fromkeys(each.outcome for each in guards))
    no_worse = f"loses no more than {margin} in {outcomes} per user"
    if evenness and evenness.high < 0:
        reason = f"{arm} spreads exposure less evenly than {control}"
        reason += f", though it earns more {gains} per user." if gains else "."
        advice = f"Keep {control}"
        advice += ", unless that gain matters more than the spread." if gains else "."
        return ShipVerdict(decision="do not ship", reason=reason, advice=advice, no_worse=True)
    is_wider = evenness is not None and evenness.low > 0
    if is_wider:
        reason = f"{arm} spreads exposure more evenly than {control}, and {no_worse}."
    elif gains:
        reason = (
            f"{arm} earns more {gains} per user than {control}, and is not shown to be less even."
        )
    elif evenness and (evenness.change_high or 0) >= _WORTHWHILE_GAIN:
        reason = f"{arm} {no_worse}, but shows no gain in evenness over {control} yet."
        growth = _growth(evenness, max(evenness.change or 0, _WORTHWHILE_GAIN), evidence, rule)
        return _not_yet(reason, evidence, growth, no_worse=True)
    else:
        reason = f"{arm} {no_worse}, but brings no gain in evenness over {control}."
    if not evidence.days:
        advice = f"A test must cover a week. Name the column of times with {option('time_col')}."
        return ShipVerdict(decision="not yet", reason=reason, advice=advice, no_worse=True)
    if (left := _WEEK - evidence.days) > 0:
        advice = f"Run {arm} and {control} for {counted(left, 'more day')}, to cover a whole week."
        return ShipVerdict(
            decision="not yet", reason=reason, advice=advice, no_worse=True, more_days=left
        )
    if is_wider or gains:
        advice = f"Ship {arm}, and keep a few users on {control} to watch the cost."
        return ShipVerdict(decision="ship", reason=reason, advice=advice, no_worse=True)
    advice = f"Check that {arm} really served the fix, or test a stronger one."
    return ShipVerdict(decision="do not ship", reason=reason, advice=advice, no_worse=True)


def _room(found: Difference, margin: Margin) -> float:
    """Return how far the estimate is from what more data must rule out: the margin, or no loss."""
    change = found.change or 0
    return change + margin.max_loss if change > -margin.max_loss else -change


def _growth(
    found: Difference, room: float, evidence: ArmEvidence, rule: StoppingRule
) -> float | None:
    """Return how many times its size a test needs to clear a bound four times in five."""
    if not (room and found.before and evidence.users):
        return None
    error = (found.high - found.low) / 2 / rule.critical_value(evidence.users) / abs(found.before)
    return rule.users_to_clear(error * sqrt(evidence.users), room) / evidence.users


def _not_yet(
    reason: str, evidence: ArmEvidence, growth: float | None, *, no_worse: bool | None
) -> ShipVerdict:
    """Say how much longer, where the test must grow `growth` times."""
    arms = f'"{evidence.name}" and "{evidence.control}"'
    if growth is None:
        advice = f"Keep {arms} running, and check that the right columns were read."
        return ShipVerdict(decision="not yet", reason=reason, advice=advice, no_worse=no_worse)
    growth = max(growth, _LEAST_GROWTH)
    users = ceil((evidence.users or 0) * growth)
    days = max(ceil(evidence.days * (growth - 1)), _WEEK - evidence.days) if evidence.days else None
    times = number(growth, 1 if growth < 10 else 0)
    advice = f"If the figures hold, {arms} need {times} times the data, or {counted(users, 'user')}"
    if days and days > _YEAR:
        advice += (
            ": over a year at this traffic. The service is too small for this margin, so accept a "
            f"wider one with {option('max_loss')}."
        )
    else:
        advice += f": at least {counted(days, 'more day')} at this traffic." if days else "."
    return ShipVerdict(
        decision="not yet",
        reason=reason,
        advice=advice,
        no_worse=no_worse,
        times_the_data=growth,
        users_needed=users,
        more_days=days,
    )
