"""Read logs, networks and item tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from offchart._base.errors import InputError, check_count, option
from offchart._base.reading import Reading, for_network, given_options, with_keywords
from offchart._base.words import free_name
from offchart._data.arguments import ColumnName, LogLike, TableLike
from offchart._data.inputs import items
from offchart._data.inputs.columns import headings_in
from offchart._data.inputs.edges import read_edges
from offchart._data.inputs.headings import EVENT
from offchart._data.inputs.items import ItemTable
from offchart._data.inputs.log import open_log, read_rows
from offchart._data.inputs.log_columns import choose_columns
from offchart._data.interactions import Interactions, has_values, hits_only
from offchart._data.neighbors import Neighbors
from offchart._data.tables.table import OpenTable

_TEST_NAME = "the test log"
_CHANGING_A_LOG = {"value_col", "time_col", "session_col", "price_col", "event_col", "events"}
_CHANGING_A_LOG |= {"missing", "min_value", "max_user_items", "max_item_users"}
_OPTIONAL_COLUMNS = "value_col", "price_col", "event_col", "time_col"


def read_interactions(
    source: LogLike,
    *,
    reading: Reading | None = None,
    user_col: ColumnName | None = None,
    item_col: ColumnName | None = None,
    value_col: ColumnName | None = None,
    time_col: ColumnName | None = None,
    min_value: float | None = None,
) -> Interactions:
    """Read a log of who played or bought what.

    Args:
        source: A file, a folder or a glob of parts; a pandas, polars or Arrow table; or a SciPy
            matrix, whose row and column numbers become the ids.
        reading: All options as one value. A keyword wins over it.
        user_col: The column of users, by its heading in any letter case or its number from 1.
            Like the next three, it is needed only where the headings do not settle it.
        item_col: The column of items.
        value_col: The column of plays, ratings or quantities.
        time_col: The column of dates or timestamps.
        min_value: Skip rows of lower value.

    Returns:
        The log's distinct pairs. Its `notes` say how it was read.

    Example:
        >>> log = oc.read_interactions("plays.csv", min_value=3)
        >>> bool(log.matrix.data.min() >= 3)
        True
    """
    columns = {"user_col": user_col, "item_col": item_col, "value_col": value_col}
    reading = with_keywords(reading, **columns, time_col=time_col, min_value=min_value)
    if not isinstance(source, Interactions):
        return read_rows(open_log(source, reading), reading).summed()
    # The others may be meant for the test set, or for an export.
    had, wanted = given_options(source.source.reading), given_options(reading)
    if given := [k for k, v in wanted.items() if k in _CHANGING_A_LOG and had.get(k) != v]:
        raise InputError(f"This log is already read. Give {option(given[0])} when reading it.")
    return source


def read_test(
    source: LogLike, log: Interactions | None = None, reading: Reading | None = None
) -> Interactions:
    """Return the hits of a test set for a log that is already read, counted as the log was."""
    reading = reading or Reading()
    if not isinstance(source, Interactions):
        table = open_log(source, reading, _TEST_NAME)
        if log is not None:
            reading = _as_for(log.source.reading, table, reading)
        source = read_rows(table, reading, is_test=True).summed()
    else:
        if has_values(source):
            bounds = Reading(min_value=reading.min_value, price_col=reading.price_col)
            read_interactions(source, reading=bounds)
        if source.source.sha256 is None:  # a data frame has no name of its own
            source = replace(source, source=replace(source.source, name=_TEST_NAME))
    return hits_only(source, log)


def read_split(
    log: LogLike, test: LogLike, *, reading: Reading | None = None
) -> tuple[Interactions, Interactions]:
    """Read a log and its held-out test set with the same options.

    Args:
        log: The training log, as `read_interactions` takes it.
        test: The test set, likewise. Where it has ratings, only the good ones are kept.
        reading: The options. If only one of the two has values, times or events, the options
            for those apply to that one.

    Returns:
        The log and the test set.

    Example:
        >>> log, test = oc.read_split("train.csv", "test.csv", reading=oc.Reading(min_value=2))
        >>> log.matrix.nnz > test.matrix.nnz
        True
    """
    reading = reading or Reading()
    if isinstance(log, Interactions) or isinstance(test, Interactions):
        of_test = vars(test.source.reading) if isinstance(test, Interactions) else {}
        # What the test set was read with may be for columns that only it has.
        spent = [name for name in _CHANGING_A_LOG if of_test.get(name) == getattr(reading, name)]
        for_log = replace(reading, **dict.fromkeys(spent if isinstance(log, Interactions) else ()))
        train = read_interactions(log, reading=for_log)
        return train, read_test(test, train, reading)
    tables = open_log(log, reading), open_log(test, reading, _TEST_NAME)
    lacks = [_lacking(table, reading) for table in tables]
    # The hits are priced in the test set, so it cannot do without prices.
    for_log = replace(reading, **dict.fromkeys(lacks[0] - lacks[1]))
    for_test = replace(reading, **dict.fromkeys(lacks[1] - lacks[0] - {"price_col"}))
    rows = read_rows(tables[0], for_log)
    user, source = rows.user_heading, replace(tables[1].source, reading=for_test)
    if for_test.user_col is None and user and tables[1].names.count(user) == 1:
        for_test = replace(for_test, user_col=user)
    train = rows.summed()
    del rows
    held_out = read_rows(tables[1], for_test, is_test=True).summed()
    return train, hits_only(replace(held_out, source=source), train)


def _lacking(table: OpenTable, reading: Reading) -> set[str]:
    """Return the options about values, prices, events and times that a table has no column for."""
    named = {name: getattr(reading, name) for name in _OPTIONAL_COLUMNS}
    lacks = {name for name, at in named.items() if headings_in([at]) and table.named(at) is None}
    plain = replace(reading, **dict.fromkeys([*lacks, "events", "min_value"]))
    unheaded = reading.event_col is None and not EVENT.candidates(table, [*range(len(table.names))])
    if "event_col" in lacks or (
        reading.events and unheaded and "event" not in choose_columns(table, plain)[0].taken
    ):
        lacks.add("events")
    if reading.min_value is None and reading.value_col is None:
        return lacks
    if "value_col" not in lacks and not headings_in([reading.value_col]):
        if {"value", "click"} & set(choose_columns(table, plain)[0].taken):
            return lacks
        lacks.add("value_col")
    return lacks | {"min_value"} if "value_col" in lacks else lacks


def _as_for(earlier: Reading, table: OpenTable, reading: Reading) -> Reading:
    """Return a test set's options, with those of a log that was read earlier where they fit."""
    inherited: dict[str, Any] = {
        name: column
        for name, column in vars(earlier).items()
        if name.endswith("_col") and headings_in([column]) and table.named(column) is not None
    }
    inherited |= {name: getattr(earlier, name) for name in ("min_value", "events", "missing")}
    reading = with_keywords(Reading(**inherited), **vars(reading))
    return replace(reading, **dict.fromkeys(_lacking(table, reading) - {"price_col"}))


def read_network(
    source: TableLike,
    *,
    k: int | None = None,
    reading: Reading | None = None,
    source_col: ColumnName | None = None,
    target_col: ColumnName | None = None,
    similarity_col: ColumnName | None = None,
    rank_col: ColumnName | None = None,
) -> Neighbors:
    """Read a network from its edges: `source,target`, and if there are any, `rank,similarity`.

    Args:
        source: A file, a folder or a glob of parts, or a pandas, polars or Arrow table.
        k: Keep only each node's first `k` links.
        reading: All options as one value. A keyword wins over it.
        source_col: The column that links start from, by its heading or its number from 1. Like
            the next three, it is needed only where the headings do not settle it.
        target_col: The column that links lead to.
        similarity_col: The column of weights, highest best. Without one, each link weighs 1.
        rank_col: The column of ranks, lowest best. It wins over the similarity.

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


# One network, or several: by name, or in a list that may hold (name, network) pairs.
NetworksLike: TypeAlias = (
    TableLike | Mapping[str, TableLike] | Sequence[TableLike | tuple[str | None, TableLike]]
)


def named_entries(given: object) -> list[tuple[str | None, Any]]:
    """Return names and values from a mapping, a list of values or of pairs, or a single value."""
    if isinstance(given, Mapping):
        return [(str(name), value) for name, value in given.items()]
    if isinstance(given, list | tuple):
        return [each if isinstance(each, tuple) else (None, each) for each in given]
    return [] if given is None else [(None, given)]


def read_networks(
    networks: NetworksLike | None, reading: Reading | None = None
) -> dict[str, Neighbors]:
    """Read each network. One with no name is named after its file, and repeats are numbered."""
    graphs: dict[str, Neighbors] = {}
    for name, source in named_entries(networks):
        graph = read_network(source, reading=for_network(reading))
        file_name = Path(graph.source.name.removesuffix(".gz")).stem
        graphs[free_name(name or file_name, graphs)] = graph
    return graphs
