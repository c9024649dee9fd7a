"""What replicas of a live policy have shown, in a form that they can save and share.

Each process has a random name, and every count belongs to one name. A merge replaces a name's
share by a later one and never adds to it, so neither repeats nor the order of merges matter.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from offchart._data.records import Record
from offchart._data.stored_json import naming_damage
from offchart._serve.manifest import read_versioned

COUNTS_VERSION = 2
# These bound the size of a file. Past them the smallest shares, or the oldest names, are dropped.
_MOST_REPLICAS, _MOST_ANCESTORS = 100, 100


class Ancestor(NamedTuple):
    """An earlier process, as it was after so many requests, and its part of an heir's slots."""

    requests: NonNegativeInt
    part: NonNegativeFloat


class Replica(Record):
    """The slots that one process gave each item, as they were after so many of its requests.

    Attributes:
        parent: The process whose saved counts it went on from.
        ancestors: Earlier processes whose slots were added to these.
    """

    requests: NonNegativeInt
    slots: dict[str, NonNegativeFloat]
    parent: str | None = None
    ancestors: dict[str, Ancestor] = Field(default_factory=dict)


class SavedCounts(Record):
    """What a live policy has counted, and what it has merged from others. Format 1 has no `name`.

    Attributes:
        name: That of the process that saved it.
        spread: The recent requests, and that many times the usual spread of their values. It
            scales the quotas' bonuses.
        debts: The slots that each group is owed, and those that it has had too many of.
    """

    format_version: int = COUNTS_VERSION
    name: str | None = None
    replicas: dict[str, Replica]
    spread: tuple[NonNegativeFloat, NonNegativeFloat]
    debts: dict[str, tuple[NonNegativeFloat, NonNegativeFloat]]


def read_counts(path: Path) -> SavedCounts:
    """Read what `LivePolicy.save` wrote."""
    stored = read_versioned(path, COUNTS_VERSION, "Give a file that save() wrote.")
    with naming_damage(path):
        return SavedCounts.model_validate(stored)


def merged(ours: Mapping[str, Replica], theirs: Mapping[str, Replica]) -> dict[str, Replica]:
    """Return the latest share of each name, less those that are part of another."""

    def lateness(share: Replica) -> tuple[float, ...]:
        # Of two copies of one share, the one that has faded more has been through more requests.
        return share.requests, len(share.ancestors), -sum(share.slots.values())

    shares = dict(ours)
    for name, share in theirs.items():
        shares[name] = max(share, shares.get(name, share), key=lateness)
    within = dict(
        sorted((name, each.requests) for x in shares.values() for name, each in x.ancestors.items())
    )
    kept = [name for name, share in shares.items() if share.requests > within.get(name, -1)]
    kept.sort(key=lambda name: (-sum(shares[name].slots.values()), name))
    return {name: shares[name] for name in kept[:_MOST_REPLICAS]}


def unshared_parts(shares: Mapping[str, Replica], own_name: str) -> dict[str, float]:
    """Return the part of each share that no other holds too.

    Two replicas that were started from one file have the same ancestor, who may still be alive.
    """
    counted, parts = {own_name, *shares}, {}
    for name in sorted(shares):
        ancestors = shares[name].ancestors
        parts[name] = max(1 - sum(ancestors[x].part for x in ancestors if x in counted), 0)
        counted.update(ancestors)
    return parts


def after_restart(saved: SavedCounts) -> dict[str, Replica]:
    """Return a file's shares, with its saver's and its parent's as one. So restarts add none."""
    shares = dict(saved.replicas)
    last = shares.get(saved.name or "")
    if saved.name and last and last.parent and (parent := shares.pop(last.parent, None)):
        slots = dict(parent.slots)
        for item, count in last.slots.items():
            slots[item] = slots.get(item, 0) + count
        inherited = sum(parent.slots.values()) / (sum(slots.values()) or 1)
        own = max(1 - sum(each.part for each in parent.ancestors.values()), 0)
        line = [(last.parent, Ancestor(parent.requests, own)), *parent.ancestors.items()]
        ancestors = {
            name: Ancestor(requests, round(part * inherited, 8))
            for name, (requests, part) in line[:_MOST_ANCESTORS]
        }
        shares[saved.name] = Replica(requests=last.requests, slots=slots, ancestors=ancestors)
    return shares
