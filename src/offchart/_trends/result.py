"""Rising items, and the users who got to them first."""

from datetime import datetime
from typing import Literal, Self

from offchart._data.records import Record, columns_of
from offchart._data.tables.output import Columns
from offchart._report.document import Section, Summary
from offchart._report.result import Result


class TrendPeriod(Record):
    """A stretch of the log, from its first interaction to its last."""

    start: datetime
    end: datetime
    interactions: int


class RisingItem(Record):
    """An item whose share of new users jumped.

    Attributes:
        period: The period of its sharpest rise, counted from 1.
        gain: Its users in that period, less those that its earlier share would have brought.
        growth: Its share in that period over its earlier share, with one user added to each.
        p: The chance of such a rise if time did not matter, corrected for the number of tests.
        hype: Whether its in-degree rose too, from the period before.
        users: Its new users in each period. `in_degrees` are its links in each period's network.
    """

    item: str
    name: str
    period: int
    gain: float
    growth: float
    p: float
    hype: bool
    users: tuple[int, ...]
    in_degrees: tuple[int, ...]


class Trendsetter(Record):
    """A user who reached rising items earlier than the amount and times of their activity explain.

    Attributes:
        user: None in a page or in JSON, unless users' ids were asked for.
        hits: How many of the user's `items` are rising items.
        ahead_of: The mean share of those items' users who came later.
        lead: The sum over those items of -log(the share of their users who came no later).
        expected_lead: The lead of someone who, at the same moments, picked what others did.
        p: An upper bound on the chance that such a user has this lead.
        first_to: The names of the rising items that the user was earliest to.
    """

    user: str | None
    items: int
    hits: int
    ahead_of: float
    lead: float
    expected_lead: float
    p: float
    first_to: tuple[str, ...]


class Trends(Result):
    """What `trends` returns. As a table, it is the rising items."""

    kind: Literal["trends"] = "trends"
    periods: tuple[TrendPeriod, ...]
    rising_items: tuple[RisingItem, ...]
    trendsetters: tuple[Trendsetter, ...]

    def summary(self) -> Summary:
        """Return the verdict and the main tables."""
        from offchart._trends.summary import summary

        return summary(self)

    def sections(self) -> list[Section]:
        """Return the body of the report."""
        from offchart._trends.sections import sections

        return sections(self)

    def without_users(self) -> Self:
        """Return the result with the trendsetters' figures, but not their ids."""
        unnamed = tuple(each.model_copy(update={"user": None}) for each in self.trendsetters)
        return super().without_users().model_copy(update={"trendsetters": unnamed})

    def _tables(self) -> dict[str, Columns]:
        """Give each period's counts as columns of the rising items, and not as a table."""
        tables = super()._tables() | {"rising_items": self._columns()}
        return {name: tables[name] for name in ("periods", "rising_items", "trendsetters")}

    def _columns(self) -> Columns:
        columns = columns_of(self.rising_items) or {"item": [], "name": []}
        for at in range(len(self.periods)):
            columns[f"users_{at + 1}"] = [each.users[at] for each in self.rising_items]
            columns[f"in_degree_{at + 1}"] = [each.in_degrees[at] for each in self.rising_items]
        return columns
