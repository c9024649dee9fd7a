"""The verdict on a network: does it trap people among the hits?

If links ignored popularity, a few random clicks would end in the tail as often as the tail's share
of all items. The verdict sets the real chance against that share.
"""

from collections.abc import Sequence
from typing import Literal

from offchart._evaluate.long_tail import TAIL, LongTail
from offchart._network.result import Network, Reach, Surfing

_CLICKS = 5
_TRAPS_BELOW = 0.2
_OPEN_FROM = 0.5


def reach(surfing: Surfing, long_tail: LongTail) -> Reach | None:
    """Judge a network by its surfer on the graph. A catalogue with no tail gets no verdict."""
    in_tail, tail_size = surfing.graph[_CLICKS][TAIL], 1 - long_tail.mid_end / long_tail.items
    if not tail_size:
        return None
    verdict: Literal["traps", "leans", "open"] = "leans"
    if in_tail < _TRAPS_BELOW * tail_size:
        verdict = "traps"
    elif in_tail >= _OPEN_FROM * tail_size:
        verdict = "open"
    return Reach(verdict=verdict, clicks=_CLICKS, in_tail=in_tail, tail_size=tail_size)


def most_open(networks: Sequence[Network]) -> str | None:
    """Return the name of the network that leads to the tail most often."""
    chances = {each.name: each.reach.in_tail for each in networks if each.reach}
    return max(chances, key=chances.__getitem__, default=None)
