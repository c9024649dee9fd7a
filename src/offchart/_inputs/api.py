"""Read logs and networks."""

from dataclasses import replace
from typing import Any

from offchart._base.errors import InputError, check_count
from offchart._core.interactions import Interactions
from offchart._core.neighbors import Neighbors
from offchart._inputs.edges import read_edges
from offchart._inputs.log import read_log


def read_interactions(
    source: Any,
    *,
    user_col: str | int | None = None,
    item_col: str | int | None = None,
    value_col: str | int | None = None,
    time_col: str | int | None = None,
    min_value: float | None = None,
    sep: str | None = None,
    encoding: str | None = None,
) -> Interactions:
    """Read a log of who played or bought what. The result's notes say how it was read.

    Args:
        source: A file, a folder or a glob of parts; a pandas, polars or Arrow table; or a SciPy
            matrix, whose row and column numbers become the ids.
        user_col: The column of users, by its heading in any letter case or its number from 1.
            Like the next three, it is needed only where the headings do not settle it.
        item_col: The column of items.
        value_col: The column of plays, ratings or quantities.
        time_col: The column of dates or timestamps.
        min_value: Skip rows of lower value.
        sep: What separates the columns of a text file.
        encoding: The encoding of a text file, if it is not UTF-8, UTF-16 or Windows-1252.
    """
    columns = {"user_col": user_col, "item_col": item_col, "value_col": value_col}
    flags = {**columns, "time_col": time_col, "min_value": min_value}
    if not isinstance(source, Interactions):
        return read_log(source, **flags, sep=sep, encoding=encoding)
    if given := [name for name, value in flags.items() if value is not None]:
        raise InputError(f"This log is already read. Give {given[0]} when reading it instead.")
    return source


def read_test(source: Any) -> Interactions:
    """Read held-out interactions. Those with no file name get one that the log does not have."""
    test = read_interactions(source)
    if test.source.name != "the log":
        return test
    notes = tuple(note.replace("the log", "the test log", 1) for note in test.notes)
    return replace(test, notes=notes, source=replace(test.source, name="the test log"))


def read_network(
    source: Any,
    *,
    k: int | None = None,
    source_col: str | int | None = None,
    target_col: str | int | None = None,
    similarity_col: str | int | None = None,
    rank_col: str | int | None = None,
    sep: str | None = None,
    encoding: str | None = None,
) -> Neighbors:
    """Read a network from its edges: `source,target`, and if there are any, `rank,similarity`.

    Args:
        source: A file, a folder or a glob of parts, or a pandas, polars or Arrow table.
        k: Keep only each node's first `k` links.
        source_col: The column that links start from, by its heading or its number from 1. Like
            the next three, it is needed only where the headings do not settle it.
        target_col: The column that links lead to.
        similarity_col: The column of weights, highest best. Without one, each link weighs 1.
        rank_col: The column of ranks, lowest best. It wins over the similarity.
        sep: What separates the columns of a text file.
        encoding: The encoding of a text file, if it is not UTF-8, UTF-16 or Windows-1252.
    """
    if k is not None:
        check_count("k", k)
    if not isinstance(source, Neighbors):
        source = read_edges(
            source,
            source_col=source_col,
            target_col=target_col,
            similarity_col=similarity_col,
            rank_col=rank_col,
            sep=sep,
            encoding=encoding,
        )
    graph: Neighbors = source
    return graph if k is None else graph.top(k)
