"""Judge a period by what its users went on to pick, and learn from that."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.notes import text_of, warning
from offchart._base.words import percent
from offchart._data.ids import Ids
from offchart._data.inputs.dated import DatedLog
from offchart._data.inputs.timestamps import spell_date
from offchart._data.interactions import Interactions, hits_only
from offchart._evaluate.intervals.bootstrap import relative_interval
from offchart._evaluate.judge import Judge
from offchart._evaluate.metrics import METRICS
from offchart._evaluate.outcome import Outcome, evaluate_lists
from offchart._fixes.candidates import Candidates, Values
from offchart._fixes.chance_fitting import Examples, examples_of, learn_weights
from offchart._fixes.protocol import Feedback
from offchart._run.choosing import LONGEST_MEMORY, latest
from offchart._run.lift import Exposure, counted_with, exposure_of, lift_of
from offchart._run.result import BeforeAfter, LedgerEntry, Lift
from offchart._run.settings import RunSettings
from offchart._run.shown import ShownLog
from offchart._run.state import (
    CONTROL,
    LAUNCHED,
    PLAIN,
    RULED,
    TREATED,
    WRITTEN,
    JudgedArrays,
    JudgedPeriod,
    OpenPeriod,
    State,
    user_keys,
)
from offchart._tune.segments import segments_of

# The chance model that a job starts with, and that its own fit is pulled toward. They are fitted
# on two real logs by `python -m benchmarks.months --weights --users 8000`.
FIRST_WEIGHTS = {
    "1": -4.674, "rank": -0.138, "behind": 0.046, "score": 0.279, "listeners": 0.079,
    "total": -0.498, "surprise": 0.155, "gap": 0.233, "best": -0.358, "mainstream": 0.041,
    "rank*rank": -0.026, "rank*score": -0.003, "rank*listeners": -0.045, "rank*surprise": -0.075,
    "behind*listeners": -0.008, "score*score": -0.077, "score*listeners": -0.053,
    "score*total": -0.146, "score*gap": 0.023, "score*mainstream": -0.026,
    "listeners*listeners": 0.048, "listeners*surprise": 0.044, "listeners*gap": -0.09,
    "listeners*best": 0.101, "listeners*mainstream": -0.013, "total*total": -0.066,
    "total*mainstream": 0.063, "surprise*surprise": 0.028, "mainstream*mainstream": -0.006,
    "rising": 0.796, "lasting": 0.097, "age": 0.02, "rising*rising": 0.171,
    "rising*listeners": -0.164, "rising*rank": 0.022,
}  # fmt: skip

# Each is a number of periods, which grows until it holds that many users with a hit.
_TO_LEARN_FROM, _TO_KEEP = (6, 1500), (12, 1500)
_MOST_EXPOSURES = 2 * LONGEST_MEMORY
# Examples come from every user with a hit, and from so many others who came back.
_USERS_WITHOUT_HITS = 2000
_MOST_HITS, _MISSES_PER_HIT, _FEWEST_MISSES, _MOST_MISSES = 8000, 30, 2000, 20_000
_LEAST_FOLLOWED = 0.5


def close_period(
    state: State, settings: RunSettings, log: DatedLog, end: float, shown: ShownLog | None
) -> State:
    """Return the state with its open period judged, and the chance model fitted again."""
    assert state.open
    found = _Judging(state.open, state.salt, settings, log, end, shown)
    exposures = (*state.exposures, *found.exposures())[-_MOST_EXPOSURES:]
    lift, entry = lift_of(exposures, 0.975), state.ledger[-1]
    period = found.period(was_serving=entry.status == "serving")
    kept = latest([*state.judged, period], *_TO_KEEP)
    teaching = latest([x for x in kept if x.basis.number == period.basis.number], *_TO_LEARN_FROM)
    older = len(kept) - len(teaching)
    return state.changed(
        ledger=(*state.ledger[:-1], _with_cost(entry, period, found.returned, lift, settings.seed)),
        judged=(*map(_without_examples, kept[:older]), *teaching),
        open=None,
        exposures=exposures,
        weights=_learnt(teaching, lift.estimate) or state.weights,
        launches=state.open.launches,
        notes=tuple(found.notes),
    )


def picks_of(log: DatedLog, start: float, end: float, past: Interactions) -> Interactions | None:
    """Return the pairs of a period that count as hits, if there are any."""
    rows = log.between(start, end)
    try:
        return rows and hits_only(rows, past)
    except InputError:  # Every rating in it is poor.
        return None


class _Judging:
    """One period's lists against its picks. A row is a place among the users who were followed.

    Attributes:
        returned: How many of them count, and have a row in the period.
    """

    def __init__(
        self,
        period: OpenPeriod,
        salt: str,
        settings: RunSettings,
        log: DatedLog,
        end: float,
        shown: ShownLog | None,
    ) -> None:
        self._open, self._arrays, self._settings, self._end = period, period.arrays, settings, end
        self._salt, self._item_ids, self.notes = salt, period.item_ids, list[str]()
        self._dates = f"from {spell_date(period.start)} to {spell_date(end)}"
        past = log.between(end=period.start) or settings.data.log
        picks = picks_of(log, period.start, end, past)
        rows = self._rows_of(picks.user_ids) if picks else np.empty(0, np.intp)
        self._rows, self._judge = rows[rows >= 0], None
        self._pairs, self._counts = self._shown_pairs(shown)
        self.returned = int(self._counts[self._rows].sum())
        if picks and len(self._rows):
            self._judge = Judge(past, picks, n=self._arrays.lists.shape[2]).only(rows >= 0)
            self._positions = self._judge.positions_of(self._item_ids)
            self.notes += [text_of(note) for note in picks.notes if note not in past.notes]
        else:
            text = f"No user who got a list has a pick {self._dates}, so nothing was learnt."
            self.notes.append(warning(f"{text} Is the log up to date?", log.read.source.name))

    def period(self, *, was_serving: bool) -> JudgedPeriod:
        """Return what is kept of the period."""
        arrays, judge, settings = self._arrays, self._judge, self._settings
        values = np.zeros((len(self._rows), len(arrays.lists), 2), np.float32)
        segments = segments_of(judge, settings.data.users, settings.segment) if judge else []
        for at, lists in enumerate(arrays.lists if judge else ()):
            values[:, at] = self._values(lists[self._rows])
        if cap := settings.budget.cap_on(values[:, PLAIN].sum(axis=1).astype(np.float64)):
            values *= cap / np.maximum(values.sum(axis=2, keepdims=True), cap)
        kept = values.any(axis=(1, 2)) & self._counts[self._rows]
        members = np.array([x.users for x in segments], bool).reshape(len(segments), len(kept)).T
        names, examples = self._examples()
        users, in_fix = arrays.users[self._rows[kept]], arrays.in_fix[self._rows[kept]]
        return JudgedPeriod(
            start=self._open.start,
            end=self._end,
            basis=self._open.basis,
            arms=self._open.arms,
            families=self._open.families,
            was_serving=was_serving,
            arm_sizes=np.bincount(arrays.in_fix, minlength=2).tolist(),
            segments=[(each.by, each.name) for each in segments],
            term_names=names,
            arrays=JudgedArrays(users, in_fix, values[kept], members[kept], *examples),
        )

    def exposures(self) -> list[Exposure]:
        """Count the items that only the plain list has, and those that only the fixed one has."""
        lists, in_fix, found = self._arrays.lists, self._arrays.in_fix, []
        rows = np.arange(len(in_fix))[:, None]
        for own, other, in_arm in (CONTROL, TREATED, ~in_fix), (TREATED, CONTROL, in_fix):
            alone = ~np.isin(self._keys(rows, lists[own]), self._keys(rows, lists[other]))
            shown = self._was_shown(rows, lists[own])
            # Where something else than the lot decided what was shown, it was no experiment.
            slots = alone & (lists[own] >= 0) & (shown == in_arm[:, None]) & self._counts[:, None]
            found.append(exposure_of(slots, self._hits(lists[own]), shown))
        return found if any(each[1] and each[3] for each in found) else []

    def _rows_of(self, user_ids: Ids) -> NDArray[np.intp]:
        keys, own = (
            user_keys(self._salt, user_ids, self._settings.data.log.user_ids),
            self._arrays.users,
        )
        order = np.argsort(own)
        rows = order[own[order].searchsorted(keys).clip(max=len(own) - 1)]
        return np.where(own[rows] == keys, rows, -1)

    def _keys(self, rows: NDArray[Any], items: NDArray[Any]) -> NDArray[np.int64]:
        return np.asarray(rows.astype(np.int64) * (len(self._item_ids) + 1) + items + 1)

    def _shown_pairs(self, shown: ShownLog | None) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Return the sorted keys of what was shown, and which users saw any list."""
        written = self._arrays.lists[WRITTEN]
        own = self._keys(np.arange(len(written))[:, None], written)
        if shown is None:
            return np.sort(own[written >= 0]), (written >= 0).any(axis=1)
        some = shown.between(self._open.start, self._end)
        rows = self._rows_of(some.user_ids)[some.users]
        items = self._item_ids.find(some.item_ids)[some.items]
        known = (rows >= 0) & (items >= 0)
        pairs = np.unique(self._keys(rows[known], items[known]))
        if not len(pairs) and len(self._rows):
            raise InputError(
                f"{shown.source.name} has no row {self._dates} with a user and an item of the last "
                f"run's export. Give that period's log, or leave out {option('served')}."
            )
        if len(pairs) and (followed := np.isin(pairs, own).mean()) < _LEAST_FOLLOWED:
            text = (
                f"only {percent(followed, 0)} of what was shown {self._dates} is on the lists that "
                "were written. The ledger has the cost of those lists."
            )
            self.notes.append(warning(text, shown.source.name))
        return pairs, np.bincount(rows[known], minlength=len(written)) > 0

    def _was_shown(self, rows: NDArray[Any], items: NDArray[Any]) -> NDArray[np.bool_]:
        keys = self._keys(rows, items)
        return np.asarray(np.append(self._pairs, -1)[self._pairs.searchsorted(keys)] == keys)

    def _outcome(self, lists: NDArray[Any]) -> Outcome:
        """Return the outcome of the judged users' lists, of any length."""
        judge = copy(self._judge)
        assert judge
        judge.n = lists.shape[1]
        return evaluate_lists(judge, self._positions, lists)

    def _hits(self, lists: NDArray[Any]) -> NDArray[np.bool_]:
        hits = np.zeros(lists.shape, bool)
        if self._judge:
            found = self._outcome(lists[self._rows])
            hits[self._rows[found.hit_users], found.hit_ranks] = True
        return hits

    def _values(self, lists: NDArray[Any]) -> Values:
        """Return each judged user's metric from the items that were shown, and from the others."""
        found, metric = self._outcome(lists), str(self._open.basis.settings["metric"])
        formula = METRICS[metric].per_user
        assert formula
        shown = self._was_shown(
            self._rows[found.hit_users], lists[found.hit_users, found.hit_ranks]
        )
        names = "hit_users", "hit_ranks", "hit_entries"
        parts = ({x: getattr(found, x)[some] for x in names} for some in (shown, ~shown))
        return np.column_stack([formula(replace(found, **each)) for each in parts])

    def _examples(self) -> tuple[Sequence[str], list[Any]]:
        """Return the names of the terms, and the last five of `JudgedArrays`."""
        arrays, model, seed = self._arrays, self._open.chance, self._settings.seed
        model = model.with_table(dict(zip(model.defaults(), arrays.facts, strict=True)))
        hits = self._hits(arrays.items)
        is_idle = hits.sum(axis=1) == 0
        # Counting users who stayed away would teach it to hand the tail to those who see nothing.
        idle = np.intersect1d(np.flatnonzero(is_idle), self._rows)
        rows = np.union1d(np.flatnonzero(~is_idle), idle[:_USERS_WITHOUT_HITS])
        rows = rows if len(rows) else np.zeros(1, np.intp)  # With no hit, none is kept.
        tries = np.where(is_idle[rows], max(len(idle) / _USERS_WITHOUT_HITS, 1), 1)
        items = arrays.items[rows].astype(np.int32)
        candidates = Candidates(items, arrays.steps[rows].astype(np.float64))
        feedback = Feedback(hits[rows], tries, model.days or 0, seed + int(abs(self._end)))
        found = examples_of(model, candidates, feedback, as_new=False)
        picked, count = found.hits > 0, int(found.hits.sum())
        misses = np.clip(_MISSES_PER_HIT * count, _FEWEST_MISSES, _MOST_MISSES) if count else 0
        rates = np.clip([misses / max((~picked).sum(), 1), _MOST_HITS / max(count, 1)], 1e-9, 1)
        kept = np.random.default_rng([seed, count]).random(len(picked)) < rates[picked.astype(int)]
        unshown = ~self._was_shown(rows[found.places[0]], items[found.places])
        return found.names, [
            found.terms[:, kept].astype(np.float16),
            picked[kept],
            found.tries[kept].astype(np.float32),
            (found.offsets[kept] + np.log(rates[1] / rates[0])).astype(np.float32),
            unshown[kept],
        ]


def _with_cost(
    entry: LedgerEntry, period: JudgedPeriod, returned: int, lift: Lift, seed: int
) -> LedgerEntry:
    values = counted_with(period, lift.estimate)
    before, after = values[:, PLAIN], values[:, WRITTEN]
    found: dict[str, Any] = {"until": spell_date(period.end)[:10], "returned": returned}
    if returned:
        means = (float(each.sum()) / returned for each in (before, after))
        found["accuracy"] = BeforeAfter(before=next(means), after=next(means))
    if change := relative_interval(before, after, seed=seed):
        ends = (counted_with(period, each).sum(axis=0) for each in (lift.low, lift.high))
        moves = [0, *(float(each[WRITTEN] / each[PLAIN] - 1) - change.difference for each in ends)]
        found |= {
            "change": change.difference,
            "low": max(change.low + min(moves), -1),
            "high": change.high + max(moves),
            "lift_error": (max(moves) - min(moves)) / 2,
        }
        for key, at in ("rules_change", RULED), ("launch_change", LAUNCHED):
            if (values[:, at] != before).any():
                found[key] = float(values[:, at].sum() / before.sum() - 1)
    return entry.model_copy(update=found)


def _without_examples(period: JudgedPeriod) -> JudgedPeriod:
    names = "terms", "hits", "tries", "offsets", "unshown"
    empty = {name: getattr(period.arrays, name)[..., :0].copy() for name in names}
    return period.model_copy(update={"arrays": period.arrays._replace(**empty)})


def examples_in(periods: Sequence[JudgedPeriod], lift: float) -> Examples:
    """Return the examples of some periods, as they would be if every candidate had been shown."""
    names = periods[-1].term_names
    parts = [each.arrays[-5:] for each in periods if each.term_names == names]
    terms, hits, tries, offsets, unshown = (np.hstack(each) for each in zip(*parts, strict=True))
    offsets = offsets - unshown * np.log(lift)
    return Examples(names, terms.astype(np.float32), hits * 1.0, tries.astype(float), offsets, ())


def _learnt(periods: Sequence[JudgedPeriod], lift: float) -> dict[str, float] | None:
    examples = examples_in(periods, lift)
    return learn_weights(examples, FIRST_WEIGHTS) if examples.hits.any() else None
