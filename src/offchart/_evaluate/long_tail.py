"""The long-tail model of Celma & Herrera (2008), section 3.2.1."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import leastsq
from scipy.special import expit

from offchart._base.errors import InputError
from offchart._base.words import counted
from offchart._data.ids import Ids, inverse
from offchart._data.records import Record
from offchart._evaluate.exposure import cumulative_shares, evenness

HEAD, MID, TAIL = 0, 1, 2

_FEWEST_ITEMS = 4  # the model has three parameters
_FARTHEST_N50 = 1000  # times the number of items: past it, the fit is running away
_FALLBACK_CUTS = 0.2, 0.8
_ROUNDING = 1e-12


class RankCurve(Record):
    """Popularity at a sample of ranks, from 1 to the last: enough to draw it."""

    ranks: tuple[int, ...]
    counts: tuple[float, ...]
    cumulative_shares: tuple[float, ...]


class LongTail(Record):
    """Celma's long-tail model, and the head, mid and tail into which it cuts a catalogue.

    Attributes:
        n50: With `alpha` and `beta`, the fitted model. None where no fit exists.
        observed_n50: The fewest items that hold half of the total.
        head_end: The rank of the last item of the head. `mid_end` is that of the mid. Items
            of equal popularity are in one part.
        model_holds: If not, the cuts are where the cumulative share passes 20% and 80%.
        top_items: The size of the top 1%, rounded up. `top_share` is their share of the total.
    """

    n50: float | None
    alpha: float | None
    beta: float | None
    observed_n50: int
    head_end: int
    mid_end: int
    gini: float | None
    model_holds: bool
    items: int
    total: float
    head_share: float
    mid_share: float
    tail_share: float
    top_items: int
    top_share: float
    curve: RankCurve


class TailModel(NamedTuple):
    """F(x) = beta / ((n50 / x)^alpha + 1), the share of the total down to rank x: eq. 6."""

    n50: float
    alpha: float
    beta: float


@dataclass(frozen=True)
class Popularity:
    """Items with their popularity, their rank from 0, and their part of the long tail."""

    ids: Ids
    counts: NDArray[Any]
    ranks: NDArray[np.int32]
    parts: NDArray[np.int8]
    long_tail: LongTail
    notes: list[str]


def rank_items(ids: Ids, counts: NDArray[Any]) -> Popularity:
    """Fit the long tail, and place each item in it."""
    long_tail, notes = fit_long_tail(counts)
    ranks = _ranks(counts, ids.tie_rank)
    return Popularity(ids, counts, ranks, _parts(ranks, long_tail), long_tail, notes)


def parts_of(counts: NDArray[Any], long_tail: LongTail, tie_rank: NDArray[Any]) -> NDArray[np.int8]:
    """Return HEAD, MID or TAIL for each of the items that the model was fitted on."""
    return _parts(_ranks(counts, tie_rank), long_tail)


def top_end(popularity: Popularity) -> int:
    """Return the number of items in the top 1%, where those of equal popularity stay together."""
    return _end_of_ties(np.sort(popularity.counts)[::-1], popularity.long_tail.top_items)


def fit_long_tail(counts: NDArray[Any]) -> tuple[LongTail, list[str]]:
    """Fit the model, and cut the catalogue into head, mid and tail (eq. 7 and 8).

    Args:
        counts: Shape (items,). Each item's popularity, in any order.
    """
    ordered = np.sort(np.asarray(counts, np.float64))[::-1]
    size, total = len(ordered), float(ordered.sum())
    if not 0 < total < math.inf:
        raise InputError(
            f"The items' popularity sums to {total:g}, so there is no long tail to measure. "
            "Check which column holds the counts."
        )
    cumulative = np.minimum(np.cumsum(ordered) / total, 1)
    model = _fit(cumulative)
    head_end, mid_end, notes = _cuts(model, cumulative)
    head_end = _end_of_ties(ordered, head_end)
    mid_end = max(head_end, _end_of_ties(ordered, mid_end))
    head, head_and_mid = cumulative[[head_end - 1, mid_end - 1]]
    even, top_items = evenness(ordered), math.ceil(size / 100)
    record = LongTail(
        **(model._asdict() if model else dict.fromkeys(TailModel._fields)),
        observed_n50=_rank_reaching(cumulative, 0.5),
        head_end=head_end,
        mid_end=mid_end,
        gini=None if even is None else 1 - even,
        model_holds=not notes,
        items=size,
        total=total,
        head_share=head,
        mid_share=head_and_mid - head,
        tail_share=1 - head_and_mid,
        top_items=top_items,
        top_share=cumulative[top_items - 1],
        curve=_curve(ordered, [head_end + 1, mid_end + 1]),
    )
    if even is None:
        notes.append("The Gini coefficient and evenness are undefined for a single item.")
    return record, notes


def _end_of_ties(ordered: NDArray[Any], end: int) -> int:
    """Move a cut to the nearer edge of the items of equal popularity that it goes through.

    The most popular items stay above any cut, and the least popular below.

    Args:
        ordered: Shape (items,). Popularity, highest first.
        end: The number of items above the cut.
    """
    last = ordered[end - 1]
    above, through = int(np.sum(ordered > last)), int(np.sum(ordered >= last))
    if not above:
        return through
    return above if through == len(ordered) or end - above < through - end else through


def _fit(cumulative: NDArray[np.float64]) -> TailModel | None:
    """Fit by least squares at every rank. In log rank the model is a logistic curve."""
    if len(cumulative) < _FEWEST_ITEMS:
        return None
    log_ranks = np.log(np.arange(1, len(cumulative) + 1))

    def errors(guess: NDArray[np.float64]) -> Any:
        log_n50, alpha, beta = guess
        return beta * expit(alpha * (log_ranks - log_n50)) - cumulative

    start = [math.log(_rank_reaching(cumulative, 0.5)) + 0.1, 1.0, 1.0]
    (log_n50, alpha, beta), *_, status = leastsq(errors, start, full_output=True, maxfev=400)
    settled = status in (1, 2, 3, 4) and alpha > 0 and beta > 0
    if not settled or abs(log_n50) > math.log(_FARTHEST_N50 * len(cumulative)):
        return None
    return TailModel(math.exp(log_n50), float(alpha), float(beta))


def _cuts(model: TailModel | None, cumulative: NDArray[np.float64]) -> tuple[int, int, list[str]]:
    """Return the last ranks of the head and the mid, with a note if the model cannot give them."""
    reason = "it has no best fit, so n50, alpha and beta are undefined"
    if model:
        head_end, mid_end = round(model.n50 ** (2 / 3)), round(model.n50 ** (4 / 3))
        if 1 <= head_end < mid_end < len(cumulative):
            return head_end, mid_end, []
        reason = "a few items hold nearly everything"
        if mid_end >= len(cumulative):
            reason = f"its mid would end at rank {mid_end:,}, as when rare items are filtered out"
    head_end, mid_end = (_rank_reaching(cumulative, cut) for cut in _FALLBACK_CUTS)
    note = (
        f"The long-tail model does not hold for {counted(len(cumulative), 'item')} here: {reason}. "
        "Head, mid and tail are cut where the cumulative share passes 20% and 80%."
    )
    return head_end, mid_end, [note]


def _rank_reaching(cumulative: NDArray[np.float64], share: float) -> int:
    return int(np.searchsorted(cumulative, share - _ROUNDING)) + 1


def _curve(ordered: NDArray[np.float64], cuts: list[int]) -> RankCurve:
    """Sample ranks evenly on a log axis, with the first of the mid and of the tail."""
    size = len(ordered)
    spaced = np.r_[np.geomspace(1, size, 50), np.minimum(cuts, size)]
    ranks = np.unique(spaced.round().astype(np.int64))
    return RankCurve(
        ranks=tuple(ranks.tolist()),
        counts=tuple(ordered[ranks - 1].tolist()),
        cumulative_shares=cumulative_shares(ordered, ranks),
    )


def _ranks(counts: NDArray[Any], tie_rank: NDArray[Any]) -> NDArray[np.int32]:
    return inverse(np.lexsort((tie_rank, -np.asarray(counts, np.float64))))


def _parts(ranks: NDArray[np.int32], long_tail: LongTail) -> NDArray[np.int8]:
    return np.digitize(ranks, [long_tail.head_end, long_tail.mid_end]).astype(np.int8)
