"""Each arm against the control: which arm that is, the differences, and what could spoil them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from offchart._base.errors import InputError, check_choice, option
from offchart._base.notes import remark, warning
from offchart._base.words import change, counted, percent, sample
from offchart._data.interactions import Interactions, has_times
from offchart._engine.blocks import map_threads
from offchart._evaluate.intervals.independent import Difference, Mean, compare_means
from offchart._evaluate.intervals.permutation import FIGURES, SlotsByUser, contrast
from offchart._evaluate.sizing import CONFIDENCE, StoppingRule
from offchart._monitor.exposure import Exposure
from offchart._monitor.periods import Calendar, as_date, busy_days, day_in_words
from offchart._monitor.result import (
    RATES,
    ArmComparison,
    Effect,
    ExperimentCheck,
    PeriodEffect,
    PerUser,
    in_a_sentence,
)
from offchart._monitor.tallies import Totals
from offchart._monitor.users import (
    ArmUsers,
    History,
    in_stretches,
    means_of,
    shown_alike,
    split_changes,
    without_extremes,
)
from offchart._monitor.verdict import ArmEvidence, GuardedOutcome, Margin, verdict_on

_ONE_LOOK = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
_MISMATCH_P = 0.001
_MOST_SHARED_USERS = 0.02
_LEAST_SHARED_DAYS = 0.5

# An earlier group wins, so that "control" is the control beside "holdout" or "old".
_CONTROLS = (
    "control ctrl ctl",
    "baseline holdout plain",
    "old default original current existing legacy champion incumbent",
)
_TREATMENTS = {"treatment", "treated", "test", "new", "candidate", "challenger", "fix", "fixed"}
_OFF, _ON = {"a", "0", "false", "off", "no"}, {"1", "true", "on", "yes"}
_FILLERS = {"group", "arm", "variant", "variation", "bucket", "cell"}
_WORD, _CAPITAL = re.compile(r"[^\W\d_]+|\d+"), re.compile(r"(?<=[a-z])(?=[A-Z])")
_NEGATIONS = {"no", "non", "not"}


def control_among(names: Sequence[str], given: str | None, heading: str | None) -> str | None:
    """Return the control, or None if neither the user nor the names say which it is.

    Args:
        heading: That of the column that the names come from, or None if they are those of files.
    """
    if given is not None:
        alike = [name for name in names if name.casefold() == str(given).casefold()]
        check_choice("control", alike[0] if alike else given, names)
        return alike[0]
    words = {name: {*_WORD.findall(_CAPITAL.sub(" ", name).lower())} - _FILLERS for name in names}
    candidates = []
    for known in (set(each.split()) for each in _CONTROLS):
        having = [name for name in names if words[name] & known and not words[name] & _NEGATIONS]
        candidates += [[name for name in having if words[name] <= known], having]
    if heading is not None:
        # Under "is_control" or "holdout", true marks the control.
        flags = _ON if re.search("control|holdout|baseline", heading, re.IGNORECASE) else _OFF
        candidates.append([name for name in names if words[name] and words[name] <= flags])
    if found := next((each for each in candidates if each), None):
        return found[0] if len(found) == 1 else None
    others = [name for name in names if not (words[name] and words[name] <= _TREATMENTS)]
    return others[0] if len(others) == 1 else None


def unknown_control(names: Sequence[str]) -> ExperimentCheck:
    """Return the check that withholds the verdict until the control is named."""
    text = (
        f"The names {sample(names, len(names))} do not say which arm is the control, so there is "
        f"no verdict. Name it with {option('control')}."
    )
    return ExperimentCheck(code="control", text=text, spoils=True)


def sample_ratio(
    arms: Sequence[Exposure], split: Sequence[float] | None, cuts: Sequence[int]
) -> list[ExperimentCheck]:
    """Test the arms' sizes against the planned ones, which are equal unless `split` gives them.

    Args:
        cuts: The days on which the split changed. The plan may be that of the last stretch.
    """
    names = [arm.name for arm in arms]
    if split is not None and len(split) != len(arms):
        raise InputError(
            f"{option('split')} has {counted(len(split), 'share')}, and the log has "
            f"{counted(len(arms), 'arm')}: {', '.join(names)}. Give one each."
        )
    planned = np.ones(len(arms)) if split is None else np.array(split, np.float64)
    users = [arm.users.totals for arm in arms if arm.users is not None]
    if len(arms) < 2 or len(users) < len(arms):
        return []
    sizes = np.array([len(each.keys) for each in users])
    lately = [
        [np.sum(getattr(e, day) >= cut) for e in users]
        for cut in cuts[-1:]
        for day in ("first", "last")
    ]
    if any(_fits(np.array(each), planned) for each in (sizes, *lately)):
        return []
    found, wanted = (" / ".join(map(percent, each / each.sum())) for each in (sizes, planned))
    text = (
        f"Sample ratio mismatch: {sample(names, len(names))} have {found} of the users, which is "
        f"too far from {wanted} to be chance. Look for a fault in assigning or logging"
    )
    advice = "." if split is not None else f", or give the planned shares with {option('split')}."
    return [ExperimentCheck(code="sample ratio", text=text + advice, spoils=True)]


def _fits(sizes: NDArray[Any], planned: NDArray[np.float64]) -> bool:
    expected = sizes.sum() * planned / planned.sum()
    return bool(
        sizes.any()
        and chdtrc(len(sizes) - 1, ((sizes - expected) ** 2 / expected).sum()) >= _MISMATCH_P
    )


class ComparedUsers(NamedTuple):
    """The users of every arm, made comparable. There are none unless every arm has them.

    Attributes:
        cuts: The days on which the split changed.
    """

    users: Sequence[ArmUsers] = ()
    extreme_users: int = 0
    cuts: Sequence[int] = ()
    notes: Sequence[str] = ()


def comparable_users(
    arms: Sequence[Exposure],
    log: Interactions | None,
    recount: Callable[[Sequence[int]], Sequence[Sequence[Totals]]],
) -> ComparedUsers:
    """Leave out extreme users, add what users did earlier, and find where the split changed.

    Args:
        recount: Reads the log again, for each arm's totals in the stretches between some days.
    """
    users = [arm.users for arm in arms if arm.users is not None]
    if len(arms) < 2 or len(users) < len(arms):
        return ComparedUsers()
    users, extreme = without_extremes(users)
    notes = []
    if len(extreme):
        for arm in arms:
            arm.left_out = extreme
        text = f"Comparisons leave out {counted(len(extreme), 'extreme user')}, such as robots."
        notes.append(warning(text))
    if log is not None:
        history = History(log)
        start = min(arm.tally.start for arm in arms)
        if not (has_times(log) and start < np.inf) and _holds_the_test(history, arms):
            text = "it seems to hold the test's own clicks, so it narrows no interval."
            notes.append(remark(text, log.source.name))
        else:
            earlier = history.before(start)
            users = [
                replace(each, earlier=earlier[history.rows_of(each.totals.keys)]) for each in users
            ]
    if cuts := split_changes(users):
        users = in_stretches(users, cuts, lambda: recount(cuts))
        days = ", ".join(day_in_words(as_date(day)) for day in cuts)
        notes.append(warning(f"The split changed on {days}. Arms are compared within each split."))
    return ComparedUsers(users, len(extreme), cuts, notes)


def _holds_the_test(history: History, arms: Sequence[Exposure]) -> bool:
    """Whether a log has what earned in the test much more often than what was only shown.

    Such a log would explain away the very difference that is to be measured.
    """
    for arm in arms:
        assert arm.users is not None
        slots = arm.users.sample
        is_absent = ~history.holds(slots.users, slots.items, arm.catalogue.ids)
        usually = 1 if arm.earned.all() else is_absent[~arm.earned].mean()
        if arm.earned.any() and is_absent[arm.earned].mean() <= usually / 2:
            return True
    return False


class Design(NamedTuple):
    """What the comparisons of one test share.

    Attributes:
        outcomes: Those that every arm logs.
        in_tail: Whether each item of the catalogue is in its tail.
    """

    outcomes: Sequence[str]
    margin: Margin
    rule: StoppingRule
    in_tail: NDArray[np.bool_]
    seed: int


class Measured(NamedTuple):
    """One arm less the control, over the whole test."""

    effect: Effect
    guards: list[GuardedOutcome]
    users: int | None
    critical_value: float


def measure(control: ArmUsers, other: ArmUsers, design: Design) -> Measured:
    """Compare the users of two arms, with intervals that hold at every look."""
    users = len(control) + len(other)
    critical_value = design.rule.critical_value(max(users, 1))
    rates: dict[str, Difference | None] = dict.fromkeys(RATES)
    guards = []
    for outcome in design.outcomes:
        metric = next((key for key, amount in RATES.items() if amount == outcome), None)
        if metric:
            rates[metric] = _rate(control, other, outcome, critical_value)
        first, second = means_of(control, other, outcome, per_slot=False)
        found = compare_means(first, second, critical_value)
        if first and second and found and (first.active or second.active):
            active = first.active, second.active
            guards.append(
                GuardedOutcome(
                    outcome, f"{outcome} per user", found, active, rates.get(metric or "")
                )
            )
    effect = _effect(shown_alike(control, other), rates, design, critical_value)
    return Measured(effect, guards, users, critical_value)


def _rate(
    control: ArmUsers, other: ArmUsers, outcome: str, critical_value: float
) -> Difference | None:
    """Compare two rates. Earlier activity narrows the interval, and leaves the rates as counted."""
    first, second = means_of(control, other, outcome, per_slot=True)
    found = compare_means(first, second, critical_value)
    if found is None or control.earlier is None:
        return found
    first, second = means_of(replace(control, earlier=None), other, outcome, per_slot=True)
    plain = compare_means(first, second, critical_value) or found
    ends: dict[str, float] = {
        "low": min(found.low, plain.difference),
        "high": max(found.high, plain.difference),
    }
    if (change := found.relative) and plain.change is not None:
        ends |= {
            "change_low": min(change.low, plain.change),
            "change_high": max(change.high, plain.change),
        }
    return plain.model_copy(update=ends)


def compare_arms(
    pair: tuple[Exposure, Exposure],
    users: Sequence[ArmUsers],
    design: Design,
    calendar: Calendar,
    checks: Sequence[ExperimentCheck],
) -> ArmComparison:
    """Compare an arm with the control and give the verdict.

    Args:
        users: Those of the two arms, made comparable. It is empty if the log has none.
        checks: Those of the whole experiment.
    """
    control, other = pair
    starts = sorted({*control.starts} & {*other.starts})
    by_period = map_threads(
        lambda start: _effect_in(pair, start, design),
        starts,
        label=f"Comparing {other.name} with {control.name}",
    )
    periods = tuple(
        PeriodEffect(**dict(effect), start=as_date(start))
        for start, effect in zip(starts, by_period, strict=True)
    )
    whole = (
        measure(users[0], users[1], design)
        if users
        else Measured(_effect_in(pair, None, design), [], None, _ONE_LOOK)
    )
    days = (
        busy_days(control.tally.days + other.tally.days)
        & {*+control.tally.days}
        & {*+other.tally.days}
    )
    checks, guards, later_half = [*checks, *_pair_checks(control, other)], [*whole.guards], None
    starts = sorted({*calendar.starts(np.array([*days], np.int64)).tolist()})
    if (metric := design.margin.metric) and len(starts) > 1:
        halves = starts[: len(starts) // 2], starts[len(starts) // 2 :]
        early, late = ([arm.rate(metric, half) for arm in pair] for half in halves)
        later_half = compare_means(late[0], late[1], whole.critical_value)
        if later_half and _wears_off(early, late, whole.critical_value):
            checks.append(
                _worn_off(pair, metric, compare_means(early[0], early[1], _ONE_LOOK), later_half)
            )
            active = (late[0].active, late[1].active) if late[0] and late[1] else (0, 0)
            name = f"{in_a_sentence(metric)} over the later half"
            guards.append(GuardedOutcome(RATES[metric], name, later_half, active))
    evidence = ArmEvidence(
        control.name, other.name, guards, whole.effect.evenness, whole.users, len(days)
    )
    return ArmComparison(
        **dict(whole.effect),
        name=other.name,
        control=control.name,
        per_user=tuple(PerUser(outcome=each.outcome, **dict(each.found)) for each in whole.guards),
        sequential=bool(users),
        critical_value=whole.critical_value,
        days=len(days) or None,
        periods=periods,
        later_half=later_half,
        checks=tuple(checks),
        verdict=verdict_on(evidence, design.margin, design.rule, checks),
    )


def _effect_in(pair: Sequence[Exposure], start: int | None, design: Design) -> Effect:
    """Return one arm less another in a period or the whole log, with intervals for one look."""
    starts = None if start is None else [start]
    rates = {
        key: compare_means(pair[0].rate(key, starts), pair[1].rate(key, starts), _ONE_LOOK)
        for key in RATES
    }
    return _effect([arm.shown(start) for arm in pair], rates, design, _ONE_LOOK)


def _effect(
    shown: Sequence[SlotsByUser],
    rates: dict[str, Difference | None],
    design: Design,
    critical_value: float,
) -> Effect:
    found = contrast(shown[0], shown[1], design.in_tail, design.seed)
    spread = {key: found.difference(key, critical_value) if found else None for key in FIGURES}
    return Effect(equal_slots=found.slots if found else None, **rates, **spread)


def _pair_checks(control: Exposure, other: Exposure) -> Iterator[ExperimentCheck]:
    """Check that two arms served different users, on the same days."""
    names = f'"{control.name}" and "{other.name}"'
    if control.users is None or other.users is None:
        text = (
            "Most slots have no user. One user's slots are not independent, so the intervals are "
            f"too narrow, and there is no verdict. Name the column with {option('user_col')}."
        )
        yield ExperimentCheck(code="no users", text=text, spoils=True)
    elif shared := len(
        np.intersect1d(control.users.totals.keys, other.users.totals.keys, assume_unique=True)
    ):
        fewest = min(len(control.users), len(other.users))
        text = (
            f"{counted(shared, 'user')} ({percent(shared / fewest)} of the smaller arm) "
            f"{'is' if shared == 1 else 'are'} in both {names}. Keep each user in one arm: the "
            "intervals assume it, and a user who sees both blurs the difference."
        )
        yield ExperimentCheck(
            code="shared users", text=text, spoils=shared > _MOST_SHARED_USERS * fewest
        )
    either = control.days | other.days
    both = sum(bool(control.tally.days[day] and other.tally.days[day]) for day in either)
    if control.days and other.days and both < len(either):
        text = (
            f"{names} both served on only {both:,} of the {counted(len(either), 'day')}, so a "
            "difference may come from the days. Keep only the days on which both ran."
        )
        yield ExperimentCheck(
            code="different days", text=text, spoils=both <= _LEAST_SHARED_DAYS * len(either)
        )


def _wears_off(
    early: Sequence[Mean | None], late: Sequence[Mean | None], critical_value: float
) -> bool:
    """Whether an arm's lead over the control fell from the earlier half to the later."""
    first, second = (b.less(a) if a and b else None for a, b in zip(early, late, strict=True))
    fall = compare_means(first, second, critical_value)
    return fall is not None and fall.high < 0


def _worn_off(
    pair: Sequence[Exposure], metric: str, early: Difference | None, late: Difference
) -> ExperimentCheck:
    text = (
        f'The effect wears off: the {in_a_sentence(metric)} of "{pair[1].name}" differs from that '
        f'of "{pair[0].name}" by {change(early.change if early else None)} in the earlier half of '
        f"the test and by {change(late.change)} in the later. That half must keep the margin too."
    )
    return ExperimentCheck(code="wears off", text=text)
