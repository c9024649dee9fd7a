"""What niche, middle and mainstream users get."""

from typing import Any

from offchart._audit.result import Audit, AuditedRecommender, focus_of
from offchart._audit.tables import RECOMMENDER
from offchart._base.numerals import number, percent
from offchart._report.charts import part_bars
from offchart._report.document import Column, Figure, Section, Table


def section(result: Audit) -> Section:
    first = focus_of(result)
    text = (
        "Niche users are the fifth whose items are the least popular, and mainstream users the "
        "fifth whose items are the most."
    )
    figure = Figure(
        "user-mix",
        "What users have, and what they are shown",
        f"Under {first.name}. Lists that follow a group's taste look like its own items.",
        _mix_chart(first),
    )
    table = _tables(result)
    return Section(
        "Niche and mainstream users", [text, figure, *table] if first.user_groups else []
    )


def _mix_chart(recommender: AuditedRecommender) -> Any:
    """Return each group's own mix above that of its lists."""
    mixes = {
        f"{group.group.capitalize()}: {label}": (mix.head, mix.mid, mix.tail)
        for group in recommender.user_groups
        for label, mix in (("own items", group.own), ("lists", group.listed))
        if mix
    }
    return part_bars(mixes, "Share of items")


def _tables(result: Audit) -> list[Table]:
    """Return precision and the gap to each user's own mix, a column a group."""
    names = list(dict.fromkeys(g.group for each in result.recommenders for g in each.user_groups))
    tested = any(each.precision is not None for each in result.recommenders)
    gap = (
        "The share of a list that would have to move to match its user's own mix. Lower is closer."
    )
    columns = [Column(f"Precision, {name}") for name in names if tested]
    columns += [Column(f"Mix gap, {name}", gap * (name == names[0])) for name in names]
    rows = []
    for each in result.recommenders:
        by_name = {group.group: group for group in each.user_groups}
        groups = [by_name.get(name) for name in names]
        precisions = [number(g.precision if g else None, 4) for g in groups if tested]
        rows.append([each.name, *precisions, *(percent(g.mix_gap if g else None) for g in groups)])
    return [Table("What each group gets", [RECOMMENDER, *columns], rows)] if names else []
