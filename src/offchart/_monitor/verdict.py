"""Ship, do not ship, or not yet: the rules of docs/monitor.md, in their order."""

from collections.abc import Sequence
from math import ceil
from statistics import NormalDist
from typing import NamedTuple

from offchart._base.errors import option
from offchart._base.numerals import number, percent
from offchart._base.words import counted
from offchart._evaluate.sizing import CONFIDENCE, growth_needed
from offchart._monitor.metrics import in_a_sentence
from offchart._monitor.result import Check, Difference, Guarded, Verdict

_WEEK = 7
_YEAR = 365
_FEWEST_ACTIVE_USERS = 20
# A test that rules out this relative gain in evenness has shown that the arm brings nothing.
_WORTHWHILE_GAIN = 0.05
_LEAST_GROWTH = 1.1


class Margin(NamedTuple):
    """The metric to guard, or None if the log has none, and the share of it that may be lost."""

    metric: Guarded | None
    max_loss: float

    def __str__(self) -> str:
        return f"{100 * self.max_loss:g}%"


class Evidence(NamedTuple):
    """What a verdict rests on.

    Attributes:
        active: The users with a click, or with any value, in the first arm and in the other.
        users: Those of both arms. `days` are those on which both served.
    """

    guarded: Difference | None
    active: tuple[int, ...]
    evenness: Difference | None
    users: int | None
    days: int | None


def early_look(evidence: Evidence, margin: Margin) -> list[Check]:
    """Warn if the test is shorter than a week, or smaller than its margin calls for."""
    error = _standard_error(evidence.guarded)
    if evidence.days and evidence.days < _WEEK:
        why = f"the test has run for {counted(evidence.days, 'day')}, not yet a whole week"
    elif error and margin.max_loss and growth_needed(error, margin.max_loss) > 1:
        why = f"the test is smaller than one planned for a margin of {margin}"
    else:
        return []
    text = (
        f"This is an early look: {why}. Looking again and again, and stopping at the first good "
        "result, finds more false wins than the intervals allow for."
    )
    return [Check(code="early look", text=text)]


def verdict_on(evidence: Evidence, margin: Margin, checks: Sequence[Check]) -> Verdict:
    """Decide whether to ship an arm."""
    if spoiled := [check for check in checks if check.spoils]:
        reason = "The test has a fault that can make its figures mislead."
        return Verdict(decision="not yet", reason=reason, advice=spoiled[0].text)
    if margin.metric is None:
        reason = "The log has no clicks or value for every arm, so the cost is unknown."
        advice = f"Name the column with {option('click_col')} or {option('value_col')}."
        return Verdict(decision="not yet", reason=reason, advice=advice)
    name, guarded = in_a_sentence(margin.metric), evidence.guarded
    if (
        guarded is None
        or guarded.change is None
        or guarded.change_low is None
        or guarded.change_high is None
        or evidence.active[0] < _FEWEST_ACTIVE_USERS
    ):
        return _too_few(evidence, name)
    if guarded.change_high < 0 and guarded.change <= -margin.max_loss:
        reason = f"Its {name} is lower, by {percent(-guarded.change)}: the margin is {margin}."
        advice = "Keep the first arm, or test a weaker fix."
        return Verdict(decision="do not ship", reason=reason, advice=advice, no_worse=False)
    if evidence.active[1] < _FEWEST_ACTIVE_USERS:
        return _too_few(evidence, name)
    if guarded.change_low > -margin.max_loss:
        return _given_no_worse(evidence, guarded, f"{name} is no more than {margin} worse")
    if evidence.evenness and evidence.evenness.high < 0 and guarded.low <= 0:
        reason = f"It spreads exposure less evenly, and shows no gain in {name}."
        advice = "Keep the first arm."
        return Verdict(decision="do not ship", reason=reason, advice=advice, no_worse=False)
    # Within the margin, more data would confirm it. Past the margin, it would confirm the loss.
    is_within = guarded.change > -margin.max_loss
    room = guarded.change + margin.max_loss if is_within else -guarded.change
    growth = growth_needed(_standard_error(guarded), room) if room else None
    reason = f"The test cannot yet rule out a loss of more than {margin} in {name}."
    if not is_within:
        reason += f" So far it is {percent(-guarded.change)} lower, and more data may confirm that."
    if evidence.evenness and evidence.evenness.low > 0:
        reason = f"It spreads exposure more evenly. {reason}"
    return _not_yet(reason, evidence, growth, no_worse=False)


def _given_no_worse(evidence: Evidence, guarded: Difference, no_worse: str) -> Verdict:
    """Decide for an arm whose cost is within the margin: it must also bring something."""
    evenness, earns_more = evidence.evenness, guarded.low > 0
    if evenness and evenness.high < 0:
        reason = f"It spreads exposure less evenly{', though it earns more' * earns_more}."
        advice = "Keep the first arm"
        advice += ", unless that gain matters more than the spread." if earns_more else "."
        return Verdict(decision="do not ship", reason=reason, advice=advice, no_worse=True)
    is_wider = evenness is not None and evenness.low > 0
    if is_wider or earns_more:
        gain = "It spreads exposure more evenly" if is_wider else "It earns more"
        reason = f"{gain}, and its {no_worse}."
        if evidence.days and evidence.days < _WEEK:
            left = _WEEK - evidence.days
            advice = f"Run it for {counted(left, 'more day')}, so that it covers a whole week."
            return Verdict(
                decision="not yet", reason=reason, advice=advice, no_worse=True, more_days=left
            )
        advice = "Ship it, and keep a few users on the first arm to watch the cost."
        return Verdict(decision="ship", reason=reason, advice=advice, no_worse=True)
    if evenness and evenness.change_high is not None and evenness.change_high >= _WORTHWHILE_GAIN:
        room = max(evenness.change or 0, _WORTHWHILE_GAIN)
        reason = f"Its {no_worse}, but no gain in evenness shows yet."
        growth = growth_needed(_standard_error(evenness), room)
        return _not_yet(reason, evidence, growth, no_worse=True)
    reason = f"Its {no_worse}, but it brings no gain in evenness."
    advice = "Check that the fix was really served, or test a stronger one."
    return Verdict(decision="do not ship", reason=reason, advice=advice, no_worse=True)


def _too_few(evidence: Evidence, name: str) -> Verdict:
    fewest = min(evidence.active)
    growth = _FEWEST_ACTIVE_USERS / fewest if 0 < fewest < _FEWEST_ACTIVE_USERS else None
    reason = f"Too few users have added to the {name} to judge it."
    return _not_yet(reason, evidence, growth, no_worse=None)


def _not_yet(
    reason: str, evidence: Evidence, growth: float | None, *, no_worse: bool | None
) -> Verdict:
    """Say how much longer, where the test must grow `growth` times."""
    if growth is None:
        advice = "Keep it running, and check that the right columns were read."
        return Verdict(decision="not yet", reason=reason, advice=advice, no_worse=no_worse)
    growth = max(growth, _LEAST_GROWTH)
    users = ceil(evidence.users * growth) if evidence.users else None
    days = evidence.days and max(ceil(evidence.days * (growth - 1)), _WEEK - evidence.days)
    advice = f"If the figures hold, it needs {_times(growth)} the data"
    advice += f", or {counted(users, 'user')} in the two arms" if users else ""
    if days and days > _YEAR:
        advice += ": over a year at this traffic. Add traffic, or accept a wider margin."
    else:
        advice += f": at least {counted(days, 'more day')} at this traffic." if days else "."
    return Verdict(
        decision="not yet",
        reason=reason,
        advice=advice,
        no_worse=no_worse,
        times_the_data=growth,
        users_needed=users,
        more_days=days,
    )


def _standard_error(difference: Difference | None) -> float:
    """Return that of the relative change, as its interval implies it, or 0 where there is none."""
    if difference is None or difference.before <= 0:
        return 0
    errors = 2 * NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    return (difference.high - difference.low) / errors / difference.before


def _times(growth: float) -> str:
    return f"{number(growth, 1 if growth < 10 else 0)} times"
