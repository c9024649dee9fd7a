"""The metrics of recommenders, in tables and in tooltips."""

from collections.abc import Sequence
from typing import Any

from offchart._evaluate.metrics import METRICS
from offchart._evaluate.records import Recommender
from offchart._report.document import Column, Table

MAIN = "precision", "recall", "ndcg", "epc", "evenness", "catalog_coverage"


def metric_table(
    title: str, heading: str, rows: Sequence[tuple[str, Recommender]], keys: Sequence[str] = MAIN
) -> Table:
    """Return a table of labelled recommenders, without the metrics that none of them has."""
    keys = [key for key in keys if any(getattr(each, key) is not None for _, each in rows)]
    columns = [Column(METRICS[key].heading, METRICS[key].meaning) for key in keys]
    cells = [
        [label, *(METRICS[key].format.write(getattr(each, key)) for key in keys)]
        for label, each in rows
    ]
    return Table(title, [Column(heading, numeric=False), *columns], cells)


def metric_tooltips(keys: Sequence[str]) -> list[Any]:
    """Return the tooltip lines of a chart whose rows hold these metrics."""
    from altair import Tooltip  # the terminal needs the table above, and no chart

    return [
        Tooltip(f"{key}:Q", title=METRICS[key].heading, format=METRICS[key].format.in_charts)
        for key in keys
    ]
