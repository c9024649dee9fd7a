"""One period's candidates: the lists that each setting gives them, and those that are written."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.notes import track
from offchart._data.ids import Ids
from offchart._data.inputs.groups import group_items
from offchart._data.interactions import Interactions
from offchart._evaluate.exposure import evenness
from offchart._evaluate.judge import Judge
from offchart._fixes.candidates import Top, Values
from offchart._fixes.chance import Chance
from offchart._fixes.chance_fitting import unweighted_model
from offchart._fixes.chance_model import MOST_USERS, ChanceModel, QuantileSizes
from offchart._fixes.protocol import EvensOut, Fix
from offchart._fixes.rule import LiveRule, Rule
from offchart._launch.result import Launch
from offchart._models.fitted import FittedModel
from offchart._ranking.allocation import meet_quotas, quota_depth
from offchart._ranking.live import serve_in_turn
from offchart._run.choosing import Pick
from offchart._run.result import BeforeAfter
from offchart._run.settings import RunSettings
from offchart._run.state import RUNGS, OpenArrays, lots_of, user_keys
from offchart._serve.fitting import frozen_rule, live_rule
from offchart._tune.evaluator import DEPTH, Lists, pool_of
from offchart._tune.tuner import fixes_for

Mask = NDArray[np.bool_]
# None leaves the lists plain.
AnyServing = Rule | LiveRule | None


class Exposed(NamedTuple):
    """How the plain lists and the written ones spread over the catalogue."""

    evenness: BeforeAfter
    covered_items: BeforeAfter
    group_evenness: BeforeAfter | None


class Batch:
    """Every user's candidates on one date, under the business rules and the launches.

    Attributes:
        lots: Shape (users,). What decides each one's arm.
        item_ids: The recommender's items, followed by those that are launched.
        slots: The launch slots, which no held-out user has.
    """

    def __init__(
        self,
        settings: RunSettings,
        log: Interactions,
        model: FittedModel,
        salt: str,
        at: float,
        launched: Sequence[Launch],
    ) -> None:
        self.settings, self.salt, rules = settings, salt, settings.rules
        launcher = settings.launcher and settings.launcher.on(at, launched)
        self.ranker = ranker = (launcher.held_back(rules) if launcher else rules).ranker(log, model)
        self.quotas, self.lots = rules.quotas_for(ranker), lots_of(salt, ranker.user_ids)
        open_rows = np.flatnonzero(self.lots >= settings.holdout)
        self.slots = launcher and launcher.choose(ranker, rules.quotas, open_rows, strict=False)
        self.item_ids: Ids = self.slots.item_ids if self.slots else ranker.item_ids
        catalogue = Judge(log, None, n=rules.n, allowed=rules.allowed).item_ids
        self._size, self._places = len(catalogue), np.append(catalogue.find(self.item_ids), -1)
        by, items = settings.by, settings.data.items
        self._grouping = None if by is None else group_items(items, by, catalogue)
        ranker.notes += [*(self.slots.notes if self.slots else ())]
        ranker.notes += self._grouping.notes if self._grouping else ()

    @cached_property
    def plain(self) -> Top:
        """The recommender's own lists."""
        return self.ranker.with_own_scores(self.ranker.top())

    def lists(self, rule: AnyServing, in_fix: Mask) -> Top:
        """Return every user's list, in `item_ids`. Those who are not `in_fix` get no fix."""
        ranker, slots = self.ranker, self.slots
        if isinstance(rule, LiveRule):
            top = serve_in_turn(rule, ranker, self.quotas, in_fix.astype(np.float64))
            return slots.place(top, live=True) if slots else top
        top = Top(self.plain.items.copy(), self.plain.scores.copy())
        arms = [(None, np.flatnonzero(~in_fix)), (rule, np.flatnonzero(in_fix))]
        arms = [(own, rows) for own, rows in arms if len(rows)]
        if self.quotas:
            return self._within_quotas(arms, top)
        if rule and in_fix.any():
            top.items[in_fix], top.scores[in_fix] = ranker.top(*arms[-1])
        return slots.place(top) if slots else top

    def _within_quotas(self, arms: Sequence[tuple[Rule | None, NDArray[np.intp]]], top: Top) -> Top:
        """Each arm meets the quotas by itself, so that neither pays for the other, where it can."""
        ranker, depth = self.ranker, quota_depth(self.ranker)
        deep = [(rows, ranker.deep_top(rule, depth, rows)) for rule, rows in arms]
        try:
            for rows, candidates in deep:
                top.items[rows], top.scores[rows] = self._meet(candidates, rows)
        except InputError:
            shape = len(top.items), max(each.items.shape[1] for _, each in deep)
            joined = Top(np.full(shape, -1, np.int32), np.zeros(shape))
            for rows, candidates in deep:
                own = rows, slice(candidates.items.shape[1])
                joined.items[own], joined.scores[own] = candidates
            return self._meet(joined, np.arange(shape[0]))
        return top

    def _meet(self, candidates: Top, rows: NDArray[np.intp]) -> Top:
        assert self.quotas
        if self.slots:
            return self.slots.place(candidates, rows)
        return meet_quotas(candidates, self.quotas, self.ranker.n)

    def aim(self, lists: Lists) -> float:
        """Return the evenness that a fix should raise: that of the items, or of their groups."""
        slots = self._slots_of(lists)
        return (self._of_groups(slots) if self._grouping else evenness(slots)) or 0.0

    def exposed(self, written: Top) -> Exposed:
        """Compare everyone's lists with their plain ones."""
        slots = self._slots_of(self.plain.items), self._slots_of(written.items)

        def both(measure: Any) -> BeforeAfter:
            return BeforeAfter(before=measure(slots[0]), after=measure(slots[1]))

        return Exposed(
            both(evenness),
            both(np.count_nonzero),
            both(self._of_groups) if self._grouping else None,
        )

    def _slots_of(self, lists: Lists) -> NDArray[np.intp]:
        return np.bincount(self._places[lists].ravel() + 1, minlength=self._size + 1)[1:]

    def _of_groups(self, slots: NDArray[np.intp]) -> float | None:
        assert self._grouping
        in_catalogue = self._grouping.totals(np.ones(len(slots))) > 0
        return evenness(self._grouping.totals(slots)[in_catalogue])


class Ladder:
    """Each family of fixes at every rung, for the users who will be followed.

    Fixes are fitted on the first users by a hash of the id, and the last are followed. Up to
    `MOST_USERS` those are everyone. Beyond, they are other users, as most who are served are.

    Attributes:
        fixes: Each family, at no strength.
        rungs: The lists of each family's rungs, before any launch.
    """

    def __init__(self, batch: Batch, weights: Mapping[str, float], days: float) -> None:
        self._batch, self._days, ranker = batch, days, batch.ranker
        order = np.argsort(ranker.user_ids.tie_rank)
        self._restricted = self._fitted_on = self._followed = pool_of(ranker, order[:MOST_USERS])
        if ranker.unrestricted is not ranker:
            self._fitted_on = pool_of(ranker.unrestricted, order[:MOST_USERS])
        if len(order) > MOST_USERS:
            self._followed = pool_of(ranker, order[-MOST_USERS:])
        self.fixes = self._families({"weights": weights, "days": days})
        self.unfixed = self._lists([None])[0]
        self.rungs = {
            name: self._lists([self.rule(Pick(name, x)) for x in track(RUNGS, label, len(RUNGS))])
            for name in self.fixes
            if (label := f"Trying {name}")
        }

    def fix(self, pick: Pick) -> Fix:
        """Return the setting of a pick."""
        return self.fixes[pick.family].with_knob(pick.strength)

    def rule(self, pick: Pick) -> AnyServing:
        """Return the very rule that serves a pick, and that its policy holds."""
        pools = self.fix(pick), self._fitted_on, self._restricted
        return (self._batch.settings.live and live_rule(*pools)) or frozen_rule(*pools)

    def aims(self) -> dict[str, Values]:
        """Return the evenness of each family's rungs."""
        return {x: np.array([*map(self._batch.aim, each)]) for x, each in self.rungs.items()}

    def kept(self, rule: AnyServing, in_fix: Mask, written: Top) -> tuple[ChanceModel, OpenArrays]:
        """Return what the next run needs to judge every rung, and to learn."""
        batch, pool, ranker = self._batch, self._followed, self._batch.ranker
        model = unweighted_model(self._fitted_on, max(DEPTH, ranker.n), self._days)
        assert isinstance(model.sizes, QuantileSizes)
        knots, (items, scores) = model.sizes.knots, pool.candidates.top
        in_steps = QuantileSizes(knots=np.arange(len(knots)) + 0.5, sizes=model.sizes.sizes)
        plain = pool.lists([None], None)[0]
        to_launch = [self.unfixed, plain, *(x for each in self.rungs.values() for x in each)]
        launched = [batch.slots.into(x, pool.rows) for x in to_launch] if batch.slots else to_launch
        lists = [plain, written.items[pool.rows], self.unfixed, *self._lists([rule]), *launched]
        narrow = np.min_scalar_type(-len(batch.item_ids) - 1)
        return model.changed(sizes=in_steps), OpenArrays(
            users=user_keys(batch.salt, pool.user_ids, ranker.train.user_ids),
            in_fix=in_fix[pool.rows],
            lists=np.array(lists, narrow),
            items=items.astype(narrow),
            steps=np.searchsorted(knots, scores, "right").astype(np.uint8),
            facts=np.array([model.table[name][:-1] for name in model.defaults()]),
            item_ids=np.frombuffer(json.dumps(list(batch.item_ids)).encode(), np.uint8),
        )

    def _families(self, learnt: Mapping[str, Any]) -> dict[str, Fix]:
        settings, fixes = self._batch.settings, {}
        for name, fix in fixes_for(self._fitted_on, settings.families).items():
            if isinstance(fix, EvensOut) and settings.by is not None:
                fix = replace(fix, by=settings.by, items=settings.data.items)
            if fix.ships:
                fixes[name] = fix.with_learnt(learnt) if isinstance(fix, Chance) else fix
        if not fixes:
            raise InputError(
                f"No fix of {option('families', '--family')} can be a policy. Give chance, prices "
                "or bayes."
            )
        return fixes

    def _lists(self, rules: Sequence[AnyServing]) -> list[Lists]:
        pool, quotas = self._followed, self._batch.quotas
        frozen = iter(pool.lists([x for x in rules if not isinstance(x, LiveRule)], quotas))
        return [
            pool.live_lists(x, quotas) if isinstance(x, LiveRule) else next(frozen) for x in rules
        ]
