"""All that an audit finds out about one recommender, from one pass over its scores."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._data.ids import Ids
from offchart._data.inputs.groups import Grouping
from offchart._data.records import Record
from offchart._evaluate.exposure import correlation, cumulative_shares, evenness
from offchart._evaluate.judge import Judge
from offchart._evaluate.leaks import find_leak
from offchart._evaluate.outcome import Outcome, evaluate, group_exposure, slots_over_log
from offchart._evaluate.records import Recommender, Setting, UserGroup, measure
from offchart._evaluate.tastes import Tastes
from offchart._fixes.bayes import Bayes, check_signs
from offchart._fixes.novelty import Novelty
from offchart._fixes.protocol import Fix
from offchart._ranking.ranker import Ranker
from offchart._sweep.api import measure_settings

Bias = Literal["amplifies", "mirrors", "spreads"]

_CLEAR_RATIO = 1.2
_STRENGTHS = [step / 10 for step in range(11)]
_LORENZ_POINTS = 40
_MOST_NAMED = 10


class Lorenz(Record):
    """The share of slots that the most shown items hold, at some shares of the catalogue."""

    item_shares: tuple[float, ...]
    slot_shares: tuple[float, ...]


class ExposureShare(Record):
    """An item, or a group of items, with its share of popularity and its share of slots."""

    id: str
    name: str
    popularity_share: float
    slot_share: float


class Extremes(Record):
    """Those whose share of slots is furthest above, and below, their share of popularity."""

    over_exposed: tuple[ExposureShare, ...]
    under_exposed: tuple[ExposureShare, ...]


class Rollup(Extremes):
    """How slots spread over the groups, such as artists, that have an item in the catalogue."""

    column: str
    groups: int
    covered_groups: int
    evenness: float | None
    popularity_evenness: float | None


class AuditedRecommender(Recommender):
    """A recommender's metrics, and what the audit found out about it.

    Attributes:
        bias: Whether it "amplifies" the log's hits, "mirrors" them or "spreads" attention.
        leak: How it shows that it has seen the test data. Its accuracy then means nothing.
        trade_offs: Its metrics under each re-scoring: Vargas & Castells (2014), Figure 2.
        mass_correlation: Pearson's r of each item's summed scores and its users: their Table 6.
    """

    bias: Bias | None
    leak: str | None = None
    lorenz: Lorenz
    items: Extremes
    by: Rollup | None
    user_groups: tuple[UserGroup, ...]
    trade_offs: tuple[Setting, ...]
    mass_correlation: float | None


class Breakdowns(NamedTuple):
    """What exposure is broken down by. `names` and `grouping` follow the judge's `popularity`."""

    names: Sequence[str]
    grouping: Grouping | None
    tastes: Tastes


def audit_recommender(
    name: str,
    judge: Judge,
    ranker: Ranker,
    breakdowns: Breakdowns,
    *,
    experiments: bool,
    fitted_elsewhere: bool,
) -> tuple[AuditedRecommender, Outcome, list[str]]:
    """Return a recommender's record, the outcome of its plain lists, and notes on it."""
    fixes, notes = _rescorings(ranker) if experiments else ([], [])
    plain, *rescored = evaluate(judge, ranker, [None, *fixes], keep_lists=True)
    metrics, popularity = measure(name, plain), judge.popularity
    mass_correlation = None
    if any(isinstance(fix, Bayes) for fix in fixes):
        known = ranker.train_items >= 0
        mass_correlation = correlation(ranker.mass()[known], ranker.listeners[known])
        if mass_correlation is None:
            notes.append("The mass correlation is undefined: mass or popularity does not vary.")
    record = AuditedRecommender(
        **dict(metrics),
        bias=bias_of(metrics.top_share, popularity.long_tail.top_share),
        leak=find_leak(ranker.scorer, plain) if fitted_elsewhere else None,
        lorenz=_lorenz(plain.slots),
        items=_extremes(popularity.ids, breakdowns.names, popularity.counts, slots_over_log(plain)),
        by=_rollup(breakdowns.grouping, plain) if breakdowns.grouping else None,
        user_groups=breakdowns.tastes.served(plain),
        trade_offs=measure_settings(name, zip(fixes, rescored, strict=True)),
        mass_correlation=mass_correlation,
    )
    return record, plain, notes


def bias_of(share_of_slots: float | None, share_of_log: float) -> Bias | None:
    """Set the top 1% of items' share of the slots against their share of the log."""
    if share_of_slots is None:
        return None
    ratio = share_of_slots / share_of_log
    if ratio > _CLEAR_RATIO:
        return "amplifies"
    return "spreads" if ratio < 1 / _CLEAR_RATIO else "mirrors"


def _rescorings(ranker: Ranker) -> tuple[list[Fix], list[str]]:
    """Return the Bayes and novelty settings that a recommender allows, and why any are missing."""
    scorer = ranker.scorer
    if scorer.first_items:
        return [], []
    if scorer.export and scorer.export.depth <= ranker.n:
        note = (
            f"No trade-off curves: a top {scorer.export.depth:,} is too shallow to re-rank "
            f"into a top {ranker.n:,}. Export {20 * ranker.n:,} items a user."
        )
        return [], [note]
    novelty: list[Fix] = [Novelty(weight) for weight in _STRENGTHS]
    try:
        check_signs(ranker, Bayes(_STRENGTHS[-1]))
    except InputError as refusal:
        return novelty, [f"No Bayes curve or mass correlation: {refusal}"]
    return [*(Bayes(alpha) for alpha in _STRENGTHS), *novelty], []


def _lorenz(slots: NDArray[np.int64]) -> Lorenz:
    """Return the Lorenz curve from the most shown item down, sampled evenly on a log axis."""
    ranks = np.unique(np.geomspace(1, len(slots), _LORENZ_POINTS).round().astype(np.int64))
    item_shares = tuple((ranks / len(slots)).round(8).tolist())
    return Lorenz(item_shares=item_shares, slot_shares=cumulative_shares(slots, ranks))


def _extremes(
    ids: Ids, names: Sequence[str], counts: NDArray[Any], slots: NDArray[Any]
) -> Extremes:
    popular, shown = counts / (counts.sum() or 1), slots / (slots.sum() or 1)

    def widest(gaps: NDArray[np.float64]) -> tuple[ExposureShare, ...]:
        return tuple(
            ExposureShare(
                id=ids[at], name=names[at], popularity_share=popular[at], slot_share=shown[at]
            )
            for at in np.lexsort((ids.tie_rank, -gaps))[:_MOST_NAMED].tolist()
            if gaps[at] > 0
        )

    return Extremes(over_exposed=widest(shown - popular), under_exposed=widest(popular - shown))


def _rollup(grouping: Grouping, outcome: Outcome) -> Rollup:
    groups = group_exposure(grouping, outcome)
    return Rollup(
        **dict(_extremes(grouping.ids, grouping.ids, groups.popularity, groups.slots)),
        column=grouping.column,
        groups=int(groups.in_catalogue.sum()),
        covered_groups=int(np.count_nonzero(groups.slots)),
        evenness=groups.evenness,
        popularity_evenness=evenness(groups.popularity[groups.in_catalogue]),
    )
