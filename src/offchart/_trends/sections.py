"""The report of trends."""

from typing import Any

from offchart._report.charts import axis, line_chart
from offchart._report.document import Figure, Section
from offchart._trends.result import Trends
from offchart._trends.summary import period_table, trend_tables

_ROWS_SHOWN = 25
_LINES_SHOWN = 6

_PERIODS = "The log is cut into periods of about equally many interactions."
_EXPLANATIONS = (
    "An item rises when its share of new users in a period is at least half as large again as "
    "before, and chance cannot explain it. A new release rises too.",
    "These users reached the rising items earlier than someone who is as active at the same times "
    "and picks what ordinary users pick. About one in twenty of them may be here by luck.",
)


def sections(result: Trends) -> list[Section]:
    figures = [
        Figure(
            "rising-users",
            "New users of the fastest risers",
            "Each user counts once, in the period of their first interaction with the item.",
            _chart(result, "users", "New users"),
        ),
        Figure(
            "rising-in-degree",
            "Their links from other items",
            "In-degree in the network of similar items built from that period alone.",
            _chart(result, "in_degrees", "In-degree"),
        ),
    ]
    tables = trend_tables(result, _ROWS_SHOWN)
    found = [
        Section(table.title, [text, *charts, table])
        for table, text, charts in zip(tables, _EXPLANATIONS, (figures, []), strict=False)
    ]
    return [*found, Section("Periods", [_PERIODS, period_table(result)], folded=True)]


def _chart(result: Trends, field: str, title: str) -> Any:
    shown = result.rising_items[:_LINES_SHOWN]
    names = [each.name for each in shown]
    if len(set(names)) < len(names):
        names = [f"{each.name} ({each.item})" for each in shown]
    rows = [
        {"name": name, "x": period, "y": value}
        for name, each in zip(names, shown, strict=True)
        for period, value in enumerate(getattr(each, field), 1)
    ]
    periods = axis("Period", "d", domain=[1, len(result.periods)], nice=False)
    return line_chart(rows, names, periods, axis(title, ",d", zero=True))
