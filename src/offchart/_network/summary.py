"""Networks in words, and side by side as in Celma & Herrera (2008), Table 1."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from offchart._base.numerals import UNDEFINED, count, number, percent
from offchart._base.words import counted
from offchart._network.result import Network, NetworkAudit
from offchart._report.document import Brief, Column, Highlight, Summary, Table, Tone
from offchart._report.style import PARTS

TITLE = "Network audit"

TERMS = {
    "hub": "An item or a user that very many others link to.",
    "in-degree": "The number of links that lead to an item or a user.",
    "node": "One item, or one user, in a network.",
    "surfer": "An imagined visitor who follows links at random.",
    "assortativity": "From -1 to 1: how far much-linked nodes link to other much-linked ones.",
    "scale-free": "Having a few hubs with vastly more links than the rest, by a power law.",
}

_HUBS_SHOWN = 5
_WORDS = {
    "items": ("the hits", "a hit", "a little-known item"),
    "users": ("the most active users", "a very active user", "one of the least active"),
}
_VERDICTS: dict[str, tuple[str, Tone]] = {
    "traps": ("This network traps people among {}.", "bad"),
    "leans": ("This network leans toward {}, but does not trap people.", "caution"),
    "open": ("This network does not trap people among {}.", "good"),
}


def summary(result: NetworkAudit) -> Summary:
    networks = result.networks
    tables = [network_table(networks), *transition_tables(networks)]
    tables += [hub_table(each, _HUBS_SHOWN) for each in networks if each.hubs]
    highlights = [
        Highlight(
            percent(each.reach.in_tail, 0),
            f"are in the tail {each.reach.clicks} clicks from the head: {each.name}",
        )
        for each in networks
        if each.reach and len(networks) > 1
    ]
    findings = network_findings(networks, result.of)
    return Summary(findings, tables, highlights[:4], _brief(result), TERMS)


def _brief(result: NetworkAudit) -> Brief | None:
    first = result.networks[0]
    if result.long_tail is None:
        return Brief(
            "Without popularity, there is no telling whether these links trap people.",
            remedy="Run it again with a log or a table of counts as the popularity.",
        )
    if first.reach is None and first.surfing:
        _, start, end = _WORDS[result.of]
        clicks, in_tail = len(first.surfing.graph) - 1, first.surfing.graph[-1][2]
        return Brief(
            f"From {start}, {clicks} random clicks end at {end} {percent(in_tail, 0)} of the time."
        )
    brief = reach_brief(first, result.of)
    best = next((each for each in result.networks if each.name == result.most_open), first)
    if brief is None or best is first or best.reach is None:
        return brief
    remedy = (
        f'Of the networks given, "{best.name}" is the most open: the chance there is '
        f"{percent(best.reach.in_tail, 0)}."
    )
    return replace(brief, remedy=remedy, cost=similarity_cost(first, best))


def reach_brief(network: Network, of: str) -> Brief | None:
    """Say whether a network traps people among the hits, if it has a verdict."""
    reach = network.reach
    if reach is None:
        return None
    hits, one, other = _WORDS[of]
    verdict, tone = _VERDICTS[reach.verdict]
    problem = (
        f'In "{network.name}", someone who starts at {one} and follows {reach.clicks} links at '
        f"random has a {percent(reach.in_tail, 0)} chance of ending at {other}."
    )
    extent = (
        f"Such {of} are {percent(reach.tail_size, 0)} of all, so if links ignored popularity "
        f"the chance would be about {percent(reach.tail_size, 0)}."
    )
    if network.never_linked:
        unlinked = f"{count(network.never_linked)} of its {network.nodes:,} {of}"
        extent += f" No link at all leads to {unlinked}."
    brief = Brief(verdict.format(hits), tone, problem, extent)
    if reach.verdict == "open":
        return replace(brief, remedy="No change is needed on this account.")
    return replace(
        brief,
        remedy=f"When choosing the links, count it against {of} that are similar to everything. "
        "offchart neighbors builds such links from a log, with its --fix option.",
        cost="The new links are a little less alike. That command measures by how much.",
    )


def similarity_cost(before: Network, after: Network) -> str:
    """Say how alike linked nodes are in two networks, and how many the second leaves unlinked."""
    costs = [
        f"The mean similarity of {links} goes from {number(was)} to {number(now)}."
        for links, was, now in (
            ("a link", before.mean_similarity, after.mean_similarity),
            ("a link from the head", before.head_similarity, after.head_similarity),
        )
        if was and now
    ]
    if after.dead_ends > before.dead_ends:
        costs.append(f"It leaves {count(after.dead_ends)} with an empty list.")
    return " ".join(costs)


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
    "Mean similarity of a link": lambda n: number(n.mean_similarity),
    "Mean similarity of a link from the head": lambda n: number(n.head_similarity),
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
