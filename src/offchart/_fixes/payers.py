"""Whose exposure a fix evens out: each item's own, or its artist's or seller's."""

import os
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array, hstack

from offchart._base.errors import check_count, check_fraction
from offchart._data.arguments import ColumnName, TableLike
from offchart._data.ids import Ids
from offchart._data.inputs.groups import group_items
from offchart._data.inputs.items import read_items
from offchart._data.interactions import popularity
from offchart._fixes.candidates import note_once
from offchart._fixes.protocol import Evidence, Fix


@dataclass(frozen=True)
class EvensOut(Fix):
    """The settings of a fix that charges for exposure. It ships as a policy, frozen or live."""

    strength: float
    depth: int = field(default=400, kw_only=True)
    by: ColumnName | None = field(default=None, kw_only=True)
    items: TableLike | None = field(default=None, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        check_fraction("strength", self.strength)
        check_count("depth", self.depth)

    def __str__(self) -> str:
        named = isinstance(self.items, str | os.PathLike)
        return Fix.__str__(self if named else replace(self, items=None))

    def _ships(self) -> bool:
        return True

    def _payers(self, evidence: Evidence) -> NDArray[np.int32] | None:
        return first_payers(evidence, self.by, self.items)


def first_payers(
    evidence: Evidence, by: ColumnName | None, items: TableLike | None
) -> NDArray[np.int32] | None:
    """Return the group that live serving charges for each item: its first. None without `by`."""
    if by is None:
        return None
    shares, _ = payers_of(evidence, by, items)
    return np.asarray(shares.indices[shares.indptr[: len(evidence.item_ids)]], np.int32)


def payers_of(
    evidence: Evidence, by: ColumnName | None, items: TableLike | None
) -> tuple[csr_array, NDArray[np.int64]]:
    """Return each item's share in each payer, and each item's listeners.

    The rows are the scorer's items, and after them the rest of the catalogue, which it never shows.
    An item that is in no group is its own payer.
    """
    catalogue = evidence.train.item_ids
    found = evidence.train_items
    unlisted = np.bincount(found[found >= 0], minlength=len(catalogue)) == 0
    listeners = np.r_[evidence.listeners, popularity(evidence.train)[unlisted]]
    alone = eye_array(len(listeners), format="csr")
    if by is None:
        return alone, listeners
    # The catalogue's spelling of an id is the one that the table of items is meant to match.
    listed = np.where(found < 0, evidence.item_ids.labels, catalogue.labels[found])
    table = None if items is None else read_items(items)
    grouping = group_items(table, by, Ids(np.r_[listed, catalogue.labels[unlisted]]))
    for note in (*(table.notes if table else ()), *grouping.notes):
        note_once(evidence, note)
    ungrouped = np.flatnonzero(np.diff(grouping.shares.indptr) == 0)
    return hstack([grouping.shares, alone[:, ungrouped]], format="csr"), listeners
