"""The scorer of an export: the lists of a recommender that runs elsewhere."""

from functools import partial
from operator import getitem

import numpy as np
from numpy.typing import NDArray

from offchart._core.sparse import csr, entry_places, entry_rows
from offchart._inputs.export import Export
from offchart._scorers.fitted import ExportedLists, FittedModel


def exported(export: Export, name: str | None = None) -> FittedModel:
    """Return the scorer of an export, which scores only the exported pairs."""
    sizes, width = np.diff(export.starts), len(export.item_ids)
    scores, assumed = _falling_scores(export)
    matrix = csr(export.starts, export.items, scores, width)
    notes, own_scores = export.notes, None
    if export.scores is not None and assumed:
        notes, own_scores = (
            (*notes, assumed),
            csr(export.starts, export.items, export.scores, width),
        )
    rival = None if export.rival is None else exported(export.rival, name)
    depths = int(np.median(sizes)), int(sizes.max())
    lists = ExportedLists(export.source, matrix, *depths, assumed, own_scores, rival)
    ids = export.user_ids, export.item_ids
    return FittedModel(name or export.name, *ids, partial(getitem, matrix), notes, export=lists)


def _falling_scores(export: Export) -> tuple[NDArray[np.float64], str | None]:
    """Return scores that never rise along a list, and what was assumed to get them."""
    places, name = entry_places(export.starts), export.source.name
    if export.scores is None:
        note = f"{name} has no scores, so a fix assumes 1 / log2(rank + 1). Real ones do better."
        return 1 / np.log2(places + 2.0), note
    if not ((np.diff(export.scores) > 0) & (places[1:] > 0)).any():
        return export.scores, None
    note = (
        f"In {name} some scores rise as the rank falls. The ranks win: each user's scores were "
        "sorted to follow them."
    )
    return export.scores[np.lexsort((-export.scores, entry_rows(export.starts)))], note
