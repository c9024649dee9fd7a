"""What a served log's headings and kinds of event mean, and its rows as one for each slot."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from offchart._base.errors import option
from offchart._base.reading import Reading
from offchart._data.arguments import ColumnName
from offchart._data.inputs.columns import headings_in
from offchart._data.inputs.headings import CLICK, EVENT, LISTED, RANK, TIME, Role
from offchart._data.inputs.shapes.rows import EXPORT, as_rows
from offchart._data.tables.table import OpenTable, plain_name
from offchart._monitor.lists import Unpacked, unpack

ARM = Role(
    "arm",
    (
        "arm variant variation treatment abgroup testgroup experimentgroup experimentarm abtest "
        "experimentvariant",
        "algorithm algo recommender policy model",
    ),
    ("", "name", "id"),
)
_VALUE_WORDS = "value revenue purchaserevenue itemrevenue amount spend gmv profit sales"
DURATIONS = "minutes seconds msplayed watchtime playtime dwelltime"
VALUE = Role("value", (*_VALUE_WORDS.split(), *DURATIONS.split()))
COUNTED = (
    Role(
        "purchases",
        (
            "purchase purchases purchased ispurchase bought ordered orders",
            "converted conversion conversions",
        ),
    ),
    Role("carts", ("addtocart addedtocart cart carts carted",)),
    Role("likes", ("like liked saved",)),
)
SERVED_TIME = Role("time", (*TIME.tiers, "servedat shownat impressiontime day"), TIME.endings)
POSITION = Role("position", (*RANK.tiers, "slot"))
COUNT = Role(
    "count",
    (
        "impressions impressioncount nimpressions numimpressions imps timesshown slots",
        "views count",
    ),
)
VISITOR = Role("visitor", ("userpseudoid", "anonymousid"))
EVENT_ID = Role("event id", ("eventid eventuuid insertid messageid",))
REQUEST = Role(
    "request", ("requestid", "impressionid", "slateid recommendationid attributiontoken")
)
PRICE, QUANTITY = Role("price", ("price unitprice",)), Role("quantity", ("quantity qty",))
HEADINGS = [
    word
    for role in (ARM, CLICK, EVENT, VALUE, SERVED_TIME, COUNT, REQUEST, EVENT_ID)
    for word in role.headings
]

# What each kind of event adds to, by a part of its name. The first that fits wins.
_EVENTS = {
    "unclicked": r"^(no|not|non|un)click|^skip|^ignore",
    "slots": r"impression|^view(itemlist|promotion)$|(listviewed|shown|served)$|^(show|expos)",
    "clicks": r"click|^select(item|promotion|content)?$|^tap",
    "purchases": r"purchase|^buy$|^bought$|^order(ed|completed)?$|^transaction$|^conversion$",
    "carts": r"^(add(ed)?(to)?)?cart$|^productadded$",
    "likes": r"^(like|save)d?$",
}
_OPENED = "view", "viewed", "play", "played", "watch"


@dataclass(frozen=True)
class ServedColumns:
    """The user's choices that only a served log has.

    Attributes:
        of_the_log: The options of `Reading`, such as "time_col", that name a column of the log of
            interactions. A served log need not have that column.
    """

    arm: ColumnName | None = None
    click: ColumnName | None = None
    position: ColumnName | None = None
    count: ColumnName | None = None
    max_position: int | None = None
    of_the_log: Collection[str] = ()


def with_a_row_for_each_slot(
    table: OpenTable,
    reading: Reading,
    flags: dict[str, ColumnName | None],
    missing: Collection[str],
    optional: Collection[str],
) -> tuple[Unpacked, dict[str, ColumnName | None]]:
    """Return a table as rows of slots, and the user's columns as that table heads them.

    Args:
        optional: The roles whose column the user may have named for another file.
    """
    names: dict[str, str | None] = dict.fromkeys(flags)
    for role, given in flags.items():
        if given is not None:
            is_number = not headings_in([given])
            names[role] = (
                table.names[table.find(given, option(f"{role}_col"))] if is_number else str(given)
            )
    unpacked = None
    if reading.layout in (None, "lists"):
        item = names["item"]
        item = None if "item" in optional and table.named(item or "") is None else item
        unpacked = unpack(table, item, names["click"], missing, as_lists=reading.layout == "lists")
    if unpacked is None:
        # Numbered columns beside a column of single items are no wide list.
        has_item = names["item"] is not None or LISTED.best_of(table.names) is not None
        is_plain = (has_item and reading.layout is None) or (not has_item and "arm" in optional)
        own = replace(reading, user_col=names["user"], item_col=names["item"])
        unpacked = Unpacked(table if is_plain else as_rows(table, own, EXPORT))
    rows = unpacked.table
    found: dict[str, ColumnName | None] = dict(flags)
    for role, name in names.items():
        if name is not None and rows is not table:
            found[role] = unpacked.headings.get(name, name)
        if name is not None and role in optional and rows.named(str(found[role])) is None:
            found[role] = None
    return unpacked, found


def event_kinds(labels: Collection[str], wanted: Sequence[str]) -> dict[str, str]:
    """Return what each kind of event adds to.

    Args:
        wanted: The events that the user named. Unknown ones are the impression, the click and the
            purchase, in that order.
    """
    kinds = {
        label: next(
            (k for k, words in _EVENTS.items() if re.search(words, plain_name(label))), "skipped"
        )
        for label in sorted(labels)
    }
    named = [label for each in wanted for label in kinds if plain_name(label) == plain_name(each)]
    if named:
        kinds = {k: v if k in named or v == "slots" else "skipped" for k, v in kinds.items()}
    # A view is the impression in a log that has none, and the click in one that has no clicks.
    unknown = named or [label for label in kinds if plain_name(label) in _OPENED]
    unknown = [label for label in unknown if kinds[label] == "skipped"]
    taken = {*kinds.values(), *(["slots"] if "unclicked" in kinds.values() else [])}
    if not named and not (unknown and plain_name(unknown[-1]).startswith("view")):
        taken.add("slots")
    free = [
        each for each in ("slots", "clicks", "purchases")[: 2 + bool(named)] if each not in taken
    ]
    return kinds | dict(zip(unknown if named else unknown[::-1], free, strict=False))
