"""The bias of neighbourhoods in words and as a table, and a remedy's before and after."""

from collections.abc import Sequence

from offchart._base.numerals import count, number, percent
from offchart._evaluate.neighborhoods import NeighborhoodBias
from offchart._measure.neighbors.result import NeighborsAudit
from offchart._measure.network.result import Network
from offchart._measure.network.summary import clicks_findings, network_table, transition_tables
from offchart._report.document import Column, Summary, Table

TITLE = "Neighbourhood bias"

_PROFILES = {"items": "users", "users": "items"}


def summary(result: NeighborsAudit) -> Summary:
    standard = result.neighborhoods[0]
    findings, tables = [bias_finding(standard)], [bias_table(result.neighborhoods)]
    if result.networks:
        before, after = result.networks
        remedy = _gain(before, after) + _cost(before, after, result.similarity_given_up)
        findings = remedy + clicks_findings(result.networks, standard.of) + findings
        tables += [network_table(result.networks), *transition_tables(result.networks)]
    return Summary(findings, tables)


def bias_finding(row: NeighborhoodBias) -> str:
    """Compare the typical neighbour with the typical item or user."""
    if row.neighbor_profile is None:
        return f"No two {row.of} have anything in common, so none has a neighbour."
    return (
        f"Among the {row.k} nearest {row.of}, the average neighbour has "
        f"{number(row.neighbor_profile, 1)} {_PROFILES[row.of]}, against "
        f"{number(row.mean_profile, 1)} for the average {row.of.removesuffix('s')}."
    )


def bias_table(rows: Sequence[NeighborhoodBias]) -> Table:
    """Return Vargas & Castells (2014), Tables 4 and 5."""
    columns = [
        Column("Of", numeric=False),
        Column("Neighbours", numeric=False),
        Column("K"),
        Column("Size (S)", "Mean profile size of a neighbour. Near that of all is unbiased."),
        Column("All", "Mean profile size: an item's users, or a user's items."),
        Column("Evenness (G)", "Evenness of how often each is a neighbour. 1 is even."),
        Column("Correlation (C)", "Correlation of that with profile size. 0 is unbiased."),
        Column("Empty", "How many have no neighbour. Fewer is better."),
    ]
    cells = [
        [
            row.of,
            row.name,
            count(row.k),
            number(row.neighbor_profile, 2),
            number(row.mean_profile, 2),
            number(row.evenness),
            number(row.correlation),
            count(row.empty),
        ]
        for row in rows
    ]
    return Table("Neighbourhood bias", columns, cells)


def _gain(before: Network, after: Network) -> list[str]:
    if not (before.surfing and after.surfing):
        return []
    was, now = (percent(surfing.chain[1][2]) for surfing in (before.surfing, after.surfing))
    return [f"With the remedy, {now} of the links from the head lead to the tail, against {was}."]


def _cost(before: Network, after: Network, given_up: float | None) -> list[str]:
    if given_up is None:
        return []
    cost = f"The remedy gives up {percent(given_up)} of the mean similarity of a link."
    if before.head_similarity and after.head_similarity:
        cost += (
            f" For links from the head, similarity goes from {number(before.head_similarity)} to "
            f"{number(after.head_similarity)}."
        )
    if after.dead_ends > before.dead_ends:
        cost += f" It leaves {count(after.dead_ends)} with an empty list."
    return [cost]
