"""An audit's tables. A function that returns a list returns none where there is nothing to show."""

from collections.abc import Sequence
from dataclasses import replace

from offchart._audit.comparison import PAIRED_METRICS, Choice, Pair
from offchart._audit.recommender import ExposureShare
from offchart._audit.result import Audit
from offchart._base.words import UNDEFINED, count, interval, number, percent, signed
from offchart._evaluate.metrics import METRICS
from offchart._evaluate.records import Interval
from offchart._report.document import Column, Table
from offchart._report.outcomes import MAIN, metric_table

_RECOMMENDER = Column("Recommender", numeric=False)
_NAMES_A_ROW = 3
_MORE_METRICS = (
    *("top_share", "covered_items", "correct_items", "tail_hit_share"),
    *("mean_popularity", "efd", "entropy", "user_coverage"),
)


def _table(title: str, columns: Sequence[Column], rows: Sequence[Sequence[str]]) -> list[Table]:
    return [Table(title, columns, rows)] if rows else []


def difference(found: Interval | None) -> str:
    """Return "+0.0120 (-0.0020 to +0.0260)"."""
    if found is None:
        return UNDEFINED
    return f"{signed(found.difference, 4)} ({interval(found.low, found.high, 4)})"


def main(result: Audit) -> Table:
    """Return Table 8 of Vargas & Castells (2014), with the winner marked."""
    rows = [(each.name + " (leak)" * bool(each.leak), each) for each in result.recommenders]
    winner = result.choice.best if result.choice and not result.choice.not_beaten else None
    marked = [at for at, (name, _) in enumerate(rows) if name == winner]
    return replace(metric_table(f"Top-{result.n} lists", "Recommender", rows), marked=marked)


def more_metrics(result: Audit) -> Table:
    rows = [(each.name, each) for each in result.recommenders]
    return metric_table("Reach and novelty", "Recommender", rows, _MORE_METRICS)


def against_focus(result: Audit) -> list[Table]:
    """Return each other recommender's precision and evenness less those of the one in focus."""
    pairs = [
        pair.with_second(pair.first if pair.second == result.focus else pair.second)
        for pair in result.pairs
        if result.focus in (pair.first, pair.second)
    ]
    columns, cells = _differences(pairs, PAIRED_METRICS[:2], f"Its figure less {result.focus}'s")
    rows = [[pair.second, *row] for pair, row in zip(pairs, cells, strict=True)]
    return _table(f"Against {result.focus}", [_RECOMMENDER, *columns], rows)


def every_pair(result: Audit) -> list[Table]:
    names = [Column(heading, numeric=False) for heading in ("First", "Second")]
    found = []
    for title, keys in (
        ("Every pair", PAIRED_METRICS[:2]),
        ("Every pair: more metrics", PAIRED_METRICS[2:]),
    ):
        columns, cells = _differences(result.pairs, keys, "The second less the first")
        rows = [[p.first, p.second, *row] for p, row in zip(result.pairs, cells, strict=True)]
        found += _table(title, [*names, *columns], rows) if columns else []
    return found


def _differences(
    pairs: Sequence[Pair], keys: Sequence[str], what: str
) -> tuple[list[Column], list[list[str]]]:
    keys = [key for key in keys if any(getattr(pair, key) for pair in pairs)]
    level = f"{100 * pairs[0].confidence:.4g}%" if pairs else ""
    meaning = f"{what}, with its {level} interval. If that spans 0, the gap may be chance."
    columns = [Column(METRICS[key].heading, meaning * (key == keys[0])) for key in keys]
    return columns, [[difference(getattr(pair, key)) for key in keys] for pair in pairs]


def dominated(choice: Choice) -> list[Table]:
    rows = [[p.name, " · ".join(p.dominated_by)] for p in choice.points if p.dominated_by]
    columns = [_RECOMMENDER, Column("Dominated by", numeric=False)]
    return _table("No reason to choose these", columns, rows)


def over_seeds(result: Audit) -> list[Table]:
    """Return the mean of each main metric over the runs, with its interval."""
    if not result.seeds:
        return []
    columns = [_RECOMMENDER, Column("Metric", numeric=False), Column("Mean")]
    columns.append(Column("95% interval", "Of the mean over runs on this one log."))
    rows = []
    for each in result.seeds:
        if each.metric in MAIN:
            metric = METRICS[each.metric]
            mean, low, high = map(metric.format.write, (each.mean, each.low, each.high))
            rows.append([each.name, metric.heading, mean, f"{low} to {high}"])
    return _table(f"Over {result.seeds[0].runs} seeds", columns, rows)


def extremes(result: Audit) -> list[Table]:
    def names(items: Sequence[ExposureShare]) -> str:
        return " · ".join(each.name for each in items[:_NAMES_A_ROW]) or UNDEFINED

    headings = "Most over-exposed", "Most under-exposed"
    columns = [_RECOMMENDER, *(Column(heading, numeric=False) for heading in headings)]
    rows = [
        [each.name, names(each.items.over_exposed), names(each.items.under_exposed)]
        for each in result.recommenders
    ]
    return _table("Each recommender's winners and losers", columns, rows) if len(rows) > 1 else []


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
            *map(count, (by.covered_groups, by.groups)),
            *map(number, (by.evenness, by.popularity_evenness)),
        ]
        for name, by in found
    ]
    return _table(f"Exposure by {found[0][1].column}", columns, rows)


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
    return _table("What each group gets", [_RECOMMENDER, *columns], rows) if names else []


def mass_correlations(result: Audit) -> list[Table]:
    """Return Table 6 of Vargas & Castells (2014)."""
    meaning = "Of an item's summed scores with its users. Near 1, scores mostly echo popularity."
    rows = [
        [each.name, number(each.mass_correlation)]
        for each in result.recommenders
        if each.mass_correlation is not None
    ]
    columns = [_RECOMMENDER, Column("Correlation", meaning)]
    return _table("Score mass against popularity", columns, rows)
