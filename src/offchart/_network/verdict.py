"""The first screen on some networks, which `network`, `neighbors` and `audit` share.

Nothing here depends on the order of the networks.
"""

from collections.abc import Sequence

from offchart._base.words import change, count, number, percent
from offchart._network.result import HitReach, Network
from offchart._report.document import Assessment, Brief, Highlight, Tone

_WORDS = {
    "items": ("the hits", "a hit", "a little-known item"),
    "users": ("the most active users", "a very active user", "one of the least active"),
}
_VERDICTS: dict[str, tuple[str, Tone]] = {
    "traps": ("traps people among {}", "bad"),
    "leans": ("leans toward {} without trapping people", "caution"),
    "open": ("does not trap people among {}", "good"),
}
_SOME_STUCK, _MANY_STUCK = 0.01, 0.1  # Of the walks.
_MOST_HIGHLIGHTS = 4
_TUNE = (
    "To find the most even links at a cost that you set, run: offchart tune LOG --test TEST "
    "--network EDGES. To write them, run: offchart recommend LOG --network EDGES --policy DIR."
)


def brief(networks: Sequence[Network], of: str) -> Brief:
    """Lead with the worst network, and give the verdict on each by name."""
    each = assessments(networks, of)
    worst = _worst_first(networks)[0]
    if worst.reach is None:
        return Brief(
            "There is no telling whether these links trap people.",
            problem=" ".join(sorted(f'"{one.subject}" {one.text}' for one in each)),
            cost=cost(networks),
        )
    own = _assessment(worst, of)
    if own.tone == "good":
        lossy = any(one.tone != "good" for one in each)
        remedy = "" if lossy else "No change is needed on this account."
    elif worst.reach.verdict == "open":
        remedy = f"Add links to the {of} that have none, or check that the edge list is whole."
    else:
        remedy = _TUNE if of == "items" else ""
    return Brief(
        f'"{worst.name}" {own.text}',
        own.tone,
        problem=_problem(worst.name, worst.reach, of),
        extent=_extent(worst, worst.reach, of),
        remedy=remedy,
        cost=cost(networks),
        assessments=each if len(networks) > 1 else (),
    )


def assessments(networks: Sequence[Network], of: str = "items") -> list[Assessment]:
    """Return the verdict on each network, with any loss of precision that is beyond chance."""
    found = []
    for each in _worst_first(networks):
        own, lost = _assessment(each, of), each.precision_change
        if lost and lost.high < 0:
            fall, other = percent(-lost.difference), each.compared_with
            loss = f'Its precision is {fall} below that of "{other}".'
            own = Assessment(
                each.name, f"{own.text} {loss}", "bad" if own.tone == "bad" else "caution"
            )
        found.append(own)
    return found


def highlights(networks: Sequence[Network]) -> list[Highlight]:
    """Return the figures of the worst networks that fit on the first screen."""
    found: list[Highlight] = []
    for each in _worst_first(networks):
        own = []
        if each.reach:
            label = f"of walks are in the tail {each.reach.clicks} clicks from the head"
            own.append(Highlight(percent(each.reach.in_tail, 0), label, each.name))
        if each.precision is not None:
            own.append(Highlight(number(each.precision, 4), "precision for each view", each.name))
        if each.evenness is not None and len(networks) == 1:
            own.append(Highlight(number(each.evenness), "evenness for each view", each.name))
        found += own
    return found[:_MOST_HIGHLIGHTS]


def cost(networks: Sequence[Network]) -> str:
    """Say what one network's links cost against another's, which only held-out hits can tell."""
    if len(networks) < 2:
        return ""
    if all(each.precision is None for each in networks):
        return "Not measured. That takes networks of items, and held-out interactions as --test."
    if len({each.links_shown for each in networks}) > 1:
        return "Not compared, since the lists differ in length. Give -k to cut them alike."
    return " ".join(
        f'On held-out views, the precision of "{each.name}" is {change(found.difference)} '
        f'({change(found.low)} to {change(found.high)}) against that of "{each.compared_with}".'
        for each in _worst_first(networks)
        if (found := each.precision_change)
    )


def _worst_first(networks: Sequence[Network]) -> list[Network]:
    def place(network: Network) -> tuple[int, bool, float, str]:
        reach = network.reach
        if reach is None:
            return len(_VERDICTS), False, 0, network.name
        few_stuck = (reach.at_dead_end or 0) < _MANY_STUCK
        return [*_VERDICTS].index(reach.verdict), few_stuck, reach.in_tail, network.name

    return sorted(networks, key=place)


def _assessment(network: Network, of: str) -> Assessment:
    reach = network.reach
    if reach is None:
        return Assessment(network.name, f"has no verdict: {_why_none(network, of)}.", "neutral")
    verdict, tone = _VERDICTS[reach.verdict]
    text = verdict.format(_WORDS[of][0])
    if (reach.at_dead_end or 0) >= _MANY_STUCK:
        joint, tone = ("but", "caution") if tone == "good" else ("and", tone)
        stuck = percent(reach.at_dead_end, 0)
        text += f", {joint} {stuck} of walks stop at a dead end within {reach.clicks} clicks"
    return Assessment(network.name, f"{text}.", tone)


def _why_none(network: Network, of: str) -> str:
    if not network.edges:
        return "it has no links"
    if network.transitions is None:
        return "that takes a log or a table of counts, as --popularity"
    if network.surfing is None:
        return f"no link leads out of {_WORDS[of][0]}"
    return f"there are too few {of} to have a tail"


def _problem(name: str, reach: HitReach, of: str) -> str:
    _, start, end = _WORDS[of]
    return (
        f'In "{name}", someone who starts at {start} and follows {reach.clicks} links at random '
        f"has a {percent(reach.in_tail, 0)} chance of ending at {end}."
    )


def _extent(network: Network, reach: HitReach, of: str) -> str:
    extent = (
        f"Such {of} are {percent(reach.tail_size, 0)} of all, so if links ignored popularity "
        f"the chance would be about {percent(reach.tail_size, 0)}."
    )
    if network.never_linked:
        extent += f" No link leads to {count(network.never_linked)} of its {network.nodes:,} {of}."
    if network.dead_ends:
        extent += f" No link leads out of {count(network.dead_ends)}"
        if (reach.at_dead_end or 0) >= _SOME_STUCK:
            extent += f", and {percent(reach.at_dead_end, 0)} of the walks stop at such a dead end"
        extent += "."
    return extent
