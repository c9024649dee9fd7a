"""Hold some of a log's pairs out, for testing."""

from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, check_choice, check_count, check_fraction, option
from offchart._base.notes import remark
from offchart._data.interactions import Interactions, has_times, select, times_of

SplitBy = Literal["random", "time"]

_USERS_A_BLOCK = 4096
_LOT_BITS = 50


def split_log(
    log: Interactions, *, by: SplitBy = "random", test_share: float = 0.2, seed: int = 0
) -> tuple[Interactions, Interactions]:
    """Return the training pairs and the test pairs."""
    held = held_out(log, by=by, test_share=test_share, seed=seed)
    return select(log, ~held), select(log, held)


def ignored_times(log: Interactions) -> list[str]:
    """Return the note that a random split needs if the log has times, or no note."""
    if not has_times(log):
        return []
    text = (
        "The log has times, and a random split ignores them. A model then learns from rows that "
        "came after those that test it, which flatters it. To test on the latest rows, run "
        "offchart split with --by time or --at DATE."
    )
    return [remark(text, log.source.name)]


def check_split(by: str, test_share: float, seed: int) -> None:
    """Refuse settings that cannot split any log."""
    check_choice("by", by, ("random", "time"))
    check_count("seed", seed, least=0)
    check_fraction("The test share", test_share)
    if test_share in (0, 1):
        raise InputError("The test share must lie between 0 and 1, such as 0.2.")


def held_out(log: Interactions, *, by: SplitBy, test_share: float, seed: int) -> NDArray[np.bool_]:
    """Return whether each pair is a test pair, in the order of the matrix's entries."""
    check_split(by, test_share, seed)
    if by == "time":
        return _latest(log, test_share)
    starts, random = log.matrix.indptr, np.random.default_rng(seed)
    sizes = np.diff(starts)
    quotas = _quotas(sizes, test_share, random)
    if not quotas.any():
        raise InputError(
            f"{log.source.name} cannot be split: no user has two items, one to learn from and "
            "one to test. Check that the right columns were read."
        )
    blocks = pairwise([*range(0, len(sizes), _USERS_A_BLOCK), len(sizes)])
    return np.concatenate([_draw(sizes[a:b], quotas[a:b], random) for a, b in blocks])


def _quotas(
    sizes: NDArray[np.int32], share: float, random: np.random.Generator
) -> NDArray[np.int64]:
    # Rounding at random keeps the share right on average, even where most users have few pairs.
    quotas = np.minimum((share * sizes + random.random(len(sizes))).astype(np.int64), sizes - 1)
    if not quotas.any() and sizes.max() > 1:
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


def _latest(log: Interactions, share: float) -> NDArray[np.bool_]:
    """Cut at the instant that comes nearest to the share, so that equal times stay together."""
    times = times_of(log)
    place = min(round(len(times) * (1 - share)), len(times) - 1)
    cut = np.partition(times, place)[place]
    cuts = [held for held in (times >= cut, times > cut) if held.any() and not held.all()]
    if not cuts:
        raise InputError(
            f"{log.source.name} cannot be split by time: every pair starts at the same instant. "
            f"Choose another column with {option('time_col')}, or split at random."
        )
    return np.asarray(min(cuts, key=lambda held: abs(held.mean() - share)))
