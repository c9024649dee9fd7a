"""Because you played X: the reason for each item of a kNN list."""

import numpy as np
from numpy.typing import NDArray

from offchart._engine.blocks import map_threads, spans
from offchart._kernels.reasons import item_reasons, user_reasons
from offchart._models.fitted import Neighborhoods

_USERS_PER_BLOCK = 2048


def reasons(
    model: Neighborhoods, users: NDArray[np.intp], lists: NDArray[np.int32]
) -> NDArray[np.int32]:
    """Return the user's own item that adds most to the score of each listed item, or -1.

    Args:
        lists: Shape (users, n), in the model's ids, with -1 for none.
    """
    explain = item_reasons if model.of == "items" else user_reasons
    items = len(model.product.item_ids)

    def of_block(rows: slice) -> NDArray[np.int32]:
        return explain(model.product.left, model.product.right, users[rows], lists[rows], items)

    blocks = map_threads(of_block, spans(len(users), _USERS_PER_BLOCK), label="Explaining")
    found = np.concatenate([lists[:0], *blocks])
    # The history of a user who fell back to the standard neighbourhoods is shifted by `items`.
    return np.where(found >= items, found - items, found)
