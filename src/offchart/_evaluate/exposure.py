"""How evenly slots, or anything else that is counted, spread over items."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def evenness(exposure: NDArray[Any]) -> float | None:
    """Return 1 - Gini of item exposure: 0 if one item has every slot, 1 if all have as many.

    It is undefined, None, for a single item or no slots. Vargas & Castells (2014), eq. 2.

    Args:
        exposure: Shape (items,). Slots per item, zero for items never shown.
    """
    ordered = np.sort(exposure).astype(np.float64)
    size, total = len(ordered), ordered.sum()
    if size < 2 or total <= 0:
        return None
    gini = (np.arange(1 - size, size, 2) * ordered).sum() / total / (size - 1)
    return float(np.clip(1 - gini, 0, 1))


def entropy(exposure: NDArray[Any]) -> float | None:
    """Return the Shannon entropy of item exposure in bits, or None for no slots."""
    shares = exposure[exposure > 0] / max(exposure.sum(), 1)
    return float((shares * np.log2(1 / shares)).sum()) if len(shares) else None


def correlation(first: NDArray[Any], second: NDArray[Any]) -> float | None:
    """Return Pearson's r, or None where either side is constant."""
    if len(first) < 2 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    return float(np.corrcoef(first / np.abs(first).max(), second / np.abs(second).max())[0, 1])


def share(part: float, whole: float) -> float | None:
    """Return a fraction, or None of nothing."""
    return float(part / whole) if whole else None


def cumulative_shares(counts: NDArray[Any], ranks: NDArray[Any]) -> tuple[float, ...]:
    """Return the share of the total that the largest counts hold, down to each rank from 1."""
    running = np.cumsum(np.sort(counts)[::-1], dtype=np.float64)
    return tuple((running[ranks - 1] / (running[-1] or 1)).round(6).tolist())
