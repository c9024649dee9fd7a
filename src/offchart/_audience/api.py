"""Users for items."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from offchart._audience.search import Audience, find_audience
from offchart._base.errors import InputError, check_count
from offchart._base.notes import distinct, warning
from offchart._base.reading import Reading, for_side_table
from offchart._base.words import counted, sample
from offchart._data.arguments import LogLike
from offchart._data.dataset import read_data
from offchart._data.ids import Ids, match
from offchart._models.api import as_scorer
from offchart._models.fitted import input_sources
from offchart._models.protocol import ModelLike
from offchart._ranking.allowed import ExcludeLike, IdsLike, read_ids
from offchart._ranking.business import read_rules
from offchart._ranking.ranker import Ranker


def audience(
    log: LogLike,
    model: ModelLike,
    *,
    per_item: int,
    items: IdsLike | None = None,
    max_per_user: int | None = None,
    repeats: bool = False,
    within_user: bool = False,
    catalog: IdsLike | None = None,
    exclude: ExcludeLike | None = None,
    seed: int = 0,
    reading: Reading | None = None,
) -> Audience:
    """Return the best users for each item, by p(u|i): Vargas & Castells (2014), eq. 14.

    Args:
        log: The log, as `read_interactions` takes or returns it.
        model: A fitted model, your own `Scorer`, a SPEC, or an export as a path or a table.
        per_item: The most users that an item gets.
        items: The items to find users for: ids, or a file or table of them. By default, all.
        max_per_user: The most items that a user gets.
        repeats: Allow users who already have the item.
        within_user: Standardise each user's scores first. It is done unasked where the scores
            plainly have an offset for each user, as those of a model with user biases do.
        catalog: The only items that may be offered, in the same forms as `items`.
        exclude: Items, or (user, item) pairs, that may not be offered.
        seed: The seed of a SPEC's model.
        reading: How to read the log.

    Returns:
        The pairs, as a table of `item,user,rank,score`, with notes on what fell short.

    Example:
        >>> found = oc.audience("train.csv", "top200.csv", per_item=5, max_per_user=3)
        >>> int(found.to_pandas()["user"].value_counts().max())
        3
    """
    check_count("per_item", per_item)
    if max_per_user is not None:
        check_count("max_per_user", max_per_user)
    data = read_data(log, reading=reading)
    asked = (
        None if items is None else read_ids(items, "the list of items", for_side_table(reading))[0]
    )
    rules = read_rules(data, repeats=repeats, catalog=catalog, exclude=exclude)
    ranker = rules.ranker(data.log, as_scorer(data.log, model, seed=seed, reading=reading))
    wanted = np.ones(len(ranker.item_ids), bool) if asked is None else _wanted(ranker, asked)
    wanted &= ranker.allowed_items
    if not wanted.any():
        raise InputError("None of the items to find users for may be shown.")
    found = find_audience(ranker, wanted, per_item, max_per_user, within_user=within_user)
    sources = data.sources | input_sources(recs=ranker.scorer) | rules.sources
    return replace(found, notes=distinct(data.notes, found.notes), sources=sources)


def _wanted(ranker: Ranker, asked: Ids) -> NDArray[np.bool_]:
    names = "the recommender", "The list of items"
    found, notes = match(ranker.item_ids, asked, noun="item", names=names)
    if len(unknown := asked.labels[found < 0]):
        text = (
            f"Skipped {counted(len(unknown), 'item')} that the recommender does not know, such as "
            f"{sample(unknown)}."
        )
        notes.append(warning(text))
    ranker.notes += notes
    return np.bincount(found[found >= 0], minlength=len(ranker.item_ids)) > 0
