"""One request's candidates, checked and put in order."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Set
from itertools import repeat
from math import isnan
from numbers import Real
from operator import itemgetter
from struct import pack
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, check_count, check_fraction
from offchart._base.words import counted
from offchart._data.ids import id_text
from offchart._fixes.candidates import Candidates, Values
from offchart._serve.manifest import Contents, StoredRules

Item = TypeVar("Item")

# What libraries fill a short list up with. The score is the lowest 32-bit float, or less.
PADDING_ITEM, PADDING_SCORE = "-1", -3e38


class Request(NamedTuple, Generic[Item]):
    """The candidates that may be shown, best first, and each only once.

    Attributes:
        given: Every item as it was given. `labels` has their ids as text.
        order: Where each candidate is in those two.
        rows: Each candidate's row of the policy's table, or one past the last.
        candidates: The same as one request, in the rows of the policy's rules.
        offered: The same before a catalogue or exclusions took any away.
    """

    given: list[Item]
    labels: list[Any]
    order: NDArray[np.intp]
    rows: NDArray[np.int32]
    candidates: Candidates
    offered: Candidates

    def items_at(self, places: NDArray[Any]) -> list[Item]:
        """Return the candidates at some places, as they were given."""
        return list(map(self.given.__getitem__, self.order[places].tolist()))


def read_request(
    contents: Contents,
    items: Iterable[Item],
    scores: Collection[float],
    catalog: Collection[object] | None,
    exclude: Collection[object] | None,
) -> Request[Item] | None:
    """Check the arguments of `rerank`. Return None if no candidate may be shown."""
    given: list[Item] = items.tolist() if hasattr(items, "tolist") else list(items)
    order, plain = _best_first(scores, len(given))
    labels, found = _look_up(given, contents.positions, len(contents.ids))
    distinct = set(labels)
    if len(distinct) < len(labels) or PADDING_ITEM in distinct or None in distinct:
        best = {labels[at]: at for at in reversed(order.tolist())}
        kept = [at for label, at in best.items() if label not in (PADDING_ITEM, None)]
        order = order[np.isin(order, kept)]
    if not len(order):
        return None
    rows = np.frombuffer(pack(f"{len(labels)}i", *found), np.int32).take(order)
    fitted = contents.manifest.items
    own = rows if len(contents.ids) == fitted else np.minimum(rows, fitted)
    offered = candidates = Candidates(own[None], plain.take(order)[None])
    if catalog is not None or exclude is not None:
        allowed = np.ones(len(order), bool)
        if catalog is not None:
            allowed &= _held_by(catalog, "catalog", given, labels)[order]
        if exclude is not None:
            allowed &= ~_held_by(exclude, "exclude", given, labels)[order]
        if not allowed.any():
            return None
        if not allowed.all():
            order, rows = order[allowed], rows[allowed]
            candidates = Candidates(offered.items[:, allowed], offered.scores[:, allowed])
    return Request(given, labels, order, rows, candidates, offered)


def check_settings(n: int | None, dial: float) -> None:
    """Refuse a length or a dial that `rerank` cannot take."""
    if n is not None and not (type(n) is int and n > 0):
        check_count("n", n)
    if dial != 1:
        check_fraction("dial", dial)


def best_places(
    values: Values, rows: NDArray[np.int32], rules: StoredRules, n: int | None, *, plain: bool
) -> NDArray[np.intp]:
    """Return the places of a request's best `n` under the business rules, best first."""
    if rules.column is None:
        return (-values).argsort(kind="stable")[:n]
    rows = rows[: len(values)]
    order = (-(values if plain else values + rules.table["bonus"][rows])).argsort(kind="stable")
    order = order[rules.table["banned"][rows[order]] == 0]
    if rules.max_per_list:
        held, kept = Counter[int](), list[int]()
        for place, groups in zip(order.tolist(), rules.groups_of_rows[rows[order]], strict=True):
            own = groups[groups >= 0].tolist()
            if all(held[group] < rules.max_per_list for group in own):
                held.update(own)
                kept.append(place)
            if len(kept) == n:
                break
        order = np.array(kept, np.intp)
    chosen = np.sort(order[:n])
    return chosen[(-values[chosen]).argsort(kind="stable")]


def _best_first(scores: Collection[float], size: int) -> tuple[NDArray[np.intp], Values]:
    try:
        plain = np.asarray(scores, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"scores must be numbers: {error}.") from error
    if plain.shape != (size,):
        raise InputError(f"There are {counted(size, 'item')}, and scores of shape {plain.shape}.")
    order = (-plain).argsort(kind="stable")
    if not size:
        return order, plain
    # Sorting puts infinity first and NaN last.
    best, worst = plain.item(order.item(0)), plain.item(order.item(-1))
    if isnan(worst) or best == np.inf:
        raise InputError("A score is NaN or infinite. Leave out candidates that have no score.")
    return order if worst > PADDING_SCORE else order[plain[order] > PADDING_SCORE], plain


def _look_up(
    items: list[Any], known: Mapping[str, int], unknown: int
) -> tuple[list[Any], Iterable[int]]:
    """Return the ids as text, and their rows. Most often they are text already, and all known."""
    try:
        if len(items) > 1:
            return items, itemgetter(*items)(known)
    except (KeyError, TypeError):
        pass
    labels = _labels(items, known)
    return labels, map(known.get, labels, repeat(unknown))


def _labels(items: list[Any], known: Mapping[str, int]) -> list[Any]:
    """Return ids as the table spells them, though they came as bytes or through floats."""
    kinds = set(map(type, items))
    if kinds == {int}:
        return list(map(str, items))
    labels = items if kinds == {str} else list(map(id_text, items))
    if labels and labels[0] not in known and str(labels[0]).endswith(".0"):
        return [label if label in known else label and _whole(label) for label in labels]
    return labels


def _held_by(
    ids: Collection[object], name: str, given: list[Any], labels: list[Any]
) -> NDArray[np.bool_]:
    """Return which items are among some ids, which are compared as text. A set is not copied."""
    if isinstance(ids, str | bytes) or not isinstance(ids, Collection) or hasattr(ids, "columns"):
        raise InputError(f"In rerank, {name}= takes a set or a list of ids. Read a file only once.")
    is_large = isinstance(ids, Set | Mapping) and len(ids) > 4 * len(labels)
    if is_large and isinstance(next(iter(ids)), str | bytes | Real):
        spellings = map(_spellings, given, labels)
        return np.fromiter((any(map(ids.__contains__, x)) for x in spellings), bool, len(labels))
    if any(isinstance(each, tuple | list) for each in ids):
        raise InputError(f"In rerank, {name}= takes item ids. Give this user's own, and no pairs.")
    texts = {_whole(text) for text in map(id_text, ids) if text}
    return np.fromiter((bool(x) and _whole(x) in texts for x in labels), bool, len(labels))


def _whole(label: str) -> str:
    """Return a number without the ".0" that a float gave it. A name such as "v2.0" stays."""
    return label[:-2] if label.endswith(".0") and _is_number(label[:-2]) else label


def _is_number(label: str) -> bool:
    digits = label.removeprefix("-")
    return digits.isascii() and digits.isdecimal() and (digits == "0" or digits[0] != "0")


def _spellings(item: object, label: str | None) -> tuple[object, ...]:
    """Return the forms in which a set may hold an id. A number there is equal to its float."""
    if label is None:
        return ()
    whole = _whole(label)
    numbers = (whole, int(whole), f"{whole}.0") if len(whole) < 40 and _is_number(whole) else ()
    return label, item, label.encode(errors="replace"), *numbers
