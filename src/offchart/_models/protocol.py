"""The one protocol that users implement, and the checks on what they hand over."""

from collections import Counter
from collections.abc import Iterable
from numbers import Real
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from offchart._base.errors import InputError
from offchart._base.words import sample
from offchart._data.arguments import TableLike
from offchart._data.ids import Ids

Block: TypeAlias = NDArray[np.floating[Any]] | csr_array


@runtime_checkable
class Scorer(Protocol):
    """Any recommender: the ids of its users and items, and its scores for some of the users."""

    @property
    def user_ids(self) -> Iterable[object]:
        """The id of each row. Ids are compared as text."""

    @property
    def item_ids(self) -> Iterable[object]:
        """The id of each column."""

    def scores(self, rows: NDArray[np.intp]) -> object:
        """Return a dense or SciPy sparse block of shape (rows, items), higher being better.

        An item with no score is never recommended: absent from a sparse block, or NaN or minus
        infinity in a dense one. Several threads may call this at once.
        """


def ids_of(labels: Iterable[Any], name: str) -> Ids:
    """Return a scorer's ids as text, and refuse repeats."""
    if isinstance(labels, Ids):
        return labels
    given = labels if hasattr(labels, "dtype") else [*labels]
    ids = Ids(given, _number_type(given))
    if len(ids.positions) < len(ids):
        repeated = (label for label, times in Counter(ids).items() if times > 1)
        raise InputError(f"{name} repeats {sample(repeated)}. Give each id once.")
    return ids


def _number_type(labels: Any) -> Any:
    """Return the Arrow type of ids that are numbers, so that tables can give it back."""
    import pyarrow as pa

    if not isinstance(next(iter(labels), None), Real):
        return None
    kind = np.asarray(labels).dtype
    return pa.from_numpy_dtype(kind) if kind.kind in "iuf" else None


def checked_scores(scorer: Scorer, rows: NDArray[np.intp], items: int) -> Block:
    """Return a scorer's block as a C-ordered float array or a CSR array with distinct entries."""
    block: Any = scorer.scores(rows)
    if not issparse(block):
        block = np.ascontiguousarray(block)
    if block.shape != (len(rows), items) or block.dtype.kind not in "biuf":
        raise InputError(
            f"scores(rows) gave {block.dtype} of shape {block.shape} for {len(rows):,} rows. "
            f"It must give numbers of shape ({len(rows)}, {items}), a column for each of item_ids."
        )
    if block.dtype != np.float32:
        block = block.astype(np.float64, copy=False)
    if issparse(block):
        block = csr_array(block, copy=True)
        block.sum_duplicates()
    if np.fmax.reduce(block.data if issparse(block) else block, None, initial=0) == np.inf:
        raise InputError("scores(rows) gave an infinite score. Give a finite one.")
    return block


# A scorer, the SPEC of a built-in model, or an export as a path or a table.
ModelLike: TypeAlias = Scorer | TableLike
