"""The bias of neighbourhoods, and what a remedy does to their network."""

from typing import Literal

from offchart._core.records import Record, columns_of
from offchart._measure.network.result import Network
from offchart._report.result import Result
from offchart._tables.output import Columns


class NeighborhoodBias(Record):
    """Vargas & Castells (2014), Table 3, for one way to choose neighbours.

    A profile is a user's items or an item's users.

    Attributes:
        name: "standard", "inverted", or the fix.
        neighbor_profile: S, the mean profile size of a neighbour.
        mean_profile: The mean profile size of all, against which to read S.
        evenness: G, the evenness of the number of neighbourhoods that each belongs to.
        correlation: C, Pearson's r of that number with the profile size.
        empty: How many have no neighbour.
    """

    name: str
    of: Literal["items", "users"]
    k: int
    neighbor_profile: float | None
    mean_profile: float
    evenness: float | None
    correlation: float | None
    empty: int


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
