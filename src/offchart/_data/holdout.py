"""Hold some of a log's pairs out, for testing."""

from dataclasses import replace
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, check_choice, check_count, check_fraction, option
from offchart._base.notes import warning
from offchart._data.inputs.dated import read_dated
from offchart._data.interactions import (
    Interactions,
    has_repeats,
    has_times,
    hits_only,
    select,
    times_of,
    traits_of,
)
from offchart._data.sparse import entry_places, entry_rows

SplitBy = Literal["random", "time"]

TEST_SHARE = 0.2
_USERS_A_BLOCK = 4096
_LOT_BITS = 50


def split_log(
    log: Interactions, *, by: SplitBy | None = None, test_share: float = TEST_SHARE, seed: int = 0
) -> tuple[Interactions, Interactions]:
    """Return the training pairs, and the hits among the test pairs."""
    train, test = divide(log, method_for(log, by), test_share, seed)
    return train, hits_only(test)


def divide(
    log: Interactions, by: SplitBy, test_share: float, seed: int
) -> tuple[Interactions, Interactions]:
    """Return both sides. By time, a pair that is repeated after the cut is on both."""
    check_split(by, test_share, seed)
    if by == "random":
        held = drawn_pairs(log, test_share, seed)
        return select(log, ~held), select(log, held)
    cut = time_cut(log, test_share)
    if not has_repeats(log):
        return select(log, times_of(log) < cut), select(log, times_of(log) >= cut)
    rows = read_dated(log, None)
    train, test = rows.sides(cut)
    return replace(train, notes=log.notes), replace(test, notes=log.notes)


def method_for(log: Interactions, by: SplitBy | None) -> SplitBy:
    """Return the method that was asked for, or else "time" for a log with times that differ."""
    if by is not None:
        return by
    if fault := traits_of(log).why_no_times:
        raise InputError(
            f"A log with times is split by time, and these cannot be read. {fault} Or split at "
            "random, which flatters a model: `audit --split-by random`, or `split --by random`."
        )
    return "time" if has_times(log) and np.ptp(times_of(log)) > 0 else "random"


def ignored_times(log: Interactions) -> list[str]:
    """Return the warning that a random split needs if the log has times, or none."""
    if not has_times(log) or not np.ptp(times_of(log)):
        return []
    text = (
        "a random split ignores its times. A model then learns from rows that came after those "
        "that test it, which flatters it."
    )
    return [warning(text, log.source.name)]


def check_split(by: str | None, test_share: float, seed: int) -> None:
    """Refuse settings that cannot split any log."""
    check_choice("by", by or "time", ("random", "time"))
    check_count("seed", seed, least=0)
    check_fraction("The test share", test_share)
    if test_share in (0, 1):
        raise InputError("The test share must lie between 0 and 1, such as 0.2.")


def drawn_pairs(log: Interactions, share: float, seed: int) -> NDArray[np.bool_]:
    """Draw a share of each user's pairs. The mask is in the order of the matrix's entries."""
    sizes, random = np.diff(log.matrix.indptr), np.random.default_rng(seed)
    quotas = _quotas(log, share, random)
    blocks = pairwise([*range(0, len(sizes), _USERS_A_BLOCK), len(sizes)])
    return np.concatenate([_draw(sizes[a:b], quotas[a:b], random) for a, b in blocks])


def last_pairs(log: Interactions, share: float, seed: int) -> NDArray[np.bool_]:
    """Return the latest share of each user's pairs, as `drawn_pairs` does."""
    starts, random = log.matrix.indptr, np.random.default_rng(seed)
    users, held = entry_rows(starts), np.empty(log.matrix.nnz, bool)
    quotas = _quotas(log, share, random)
    order = np.lexsort((random.random(len(users)), -times_of(log), users))
    held[order] = entry_places(starts) < quotas[users]
    return held


def time_cut(log: Interactions, share: float) -> float:
    """Return the instant from which nearest to a share of the pairs begin."""
    times = times_of(log)
    place = min(round(len(times) * (1 - share)), len(times) - 1)
    near = np.partition(times, place)[place]
    after = times.min(where=times > near, initial=np.inf)
    if not (cuts := [cut for cut in (near, after) if times.min() < cut < np.inf]):
        raise InputError(
            f"{log.source.name} cannot be split by time: every pair starts at the same instant. "
            f"Choose another column with {option('time_col')}, or split at random."
        )
    return float(min(cuts, key=lambda cut: abs(np.mean(times >= cut) - share)))


def _quotas(log: Interactions, share: float, random: np.random.Generator) -> NDArray[np.int64]:
    """Return how many pairs of each user to hold out, which is never all."""
    sizes = np.diff(log.matrix.indptr)
    if sizes.max() < 2:
        raise InputError(
            f"{log.source.name} cannot be split: no user has two items, one to learn from and "
            "one to test. Check that the right columns were read."
        )
    # Rounding at random keeps the share right on average, even where most users have few pairs.
    quotas = np.minimum((share * sizes + random.random(len(sizes))).astype(np.int64), sizes - 1)
    if not quotas.any():
        quotas[sizes.argmax()] = 1
    return np.asarray(quotas)


def _draw(
    sizes: NDArray[np.int32], quotas: NDArray[np.int64], random: np.random.Generator
) -> NDArray[np.bool_]:
    """Give each pair a random lot, and choose each user's `quota` lowest."""
    lots = np.repeat(np.arange(len(sizes), dtype=np.int64) << _LOT_BITS, sizes)
    lots |= random.integers(1 << _LOT_BITS, size=len(lots))
    first_kept = np.sort(lots)[np.cumsum(sizes) - sizes + quotas]
    return np.asarray(lots < np.repeat(first_kept, sizes))
