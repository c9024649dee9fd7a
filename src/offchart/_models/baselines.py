"""The popular and random baselines."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import check_count
from offchart._base.spec import spell_spec
from offchart._data.ids import Ids
from offchart._data.interactions import Interactions, popularity
from offchart._data.sparse import csr, entry_places, row_pointers
from offchart._models.fitted import FittedModel


@dataclass(frozen=True, eq=False)
class Ordered(ABC):
    """A scorer that knows each user's order, so that a top-N list needs only its first items."""

    user_ids: Ids
    item_ids: Ids

    def scores(self, rows: NDArray[np.intp]) -> csr_array:
        """Return the scores of all items for some users."""
        return self.first(rows, np.full(len(rows), len(self.item_ids)))

    def first(self, rows: NDArray[np.intp], counts: NDArray[Any]) -> csr_array:
        """Return the scores of each user's best `counts` items."""
        counts = np.minimum(counts, len(self.item_ids))
        starts = row_pointers(counts)
        items, scores = self._at(np.repeat(rows, counts), entry_places(starts))
        return csr(starts, items, scores, len(self.item_ids))

    def fitted(self, name: str) -> FittedModel:
        """Return this scorer as the rest of the product sees it."""
        return FittedModel(name, self.user_ids, self.item_ids, self.scores, first_items=self.first)

    @abstractmethod
    def _at(self, users: NDArray[Any], places: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the item and the score at a place in a user's order."""


@dataclass(frozen=True, eq=False)
class Popular(Ordered):
    """Scores each item by its number of listeners."""

    _order: NDArray[np.int32] = field(repr=False)
    _listeners: NDArray[np.float64] = field(repr=False)

    def _at(self, users: NDArray[Any], places: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        return self._order[places], self._listeners[places]


@dataclass(frozen=True, eq=False)
class Random(Ordered):
    """Each user steps through one shuffled catalogue, from their own start by their own stride."""

    _shuffled: NDArray[np.int32] = field(repr=False)
    _starts: NDArray[np.int64] = field(repr=False)
    _strides: NDArray[np.int64] = field(repr=False)

    def _at(self, users: NDArray[Any], places: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        size = len(self._shuffled)
        steps = (self._starts[users] + self._strides[users] * places) % size
        return self._shuffled[steps], 1 - places / size


def popular(train: Interactions, /) -> FittedModel:
    """Return the most-popular baseline."""
    listeners = popularity(train).astype(np.float64)
    order = np.lexsort((train.item_ids.tie_rank, -listeners)).astype(np.int32)
    return Popular(train.user_ids, train.item_ids, order, listeners[order]).fitted("popular")


def random(train: Interactions, /, *, seed: int = 0) -> FittedModel:
    """Return the seeded random baseline."""
    check_count("seed", seed, least=0)
    users, items = train.matrix.shape
    generator = np.random.default_rng(seed)
    # A stride with no factor in common with the size visits every item once.
    strides = np.flatnonzero(np.gcd(np.arange(items), items) == 1)
    return Random(
        train.user_ids,
        train.item_ids,
        generator.permutation(items).astype(np.int32),
        generator.integers(items, size=users),
        generator.choice(strides, users),
    ).fitted(spell_spec("random", random, seed=seed))
