"""An audit's tables. A function that returns a list returns none where there is nothing to show."""

from collections.abc import Sequence

from offchart._base.numerals import UNDEFINED, count, interval, number, percent, signed
from offchart._evaluate.records import METRICS
from offchart._measure.audit.result import Audit, Exposed
from offchart._report.document import Column, Table
from offchart._report.metrics import metric_table

_RECOMMENDER = Column("Recommender", numeric=False)
_MORE = (
    *("top_share", "covered_items", "correct_items", "tail_hit_share"),
    *("mean_popularity", "efd", "entropy", "user_coverage"),
)
_NAMES_A_ROW = 3


def main(result: Audit) -> Table:
    """Return Table 8 of Vargas & Castells (2014)."""
    rows = [(each.name, each) for each in result.recommenders]
    return metric_table(f"Top-{result.n} lists", "Recommender", rows)


def more(result: Audit) -> Table:
    rows = [(each.name, each) for each in result.recommenders]
    return metric_table("Reach and novelty", "Recommender", rows, _MORE)


def differences(result: Audit, keys: Sequence[str]) -> list[Table]:
    """Return a row for each comparison and metric, with the two names on the first of them."""
    columns = [_RECOMMENDER, Column("Against", numeric=False), Column("Metric", numeric=False)]
    columns += [
        Column("Change"),
        Column("95% interval", "If it spans 0, the change may be chance."),
    ]
    rows = []
    for each in result.comparisons:
        names = [each.name, each.baseline]
        for key in keys:
            if found := getattr(each, key):
                change, ends = signed(found.difference, 4), interval(found.low, found.high, 4)
                rows.append([*names, METRICS[key].heading, change, ends])
                names = ["", ""]
    return [Table("Differences, user by user", columns, rows)] if rows else []


def extremes(result: Audit) -> list[Table]:
    def names(items: Sequence[Exposed]) -> str:
        return " · ".join(each.name for each in items[:_NAMES_A_ROW]) or UNDEFINED

    headings = "Most over-exposed", "Most under-exposed"
    columns = [_RECOMMENDER, *(Column(heading, numeric=False) for heading in headings)]
    rows = [
        [each.name, names(each.items.over_exposed), names(each.items.under_exposed)]
        for each in result.recommenders
    ]
    return [Table("Each recommender's winners and losers", columns, rows)] if len(rows) > 1 else []


def rollups(result: Audit) -> list[Table]:
    found = [(each.name, each.by) for each in result.recommenders if each.by]
    if not found:
        return []
    columns = [
        _RECOMMENDER,
        Column("Shown", "How many have an item on any list. Higher is wider."),
        Column("Of"),
        Column("Evenness", "1 if all get as many slots, 0 if one gets them all."),
        Column("In the log", "The evenness of their popularity, to compare with."),
    ]
    rows = [
        [
            name,
            count(by.covered_groups),
            count(by.groups),
            number(by.evenness),
            number(by.popularity_evenness),
        ]
        for name, by in found
    ]
    return [Table(f"Exposure by {found[0][1].column}", columns, rows)]


def user_groups(result: Audit) -> list[Table]:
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
    return [Table("What each group gets", [_RECOMMENDER, *columns], rows)] if names else []


def masses(result: Audit) -> list[Table]:
    """Return Table 6 of Vargas & Castells (2014)."""
    meaning = "Of an item's summed scores with its users. Near 1, scores mostly echo popularity."
    rows = [
        [each.name, number(each.mass_correlation)]
        for each in result.recommenders
        if each.mass_correlation is not None
    ]
    columns = [_RECOMMENDER, Column("Correlation", meaning)]
    return [Table("Score mass against popularity", columns, rows)] if rows else []


def requirements(result: Audit) -> list[Table]:
    columns = [Column("Rule", numeric=False), _RECOMMENDER, Column("Value"), Column("Outcome")]
    rows = [
        [each.rule, each.name, number(each.value, 4), "met" if each.met else "FAILED"]
        for each in result.requirements
    ]
    return [Table("Requirements", columns, rows)] if rows else []
