"""Random graphs for tests."""

import networkx as nx
from hypothesis import strategies as st


@st.composite
def digraphs(draw):
    """Random directed graphs from nearly empty to dense, with no isolated node."""
    nodes = draw(st.integers(2, 60))
    edges = draw(st.integers(1, 5 * nodes))
    graph = nx.gnm_random_graph(nodes, edges, seed=draw(st.integers(0, 2**20)), directed=True)
    return nx.DiGraph(list(graph.edges))
