"""Users' lists in scratch files, for an export that is too large for memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError
from offchart._base.files import ScratchFolder
from offchart._data.sparse import csr, row_pointers


class StoredLists:
    """A users x items matrix whose rows are read when they are asked for, as `matrix[rows]`.

    Args:
        stems: For each batch, the name of its files: `.items` in int32 and `.scores` in float64.
        places: Shape (users, 3). Each user's batch, where their list starts in it, and its length.
        lowest: The score of an entry that has none.
    """

    def __init__(
        self,
        scratch: ScratchFolder,
        stems: list[str],
        places: NDArray[np.int32],
        width: int,
        lowest: float | None,
    ) -> None:
        self.scratch, self._stems, self._places = scratch, stems, places
        self._width, self._lowest = width, lowest

    def __getitem__(self, rows: NDArray[np.intp]) -> csr_array:
        batches, firsts, sizes = self._places[rows].T
        starts = row_pointers(sizes)
        items, scores = np.empty(starts[-1], np.int32), np.empty(starts[-1])
        # Users who follow each other in a file are read at once.
        follows = (batches[1:] == batches[:-1]) & (firsts[1:] == firsts[:-1] + sizes[:-1])
        runs = np.flatnonzero(np.r_[True, ~follows][: len(rows)])
        reads = np.column_stack([firsts[runs], starts[runs], starts[np.r_[runs, len(rows)][1:]]])
        for batch in np.unique(batches):
            own = reads[batches[runs] == batch].tolist()
            self._fill(items, f"{self._stems[batch]}.items", own)
            self._fill(scores, f"{self._stems[batch]}.scores", own)
        if self._lowest is not None:
            scores[np.isnan(scores)] = self._lowest
        return csr(starts, items, scores, self._width)

    def _fill(self, values: NDArray[Any], name: str, reads: list[list[int]]) -> None:
        path, into = self.scratch.path / name, values.data
        try:
            with path.open("rb", buffering=0) as file:
                for first, start, end in reads:
                    file.seek(first * values.itemsize)
                    if file.readinto(into[start:end]) != (end - start) * values.itemsize:
                        raise OSError("it is cut short")
        except OSError as error:
            raise InputError(
                f"Cannot read the temporary file {path}: {error.strerror or error}. "
                "Read the export again."
            ) from error
