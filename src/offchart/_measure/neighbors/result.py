"""The bias of neighbourhoods, and what a remedy does to their network."""

from typing import Literal

from offchart._core.records import columns_of
from offchart._evaluate.neighborhoods import NeighborhoodBias
from offchart._measure.network.result import Network
from offchart._report.result import Result
from offchart._tables.output import Columns


class NeighborsAudit(Result):
    """What the `neighbors` command prints. As a table, it is the bias table.

    Attributes:
        networks: With a remedy, the network before and after it.
        similarity_given_up: The share of the mean similarity of a link that the remedy costs.
    """

    kind: Literal["neighbors"] = "neighbors"
    neighborhoods: tuple[NeighborhoodBias, ...]
    networks: tuple[Network, ...]
    similarity_given_up: float | None

    def _columns(self) -> Columns:
        return columns_of(self.neighborhoods)
