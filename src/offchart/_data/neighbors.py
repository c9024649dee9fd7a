"""The directed top-K graph: a neighbourhood, a "similar items" network, an arm of a study."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import check_count
from offchart._base.files import PathLike
from offchart._base.reading import Source
from offchart._data.ids import Ids
from offchart._data.sparse import csr, entry_places, entry_rows, row_pointers, stable_order
from offchart._data.tables.output import Columns, Tabular


class Links(NamedTuple):
    """A graph's links in rank order. Those of node x run from `starts[x]` to `starts[x + 1]`."""

    starts: NDArray[np.int64]
    targets: NDArray[np.int32]
    similarities: NDArray[np.float32]


@dataclass(frozen=True, eq=False, repr=False)
class Neighbors(Tabular):
    """A directed, weighted graph in which each node's links are ranked, best first.

    As a table it is `source,target,rank,similarity`.

    Attributes:
        ids: The id of each node.
        notes: What was assumed or skipped in making the graph.
        source: Where the graph came from.
    """

    ids: Ids
    _starts: NDArray[np.int64]
    _targets: NDArray[np.int32]
    _similarities: NDArray[np.float32]
    notes: tuple[str, ...] = ()
    source: Source = Source("the network")

    def __repr__(self) -> str:
        return f"Neighbors({len(self.ids):,} nodes, {len(self._targets):,} edges)"

    @property
    def matrix(self) -> csr_array:
        """A new SciPy CSR array whose row x holds the similarities to the neighbours of x."""
        # SciPy sorts rows in place when it likes, which must not disturb the ranking.
        return csr(self._starts, self._targets, self._similarities, len(self.ids)).copy()

    def top(self, k: int) -> "Neighbors":
        """Return the graph of each node's first `k` links."""
        check_count("k", k)
        sizes = np.diff(self._starts)
        if k >= sizes.max(initial=0):
            return self
        # Each row is a run of links that stay and a run that go, which takes one byte a link.
        runs = np.column_stack([np.minimum(sizes, k), np.maximum(sizes - k, 0)])
        kept = np.repeat(np.tile([True, False], len(sizes)), runs.ravel())
        return replace(
            self,
            _starts=row_pointers(runs[:, 0]),
            _targets=self._targets[kept],
            _similarities=self._similarities[kept],
        )

    def inverted(self) -> "Neighbors":
        """Return the graph with every link reversed: Vargas & Castells (2014), eq. 13."""
        graph = from_edges(self.ids, self._targets, entry_rows(self._starts), self._similarities)
        return replace(graph, notes=self.notes, source=self.source)

    def write(self, path: PathLike) -> None:
        """Write the edges in the format of the extension: any table format, or `.graphml`."""
        if Path(path).suffix.lower() != ".graphml":
            return super().write(path)
        from offchart._data.tables.graphml import write_graphml

        return write_graphml(path, self.ids.labels, self._columns())

    def _columns(self) -> Columns:
        return {
            "source": self.ids.column(entry_rows(self._starts)),
            "target": self.ids.column(self._targets),
            "rank": entry_places(self._starts) + 1,
            "similarity": self._similarities,
        }


def from_edges(
    ids: Ids,
    sources: NDArray[Any],
    targets: NDArray[Any],
    similarities: NDArray[Any],
    *,
    ranks: NDArray[Any] | None = None,
) -> Neighbors:
    """Rank distinct edges: by `ranks` where given, else by similarity, then by the tie rule."""
    weights = similarities.astype(np.float32, copy=False)
    order, keys = stable_order(sources), -weights if ranks is None else ranks
    # Each node's links often come best first already, and then only ties need sorting.
    is_same, keys_in_order = np.diff(sources[order]) == 0, keys[order]
    if (keys_in_order[1:] >= keys_in_order[:-1])[is_same].all():
        is_tied = is_same & (keys_in_order[1:] == keys_in_order[:-1])
        tied = np.flatnonzero(np.r_[is_tied, False] | np.r_[False, is_tied])
    else:
        tied = np.arange(len(order))
    some = order[tied]
    order[tied] = some[np.lexsort((ids.tie_rank[targets[some]], keys[some], sources[some]))]
    starts = row_pointers(np.bincount(sources, minlength=len(ids)))
    return Neighbors(ids, starts, targets[order].astype(np.int32, copy=False), weights[order])


def from_top(ids: Ids, targets: NDArray[np.int32], similarities: NDArray[Any]) -> Neighbors:
    """Return the graph of ranked rows of shape (nodes, k), in which -1 pads a short row."""
    found = targets >= 0
    kept = slice(None) if found.all() else found
    weights = similarities[kept].astype(np.float32, copy=False).ravel()
    return Neighbors(ids, row_pointers(found.sum(axis=1)), targets[kept].ravel(), weights)


def links_of(graph: Neighbors) -> Links:
    """Return a graph's own arrays, with no copy. They must not be changed."""
    return Links(graph._starts, graph._targets, graph._similarities)  # noqa: SLF001
