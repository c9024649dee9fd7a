"""The scorer of an export: the lists of a recommender that runs elsewhere."""

from collections.abc import Callable
from functools import partial
from operator import getitem

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._data.inputs.export import Export
from offchart._data.sparse import entry_places, entry_rows
from offchart._data.stored_lists import StoredLists
from offchart._models.fitted import ExportedLists, FittedModel

Reader = Callable[[NDArray[np.intp]], csr_array]


def exported(export: Export, name: str | None = None) -> FittedModel:
    """Return the scorer of an export, whose scores never rise along a list."""
    own, file = partial(getitem, export.lists), export.source.name
    scores: Reader = own
    assumed, own_scores = None, None
    notes = export.notes
    if not export.has_scores:
        scores = partial(_scored_by_rank, own)
        assumed = f"{file} has no scores, so a fix assumes 1 / log2(rank + 1). Real ones do better."
    elif export.has_rising_scores:
        scores, own_scores = partial(_with_sorted_scores, own), own
        assumed = (
            f"In {file} some scores rise as the rank falls. The ranks win: each user's scores were "
            "sorted to follow them."
        )
        notes = *notes, assumed
    lists = ExportedLists(
        export.source,
        depth=int(np.median(export.sizes)),
        longest=int(export.sizes.max()),
        assumed=assumed,
        own_scores=own_scores,
        rival=None if export.rival is None else exported(export.rival, name),
        folder=export.lists.scratch.path if isinstance(export.lists, StoredLists) else None,
    )
    ids = export.user_ids, export.item_ids
    return FittedModel(name or export.name, *ids, scores, notes, export=lists)


def _scored_by_rank(read: Reader, rows: NDArray[np.intp]) -> csr_array:
    block = read(rows)
    block.data = 1 / np.log2(entry_places(block.indptr) + 2.0)
    return block


def _with_sorted_scores(read: Reader, rows: NDArray[np.intp]) -> csr_array:
    block = read(rows)
    block.data = block.data[np.lexsort((-block.data, entry_rows(block.indptr)))]
    return block
