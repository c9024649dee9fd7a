"""An audit's tables. A function that returns a list returns none where there is nothing to show."""

from collections.abc import Sequence
from dataclasses import replace

from offchart._audit.result import Audit
from offchart._base.numerals import UNDEFINED, count, interval, number, signed
from offchart._evaluate.records import METRICS, Interval
from offchart._report.document import Column, Table
from offchart._report.metrics import metric_table

RECOMMENDER = Column("Recommender", numeric=False)


def main(result: Audit) -> Table:
    """Return Table 8 of Vargas & Castells (2014), with the best choice marked."""
    rows = [(each.name, each) for each in result.recommenders]
    best = [at for at, (name, _) in enumerate(rows) if result.choice and name == result.choice.best]
    return replace(metric_table(f"Top-{result.n} lists", "Recommender", rows), marked=best)


def pairs(result: Audit) -> list[Table]:
    """Return the differences in precision and evenness within every pair of recommenders."""

    def cell(found: Interval | None) -> str:
        if found is None:
            return UNDEFINED
        return f"{signed(found.difference, 4)} ({interval(found.low, found.high, 4)})"

    meaning = "The second less the first, with its 95% interval."
    columns = [Column(heading, numeric=False) for heading in ("First", "Second")]
    columns += [Column("Precision", meaning), Column("Evenness", meaning)]
    rows = [[p.first, p.second, cell(p.precision), cell(p.evenness)] for p in result.pairs]
    return [Table("Every pair", columns, rows)] if rows else []


def differences(result: Audit, keys: Sequence[str]) -> list[Table]:
    """Return a row for each comparison and metric."""
    columns = [RECOMMENDER, Column("Against", numeric=False), Column("Metric", numeric=False)]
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
    return [Table("Differences, user by user", columns, rows)] if rows else []


def rollups(result: Audit) -> list[Table]:
    found = [(each.name, each.by) for each in result.recommenders if each.by]
    if not found:
        return []
    columns = [
        RECOMMENDER,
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
