"""How each metric of a recommender is named, explained and written."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from offchart._base.numerals import count, number, percent
from offchart._evaluate.records import Recommender
from offchart._report.document import Column, Table


class Metric(NamedTuple):
    """A metric's heading, its meaning in a line, and its format in tables and in charts."""

    heading: str
    meaning: str
    write: Callable[[float | None], str]
    chart_format: str


def _score(heading: str, meaning: str, digits: int = 4) -> Metric:
    return Metric(heading, meaning, partial(number, digits=digits), f",.{digits}f")


def _share(heading: str, meaning: str) -> Metric:
    return Metric(heading, meaning, percent, ".1%")


METRICS = {
    "precision": _score(
        "Precision", "The share of a list that the user went on to pick. Higher is better."
    ),
    "recall": _score("Recall", "The share of a user's picks that the list held. Higher is better."),
    "ndcg": _score("nDCG", "Accuracy with more credit near the top of a list. Higher is better."),
    "epc": _score(
        "EPC", "Novelty: the share of users who do not have a listed item. Higher is more novel.", 3
    ),
    "evenness": _score(
        "Evenness", "1 if all items are shown equally often, 0 if only one is. Higher is wider."
    ),
    "catalog_coverage": _share(
        "Coverage", "The share of the catalogue that anyone is shown. Higher is wider."
    ),
    "user_coverage": _share("Users served", "The share of users who get a list. Higher is better."),
    "mean_popularity": _score(
        "Mean popularity", "How many users a listed item has. Lower leans less on hits.", 1
    ),
    "top_share": _share(
        "Top 1%", "The share of slots that go to the most popular 1% of items. Lower is wider."
    ),
    "efd": _score(
        "EFD", "Novelty in bits, in which rare items weigh more. Higher is more novel.", 2
    ),
    "entropy": _score("Entropy", "The spread of slots over items, in bits. Higher is wider.", 2),
    "covered_items": Metric(
        "Items shown", "How many different items are on any list. Higher is wider.", count, ","
    ),
    "correct_items": Metric(
        "Items picked",
        "How many different items were listed rightly. Higher is better.",
        count,
        ",",
    ),
    "tail_hit_share": _share(
        "Right in the tail",
        "The share of correct recommendations that lie in the tail. Higher is more discovery.",
    ),
}

MAIN = "precision", "recall", "ndcg", "epc", "evenness", "catalog_coverage"


def metric_table(
    title: str, heading: str, rows: Sequence[tuple[str, Recommender]], keys: Sequence[str] = MAIN
) -> Table:
    """Return a table of labelled recommenders, without the metrics that none of them has."""
    keys = [key for key in keys if any(getattr(each, key) is not None for _, each in rows)]
    columns = [Column(METRICS[key].heading, METRICS[key].meaning) for key in keys]
    cells = [
        [label, *(METRICS[key].write(getattr(each, key)) for key in keys)] for label, each in rows
    ]
    return Table(title, [Column(heading, numeric=False), *columns], cells)


def metric_tooltips(keys: Sequence[str]) -> list[dict[str, Any]]:
    """Return the tooltip lines of a chart whose rows hold these metrics."""
    return [
        {
            "field": key,
            "type": "quantitative",
            "title": METRICS[key].heading,
            "format": METRICS[key].chart_format,
        }
        for key in keys
    ]
