"""How slots pile up on the most shown items."""

import numpy as np

from offchart._audit.run import Run
from offchart._data.records import Record
from offchart._evaluate.exposure import cumulative_shares

_POINTS = 40


class Lorenz(Record):
    """The share of slots that the most shown items hold, at some shares of the catalogue."""

    item_shares: tuple[float, ...]
    slot_shares: tuple[float, ...]


def measure(run: Run) -> Lorenz:
    """Return the Lorenz curve from the most shown item down, sampled evenly on a log axis."""
    slots = run.outcome.slots
    ranks = np.unique(np.geomspace(1, len(slots), _POINTS).round().astype(np.int64))
    item_shares = tuple((ranks / len(slots)).round(8).tolist())
    return Lorenz(item_shares=item_shares, slot_shares=cumulative_shares(slots, ranks))
