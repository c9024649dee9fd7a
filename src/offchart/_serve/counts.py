"""The file in which a live policy saves its counts."""

from pathlib import Path

from pydantic import NonNegativeFloat, NonNegativeInt

from offchart._data.records import Record
from offchart._serve.versioned import read_record

COUNTS_VERSION = 1


class Replica(Record):
    """The slots that one replica gave each item, as they were after so many of its requests."""

    requests: NonNegativeInt
    slots: dict[str, NonNegativeFloat]


class SavedCounts(Record):
    """What a live policy has counted, and what it has merged from others.

    Attributes:
        spread: The recent requests, and the summed spread of their values. It scales the quotas.
        debts: The slots that each group is owed, and those that it has had too many of.
    """

    format_version: int = COUNTS_VERSION
    replicas: dict[str, Replica]
    spread: tuple[NonNegativeFloat, NonNegativeFloat]
    debts: dict[str, tuple[NonNegativeFloat, NonNegativeFloat]]


def read_counts(path: Path) -> SavedCounts:
    """Read what `LivePolicy.save` wrote."""
    return read_record(path, SavedCounts, COUNTS_VERSION, "Give a file that save() wrote.")
