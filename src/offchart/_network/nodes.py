"""What is known of a network's nodes beyond their links: popularity, part and name."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.files import PathLike
from offchart._data.ids import Ids
from offchart._data.inputs.items import ItemTable
from offchart._data.neighbors import Neighbors
from offchart._data.tables.output import table_of
from offchart._evaluate.long_tail import TAIL, Popularity

PARTS = ("head", "mid", "tail")


def popularity_of_nodes(
    ids: Ids, popularity: Popularity
) -> tuple[NDArray[np.float64], NDArray[np.int8]]:
    """Return each node's popularity and part. One that is not known has NaN, and is in the tail."""
    found = popularity.ids.find(ids)
    return (
        np.where(found >= 0, popularity.counts[found], np.nan),
        np.where(found >= 0, popularity.parts[found], TAIL).astype(np.int8),
    )


class LabelledGraph(NamedTuple):
    """A graph, with some attributes of its nodes by name."""

    graph: Neighbors
    nodes: dict[str, NDArray[Any]]

    def write(self, path: PathLike) -> None:
        """Write the graph as GraphML."""
        from offchart._data.tables.graphml import write_graphml

        write_graphml(path, self.graph.ids.labels, table_of(self.graph), self.nodes)


def labelled(
    graph: Neighbors, popularity: Popularity | None, table: ItemTable | None
) -> LabelledGraph:
    """Give a graph's nodes their names, popularity and parts, where those are known."""
    nodes: dict[str, NDArray[Any]] = {}
    if table:
        nodes["label"] = np.array(table.names_for(graph.ids), object)
    if popularity:
        nodes["popularity"], parts = popularity_of_nodes(graph.ids, popularity)
        nodes["part"] = np.array(PARTS, object)[parts]
    return LabelledGraph(graph, nodes)
