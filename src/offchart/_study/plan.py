"""Which clips a participant hears, and in what order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._data.sparse import csr
from offchart._study.folder import Study

MOST_FAVORITES = 20


@dataclass(frozen=True)
class PlannedTrial:
    """An item and the arms that proposed it, or an attention check and the answers it asks for."""

    item: str | None
    arms: tuple[str, ...] = ()
    asked_rating: int | None = None
    asked_familiarity: str | None = None


def as_history(study: Study, favorites: Sequence[Sequence[int]]) -> csr_array:
    """Return lists of favourite nodes as rows of `Study.history`."""
    starts = np.cumsum([0, *map(len, favorites)])
    nodes = np.array([node for some in favorites for node in some], np.int32)
    return csr(starts, nodes, np.ones(len(nodes), np.int32), len(study.catalog))


def offers(study: Study, history: csr_array, invited: NDArray[Any] | None) -> list[csr_array]:
    """Return each arm's scores for some participants, of shape (participants, nodes).

    A network sums 1 / rank over the links from the favourites. Ranks, unlike similarities, mean
    the same in every arm. It offers nothing that the participant has named or played.

    Args:
        history: Shape (participants, nodes), like `Study.history`.
        invited: Their rows among the invited users. Without them, all arms must be networks.
    """
    favorites = history.copy()
    favorites.data = (history.data <= MOST_FAVORITES).astype(np.float64)
    seeds = favorites @ study.catalog.stands_for
    known = history @ study.catalog.covers > 0
    scores = []
    for arm, proposals in zip(study.manifest.arms, study.proposals, strict=True):
        if arm.kind == "lists":
            scores.append(proposals[invited])
        else:
            reached = seeds @ proposals
            scores.append(reached - reached.multiply(known))
    return scores


def pick_items(
    study: Study, history: csr_array, invited: NDArray[Any] | None, random: np.random.Generator
) -> Iterator[list[list[int]]]:
    """Yield each participant's items of each arm, equally many, or none if an arm has too few."""
    scores = offers(study, history, invited)
    for row in range(history.shape[0]):
        # One draw for all arms, so that they agree on ties and on the track for an artist.
        luck = random.random(len(study.catalog))
        luck[history.indices[history.indptr[row] : history.indptr[row + 1]]] += 1
        picks = [_best_items(study, each, row, luck) for each in scores]
        rounds = min(map(len, picks))
        yield [items[:rounds] for items in picks] if rounds >= study.manifest.least else []


def draw(
    study: Study,
    number: int,
    turn: int,
    *,
    favorites: Sequence[int] = (),
    invited: int | None = None,
) -> list[PlannedTrial]:
    """Return a participant's trials, or none if an arm has too few.

    Args:
        number: The participant's number, which seeds their random choices.
        turn: How many participants got their trials before this one. It sets the order of arms.
    """
    manifest = study.manifest
    random = np.random.default_rng([manifest.seed, number])
    rows = None if invited is None else np.array([invited])
    history = as_history(study, [favorites]) if rows is None else study.history[rows]
    [picks] = pick_items(study, history, rows, random)
    if not picks:
        return []
    rounds = len(picks[0])
    picks = [random.permutation(items).tolist() for items in picks]
    if manifest.order == "shuffled":
        orders = [random.permutation(len(picks)).tolist() for _ in range(rounds)]
    else:
        square = balanced_orders(len(picks))
        orders = [square[(turn + at) % len(square)] for at in range(rounds)]
    trials = _mix(study, picks, orders)
    for stretch in reversed(_stretches(len(trials), manifest.attention_checks)):
        check = PlannedTrial(
            None, asked_rating=int(random.choice([1, 2, 4, 5])), asked_familiarity="unknown"
        )
        trials.insert(int(random.choice(stretch)), check)
    return trials


def balanced_orders(arms: int) -> list[list[int]]:
    """Return a Williams design: orders in which each arm takes each place equally often.

    Each arm also follows each other arm equally often. For an odd number of arms, that takes a
    Latin square and its mirror image.
    """
    first = [(at + 1) // 2 if at % 2 else -(at // 2) for at in range(arms)]  # 0, 1, -1, 2, -2, ...
    square = [[(arm + shift) % arms for arm in first] for shift in range(arms)]
    return square + [order[::-1] for order in square] if arms % 2 else square


def _best_items(study: Study, scores: csr_array, row: int, luck: NDArray[np.float64]) -> list[int]:
    own = slice(scores.indptr[row], scores.indptr[row + 1])
    nodes = scores.indices[own]
    ranked = nodes[np.lexsort((luck[nodes], -scores.data[own]))]
    best = ranked[: study.manifest.per_arm].tolist()
    return [min(study.catalog.items_of(node), key=luck.__getitem__) for node in best]


def _mix(study: Study, picks: list[list[int]], orders: list[list[int]]) -> list[PlannedTrial]:
    """Play a clip of each arm in every round, in that round's order, and a shared clip once."""
    played = (picks[arm][at] for at, order in enumerate(orders) for arm in order)
    arms = list(zip(study.manifest.arms, picks, strict=True))
    return [
        PlannedTrial(
            study.catalog.items[item].id, tuple(arm.name for arm, own in arms if item in own)
        )
        for item in dict.fromkeys(played)
    ]


def _stretches(clips: int, checks: int) -> list[NDArray[Any]]:
    """Cut the places after the first clip into one stretch for each attention check."""
    return np.array_split(np.arange(1, clips + 1), min(checks, clips)) if checks else []
