"""Every metric of a set of lists: its formula, and the words and the format that show it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.words import count, number, percent
from offchart._data.interactions import has_values
from offchart._evaluate.exposure import entropy, evenness, share
from offchart._evaluate.long_tail import HEAD, MID, TAIL
from offchart._evaluate.outcome import Outcome

PerUser = Callable[[Outcome], NDArray[np.float64]]


class Format(NamedTuple):
    """How a number is written in a table, and its D3 format in a chart."""

    write: Callable[[float | None], str]
    in_charts: str


SHARE, COUNT = Format(percent, ".1%"), Format(count, ",")


def decimals(digits: int) -> Format:
    """Return the format with so many digits after the point."""
    return Format(partial(number, digits=digits), f",.{digits}f")


@dataclass(frozen=True)
class Metric:
    """One metric.

    Attributes:
        meaning: One line that says what it is, and which way is better.
        needs_test: Whether it is undefined without test data.
        per_user: Each judged user's own value, if the metric is their mean. Intervals need it.
    """

    heading: str
    meaning: str
    format: Format
    formula: Callable[[Outcome], float | None]
    needs_test: bool = False
    per_user: PerUser | None = None

    def of(self, outcome: Outcome) -> float | None:
        """Return the metric of an outcome, or None where it is undefined."""
        return None if self.needs_test and outcome.judge.test is None else self.formula(outcome)


def _accuracy(heading: str, meaning: str, per_user: PerUser) -> Metric:
    def mean(outcome: Outcome) -> float:
        return float(per_user(outcome).mean())

    return Metric(heading, meaning, decimals(4), mean, needs_test=True, per_user=per_user)


def _ndcg(outcome: Outcome) -> NDArray[np.float64]:
    """A hit gains 1, and the ideal list is cut at n."""
    discounts = 1 / np.log2(np.arange(outcome.judge.n) + 2)
    ideal = np.cumsum(discounts)[np.minimum(outcome.test_sizes, outcome.judge.n) - 1]
    return np.asarray(outcome.summed_by_user(discounts[outcome.hit_ranks]) / ideal)


def _value_of_each_user(outcome: Outcome) -> NDArray[np.float64]:
    test = outcome.judge.test
    values = test.matrix.data[outcome.hit_entries] if test else np.empty(0)
    # A pair whose returns exceed its purchases is worth nothing, and never less.
    return outcome.summed_by_user(np.maximum(values, 0))


def _value(outcome: Outcome) -> float | None:
    test = outcome.judge.test
    return float(_value_of_each_user(outcome).mean()) if test and has_values(test) else None


def _novelty(outcome: Outcome) -> NDArray[np.float64]:
    """Vargas & Castells (2014), eq. 5, divided by the users."""
    judge = outcome.judge
    return np.asarray(1 - np.append(judge.listeners, 0) / len(judge.train.user_ids))


def _efd(outcome: Outcome) -> float:
    """Expected free discovery: the mean surprise, in bits, of a list's items."""
    listeners = outcome.judge.listeners
    # An item that nobody has counts as the rarest that somebody has.
    fewest = listeners[listeners > 0].min(initial=len(outcome.judge.train.user_ids))
    known = np.maximum(np.append(listeners, 0), fewest)
    return outcome.mean_of_lists(np.log2(outcome.judge.train.matrix.nnz / known))


def _correct_items(outcome: Outcome) -> int:
    items = outcome.hit_items
    return int(np.count_nonzero(np.bincount(items[items >= 0])))


def _share_of_part(part: int, outcome: Outcome) -> float | None:
    return share(outcome.slots[outcome.judge.parts == part].sum(), outcome.all_slots)


def _tail_hit_share(outcome: Outcome) -> float | None:
    # Hits are placed by training data alone. In a log that is then split, an item that is
    # rare enough for the tail can hardly be on both sides, and so could hardly be a hit.
    items = outcome.hit_items
    return share((outcome.judge.training_parts[items[items >= 0]] == TAIL).sum(), len(items))


# By their keys in results. `records.Recommender` has a field for each.
METRICS: dict[str, Metric] = {
    "precision": _accuracy(
        "Precision",
        "The share of a list that the user went on to pick. Higher is better.",
        lambda outcome: outcome.hits / outcome.judge.n,
    ),
    "recall": _accuracy(
        "Recall",
        "The share of a user's picks that the list held. Higher is better.",
        lambda outcome: outcome.hits / np.maximum(outcome.test_sizes, 1),
    ),
    "ndcg": _accuracy(
        "nDCG", "Accuracy with more credit near the top of a list. Higher is better.", _ndcg
    ),
    "epc": Metric(
        "EPC",
        "Novelty: the share of users who do not have a listed item. Higher is more novel.",
        decimals(3),
        lambda outcome: outcome.mean_of_lists(_novelty(outcome)),
        per_user=lambda outcome: outcome.mean_of_each_list(_novelty(outcome)),
    ),
    "evenness": Metric(
        "Evenness",
        "1 if all items are shown equally often, 0 if only one is. Higher is wider.",
        decimals(4),
        lambda outcome: evenness(outcome.slots),
    ),
    "catalog_coverage": Metric(
        "Coverage",
        "The share of the catalogue that anyone is shown. Higher is wider.",
        SHARE,
        lambda outcome: float(np.count_nonzero(outcome.slots) / len(outcome.slots)),
    ),
    "user_coverage": Metric(
        "Users served",
        "The share of users who get a list. Higher is better.",
        SHARE,
        lambda outcome: outcome.served / outcome.users,
    ),
    "mean_popularity": Metric(
        "Mean popularity",
        "How many users a listed item has. Lower leans less on hits.",
        decimals(1),
        lambda outcome: share(int(outcome.slots @ outcome.judge.listeners), outcome.all_slots),
    ),
    "efd": Metric(
        "EFD",
        "Novelty in bits, in which rare items weigh more. Higher is more novel.",
        decimals(2),
        _efd,
    ),
    "entropy": Metric(
        "Entropy",
        "The spread of slots over items, in bits. Higher is wider.",
        decimals(2),
        lambda outcome: entropy(outcome.slots),
    ),
    "users": Metric(
        "Users", "How many users the lists were judged on.", COUNT, lambda outcome: outcome.users
    ),
    "covered_items": Metric(
        "Items shown",
        "How many different items are on any list. Higher is wider.",
        COUNT,
        lambda outcome: int(np.count_nonzero(outcome.slots)),
    ),
    "correct_items": Metric(
        "Items picked",
        "How many different items were listed rightly. Higher is better.",
        COUNT,
        _correct_items,
        needs_test=True,
    ),
    "top_share": Metric(
        "Top 1%",
        "The share of slots that go to the most popular 1% of items. Lower is wider.",
        SHARE,
        lambda outcome: share(outcome.slots[outcome.judge.in_top].sum(), outcome.all_slots),
    ),
    "head_share": Metric(
        "Head",
        "The share of slots that go to the few most popular items. Lower is wider.",
        SHARE,
        partial(_share_of_part, HEAD),
    ),
    "mid_share": Metric(
        "Mid",
        "The share of slots that go to items between the head and the tail.",
        SHARE,
        partial(_share_of_part, MID),
    ),
    "tail_share": Metric(
        "Tail",
        "The share of slots that go to the many least popular items. Higher is wider.",
        SHARE,
        partial(_share_of_part, TAIL),
    ),
    "tail_hit_share": Metric(
        "Right in the tail",
        "The share of correct recommendations that lie in the tail. Higher is more discovery.",
        SHARE,
        _tail_hit_share,
        needs_test=True,
    ),
    "unknown_share": Metric(
        "Unknown",
        "The share of slots whose id the log does not have. It should be near 0.",
        SHARE,
        lambda outcome: share(outcome.unknown_slots, outcome.all_slots),
    ),
    "value": Metric(
        "Value",
        "What a user's correct recommendations are worth, on average. Higher is better.",
        decimals(2),
        _value,
        needs_test=True,
        per_user=_value_of_each_user,
    ),
}
