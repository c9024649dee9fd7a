"""The report's sections on networks, which other kinds of result share."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

from offchart._base.words import count, number
from offchart._evaluate.gates import Requirement
from offchart._network import charts
from offchart._network.result import Network, NetworkAudit
from offchart._network.summary import (
    before_and_after_findings,
    hub_table,
    network_table,
    page_view_tables,
    transition_tables,
)
from offchart._report.document import Figure, Section, Table
from offchart._report.gates import requirement_tables
from offchart._tail.sections import long_tail_section, model_section

_SCALE_FREE = {
    "yes": " It fits better than a lognormal, so the network looks scale-free.",
    "fits better": " A lognormal fits better, so the network is not scale-free.",
    "fits as well": " A lognormal fits as well, so this does not show a scale-free network.",
    "too steep": " That is too steep to call scale-free.",
    None: "",
}


def sections(result: NetworkAudit) -> list[Section]:
    found = requirement_sections(result.requirements)
    found += network_sections(result.networks, of=result.of)
    if result.long_tail is None:
        return found
    tail = long_tail_section(result.long_tail, "Popularity" if result.of == "items" else "Activity")
    return [*found, replace(tail, folded=True), model_section(result.long_tail)]


def network_sections(
    networks: Sequence[Network], *, of: str = "items", folded: bool = False, is_fix: bool = False
) -> list[Section]:
    """Return the sections on some networks side by side, leaving out those with nothing to show.

    Args:
        folded: Whether to fold the findings too. The structure of a network is always folded.
        is_fix: Whether they are one network before and after a fix.
    """
    linked = [network for network in networks if network.edges]
    surfing = before_and_after_section(*networks) if is_fix and linked else _surfing(linked)
    findings = _page_views(networks), surfing, _hubs(linked, names_users=of == "users")
    structure = _navigation(networks), _connectivity(linked)
    return [replace(each, folded=folded) for each in findings if each] + [
        replace(each, folded=True) for each in structure if each
    ]


def requirement_sections(requirements: Sequence[Requirement]) -> list[Section]:
    """Return the section on the rules for some networks, if there are any."""
    tables = requirement_tables(requirements, "Network")
    return [Section("Requirements", tables)] if tables else []


def before_and_after_section(before: Network, after: Network) -> Section:
    """Return what a fix did to where the head's links lead, and to the clicks to the tail.

    `measure_networks` gives the two records.
    """
    both = before, after
    surfing = _surfing([each for each in both if each.edges])
    parts: list[str | Table] = [*before_and_after_findings(*both), *transition_tables(both)]
    return Section("From the hits to the tail", [*parts, *(surfing.parts if surfing else ())])


def _page_views(networks: Sequence[Network]) -> Section | None:
    measured = next((each for each in networks if each.precision is not None), None)
    if measured is None:
        return None
    views = (
        "Each test row with a next row in its visit is a view of its item's page, and a hit is a "
        "link to that next item."
        if measured.hit_is == "next item"
        else "Each training item of a test user is a view of its page, and a hit is a link to one "
        "of that user's test items."
    )
    text = (
        f"{views} There are {count(measured.views)} views. Busy pages count for more, since a link "
        "is shown once for each view. In brackets are 95% intervals, over users or visits."
    )
    return Section("What visitors are shown", [text, *page_view_tables(networks)])


def _surfing(networks: Sequence[Network]) -> Section | None:
    figures = [
        Figure(
            f"transitions-{network.name}" if len(networks) > 1 else "transitions",
            f"Where links lead: {network.name}",
            "Each row splits the links of a typical node. More at the top right opens the tail.",
            charts.transition_chart(network),
        )
        for network in networks
        if network.transitions
    ]
    if any(network.surfing for network in networks):
        caption = "A faster rise is better. The flat line is the chance that was asked for."
        figures.append(
            Figure("clicks", "Clicks to the tail", caption, charts.click_chart(networks))
        )
    text = (
        "A surfer starts in the head and clicks links at random. The line marked graph follows "
        "the real links, and so can be caught among hits that link only to each other. The one "
        "marked chain uses only the average shares of links between head, mid and tail."
    )
    return Section("From the hits to the tail", [text, *figures]) if figures else None


def _navigation(networks: Sequence[Network]) -> Section | None:
    text = (
        "The mean path is the fewest clicks from one node to another, averaged over the pairs that "
        "are connected, and the diameter is the most. In the giant component every node can reach "
        "every other. Clustering is the chance that two neighbours of a node are linked. A small "
        "world has paths nearly as short as a random graph's, and far more clustering."
    )
    return (
        Section("Getting around the network", [text, network_table(networks)]) if networks else None
    )


def _connectivity(networks: Sequence[Network]) -> Section | None:
    if not networks:
        return None
    figures = [
        Figure(
            "degree-counts",
            "Degree distribution",
            "How many nodes have each number of links. Log axes cannot show those with none.",
            charts.degree_count_chart(networks),
        ),
        Figure(
            "degrees",
            "Cumulative degree distribution",
            "On these log axes a power law is a straight line. A long reach to the right is hubs.",
            charts.degree_chart(networks),
        ),
        Figure(
            "assortativity",
            "Do hubs link to hubs?",
            "A rising curve, and a positive assortativity, keep a surfer among the hubs.",
            charts.by_in_degree_chart(networks, "neighbor_in_degree", "Neighbours' mean in-degree"),
        ),
    ]
    verdicts = [_power_law(network) for network in networks if network.power_law]
    return Section("How links are spread", [*verdicts, *(each for each in figures if each.chart)])


def _power_law(network: Network) -> str:
    fit = network.power_law
    assert fit
    return (
        f'In "{network.name}", a power law fitted to the {count(fit.nodes)} nodes of in-degree '
        f"{count(fit.min_degree)} or more has exponent {number(fit.exponent, 2)} ± "
        f"{number(fit.error, 2)} (cumulative: {number(fit.cumulative_exponent, 2)})."
        + _SCALE_FREE[fit.scale_free]
    )


def _hubs(networks: Sequence[Network], *, names_users: bool) -> Section | None:
    figure = Figure(
        "hubs",
        "Are the hubs the hits?",
        "A rising curve means that links go to what is already popular. Flat is unbiased.",
        charts.by_in_degree_chart(networks, "popularity", "Mean popularity"),
    )
    # In an inverted graph nearly every node has K links to it, and none stands out.
    tables = [
        hub_table(each)
        for each in networks
        if each.hubs and each.hubs[0].in_degree > ceil(each.mean_degree or 0)
    ]
    parts: list[Figure | Table] = [figure, *tables] if figure.chart else [*tables]
    return Section("Hubs", parts, names_users=names_users) if parts else None
