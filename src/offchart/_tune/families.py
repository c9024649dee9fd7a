"""Each family of fixes, served as it will be in production: to users that it was not fitted on."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import floor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._engine.blocks import map_threads
from offchart._fixes.chance import (
    Chance,
    LearntChance,
    chance_prices,
    full_bonus,
    less_prices,
    most_likely_first,
)
from offchart._fixes.chance_model import chance_model, chances_of
from offchart._fixes.chance_weights import USUAL_WEIGHTS, examples_of, learn_weights
from offchart._fixes.payers import EvensOut, first_payers
from offchart._fixes.prices import Prices, live_bonus, score_worth
from offchart._fixes.protocol import Fix, Reranker, Rule, Top, Weights, fit, ships
from offchart._fixes.spec import turned
from offchart._ranking.allocation import meet_quotas
from offchart._ranking.live import serve_live
from offchart._ranking.quotas import Quotas
from offchart._tune.pool import DEPTH, Bench, Pool, stacked

Lists = NDArray[np.int32]

_WEIGHT_FOLDS = 5


class Family(ABC):
    """One form of a fix, at any strength.

    Attributes:
        fix: The fix at no strength.
        live: Whether it counts exposure as it serves.
        rescores: Whether each call scores the users again, so that one call for many knobs pays.
    """

    live = rescores = False

    def __init__(self, name: str, fix: Fix, pool: Pool, quotas: Quotas | None) -> None:
        self.name, self.fix, self._pool, self._quotas = name, fix, pool, quotas

    @abstractmethod
    def on_unseen(self, knobs: Sequence[float]) -> Iterator[Lists]:
        """Yield the pool's lists at each knob, each user's from a fit that they had no part in."""

    @abstractmethod
    def on_seen(self, knobs: Sequence[float]) -> Iterator[Lists]:
        """Yield the pool's lists at each knob from a fit on all of it, as in `recommend`."""


class Batch(Family):
    """A fix that has no policy. A batch job fits it on the very users whom it serves."""

    def on_seen(self, knobs: Sequence[float]) -> Iterator[Lists]:
        for some in self._groups(knobs):
            rules = [self._rule(knob, self._pool) for knob in some]
            yield from map(self._lists, self._pool.ranked(rules, self._width))

    def on_unseen(self, knobs: Sequence[float]) -> Iterator[Lists]:
        return self.on_seen(knobs)

    def _groups(self, knobs: Sequence[float]) -> list[Sequence[float]]:
        """Quotas need every candidate of every user, so then one knob goes at a time."""
        return [[knob] for knob in knobs] if self._quotas else [knobs]

    @property
    def _width(self) -> int:
        return self._pool.top.items.shape[1] if self._quotas else self._pool.n

    def _rule(self, knob: float, pool: Pool) -> Rule:
        return fit(turned(self.fix, knob), pool)

    def _lists(self, top: Top) -> Lists:
        return meet_quotas(top, self._quotas, self._pool.n).items if self._quotas else top.items


class Frozen(Batch):
    """A fix that ships as a table. Each half of the users is served the other half's table."""

    rescores = True

    def on_unseen(self, knobs: Sequence[float]) -> Iterator[Lists]:
        for some in self._groups(knobs):
            halves = [
                pool.ranked([self._table(knob, 1 - half) for knob in some], self._width)
                for half, pool in enumerate(self._halves)
            ]
            yield from (self._lists(stacked(both)) for both in zip(*halves, strict=True))

    @cached_property
    def _halves(self) -> list[Pool]:
        return self._pool.halves()

    @cached_property
    def _unlisted(self) -> list[NDArray[np.bool_]]:
        """For each half, the items that an export of those users alone would lack."""
        items = len(self._pool.item_ids)
        if not self._pool.ranker.scorer.export:
            return [np.zeros(items, bool)] * 2
        listed = (half.top.items[half.top.items >= 0] for half in self._halves)
        return [np.bincount(each, minlength=items) == 0 for each in listed]

    def _table(self, knob: float, half: int) -> Rule:
        """Return one half's rule. As in a policy, an item that it lacks gets the median value."""
        rule: Any = self._rule(knob, self._halves[half])
        column, unlisted = (
            "weights" if isinstance(rule, Weights) else "prices",
            self._unlisted[half],
        )
        if not hasattr(rule, column) or unlisted.all():
            return rule  # type: ignore[no-any-return]
        values = getattr(rule, column)
        values = np.where(unlisted, np.median(values[~unlisted]), values)
        return replace(rule, **{column: values})  # type: ignore[no-any-return]


class Settled(Frozen):
    """A fix whose prices take long to settle. They are fitted at tenths, and blended between."""

    rescores = False

    @cached_property
    def _at_tenths(self) -> dict[tuple[int, int], Any]:
        return {}

    def _table(self, knob: float, half: int) -> Rule:
        below = floor(knob * 10 + 1e-9)
        share = knob * 10 - below
        if share < 1e-9 or below == 0:
            return self._at_tenth(below, half) if share < 1e-9 else super()._table(knob, half)
        low, high = self._at_tenth(below, half), self._at_tenth(below + 1, half)
        blended: Rule = replace(high, prices=low.prices + share * (high.prices - low.prices))
        return blended

    def _at_tenth(self, tenth: int, half: int) -> Any:
        if (tenth, half) not in self._at_tenths:
            self._at_tenths[tenth, half] = super()._table(tenth / 10, half)
        return self._at_tenths[tenth, half]


class Chances:
    """The chance of a hit for every candidate of a pool, learnt from its test users.

    Attributes:
        fix: The fix with the weights that all test users gave.
        seen: The pool, sorted by the chances that those weights give.
        unseen: The same, where no user's own test items or scores went into their chances.
    """

    def __init__(self, fix: Chance, bench: Bench, folds: NDArray[np.intp], seed: int) -> None:
        pool, scored = bench.pool, bench.places >= 0
        fold = np.full(len(pool.rows), -1)
        fold[bench.places[scored]] = folds[scored] % _WEIGHT_FOLDS
        model = chance_model(pool.top, pool.listeners, USUAL_WEIGHTS)
        examples = examples_of(model, pool.top, bench.hits(), fold >= 0, seed=seed)
        # On the engine's threads BLAS keeps to one core each, and gives the same digits anywhere.
        (weights,) = map_threads(learn_weights, [examples])

        def learnt_without(each: int) -> tuple[float, ...]:
            return learn_weights(examples.only(fold[examples.users] != each), start=weights)

        chances = np.empty_like(pool.top.scores)
        for each in np.unique(fold).tolist():
            # One fold at a time, since each takes several copies of the examples.
            (others,) = map_threads(learnt_without, [each])
            own = pool.candidates(max(DEPTH, pool.n), np.flatnonzero(fold == each))
            chances[fold == each] = chances_of(
                replace(model, weights=others), own, as_new=True
            ).scores
        self.fix = LearntChance(0.0, by=fix.by, items=fix.items, weights=weights)
        self.unseen = pool.with_scores(most_likely_first(Top(pool.top.items, chances)))
        learnt = chances_of(replace(model, weights=weights), pool.top)
        self.seen = pool.with_scores(most_likely_first(learnt))


class FrozenChance(Settled):
    """The chance fix, on chances that are worked out once for all of its settings."""

    def __init__(self, name: str, chances: Chances, quotas: Quotas | None) -> None:
        super().__init__(name, chances.fix, chances.seen, quotas)
        self._chances = chances

    @cached_property
    def _halves(self) -> list[Pool]:
        return self._chances.unseen.halves()

    def _rule(self, knob: float, pool: Pool) -> Rule:
        fix = replace(self._chances.fix, strength=knob)
        return _LessPrices(DEPTH, chance_prices(fix, pool, pool.top))


@dataclass
class _LessPrices(Reranker):
    depth: int
    prices: NDArray[np.float64]

    def rerank(self, rows: NDArray[np.intp], candidates: Top, n: int) -> Top:
        return less_prices(candidates, self.prices, n)


class Live(Family):
    """A fix that counts exposure as it serves. The users arrive in the order of the pool."""

    live = True

    def __init__(
        self, name: str, fix: EvensOut, pool: Pool, quotas: Quotas | None, chances: Chances | None
    ) -> None:
        super().__init__(name, chances.fix if chances else fix, pool, quotas)
        self._payers, self._by_chance = first_payers(pool, fix.by, fix.items), chances is not None
        if chances:
            self._seen, self._unseen = chances.seen.top, chances.unseen.top
        else:
            # The unit of the scores is one mean over all users, which no single user moves.
            self._seen = self._unseen = Top(pool.top.items, score_worth(pool.top).of(*pool.top))

    def on_unseen(self, knobs: Sequence[float]) -> Iterator[Lists]:
        return (self._serve(self._unseen, knob) for knob in knobs)

    def on_seen(self, knobs: Sequence[float]) -> Iterator[Lists]:
        return (self._serve(self._seen, knob) for knob in knobs)

    def _serve(self, worth: Top, knob: float) -> Lists:
        n, payers = self._pool.n, self._payers
        strength = full_bonus(knob, self._seen, n) if self._by_chance else live_bonus(knob)
        catalogue = len(self._pool.item_ids if payers is None else np.unique(payers))
        return serve_live(
            worth, n, strength=strength, catalogue=catalogue, payers=payers, quotas=self._quotas
        ).items


def line_up(
    fixes: dict[str, Fix], bench: Bench, quotas: Quotas | None, folds: NDArray[np.intp], seed: int
) -> list[Family]:
    """Return how each fix is served frozen or in a batch, and how it is served live.

    Where no fix has a live form, prices stand in, so that every policy can be served live.
    """
    pool, families = bench.pool, list[Family]()
    for name, fix in fixes.items():
        chances = Chances(fix, bench, folds, seed) if isinstance(fix, Chance) else None
        if chances:
            families.append(FrozenChance(name, chances, quotas))
        else:
            kind = Settled if isinstance(fix, EvensOut) else Frozen if ships(fix) else Batch
            families.append(kind(name, fix, pool, quotas))
        if isinstance(fix, EvensOut):
            families.append(Live(name, fix, pool, quotas, chances))
    if any(map(ships, fixes.values())) and not any(each.live for each in families):
        families.append(Live("prices", Prices(0.0), pool, quotas, None))
    return families
