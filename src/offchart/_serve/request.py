"""One request's candidates, checked and put in order. And the last requests that were seen."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping, Set
from dataclasses import dataclass
from itertools import repeat
from math import isfinite
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, check_count, check_fraction
from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._fixes.protocol import Top
from offchart._serve.manifest import Contents

Item = TypeVar("Item")

_REMEMBERED = 2000


@dataclass
class Request(Generic[Item]):
    """The candidates that may be shown, best first, and each only once.

    Attributes:
        given: Every item as it was given. `labels` has their ids as text.
        order: Where each candidate is in those two.
        candidates: Shape (1, candidates). Their rows of the policy's table, and their scores.
    """

    given: list[Item]
    labels: list[str]
    order: NDArray[np.intp]
    candidates: Top

    def first(self, depth: int | None) -> Top:
        """Return the first candidates, or all."""
        if depth is None or depth >= len(self.order):
            return self.candidates
        # A copy, since a request that is remembered would otherwise keep all its candidates.
        return Top._make(each[:, :depth].copy() for each in self.candidates)

    def items_at(self, places: NDArray[Any]) -> list[Item]:
        """Return the candidates at some places, as they were given."""
        return list(map(self.given.__getitem__, self.order[places].tolist()))


def read_request(
    contents: Contents,
    items: Iterable[Item],
    scores: Collection[float],
    catalog: Collection[object] | None,
    exclude: Collection[object] | None,
) -> Request[Item]:
    """Check the arguments of `rerank`. Of an item that is given twice, the best score counts."""
    given = items.tolist() if isinstance(items, np.ndarray) else list(items)
    order, plain = _best_first(scores, len(given))
    labels = _labels(given, contents.positions)
    if len(set(labels)) < len(labels):
        best = {labels[at]: at for at in reversed(order.tolist())}
        order = order[np.isin(order, list(best.values()))]
    for name, ids, wanted in ("catalog", catalog, True), ("exclude", exclude, False):
        if ids is not None:
            order = order[_held_by(ids, name, given, labels, contents.positions)[order] == wanted]
    found = map(contents.positions.get, labels, repeat(len(contents.ids)))
    rows = np.fromiter(found, np.int32, len(labels))
    return Request(given, labels, order, Top(rows[order][None], plain[order][None]))


def check_settings(n: int | None, dial: float) -> None:
    """Refuse a length or a dial that `rerank` cannot take."""
    if n is not None:
        check_count("n", n)
    if dial != 1:
        check_fraction("dial", dial)


def _best_first(
    scores: Collection[float], size: int
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    try:
        plain = np.asarray(scores, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"scores must be numbers: {error}.") from error
    if plain.shape != (size,):
        raise InputError(f"There are {counted(size, 'item')}, and scores of shape {plain.shape}.")
    order = (-plain).argsort(kind="stable")
    # Sorting puts every infinity and NaN at one end.
    if size and not (isfinite(plain[order[0]]) and isfinite(plain[order[-1]])):
        raise InputError("A score is NaN or infinite. Leave out candidates that have no score.")
    return order, plain


def _labels(items: list[Any], known: Mapping[str, int]) -> list[str]:
    """Return ids as the table spells them, though they came as bytes or through floats."""
    if items and isinstance(items[0], bytes):
        return [item.decode(errors="replace") for item in items]
    labels = list(map(str, items))
    if items and labels[0].endswith(".0") and Ids(labels).float_spelled:
        return [label if label in known else label[:-2] for label in labels]
    return labels


def _held_by(
    ids: Collection[object],
    name: str,
    given: list[Any],
    labels: list[str],
    known: Mapping[str, int],
) -> NDArray[np.bool_]:
    """Return which items are among some ids. A set of ids like theirs is not copied."""
    if isinstance(ids, str | bytes) or not isinstance(ids, Collection) or hasattr(ids, "columns"):
        raise InputError(f"In rerank, {name}= takes a set or a list of ids. Read a file only once.")
    asked: list[Any] = labels
    example = next(iter(ids), None)
    if isinstance(ids, Set | Mapping) and given and type(example) is type(given[0]):
        asked = given
    elif not (isinstance(ids, Set | Mapping) and isinstance(example, str)):
        ids = set(_labels(list(ids), known))
    return np.fromiter(map(ids.__contains__, asked), bool, len(asked))


class Recent:
    """The last requests. Any number of threads may add to it."""

    def __init__(self) -> None:
        self._requests: deque[Top] = deque(maxlen=_REMEMBERED)

    def add(self, candidates: Top) -> None:
        """Remember one request, and forget the oldest."""
        self._requests.append(candidates)

    def all(self) -> Top:
        """Return them as padded rows."""
        requests = self._requests.copy()
        shape = len(requests), max((each.items.size for each in requests), default=1)
        whole = Top(np.full(shape, -1, np.int32), np.zeros(shape))
        for row, (items, scores) in enumerate(requests):
            whole.items[row, : items.size], whole.scores[row, : items.size] = items[0], scores[0]
        return whole
