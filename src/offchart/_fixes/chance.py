"""Rank by the chance of a hit, plus a bonus that falls as an item is shown more.

    value = chance + bonus / (1 + the item's slots / an even share of all slots)

This is the Frank-Wolfe step for a concave welfare of exposure: Usunier, Do & Dohmatob (2022). Live
serving counts the slots as it goes. Frozen serving fixes them where they settle for the users who
were fitted on, and stores the part of the bonus that each item has used up as its price.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np

from offchart._base.notes import warning
from offchart._fixes.candidates import Candidates, Top, Values
from offchart._fixes.chance_model import MOST_USERS, ChanceModel, LinearSizes
from offchart._fixes.protocol import EvensOut, Evidence, Feedback, Fix, note_once
from offchart._fixes.rule import Charging, ItemColumns, LiveRule
from offchart._fixes.sql import Steps

# At strength 1, in chances of the items that would be listed without it.
_LARGEST_BONUS = 12.0


@dataclass(frozen=True)
class Chance(EvensOut):
    """Rank by the chance of a hit, plus a bonus for items that are seldom shown.

    `tune` learns the chance from your test data, and its policy keeps what it learnt. Used as a
    fix on its own, this has weights that suit most recommenders.

    Attributes:
        strength: From 0, no change, to 1.
        depth: The number of candidates for each user.
        by: A column of `items`, such as the artist or seller, whose exposure to even out instead.
        items: The table of items that `by` is in: a path or a data frame.
    """

    name: ClassVar[str] = "chance"
    risk_weight: ClassVar[int] = 14

    def fit(self, evidence: Evidence) -> "ChanceRule | None":
        from offchart._fixes.settling import Schedule, between_tenths, owners_of, settle

        if self.strength == 0:
            return None
        model = self._model(evidence)
        likeliest, unit = _likeliest(model, evidence)
        shares, scales = owners_of(self, evidence).shares, np.ones(len(likeliest.items))
        # Prices start at the whole bonus and come down slowly, so that no item is ever cheap enough
        # for a stampede. Rising from 0, they do not settle once the bonus is several chances.
        falling = Schedule(1.0, np.geomspace(0.06, 0.02, 30), 1.0)

        def settled(strength: float) -> Values:
            bonus = _bonus(strength, unit)

            def used_up(slots: Values) -> Values:
                return np.asarray(bonus * slots / (slots + max(slots.sum(), 1) / len(slots)))

            return settle(likeliest, scales, shares, used_up, falling, unit=bonus, n=evidence.n)

        prices = between_tenths(self, evidence, model.key, settled)[: len(evidence.item_ids)]
        default = float(np.median(prices[evidence.known]))
        facts = {name: column[:-1] for name, column in model.table.items()}
        rule = ChanceRule(depth=model.depth, chance=model, default=default)
        return rule.with_table({"price": prices, **facts})

    def fit_live(self, evidence: Evidence) -> LiveRule | None:
        from offchart._fixes.settling import live_rule

        if self.strength == 0:
            return None
        model = self._model(evidence)
        bonus = _bonus(self.strength, _likeliest(model, evidence)[1])
        return live_rule(self, evidence, model, bonus)

    def learn(self, evidence: Evidence, feedback: Feedback) -> Fix:
        from offchart._fixes.chance_fitting import examples_of, learn_weights, unweighted_model

        depth = max(self.depth, evidence.n)
        model = unweighted_model(evidence, depth, feedback.days)
        candidates = evidence.sample(depth, MOST_USERS)
        # A network's pages are the same tomorrow, and only their visitors are others.
        examples = examples_of(model, candidates, feedback, as_new=candidates.views is None)
        return self.with_learnt({"weights": learn_weights(examples), "days": model.days})

    def with_learnt(self, learnt: Mapping[str, object]) -> Fix:
        kept: dict[str, Any] = dict(learnt)
        return LearntChance(self.strength, depth=self.depth, by=self.by, items=self.items, **kept)

    def _model(self, evidence: Evidence) -> ChanceModel:
        from offchart._fixes.chance_fitting import USUAL_WEIGHTS, unweighted_model

        text = (
            "The chance of a hit was not learnt from test data, so its cost is not the one that "
            "tune measured at this strength. Use tune's policy for that."
        )
        note_once(evidence, warning(text))
        model = unweighted_model(evidence, max(self.depth, evidence.n), None)
        return model.with_weights(USUAL_WEIGHTS)


@dataclass(frozen=True)
class LearntChance(Chance):
    """The same with what was learnt from users' picks, which is no part of its SPEC.

    Attributes:
        days: The length of the period that the weights look ahead, where the log has times.
        linear: The sizes that the weights were learnt for, if they come from a policy of format 2.
    """

    weights: Mapping[str, float] = field(
        kw_only=True, repr=False, hash=False, metadata={"in_spec": False}
    )
    days: float | None = field(default=None, kw_only=True, metadata={"in_spec": False})
    linear: LinearSizes | None = field(default=None, kw_only=True, metadata={"in_spec": False})

    def _model(self, evidence: Evidence) -> ChanceModel:
        from offchart._fixes.chance_fitting import unweighted_model

        depth = max(self.depth, evidence.n)
        model = unweighted_model(evidence, depth, self.days, self.linear)
        return model.with_weights(self.weights)


class ChanceRule(Charging):
    """The chance of a hit, less a price for each item."""

    kind: Literal["chance"] = "chance"
    formula: str = "chance - price; policy.sql spells out the chance"
    chance: ChanceModel

    def defaults(self) -> dict[str, float]:
        return super().defaults() | self.chance.defaults()

    def with_table(self, columns: ItemColumns) -> Self:
        return super().with_table(columns).changed(chance=self.chance.with_table(columns))

    def values(self, candidates: Candidates) -> Values:
        return self.chance.values(candidates) - self.prices(candidates)

    def sql(self) -> Steps:
        *steps, last = self.chance.sql()
        return [*steps, {"adjusted": f"{last['adjusted']} - price"}]

    def for_scores(self, sample: Candidates) -> Self | None:
        chance = self.chance.for_scores(sample)
        return self.changed(chance=chance) if chance else None

    def learnt(self) -> Mapping[str, Any]:
        return self.chance.learnt()


def _likeliest(model: ChanceModel, evidence: Evidence) -> tuple[Top, float]:
    """Return the fitted users' candidates in order of chance, and the mean chance of a list."""

    def work_out() -> tuple[Top, float]:
        candidates = evidence.sample(model.depth or evidence.n, MOST_USERS)
        chances = np.where(candidates.items < 0, -1, model.values(candidates))
        order = np.argsort(-chances, axis=1, kind="stable")
        top = Top._make(np.take_along_axis(x, order, axis=1) for x in (candidates.items, chances))
        listed = top.items[:, : evidence.n] >= 0
        views = listed if candidates.views is None else listed * candidates.views[:, None]
        mean = (top.scores[:, : evidence.n] * views).sum() / views.sum() if views.any() else 1.0
        return top, float(mean)

    return evidence.remembered(("likeliest", model.key), work_out)


def _bonus(strength: float, unit: float) -> float:
    """Return the bonus of an item that has no slots."""
    return _LARGEST_BONUS * float(strength) ** 3 * unit
