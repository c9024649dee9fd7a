"""The bias of neighbourhoods, and what a remedy does to their network."""

from typing import Any, Literal, Self

from offchart._base.errors import InputError
from offchart._data.neighbors import Neighbors
from offchart._data.records import InMemory, columns_of
from offchart._data.tables.output import Columns
from offchart._evaluate.gates import Requirement
from offchart._evaluate.neighborhoods import NeighborhoodBias
from offchart._network.result import (
    Network,
    notes_on,
    transition_columns,
    upgrade_networks,
    without_hubs,
)
from offchart._report.document import Section, Summary
from offchart._report.result import Result

_FAVORING = 1.5


class NeighborsAudit(Result):
    """What `audit_neighbors` returns. As a table, it is the bias table.

    Attributes:
        networks: The plain network and, with a remedy, the one after it. With a test set, the
            second's `precision_change` is what the remedy costs.
        similarity_given_up: The relative fall in the mean similarity of a link. It is no measure
            of cost: it can be under 1% where most hits are lost.
        favors_popular: Whether the average standard neighbour has a profile at least half as
            large again as the average of all.
        requirements: The rules, checked on the graph that was asked for.
        links: That graph. JSON does not hold it.
    """

    kind: Literal["neighbors"] = "neighbors"
    neighborhoods: tuple[NeighborhoodBias, ...]
    networks: tuple[Network, ...]
    similarity_given_up: float | None
    favors_popular: bool | None = None
    requirements: tuple[Requirement, ...] = ()
    links: InMemory[Neighbors | None] = None

    @property
    def graph(self) -> Neighbors:
        """The graph that was asked for, with its remedy if it has one."""
        if self.links is None:
            raise InputError("A result that was read from JSON has no graph. Run it again.")
        return self.links

    def summary(self) -> Summary:
        """Return the verdict, the findings and the main tables, as plain data."""
        from offchart._neighbors.summary import summary

        return summary(self)

    def sections(self) -> list[Section]:
        """Return the body of the report, as plain data."""
        from offchart._neighbors.summary import sections

        return sections(self)

    def without_users(self) -> Self:
        """Return the result with no user's id in it: a network of users loses its hubs."""
        of_users = self.neighborhoods[0].of == "users"
        networks = without_hubs(self.networks) if of_users else self.networks
        return super().without_users().model_copy(update={"networks": networks})

    @classmethod
    def _upgrade(cls, stored: dict[str, Any]) -> dict[str, Any]:
        standard = NeighborhoodBias.model_validate(stored["neighborhoods"][0])
        stored.setdefault("favors_popular", favors_popular(standard))
        stored["notes"] = notes_on(standard.of, stored["notes"])
        return stored | {"networks": upgrade_networks(stored["networks"], None)}

    def _columns(self) -> Columns:
        return columns_of(self.neighborhoods)

    def _tables(self) -> dict[str, Columns]:
        return super()._tables() | {"transitions": transition_columns(self.networks)}


def favors_popular(row: NeighborhoodBias) -> bool | None:
    """Return whether the average neighbour is much more popular than the average of all."""
    size = row.neighbor_profile
    return None if size is None else size >= _FAVORING * row.mean_profile
