"""What the fixes that work on each user's top candidates share."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import check_count, check_fraction
from offchart._base.words import counted
from offchart._fixes.protocol import Evidence, Fix, Top

MOST_FITTED_USERS = 200_000
GAP_DEPTH = 100


@dataclass(frozen=True)
class Blended(Fix):
    """The settings of a fix that weighs a second aim against the scores of the top `depth`."""

    weight: float
    depth: int = field(default=100, kw_only=True)

    def __post_init__(self) -> None:
        check_fraction("weight", self.weight)
        check_count("depth", self.depth)


def fitting_sample(evidence: Evidence, depth: int) -> Top:
    """Return the candidates of all users, or where they are too many, of those first by hash."""
    users = len(evidence.user_ids)
    if users <= MOST_FITTED_USERS:
        return evidence.candidates(depth)
    note_once(
        evidence,
        f"Prices and exclusivity are fitted on {MOST_FITTED_USERS:,} of the "
        f"{counted(users, 'user')}, chosen by a hash of the id, and applied to all.",
    )
    rows = np.flatnonzero(evidence.user_ids.tie_rank < MOST_FITTED_USERS)
    return evidence.candidates(depth, rows)


def note_once(evidence: Evidence, note: str) -> None:
    """Add a note that every setting of a sweep would repeat."""
    if note not in evidence.notes:
        evidence.notes.append(note)


def winners(
    candidates: Top, places: NDArray[np.int32], scores: NDArray[np.float64] | None = None
) -> Top:
    """Return the candidates at some places, -1 being none. With no scores they get 1 / rank."""
    items = np.take_along_axis(candidates.items, places, axis=1)
    given = 1 / np.arange(1, places.shape[1] + 1) if scores is None else scores
    return Top(np.where(places < 0, -1, items), np.where(places < 0, 0.0, given))


def score_gaps(candidates: Top) -> NDArray[np.float64]:
    """Return each user's best score minus their 100th, or their last. No shift changes it."""
    last = np.maximum((candidates.items[:, :GAP_DEPTH] >= 0).sum(axis=1) - 1, 0)
    return np.asarray(candidates.scores[:, 0] - candidates.scores[np.arange(len(last)), last])
