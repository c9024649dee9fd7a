"""A neighbourhood audit in words, tables and sections."""

from collections.abc import Sequence

from offchart._base.words import count, number
from offchart._evaluate.neighborhoods import NeighborhoodBias
from offchart._neighbors.result import NeighborsAudit
from offchart._network.summary import (
    TERMS,
    before_and_after_findings,
    network_table,
    page_view_tables,
    transition_tables,
)
from offchart._network.verdict import brief, highlights
from offchart._report.document import Column, Section, Summary, Table
from offchart._report.gates import requirement_tables

_PROFILES = {"items": "users", "users": "items"}


def summary(result: NeighborsAudit) -> Summary:
    standard, networks = result.neighborhoods[0], result.networks
    findings = [bias_finding(standard)]
    tables = [*page_view_tables(networks), *requirement_tables(result.requirements, "Network")]
    tables.append(bias_table(result.neighborhoods))
    if len(networks) > 1:
        findings += before_and_after_findings(*networks)
        tables += [network_table(networks), *transition_tables(networks)]
    judged = any(each.reach for each in networks)
    verdict = brief(networks, standard.of) if judged else None
    return Summary(findings, tables, highlights(networks), verdict, TERMS, "Neighbourhood bias")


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


def sections(result: NeighborsAudit) -> list[Section]:
    # It loads the chart library, which the terminal does without.
    from offchart._network.sections import network_sections, requirement_sections

    rows = result.neighborhoods
    networks = network_sections(result.networks, of=rows[0].of, is_fix=len(result.networks) == 2)
    return [*requirement_sections(result.requirements), bias_section(rows), *networks]


def bias_section(rows: Sequence[NeighborhoodBias], *, folded: bool = False) -> Section:
    """Return the bias table, with what it shows."""
    text = (
        "Nearest neighbours favour some and pass over others. An inverted neighbourhood holds "
        "those who chose you, so that everyone counts about equally often."
    )
    return Section(
        "Who gets to be a neighbour", [f"{bias_finding(rows[0])} {text}", bias_table(rows)], folded
    )
