import networkx as nx
import numpy as np

from offchart._data.ids import Ids
from offchart._data.neighbors import from_edges
from offchart._data.tables import graphml


def test_networkx_reads_back_ids_ranks_and_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(graphml, "_ROWS_A_PIECE", 2)
    ids = Ids(["007", '<a href="x">&\'', "Björk\t\n", "bell\x07"])
    graph = from_edges(
        ids, np.array([0, 0, 1, 2]), np.array([1, 2, 2, 3]), np.array([0.25, 0.5, 1, np.nan])
    )
    graph.write(tmp_path / "graph.GraphML")
    twin = nx.read_graphml(tmp_path / "graph.GraphML")
    assert twin.is_directed()
    assert list(twin) == [*ids[:3], "bell\\x07"]
    assert list(twin.edges(data=True)) == [
        (ids[0], ids[2], {"rank": 1, "weight": 0.5}),
        (ids[0], ids[1], {"rank": 2, "weight": 0.25}),
        (ids[1], ids[2], {"rank": 1, "weight": 1}),
        (ids[2], "bell\\x07", {"rank": 1}),
    ]
