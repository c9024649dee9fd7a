"""Rank by the chance of a hit, plus a bonus that falls as an item is shown more.

    value = chance + bonus / (1 + the item's slots / an even share of all slots)

This is the Frank-Wolfe step for a concave welfare of exposure: Usunier, Do & Dohmatob (2022). Live
serving counts the slots as it goes. Frozen serving fixes them where they settle for the users who
were fitted on, and stores the part of the bonus that each item has used up as its price.
"""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from offchart._fixes.candidates import note_once, winners
from offchart._fixes.chance_model import ChanceModel, chance_model, chances_of
from offchart._fixes.chance_weights import USUAL_WEIGHTS
from offchart._fixes.payers import EvensOut, payers_of
from offchart._fixes.protocol import Evidence, LiveRule, Reranker, Top
from offchart._fixes.settling import Schedule, settle
from offchart._kernels.heap import empty_heaps
from offchart._kernels.prices import top_of_priced

# To fit on, and to tune on. Each takes up to 25 kB, and time grows with their number.
MOST_USERS = 30_000
# At strength 1, in chances of the items that would be listed without it.
_LARGEST_BONUS = 12.0
# Prices start at the whole bonus and come down slowly, so that no item is ever cheap enough for a
# stampede. Rising from 0, they do not settle once the bonus is several times a chance.
_FALLING = Schedule(1.0, np.geomspace(0.06, 0.02, 30), 1.0)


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

    _name: ClassVar[str] = "chance"
    _risk_weight: ClassVar[int] = 14

    def _fit(self, evidence: Evidence) -> "ByChance | None":
        if self.strength == 0:
            return None
        model, chances = self._chances(evidence)
        prices = chance_prices(self, evidence, most_likely_first(chances))
        return ByChance(max(self.depth, evidence.n), model, prices)

    def _fit_live(self, evidence: Evidence) -> LiveRule | None:
        if self.strength == 0:
            return None
        model, chances = self._chances(evidence)
        bonus = full_bonus(self.strength, most_likely_first(chances), evidence.n)
        return LiveRule(model, bonus, max(self.depth, evidence.n), self._payers(evidence))

    def _chances(self, evidence: Evidence) -> tuple[ChanceModel, Top]:
        # In the order of a hash, so that the order of the users changes no digit.
        rows = np.argsort(evidence.user_ids.tie_rank)[:MOST_USERS]
        candidates = evidence.candidates(max(self.depth, evidence.n), rows)
        model = chance_model(candidates, evidence.listeners, self._weights(evidence))
        return model, chances_of(model, candidates)

    def _weights(self, evidence: Evidence) -> tuple[float, ...]:
        note_once(
            evidence,
            "The chance of a hit was not learnt from test data, so its cost is not the one that "
            "tune measured at this strength. Use tune's policy for that.",
        )
        return USUAL_WEIGHTS


@dataclass(frozen=True)
class LearntChance(Chance):
    """The same with weights that were learnt from test data. They are no part of its SPEC."""

    weights: tuple[float, ...] = field(
        default=USUAL_WEIGHTS, kw_only=True, repr=False, metadata={"in_spec": False}
    )

    def _weights(self, evidence: Evidence) -> tuple[float, ...]:
        return self.weights


@dataclass
class ByChance(Reranker):
    """Ranks by `chance - price`."""

    depth: int
    model: ChanceModel
    prices: NDArray[np.float64]

    def rerank(self, rows: NDArray[np.intp], candidates: Top, n: int) -> Top:
        chances = Top(candidates.items, self.model.of(*candidates))
        return less_prices(most_likely_first(chances), self.prices, n)


def most_likely_first(chances: Top) -> Top:
    """Sort each row by its chances. Pads stay last."""
    order = np.argsort(-chances.scores, axis=1, kind="stable")
    return Top._make(np.take_along_axis(each, order, axis=1) for each in chances)


def less_prices(likeliest: Top, prices: NDArray[np.float64], n: int) -> Top:
    """Return the best `n` by `chance - price`, of candidates that are sorted by chance."""
    users = len(likeliest.items)
    values, places = empty_heaps(users, n)
    top_of_priced(*likeliest, np.ones(users), prices, values, places)
    return winners(likeliest, places, values)


def full_bonus(strength: float, likeliest: Top, n: int) -> float:
    """Return the bonus of an item that has no slots, in proportion to the chances of a list."""
    listed = likeliest.scores[:, :n][likeliest.items[:, :n] >= 0]
    return _LARGEST_BONUS * float(strength) ** 3 * (float(listed.mean()) if len(listed) else 1.0)


def chance_prices(fix: Chance, evidence: Evidence, likeliest: Top) -> NDArray[np.float64]:
    """Return the part of the bonus that each item uses up, once its slots have settled."""
    shares, _ = payers_of(evidence, fix.by, fix.items)
    bonus = full_bonus(fix.strength, likeliest, evidence.n)

    def used_up(slots: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(bonus * slots / (slots + max(slots.sum(), 1) / len(slots)))

    scales = np.ones(len(likeliest.items))
    prices = settle(likeliest, scales, shares, used_up, _FALLING, unit=bonus, n=evidence.n)
    return prices[: len(evidence.item_ids)]
