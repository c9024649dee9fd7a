"""Faults of an experiment that would make its comparison mislead."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import chdtrc

from offchart._base.errors import InputError, option
from offchart._base.numerals import percent
from offchart._base.words import counted
from offchart._monitor.exposure import Exposure
from offchart._monitor.result import Arm, Check

_MISMATCH_P = 0.001
_MOST_SHARED_USERS = 0.02
_LEAST_SHARED_DAYS = 0.5


def sample_ratio(arms: Sequence[Arm], split: Sequence[float] | None) -> list[Check]:
    """Test the arms' sizes against the planned ones, which are equal unless `split` gives them."""
    if split is not None and len(split) != len(arms):
        raise InputError(
            f"{option('split')} has {counted(len(split), 'share')}, and the log has "
            f"{counted(len(arms), 'arm')}: {', '.join(arm.name for arm in arms)}. Give one each."
        )
    by_users = all(arm.users for arm in arms)
    sizes = np.array([arm.users if by_users else arm.slots for arm in arms], np.float64)
    planned = np.ones(len(arms)) if split is None else np.array(split, np.float64)
    expected = sizes.sum() * planned / planned.sum()
    if len(arms) < 2 or chdtrc(len(arms) - 1, ((sizes - expected) ** 2 / expected).sum()) >= (
        _MISMATCH_P
    ):
        return []
    found, wanted = (" / ".join(map(percent, each / each.sum())) for each in (sizes, planned))
    text = (
        f"Sample ratio mismatch: the arms have {found} of the {'users' if by_users else 'slots'}, "
        f"which is too far from {wanted} to be chance. Look for a fault in assigning or logging"
    )
    advice = "." if split is not None else f", or give the planned shares with {option('split')}."
    # Slots come in bunches, so their numbers stray further than the test expects.
    return [Check(code="sample ratio", text=text + advice, spoils=by_users)]


def pair_checks(control: Exposure, other: Exposure) -> Iterator[Check]:
    """Check that two arms served different users, on the same days."""
    names = f"{control.name} and {other.name}"
    users = control.tally.users, other.tally.users
    fewest = min(map(len, users))
    if not fewest:
        text = (
            "With no user column, each slot counts as independent. One user's slots are not, so "
            "the intervals are too narrow."
        )
        yield Check(code="no users", text=text)
    elif shared := len(np.intersect1d(*users, assume_unique=True)):
        text = (
            f"{counted(shared, 'user')} ({percent(shared / fewest)} of the smaller arm) "
            f"{'is' if shared == 1 else 'are'} in both {names}. Keep each user in one arm: the "
            "intervals assume it, and a user who sees both blurs the difference."
        )
        yield Check(code="shared users", text=text, spoils=shared > _MOST_SHARED_USERS * fewest)
    days = control.tally.days, other.tally.days
    both, either = len(days[0] & days[1]), len(days[0] | days[1])
    if all(days) and both < either:
        text = (
            f"{names} both served on only {both:,} of the {counted(either, 'day')}, so a "
            "difference may come from the days. Keep only the days on which both ran."
        )
        yield Check(code="different days", text=text, spoils=both <= _LEAST_SHARED_DAYS * either)
