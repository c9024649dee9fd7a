"""Scorers whose scores are a product of two sparse matrices with no negative entry."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._data.ids import Ids, inverse
from offchart._data.sparse import csr
from offchart._kernels.lines import lined, main_rows
from offchart._kernels.product_top import Product
from offchart._kernels.rows import Rows, vector_times


@dataclass(frozen=True, eq=False)
class SparseProduct:
    """Scores `left @ right`. Ranking multiplies and selects in one kernel."""

    user_ids: Ids
    item_ids: Ids
    left: Rows = field(repr=False)
    right: Rows = field(repr=False)

    def scores(self, rows: NDArray[np.intp]) -> csr_array:
        """Return the sparse scores of some users, seen items included."""
        left, right = self._factors
        return left[rows] @ right

    @cached_property
    def _factors(self) -> tuple[csr_array, csr_array]:
        middle = len(self.right.starts) - 1
        return _to_scipy(self.left, middle), _to_scipy(self.right, len(self.item_ids))

    @cached_property
    def _use(self) -> NDArray[np.float64]:
        """The weight of each row of `right`, summed over all users."""
        return vector_times(np.ones(len(self.user_ids)), self.left, len(self.right.starts) - 1)

    @cached_property
    def mass(self) -> NDArray[np.float64]:
        """Each item's scores, summed over all users."""
        return vector_times(self._use, self.right, len(self.item_ids))

    def by_mass(self, *, grouped: bool) -> Product:
        """Return the factors as the kernel takes them, with the items in order of falling mass.

        Args:
            grouped: Where `right` has weights, first group the items that share a main row. Scores
                then add up faster, but neighbouring items' masses differ, which slows a sweep.
        """
        order = np.argsort(-self.mass, kind="stable")
        if grouped and len(self.right.values):
            main = main_rows(self.right, self._use, len(order))[order]
            order = order[np.lexsort((main, -self._use[main]))]
        places = inverse(order)
        return Product(self.left, lined(self.right, places), places, self.item_ids.tie_rank[order])


def _to_scipy(rows: Rows, width: int) -> csr_array:
    values = rows.values if len(rows.values) else np.ones(len(rows.columns), np.float32)
    return csr(rows.starts, rows.columns.view(np.int32), values, width)
