"""Trends in words and tables."""

from collections.abc import Iterable

from offchart._base.words import count, counted, number, percent
from offchart._report.document import Brief, Column, Summary, Table
from offchart._trends.result import TrendPeriod, Trends

_ROWS_SHOWN = 10
_TERMS = {
    "trendsetter": "A user who reached rising items earlier than their activity explains.",
    "in-degree": "The number of items that list an item as similar.",
}


def summary(result: Trends) -> Summary:
    tables = [period_table(result), *trend_tables(result, _ROWS_SHOWN)]
    return Summary([], tables, brief=_brief(result), terms=_TERMS, title="Trends")


def _brief(result: Trends) -> Brief:
    if not result.rising_items:
        return Brief(
            "No item rose by more than chance explains.",
            problem="So there are no trendsetters either.",
            remedy="To look for shorter bursts, cut the log into more periods.",
        )
    top, hyped = result.rising_items[0], sum(each.hype for each in result.rising_items)
    before, after = top.users[top.period - 2 : top.period]
    setters = counted(len(result.trendsetters), "user") if result.trendsetters else "No user"
    watch = ""
    if result.trendsetters:
        watch = " The trendsetters' new picks are worth a look as candidates."
        watch += " To see who they are, add --show-users." * (result.trendsetters[0].user is None)
    return Brief(
        f"{counted(len(result.rising_items), 'item')} rose by more than chance explains.",
        problem=f'"{top.name}" rose fastest: from {counted(before, "new user")} in one period to '
        f"{count(after)} in the next, {dates(result.periods[top.period - 1])}.",
        extent=f"Of the risers, {count(hyped)} also became similar to more items, so recommenders "
        f"may push them further. {setters} reached the risers earlier than their own activity "
        "explains.",
        remedy=f"Refit recommenders often enough to follow these rises.{watch}",
    )


def dates(period: TrendPeriod) -> str:
    """Return "28 Feb 2013 to 1 Apr 2013", with the time of day for a period of under two days."""
    layout = "%b %Y" if (period.end - period.start).days >= 2 else "%b %Y, %H:%M"
    return " to ".join(f"{end.day} {end:{layout}}" for end in (period.start, period.end))


def period_table(result: Trends) -> Table:
    columns = [Column("Period"), Column("Dates", numeric=False), Column("Interactions")]
    rows = [
        [str(at), dates(period), count(period.interactions)]
        for at, period in enumerate(result.periods, 1)
    ]
    return Table("Periods", columns, rows)


def trend_tables(result: Trends, most: int) -> list[Table]:
    """Return the first rising items and trendsetters, where there are any."""
    return [table for table in (_rising(result, most), _setters(result, most)) if table.rows]


def _rising(result: Trends, most: int) -> Table:
    columns = [
        Column("Item", numeric=False),
        Column("Period", "When it rose most."),
        Column("New users", "In the period before, and in that one."),
        Column("In-degree", "Items that list it as similar, in the same two periods."),
        Column("Hype", "Whether both rose.", numeric=False),
    ]
    rows = [
        [
            each.name,
            str(each.period),
            _step(each.users[each.period - 2 : each.period]),
            _step(each.in_degrees[each.period - 2 : each.period]),
            "yes" if each.hype else "no",
        ]
        for each in result.rising_items[:most]
    ]
    return Table("Rising items", columns, rows)


def _setters(result: Trends, most: int) -> Table:
    columns = [
        Column("User", numeric=False),
        Column("Hits", "Rising items among the user's items."),
        Column("Ahead of", "The mean share of those items' users who came later."),
        Column("Lead", "How early the user was, summed over those items."),
        Column("Expected", "The lead of an ordinary user as active at the same times."),
        Column("Earliest to", numeric=False),
    ]
    rows = [
        [
            each.user or f"(user {place})",
            count(each.hits),
            percent(each.ahead_of, 0),
            number(each.lead, 1),
            number(each.expected_lead, 1),
            each.first_to[0],
        ]
        for place, each in enumerate(result.trendsetters[:most], 1)
    ]
    return Table("Trendsetters", columns, rows)


def _step(pair: Iterable[int]) -> str:
    return " → ".join(map(count, pair))
