"""Read logs, networks and item tables."""

from dataclasses import replace

from offchart._base.errors import InputError, check_count, option
from offchart._base.reading import Layout, Reading, given_options, with_keywords
from offchart._data.arguments import ColumnName, LogLike, TableLike
from offchart._data.inputs import items
from offchart._data.inputs.edges import read_edges
from offchart._data.inputs.items import ItemTable
from offchart._data.inputs.log import has_value_column, open_log, read_rows
from offchart._data.interactions import Interactions, clicked_only
from offchart._data.neighbors import Neighbors

_TEST_NAME = "the test log"


def read_interactions(
    source: LogLike,
    *,
    reading: Reading | None = None,
    user_col: ColumnName | None = None,
    item_col: ColumnName | None = None,
    value_col: ColumnName | None = None,
    time_col: ColumnName | None = None,
    min_value: float | None = None,
    max_user_items: int | None = None,
    max_item_users: int | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    layout: Layout | None = None,
) -> Interactions:
    """Read a log of who played or bought what.

    Args:
        source: A file, a folder or a glob of parts; a pandas, polars or Arrow table; or a SciPy
            matrix, whose row and column numbers become the ids.
        reading: All the options below as one value. A keyword wins over it.
        user_col: The column of users, by its heading in any letter case or its number from 1.
            Like the next three, it is needed only where the headings do not settle it.
        item_col: The column of items.
        value_col: The column of plays, ratings or quantities.
        time_col: The column of dates or timestamps.
        min_value: Skip rows of lower value.
        max_user_items: Skip users who have more distinct items, such as robots.
        max_item_users: Skip items that have more distinct users.
        sep: What separates the columns of a text file.
        encoding: The encoding of a text file that is neither Unicode nor Windows-1252.
        layout: The table's shape, where it is ambiguous. `Reading` lists the shapes.

    Returns:
        The log's distinct pairs. Its `notes` say how it was read.

    Example:
        >>> log = oc.read_interactions("plays.csv", min_value=3)
        >>> bool(log.matrix.data.min() >= 3)
        True
    """
    columns = {"user_col": user_col, "item_col": item_col, "value_col": value_col}
    reading = with_keywords(reading, **columns, time_col=time_col, min_value=min_value)
    reading = with_keywords(reading, max_user_items=max_user_items, max_item_users=max_item_users)
    if not isinstance(source, Interactions):
        reading = with_keywords(reading, sep=sep, encoding=encoding, layout=layout)
        return read_rows(open_log(source, reading), reading).summed()
    had, of_text = given_options(source.source.reading), ("sep", "layout", "encoding")
    wanted = given_options(reading).items()
    if given := [k for k, v in wanted if had.get(k) != v and not k.endswith(of_text)]:
        raise InputError(f"This log is already read. Give {option(given[0])} when reading it.")
    return source


def read_test(source: LogLike) -> Interactions:
    """Read held-out interactions, or take a log that is read. What was not clicked is left out."""
    if not isinstance(source, Interactions):
        source = read_rows(open_log(source, Reading(), _TEST_NAME), Reading()).summed()
    elif source.source.sha256 is None:  # a data frame has no name of its own
        source = replace(source, source=replace(source.source, name=_TEST_NAME))
    return clicked_only(source)


def read_split(
    log: LogLike, test: LogLike, *, reading: Reading | None = None
) -> tuple[Interactions, Interactions]:
    """Read a log and its held-out test set with the same options.

    Args:
        log: The training log, as `read_interactions` takes it.
        test: The test set, likewise. Its rows that were shown and not clicked are left out.
        reading: The options. If only one of the two has values, `value_col` and `min_value`
            apply to that one.

    Returns:
        The log and the test set.

    Example:
        >>> log, test = oc.read_split("train.csv", "test.csv", reading=oc.Reading(min_value=2))
        >>> log.matrix.nnz > test.matrix.nnz
        True
    """
    reading = reading or Reading()
    tables = open_log(log, reading), open_log(test, reading, _TEST_NAME)
    valued = [has_value_column(table, reading) for table in tables]
    without_values = replace(reading, value_col=None, min_value=None) if any(valued) else reading
    train, held_out = (
        read_rows(table, reading if has_values else without_values).summed()
        for table, has_values in zip(tables, valued, strict=True)
    )
    return train, clicked_only(held_out)


def read_network(
    source: TableLike,
    *,
    k: int | None = None,
    reading: Reading | None = None,
    source_col: ColumnName | None = None,
    target_col: ColumnName | None = None,
    similarity_col: ColumnName | None = None,
    rank_col: ColumnName | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    layout: Layout | None = None,
) -> Neighbors:
    """Read a network from its edges: `source,target`, and if there are any, `rank,similarity`.

    Args:
        source: A file, a folder or a glob of parts, or a pandas, polars or Arrow table.
        k: Keep only each node's first `k` links.
        reading: All the options below as one value. A keyword wins over it.
        source_col: The column that links start from, by its heading or its number from 1. Like
            the next three, it is needed only where the headings do not settle it.
        target_col: The column that links lead to.
        similarity_col: The column of weights, highest best. Without one, each link weighs 1.
        rank_col: The column of ranks, lowest best. It wins over the similarity.
        sep: What separates the columns of a text file.
        encoding: The encoding of a text file that is neither Unicode nor Windows-1252.
        layout: The table's shape, where it is ambiguous. `Reading` lists the shapes.

    Returns:
        The directed graph, with each node's links ranked.

    Example:
        >>> list(oc.read_network("similar.csv", k=3).to_pandas())
        ['source', 'target', 'rank', 'similarity']
    """
    if k is not None:
        check_count("k", k)
    if not isinstance(source, Neighbors):
        reading = with_keywords(reading, source_col=source_col, target_col=target_col)
        reading = with_keywords(reading, similarity_col=similarity_col, rank_col=rank_col)
        reading = with_keywords(reading, sep=sep, encoding=encoding, layout=layout)
        source = read_edges(source, reading)
    return source if k is None else source.top(k)


def read_items(
    source: TableLike, *, reading: Reading | None = None, encoding: str | None = None
) -> ItemTable:
    """Read a table about items or users: their ids, names, artists, genres and so on.

    Args:
        source: A file, a folder or a glob of parts, or a pandas, polars or Arrow table.
        reading: The options, of which `sep` and `encoding` apply.
        encoding: The encoding of a text file that is neither Unicode nor Windows-1252.

    Returns:
        The table, to give as `items=` to any function that takes one.

    Example:
        >>> "artist" in oc.read_items("items.csv").columns
        True
    """
    return items.read_items(source, with_keywords(reading, encoding=encoding))
