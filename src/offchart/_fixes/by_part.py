"""Greedy re-ranking toward each user's own mix of popular and rare items."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._data.interactions import popularity
from offchart._fixes.candidates import Top, winners
from offchart._fixes.protocol import Evidence
from offchart._fixes.rule import BatchRule
from offchart._kernels.rivals import CALIBRATION, greedy_by_part
from offchart._kernels.rows import rows_of, times_vector


@dataclass
class ByPart(BatchRule):
    """The rule of both xQuAD and calibration.

    Attributes:
        bonus: Which bonus the kernel gives.
        parts: The part, such as head or tail, of each of the scorer's items.
        log_parts: The part of each of the log's items.
        log_rows: The log's row for each of the scorer's users, or -1 for none.
    """

    depth: int
    weight: float
    bonus: int
    parts: NDArray[np.int8]
    log: csr_array
    log_parts: NDArray[np.int8]
    log_rows: NDArray[np.int32]

    @classmethod
    def fit(
        cls,
        evidence: Evidence,
        cuts: Sequence[float],
        *,
        depth: int,
        weight: float,
        bonus: int,
    ) -> "ByPart":
        """Cut the catalogue where the cumulative share of interactions passes each of `cuts`."""
        log = evidence.train
        listeners = popularity(log)
        order = np.lexsort((log.item_ids.tie_rank, -listeners))
        before = (np.cumsum(listeners[order]) - listeners[order]) / listeners.sum()
        log_parts = np.empty(len(order), np.int8)
        log_parts[order] = np.searchsorted(cuts, before, side="right")
        parts = np.append(log_parts, np.int8(len(cuts)))[evidence.train_items]
        rows = evidence.remembered("rows in the log", lambda: log.user_ids.find(evidence.user_ids))
        return cls(depth, float(weight), bonus, parts, log.matrix, log_parts, rows)

    def rerank(self, rows: NDArray[np.intp], candidates: Top, n: int) -> Top:
        places = np.full((len(rows), n), -1, np.int32)
        tastes = self._tastes(self.log_rows[rows])
        greedy_by_part(*candidates, self.parts, tastes, self.weight, self.bonus, places)
        return winners(candidates, places)

    def _tastes(self, rows: NDArray[np.int32]) -> NDArray[np.float64]:
        """Return each part's share of some users' items. A user with no history has zeros."""
        history = rows_of(self.log[rows], binary=True)
        parts = range(3 if self.bonus == CALIBRATION else 2)
        members = (self.log_parts == part for part in parts)
        counts = np.column_stack([times_vector(history, each.astype(float)) for each in members])
        return np.asarray(counts / counts.sum(axis=1, keepdims=True) * (rows >= 0)[:, None])
