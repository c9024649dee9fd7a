"""The long tail in words and tables."""

from collections.abc import Sequence

from offchart._base.words import UNDEFINED, count, counted, number, percent
from offchart._evaluate.long_tail import LongTail
from offchart._report.document import Brief, Column, Summary, Table
from offchart._report.style import PARTS
from offchart._tail.result import PopularItem, Tail


def summary(result: Tail) -> Summary:
    tail = result.long_tail
    half = "holds" if tail.observed_n50 == 1 else "hold"
    top = f"{top_items(tail, 'has', 'have')} {percent(tail.top_share, 0)} of all popularity."
    few = f"{tail.observed_n50:,} of {counted(tail.items, 'item')} {half} at least half of it."
    tables = [parts_table(tail), model_table(tail)]
    brief = Brief(
        "A few hits take most of the attention."
        if result.concentrated
        else "Attention is spread over much of the catalogue.",
        problem=f"{top} {few}",
        extent=f"The tail is {counted(tail.items - tail.mid_end, 'item')}, "
        f"{percent(1 - tail.mid_end / tail.items, 0)} of the catalogue, and has "
        f"{percent(tail.tail_share)} of all popularity.",
        remedy="This is what users do, and is no fault in itself. To see whether your recommender "
        "adds to it, and what a remedy would cost, run offchart audit with its lists.",
    )
    return Summary([], tables, brief=brief, title="Long tail")


def top_items(tail: LongTail, singular: str, plural: str) -> str:
    """Begin a sentence on the top 1%, which in a small catalogue is a single item."""
    if tail.items < 100:
        return f"The most popular item {singular}"
    return f"The top 1% of items {plural}"


def parts_table(tail: LongTail) -> Table:
    """Return the ranks, size and share of head, mid and tail."""
    ends = 0, tail.head_end, tail.mid_end, tail.items
    shares = tail.head_share, tail.mid_share, tail.tail_share
    rows = [
        [
            part,
            f"{start + 1:,} to {end:,}" if end > start else UNDEFINED,
            count(end - start),
            percent((end - start) / tail.items),
            percent(share),
        ]
        for part, start, end, share in zip(PARTS, ends, ends[1:], shares, strict=False)
    ]
    headings = "Ranks", "Items", "Share of items", "Share of popularity"
    return Table(
        "Head, mid and tail", [Column("Part", numeric=False), *map(Column, headings)], rows
    )


def model_table(tail: LongTail) -> Table:
    """Return the fitted parameters and the Gini coefficient."""
    cells = {
        Column("Gini", "0 if all items are equally popular, 1 if one has it all."): number(
            tail.gini
        ),
        Column("Half-way rank", "The fewest items that hold half of all popularity."): count(
            tail.observed_n50
        ),
        Column("N50", "The model's half-way rank, which sets the two cuts."): number(tail.n50, 1),
        Column("Alpha", "How steeply the model's curve rises."): number(tail.alpha),
        Column("Beta", "The model's total. Near 1, little of the tail is missing."): number(
            tail.beta
        ),
    }
    return Table("The long-tail model", list(cells), [list(cells.values())])


def popular_table(items: Sequence[PopularItem]) -> Table:
    """Return the most popular items."""
    columns = [Column("Item", numeric=False), Column("Popularity"), Column("Share")]
    rows = [[each.name, count(each.count), percent(each.share, 2)] for each in items]
    return Table("The most popular items", columns, rows)
