"""The one kind of scorer that the rest of the product sees.

It says what it can do, so that no caller asks for a scorer's class.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError
from offchart._base.reading import Source
from offchart._data.ids import Ids
from offchart._data.inputs.export import Export
from offchart._data.neighbors import Neighbors
from offchart._models.product import SparseProduct
from offchart._models.protocol import Block, Scorer, checked_scores, ids_of


class Neighborhoods(NamedTuple):
    """What a kNN model was made from. `graph` is the standard one, even in an inverted model."""

    graph: Neighbors
    of: Literal["items", "users"]
    inverted: bool
    product: SparseProduct


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    """A recommender's ids and scores. Each of the last four fields is None unless it applies.

    Attributes:
        name: What results call it: its SPEC, or the name of its export.
        scores: Returns the scores of some users, seen items included.
        export: Its lists, if it scores only exported pairs.
        product: Its two sparse factors, if one kernel can multiply them and select.
        first_items: Returns only the best few scores of each user, given their rows and how many.
        knn: Its neighbourhoods, which can explain a list.
    """

    name: str
    user_ids: Ids
    item_ids: Ids
    scores: Callable[[NDArray[np.intp]], Block]
    notes: tuple[str, ...] = ()
    export: Export | None = None
    product: SparseProduct | None = None
    first_items: Callable[[NDArray[np.intp], NDArray[np.int64]], csr_array] | None = None
    knn: Neighborhoods | None = None

    def __repr__(self) -> str:
        users, items = len(self.user_ids), len(self.item_ids)
        return f"Scorer({self.name!r}, {users:,} users, {items:,} items)"

    @property
    def paths(self) -> list[Path]:
        """What a worker must be able to open to score users."""
        return [self.export.folder] if self.export and self.export.folder else []


def exported(export: Export, name: str | None = None) -> FittedModel:
    """Return the scorer of an export."""
    ids = export.user_ids, export.item_ids
    return FittedModel(name or export.name, *ids, export.scores, export.notes, export=export)


def as_fitted(scorer: Scorer) -> FittedModel:
    """Return a built-in model as it is, and the user's own with checks on what it hands over."""
    if isinstance(scorer, FittedModel):
        return scorer
    if not isinstance(scorer, Scorer):
        raise not_a_recommender(scorer)
    users, items = ids_of(scorer.user_ids, "user_ids"), ids_of(scorer.item_ids, "item_ids")
    scores = partial(checked_scores, scorer, items=len(items))
    notes = tuple(getattr(scorer, "notes", ()))
    return FittedModel(type(scorer).__name__.lower(), users, items, scores, notes)


def not_a_recommender(model: object) -> InputError:
    """Return the message for another library's model, a function or a bare matrix of scores."""
    return InputError(
        f"This {type(model).__name__} is no recommender that offchart can use: it does not say "
        "which ids its scores are for. For a model with factors, such as implicit's, give "
        "oc.factors(user_ids, item_ids, user_factors, item_factors). Wrap any other model, "
        "function or matrix in an object with user_ids, item_ids and scores(rows), which is the "
        "oc.Scorer protocol. An export of its lists works too, as a path or a data frame."
    )


def input_sources(**models: object) -> dict[str, Source]:
    """Return the file behind each of the models that is an export, by its role in provenance."""
    fitted = {role: each for role, each in models.items() if isinstance(each, FittedModel)}
    return {role: each.export.source for role, each in fitted.items() if each.export}
