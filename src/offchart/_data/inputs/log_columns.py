"""Decide which columns of a log hold its users, items, values and times."""

import re

from offchart._base.errors import InputError, option
from offchart._base.notes import warning
from offchart._base.reading import Reading
from offchart._data.inputs.columns import ColumnRoles
from offchart._data.inputs.counting import are_events, shows_no_interest
from offchart._data.inputs.headings import CLICK, EVENT, ITEM, RATING, TIME, USER, VALUE, is_fact
from offchart._data.inputs.timestamps import is_unix_time, seems_unix_time, time_columns
from offchart._data.tables.layout import words_of
from offchart._data.tables.table import OpenTable, plain_name

_KINDS = 40
_KIND = re.compile(r"type|kind|event|action|verb|signal|status|rating|vote|thumb", re.IGNORECASE)
# Dates in the life of an item or a user, which say nothing of when the two met.
_OF_A_LIFE = re.compile(r"releas|publi|launch|birth|dob|sign.?up|regist|join|expir", re.IGNORECASE)
# Numbers that say when, where or to whom something was shown, and nothing of how it was liked.
_OF_A_SETTING = re.compile(
    r"position|pos|slot|page|hour|(week)?day|dow|week|month|fold|split|gender|sex|category|genre|"
    r"group|segment|cluster|device|platform|channel|source|country|region|store|variant|arm|"
    r"discount|premium|mobile"
)
_OF_AN_OPINION = re.compile(r"feedback|vote|thumbs?|reaction|preference")


def is_trec(table: OpenTable, width: int) -> bool:
    """Whether a table is TREC's judgements or run, whose second column is a fixed filler."""
    fits = not table.has_header and len(table.names) == width
    fillers = set(table.head(1)) if fits else set()
    # A run may have any filler, since its last column, the run's name, marks it too.
    marked = fillers in ({"0"}, {"Q0"}, {"q0"}) or (
        len(fillers) == 1 and width == 6 and [table.kind(4), table.kind(5)] == ["number", "text"]
    )
    if not (marked and table.kind(3) == "number"):
        return False
    # A log that is sorted by item may start with a long run of item 0.
    return not is_unix_time(table.head(3)) and len(table.text(1).labels) == 1


def choose_columns(table: OpenTable, flags: Reading) -> tuple[ColumnRoles, list[str], str]:
    """Return the columns of a log, notes on those in doubt, and why it has no times if it might."""
    choice = ColumnRoles(table)
    notes: list[str] = []
    if flags.session_col is None:
        choice.give(user=flags.user_col)
    elif "user" not in table.roles:
        choice.taken["user"] = table.find(flags.session_col, option("session_col"))
        people = USER.candidates(table, choice.free)
        choice.usable = [at for at in choice.usable if at not in people]
    choice.give(item=flags.item_col, value=flags.value_col, time=flags.time_col)
    choice.give(price=flags.price_col, event=flags.event_col)
    if is_trec(table, 4) and not choice.taken:
        choice.taken |= {"user": 0, "item": 2, "value": 3, "relevance": 3}
        return choice, notes, ""
    if _numbers_the_rows(table) and not table.roles:
        choice.usable.remove(0)
    rivals = [] if "user" in choice.taken else USER.candidates(table, choice.free)
    if len(rivals) > 1 and len(filled := [at for at in rivals if table.kind(at) != "empty"]) == 1:
        choice.taken["user"] = filled[0]
    choice.by_heading(USER, ITEM)
    if "event" not in choice.taken:
        _take_events(choice, flags)
    # A log can do without a value or a time, so a doubt about either is no reason to stop.
    doubts, spare = {}, set()
    for role in (VALUE, TIME):
        found = [] if role.name in choice.taken else role.candidates(table, choice.free)
        if len(found) == 1:
            choice.taken[role.name] = found[0]
        elif found:
            doubts[role.name] = found
            spare |= set(found)
    if not {"user", "item"} <= set(choice.taken):
        _take_ids_by_position(choice, spare)
    for name, found in _unnamed_measures(choice).items():
        if len(found) == 1 and name not in doubts:
            choice.taken.setdefault(name, found[0])
        elif found and name not in choice.taken:
            doubts.setdefault(name, found)
    value = [at for role, at in choice.taken.items() if role == "value"]
    if clicks := CLICK.candidates(table, choice.free + value):
        if flags.min_value is not None:
            choice.taken.setdefault("value", clicks[0])
        choice.taken["click"] = clicks[0]
    if "value" in doubts and "value" not in choice.taken:
        doubt = choice.doubt("value", doubts["value"])
        if flags.price_col is not None:
            raise doubt
        # Whatever else a log has, its ratings decide which rows are hits.
        if len(rated := RATING.candidates(table, doubts["value"])) == 1:
            choice.taken["value"] = rated[0]
        else:
            notes.append(warning(f"{doubt} Until then, each row counts as 1."))
    why_no_times = str(choice.doubt("time", doubts["time"])) if "time" in doubts else ""
    if flags.min_value is not None and "value" not in choice.taken:
        raise InputError(
            f"{option('min_value')} needs a value column, and none of {table.name} is plainly one. "
            f"It has {table.headings()}. Name one with {option('value_col')}."
        )
    return choice, notes, why_no_times


def _take_events(choice: ColumnRoles, flags: Reading) -> None:
    """Take the column whose heading or cells show kinds of event."""
    table, open_ids = choice.table, len({"user", "item"} - set(choice.taken))
    # Free text, such as a comment headed "feedback", has too many kinds.
    texts = [at for at in choice.of_kind("text") if len({*table.head(at)}) <= _KINDS]
    # The page or the widget that a row came from may be called "cart" too.
    nameless = [at for at in texts if not table.has_header or _KIND.search(table.names[at])]
    headed = EVENT.candidates(table, choice.free)
    found = [at for at in headed or nameless if at in texts and are_events(table.head(at))]
    if flags.events:
        found = headed or found
    elif not found and not open_ids:  # else the items may be events, such as concerts
        found = [at for at in headed if at in texts or plain_name(table.names[at]).endswith("type")]
    if flags.events and len(found) > 1:
        raise choice.doubt("event", found)
    if found and len(choice.free) > open_ids:
        choice.taken["event"] = found[0]
    elif flags.events:
        raise InputError(
            f"{option('events')} needs a column of events, and none of {table.name} is plainly "
            f"one. It has {table.headings()}. Name one with {option('event_col')}."
        )


def _take_ids_by_position(choice: ColumnRoles, spare: set[int]) -> None:
    """Take the first free columns, if all that follow are measures and no heading says else."""
    table, missing = choice.table, [role for role in ("user", "item") if role not in choice.taken]
    spare |= set(choice.of_kind("date", "empty"))
    if not table.has_header or len(choice.usable) <= 3:
        spare |= {at for at in choice.of_kind("number") if not is_fact(table, at)}
    times = time_columns(table, choice.free)
    if len(choice.of_kind("text")) >= len(missing):  # then no number is needed as an id
        times += [at for at in choice.free if seems_unix_time(table, at)]
    if times and times[0] in choice.free[: len(missing)]:
        choice.taken.setdefault("time", times[0])
    if len(choice.free) > 1 or "time" in choice.taken:
        ids = [at for at in choice.free if at not in times][: len(missing)]
        choice.usable = [at for at in choice.usable if at not in times or at > max(ids or [at])]
    choice.by_position(*missing, spare=spare)
    if len(missing) == 2:
        user, item = choice.taken["user"], choice.taken["item"]
        first, second = (
            ITEM.is_mentioned(table.names[at]) - USER.is_mentioned(table.names[at])
            for at in (user, item)
        )
        if first > 0 > second:
            choice.taken |= {"user": item, "item": user}


def _numbers_the_rows(table: OpenTable) -> bool:
    """Whether the first column is an index that was saved, read back and saved again."""
    if len(table.names) < 3 or plain_name(table.names[0]) not in ("index", "x", "level0"):
        return False
    cells = table.head(0)
    return len(set(cells)) == len(cells) and all(map(str.isdecimal, cells))


def _unnamed_measures(choice: ColumnRoles) -> dict[str, list[int]]:
    """Return the free columns whose cells look like times and, in a narrow table, like values."""
    table = choice.table
    if {"value", "time"} <= set(choice.taken):
        return {}
    narrow = not table.has_header or len(choice.free) == 1
    numbers = [at for at in choice.of_kind("number") if not is_fact(table, at)] if narrow else []
    unix = [at for at in numbers if is_unix_time(table.head(at))]
    times = [at for at in choice.of_kind("date") + unix if not _OF_A_LIFE.search(table.names[at])]
    values = [at for at in numbers if at not in unix and not _is_no_amount(table.names[at])]
    names = {at: plain_name(table.names[at]) for at in choice.of_kind("number")}
    opinions = [at for at, name in names.items() if _OF_AN_OPINION.fullmatch(name)]
    return {"time": times, "value": opinions or values}


def _is_no_amount(heading: str) -> bool:
    """Whether a heading speaks against its numbers, where 0 would be taken for no interest."""
    words = [word.lower() for word in words_of(heading)] or [""]
    is_setting = _OF_A_SETTING.fullmatch(words[-1]) and "per" not in words
    return bool(is_setting) or shows_no_interest(heading)
