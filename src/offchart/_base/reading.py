"""The options that every reader takes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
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
        session_col: A log's column of visits, which then stand for its users.
        price_col: A log's column of prices. Each value is multiplied by it, after `min_value`.
        event_col: A log's column that gives each row's kind, such as view, cart or purchase.
        events: The kinds that count, as a list or as "cart,purchase". By default all do, but for
            those that show no interest, such as an impression or a dislike.
        missing: Ids that stand for nobody or nothing, as a list or as "guest,-1". They add to
            those that are found unasked, such as NA among numbers. A number
            applies to users alone. With "", none is looked for.
        min_value: Skip a log's rows of lower value. It replaces the default rules for ratings,
            clicks and returns.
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
        recs: The options of the exports that a function reads beside the log. By default they
            share its `user_col` and `item_col`, and its encoding unless they are Unicode.
        network: Likewise for networks, which by default share only the encoding.
        items: Likewise for tables of items, and every other table.
    """

    user_col: str | int | None = None
    item_col: str | int | None = None
    value_col: str | int | None = None
    time_col: str | int | None = None
    session_col: str | int | None = None
    price_col: str | int | None = None
    event_col: str | int | None = None
    events: str | Sequence[str] | None = None
    missing: str | Sequence[str] | None = None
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
    recs: "Reading | None" = None
    network: "Reading | None" = None
    items: "Reading | None" = None

    def __post_init__(self) -> None:
        for words in "events", "missing":
            if getattr(self, words) is not None:
                object.__setattr__(self, words, listed(getattr(self, words)))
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


def listed(words: object) -> tuple[str, ...]:
    """Return the words of "a,b", of a list, or of None."""
    if isinstance(words, str):
        words = words.split(",")
    elif not isinstance(words, Iterable):
        words = [] if words is None else [words]
    return tuple(filter(None, (str(word).strip() for word in words)))


def layout_option(layout: Layout, role: str = "") -> str:
    """Return how this user asks for a layout. On the command line, `role` picks one input."""
    keyword = option("layout")
    if keyword.endswith("="):
        return f'reading=oc.Reading(layout="{layout}")'
    return f"{keyword} {role}={layout}" if role else f"{keyword} {layout}"


def for_export(reading: Reading | None) -> Reading:
    """Return the options of an export, from those of the log."""
    reading = reading or Reading()
    ids = {"user_col": reading.user_col, "item_col": reading.item_col}
    own = reading.recs or with_keywords(_shared(reading), **ids)
    return with_keywords(own, user_col=reading.session_col, missing=reading.missing)


def for_network(reading: Reading | None) -> Reading:
    """Return the options of a network, from those of the log."""
    reading = reading or Reading()
    names = "source_col", "target_col", "similarity_col", "rank_col"
    columns = {name: getattr(reading, name) for name in names}
    return with_keywords(reading.network or _shared(reading), **columns)


def for_side_table(reading: Reading | None) -> Reading:
    """Return the options of any other table, from those of the log."""
    reading = reading or Reading()
    return reading.items or _shared(reading)


def _shared(reading: Reading) -> Reading:
    return Reading(fallback_encoding=reading.fallback_encoding or reading.encoding)


def with_keywords(reading: Reading | None, **keywords: Any) -> Reading:
    """Return the options with a reader's own keywords, which win where they are not None."""
    given = {name: value for name, value in keywords.items() if value is not None}
    return replace(reading or Reading(), **given)


def given_options(reading: Reading) -> dict[str, str | int | float]:
    """Return the options that are set, as plain values that JSON can hold."""
    return {
        name: _plain(value)
        for name, value in vars(reading).items()
        if value is not None and not isinstance(value, Reading)
    }


def _plain(value: Any) -> str | int | float:
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    return ",".join(value) if isinstance(value, tuple) else str(value)


@dataclass(frozen=True)
class Source:
    """An input's name for messages, the SHA-256 of its bytes if it is a file, and its options."""

    name: str
    sha256: str | None = None
    reading: Reading = field(default_factory=Reading)
