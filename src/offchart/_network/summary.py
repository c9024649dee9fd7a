"""Networks in words, and side by side as in Celma & Herrera (2008), Table 1."""

from collections.abc import Callable, Sequence

from offchart._base.words import UNDEFINED, change, count, counted, number, percent
from offchart._evaluate.long_tail import TAIL
from offchart._network.result import Network, NetworkAudit
from offchart._network.verdict import brief, highlights
from offchart._report.document import Column, Summary, Table
from offchart._report.gates import requirement_tables
from offchart._report.style import PARTS

TERMS = {
    "hub": "An item or a user that very many others link to.",
    "in-degree": "The number of links that lead to an item or a user.",
    "node": "One item, or one user, in a network.",
    "dead end": "An item or a user with no link to another.",
    "page view": "One look at an item's page, which shows its links.",
    "surfer": "An imagined visitor who follows links at random.",
    "assortativity": "From -1 to 1: how far much-linked nodes link to other much-linked ones.",
    "scale-free": "Having a few hubs with vastly more links than the rest, by a power law.",
}

_HUBS_SHOWN = 5


def summary(result: NetworkAudit) -> Summary:
    networks = result.networks
    tables = [*page_view_tables(networks), *requirement_tables(result.requirements, "Network")]
    tables += [network_table(networks), *transition_tables(networks)]
    tables += [hub_table(each, _HUBS_SHOWN) for each in networks if each.hubs]
    findings = network_findings(networks, result.of)
    if result.most_open and len(networks) > 1:
        findings.append(f'Clicks from the head reach the tail most often in "{result.most_open}".')
    return Summary(
        findings, tables, highlights(networks), brief(networks, result.of), TERMS, "Network audit"
    )


def before_and_after_findings(before: Network, after: Network) -> list[str]:
    """Say what a fix did to Celma & Herrera's figures, whichever way they went."""
    if not (before.surfing and after.surfing):
        return []
    was, now = (percent(each.chain[1][TAIL]) for each in (before.surfing, after.surfing))
    clicks = [each.clicks_to_tail_on_graph for each in (before, after)]
    took, takes = (
        "is not reached" if n is None else f"takes {counted(n, 'click')}" for n in clicks
    )
    findings = [
        f'Of the links from the head, {now} lead to the tail in "{after.name}", against {was} in '
        f'"{before.name}".',
        f"From the head, a {percent(after.surfing.probability, 0)} chance of being in the tail "
        f'{takes} in "{after.name}", and {took} in "{before.name}".',
    ]
    if after.dead_ends > before.dead_ends:
        findings.append(f'"{after.name}" leaves {counted(after.dead_ends, "node")} with no links.')
    return findings


def network_findings(networks: Sequence[Network], of: str = "items") -> list[str]:
    """Return how far each network keeps the tail from the hits, then how much of it is in reach."""
    return clicks_findings(networks, of) + [_reach_finding(each, of) for each in networks]


def clicks_findings(networks: Sequence[Network], of: str) -> list[str]:
    """Return the clicks to the tail of each network that has a head to start from."""
    return [_clicks_finding(each, of) for each in networks if each.surfing]


def _clicks_finding(network: Network, of: str) -> str:
    assert network.surfing
    start = "a hit" if of == "items" else "one of the most active users"
    goal = f"a {network.surfing.probability * 100:g}% chance of being in the tail"
    chain, graph = network.clicks_to_tail, network.clicks_to_tail_on_graph
    if chain is None:
        clicks, tail = len(network.surfing.chain) - 1, network.surfing.chain[-1][2]
        text = f"a surfer from {start} does not get to {goal}: after {clicks} clicks it is "
        text += percent(tail)
    else:
        text = f"from {start} it takes {counted(chain, 'click')} to have {goal}"
    if graph != chain:
        on_graph = "does not get there" if graph is None else f"takes {counted(graph, 'click')}"
        text += f". That is by the three-state chain; a surfer on the graph itself {on_graph}"
    return f'In the network "{network.name}", {text}.'


def _reach_finding(network: Network, of: str) -> str:
    if not network.edges:
        return f'The network "{network.name}" has no links.'
    finding = (
        f'In "{network.name}", {percent(network.connected_pairs)} of pairs of {of} are joined by a '
        f"path, of {number(network.mean_path, 1)} clicks on average."
    )
    unlinked = f" Nothing links to {count(network.never_linked)} of its {network.nodes:,} {of}."
    return finding + unlinked if network.never_linked else finding


def _mean_path(network: Network) -> str:
    low, high = network.mean_path_interval or (0, 0)
    margin = f" ± {number((high - low) / 2, 2)}" if network.mean_path_interval else ""
    return number(network.mean_path, 2) + margin


def _exponent(network: Network, less: int) -> str:
    fit = network.power_law
    return f"{number(fit.exponent - less, 2)} ± {number(fit.error, 2)}" if fit else UNDEFINED


def _clicks(network: Network, clicks: int | None) -> str:
    return "not reached" if network.surfing and clicks is None else count(clicks)


_YES_NO = {True: "yes", False: "no", None: UNDEFINED}

_PROPERTIES: dict[str, Callable[[Network], str]] = {
    "Nodes": lambda n: count(n.nodes),
    "Edges": lambda n: count(n.edges),
    "Mean degree": lambda n: number(n.mean_degree, 2),
    "Mean similarity or score of a link": lambda n: number(n.mean_similarity),
    "The same of a link from the head": lambda n: number(n.head_similarity),
    "Mean path": _mean_path,
    "Mean path of a random graph": lambda n: number(n.random_path, 2),
    "Diameter": lambda n: "≥ " * bool(n.sampled_sources) + count(n.diameter),
    "Connected pairs": lambda n: percent(n.connected_pairs),
    "Giant component": lambda n: f"{count(n.giant_component)} ({percent(n.giant_share)})",
    "Never linked to": lambda n: count(n.never_linked),
    "Dead ends": lambda n: count(n.dead_ends),
    "Clustering": lambda n: number(n.clustering),
    "Clustering of a random graph": lambda n: number(n.random_clustering, 5),
    "Small world": lambda n: _YES_NO[n.small_world],
    "Power-law exponent, density": lambda n: _exponent(n, 0),
    "Power-law exponent, cumulative": lambda n: _exponent(n, 1),
    "Assortativity": lambda n: number(n.assortativity),
    "In-degree against popularity, r": lambda n: number(n.popularity_correlation),
    "Clicks to the tail, chain": lambda n: _clicks(n, n.clicks_to_tail),
    "Clicks to the tail, graph": lambda n: _clicks(n, n.clicks_to_tail_on_graph),
}


def network_table(networks: Sequence[Network]) -> Table:
    """Return one column a network, without the rows that none of them defines."""
    rows = [[label, *map(cell, networks)] for label, cell in _PROPERTIES.items()]
    columns = [Column("Property", numeric=False), *(Column(each.name) for each in networks)]
    return Table("Networks", columns, [row for row in rows if set(row[1:]) != {UNDEFINED}])


def page_view_tables(networks: Sequence[Network]) -> list[Table]:
    """Return the precision and evenness for each page view, if any network has them."""
    columns = [
        Column("Network", numeric=False),
        Column("Links", "How many links a page shows."),
        Column(
            "Precision", "The share of those links that lead to a held-out pick. Higher is better."
        ),
        Column("Evenness", "1 if all items are shown equally often, 0 if only one is."),
        Column("Change in precision", "Against the network that has no figure here."),
    ]
    rows = [
        [
            each.name,
            count(each.links_shown),
            _with_ends(each.precision, each.precision_interval, 4),
            _with_ends(each.evenness, each.evenness_interval, 3),
            f"{change(c.difference)} ({change(c.low)} to {change(c.high)})"
            if (c := each.precision_change)
            else UNDEFINED,
        ]
        for each in networks
        if each.precision is not None
    ]
    width = len(columns) - (not any(each.precision_change for each in networks))
    table = Table("For each page view", columns[:width], [row[:width] for row in rows])
    return [table] if rows else []


def _with_ends(value: float | None, ends: tuple[float, float] | None, digits: int) -> str:
    spread = f" ({number(ends[0], digits)} to {number(ends[1], digits)})" if ends else ""
    return number(value, digits) + spread


def transition_tables(networks: Sequence[Network]) -> list[Table]:
    """Return the paper's Table 2, if any network has popularity."""
    columns = [Column("Network", numeric=False), Column("From", numeric=False)]
    columns += [Column(f"To {part.lower()}") for part in PARTS]
    rows = [
        [network.name, part, *map(percent, shares)]
        for network in networks
        for part, shares in zip(PARTS, network.transitions or (), strict=False)
    ]
    return [Table("Where links lead", columns, rows)] if rows else []


def hub_table(network: Network, most: int | None = None) -> Table:
    """Return the nodes with the most links to them."""
    columns = [Column("Name", numeric=False), Column("Links to it")]
    if network.transitions:
        columns += [Column("Popularity"), Column("Part", numeric=False)]
    rows = [
        [hub.name, count(hub.in_degree), count(hub.popularity), hub.part or ""][: len(columns)]
        for hub in network.hubs[:most]
    ]
    return Table(f"Hubs: {network.name}", columns, rows)
