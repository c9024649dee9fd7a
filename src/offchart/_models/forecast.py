"""What a job on a log will cost, said before it starts.

A neighbour search compares all the items of each user in pairs, or all the users of each item. So
its work is a sum of squares, and one robot or one ubiquitous item can be nearly all of it.

The seconds are those of one core of a server, and good to a factor of about three.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich.filesize import decimal

from offchart._base.errors import check_count, option
from offchart._base.notes import logger
from offchart._base.words import counted, percent, sample
from offchart._data.interactions import Interactions, activity, popularity
from offchart._engine.blocks import thread_count

BYTES_A_LINK = 20  # of a kNN model: its graph, the inverted one, and the ranking's own copy
_LONG_SECONDS = 10.0
_MOST_OUTLIERS = 20
_OUTLIER_GAP = 2  # An outlier is at least so many times as large as any of the others.
_LEAST_SHARE = 0.25  # of the whole job, for outliers to be named
_DENSE = 1 / 256  # From this share of filled cells, a binary log can be searched as bits.


class Outliers(NamedTuple):
    """The few users or items that are far larger than the rest, and the seconds that they add.

    Attributes:
        cap: A size that lies well between theirs and that of the rest.
    """

    noun: str
    ids: list[str]
    largest: int
    cap: int
    seconds: float


class Work(NamedTuple):
    """One part of a job: its operations, its seconds on one core, and its bytes beside the log."""

    operations: float
    seconds: float
    memory: float
    outliers: Outliers | None = None


def search_work(log: Interactions, of: str, k: int, *, values: bool = False) -> Work:
    """Return the work of finding the top `k` of a log's users or items."""
    check_count("k", k)
    if of == "items":
        noun, ids, sizes, count = "user", log.user_ids, activity(log), len(log.item_ids)
    else:
        noun, ids, sizes, count = "item", log.item_ids, popularity(log), len(log.user_ids)
    links = count * min(k, count - 1)

    def seconds_of(sizes: NDArray[np.int64]) -> float:
        by_pairs = 2e-9 * _squares(sizes)
        as_bits = not values and sizes.sum() >= _DENSE * count * len(sizes)
        return min(by_pairs, 5e-12 * float(sizes.sum()) * count) if as_bits else by_pairs

    order, outliers = np.argsort(-sizes, kind="stable"), None
    if few := _count_outliers(sizes[order]):
        between = np.sqrt(float(sizes[order[few - 1]]) * sizes[order[few]])
        added = seconds_of(sizes) - seconds_of(sizes[order[few:]])
        cap = int(float(f"{between:.2g}"))
        outliers = Outliers(noun, list(ids[order[:few]]), int(sizes.max()), cap, added)
    seconds = seconds_of(sizes) + 1e-7 * links
    return Work(_squares(sizes), seconds, 17 * links + 12 * log.matrix.nnz, outliers)


def knn_work(log: Interactions, of: str, k: int, passes: float) -> Work:
    """Return the work of some passes over all users' scores, from neighbours that are found."""
    count = len(log.item_ids if of == "items" else log.user_ids)
    k = min(k, count - 1)
    operations = passes * log.matrix.nnz * k
    return Work(operations, 3e-9 * operations, BYTES_A_LINK * count * k)


def als_work(log: Interactions, factors: int, iterations: int, passes: float) -> Work:
    """Return the work of training ALS, and of some passes over all users' scores."""
    check_count("factors", factors)
    check_count("iterations", iterations)
    users, items = log.matrix.shape
    # An iteration visits each pair from both sides, with 8 products of vectors each time.
    training = 16.0 * iterations * factors * (log.matrix.nnz + (users + items) * factors / 4)
    scoring = passes * users * items * factors
    memory = 12 * factors * (users + items + factors) + 24 * log.matrix.nnz
    return Work(training + scoring, 3e-10 * training + 1e-10 * scoring, memory)


def ease_work(log: Interactions, passes: float) -> Work:
    """Return the work of fitting EASE, and of some passes over all users' scores."""
    users, items = log.matrix.shape
    inverting, scoring = float(min(users, items)) ** 3, passes * log.matrix.nnz * items
    memory = 4 * items**2 + 16 * min(users, items) ** 2
    return Work(inverting + scoring, 3e-11 * inverting + 4e-10 * scoring, memory)


def announce(job: str, parts: Sequence[Work]) -> None:
    """Warn of a job that will be long, and of any outliers that are much of it."""
    seconds, threads = sum(part.seconds for part in parts), thread_count()
    if seconds / threads < _LONG_SECONDS:
        return
    memory = decimal(int(max(part.memory for part in parts)))
    operations = sum(part.operations for part in parts)
    logger.warning(
        f"{job} will take roughly {duration(seconds / threads)} on {counted(threads, 'thread')}, "
        f"for {operations / 1e9:,.0f} billion operations, and {memory} of memory beside the log."
    )
    for noun in "user", "item":
        found = [part.outliers for part in parts if part.outliers and part.outliers.noun == noun]
        share = sum(each.seconds for each in found) / seconds
        if share >= _LEAST_SHARE:
            logger.warning(_about_outliers(found[0], share))


def duration(seconds: float) -> str:
    """Return "40 seconds", "3 minutes" or "5 hours"."""
    if seconds < 100:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:,.0f} hours"


def _squares(sizes: NDArray[np.int64]) -> float:
    return float(np.square(sizes, dtype=np.float64).sum())


def _count_outliers(falling: NDArray[np.int64]) -> int:
    """Return how many of the first sizes stand before the last wide gap among them."""
    first = falling[: _MOST_OUTLIERS + 1]
    return int(np.flatnonzero(first[:-1] >= _OUTLIER_GAP * first[1:]).max(initial=-1)) + 1


def _about_outliers(outliers: Outliers, share: float) -> str:
    noun, ids = outliers.noun, outliers.ids
    other = "item" if noun == "user" else "user"
    size = counted(outliers.largest, other)
    if len(ids) == 1:
        who = f"{f'The item {sample(ids)}' if noun == 'item' else 'One user'}, with {size}, causes"
    else:
        examples = f", such as {sample(ids)}," if noun == "item" else ""  # no user is named
        who = f"{counted(len(ids), noun)} with up to {size}{examples} cause"
    keyword = option(f"max_{noun}_{other}s")
    in_python = f"oc.Reading({keyword}{outliers.cap})"
    setting = in_python if keyword.endswith("=") else f"{keyword} {outliers.cap}"
    return (
        f"{who} {percent(share, 0)} of that work, which grows with the square of each {noun}'s "
        f"{other}s. To leave such {noun}s out, read the log with {setting}."
    )
