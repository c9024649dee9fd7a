"""What was served beside the lists themselves: the links between items, and the launches."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import gammainc

from offchart._base.notes import is_warning
from offchart._data.ids import Ids
from offchart._data.inputs.items import ItemTable
from offchart._launch.releases import Releases
from offchart._launch.result import Launch
from offchart._monitor.exposure import Exposure
from offchart._monitor.periods import as_date
from offchart._network.api import network
from offchart._network.result import Network

_FALSE_DISCOVERIES = 0.05


def networks_shown(
    arms: Sequence[Exposure], served: Ids, table: ItemTable | None, seed: int
) -> tuple[tuple[Network, ...], list[str]]:
    """Audit the links that each arm showed, each weighted by its slots, and return notes.

    Args:
        served: The items of the tallies.
    """
    graphs = {}
    for arm in arms:
        links = arm.tally.links.totals()
        links = links.only(links.amounts["slots"] > 0)
        if len(links.keys):
            labels = pa.array(served.labels, pa.string())
            source, target = map(labels.take, np.divmod(links.keys, 2**31))
            graphs[arm.name] = pa.table(
                {"source": source, "target": target, "weight": links.amounts["slots"]}
            )
    if not graphs:
        return (), []
    ranked = arms[0].catalogue.popularity
    counts = pa.table({"item": pa.array(ranked.ids.labels, pa.string()), "count": ranked.counts})
    found = network(graphs, popularity=counts, items=table, seed=seed)
    # The other notes are about reading the tables that were made here.
    return found.networks, [
        note for note in found.notes if is_warning(note) or note.startswith("Network ")
    ]


def launches_shown(arms: Sequence[Exposure], served: Ids, releases: Releases) -> tuple[Launch, ...]:
    """Return the slots and clicks of each new item, in all arms together."""
    places = served.find(releases.item_ids)

    def of_each_and_of_all(amount: str) -> tuple[NDArray[np.float64], float]:
        by_item = np.sum([arm.by_item(amount) for arm in arms], axis=0)
        return np.append(by_item, 0)[places], by_item.sum()

    slots, all_slots = of_each_and_of_all("slots")
    clicks = is_well = None
    if all("clicks" in arm.outcomes for arm in arms):
        clicks, all_clicks = of_each_and_of_all("clicks")
        usual = (all_clicks - clicks + 1) / (all_slots - slots + 1)
        is_well = _beyond_chance(clicks, usual * slots)
    return tuple(
        Launch(
            item=item,
            promised=int(releases.promised[at]) if releases.stated[at] else None,
            slots=int(slots[at]),
            clicks=None if clicks is None else round(clicks[at]),
            released=None if np.isnan(when) else as_date(int(when // 86_400)),
            doing_well=None if is_well is None else bool(is_well[at]),
        )
        for at, (item, when) in enumerate(zip(releases.item_ids, releases.dates, strict=True))
    )


def _beyond_chance(counts: NDArray[np.float64], expected: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return which Poisson counts are too high for chance, by Benjamini and Hochberg's rule."""
    p_values = np.where((counts > 0) & (expected > 0), gammainc(np.maximum(counts, 1), expected), 1)
    ordered = np.sort(p_values[expected > 0])
    passing = ordered[
        ordered <= _FALSE_DISCOVERIES * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)
    ]
    return np.asarray(p_values <= passing.max(initial=-1))
