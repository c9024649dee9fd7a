"""Degree distributions and correlations: Celma & Herrera (2008), 3.1.2."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._network.result import DegreeBin, DegreeCount, DegreeShare

_BINS_A_DECADE = 12


def assortativity(graph: csr_array, in_degrees: NDArray[np.int64]) -> float | None:
    """Return Pearson's r of the in-degrees at the two ends of each edge, in a graph of ones."""
    out_degrees = np.diff(graph.indptr)
    if graph.nnz == 0 or not all(np.ptp(in_degrees[end > 0]) for end in (out_degrees, in_degrees)):
        return None
    # A node stands at the source of as many edges as it has out-links, so no array of edges is
    # needed.
    source = in_degrees - np.average(in_degrees, weights=out_degrees)
    target = in_degrees - np.average(in_degrees, weights=in_degrees)
    spread = np.sqrt(np.sum(out_degrees * source**2) * np.sum(in_degrees * target**2))
    return float(np.clip(np.sum(source * (graph @ target)) / spread, -1, 1))


def distribution(degrees: NDArray[Any]) -> tuple[DegreeCount, ...]:
    """Return eq. 2: the number of nodes of each degree that occurs."""
    values, counts = np.unique(degrees, return_counts=True)
    points = zip(values.tolist(), counts.tolist(), strict=True)
    return tuple(DegreeCount(degree=degree, nodes=nodes) for degree, nodes in points)


def cumulative_distribution(degrees: NDArray[Any]) -> tuple[DegreeShare, ...]:
    """Return eq. 3 at the degrees that occur, thinned to what a log axis can show."""
    values, counts = np.unique(degrees, return_counts=True)
    shares = np.cumsum(counts[::-1])[::-1] / len(degrees)
    shown = np.diff(_log_bins(values, 4 * _BINS_A_DECADE), append=np.inf) > 0
    points = zip(values[shown].tolist(), shares[shown].tolist(), strict=True)
    return tuple(DegreeShare(degree=degree, share=share) for degree, share in points)


def by_in_degree(
    graph: csr_array, in_degrees: NDArray[np.int64], popularity: NDArray[np.float64]
) -> tuple[DegreeBin, ...]:
    """Return eq. 4 and mean popularity against in-degree: the paper's Figures 3 and 4.

    Args:
        graph: A graph of ones.
        popularity: Shape (nodes,). NaN where it is not known.
    """
    bins = _log_bins(in_degrees, _BINS_A_DECADE)
    sizes = np.bincount(bins)

    def means(totals: NDArray[Any], counts: NDArray[Any]) -> list[float | None]:
        sums = zip(np.bincount(bins, totals), np.bincount(bins, counts), strict=True)
        return [float(total / count) if count else None for total, count in sums]

    degrees = np.bincount(bins, in_degrees)
    neighbors = means(graph @ in_degrees, np.diff(graph.indptr))
    popular = means(np.nan_to_num(popularity), ~np.isnan(popularity))
    return tuple(
        DegreeBin(
            in_degree=degrees[at] / sizes[at],
            nodes=int(sizes[at]),
            neighbor_in_degree=neighbors[at],
            popularity=popular[at],
        )
        for at in np.flatnonzero(sizes)
    )


def _log_bins(degrees: NDArray[Any], per_decade: int) -> NDArray[np.intp]:
    return np.asarray(per_decade * np.log10(degrees + 1), np.intp)
