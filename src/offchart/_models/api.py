"""The built-in models and exports, each a fitted, immutable scorer."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from offchart._base.errors import InputError
from offchart._base.reading import Reading, for_export, for_network
from offchart._base.words import sample
from offchart._data.arguments import LogLike, TableLike
from offchart._data.inputs import export
from offchart._data.inputs.api import read_interactions, read_network
from offchart._data.interactions import Interactions
from offchart._data.tables.formats import is_table
from offchart._models import baselines
from offchart._models.factors import Factors
from offchart._models.fitted import FittedModel, as_fitted, exported, not_a_recommender
from offchart._models.models import MODEL_NAMES, Fallback, Models
from offchart._models.protocol import Scorer, ids_of


def item_knn(
    log: LogLike,
    *,
    k: int | None = None,
    inverted: bool = False,
    fallback: Fallback = "standard",
    values: bool = False,
    neighbors: TableLike | None = None,
    reading: Reading | None = None,
) -> Scorer:
    """Fit item kNN: Vargas & Castells (2014), eq. 10, or inverted, eq. 11.

    Args:
        log: The log, as `read_interactions` takes or returns it.
        k: Neighbours of each item. By default 10, or all those in `neighbors`.
        inverted: Let the items that chose an item be its neighbours.
        fallback: What a user with an empty inverted neighbourhood gets: "standard" or "none".
        values: Weigh each pair by its summed value, not by 1.
        neighbors: Any item network, as `read_network` takes or returns it, in place of cosine.
        reading: How to read the log.

    Returns:
        The fitted model, to give to `audit`, `tune` or `recommend`.

    Example:
        >>> oc.item_knn("train.csv", k=20)
        Scorer('item-knn:k=20', ... users, ... items)
    """
    graph = None if neighbors is None else read_network(neighbors, reading=for_network(reading))
    return Models(read_interactions(log, reading=reading)).fit(
        "item-knn", k=k, inverted=inverted, fallback=fallback, values=values, neighbors=graph
    )


def user_knn(
    log: LogLike,
    *,
    k: int | None = None,
    inverted: bool = False,
    fallback: Fallback = "standard",
    values: bool = False,
    neighbors: TableLike | None = None,
    reading: Reading | None = None,
) -> Scorer:
    """Fit user kNN: Vargas & Castells (2014), eq. 9, or inverted, eq. 12.

    Args:
        log: The log, as `read_interactions` takes or returns it.
        k: Neighbours of each user. By default 100, or all those in `neighbors`.
        inverted: Let the users who chose a user be that user's neighbours.
        fallback: What a user with an empty inverted neighbourhood gets: "standard" or "none".
        values: Weigh each pair by its summed value, not by 1.
        neighbors: Any user network, as `read_network` takes or returns it, in place of cosine.
        reading: How to read the log.

    Returns:
        The fitted model, to give to `audit`, `tune` or `recommend`.

    Example:
        >>> oc.user_knn("train.csv", k=20)
        Scorer('user-knn:k=20', ... users, ... items)
    """
    graph = None if neighbors is None else read_network(neighbors, reading=for_network(reading))
    return Models(read_interactions(log, reading=reading)).fit(
        "user-knn", k=k, inverted=inverted, fallback=fallback, values=values, neighbors=graph
    )


def als(
    log: LogLike,
    *,
    factors: int = 64,
    regularization: float = 10.0,
    confidence: float = 10.0,
    iterations: int = 15,
    values: bool = False,
    seed: int = 0,
    reading: Reading | None = None,
) -> Scorer:
    """Fit implicit ALS (Hu, Koren & Volinsky, 2008). It needs the `als` extra.

    Args:
        log: The log, as `read_interactions` takes or returns it.
        factors: The length of each user's and item's vector.
        regularization: The penalty on large vectors.
        confidence: A pair weighs 1 + `confidence`, and a missing pair 1.
        iterations: Passes over all users and items.
        values: Let a pair weigh 1 + `confidence` * its summed value.
        seed: The seed of the first vectors.
        reading: How to read the log.

    Returns:
        The fitted model, to give to `audit`, `tune` or `recommend`.

    Example:
        >>> oc.als("train.csv", factors=4, iterations=1)
        Scorer('als:factors=4,iterations=1', ... users, ... items)
    """
    return Models(read_interactions(log, reading=reading)).fit(
        "als",
        factors=factors,
        regularization=regularization,
        confidence=confidence,
        iterations=iterations,
        values=values,
        seed=seed,
    )


def ease(
    log: LogLike,
    *,
    regularization: float = 100.0,
    values: bool = False,
    reading: Reading | None = None,
) -> Scorer:
    """Fit EASE (Steck, 2019). It keeps 4 bytes for each pair of items.

    Args:
        log: The log, as `read_interactions` takes or returns it.
        regularization: The penalty on large weights between items.
        values: Weigh each pair by its summed value, not by 1.
        reading: How to read the log.

    Returns:
        The fitted model, to give to `audit`, `tune` or `recommend`.

    Example:
        >>> oc.ease("train.csv")
        Scorer('ease', ... users, ... items)
    """
    return Models(read_interactions(log, reading=reading)).fit(
        "ease", regularization=regularization, values=values
    )


def rp3beta(
    log: LogLike,
    *,
    k: int = 100,
    alpha: float = 1.0,
    beta: float = 0.5,
    values: bool = False,
    reading: Reading | None = None,
) -> Scorer:
    """Fit RP3beta (Paudel et al., 2016).

    Args:
        log: The log, as `read_interactions` takes or returns it.
        k: Links kept for each item.
        alpha: The power of the walk's probabilities.
        beta: The power of the popularity that divides them.
        values: Weigh each pair by its summed value, not by 1.
        reading: How to read the log.

    Returns:
        The fitted model, to give to `audit`, `tune` or `recommend`.

    Example:
        >>> oc.rp3beta("train.csv")
        Scorer('rp3beta', ... users, ... items)
    """
    return Models(read_interactions(log, reading=reading)).fit(
        "rp3beta", k=k, alpha=alpha, beta=beta, values=values
    )


def popular(log: LogLike, *, reading: Reading | None = None) -> Scorer:
    """Return the baseline that scores each item by its number of listeners.

    Args:
        log: The log, as `read_interactions` takes or returns it.
        reading: How to read the log.

    Returns:
        The fitted model, to give to `audit`, `tune` or `recommend`.

    Example:
        >>> oc.popular("train.csv")
        Scorer('popular', ... users, ... items)
    """
    return baselines.popular(read_interactions(log, reading=reading))


def random(log: LogLike, *, seed: int = 0, reading: Reading | None = None) -> Scorer:
    """Return the baseline that gives each user the catalogue in a seeded random order.

    Args:
        log: The log, as `read_interactions` takes or returns it.
        seed: The seed of the order.
        reading: How to read the log.

    Returns:
        The fitted model, to give to `audit`, `tune` or `recommend`.

    Example:
        >>> oc.random("train.csv")
        Scorer('random', ... users, ... items)
    """
    return baselines.random(read_interactions(log, reading=reading), seed=seed)


def factors(
    user_ids: Iterable[object], item_ids: Iterable[object], users: ArrayLike, items: ArrayLike
) -> Scorer:
    """Return the scorer `users @ items.T` of your own factor matrices.

    Args:
        user_ids: The id of each row of `users`. Ids are compared as text.
        item_ids: The id of each row of `items`.
        users: Shape (len(user_ids), factors).
        items: Shape (len(item_ids), factors).

    Returns:
        The scorer, to give to `audit`, `tune` or `recommend`.

    Example:
        >>> model = oc.factors(["ann"], ["a", "b"], [[1, 2]], [[1, 0], [0, 1]])
        >>> model.scores([0]).tolist()
        [[1.0, 2.0]]
    """
    ids = ids_of(user_ids, "user_ids"), ids_of(item_ids, "item_ids")
    left, right = np.array(users, np.float64, ndmin=2), np.array(items, np.float64, ndmin=2)
    if left.shape != (len(ids[0]), right.shape[1]) or right.shape != (len(ids[1]), left.shape[1]):
        raise InputError(
            f"The factors have shapes {left.shape} and {right.shape}. They need a row for each of "
            f"{len(ids[0]):,} users and {len(ids[1]):,} items, and the same number of columns."
        )
    if not (np.isfinite(left).all() and np.isfinite(right).all()):
        raise InputError("The factors hold NaN or infinity. Check that the training converged.")
    return Factors(*ids, left, right)


def read_scores(
    source: TableLike, *, name: str | None = None, reading: Reading | None = None
) -> Scorer:
    """Read one recommender's top-N lists, with scores, ranks or both.

    Args:
        source: A file, a folder or a glob of parts, or a pandas, polars or Arrow table.
        name: The algorithm to take, if the table has a column of algorithms. If it has none,
            what results call the recommender.
        reading: The options, of which `user_col`, `item_col`, `missing`, `sep`, `encoding` and
            `layout` apply.

    Returns:
        A scorer of the exported pairs.

    Example:
        >>> oc.read_scores("top200.csv", name="live")
        Scorer('live', ... users, ... items)
    """
    exports = export.read_exports(source, reading)
    if name is not None and exports[0].is_named_in_file:
        names = [each.name for each in exports]
        if name not in names:
            raise InputError(
                f'{exports[0].source.name} has no algorithm "{name}". '
                f"Choose from: {sample(names, 20)}."
            )
        exports = [exports[names.index(name)]]
    return exported(export.only_export(exports), name)


def read_recommenders(
    source: TableLike, *, name: str | None = None, reading: Reading | None = None
) -> dict[str, Scorer]:
    """Read every algorithm in a table, by name and in its order, as `--recs [NAME=]FILE` does.

    Args:
        name: If the table has an algorithm of this name, only that one is read. If not, a single
            recommender gets this name, and several get it as a prefix.
    """
    if not is_table(source):
        raise not_a_recommender(source)
    named = export.named_exports(name, export.read_exports(source, reading))
    return {own_name: exported(lists, own_name) for own_name, lists in named}


def is_spec(model: object) -> bool:
    """Tell a SPEC from a path. No model's name has a dot or a slash, and it wins over a path."""
    if not isinstance(model, str):
        return False
    name = model.partition(":")[0]
    if name.strip().lower().replace("_", "-") in MODEL_NAMES:
        return True
    return not ({".", "/", "*"} & set(name) or os.path.exists(model))  # noqa: PTH110 (never raises)


def as_model(model: Any, reading: Reading | None = None) -> FittedModel | str:
    """Read an export that is a path or a table. Adapt a scorer, and leave a SPEC.

    Args:
        reading: The log's options, of which an export shares some.
    """
    if is_spec(model):
        return str(model)
    if is_table(model) and not isinstance(model, Scorer):
        model = read_scores(model, reading=for_export(reading))
    return as_fitted(model)


def as_scorer(
    log: Interactions, model: Any, *, seed: int = 0, reading: Reading | None = None
) -> FittedModel:
    """Return a scorer as it is, read an export as `as_model` does, or fit the model of a SPEC."""
    scorer = as_model(model, reading)
    return Models(log, seed).build(scorer) if isinstance(scorer, str) else scorer
