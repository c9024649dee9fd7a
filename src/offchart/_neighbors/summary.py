"""The bias of neighbourhoods in words and as a table, and a remedy's before and after."""

from collections.abc import Sequence
from dataclasses import replace

from offchart._base.numerals import count, number, percent
from offchart._evaluate.neighborhoods import NeighborhoodBias
from offchart._neighbors.result import NeighborsAudit
from offchart._network.result import Network
from offchart._network.summary import (
    TERMS,
    clicks_findings,
    network_table,
    similarity_cost,
    transition_tables,
)
from offchart._report.document import Brief, Column, Summary, Table

TITLE = "Neighbourhood bias"

_PROFILES = {"items": "users", "users": "items"}
_ADVICE = {
    "traps": "People are still trapped, so try a stronger one.",
    "leans": "The links still lean toward the head, so a stronger one may be worth its cost.",
    "open": "That is open enough to use.",
}


def summary(result: NeighborsAudit) -> Summary:
    standard, networks = result.neighborhoods[0], result.networks
    brief = None if result.favors_popular is None else _brief(result)
    findings = [] if brief else [bias_finding(standard)]
    tables = [bias_table(result.neighborhoods)]
    if networks:
        findings += [*_gain(*networks), *clicks_findings(networks, standard.of)]
        if result.similarity_given_up is not None:
            share = percent(result.similarity_given_up)
            findings.append(f"The remedy gives up {share} of the mean similarity of a link.")
        tables += [network_table(networks), *transition_tables(networks)]
    return Summary(findings, tables, brief=brief, terms=TERMS)


def _brief(result: NeighborsAudit) -> Brief:
    standard = result.neighborhoods[0]
    who = "popular items" if standard.of == "items" else "very active users"
    if result.favors_popular:
        brief = Brief(f"Plain nearest neighbours favour {who}.", "caution")
        remedy = "Run it again with --fix or --inverted, to see what a remedy gains and costs."
    else:
        brief = Brief(f"Plain nearest neighbours do not much favour {who}.", "good")
        remedy = "No change is needed on this account."
    brief = replace(brief, problem=bias_finding(standard), remedy=remedy)
    if not result.networks:
        return brief
    before, after = result.networks
    remedy = "The remedy's effect on reaching the tail could not be measured."
    if before.reach and after.reach:
        remedy = (
            f"With the remedy, {before.reach.clicks} random clicks from the head end in the tail "
            f"{percent(after.reach.in_tail, 0)} of the time, against "
            f"{percent(before.reach.in_tail, 0)} without it. {_ADVICE[after.reach.verdict]}"
        )
    return replace(brief, remedy=remedy, cost=similarity_cost(before, after))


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
