"""Graphs for tests, as ours and as networkx's."""

import networkx as nx
import numpy as np
from hypothesis import strategies as st

from offchart._data.ids import Ids
from offchart._data.neighbors import from_edges


def graph_of(edges):
    """Return the Neighbors of distinct (source, target) pairs."""
    ids, codes = Ids.encode(end for edge in edges for end in edge)
    return from_edges(ids, codes[::2], codes[1::2], np.ones(len(codes) // 2))


@st.composite
def digraphs(draw):
    """Random directed graphs from nearly empty to dense, with no isolated node."""
    nodes = draw(st.integers(2, 60))
    edges = draw(st.integers(1, 5 * nodes))
    graph = nx.gnm_random_graph(nodes, edges, seed=draw(st.integers(0, 2**20)), directed=True)
    return nx.DiGraph(list(graph.edges))
