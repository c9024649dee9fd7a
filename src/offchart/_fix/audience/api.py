"""Users for items."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, check_count
from offchart._base.notes import distinct
from offchart._base.words import counted, sample
from offchart._core.arguments import LogLike, log_or_train
from offchart._core.ids import Ids, match
from offchart._fix.audience.search import Audience, find_audience
from offchart._inputs.api import read_interactions
from offchart._inputs.items import read_id_list
from offchart._ranking.ranker import Ranker
from offchart._scorers.api import as_scorer


@log_or_train
def audience(
    train: LogLike,
    model: Any,
    *,
    per_item: int,
    items: Any = None,
    max_per_user: int | None = None,
    repeats: bool = False,
    seed: int = 0,
) -> Audience:
    """Return the best users for each item, by p(u|i): Vargas & Castells (2014), eq. 14.

    Args:
        train: The log, as `read_interactions` takes or returns it.
        model: A fitted model, your own `Scorer`, a SPEC, or an export as a path or a table.
        per_item: The most users that an item gets.
        items: The items to find users for: ids, or a file or table of them. By default, all.
        max_per_user: The most items that a user gets.
        repeats: Allow users who already have the item.
    """
    check_count("per_item", per_item)
    if max_per_user is not None:
        check_count("max_per_user", max_per_user)
    asked = None if items is None else _ids(items)
    log = read_interactions(train)
    ranker = Ranker(log, as_scorer(log, model, seed=seed), repeats=repeats)
    wanted = np.ones(len(ranker.item_ids), bool) if asked is None else _wanted(ranker, asked)
    found = find_audience(ranker, wanted, per_item, max_per_user)
    return replace(found, notes=distinct(log.notes, found.notes))


def _ids(items: Any) -> Ids:
    is_table = isinstance(items, str | os.PathLike) or hasattr(items, "columns")
    ids = Ids(dict.fromkeys(map(str, read_id_list(items) if is_table else items)))
    if not ids:
        raise InputError("The list of items to find users for is empty.")
    return ids


def _wanted(ranker: Ranker, asked: Ids) -> NDArray[np.bool_]:
    names = "the recommender", "The list of items"
    found, notes = match(ranker.item_ids, asked, noun="item", names=names)
    if len(unknown := asked.labels[found < 0]):
        notes.append(
            f"Skipped {counted(len(unknown), 'item')} that the recommender does not know, such as "
            f"{sample(unknown)}."
        )
    ranker.notes += notes
    return np.bincount(found[found >= 0], minlength=len(ranker.item_ids)) > 0
