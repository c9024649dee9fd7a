"""The bias of neighbourhoods, and what a remedy does to their network."""

from typing import Literal

from pydantic import PrivateAttr

from offchart._base.errors import InputError
from offchart._data.neighbors import Neighbors
from offchart._data.records import columns_of
from offchart._data.tables.output import Columns
from offchart._evaluate.neighborhoods import NeighborhoodBias
from offchart._network.result import Network
from offchart._report.result import Result


class NeighborsAudit(Result):
    """What `audit_neighbors` returns. As a table, it is the bias table.

    Attributes:
        networks: With a remedy, the network before and after it.
        similarity_given_up: The share of the mean similarity of a link that the remedy costs.
        favors_popular: Whether the average standard neighbour has a profile at least half as
            large again as the average of all.
    """

    kind: Literal["neighbors"] = "neighbors"
    neighborhoods: tuple[NeighborhoodBias, ...]
    networks: tuple[Network, ...]
    similarity_given_up: float | None
    favors_popular: bool | None = None
    _graph: Neighbors | None = PrivateAttr(None)

    @property
    def graph(self) -> Neighbors:
        """The graph that was asked for, with its remedy if it has one."""
        if self._graph is None:
            raise InputError("A result that was read from JSON has no graph. Run it again.")
        return self._graph

    def _columns(self) -> Columns:
        return columns_of(self.neighborhoods)


def with_graph(result: NeighborsAudit, graph: Neighbors) -> NeighborsAudit:
    """Give a new result the graph that it describes, and return it."""
    result._graph = graph  # noqa: SLF001 (the declared way in)
    return result
