"""The users of a test, made comparable: without robots, within one split, and given their past."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import chdtrc

from offchart._data.ids import Ids
from offchart._data.interactions import Interactions, has_times, times_of
from offchart._evaluate.intervals.independent import Mean, explained_by, mean_of
from offchart._evaluate.intervals.permutation import SlotsByUser, shown_to
from offchart._monitor.batches import hashed
from offchart._monitor.periods import NO_DAY
from offchart._monitor.tallies import Totals

Values = NDArray[np.float64]

# More users than these past the fence are a kind of customer, whose loss must count.
_MOST_EXTREME, _MOST_EXTREME_SHARE = 50, 0.002
_LEAST_FENCE = 10  # times the 90th percentile
_ROBOT_CLICKS, _ROBOT_RATE, _ROBOT_TIMES_THE_RATE = 20, 0.5, 4
_SPLIT_P = 0.002
_MOST_HALVINGS = 4


class SampledSlots(NamedTuple):
    """Slots with known items, those of a user together and in a random order."""

    users: NDArray[np.int64]
    items: NDArray[np.int32]
    days: NDArray[np.int32]

    def only(self, some: Any) -> "SampledSlots":
        """Return some of the slots."""
        return SampledSlots(self.users[some], self.items[some], self.days[some])


@dataclass(frozen=True, eq=False)
class ArmUsers:
    """The users of one arm.

    Attributes:
        earlier: Shape (users, measures). Their activity before the test, where it is known.
        stretches: Where the split changed, their totals under each split.
        sampled_in: The stretch of each slot of the sample, where there are stretches.
    """

    totals: Totals
    sample: SampledSlots
    earlier: Values | None = None
    stretches: Sequence[Totals] = ()
    sampled_in: NDArray[np.intp] | None = None

    def __len__(self) -> int:
        return len(self.totals.keys)


def without_extremes(arms: Sequence[ArmUsers]) -> tuple[list[ArmUsers], NDArray[np.int64]]:
    """Return the arms without the few users who could decide a test alone, and those users.

    The rule does not see the arms, so it favours none.
    """
    names = [name for name in arms[0].totals.amounts if all(name in a.totals.amounts for a in arms)]
    amounts = {name: np.concatenate([arm.totals.amounts[name] for arm in arms]) for name in names}
    slots = amounts["slots"]
    is_extreme = np.zeros(len(slots), bool)
    if (clicks := amounts.get("clicks")) is not None:
        rate = max(_ROBOT_RATE, _ROBOT_TIMES_THE_RATE * (clicks / slots).mean())
        is_extreme = (clicks >= _ROBOT_CLICKS) & (clicks > rate * slots)
    for each in amounts.values():
        sizes = np.abs(each) * ~is_extreme
        is_extreme |= sizes > _fence(sizes)
    if not is_extreme.any():
        return list(arms), np.zeros(0, np.int64)
    kept, users = [], []
    for arm, out in zip(arms, np.split(is_extreme, np.cumsum([*map(len, arms)])), strict=False):
        users.append(arm.totals.keys[out])
        sample = arm.sample.only(~np.isin(arm.sample.users, users[-1]))
        kept.append(ArmUsers(arm.totals.only(~out), sample))
    return kept, np.concatenate(users)


def _fence(sizes: Values) -> float:
    """Return a size that ordinary users hardly reach, however skewed they are."""
    some = np.sort(sizes[sizes > 0])
    if len(some) < _MOST_EXTREME:
        return np.inf
    middle, high = some[len(some) // 2], some[len(some) * 9 // 10]
    most = max(_MOST_EXTREME, int(_MOST_EXTREME_SHARE * len(sizes)))
    # On a log scale it is three times as far above the median as the 90th percentile is.
    return float(
        max(high * max((high / middle) ** 2, _LEAST_FENCE), some[-min(most + 1, len(some))])
    )


def split_changes(arms: Sequence[ArmUsers]) -> list[int]:
    """Return the days on which the arms' shares of the users changed."""
    days = np.unique(
        np.concatenate([*(a.totals.first for a in arms), *(a.sample.days for a in arms)])
    )
    if len(days) < 2 or days[0] == NO_DAY:
        return []

    def by_day(some: NDArray[Any]) -> NDArray[np.intp]:
        return np.bincount(np.searchsorted(days, some), minlength=len(days))

    joining = np.column_stack([by_day(arm.totals.first) for arm in arms])
    cuts = _cuts(joining, 0, len(days), _MOST_HALVINGS)
    # Once most users have come, only those who come back show a change.
    coming = np.column_stack([by_day(_day_of_each_visit(arm.sample)) for arm in arms])
    jumps = _p_values(coming[:-1], coming[1:]) < _SPLIT_P / len(days)
    cuts += (1 + np.flatnonzero(jumps)).tolist()[: 2**_MOST_HALVINGS]
    return sorted({int(days[at]) for at in cuts})


def _day_of_each_visit(sample: SampledSlots) -> NDArray[np.int64]:
    """Return the day of each distinct pair of a user and a day."""
    users = np.cumsum(np.diff(sample.users, prepend=-1) > 0)
    pairs = np.sort(users << 20 | (sample.days + 2**19))
    return np.asarray(pairs[np.diff(pairs, prepend=-1) > 0] % 2**20 - 2**19)


def _cuts(users: NDArray[Any], start: int, end: int, halvings: int) -> list[int]:
    """Cut some days where the arms' shares differ most before and after, unless by chance."""
    if end - start < 2 or not halvings:
        return []
    before = np.cumsum(users[start:end], axis=0)
    sides = before[:-1], before[-1] - before[:-1]
    if _p_values(*sides).min() >= _SPLIT_P / (end - start):
        return []
    cut = start + 1 + int(_chi_square(*sides).argmax())
    return [*_cuts(users, start, cut, halvings - 1), cut, *_cuts(users, cut, end, halvings - 1)]


def _p_values(first: NDArray[Any], second: NDArray[Any]) -> Values:
    return np.asarray(chdtrc(first.shape[1] - 1, _chi_square(first, second)))


def _chi_square(first: NDArray[Any], second: NDArray[Any]) -> Values:
    """Return, for each row, how far two sets of counts by arm are from having the same shares."""
    both = first + second
    share = (first.sum(axis=1) / np.maximum(both.sum(axis=1), 1))[:, None]
    variance = both * share * (1 - share)
    return np.asarray(((first - both * share) ** 2 / np.maximum(variance, 1)).sum(axis=1))


def in_stretches(
    arms: Sequence[ArmUsers], cuts: Sequence[int], recount: Callable[[], Sequence[Sequence[Totals]]]
) -> list[ArmUsers]:
    """Return the arms with their users' totals in each stretch of one split.

    Where a service keeps each user in the arm that they first got, like users are those who joined
    in the same stretch. Where it assigns everyone afresh, they are those who came in the same one.
    The log does not say which it does. The right way gives the arms' users equal numbers of slots.

    Args:
        recount: Reads the log again, for each arm's totals in each stretch of days.
    """
    by_joining = []
    for arm in arms:
        joined = np.digitize(arm.totals.first, cuts)
        stretches = [arm.totals.only(joined == at) for at in range(len(cuts) + 1)]
        sampled_in = joined[np.searchsorted(arm.totals.keys, arm.sample.users)]
        by_joining.append(replace(arm, stretches=stretches, sampled_in=sampled_in))
    if all(
        (np.digitize(a.totals.first, cuts) == np.digitize(a.totals.last, cuts)).all() for a in arms
    ):
        return by_joining
    by_coming = [
        replace(
            arm,
            stretches=[
                e.only(np.isin(e.keys, arm.totals.keys) & (e.amounts["slots"] > 0))
                for e in stretches
            ],
            sampled_in=np.digitize(arm.sample.days, cuts),
        )
        for arm, stretches in zip(arms, recount(), strict=True)
    ]
    return min(by_coming, by_joining, key=_imbalance)


def _imbalance(arms: Sequence[ArmUsers]) -> float:
    """Return the sum of the squared z-scores of each arm's slots per user against the first's."""
    total = 0.0
    for stretch in zip(*(arm.stretches for arm in arms), strict=True):
        first, *others = (mean_of(e.amounts["slots"], np.ones(len(e.keys))) for e in stretch)
        for other in others:
            if first and other:
                total += (other.value - first.value) ** 2 / (
                    first.variance + other.variance + 1e-12
                )
    return total


def means_of(
    control: ArmUsers, other: ArmUsers, outcome: str, *, per_slot: bool
) -> list[Mean | None]:
    """Return two arms' amounts per user or per slot, with the stretches weighted alike in both."""
    arms = control, other
    pairs = [pair for pair in zip(control.stretches, other.stretches, strict=True) if _weight(pair)]
    if not pairs:
        return _means(
            [arm.totals for arm in arms], [arm.earlier for arm in arms], outcome, per_slot
        )
    weights = np.array([*map(_weight, pairs)])
    values, shifts, is_signed = np.zeros(2), [np.zeros(len(arm)) for arm in arms], False
    for pair, weight in zip(pairs, weights / weights.sum(), strict=True):
        places = [
            np.searchsorted(arm.totals.keys, e.keys) for arm, e in zip(arms, pair, strict=True)
        ]
        earlier = [
            None if a.earlier is None else a.earlier[at] for a, at in zip(arms, places, strict=True)
        ]
        for side, mean in enumerate(_means(pair, earlier, outcome, per_slot)):
            assert mean is not None
            values[side] += weight * mean.value
            shifts[side][places[side]] += weight * mean.shifts
            is_signed |= mean.is_signed
    # Each arm's smallest stretch may hold most of its variance.
    freedom = [
        min(
            weights.sum() ** 2
            / sum(w**2 / len(p[side].keys) for w, p in zip(weights, pairs, strict=True)),
            len(arms[side]),
        )
        for side in (0, 1)
    ]
    active = [int(np.count_nonzero(arm.totals.amounts[outcome])) for arm in arms]
    return [
        Mean(
            float(values[side]),
            shifts[side],
            round(freedom[side]),
            freedom[side],
            active[side],
            is_signed,
        )
        for side in (0, 1)
    ]


def _weight(pair: Sequence[Totals]) -> float:
    """Return how much a stretch tells of the difference between two arms."""
    first, second = (len(each.keys) for each in pair)
    return first * second / (first + second) if min(first, second) > 1 else 0


def _means(
    pair: Sequence[Totals], earlier: Sequence[Values | None], outcome: str, per_slot: bool
) -> list[Mean | None]:
    amounts = [each.amounts[outcome] for each in pair]
    sizes = [each.amounts["slots"] if per_slot else np.ones(len(each.keys)) for each in pair]
    known = [each for each in earlier if each is not None and len(each)]
    explained = explained_by(known, amounts, sizes) if len(known) == 2 else [0, 0]
    return [*map(mean_of, amounts, sizes, explained)]


def shown_alike(control: ArmUsers, other: ArmUsers) -> list[SlotsByUser]:
    """Return two arms' slots. Where the split changed, both get equally many from each stretch."""
    samples = [control.sample, other.sample]
    if control.sampled_in is not None and other.sampled_in is not None:
        keep = [np.zeros(len(each.users), bool) for each in samples]
        for at in range(len(control.stretches)):
            places = [np.flatnonzero(each == at) for each in (control.sampled_in, other.sampled_in)]
            for side in 0, 1:
                keep[side][places[side][: min(map(len, places))]] = True
        if keep[0].any():
            samples = [sample.only(some) for sample, some in zip(samples, keep, strict=True)]
    return [shown_to(each.users, each.items) for each in samples]


class History:
    """What the users of a log of interactions did."""

    def __init__(self, log: Interactions) -> None:
        self._log, ids = log, log.user_ids
        labels = [each[:-2] for each in ids] if ids.float_spelled else ids.labels
        hashes = hashed(pa.array(labels, pa.string()))
        self._order = np.argsort(hashes)
        self._hashes = hashes[self._order]

    def rows_of(self, users: NDArray[np.int64]) -> NDArray[np.intp]:
        """Return each user's row in the log, or -1."""
        places = np.searchsorted(self._hashes, users).clip(max=len(self._hashes) - 1)
        return np.where(self._hashes[places] == users, self._order[places], -1)

    def holds(
        self, users: NDArray[np.int64], items: NDArray[Any], item_ids: Ids
    ) -> NDArray[np.bool_]:
        """Return whether the log has each pair of a user and one of some items."""
        rows, columns = self.rows_of(users), self._log.item_ids.find(item_ids)[items]
        found = (rows >= 0) & (columns >= 0)
        if found.any():
            found[found] = self._log.matrix[rows[found], columns[found]] != 0
        return np.asarray(found)

    def before(self, start: float) -> Values:
        """Return shape (users + 1, measures): activity before a time. The last row is of nobody."""
        matrix = self._log.matrix
        is_early = (
            times_of(self._log) < start if has_times(self._log) else np.ones(matrix.nnz, bool)
        )
        items = np.add.reduceat(is_early, matrix.indptr[:-1], dtype=np.float64)
        measures = [items, np.sqrt(items)]
        if is_early.all():  # a pair's value sums all its rows, so otherwise it may hold the test's
            total = np.abs(matrix.sum(axis=1, dtype=np.float64))
            measures.append(total / (total.mean() or 1))
        return np.pad(np.column_stack(measures), ((0, 1), (0, 0)))
