"""The options that every reader takes."""

from dataclasses import asdict, dataclass, replace
from math import isnan
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, get_args

from offchart._base.errors import InputError, check_choice, check_count, option

Layout: TypeAlias = Literal["rows", "lists", "wide", "adjacency", "matrix"]


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a table, where its content does not settle it. Every reader takes one.

    A column is given by its heading, in any letter case, or by its number from 1. Each reader
    uses the options that apply to its kind of table.

    Attributes:
        user_col: The column of users.
        item_col: The column of items.
        value_col: A log's column of plays, ratings or quantities.
        time_col: A log's column of dates or timestamps.
        min_value: Skip a log's rows of lower value.
        max_user_items: Skip a log's users who have more distinct items, such as robots.
        max_item_users: Skip a log's items that have more distinct users.
        source_col: The column that a network's links start from.
        target_col: The column that they lead to.
        similarity_col: A network's column of weights, highest best.
        rank_col: A network's column of ranks, lowest best.
        sep: What separates the columns of a text file.
        encoding: The encoding of a text file.
        fallback_encoding: The encoding of a text file only if it is neither UTF-8 nor UTF-16, which
            suits options that several files share. The default is Windows-1252.
        layout: The table's shape. "rows" has a row for each pair, and "lists" a list inside a
            cell. "wide" has a column for each rank, and "adjacency" is the same with lines of
            any length. "matrix" has a column for each item.
    """

    user_col: str | int | None = None
    item_col: str | int | None = None
    value_col: str | int | None = None
    time_col: str | int | None = None
    min_value: float | None = None
    max_user_items: int | None = None
    max_item_users: int | None = None
    source_col: str | int | None = None
    target_col: str | int | None = None
    similarity_col: str | int | None = None
    rank_col: str | int | None = None
    sep: str | None = None
    encoding: str | None = None
    fallback_encoding: str | None = None
    layout: Layout | None = None

    def __post_init__(self) -> None:
        least = self.min_value
        if least is not None and (not isinstance(least, Real) or isnan(least)):
            raise InputError(f"{option('min_value')} must be a number, not {least!r}.")
        for cap in "max_user_items", "max_item_users":
            if getattr(self, cap) is not None:
                check_count(cap, getattr(self, cap))
        if self.layout is not None:
            check_choice("layout", self.layout, get_args(Layout))
        for name in filter(None, (self.encoding, self.fallback_encoding)):
            try:
                "a".encode(name)
            except (LookupError, ValueError) as error:
                raise InputError(
                    f'"{name}" is not a text encoding. Give {option("encoding")} one such as utf-8 '
                    "or cp1252."
                ) from error


def layout_option(layout: Layout, role: str = "") -> str:
    """Return how this user asks for a layout. On the command line, `role` picks one input."""
    keyword = option("layout")
    if keyword.endswith("="):
        return f'{keyword}"{layout}"'
    return f"{keyword} {role}={layout}" if role else f"{keyword} {layout}"


def for_export(reading: Reading | None) -> Reading:
    """Return what an export shares of a log's options: the headings of its users and items."""
    reading = reading or Reading()
    return replace(for_side_table(reading), user_col=reading.user_col, item_col=reading.item_col)


def for_side_table(reading: Reading | None) -> Reading:
    """Return what any other table shares of a log's options: its encoding, unless it is Unicode."""
    reading = reading or Reading()
    return Reading(fallback_encoding=reading.fallback_encoding or reading.encoding)


def with_keywords(reading: Reading | None, **keywords: Any) -> Reading:
    """Return the options with a reader's own keywords, which win where they are not None."""
    given = {name: value for name, value in keywords.items() if value is not None}
    return replace(reading or Reading(), **given)


def given_options(reading: Reading) -> dict[str, str | int | float]:
    """Return the options that are set, as plain values that JSON can hold."""
    given = {name: value for name, value in asdict(reading).items() if value is not None}
    return {name: _plain(value) for name, value in given.items()}


def _plain(value: Any) -> str | int | float:
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    return str(value)
