"""Count the links among each node's neighbours.

Each undirected edge is looked up from its end of lower degree alone. A hub then has next to no
edges to scan, however many nodes have it as a neighbour.
"""

import numpy as np
from numpy.typing import NDArray

from offchart._kernels.jit import kernel
from offchart._kernels.paths import Adjacency
from offchart._kernels.simd import prefetch

_LOOKAHEAD = 16  # Edges between asking for a neighbour's links and reading them.
_LINKS_A_LINE = 16


@kernel
def count_triangles(
    first: int,
    around: Adjacency,
    upward: Adjacency,
    marked: NDArray[np.uint8],
    out: NDArray[np.int64],
) -> None:
    """Fill `out` with the number of triangles at each node from `first` on.

    Args:
        around: The undirected graph, with each edge in both directions.
        upward: Each edge once, from its end of lower degree.
        marked: Shape (nodes,). Zeros.
    """
    last, lookahead = np.uint64(len(around.ends) - 1), np.uint64(_LOOKAHEAD)
    for place in range(len(out)):
        edges = range(around.starts[first + place], around.starts[first + place + 1])
        for edge in edges:
            marked[around.ends[edge]] = 1
        triangles = 0
        for edge in edges:
            prefetch(upward.starts, around.ends[min(edge + lookahead + lookahead, last)])
            coming = upward.starts[around.ends[min(edge + lookahead, last)]]
            prefetch(upward.ends, coming)
            prefetch(upward.ends, coming + np.uint64(_LINKS_A_LINE))
            neighbor = around.ends[edge]
            for onward in range(upward.starts[neighbor], upward.starts[neighbor + 1]):
                triangles += marked[upward.ends[onward]]
        for edge in edges:
            marked[around.ends[edge]] = 0
        out[place] = triangles
