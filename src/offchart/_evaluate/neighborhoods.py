"""Who gets to be a neighbour: Vargas & Castells (2014), section 6."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from offchart._data.interactions import Interactions, activity, popularity
from offchart._data.neighbors import Neighbors, links_of
from offchart._data.records import Record
from offchart._data.sparse import csr
from offchart._evaluate.exposure import correlation, evenness

Side = Literal["items", "users"]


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


def neighborhood_bias(
    log: Interactions, graph: Neighbors, *, of: Side, k: int | None = None, fix: str | None = None
) -> tuple[NeighborhoodBias, NeighborhoodBias]:
    """Return S, G and C of a log's neighbourhoods, as they are and inverted.

    Args:
        k: The size that was asked for. By default, that of the largest neighbourhood.
        fix: The fix that made the graph, for the names of the rows.
    """
    starts, targets, _ = links_of(graph)
    links = csr(starts, targets, np.ones(len(targets), bool), len(graph.ids))
    k = k or int(np.diff(starts).max(initial=0))
    names = (fix, f"{fix}, inverted") if fix else ("standard", "inverted")
    return _bias(names[0], log, links, of, k), _bias(names[1], log, links.T, of, k)


def _bias(name: str, log: Interactions, links: csr_array, of: Side, k: int) -> NeighborhoodBias:
    profiles = popularity(log) if of == "items" else activity(log)
    ones = np.ones(len(profiles), np.int32)
    sizes, memberships = links @ ones, links.T @ ones
    neighbor_profiles = (links @ profiles)[sizes > 0] / sizes[sizes > 0]
    return NeighborhoodBias(
        name=name,
        of=of,
        k=k,
        neighbor_profile=neighbor_profiles.mean() if sizes.any() else None,
        mean_profile=profiles.mean(),
        evenness=evenness(memberships),
        correlation=correlation(profiles, memberships),
        empty=int(np.sum(sizes == 0)),
    )


def bias_notes(rows: tuple[NeighborhoodBias, ...]) -> list[str]:
    """Say why any of the figures is undefined."""
    return list(dict.fromkeys(_why_undefined(row) for row in rows if row.correlation is None))


def _why_undefined(row: NeighborhoodBias) -> str:
    subject = f"{row.name} neighbourhoods of {row.of}"
    if row.neighbor_profile is None:
        return f"The {subject} are all empty, so S, G and C are undefined."
    if row.evenness != 1:
        return f"C is undefined for the {subject}: all have profiles of one size."
    if not row.name.endswith("inverted"):
        return f"C is undefined for the {subject}: all belong to the same number of them."
    return (
        "Inversion puts each item or user in as many neighbourhoods as it chose neighbours. Where "
        "all chose equally many, G is 1 by construction and C is undefined."
    )
